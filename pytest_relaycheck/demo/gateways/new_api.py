"""new-api, a fork of one-api with public prices and a log row for each request."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import ClassVar

from ..exchange import Json, Prompt, to_json
from ..wire import Request, Response, json_response
from .books import ACCOUNT, ADDRESS, GRANTED, KEY_NAME, Books, Charge, Price
from .gateway import Denials, Page, StreamUsage
from .one_api import QUOTA_PER_DOLLAR, OneApi

_VERSION = "v0.13.2"
_LIMITED = ("/api/log/token", "/api/usage/token/", "/api/ratio_config")


@dataclass(frozen=True)
class NewApi(OneApi):
    group: str = "default"
    keeps_log: bool = True

    error_type: ClassVar[str] = "new_api_error"
    denials: ClassVar[Denials] = {
        "bad-key": (401, "", "Invalid token{}"),
        "key-spent": (403, "pre_consume_token_quota_failed", "token quota is not enough"),
        "account-empty": (403, "insufficient_user_quota", "用户额度不足"),
        "unknown-model": (503, "model_not_found", "No available channel for model {} under group default"),
        "rate-limit": (429, "", "您已达到请求数限制：1分钟内最多请求60次"),
    }

    def marks(self, request: Request) -> dict[str, str]:
        return super().marks(request) | {"X-New-Api-Version": _VERSION}

    def stream_usage(self, prompt: Prompt) -> StreamUsage:
        return "always" if prompt.include_usage is None else "if-asked"

    def status(self) -> Json:
        currency = {"quota_display_type": "USD", "usd_exchange_rate": 7.3, "price": 7.3}
        return (
            super().status() | currency | {"version": _VERSION, "enable_batch_update": self.billing.lag > 0}
        )

    def quota(self, charge: Charge) -> int:
        return max(math.floor(self.in_quota_units(charge.cost) + 0.5), 1) if charge.cost else 0

    def public_page(self, request: Request, books: Books) -> Json | Response | None:
        if request.path in _LIMITED and not books.panel_limit.allows():
            return Response(429)
        if request.path == "/api/ratio_config":
            return json_response({"success": False, "message": "倍率配置接口未启用"}, 403)
        if request.path == "/api/pricing":
            hidden = json_response(
                {"success": False, "message": "无权进行此操作，未登录且未提供 access token"}, 401
            )
            return self._pricing(books) if self.publishes_prices else hidden
        return super().public_page(request, books)

    def private_pages(self) -> dict[str, Page]:
        return super().private_pages() | {"/api/log/token": self._log, "/api/usage/token/": self._token_usage}

    def _pricing(self, books: Books) -> Json:
        rows = [
            {
                "model_name": name,
                "quota_type": int(offer.price.per_call is not None),
                **_ratios(offer.price),
                "model_price": offer.price.per_call or 0,
                "enable_groups": [self.group],
                "supported_endpoint_types": ["openai"],
            }
            for name, offer in books.offers.items()
        ]
        groups = {"default": 1, self.group: self.billing.multiplier}
        usable = {name: name for name in groups}
        return {
            "success": True,
            "data": rows,
            "group_ratio": groups,
            "usable_group": usable,
            "auto_groups": [],
        }

    def _token_usage(self, request: Request, books: Books) -> Json:
        granted, used = int(GRANTED * QUOTA_PER_DOLLAR), self.used_quota(books)
        totals = {"total_granted": granted, "total_used": used, "total_available": granted - used}
        limits = {"unlimited_quota": False, "model_limits": {}, "expires_at": 0}
        return {
            "code": True,
            "message": "ok",
            "data": {"object": "token_usage", "name": KEY_NAME, **totals, **limits},
        }

    def _log(self, request: Request, books: Books) -> Json:
        # The log is written at once. Only the counters wait for the next batch.
        newest = books.charges[:-1001:-1] if self.keeps_log else []
        rows = [{"id": position, **self._row(charge)} for position, charge in enumerate(newest, 1)]
        return {"success": True, "message": "", "data": rows}

    def _row(self, charge: Charge) -> Json:
        other = {
            **_ratios(charge.price),
            "model_price": charge.price.per_call or -1,
            "group_ratio": self.billing.multiplier,
            "user_group_ratio": -1,
            "cache_tokens": charge.usage.cached,
            "billing_source": "wallet",
        }
        if self.discloses_upstream and charge.upstream != charge.model:
            other |= {"is_model_mapped": True, "upstream_model_name": charge.upstream}
        return {
            "request_id": charge.request_id,
            "type": 5 if charge.failed else 2,
            "created_at": int(charge.time),
            "model_name": charge.model,
            "prompt_tokens": charge.usage.input,
            "completion_tokens": charge.usage.output,
            "quota": self.quota(charge),
            "is_stream": charge.stream,
            "group": self.group,
            "channel": 1,
            "username": ACCOUNT,
            "token_name": KEY_NAME,
            "ip": ADDRESS,
            "other": to_json({"error_type": "upstream_error"} if charge.failed else other),
        }


def _ratios(price: Price) -> Json:
    if price.per_call is not None:
        return {"model_ratio": 0, "completion_ratio": 0, "cache_ratio": 0}
    return {
        "model_ratio": price.input * QUOTA_PER_DOLLAR / 1e6,
        "completion_ratio": price.output / price.input if price.input else 1,
        "cache_ratio": price.cache_ratio,
    }
