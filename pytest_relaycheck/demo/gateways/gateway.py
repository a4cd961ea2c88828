"""A relay with no gateway to recognise, which the real gateways build on."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ClassVar, Literal

from ..exchange import Answer, Json, Prompt, UpstreamError
from ..wire import Request, Response, json_response
from .books import Billing, Books, Charge

Reason = Literal["bad-key", "key-spent", "account-empty", "unknown-model", "rate-limit"]
StreamUsage = Literal["if-asked", "always"]
Page = Callable[[Request, Books], Json | Response]
Denials = dict[Reason, tuple[int, str, str]]  # status, code, and a message with a place for the detail


class Denied(Exception):
    """The gateway itself turns a request away."""

    def __init__(self, reason: Reason, detail: str = "") -> None:
        super().__init__(reason)
        self.reason = reason
        self.detail = detail


@dataclass(frozen=True)
class Gateway:
    billing: Billing = field(default_factory=Billing)
    publishes_prices: bool = True
    discloses_upstream: bool = True

    base: ClassVar[str] = "/v1"
    echo: ClassVar[str] = "upstream"
    denials: ClassVar[Denials] = {
        "bad-key": (401, "invalid_api_key", "Incorrect API key provided{}"),
        "key-spent": (429, "insufficient_quota", "You exceeded your current quota, please check your plan."),
        "account-empty": (402, "insufficient_balance", "Insufficient Balance"),
        "unknown-model": (
            404,
            "model_not_found",
            "The model `{}` does not exist or you do not have access to it.",
        ),
        "rate-limit": (
            429,
            "rate_limit_exceeded",
            "Rate limit reached for requests. Please try again later.",
        ),
    }

    def denial(self, denied: Denied, request: Request) -> tuple[int, object]:
        status, code, message = self.denials[denied.reason]
        return status, self.error_body(status, code, message.format(denied.detail), request)

    def error_body(self, status: int, code: str, message: str, request: Request) -> object:
        return {"error": {"message": message, "type": "invalid_request_error", "param": None, "code": code}}

    def rewrap(self, error: UpstreamError, request: Request) -> object:
        """The body of an upstream's error as the client sees it."""
        return error.body

    def not_found(self, request: Request) -> Response:
        message = f"Invalid URL ({request.method} {request.path})"
        return json_response(UpstreamError(404, message).body, 404)

    def marks(self, request: Request) -> dict[str, str]:
        """Headers on every response."""
        return {"x-request-id": f"req_{request.id}"}

    def receipt(self, charge: Charge, books: Books) -> dict[str, str]:
        """Headers on a completion."""
        return {}

    def usage_fields(self, charge: Charge) -> Json:
        return {}

    def answer_id(self, answer: Answer, request: Request) -> str:
        return answer.id

    def stream_usage(self, prompt: Prompt) -> StreamUsage:
        return "if-asked"

    def model_row(self, name: str, books: Books) -> Json:
        return {"id": name, "object": "model", "created": 1700000000, "owned_by": "system"}

    def public_page(self, request: Request, books: Books) -> Json | Response | None:
        return None

    def private_pages(self) -> dict[str, Page]:
        """The pages that need the key, by path."""
        return {}
