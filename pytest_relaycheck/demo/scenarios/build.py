"""Shorthand for writing a scenario in a line."""

from __future__ import annotations

from typing import Any

from ..catalogue import GPT_4O
from ..config import Listing, Relay
from ..rules import Rule


def honest(description: str, *parts: Listing | Rule, **options: Any) -> Relay:
    """A relay with these listings and rules. Without a listing, it sells gpt-4o."""
    listings = tuple(part for part in parts if isinstance(part, Listing)) or (GPT_4O,)
    return Relay(
        listings, description, rules=tuple(part for part in parts if isinstance(part, Rule)), **options
    )


def fraud(description: str, *parts: Listing | Rule, **options: Any) -> Relay:
    return honest(description, *parts, honest=False, **options)
