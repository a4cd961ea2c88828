"""The two halves of a probe: a measurement that asks, and a test that judges."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from random import Random
from typing import Any, Protocol, TypeVar

from ..findings import Finding
from ..knowledge.names import Known, look_up
from ..relay.budget import Clock
from ..relay.client import Client, Errand
from ..relay.dialect import Want
from ..relay.reply import Exchange
from ..relay.request import Message, Request, conversation
from .evidence import USERS_OWN, Evidence, Terms

T = TypeVar("T")
# Relays have been seen to serve tiny caps cleanly and to pad requests capped at 300.
DEFAULT_CAP = 300


class Stage(IntEnum):
    """A measurement starts when those of earlier stages, for its model, have ended."""

    OPENING = 0
    MAIN = 1
    REVIEW = 2
    """Reads what the main stage happened to gather, and asks only for what is missing."""
    CLOSING = 3


@dataclass(frozen=True, eq=False)
class Measurement:
    name: str
    run: Callable[["Lab"], Coroutine[Any, Any, Any]]
    requests: int | Callable[[Terms], int] = 1
    """What it sends to an honest relay, for the plan in the header."""
    tops_up_to: Callable[[Terms], int] = lambda terms: 0
    """For one that sends only what the other measurements of its model fall short of."""
    needs: tuple["Measurement", ...] = ()
    per_model: bool = True
    stage: Stage = Stage.MAIN

    def key(self, model: str) -> str:
        return f"{self.name}[{model}]" if self.per_model else self.name


def measurement(**fields: Any) -> Callable[[Callable[["Lab"], Coroutine[Any, Any, Any]]], Measurement]:
    """Make an async function a measurement. Its exchanges are kept, and so is any JSON that it returns."""
    return lambda run: Measurement(run.__name__, run, **fields)


@dataclass(frozen=True, eq=False)
class Probe:
    name: str
    test: Callable[["Case"], Iterable[Finding]]
    needs: tuple[Measurement, ...] = ()
    parts: Mapping[str, tuple[Measurement, ...]] = field(default_factory=dict)
    """Makes one test per model and part, each with its own needs."""
    per_model: bool = True
    models: Callable[[Terms], Sequence[str]] = lambda terms: terms.models
    default: bool = True
    requires: str = ""
    """baseline or reference, if it runs only with one."""
    compares_models: bool = False
    """Its verdict also reads the other selected models' measurements."""

    @property
    def purpose(self) -> str:
        return (self.test.__doc__ or "").strip().partition("\n")[0]


def probe(name: str, **fields: Any) -> Callable[[Callable[["Case"], Iterable[Finding]]], Probe]:
    """Make a function a probe. It yields findings about one model, and does no I/O."""
    return lambda test: Probe(name, test, **fields)


@dataclass(frozen=True)
class Case:
    """The evidence about one model."""

    evidence: Evidence = field(repr=False)
    model: str
    part: str = ""

    @property
    def terms(self) -> Terms:
        return self.evidence.terms

    @property
    def sold(self) -> Known:
        return self.look_up(self.model)

    def look_up(self, name: str) -> Known:
        return look_up(name, self.terms.families)

    def about(self, model: str) -> "Case":
        return Case(self.evidence, model)

    def attempts(self) -> list[Exchange]:
        """Every request that any measurement sent, retried ones included."""
        return [e for e in self.evidence.of_model(self.model) if e.sent and e.measurement != USERS_OWN]

    def asked(self, *measurements: Measurement, tag: str | None = None) -> list[Exchange]:
        """The last attempt at each request of these measurements."""
        names = {measurement.name for measurement in measurements}
        exchanges = self.evidence.of_model(self.model)
        return [e for e in exchanges if e.measurement in names and not e.retried and tag in (None, e.tag)]

    def usable(self, *measurements: Measurement, tag: str | None = None) -> list[Exchange]:
        return [exchange for exchange in self.asked(*measurements, tag=tag) if exchange.reply.usable]

    def data(self, measurement: Measurement) -> Any:
        run = self.evidence.runs.get(measurement.key(self.model))
        return run.data if run else None

    def once(self, conclude: Callable[["Case"], T]) -> T:
        """Share a conclusion about all models between their checks."""
        conclusions = self.evidence.unrecorded
        if conclude not in conclusions:
            conclusions[conclude] = conclude(self)
        conclusion: T = conclusions[conclude]
        return conclusion


class Runner(Protocol):
    """Runs each measurement once against one relay."""

    client: Client

    @property
    def reference(self) -> "Runner | None": ...

    def start(self, measurement: Measurement, model: str) -> "asyncio.Task[None]": ...


@dataclass(frozen=True, kw_only=True)
class Lab(Case):
    """A measurement's view: the evidence so far, and the means to add to it."""

    runner: Runner = field(repr=False)
    name: str
    clock: Clock
    priority: int

    @cached_property
    def random(self) -> Random:
        return Random(f"{self.terms.seed}/{self.name}/{self.model}")

    def shared_seed(self, purpose: str) -> str:
        """A seed that is new each run and the same for every model."""
        return f"{self.terms.seed}/{purpose}"

    async def need(self, measurement: Measurement) -> None:
        await asyncio.shield(self.runner.start(measurement, self.model))

    async def ask(
        self,
        prompt: str | Sequence[Message],
        *,
        model: str = "",
        tag: str = "",
        notes: dict[str, Any] | None = None,
        want: Want = Want.ANSWER,
        alone: bool = False,
        once: bool = False,
        **fields: Any,
    ) -> Exchange:
        """Send a request with these `Request` fields. Failures come back in the reply's status."""
        # No two requests are quite alike, so that a response cache does not pass for reproducibility.
        fields.setdefault("max_tokens", DEFAULT_CAP + self.random.randrange(64))
        request = Request(model or self.model, conversation(prompt), **fields)
        errand = Errand(self.name, self.clock, self.priority, want, alone, once, tag, notes or {})
        return await self.runner.client.ask(request, errand)


async def together(awaitables: Iterable[Awaitable[T]]) -> list[T]:
    return await asyncio.gather(*awaitables)


async def while_failing(
    ask: Callable[[], Awaitable[Exchange]], works: Callable[[Exchange], bool | None], most: int
) -> None:
    """Ask until it works, cannot be judged, or has failed `most` times."""
    for _ in range(most):
        if works(await ask()) is not False:
            return


def failures(exchanges: Iterable[Exchange], works: Callable[[Exchange], bool | None]) -> list[Exchange]:
    return [exchange for exchange in exchanges if works(exchange) is False]
