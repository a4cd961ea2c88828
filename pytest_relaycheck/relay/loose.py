"""Reading JSON in which any value may be missing or of the wrong type."""

import json
import math
from typing import Any

MAX_DEPTH = 64
_LARGEST_COUNT = 10**12


def loads(data: bytes | str) -> Any:
    """Return None for anything that is not JSON of a sane depth."""
    text = data if isinstance(data, str) else data.decode("utf-8-sig", "replace")
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    might_be_deep = text.count("[") + text.count("{") > MAX_DEPTH
    return None if might_be_deep and _too_deep(value) else value


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        members = (node.values() if isinstance(node, dict) else array(node) for node in level)
        level = [member for group in members for member in group if isinstance(member, dict | list)]
    return bool(level)


def obj(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def array(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def objects(value: Any) -> list[dict[str, Any]]:
    return [item for item in array(value) if isinstance(item, dict)]


def string(value: Any) -> str:
    return value if isinstance(value, str) else ""


def number(value: Any) -> float | None:
    """Accept numeric strings too, since headers and OpenRouter's prices are written so."""
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    try:
        result = float(value)
    except (ValueError, OverflowError):
        return None
    return result if math.isfinite(result) and abs(result) <= _LARGEST_COUNT else None


def count(*candidates: Any) -> int | None:
    """Return the first candidate that can be a number of tokens."""
    for candidate in candidates:
        value = number(candidate)
        if value is not None and value >= 0 and value.is_integer():
            return int(value)
    return None
