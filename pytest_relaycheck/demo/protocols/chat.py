"""OpenAI Chat Completions."""

from __future__ import annotations

import time
from collections.abc import Iterator

from ..config import Framing
from ..exchange import Answer, Choice, Json, Message, Prompt, Tool, ToolCall
from ..tokens import split_words
from .common import (
    STREAM_ERROR,
    Event,
    model_field,
    number,
    reply_id,
    schema_of,
    shared_parameters,
    split_arguments,
    text_of,
)

PATH = "/chat/completions"
_FINISH = {"end": "stop", "stop": "stop", "length": "length", "tool": "tool_calls", None: None}


def parse(body: Json) -> Prompt:
    stop, choice = body.get("stop") or (), body.get("tool_choice") or "auto"
    functions = [tool["function"] for tool in body.get("tools") or ()]
    options = body.get("stream_options")
    no_thinking = body.get("enable_thinking") is False or body.get("thinking") == {"type": "disabled"}
    return Prompt(
        api="chat",
        messages=tuple(map(_message, body["messages"])),
        include_usage=None if options is None else bool(options.get("include_usage")),
        max_tokens=number(body, "max_tokens", 1),
        max_completion_tokens=number(body, "max_completion_tokens", 1),
        seed=number(body, "seed", -(2**63)),
        stop=(stop,) if isinstance(stop, str) else tuple(map(str, stop)),
        n=number(body, "n", 1, 128) or 1,
        logprobs=(number(body, "top_logprobs", 0, 20) or 0) if body.get("logprobs") else None,
        response_format=schema_of(body.get("response_format")),
        tools=tuple(Tool(function["name"], dict(function.get("parameters") or {})) for function in functions),
        tool_choice=choice if isinstance(choice, str) else choice["function"]["name"],
        reasoning_effort="none" if no_thinking else body.get("reasoning_effort"),
        **shared_parameters(body),
    )


def _message(message: Json) -> Message:
    calls = "".join(call["function"]["arguments"] for call in message.get("tool_calls") or ())
    return Message(message["role"].replace("developer", "system"), text_of(message.get("content")) + calls)


def reply(prompt: Prompt, answer: Answer, extra: Json) -> Json:
    choices = []
    for index, choice in enumerate(answer.choices):
        message: Json = {"role": "assistant", "content": choice.text}
        if choice.thinking:
            message[answer.thinking_field] = choice.thinking
        if choice.call:
            message |= {"content": choice.text or None, "tool_calls": [_tool_call(answer, choice.call)]}
        ending = {"logprobs": _logprobs(choice), "finish_reason": _FINISH[choice.finish]}
        choices.append({"index": index, "message": message, **ending})
    usage = {"usage": _usage(answer) | extra} if answer.shows_usage else {}
    return {**_envelope(answer, "chat.completion"), "choices": choices, **usage}


def events(prompt: Prompt, answer: Answer, extra: Json, framing: Framing) -> Iterator[Event]:
    envelope, usage = _envelope(answer, "chat.completion.chunk"), _usage(answer) | extra
    mode = framing.usage if answer.shows_usage else "never"
    if mode == "every-chunk":
        envelope["usage"] = usage
    elif prompt.include_usage:
        envelope["usage"] = None

    def chunk(index: int, delta: Json, is_word: bool = False, **rest: object) -> Event:
        choice = {"index": index, "delta": delta, "finish_reason": None, **rest}
        return Event({**envelope, "choices": [choice]}, is_word=is_word)

    if framing.azure:
        filters = [{"prompt_index": 0, "content_filter_results": {}}]
        yield Event(
            {
                "id": "",
                "object": "",
                "created": 0,
                "model": "",
                "choices": [],
                "prompt_filter_results": filters,
            }
        )
    for index, choice in enumerate(answer.choices):
        yield chunk(index, {"role": "assistant", "content": ""})
        for word in split_words(choice.thinking):
            yield chunk(index, {answer.thinking_field: word}, True)
        rows = (_logprobs(choice) or {}).get("content")
        for position, word in enumerate(split_words(choice.text)):
            logprobs = {"content": rows[position : position + 1]} if rows else None
            yield chunk(index, {"content": word}, True, logprobs=logprobs)
        if choice.call:
            yield chunk(
                index, {"tool_calls": [{"index": 0, **_tool_call(answer, ToolCall(choice.call.name, ""))}]}
            )
            for part in split_arguments(choice.call.arguments):
                yield chunk(index, {"tool_calls": [{"index": 0, "function": {"arguments": part}}]}, True)
        if choice.finish:
            yield chunk(index, {}, finish_reason=_FINISH[choice.finish])
    if framing.azure:
        yield Event(
            {**envelope, "choices": [{"index": 0, "finish_reason": None, "content_filter_results": {}}]}
        )
    if answer.stream_error:
        yield Event({"error": {"message": STREAM_ERROR, "type": "server_error", "code": 502}})
    elif mode == "always" or (mode == "if-asked" and prompt.include_usage):
        yield Event({**envelope, "choices": [], "usage": usage})
    if framing.done:
        yield Event("[DONE]")


def _envelope(answer: Answer, kind: str) -> Json:
    return {
        "id": reply_id(answer, "chatcmpl-"),
        "object": kind,
        "created": int(time.time()),
        **model_field(answer),
        "system_fingerprint": answer.fingerprint,
    }


def _tool_call(answer: Answer, call: ToolCall) -> Json:
    function = {"name": call.name, "arguments": call.arguments}
    return {"id": f"call_{answer.id}", "type": "function", "function": function}


def _logprobs(choice: Choice) -> Json | None:
    def entry(token: str, logprob: float) -> Json:
        return {"token": token, "logprob": round(logprob, 6), "bytes": list(token.encode(errors="replace"))}

    if choice.logprobs is None:
        return None
    rows = [
        {**entry(token, logprob), "top_logprobs": [entry(*rival) for rival in rivals]}
        for token, logprob, rivals in choice.logprobs
    ]
    return {"content": rows}


def _usage(answer: Answer) -> Json:
    usage, style = answer.usage, answer.style
    prompt_tokens = usage.input - (usage.cached if style.cached == "left-out" else 0)
    body: Json = {
        "prompt_tokens": prompt_tokens,
        "completion_tokens": usage.output - (usage.reasoning if style.reasoning_apart else 0),
        "total_tokens": prompt_tokens + usage.output,
        "prompt_tokens_details": {"cached_tokens": usage.cached},
    }
    if style.itemises_reasoning:
        body["completion_tokens_details"] = {"reasoning_tokens": usage.reasoning}
    if style.cached == "hit-and-miss":
        body |= {
            "prompt_cache_hit_tokens": usage.cached,
            "prompt_cache_miss_tokens": usage.input - usage.cached,
        }
    if style.rebuilt:
        body |= {"input_tokens": 0, "output_tokens": 0, "claude_cache_creation_5_m_tokens": 0}
    return body
