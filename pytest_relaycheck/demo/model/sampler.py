"""Where a model's words come from: its weights, the prompt, the temperature and noise."""

from __future__ import annotations

import math
import zlib
from collections.abc import Sequence
from functools import cached_property
from random import Random

from ..call import Call
from ..exchange import Odds
from ..tokens import split_words
from .words import OPENINGS, PROSE

_TASTE = 1.7  # how far different weights disagree, in logits
_WORDING = 0.12  # how far the wording of a question moves its answers
_JITTER = 0.04


class Sampler:
    """The random choices behind one reply."""

    def __init__(self, call: Call, index: int) -> None:
        prompt, backend = call.prompt, call.backend
        self._weights = backend.weights or backend.name
        self._prompt = zlib.crc32(prompt.transcript.encode(errors="replace"))
        asked = backend.default_temperature if prompt.temperature is None else prompt.temperature
        self._temperature = min(asked, backend.max_temperature)
        self._first_token: Odds = ()
        self._call = call
        self.rng = call.rng if prompt.seed is None else self._fixed(prompt.seed, index)

    def _fixed(self, *purpose: object) -> Random:
        """Choices that are the same whenever these weights read this prompt."""
        return Random(f"{self._weights} {self._prompt} {purpose}")

    @cached_property
    def _noise(self) -> float:
        noise = self._call.backend.noise
        active = noise.per_word and (self._call.busy or not noise.only_when_busy)
        return noise.per_word if active and self._fixed("noise").random() < noise.prompts else 0.0

    def vary(self, low: float, high: float) -> float:
        return (self.rng if self._temperature or self._noise else self._fixed("vary")).uniform(low, high)

    def pick(self, subject: str, candidates: Sequence[str]) -> str:
        """One of `candidates`. All weights lean to the first few, each in its own way."""
        taste, wording = Random(f"{self._weights} {subject}"), self._fixed("wording")
        logits = {
            candidate: -math.log(rank)
            + taste.gauss(0, _TASTE)
            + wording.gauss(0, _WORDING)
            + (self._call.rng.gauss(0, _JITTER) if self._noise else 0)
            for rank, candidate in enumerate(candidates, 1)
        }
        scale = math.log(sum(map(math.exp, logits.values())))
        odds = sorted(((token, logit - scale) for token, logit in logits.items()), key=lambda pair: -pair[1])
        self._first_token = tuple(odds)
        if self._temperature <= 0:
            return odds[0][0]
        weights = [math.exp((logprob - odds[0][1]) / self._temperature) for _, logprob in odds]
        return self.rng.choices(odds, weights)[0][0]

    def prose(self, length: int, topic: str = "reply") -> str:
        path = greedy = self._fixed(topic)
        # Half of the time the opening depends on the prompt alone, so that other weights share it.
        opening = OPENINGS[self._prompt % len(OPENINGS)] if path.random() < 0.5 else path.choice(OPENINGS)
        words = opening.split()[:length]
        while len(words) < length:
            if path is greedy and self.rng.random() < 0.6 * self._temperature:
                path = self.rng
            elif path is greedy and self._noise and self._call.rng.random() < self._noise:
                path = self._call.rng
            word = path.choice(PROSE)
            if words[-1].endswith("."):
                word = word.capitalize()
            elif path.random() < 0.09:
                word += "."
            words.append(word)
        return " ".join(words).rstrip(".,") + "."

    def logprobs(self, text: str, alternatives: int) -> tuple[tuple[str, float, Odds], ...]:
        confidence = self._fixed("logprobs")
        rows = []
        for position, token in enumerate(split_words(text)):
            odds = self._first_token if position == 0 else ()
            if token not in dict(odds):
                chance = confidence.uniform(0.55, 0.999)
                rivals = [f" {word}" for word in confidence.sample(PROSE, 21) if f" {word}" != token]
                rest = ((rival, math.log((1 - chance) / 2**rank)) for rank, rival in enumerate(rivals, 1))
                odds = ((token, math.log(chance)), *rest)
            rows.append((token, dict(odds)[token], odds[:alternatives]))
        return tuple(rows)
