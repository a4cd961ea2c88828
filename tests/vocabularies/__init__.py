"""Real vocabularies, so that the tests count tokens independently of the table that we ship."""

import threading
from collections.abc import Callable

from . import files, formats
from .formats import Count

_LOADERS: dict[str, Callable[[str], Count]] = {
    "o200k": lambda name: formats.ranks(files.LITELLM[name], formats.O200K),
    "cl100k": lambda name: formats.ranks(files.LITELLM[name], formats.CL100K),
    "gpt2": lambda name: formats.tokenizer_json(files.GPT2[name]),
    "llama3": lambda name: formats.ranks(files.LLAMA[name], formats.CL100K),
    "llama4": lambda name: formats.ranks(files.LLAMA[name], formats.O200K),
    "mistral_v3": lambda name: formats.sentencepiece(files.MISTRAL[name]),
    "tekken": lambda name: formats.tekken(files.MISTRAL[name]),
    "qwen2": lambda name: formats.ranks(files.DASHSCOPE[name], formats.QWEN2, "NFC"),
    "qwen35": lambda name: formats.ranks(files.QWEN[name], formats.QWEN35, "NFC"),
    "deepseek_v2": lambda name: formats.tokenizer_json(files.COUNTER[name]),
    "deepseek_v3": lambda name: formats.tokenizer_json(files.LITELLM[name]),
    "gemma2": lambda name: formats.tokenizer_json(files.GEMMA2[name]),
    "gemma3": lambda name: formats.tokenizer_json(files.GEMMA3[name]),
    "glm4": lambda name: formats.tokenizer_json(files.COUNTER[name]),
    "glm5": lambda name: formats.tokenizer_json(files.COUNTER[name]),
    "minimax": lambda name: formats.tokenizer_json(files.COUNTER[name]),
    "smollm2": lambda name: formats.tokenizer_json(files.SMOLLM2[name]),
    "claude_legacy": lambda name: formats.claude_legacy(files.ANTHROPIC[name]),
    "claude3": lambda _: formats.ctok("3.0", frame=7),
    "claude47": lambda _: formats.ctok("4.7", frame=11),
    # Stands in for a vendor that the table lacks: Llama 4's vocabulary, had its training stopped early.
    "unlisted": lambda _: formats.ranks(files.LLAMA["llama4"], formats.O200K, size=64_000),
}

IN_TABLE = tuple(name for name in _LOADERS if name != "unlisted")
# These and "unlisted" need only the `test` extra and four wheels. The rest are for `tox -e table`.
EVERYDAY = ("o200k", "cl100k", "llama3", "llama4", "tekken", "qwen2", "deepseek_v3")

_loaded: dict[str, Count] = {}
_lock = threading.Lock()


def load(name: str) -> Count:
    """The token counter of a vocabulary, without special tokens. Downloads it on first use."""
    with _lock:
        if name not in _loaded:
            _loaded[name] = _LOADERS[name](name)
        return _loaded[name]
