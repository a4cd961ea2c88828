"""Puts the audit into pytest-html's report."""

from pathlib import Path

from .audit import Audit


class HtmlReport:
    def __init__(self, audit: Audit, out_dir: Path) -> None:
        self._audit = audit
