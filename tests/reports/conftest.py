"""Audits that several tests read, each run once."""

import os
import subprocess
import sys

import pytest

from pytest_relaycheck.demo import SCENARIOS, serve
from tests.harness import PLUGINS, Result


def run_once(folder, relay, *args):
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "no_proxy": "127.0.0.1"}
    with serve(relay) as running:
        options = [f"--relay-url={running.base_url}", f"--relay-key={running.key}", "--relay-seed=tests"]
        command = [sys.executable, "-m", "pytest", *PLUGINS, *options, "--relay-out-dir=out", *args]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, encoding="utf-8")
    run = pytest.RunResult(done.returncode, done.stdout.splitlines(), done.stderr.splitlines(), 0)
    return Result(run, folder / "out", running)


@pytest.fixture(scope="session")
def fraudulent(tmp_path_factory):
    return run_once(tmp_path_factory.mktemp("fraudulent"), SCENARIOS["fraudulent"], "--relay-probes=all")
