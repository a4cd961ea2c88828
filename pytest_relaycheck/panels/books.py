"""What every gateway's books are reduced to, so that they are judged once."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from ..relay.budget import OutOfBudget
from ..relay.client import Client
from ..relay.loose import obj
from ..relay.reply import Exchange, Status, Usage


class Price(Struct, frozen=True):
    """The panel's dollars per token, and per call."""

    input: float = 0.0
    output: float = 0.0
    cache_read: float = 0.0
    cache_write: float = 0.0
    call: float = 0.0

    @classmethod
    def per_token(
        cls, input: float | None, output: float | None, read: float | None, write: float | None
    ) -> "Price | None":
        """Where a cache price is not published, assume what is least favourable to the buyer."""
        if input is None or output is None:
            return None
        return cls(
            input, output, input if read is None else read, max(input, 2 * input if write is None else write)
        )

    @classmethod
    def dearest(cls, prices: "list[Price | None]") -> "Price | None":
        """A bound on several prices, when it is not known which applies."""
        known = [astuple(price) for price in prices if price]
        return cls(*map(max, zip(*known, strict=True))) if known and len(known) == len(prices) else None

    def times(self, factor: float) -> "Price":
        return Price(*(amount * factor for amount in astuple(self)))

    def of(self, usage: Usage) -> float:
        read, written = usage.cached_tokens or 0, usage.cache_write_tokens or 0
        fresh = max((usage.prompt_tokens or 0) - read - written, 0)
        inputs = fresh * self.input + read * self.cache_read + written * self.cache_write
        return inputs + usage.output_tokens * self.output + self.call


class Charge(Struct, omit_defaults=True):
    """What was taken for one request, or for several where the books hold only totals."""

    exchanges: list[int]
    model: str
    amount: float
    price: Price | None = None
    """With the key's multiplier."""
    published: bool = True
    """False if the price is only the one that the books themselves state."""
    billed: Usage | None = None
    times: int = 1
    rounding: float = 1e-9
    upstream_model: str = ""


class Books(Struct, omit_defaults=True):
    gateway: str
    charges: list[Charge] = []
    gap: str = "no-charges"
    """Why a model has no charges."""
    prices: dict[str, Price] = {}
    """Before the multiplier."""
    multiplier: float | None = None
    billing_scope: str = ""
    margins: dict[str, float] = {}
    """By model, what was deducted over what the operator records as its own cost."""
    account: dict[str, Any] = {}
    """Names and balances. Dropped unless the user asks for them."""
    endpoints: dict[str, int | None] = {}


@dataclass
class Desk:
    """A panel's view of the audit."""

    client: Client
    exchanges: list[Exchange] = field(default_factory=list)
    opening: dict[str, Any] | None = None
    """What each panel noted before the first completion; None if no billing probe was selected."""
    endpoints: dict[str, int | None] = field(default_factory=dict)

    @property
    def root(self) -> str:
        """The path under which the gateway is mounted."""
        return self.client.base.removesuffix("/v1")

    async def get(self, path: str) -> dict[str, Any]:
        page = await self.client.get(path)
        if page.reply.status is Status.CUT:
            raise OutOfBudget(page.reply.detail)
        self.endpoints[path.partition("?")[0]] = page.reply.http_status
        return obj(page.body)

    def has_header(self, name: str) -> bool:
        return any(name in exchange.reply.headers for exchange in self.exchanges)


@dataclass(frozen=True)
class Panel:
    name: str
    read: Callable[[Desk], Awaitable[Books | None]]
    """None if the relay is not this gateway."""
    open: Callable[[Desk], Awaitable[Any]] | None = None
