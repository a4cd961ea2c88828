"""Many audits at little cost: pytest in this process, and this process among a few workers."""

import io
import json
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from multiprocessing import get_context

import pytest

from tests.harness import ACCUSING, PLUGINS

# None of these touches a verdict. The first spares garbage collections that cost as much as the audit.
_SAVINGS = ("-pno:unraisableexception", "-pno:cacheprovider", "--assert=plain", "--capture=sys")


@dataclass(frozen=True)
class Verdict:
    accusations: tuple = ()  # the ids at MEDIUM or above
    concluded: bool = True
    checks: int = 0
    skipped: int = 0
    lesser: tuple = ()  # the ids of the accusations below MEDIUM


def audit(running, folder, seed, *args):
    """Audit a served relay. The reports and the terminal's text are left in `folder`."""
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    folder.mkdir(parents=True, exist_ok=True)
    # An ini file of its own keeps the project's settings and conftest.py out.
    (folder / "pytest.ini").touch()
    options = [f"--relay-url={running.base_url}", f"--relay-key={running.key}", f"--relay-seed={seed}"]
    options += [f"--relay-out-dir={folder}", f"--config-file={folder / 'pytest.ini'}"]
    with redirect_stdout(io.StringIO()) as output, redirect_stderr(output):
        code = pytest.main([*PLUGINS, *_SAVINGS, *options, *args])
    (folder / "terminal.txt").write_text(output.getvalue(), "utf-8")
    if code not in (0, 1, 2) or not (folder / "report.json").exists():
        raise RuntimeError(f"the audit of {seed} ended with {code!r}:\n{output.getvalue()[-3000:]}")
    report = json.loads((folder / "report.json").read_bytes())
    found = [finding for finding in report["findings"] if finding["kind"] == "accusation"]
    accusations = {finding["id"] for finding in found if finding["severity"] in ACCUSING}
    outcomes = [cell["outcome"] for cell in report["coverage"]]
    lesser = tuple(sorted({finding["id"] for finding in found} - accusations))
    return Verdict(tuple(sorted(accusations)), code != 2, len(outcomes), outcomes.count("skipped"), lesser)


def _silence():
    """A slow audit reports its progress past `sys.stdout`, which would land among the tables."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def spread(job, inputs, workers):
    """`job` of each input, in order. Never in this process, which may be a pytest run itself."""
    results = []
    with ProcessPoolExecutor(workers, get_context("spawn"), _silence) as pool:
        for result in pool.map(job, inputs):
            results.append(result)
            if len(results) % 100 == 0:
                print(f"{len(results)} of {len(inputs)}", file=sys.stderr)
    return results
