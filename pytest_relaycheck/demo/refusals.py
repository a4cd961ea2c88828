"""The requests that honest vendors refuse, in their own words."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from .backend import Backend
from .exchange import Prompt, UpstreamError


@dataclass(frozen=True)
class Refusal:
    applies: Callable[[Prompt], object]
    message: str
    param: str | None = None
    code: str | None = None
    shape: Literal["object", "detail", "string", "array"] = "object"

    def error(self, prompt: Prompt) -> UpstreamError:
        message = self.message.format(cap=prompt.cap, temperature=f"{prompt.temperature or 0:g}")
        bodies = {
            "detail": {"detail": message},
            "string": {"code": "Client specified an invalid argument", "error": message},
            "array": [{"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}],
        }
        return UpstreamError(400, message, bodies.get(self.shape), param=self.param, code=self.code)


def _sets_temperature(prompt: Prompt) -> bool:
    return prompt.temperature not in (None, 1)


REFUSALS = {
    "openai-max-tokens": Refusal(
        # A gateway that bridges another protocol picks the right field itself.
        lambda prompt: prompt.api == "chat" and prompt.max_tokens is not None,
        "Unsupported parameter: 'max_tokens' is not supported with this model. "
        "Use 'max_completion_tokens' instead.",
        "max_tokens",
        "unsupported_parameter",
    ),
    "openai-temperature": Refusal(
        _sets_temperature,
        "Unsupported value: 'temperature' does not support {temperature} with this model. "
        "Only the default (1) value is supported.",
        "temperature",
        "unsupported_value",
    ),
    "openai-stop": Refusal(
        lambda prompt: prompt.stop,
        "Unsupported parameter: 'stop' is not supported with this model.",
        "stop",
        "unsupported_parameter",
    ),
    "openai-both-caps": Refusal(
        lambda prompt: None not in (prompt.max_tokens, prompt.max_completion_tokens),
        "Setting 'max_tokens' and 'max_completion_tokens' at the same time is not supported.",
        "max_tokens",
        "invalid_parameter_combination",
    ),
    "openai-json-unmentioned": Refusal(
        lambda prompt: prompt.response_format == {} and "json" not in prompt.transcript.lower(),
        "'messages' must contain the word 'json' in some form, "
        "to use 'response_format' of type 'json_object'.",
        "messages",
    ),
    "openai-starved": Refusal(
        lambda prompt: False,  # known only once the model has reasoned
        "Could not finish the message because max_tokens or model output limit was reached. "
        "Please try again with higher max_tokens.",
    ),
    "responses-small-cap": Refusal(
        lambda prompt: prompt.cap is not None and prompt.cap < 16,
        "Invalid 'max_output_tokens': integer below minimum value. "
        "Expected a value >= 16, but got {cap} instead.",
        "max_output_tokens",
        "integer_below_min_value",
    ),
    "codex-any-cap": Refusal(
        lambda prompt: prompt.cap is not None, "Unsupported parameter: max_output_tokens", shape="detail"
    ),
    "claude-temperature": Refusal(_sets_temperature, "`temperature` is deprecated for this model."),
    "claude-top-p": Refusal(
        lambda prompt: prompt.top_p not in (None, 1), "`top_p` is deprecated for this model."
    ),
    "claude-n": Refusal(lambda prompt: prompt.n > 1, "n: Only 1 is allowed", "n"),
    "xai-stop": Refusal(
        lambda prompt: prompt.stop, "Argument not supported on this model: stop", shape="string"
    ),
    "xai-effort": Refusal(
        lambda prompt: prompt.reasoning_effort,
        "Argument not supported on this model: reasoning_effort",
        shape="string",
    ),
    "kimi-temperature": Refusal(_sets_temperature, "invalid temperature: only 1 is allowed for this model"),
    "qwen-non-stream": Refusal(
        lambda prompt: not prompt.stream and prompt.reasoning_effort != "none",
        "parameter.enable_thinking must be set to false for non-streaming calls",
        code="invalid_parameter_error",
    ),
    "qwen-stream-only": Refusal(
        lambda prompt: not prompt.stream,
        "This model only support stream mode, please enable the stream parameter to access the model.",
        code="invalid_parameter_error",
    ),
    "deepseek-logprobs": Refusal(
        lambda prompt: prompt.logprobs is not None,
        "deepseek-reasoner does not support the parameter `logprobs`",
    ),
    "deepseek-n": Refusal(lambda prompt: prompt.n > 1, "Invalid n value (currently only n = 1 is supported)"),
    "gemini-logprobs": Refusal(
        lambda prompt: prompt.logprobs is not None,
        'Invalid JSON payload received. Unknown name "logprobs": Cannot find field.',
        shape="array",
    ),
}


def check_parameters(prompt: Prompt, backend: Backend) -> None:
    for name in backend.refuses:
        if REFUSALS[name].applies(prompt):
            raise REFUSALS[name].error(prompt)
