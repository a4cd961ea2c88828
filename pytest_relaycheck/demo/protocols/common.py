"""What the protocols share."""

from __future__ import annotations

import typing
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..config import Framing
from ..exchange import Answer, Json, Prompt

STREAM_ERROR = "The upstream connection was lost."


@dataclass(frozen=True)
class Event:
    data: Json | str
    name: str = ""
    is_word: bool = False  # it carries output, which takes time to produce


class Protocol(typing.Protocol):
    """A protocol module. `extra` holds the fields that a gateway adds to the usage."""

    PATH: str

    def parse(self, body: Json) -> Prompt: ...

    def reply(self, prompt: Prompt, answer: Answer, extra: Json) -> Json: ...

    def events(self, prompt: Prompt, answer: Answer, extra: Json, framing: Framing) -> Iterator[Event]: ...


def named_event(kind: str, is_word: bool = False, **data: object) -> Event:
    return Event({"type": kind, **data}, kind, is_word)


def text_of(content: Any) -> str:
    """The text of a string or of a list of content parts."""
    if content is None or isinstance(content, str):
        return content or ""
    return "\n".join(part["text"] for part in content if "text" in part)


def number(body: Json, name: str, low: float, high: float = 2**63, whole: bool = True) -> Any:
    value = body.get(name)
    if value is not None and not (isinstance(value, int if whole else (int, float)) and low <= value <= high):
        raise ValueError(f"'{name}' is out of range or of the wrong type")
    return value


def shared_parameters(body: Json, max_temperature: float = 2) -> Json:
    return {
        "model": str(body["model"]),
        "stream": bool(body.get("stream")),
        "temperature": number(body, "temperature", 0, max_temperature, whole=False),
        "top_p": number(body, "top_p", 0, 1, whole=False),
    }


def schema_of(response_format: Json | None) -> Json | None:
    if not response_format or response_format["type"] == "text":
        return None
    return dict(response_format.get("json_schema", response_format).get("schema", {}))


def reply_id(answer: Answer, prefix: str) -> str:
    """OpenRouter's ids are the same on every protocol."""
    return answer.id if answer.id.startswith("gen-") else prefix + answer.id


def model_field(answer: Answer) -> Json:
    return {} if answer.model is None else {"model": answer.model}


def split_arguments(arguments: str) -> list[str]:
    return [arguments[start : start + 8] for start in range(0, len(arguments), 8)]
