"""The user's money and time."""

import asyncio
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from .reply import Reply, Status
from .request import Request

_ASSUMED_CAP = 4096


class OutOfBudget(Exception):
    """Its message names the option that set the cap."""


def worst_case(request: Request) -> int:
    """Tokens to set aside for a request until its usage is known."""
    return request.size // 2 + (request.max_tokens or _ASSUMED_CAP) * (request.n or 1)


def spent_on(request: Request, reply: Reply) -> int:
    if reply.status is Status.TIMEOUT:
        # Gateways let an abandoned request run on, and bill it.
        return worst_case(request)
    if not reply.answered:
        return 0
    output = reply.usage.output_tokens or len((reply.text + reply.reasoning).encode()) // 3
    return (reply.usage.prompt_tokens or request.size // 3) + output


class Budget:
    """Caps on requests and tokens. Only the event loop changes it, so threads cannot overshoot."""

    def __init__(self) -> None:
        self.max_requests: float = math.inf
        self.max_tokens: float = math.inf
        self.requests = 0
        self.tokens = 0
        self._reserved = 0
        self._settled = asyncio.Event()

    async def reserve(self, tokens: int) -> str | None:
        """Count one request, or return the option that forbids it."""
        while self._reserved and self.tokens + self._reserved + tokens > self.max_tokens:
            self._settled.clear()
            await self._settled.wait()
        if self.requests >= self.max_requests:
            return f"--relay-max-requests={self.max_requests}"
        if tokens and self.tokens + tokens > self.max_tokens:
            return f"--relay-max-spend={self.max_tokens}"
        self.requests += 1
        self._reserved += tokens
        return None

    def settle(self, reserved: int, spent: int) -> None:
        self._reserved -= reserved
        self.tokens += spent
        self._settled.set()


class Clock:
    """A time budget that runs only while a request is at the relay, not while it waits in our queue."""

    def __init__(self, budget_s: float) -> None:
        self.budget_s = budget_s
        self._used_s = 0.0
        self._running = 0
        self._since = 0.0

    @property
    def left_s(self) -> float:
        running_s = time.monotonic() - self._since if self._running else 0.0
        return (self.budget_s or math.inf) - self._used_s - running_s

    @contextmanager
    def running(self) -> Iterator[None]:
        if not self._running:
            self._since = time.monotonic()
        self._running += 1
        try:
            yield
        finally:
            self._running -= 1
            if not self._running:
                self._used_s += time.monotonic() - self._since
