"""A rule-based stand-in for a language model."""

from .respond import respond
from .sampler import Sampler

__all__ = ["Sampler", "respond"]
