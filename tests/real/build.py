"""Builds llama.cpp, the models and LiteLLM in the cache, once each."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from tests.vocabularies.files import cache_dir

LLAMA_CPP = "9222"
LITELLM = "1.108.22"
MODELS = {
    "smollm2-135m-instruct": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "smollm2-360m-instruct": "HuggingFaceTB/SmolLM2-360M-Instruct",
}


def _cached(name: str, build: Callable[[Path], None]) -> Path:
    folder = cache_dir() / "real" / name
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        # Environments cannot be renamed into place, so a marker tells a whole build from a broken one.
        if not (folder / ".built").exists():
            print(f"building {folder}", file=sys.stderr, flush=True)
            shutil.rmtree(folder, ignore_errors=True)
            build(folder)
            (folder / ".built").touch()
    return folder


def _run(*command: str | Path) -> None:
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace")
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{done.stdout[-3000:]}")


def llama_cpp(program: str) -> Path:
    def build(folder: Path) -> None:
        if not shutil.which("micromamba"):
            raise RuntimeError("the real stack needs micromamba on PATH, to install llama.cpp")
        channel = ["--override-channels", "-c", "conda-forge"]
        _run("micromamba", "create", "-y", "-p", folder, *channel, f"llama.cpp={LLAMA_CPP}")

    return _cached(f"llama.cpp-{LLAMA_CPP}", build) / "bin" / program


def model(name: str) -> Path:
    def build(folder: Path) -> None:
        from huggingface_hub import snapshot_download

        from .convert import convert

        folder.mkdir()
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            files = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]
            checkpoint = snapshot_download(MODELS[name], allow_patterns=files, cache_dir=scratch)
            convert(Path(checkpoint), f16 := Path(scratch) / "f16.gguf")
            # Q8_0 generates five times as fast as F16 on a CPU.
            _run(llama_cpp("llama-quantize"), f16, folder / "q8_0.gguf", "Q8_0")

    return _cached(name, build) / "q8_0.gguf"


def litellm() -> Path:
    def build(folder: Path) -> None:
        # An environment of its own: the proxy pins libraries that the tests use too.
        _run(sys.executable, "-m", "venv", folder)
        _run(folder / "bin" / "python", "-m", "pip", "install", f"litellm[proxy]=={LITELLM}")

    return _cached(f"litellm-{LITELLM}", build) / "bin" / "litellm"
