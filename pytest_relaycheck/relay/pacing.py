"""Who may send next: a queue by priority, under a limit that follows what the relay tolerates."""

import asyncio
import heapq
import itertools
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

_FIRST_PAUSE_S = 0.25
_LONGEST_PAUSE_S = 16.0


@dataclass(eq=False)
class Slot:
    wants_solitude: bool
    shared: bool = False
    """Another request was in flight at some moment."""


class Pacer:
    def __init__(self, concurrency: int, delay_s: float) -> None:
        self._ceiling = self._limit = concurrency
        self._delay_s = delay_s
        self._flying: set[Slot] = set()
        self._queue: list[tuple[float, int, Slot, asyncio.Future[None]]] = []
        self._arrivals = itertools.count()
        self._not_before = 0.0
        self._timer: asyncio.TimerHandle | None = None
        self._pause_s = _FIRST_PAUSE_S
        self._successes = 0
        self._successes_to_grow = 8

    @asynccontextmanager
    async def slot(self, priority: float, alone: bool) -> AsyncIterator[Slot]:
        slot, turn = Slot(alone), asyncio.get_running_loop().create_future()
        heapq.heappush(self._queue, (priority, next(self._arrivals), slot, turn))
        self._admit()
        try:
            await turn
            yield slot
        finally:
            self._flying.discard(slot)
            self._admit()

    def succeeded(self) -> None:
        self._pause_s = _FIRST_PAUSE_S
        self._successes += 1
        if self._limit < self._ceiling and self._successes >= self._successes_to_grow:
            # Each try at a higher limit waits longer, so a hard limit is rarely hit again.
            self._limit, self._successes = self._limit + 1, 0
            self._successes_to_grow = min(self._successes_to_grow * 2, 64)

    def overloaded(self) -> None:
        """Give up the slot that the caller holds."""
        self._limit, self._successes = max(1, min(self._limit, len(self._flying)) - 1), 0

    def swamped(self) -> None:
        """A timeout costs far more than a refusal, so back off by half."""
        self._limit, self._successes = max(1, min(self._limit, len(self._flying) // 2)), 0

    def throttled(self, slot: Slot, retry_after_s: float | None) -> None:
        self.overloaded()
        if retry_after_s is not None:
            self._hold(retry_after_s)
        if not slot.shared:
            # Nothing else was in flight, so the limit is on the rate and only waiting helps.
            self._hold(self._pause_s)
            self._pause_s = min(self._pause_s * 2, _LONGEST_PAUSE_S)

    def _hold(self, seconds: float) -> None:
        self._not_before = max(self._not_before, time.monotonic() + seconds)

    def _admit(self) -> None:
        while self._queue:
            _, _, slot, turn = self._queue[0]
            if turn.cancelled():
                heapq.heappop(self._queue)
                continue
            exclusive = slot.wants_solitude or any(other.wants_solitude for other in self._flying)
            if len(self._flying) >= (1 if exclusive else self._limit):
                return
            if (wait_s := self._not_before - time.monotonic()) > 0:
                if self._timer:
                    self._timer.cancel()
                self._timer = asyncio.get_running_loop().call_later(wait_s, self._admit)
                return
            heapq.heappop(self._queue)
            self._flying.add(slot)
            for flying in self._flying:
                flying.shared |= len(self._flying) > 1
            self._hold(self._delay_s)
            turn.set_result(None)
