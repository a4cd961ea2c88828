"""Finding facts such as "The ticket code is X" in a conversation, and stating them when asked."""

from __future__ import annotations

import re
from collections.abc import Callable

_NOUN = r"(?:code ?word|code|marker|passphrase|password|passcode|secret|token|name|number|colou?r|id)"
_SUBJECT = rf"\b(?:the|my|our|your) ((?:(?!the |and |my )[\w-]+ ){{0,3}}{_NOUN})\b"
_VALUE = r"[\"'`*]*([^\s\"'`*]*[^\s\"'`*.,;:!?)\]])"
_STATED = re.compile(rf"{_SUBJECT}(?: is:?|:| =) {_VALUE}", re.I)
_LABELLED = re.compile(rf"^\W{{0,4}}((?:[\w-]{{1,30}}[ _]){{0,3}}{_NOUN}) ?[:=] ?{_VALUE}", re.I | re.M)
_MENTIONED = re.compile(rf"{_SUBJECT}(?! is\b|:| =)", re.I)
_QUESTION = re.compile(
    r"\b(?:state|tell|what|which|give|list|report|recall|repeat|say|reply|answer|write|output|return)\b[^.?!\n]*",
    re.I,
)
_ALL = re.compile(r"\b(?:codes|markers|passphrases|passwords)\b", re.I)


def recall(instruction: str, conversation: str, slip: Callable[[str], str]) -> str | None:
    """One line for each fact that `instruction` asks for, or None if it asks for none."""
    questions = ". ".join(_QUESTION.findall(instruction))
    asked = list(dict.fromkeys(subject.lower() for subject in _MENTIONED.findall(questions)))
    if not asked and not _ALL.search(questions):
        return None
    stated = _LABELLED.findall(conversation) + _STATED.findall(conversation)
    facts = {subject.lower().replace("_", " "): value for subject, value in stated}

    lines = []
    for subject in asked or facts:
        # "The code" finds "the access code", but one label never stands in for another.
        known = subject if subject in facts else next((s for s in facts if s.endswith(f" {subject}")), None)
        if known:
            lines.append(f"The {subject} is {slip(facts[known])}.")
        elif subject.endswith((" code", " marker", "passphrase", "password")):
            lines.append(f"I cannot see the {subject}.")
    return "\n".join(lines) or (None if asked else "I cannot see any codes.")
