"""relaycheck and zing as black boxes: their command lines, and what their reports accuse."""

import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

from tests.harness import ACCUSING

from .auditing import Verdict
from .environments import kept

RELAYCHECK, ZING = "relaycheck==0.1.9", "zing-audit==0.11.0"
# The simulator speaks plain HTTP, has no vision, and here sends a whole stream in an instant.
_ARTEFACTS = re.compile(r"security\.tls|vision|streaming\.late_ttft")
RULES = (
    "For relaycheck, an accusation is a finding of medium severity or above in report.json, and no verdict "
    "is exit code 2 or no report. For zing, run once for each model, an accusation is a finding of medium "
    "severity or above, except `security.tls`, `streaming.late_ttft` and those on vision, which only "
    "describe the simulator; no verdict is no report, or the risk level `inconclusive`, for any model. Both "
    "use the chat protocol and their default checks, and `--probes all` or `--suite deep` against a cut "
    "context. For all three, a fraud is detected when it draws an accusation that the same relay without "
    "the fraud does not."
)


def install():
    for requirement in (RELAYCHECK, ZING):
        kept(requirement)


def _run(folder, *command):
    # An empty home holds no settings of the user's, and the fence refuses every host but loopback.
    fence = Path(__file__).with_name("fence")
    env = {"PATH": os.environ["PATH"], "HOME": folder, "PYTHONPATH": str(fence), "PYTHONUTF8": "1"}
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=1800)
    if "bench: refused" in done.stderr:
        raise RuntimeError(f"{command[0]} tried to leave loopback:\n{done.stderr[-1000:]}")
    return done


def _accusations(findings):
    return {finding["id"] for finding in findings if finding["severity"] in ACCUSING}


def relaycheck(running, *args):
    with tempfile.TemporaryDirectory() as folder:
        relay = ["--base-url", running.base_url, "--api-key", running.key]
        done = _run(folder, kept(RELAYCHECK) / "relaycheck", *relay, "--out-dir", "out", *args)
        report = Path(folder, "out", "report.json")
        if not report.exists():
            return Verdict(concluded=False)
        found = _accusations(json.loads(report.read_bytes())["findings"])
    return Verdict(tuple(sorted(found)), done.returncode != 2)


def zing(running, models, *args):
    found, concluded = set(), True
    for model in models:
        relay = ["--base-url", running.base_url, "--api-key", running.key, "--model", model]
        with tempfile.TemporaryDirectory() as folder:
            done = _run(folder, kept(ZING) / "zing", "check", *relay, "--api", "openai", "--json", *args)
        if not done.stdout.startswith("{"):
            concluded = False
            continue
        report = json.loads(done.stdout)
        concluded &= report["verdict"]["risk_level"] != "inconclusive"
        found |= _accusations(finding for each in report["detectors"] for finding in each["findings"])
    return Verdict(tuple(sorted(each for each in found if not _ARTEFACTS.search(each))), concluded)
