"""OpenAI Responses."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import replace

from ..config import Framing
from ..exchange import Answer, Json, Message, Prompt, Tool
from ..refusals import REFUSALS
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

PATH = "/responses"


def parse(body: Json) -> Prompt:
    system = [Message("system", text_of(body["instructions"]))] if body.get("instructions") else []
    items = [{"role": "user", "content": body["input"]}] if isinstance(body["input"], str) else body["input"]
    choice = body.get("tool_choice") or "auto"
    prompt = Prompt(
        api="responses",
        messages=(*system, *(_message(item) for item in items if item.get("type") != "reasoning")),
        max_completion_tokens=number(body, "max_output_tokens", 0),
        response_format=schema_of((body.get("text") or {}).get("format")),
        tools=tuple(
            Tool(tool["name"], dict(tool.get("parameters") or {})) for tool in body.get("tools") or ()
        ),
        tool_choice=choice if isinstance(choice, str) else choice["name"],
        reasoning_effort=(body.get("reasoning") or {}).get("effort"),
        **shared_parameters(body),
    )
    if REFUSALS["responses-small-cap"].applies(prompt):
        raise REFUSALS["responses-small-cap"].error(prompt)
    return prompt


def _message(item: Json) -> Message:
    if item.get("type") == "function_call":
        return Message("assistant", text_of(item["arguments"]))
    if item.get("type") == "function_call_output":
        return Message("tool", text_of(item["output"]))
    return Message(item["role"].replace("developer", "system"), text_of(item["content"]))


def reply(prompt: Prompt, answer: Answer, extra: Json) -> Json:
    cut = answer.choices[0].finish == "length"
    status = "incomplete" if cut else "completed"
    return {
        "id": reply_id(answer, "resp_"),
        "object": "response",
        "created_at": int(time.time()),
        **model_field(answer),
        "status": status,
        "error": None,
        "incomplete_details": {"reason": "max_output_tokens"} if cut else None,
        "instructions": prompt.last("system") or None,
        "output": list(_output(answer, status)),
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [
            {"type": "function", "name": tool.name, "parameters": tool.schema} for tool in prompt.tools
        ],
        "usage": _usage(answer) | extra if answer.shows_usage else None,
    }


def _output(answer: Answer, status: str) -> Iterator[Json]:
    choice = answer.choices[0]
    if choice.thinking or answer.true_usage.reasoning:
        summary = [{"type": "summary_text", "text": choice.thinking}] if choice.thinking else []
        yield {"type": "reasoning", "id": f"rs_{answer.id}", "summary": summary}
    if choice.text:
        content = [{"type": "output_text", "text": choice.text, "annotations": []}]
        yield {
            "type": "message",
            "id": f"msg_{answer.id}",
            "status": status,
            "role": "assistant",
            "content": content,
        }
    if choice.call:
        ids = {"id": f"fc_{answer.id}", "call_id": f"call_{answer.id}"}
        call = {"name": choice.call.name, "arguments": choice.call.arguments}
        yield {"type": "function_call", **ids, "status": status, **call}


def events(prompt: Prompt, answer: Answer, extra: Json, framing: Framing) -> Iterator[Event]:
    for position, event in enumerate(_events(answer, reply(prompt, answer, extra))):
        assert isinstance(event.data, dict)
        yield replace(event, data=event.data | {"sequence_number": position})


def _events(answer: Answer, whole: Json) -> Iterator[Event]:
    opening: Json = {
        **whole,
        "status": "in_progress",
        "incomplete_details": None,
        "output": [],
        "usage": None,
    }
    finished = answer.choices[0].finish is not None
    yield named_event("response.created", response=opening)
    for index, item in enumerate(whole["output"]):
        for event in _item_events(item, index):
            if not finished and index + 1 == len(whole["output"]) and event.name.endswith(".done"):
                break
            yield event
    if answer.stream_error:
        error = {"code": "server_error", "message": STREAM_ERROR}
        yield named_event("response.failed", response={**opening, "status": "failed", "error": error})
    elif finished:
        yield named_event(f"response.{whole['status']}", response=whole)


def _item_events(item: Json, index: int) -> Iterator[Event]:
    def event(kind: str, **data: object) -> Event:
        return named_event(
            f"response.{kind}", "delta" in data, item_id=item["id"], output_index=index, **data
        )

    empty = {name: type(item[name])() for name in ("summary", "content", "arguments") if name in item}
    yield named_event("response.output_item.added", output_index=index, item=item | empty)
    for part in item.get("summary", ()):
        yield event("reasoning_summary_part.added", summary_index=0, part=part | {"text": ""})
        for word in split_words(part["text"]):
            yield event("reasoning_summary_text.delta", summary_index=0, delta=word)
        yield event("reasoning_summary_text.done", summary_index=0, text=part["text"])
    for part in item.get("content", ()):
        yield event("content_part.added", content_index=0, part=part | {"text": ""})
        for word in split_words(part["text"]):
            yield event("output_text.delta", content_index=0, delta=word, logprobs=[])
        yield event("output_text.done", content_index=0, text=part["text"], logprobs=[])
        yield event("content_part.done", content_index=0, part=part)
    if "arguments" in item:
        for piece in split_arguments(item["arguments"]):
            yield event("function_call_arguments.delta", delta=piece)
        yield event("function_call_arguments.done", name=item["name"], arguments=item["arguments"])
    yield named_event("response.output_item.done", output_index=index, item=item)


def _usage(answer: Answer) -> Json:
    usage = answer.usage
    return {
        "input_tokens": usage.input,
        "input_tokens_details": {"cached_tokens": usage.cached, "cache_write_tokens": 0},
        "output_tokens": usage.output,
        "output_tokens_details": {
            "reasoning_tokens": usage.reasoning if answer.style.itemises_reasoning else 0
        },
        "total_tokens": usage.input + usage.output,
    }
