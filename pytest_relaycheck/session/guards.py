"""Two safety nets: a cancelled job still gets its report, and a failing test prints no secret."""

import signal
import threading
from collections.abc import Generator

import pytest

from ..relay.secret import Scrubber


class Guards:
    def __init__(self, config: pytest.Config, scrubber: Scrubber) -> None:
        self._scrubber = scrubber
        if threading.current_thread() is threading.main_thread():
            previous = signal.signal(signal.SIGTERM, signal.default_int_handler)

            def restore() -> None:
                signal.signal(signal.SIGTERM, previous or signal.SIG_DFL)

            config.add_cleanup(restore)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        text = report.longreprtext if report.longrepr and not isinstance(report.longrepr, tuple) else ""
        if (clean := self._scrubber.text(text)) != text:
            report.longrepr = clean
        report.sections = [(title, self._scrubber.text(content)) for title, content in report.sections]
        return report
