"""The parts of a finding's wording. Braces name facts from its evidence."""

from typing import NamedTuple


class Words(NamedTuple):
    title: str
    summary: str
    innocent: str = ""
    next_step: str = ""
