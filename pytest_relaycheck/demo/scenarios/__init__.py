"""The named relays that `--relay-demo` can audit."""

from .broken import BROKEN
from .classic import CLASSIC
from .frauds import FRAUDS
from .honest import HONEST

SCENARIOS = CLASSIC | HONEST | BROKEN | FRAUDS

__all__ = ["BROKEN", "CLASSIC", "FRAUDS", "HONEST", "SCENARIOS"]
