"""Picking models from a catalogue: one from each vendor first, since swaps show between vendors."""

import re
from collections import defaultdict
from itertools import chain, zip_longest

from .families import FAMILIES, Family
from .names import Known, look_up

_NOT_CHAT = re.compile(
    r"embed|rerank|tts|whisper|transcri|realtime|moderation|image|sora|ocr|dall-?e|flux|diffusion|midjourney|guard"
    r"|speech|audio|video|davinci|babbage|turbo-instruct|computer-use|seedream|seedance|cogview"
    r"|\b(bge|gte|e5|m3e|mj|suno|veo\d?|kling|wanx?\d?|sdxl|sd3|asr|live)\b"
)
_VERY_EXPENSIVE = re.compile(
    r"deep-?research|gpt-4-5\b|gpt-4-32k|\b(o\d|gpt-\d[\d-]*)-pro\b|^o1(-preview|-20|$)"
)
_LEGACY = re.compile(r"gpt-?3|gpt-4(-0\d|$)|claude-(2|instant)")
_VENDOR_ORDER = {vendor: i for i, vendor in enumerate(dict.fromkeys(family.vendor for family in FAMILIES))}


def reason_to_leave_out(known: Known, api: str) -> str | None:
    if _NOT_CHAT.search(known.name) or ("codex" in known.name and api != "responses"):
        return "not a chat model"
    if _VERY_EXPENSIVE.search(known.name):
        return "very expensive"
    return None


def pick(catalogue: list[str], most: int, api: str, extra: tuple[Family, ...] = ()) -> list[str]:
    by_vendor: dict[str, list[str]] = defaultdict(list)
    unknown: list[str] = []
    for name in catalogue:
        known = look_up(name, extra)
        if not reason_to_leave_out(known, api):
            (by_vendor[known.vendor] if known.vendor else unknown).append(name)

    def least_telling_last(name: str) -> tuple[bool, ...]:
        known = look_up(name, extra)
        return known.is_router, known.is_modified, bool(_LEGACY.search(known.name)), not known.family.context

    vendors = sorted(by_vendor, key=lambda vendor: _VENDOR_ORDER.get(vendor, len(_VENDOR_ORDER)))
    queues = [
        sorted(names, key=least_telling_last) for names in [*map(by_vendor.__getitem__, vendors), unknown]
    ]
    return [name for name in chain.from_iterable(zip_longest(*queues)) if name is not None][:most]
