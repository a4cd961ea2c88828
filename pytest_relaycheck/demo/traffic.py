"""Who gets in: the concurrency limit, the rate limit and the key's quota."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from .config import Limits
from .gateways import Denied, RateLimit


class Traffic:
    def __init__(self, limits: Limits) -> None:
        self.in_flight = 0
        self.peak_in_flight = 0  # with those that wait in the queue, without those turned away
        self._limits = limits
        self._admitted = 0
        self._lock = threading.Lock()
        self._rate = RateLimit(*limits.rate) if limits.rate else None
        self._slots = (
            threading.Semaphore(limits.concurrency) if limits.concurrency and limits.queues else None
        )

    @contextmanager
    def admit(self) -> Iterator[None]:
        limits = self._limits
        with self._lock:
            if limits.quota is not None and self._admitted >= limits.quota:
                raise Denied(limits.spent)
            full = (
                limits.concurrency is not None and not limits.queues and self.in_flight >= limits.concurrency
            )
            if full or (self._rate and not self._rate.allows()):
                raise Denied("rate-limit")
            self._admitted += 1
            self.in_flight += 1
            self.peak_in_flight = max(self.peak_in_flight, self.in_flight)
        try:
            with self._slots or nullcontext():
                yield
        finally:
            with self._lock:
                self.in_flight -= 1
