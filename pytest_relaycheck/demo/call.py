"""One completion on its way from the relay to a backend."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, replace
from random import Random
from typing import Any

from .backend import Backend
from .exchange import Answer, Prompt


class Memory:
    """What a relay and its backends keep between requests."""

    def __init__(self) -> None:
        self.answers: dict[int, Answer] = {}
        self._seen: Counter[int] = Counter()
        self._lock = threading.Lock()

    def times_seen(self, *key: Hashable) -> int:
        """Note `key`, and say how often it came before. Only its hash is kept, as prompts can be huge."""
        digest = hash(key)
        with self._lock:
            self._seen[digest] += 1
            return self._seen[digest] - 1


@dataclass(frozen=True)
class Call:
    prompt: Prompt
    backend: Backend
    rng: Random
    memory: Memory
    busy: bool = False  # other requests are in flight

    def with_prompt(self, **changes: Any) -> Call:
        return replace(self, prompt=replace(self.prompt, **changes))
