"""Hooks for a conftest or another plugin. They are called only during an audit."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from collections.abc import Iterable
    from pathlib import Path

    from . import Family, Finding, Probe, Report


@pytest.hookspec
def pytest_relay_probes(config: pytest.Config) -> Iterable[Probe] | None:
    """Return more probes."""


@pytest.hookspec
def pytest_relay_families(config: pytest.Config) -> Iterable[Family] | None:
    """Return more model families. They take precedence over the built-in ones."""


@pytest.hookspec(firstresult=True)
def pytest_relay_select_models(
    config: pytest.Config, available: list[str], chosen: list[str]
) -> list[str] | None:
    """Return the models to audit instead of `chosen`. Not called if `--relay-models` names them."""


@pytest.hookspec
def pytest_relay_finding(config: pytest.Config, finding: Finding) -> None:
    """See each finding as it is made."""


@pytest.hookspec
def pytest_relay_report(config: pytest.Config, report: Report, out_dir: Path) -> None:
    """See the whole report, once it has been written."""
