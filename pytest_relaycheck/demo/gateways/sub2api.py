"""sub2api: totals for each key and model, a rate multiplier, and prices in the model plaza."""

from __future__ import annotations

import time
from collections import defaultdict
from dataclasses import dataclass
from typing import ClassVar

from ..exchange import Json, UpstreamError
from ..wire import Request, Response, json_response
from .books import ACCOUNT, GRANTED, Books, Charge, Price
from .gateway import Denials, Gateway, Page


@dataclass(frozen=True)
class Sub2Api(Gateway):
    account_multiplier: float = 1.0  # the operator's own statistic, behind `account_cost`

    echo: ClassVar[str] = "requested"
    denials: ClassVar[Denials] = {
        "bad-key": (401, "INVALID_API_KEY", "Invalid API key{}"),
        "key-spent": (429, "API_KEY_QUOTA_EXHAUSTED", "API key 额度已用完"),
        "account-empty": (403, "INSUFFICIENT_BALANCE", "Insufficient account balance"),
        "unknown-model": (503, "api_error", "No available accounts"),
        "rate-limit": (429, "rate_limit_exceeded", "Too many requests, please retry later"),
    }

    def error_body(self, status: int, code: str, message: str, request: Request) -> object:
        # Its authentication layer, which has the upper-case codes, uses a shape of its own.
        return (
            {"code": code, "message": message}
            if code.isupper()
            else {"error": {"type": code, "message": message}}
        )

    def rewrap(self, error: UpstreamError, request: Request) -> object:
        return {"error": {"type": error.error["type"], "message": error.message}}

    def marks(self, request: Request) -> dict[str, str]:
        return {"X-Request-ID": request.id, "X-Client-Request-ID": request.id[::-1]}

    def public_page(self, request: Request, books: Books) -> Json | Response | None:
        if request.path == "/api/v1/settings/public":
            plaza = {"model_plaza_enabled": self.publishes_prices, "model_plaza_require_auth": False}
            return _envelope(
                {"site_name": "Sub2API", "version": "0.1.179", "server_timezone": "UTC", **plaza}
            )
        if request.path != "/api/v1/model-plaza":
            return None
        if not self.publishes_prices:
            return json_response({"code": 404, "message": "Model plaza is not enabled"}, 404)
        models = [
            {"name": name, "pricing": _pricing(offer.price), "official_pricing": _pricing(offer.price)}
            for name, offer in books.offers.items()
        ]
        return _envelope(
            {"groups": [{"name": "default", "rate_multiplier": self.billing.multiplier, "models": models}]}
        )

    def private_pages(self) -> dict[str, Page]:
        return {"/v1/usage": self._usage, "/v1/sub2api/billing": self._key_billing}

    def _key_billing(self, request: Request, books: Books) -> Json:
        rates = ("group_rate_multiplier", "resolved_rate_multiplier", "effective_rate_multiplier")
        return {
            "object": "sub2api.key_billing",
            "schema_version": 1,
            "billing_scope": "token",
            **dict.fromkeys(rates, self.billing.multiplier),
            "user_rate_multiplier": None,
            "peak_rate_enabled": False,
            "applied_peak_multiplier": 1,
            "observed_at": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        }

    def _usage(self, request: Request, books: Books) -> Json:
        by_day, by_model = defaultdict(list), defaultdict(list)
        charges = [charge for charge in books.recorded() if not charge.failed]
        for charge in charges:
            by_day[_day(charge.time)].append(charge)
            by_model[charge.model].append(charge)
        stats = [{"model": model, **self._totals(rows)} for model, rows in by_model.items()]
        balance = round(GRANTED - books.spent(), 8)
        return {
            "mode": "unrestricted",
            "isValid": True,
            "planName": f"{ACCOUNT} wallet",
            "unit": "USD",
            "remaining": balance,
            "balance": balance,
            "usage": {
                "today": self._totals(by_day.get(_day(time.time()), [])),
                "total": self._totals(charges),
            },
            "daily_usage": [{"date": day, **self._totals(rows)} for day, rows in by_day.items()],
            "model_stats": [
                row | {"account_cost": round(row["cost"] * self.account_multiplier, 10)} for row in stats
            ],
        }

    def _totals(self, charges: list[Charge]) -> Json:
        cost = sum(charge.cost for charge in charges)
        tokens = {
            "input_tokens": sum(charge.usage.input - charge.usage.cached for charge in charges),
            "output_tokens": sum(charge.usage.output for charge in charges),
            "cache_creation_tokens": 0,
            "cache_read_tokens": sum(charge.usage.cached for charge in charges),
        }
        costs = {"cost": round(cost, 10), "actual_cost": round(cost * self.billing.multiplier, 10)}
        return {"requests": len(charges), **tokens, "total_tokens": sum(tokens.values()), **costs}


def _envelope(data: Json) -> Json:
    return {"code": 0, "message": "success", "data": data}


def _day(moment: float) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(moment))


def _pricing(price: Price) -> Json:
    if price.per_call is not None:
        return {"billing_mode": "per_request", "per_request_price": price.per_call}
    return {
        "billing_mode": "token",
        "input_price": price.input / 1e6,
        "output_price": price.output / 1e6,
        "cache_read_price": price.input * price.cache_ratio / 1e6,
    }
