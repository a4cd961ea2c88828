"""Virtual environments: the peers' are kept between runs, and ours are made afresh from this checkout."""

import atexit
import subprocess
import sys
import tempfile
import venv
from functools import cache
from importlib.metadata import version
from pathlib import Path
from shutil import rmtree

from filelock import FileLock

from tests.vocabularies.files import cache_dir


@cache
def _scratch():
    folder = Path(tempfile.mkdtemp(prefix="relaycheck-bench-"))
    atexit.register(rmtree, folder, ignore_errors=True)
    return folder


def new_folder():
    """An empty folder that lasts until the benchmark ends."""
    return Path(tempfile.mkdtemp(dir=_scratch()))


def _pip(*args):
    done = subprocess.run([sys.executable, "-m", "pip", *args], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"pip failed:\n{done.stderr[-2000:]}")


def _create(folder, *requirements):
    venv.create(folder, clear=True, symlinks=True)
    _pip("--python", folder, "install", *requirements)
    return folder / "bin"


def kept(requirement):
    """The scripts of an environment with this pinned package."""
    folder = cache_dir() / "bench" / f"{requirement.replace('==', '-')}-{sys.implementation.cache_tag}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (folder / "complete").exists():
            _create(folder, requirement)
            (folder / "complete").touch()
    return folder / "bin"


@cache
def wheel():
    folder, checkout = new_folder(), Path(__file__).parents[2]
    _pip("wheel", "--no-deps", "--wheel-dir", folder, checkout)
    return next(folder.glob("*.whl"))


@cache
def pytest_with(*requirements):
    """The pytest script of a clean environment, which has run once so that its bytecode is warm."""
    pytest = _create(new_folder(), f"pytest=={version('pytest')}", *requirements) / "pytest"
    subprocess.run([pytest, "--relay-demo"], cwd=new_folder(), capture_output=True)
    return pytest
