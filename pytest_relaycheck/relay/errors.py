"""What an error body means. Gateways rewrap errors and change their status, so words come first."""

import re

from .loose import array, loads, obj, string
from .reply import Status
from .request import Request

_MEANINGS = [
    (status, re.compile(pattern, re.IGNORECASE))
    for status, pattern in [
        (Status.STARVED, r"could not finish the message because max_tokens"),
        (Status.BAD_KEY, r"INVALID_AUTH_RATE_LIMITED"),
        (
            Status.NO_QUOTA,
            r"insufficient[_ ](user_)?(quota|balance|credit)|pre_consume_token_quota_failed|billing_error"
            r"|budget has been exceeded|credit balance is too low|额度(已用[尽完]|不足)|余额不足",
        ),
        (
            Status.BAD_KEY,
            r"invalid[_ ](x-)?(api[_ -]?key|token\b|proxy server token)|incorrect api key|api key not valid"
            r"|无效的令牌|no connected db",
        ),
        (
            Status.UNKNOWN_MODEL,
            r"model_not_found|no available (channel|account|model)|无可用渠道|invalid model name"
            r"|no access to model|无权使用模型"
            r"|not a valid model|model.{0,80}(does not exist|not found)|model not exist|not a chat model",
        ),
    ]
]
_TOO_LONG = re.compile(
    r"context.?(length|size|window)|prompt is too long|too many tokens|input.{0,30}(too long|exceed)|上下文",
    re.I,
)
_REFUSAL = re.compile(
    r"unsupported.?(param|value)|(not|n't) support|unknown (name|param)|is deprecated", re.I
)
_PAGE = re.compile(r"\s*<(!doctype|html|head|body)", re.IGNORECASE)
_STREAM_ONLY = re.compile(
    r"non-?stream|only supports? stream|stream must be|must.{0,20}stream.{0,10}true", re.I
)
# In the order in which a message that names several is most likely about them.
_FIELD_WORDS = {
    field: re.compile(pattern, re.IGNORECASE)
    for field, pattern in {
        "stream_options": r"stream_options",
        "logprobs": r"logprobs",
        "response_format": r"response_format|json_schema|output_config|text\.format",
        "tool_choice": r"tool.choice",
        "tools": r"\btools?\b|function.call",
        "temperature": r"temperature",
        "stop": r"\bstop(_sequences)?\b",
        "max_tokens": r"max_(completion_|output_)?tokens",
        "n": r"(?<![\w\\])n\b|candidate",
        "system": r"\bsystem\b|developer instruction",
        "stream": r"\bstream",
    }.items()
}


def meaning(http_status: int, body: str) -> Status:
    if _PAGE.match(body) and http_status < 500 and http_status not in (404, 405, 413, 429):
        return Status.WEB_PAGE
    for status, words in _MEANINGS:
        if words.search(body):
            return status
    if http_status == 429:
        return Status.THROTTLED
    if http_status in (413, 414) or _TOO_LONG.search(body):
        return Status.TOO_LONG
    if _REFUSAL.search(body) or http_status in (400, 422):
        return Status.REFUSED
    by_code = {401: Status.BAD_KEY, 403: Status.BAD_KEY, 402: Status.NO_QUOTA, 407: Status.UNREACHABLE}
    return Status.NO_ENDPOINT if http_status in (404, 405, 501) else by_code.get(http_status, Status.OUTAGE)


def refused_field(request: Request, body: str) -> str | None:
    """Name the field that a refusal is about, among those that were sent."""
    if not request.stream and _STREAM_ONLY.search(body):
        return "non-stream"
    sent = request.features | ({"max_tokens"} if request.max_tokens else set())
    if request.stream and request.stream_options:
        sent.add("stream_options")
    return next(
        (field for field, words in _FIELD_WORDS.items() if field in sent and words.search(body)), None
    )


def message_of(body: str) -> str:
    """Return the part of an error body that was written for people."""
    if _PAGE.match(body):
        title = re.search(r"<title>([^<]*)", body, re.IGNORECASE)
        return f"an HTML page titled {title[1].strip()!r}" if title else "an HTML page"
    parsed = loads(body)
    top = obj(next(iter(array(parsed)), parsed))
    error = obj(top.get("error"))
    nested = string(obj(error.get("metadata")).get("raw"))
    candidates = (nested, error.get("message"), top.get("error"), top.get("message"), top.get("detail"))
    return next(filter(None, map(string, candidates)), body)
