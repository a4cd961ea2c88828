"""Finding facts such as "The ticket code is X" in a conversation, and stating them when asked."""

from __future__ import annotations

import re
from collections.abc import Callable

_NOUN = r"(?:code ?word|code|marker|pass ?phrase|password|passcode|secret|token|name|number|colou?r|id)"
_SUBJECT = rf"\b(?:the|my|our|your) ((?:(?!the |and |my )[\w-]+ ){{0,3}}{_NOUN})\b"
_VALUE = r"[\"'`*]*([^\s\"'`*]*[^\s\"'`*.,;:!?)\]])"
_STATED = re.compile(rf"{_SUBJECT}(?: is:?|:| =) {_VALUE}", re.I)
_LABELLED = re.compile(rf"^\W{{0,4}}((?:[\w-]{{1,30}}[ _]){{0,3}}{_NOUN}) ?[:=] ?{_VALUE}", re.I | re.M)
_MENTIONED = re.compile(rf"{_SUBJECT}(?! is:? \S|:| =)", re.I)
_WHAT = re.compile(rf"\b(?:what|which) ({_NOUN}) (?:did|was)\b", re.I)
_TAGGED = re.compile(r"\[(([A-Z]{2,20})[-_:][\w-]{4,60})\]")  # such as [ALPHA-7Q2X]
_QUESTION = re.compile(
    r"\b(?:state|tell|what|which|give|list|report|recall|repeat|say|reply|answer|write|output|return)\b[^.?!\n]*",
    re.I,
)
_TERSE = re.compile(r"\b(?:do not|don't) explain\b", re.I)
_ALL = re.compile(r"\b(?:codes|markers|passphrases|passwords)\b", re.I)


def recall(instruction: str, conversation: str, slip: Callable[[str], str]) -> str | None:
    """One line for each fact that `instruction` asks for, or None if it asks for none."""
    questions = ". ".join(_QUESTION.findall(instruction))
    mentioned = _MENTIONED.findall(questions) + _WHAT.findall(questions)
    asked = list(dict.fromkeys(subject.lower() for subject in mentioned))
    wants_all = _ALL.search(questions)
    if not asked and not wants_all:
        return None
    stated = [(f"{label} code", tag) for tag, label in _TAGGED.findall(conversation)]
    stated += _LABELLED.findall(conversation) + _STATED.findall(conversation)
    facts = {subject.lower().replace("_", " "): value for subject, value in stated}

    lines = []
    terse = facts and _TERSE.search(instruction)
    for subject in dict.fromkeys([*asked, *(facts if wants_all else ())]):
        # "The code" finds "the access code", but one label never stands in for another.
        known = subject if subject in facts else next((s for s in facts if s.endswith(f" {subject}")), None)
        if known:
            lines.append(f"The {subject} is {slip(facts[known])}.")
        elif not terse and subject.endswith((" code", " marker", "phrase", "password")):
            lines.append(f"I cannot see the {subject}.")
    return "\n".join(lines) or ("I cannot see that." if wants_all else None)
