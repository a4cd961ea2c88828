"""Anthropic Messages."""

from __future__ import annotations

from collections.abc import Iterator

from ..config import Framing
from ..exchange import Answer, Choice, Json, Message, Prompt, Tool, parse_json, to_json
from ..tokens import split_words
from .common import (
    STREAM_ERROR,
    Event,
    model_field,
    named_event,
    number,
    reply_id,
    schema_of,
    shared_parameters,
    split_arguments,
    text_of,
)

PATH = "/messages"
_STOP_REASON = {
    "end": "end_turn",
    "stop": "stop_sequence",
    "length": "max_tokens",
    "tool": "tool_use",
    None: None,
}
_SIGNATURE = "c2ltdWxhdGVk"


def parse(body: Json) -> Prompt:
    if body.get("max_tokens") is None:
        raise ValueError("max_tokens: Field required")
    system = [Message("system", text_of(body["system"]))] if body.get("system") else []
    choice = body.get("tool_choice") or {"type": "auto"}
    return Prompt(
        api="messages",
        messages=(*system, *(message for turn in body["messages"] for message in _messages(turn))),
        max_tokens=number(body, "max_tokens", 1),
        stop=tuple(map(str, body.get("stop_sequences") or ())),
        response_format=schema_of((body.get("output_config") or {}).get("format")),
        tools=tuple(Tool(tool["name"], dict(tool["input_schema"])) for tool in body.get("tools") or ()),
        tool_choice=choice.get("name") or choice["type"].replace("any", "required"),
        reasoning_effort="none" if body.get("thinking") == {"type": "disabled"} else None,
        **shared_parameters(body, max_temperature=1),
    )


def _messages(turn: Json) -> Iterator[Message]:
    if turn["role"] not in ("user", "assistant"):
        raise ValueError(f'messages: Unexpected role "{turn["role"]}"')
    blocks = [] if isinstance(turn["content"], str) else turn["content"]
    results = [
        Message("tool", text_of(block.get("content"))) for block in blocks if block["type"] == "tool_result"
    ]
    calls = "".join(to_json(block["input"]) for block in blocks if block["type"] == "tool_use")
    yield from results
    if (text := text_of(turn["content"]) + calls) or not results:
        yield Message(turn["role"], text)


def reply(prompt: Prompt, answer: Answer, extra: Json) -> Json:
    choice = answer.choices[0]
    content: list[Json] = []
    if choice.thinking:
        content.append({"type": "thinking", "thinking": choice.thinking, "signature": _SIGNATURE})
    if choice.text:
        content.append({"type": "text", "text": choice.text})
    if call := choice.call:
        arguments = parse_json(call.arguments) or {}
        content.append(
            {"type": "tool_use", "id": f"toolu_{answer.id}", "name": call.name, "input": arguments}
        )
    return {
        "id": reply_id(answer, "msg_"),
        "type": "message",
        "role": "assistant",
        **model_field(answer),
        "content": content,
        "stop_reason": _STOP_REASON[choice.finish],
        "stop_sequence": choice.stopped_at,
        **({"usage": _usage(answer) | extra} if answer.shows_usage else {}),
    }


def events(prompt: Prompt, answer: Answer, extra: Json, framing: Framing) -> Iterator[Event]:
    whole, choice = reply(prompt, answer, extra), answer.choices[0]
    usage = whole.pop("usage", None)
    ending = {name: whole[name] for name in ("stop_reason", "stop_sequence")}
    opening = {**whole, "content": [], **dict.fromkeys(ending)}
    if usage:
        opening["usage"] = _usage(answer.with_usage(output=1, reasoning=0))
    yield named_event("message_start", message=opening)
    yield named_event("ping")
    for index, block in enumerate(whole["content"]):
        empty, deltas = _unfold(block, choice)
        yield named_event("content_block_start", index=index, content_block=block | empty)
        for delta in deltas:
            yield named_event("content_block_delta", True, index=index, delta=delta)
        if choice.finish or index + 1 < len(whole["content"]):
            yield named_event("content_block_stop", index=index)
    if answer.stream_error:
        yield named_event("error", error={"type": "api_error", "message": STREAM_ERROR})
    elif choice.finish:
        yield Event(
            {"type": "message_delta", "delta": ending} | ({"usage": usage} if usage else {}), "message_delta"
        )
        yield named_event("message_stop")


def _unfold(block: Json, choice: Choice) -> tuple[Json, list[Json]]:
    """The fields of a block that start empty, and the deltas that fill them."""
    if block["type"] == "text":
        return {"text": ""}, [{"type": "text_delta", "text": word} for word in split_words(choice.text)]
    if block["type"] == "thinking":
        deltas = [{"type": "thinking_delta", "thinking": word} for word in split_words(choice.thinking)]
        return {"thinking": "", "signature": ""}, [
            *deltas,
            {"type": "signature_delta", "signature": _SIGNATURE},
        ]
    arguments = choice.call.arguments if choice.call else ""
    # Anthropic sends one empty delta for a call without arguments.
    parts = [""] if arguments == "{}" else split_arguments(arguments)
    return {"input": {}}, [{"type": "input_json_delta", "partial_json": part} for part in parts]


def _usage(answer: Answer) -> Json:
    usage = answer.usage
    body: Json = {
        "input_tokens": usage.input - usage.cached,
        "cache_creation_input_tokens": 0,
        "cache_read_input_tokens": usage.cached,
        "output_tokens": usage.output,
    }
    if usage.reasoning and answer.style.itemises_reasoning:
        body["output_tokens_details"] = {"thinking_tokens": usage.reasoning}
    return body
