"""What a simulated model is like: how it counts, reasons, refuses and errs."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from .exchange import CountTokens, UsageStyle


@dataclass(frozen=True)
class Template:
    """The tokens that a host adds around the messages."""

    overhead: int = 7  # for one user message
    per_message: int = 4  # for each further one
    default_system: int = 0  # replaced by the user's own system message
    prefix: int = 0  # the vendor's own text, always there
    prefix_cached: int = 0
    end_of_reply: int = 0  # billed as output


@dataclass(frozen=True)
class Reasoning:
    tokens: int = 120  # on average
    shown: Literal["hidden", "reasoning_content", "reasoning", "placeholder", "tags", "closing-tag"] = (
        "hidden"
    )
    # The cap fields that bound reasoning too. Any other bounds the visible text only.
    capped_by: tuple[str, ...] = ("max_tokens", "max_completion_tokens")


@dataclass(frozen=True)
class Noise:
    """Why temperature 0 does not always give the same text."""

    per_word: float = 0.0  # the chance to leave the greedy path
    prompts: float = 1.0  # the share of prompts that it affects
    only_when_busy: bool = False


@dataclass(frozen=True)
class Habits:
    fumbles: float = 0.0  # the chance of a slip in a copy or a recall
    rambles: bool = False
    chatty: bool = False
    fences_json: bool = False
    claims: tuple[str, ...] = ()  # the vendors that it names in turn, instead of its own


@dataclass(frozen=True)
class Backend:
    name: str
    vendor: str
    count: CountTokens
    weights: str = ""  # equal weights give equal text; the name by default
    snapshot: str = ""  # the dated name
    template: Template = Template()
    reasoning: Reasoning | None = None
    noise: Noise = Noise()
    habits: Habits = Habits()
    refuses: tuple[str, ...] = ()  # keys of `REFUSALS`
    ignores: tuple[str, ...] = ()  # fields of `Prompt`; with "tools" it cannot call any
    default_temperature: float = 1.0
    max_temperature: float = 2.0  # anything higher is clamped
    context: int = 200_000
    overflow: Literal["refuse", "cut-head"] = "refuse"
    caches_from: int | None = None  # the shortest prompt prefix, in tokens, that it caches
    usage_style: UsageStyle = field(default_factory=UsageStyle)
    distinct_ids: int | None = None  # Ollama has 999
    fingerprint: str | None = None
