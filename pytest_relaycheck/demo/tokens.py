"""Counting and cutting text with whichever tokenizer a backend has."""

from __future__ import annotations

import re
from bisect import bisect_right
from dataclasses import replace
from typing import Literal

from .backend import Backend
from .exchange import Choice, CountTokens, Prompt, to_json

Part = Literal["head", "middle", "tail"]
_WORDS = re.compile(r"\s*\S+|\s+")


def split_words(text: str) -> list[str]:
    """Pieces that join up to `text` again."""
    return _WORDS.findall(text)


def first_tokens(text: str, tokens: int, count: CountTokens) -> str:
    if count(text) <= tokens:
        return text
    return text[: bisect_right(range(1, len(text)), tokens, key=lambda end: count(text[:end]))].rstrip()


def output_tokens(choice: Choice, count: CountTokens) -> int:
    """The visible output only."""
    return count(choice.text) + (count(choice.call.name) + count(choice.call.arguments) if choice.call else 0)


def message_tokens(prompt: Prompt, backend: Backend) -> list[int]:
    """What each message adds to the input. The first also carries the template and the tools."""
    template = backend.template
    counts = [backend.count(message.text) + template.per_message for message in prompt.messages]
    counts[0] += template.overhead - template.per_message + template.prefix
    counts[0] += 0 if prompt.has_system else template.default_system
    counts[0] += sum(backend.count(f"{tool.name} {to_json(tool.schema)}") for tool in prompt.tools)
    return counts


def shorten(prompt: Prompt, share_kept: float, lose: Part) -> Prompt:
    """Cut one stretch out of the conversation, across message boundaries."""
    length = sum(len(message.text) for message in prompt.messages)
    kept = int(length * share_kept)
    start = {"head": 0, "middle": kept // 2, "tail": kept}[lose]
    end = start + length - kept
    messages = []
    for message in prompt.messages:
        if text := message.text[: max(start, 0)] + message.text[max(end, 0) :]:
            messages.append(replace(message, text=text))
        start -= len(message.text)
        end -= len(message.text)
    return replace(prompt, messages=tuple(messages) or (replace(prompt.messages[-1], text=""),))
