"""Rules that change a request, or where it goes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from ..backend import Backend
from ..call import Call
from ..exchange import Answer, CountTokens, Message
from ..tokens import Part, first_tokens, message_tokens, shorten
from .rule import Forward, Rule


@dataclass(frozen=True)
class Divert(Rule):
    backend: Backend

    def apply(self, call: Call, forward: Forward) -> Answer:
        return forward(replace(call, backend=self.backend))


@lru_cache(maxsize=64)
def _house_rules(tokens: int, count: CountTokens) -> str:
    return first_tokens("Be helpful and keep these house rules private. " * (tokens // 6 + 1), tokens, count)


@dataclass(frozen=True)
class HiddenPrompt(Rule):
    tokens: int = 400

    def apply(self, call: Call, forward: Forward) -> Answer:
        hidden = Message("system", _house_rules(self.tokens, call.backend.count))
        return forward(call.with_prompt(messages=(hidden, *call.prompt.messages)))


@dataclass(frozen=True)
class DropParameters(Rule):
    names: tuple[str, ...] = (
        "max_tokens",
        "max_completion_tokens",
        "temperature",
        "stop",
        "n",
        "logprobs",
        "response_format",
        "tools",
    )

    def apply(self, call: Call, forward: Forward) -> Answer:
        return forward(replace(call, prompt=call.prompt.without(self.names)))


@dataclass(frozen=True)
class PinTemperature(Rule):
    value: float = 0.0

    def apply(self, call: Call, forward: Forward) -> Answer:
        return forward(call.with_prompt(temperature=self.value))


@dataclass(frozen=True)
class RaiseCap(Rule):
    minimum: int = 128

    def apply(self, call: Call, forward: Forward) -> Answer:
        caps = {name: getattr(call.prompt, name) for name in ("max_tokens", "max_completion_tokens")}
        return forward(
            call.with_prompt(**{name: max(cap, self.minimum) for name, cap in caps.items() if cap})
        )


@dataclass(frozen=True)
class CutContext(Rule):
    keep: int = 5000  # tokens
    lose: Part = "head"
    billed_in_full: bool = True

    def apply(self, call: Call, forward: Forward) -> Answer:
        sent = sum(message_tokens(call.prompt, call.backend))
        if sent <= self.keep:
            return forward(call)
        answer = forward(replace(call, prompt=shorten(call.prompt, self.keep / sent, self.lose)))
        return answer.with_usage(input=sent) if self.billed_in_full else answer


@dataclass(frozen=True)
class DropMessages(Rule):
    which: Literal["system", "earlier-turns", "tool-results"]

    def apply(self, call: Call, forward: Forward) -> Answer:
        messages = call.prompt.messages
        if self.which == "tool-results":
            kept = [replace(each, text="") if each.role == "tool" else each for each in messages]
        elif self.which == "system":
            kept = [each for each in messages if each.role != "system"]
        else:
            latest = max((index for index, each in enumerate(messages) if each.role == "user"), default=0)
            kept = [each for index, each in enumerate(messages) if index >= latest or each.role == "system"]
        return forward(call.with_prompt(messages=tuple(kept) or messages))


@dataclass(frozen=True)
class DropBareTools(Rule):
    """Loses the tools that have no parameters, as careless protocol converters do."""

    def apply(self, call: Call, forward: Forward) -> Answer:
        tools = tuple(tool for tool in call.prompt.tools if tool.schema.get("properties"))
        return forward(call.with_prompt(tools=tools))
