"""Turns each format of vocabulary file into a thread-safe function that counts a text's tokens."""

import json
import unicodedata
import zipfile
from base64 import b64decode
from collections.abc import Callable, Iterable
from pathlib import Path

Count = Callable[[str], int]

# A rank file does not say how its maker splits text before merging.
_SUFFIX = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_SPACE = r"\s*[\r\n]+|\s+(?!\S)|\s+"
CL100K = "|".join([_SUFFIX, _LEAD + r"\p{L}+", r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*", _SPACE])
QWEN2 = "|".join([_SUFFIX, _LEAD + r"\p{L}+", r"\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*", _SPACE])
QWEN35 = "|".join([_SUFFIX, _LEAD + r"[\p{L}\p{M}]+", r"\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*", _SPACE])
O200K = "|".join(
    [
        f"{_LEAD}{_UPPER}*{_LOWER}+{_SUFFIX}?",
        f"{_LEAD}{_UPPER}+{_LOWER}*{_SUFFIX}?",
        r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*",
        _SPACE,
    ]
)


def _bpe(tokens: Iterable[str], pattern: str, form: str | None = None) -> Count:
    import tiktoken

    ranks = {b64decode(token): rank for rank, token in enumerate(tokens)}
    encode = tiktoken.Encoding(
        "test", pat_str=pattern, mergeable_ranks=ranks, special_tokens={}
    ).encode_ordinary
    return lambda text: len(encode(unicodedata.normalize(form, text) if form else text))


def ranks(path: Path, pattern: str, form: str | None = None, size: int | None = None) -> Count:
    """tiktoken's format: a base64 token and its rank on each line, in order."""
    return _bpe(path.read_text("ascii").split()[::2][:size], pattern, form)


def tekken(path: Path) -> Count:
    model = json.loads(path.read_bytes())
    config = model["config"]
    # The file holds more merges than the models use.
    size = config["default_vocab_size"] - config["default_num_special_tokens"]
    return _bpe((entry["token_bytes"] for entry in model["vocab"][:size]), config["pattern"])


def claude_legacy(path: Path) -> Count:
    model = json.loads(path.read_bytes())
    # A marker and the first rank come before the tokens.
    return _bpe(model["bpe_ranks"].split()[2:], model["pat_str"], "NFKC")


def tokenizer_json(path: Path) -> Count:
    from tokenizers import Tokenizer

    source = zipfile.Path(path, "tokenizer.json") if zipfile.is_zipfile(path) else path
    tokenizer = Tokenizer.from_buffer(source.read_bytes())
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return lambda text: len(tokenizer.encode(text, add_special_tokens=False))


def sentencepiece(path: Path) -> Count:
    from sentencepiece import SentencePieceProcessor

    processor = SentencePieceProcessor(model_file=str(path))
    return lambda text: len(processor.encode(text))


def ctok(version: str, frame: int) -> Count:
    """An unofficial reconstruction of Claude's counts, less the tokens that frame a message."""
    from ctok import token_count

    return lambda text: token_count(text, version) - frame
