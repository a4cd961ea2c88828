"""One request type for all protocols."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct


class Tool(Struct, frozen=True):
    name: str
    description: str
    parameters: dict[str, Any]


class ToolCall(Struct):
    id: str = ""
    name: str = ""
    arguments: str = ""
    """JSON text, as it arrived."""


class Message(Struct, frozen=True, omit_defaults=True):
    role: str
    """system, user, assistant or tool."""
    text: str = ""
    call: ToolCall | None = None
    """The call that an assistant makes, or that a tool answers."""


def conversation(prompt: str | Sequence[Message]) -> tuple[Message, ...]:
    """Plain text stands for one user message."""
    return (Message("user", prompt),) if isinstance(prompt, str) else tuple(prompt)


class Request(Struct, frozen=True, omit_defaults=True):
    model: str
    messages: tuple[Message, ...]
    max_tokens: int | None = None
    temperature: float | None = None
    stream: bool = False
    stop: str | None = None
    n: int | None = None
    logprobs: int | None = None
    """How many alternatives to list for each token."""
    response_format: dict[str, Any] | None = None
    """A JSON Schema for the answer."""
    tools: tuple[Tool, ...] = ()
    tool_choice: str | None = None
    """The tool that must be called."""
    cap_field: str = "max_tokens"
    """Chat only: the name under which the cap is sent."""
    stream_options: bool = True
    """Chat only: whether a stream asks for its usage."""

    @property
    def prompt(self) -> str:
        return self.messages[-1].text

    @property
    def size(self) -> int:
        """UTF-8 bytes of text, which no tokenizer's count exceeds."""
        return sum(len(message.text.encode()) for message in self.messages)

    @property
    def features(self) -> set[str]:
        """The optional things that it asks for, by field name."""
        valued = ("temperature", "stop", "n", "logprobs", "response_format", "tool_choice")
        system = any(message.role == "system" for message in self.messages)
        switches = {"stream": self.stream, "tools": self.tools, "system": system}
        return {name for name in valued if getattr(self, name) is not None} | {
            name for name, on in switches.items() if on
        }
