"""From a model's name, as a relay spells it, to what is known about it."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache

from .families import FAMILIES, MAKERS, TIERS, Family

_ROUTER = re.compile(r"(^|-)(auto|router)(-|$)|^(fusion|free|default)$")
# With these a relay adds thinking, search results or a persona, so the plain model's habits no longer hold.
_MODIFIED = re.compile(
    r"think|reason(ing)?\b|search|online|gizmo|audio|distill|\b(all|net|web|r1|minimal|low|medium|x?high)\b|联网|思考",
    re.ASCII,
)
_SIZE = re.compile(r"(?<![\w.])(\d{1,4}(?:\.\d)?)([bm])(?![a-z])")


def normalise(name: str) -> str:
    """`Pro/Anthropic/Claude 4.5:free` becomes `claude-4-5-free`. What is before a slash names a host."""
    text = unicodedata.normalize("NFKC", name).lower().rstrip("/").rpartition("/")[2]
    return re.sub(r"[\W_]+", "-", text).strip("-")


def _size(name: str) -> float | None:
    sizes = [float(number) * (1000 if unit == "b" else 1) for number, unit in _SIZE.findall(name.lower())]
    return max((size for size in sizes if size >= 50), default=None)  # "1m" is a context length


@cache
def _at_word_start(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{pattern})", re.ASCII | re.IGNORECASE)


@dataclass(frozen=True)
class Known:
    name: str
    """Normalised."""
    vendors: tuple[str, ...]
    """Every vendor that the name mentions, the main one first."""
    family: Family
    """What may be relied on. For a mixed or modified name, that is the tokenizers at most."""
    is_router: bool = False
    is_modified: bool = False
    size: float | None = None
    """Millions of parameters, if the name says."""

    @property
    def vendor(self) -> str | None:
        return self.vendors[0] if self.vendors else None

    def conflicts_with(self, other: "Known") -> bool:
        return bool(self.vendors and other.vendors and not set(self.vendors) & set(other.vendors))

    def outranks(self, other: "Known") -> bool:
        """Whether `other` is a cheaper tier or a much smaller size from the same vendor."""
        if len(self.vendors) != 1 or self.vendors != other.vendors:
            return False
        if self.size and other.size:
            return other.size < self.size * 0.6
        return self._tier is not None and other._tier is not None and other._tier < self._tier

    @property
    def _tier(self) -> int | None:
        tiers = TIERS.get(self.vendors[0], ())
        named = (i for i, words in enumerate(tiers) if words and re.search(rf"\b({words})\b", self.name))
        return next(named, tiers.index("") if "" in tiers else None)


@cache
def look_up(name: str, extra: tuple[Family, ...] = ()) -> Known:
    """A user's own family wins outright, and is also tried on the part before a slash."""
    plain = normalise(name)
    for family in extra:
        if any(_at_word_start(family.pattern).search(spelling) for spelling in (plain, name)):
            return Known(plain, (family.vendor,), family)
    if _ROUTER.search(plain):
        return Known(plain, (), Family("", ""), is_router=True)
    by_vendor: dict[str, Family] = {}
    for family in FAMILIES:
        if family.vendor not in by_vendor and _at_word_start(family.pattern).search(plain):
            by_vendor[family.vendor] = family
    matches = list(by_vendor.values())
    modified = bool(_MODIFIED.search(plain))
    if len(matches) == 1 and not modified:
        return Known(plain, tuple(by_vendor), matches[0], size=_size(name))
    all_known = all(family.tokenizers for family in matches)
    tokenizers = tuple(name for family in matches for name in family.tokenizers if all_known)
    return Known(plain, tuple(by_vendor), Family("", "", tokenizers), is_modified=modified, size=_size(name))


def makers_named(answer: str) -> list[str]:
    return [vendor for vendor, words in MAKERS.items() if _at_word_start(words).search(answer)]
