"""Running a command as a user would, and measuring it."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from .environments import new_folder

# A child's peak memory starts at its parent's, so the command is started from a process that has none.
_STOPWATCH = """
import json, resource, subprocess, sys, time
started = time.perf_counter()
code = subprocess.call(sys.argv[1:], stdout=sys.stderr)
seconds, used = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
megabytes = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
print(json.dumps([code, seconds, used.ru_utime + used.ru_stime, megabytes]))
"""


@dataclass(frozen=True)
class Timed:
    code: int
    seconds: float
    cpu: float
    megabytes: float
    folder: Path


def timed(*command, codes=(0,)):
    """Run in an empty folder. Any other exit code is an error, as a failed run would look fast."""
    folder = new_folder()
    stopwatch = [sys.executable, "-S", "-c", _STOPWATCH, *command]
    done = subprocess.run(stopwatch, cwd=folder, capture_output=True, text=True, check=True)
    result = Timed(*json.loads(done.stdout), folder)
    if result.code not in codes:
        raise RuntimeError(f"{command} ended with {result.code}:\n{done.stderr[-3000:]}")
    return result


def timed_audit(pytest, running, *args):
    """An accusation on an honest relay still did all the work, so it is left to the caller."""
    relay = [f"--relay-url={running.base_url}", f"--relay-key={running.key}"]
    return timed(pytest, *relay, "--relay-seed=bench", "--relay-out-dir=out", *args, codes=(0, 1))
