"""The vendor's server around a model: context window, reasoning, caps, stops and usage."""

from __future__ import annotations

from dataclasses import replace
from itertools import accumulate

from .backend import Backend
from .call import Call
from .exchange import Answer, Choice, Prompt, UpstreamError, Usage
from .model import Sampler, respond
from .refusals import REFUSALS
from .tokens import first_tokens, message_tokens, output_tokens, shorten

_EFFORT = {"none": 0.0, "minimal": 0.1, "low": 0.5, "high": 2.0}
_CACHE_BLOCK = 64


def complete(call: Call) -> Answer:
    backend = call.backend
    prompt, counts = _fit_context(call.prompt.without(backend.ignores), backend)
    call = replace(call, prompt=prompt)
    choices, outputs, reasonings = zip(*(_generate(call, index) for index in range(prompt.n)), strict=True)
    usage = Usage(sum(counts), sum(outputs), _cached_tokens(call, counts), sum(reasonings))
    shown = backend.reasoning and backend.reasoning.shown
    return Answer(
        id=str(call.rng.randrange(backend.distinct_ids))
        if backend.distinct_ids
        else f"{call.rng.getrandbits(96):024x}",
        model=backend.name,
        served_by=backend.name,
        choices=choices,
        usage=usage,
        true_usage=usage,
        style=backend.usage_style,
        thinking_field="reasoning" if shown == "reasoning" else "reasoning_content",
        fingerprint=backend.fingerprint,
    )


def _fit_context(prompt: Prompt, backend: Backend) -> tuple[Prompt, list[int]]:
    counts = message_tokens(prompt, backend)
    if sum(counts) <= backend.context:
        return prompt, counts
    if backend.overflow == "refuse":
        message = (
            f"This model's maximum context length is {backend.context} tokens. However, your messages "
            f"resulted in {sum(counts)} tokens. Please reduce the length of the messages."
        )
        raise UpstreamError(400, message, param="messages", code="context_length_exceeded")
    prompt = shorten(prompt, backend.context / 2 / sum(counts), "head")
    return prompt, message_tokens(prompt, backend)


def _cached_tokens(call: Call, counts: list[int]) -> int:
    """The longest run of leading messages that the backend has read before."""
    backend = call.backend
    cached = backend.template.prefix_cached
    if backend.caches_from is not None:
        prefix = hash(backend.name)
        for message, tokens in zip(call.prompt.messages, accumulate(counts), strict=True):
            prefix = hash((prefix, message))
            if tokens >= backend.caches_from and call.memory.times_seen(prefix):
                cached = max(cached, (tokens - 1) // _CACHE_BLOCK * _CACHE_BLOCK)
    return cached


def _generate(call: Call, index: int) -> tuple[Choice, int, int]:
    """One choice, with its output tokens and how many of those were reasoning."""
    prompt, backend = call.prompt, call.backend
    sampler = Sampler(call, index)
    reasoning, room = _reason(call, sampler)
    starved = reasoning > 0 and room == 0
    if starved and "openai-starved" in backend.refuses:
        raise REFUSALS["openai-starved"].error(prompt)

    choice = _apply_stops(respond(call, sampler), prompt.stop)
    visible = output_tokens(choice, backend.count)
    if room is not None and visible > room:
        choice, visible = _apply_cap(choice, room, backend), room
    visible += backend.template.end_of_reply
    if room is not None:
        visible = min(visible, room)
    if prompt.logprobs is not None:
        choice = replace(choice, logprobs=sampler.logprobs(choice.text, prompt.logprobs))
    if reasoning:
        choice = _show_thinking(choice, reasoning, starved, backend, sampler)
    return choice, visible + reasoning, reasoning


def _reason(call: Call, sampler: Sampler) -> tuple[int, int | None]:
    """The tokens spent on reasoning, and the room that they leave under the cap."""
    prompt, reasoning = call.prompt, call.backend.reasoning
    if reasoning is None:
        return 0, prompt.cap
    effort = _EFFORT.get(prompt.reasoning_effort or "", 1.0)
    tokens = round(reasoning.tokens * effort * sampler.vary(0.7, 1.3))
    cap_field = "max_tokens" if prompt.max_completion_tokens is None else "max_completion_tokens"
    if prompt.cap is None or cap_field not in reasoning.capped_by:
        return tokens, prompt.cap
    return min(tokens, prompt.cap), max(prompt.cap - tokens, 0)


def _apply_stops(choice: Choice, stops: tuple[str, ...]) -> Choice:
    hits = [(choice.text.find(stop), stop) for stop in stops if stop and stop in choice.text]
    if not hits:
        return choice
    position, stop = min(hits)
    return replace(choice, text=choice.text[:position], finish="stop", stopped_at=stop)


def _apply_cap(choice: Choice, room: int, backend: Backend) -> Choice:
    if choice.call is None:
        return Choice(first_tokens(choice.text, room, backend.count), "length")
    room -= backend.count(choice.call.name)
    arguments = first_tokens(choice.call.arguments, room, backend.count)
    return Choice(finish="length", call=replace(choice.call, arguments=arguments) if room > 0 else None)


def _show_thinking(choice: Choice, tokens: int, starved: bool, backend: Backend, sampler: Sampler) -> Choice:
    shown = backend.reasoning.shown if backend.reasoning else "hidden"
    if shown == "hidden":
        return choice
    if shown == "placeholder":
        return replace(choice, thinking="Thinking...")
    thinking = first_tokens(sampler.prose(tokens, topic="thinking"), tokens, backend.count)
    if shown in ("reasoning_content", "reasoning"):
        return replace(choice, thinking=thinking)
    opening = "<think>\n" if shown == "tags" else ""
    return replace(choice, text=opening + thinking + ("" if starved else f"\n</think>\n\n{choice.text}"))
