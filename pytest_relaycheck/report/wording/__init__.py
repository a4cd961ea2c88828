"""Puts findings into words. A language is one file of findings and one of everything else."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

from ...findings import Finding, Kind
from ..model import Problem, Report
from .words import Words

LANGUAGES = ("en", "zh")
# Control characters, line breaks and direction overrides, with which text could pass for something else.
_UNPRINTABLE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]+"
)
# CI runners obey these in a log.
_RUNNER_COMMAND = re.compile(r"(^\s*:)(?=:)|(##)(?=\w*\[)")
_TRANSLATED = {
    "against",
    "channels",
    "compared",
    "improved",
    "item",
    "method",
    "missing",
    "paths",
    "step",
    "steps",
}
_TOKENIZER_FACTS = {"tokenizer", "expected", "backend", "usual", "counters", "before", "now"}
_TOKENIZER_NAMES = {
    "o200k": "o200k (GPT-4o)",
    "cl100k": "cl100k (GPT-4)",
    "gpt2": "GPT-2",
    "llama3": "Llama 3",
    "llama4": "Llama 4",
    "tekken": "Mistral Tekken",
    "mistral_v3": "Mistral v3",
    "qwen2": "Qwen 2",
    "qwen35": "Qwen 3.5",
    "deepseek_v2": "DeepSeek V2",
    "deepseek_v3": "DeepSeek V3",
    "glm4": "GLM-4",
    "glm5": "GLM-5",
    "minimax": "MiniMax",
    "gemma2": "Gemma 2",
    "gemma3": "Gemma 3",
    "claude_legacy": "Claude 2",
    "claude3": "Claude 3",
    "claude47": "Claude 4.7",
    "smollm2": "SmolLM2",
    "grok": "Grok",
    "kimi": "Kimi",
}


def printable(text: str, limit: int = 400) -> str:
    """One line that is only ever text, whoever wrote it."""
    line = _RUNNER_COMMAND.sub(r"\g<0> ", _UNPRINTABLE.sub(" ", text))
    return line if len(line) <= limit else line[: limit - 1] + "…"


def wording_key(finding_id: str, variant: str) -> str:
    """The reference comparison is worded as the baseline's is."""
    return re.sub("^ref-", "drift-", finding_id) + (f"/{variant}" if variant else "")


@dataclass(frozen=True)
class Language:
    code: str
    findings: dict[str, Words]
    reasons: dict[str, str]
    """Why something was not measured, with the remedy."""
    phrases: dict[str, str]

    def text(self, key: str, /, **facts: Any) -> str:
        return self._fill(self.phrases[key], facts)

    def grade(self, finding: Finding) -> str:
        return self.text(
            "grade",
            severity=self.phrases[finding.severity.value],
            confidence=self.phrases[finding.confidence.value],
        )

    def verdict(self, report: Report) -> str:
        failed = sum(report.policy.accuses(finding) for finding in report.findings)
        return self.text(
            f"verdict-{report.outcome}",
            verified=report.verified_checks,
            checks=len(report.coverage),
            count=failed,
        )

    def problem(self, problem: Problem) -> str:
        reason = self._reason(str(problem.facts.get("reason", "")), problem.facts)
        return self._reason(problem.cause, problem.facts).replace("<reason>", reason)

    def put_into_words(self, finding: Finding, model: str) -> None:
        """A house probe brings its own words, and keeps them."""
        facts = {"model": model, **finding.evidence}
        if finding.kind in (Kind.UNDECIDED, Kind.NOT_APPLICABLE, Kind.NOT_RUN):
            words = Words(
                self.phrases[finding.kind.value],
                self.reasons.get(finding.variant) or finding.variant.replace("{", "{{").replace("}", "}}"),
            )
        else:
            words = self.findings.get(wording_key(finding.id, finding.variant), Words(finding.id, ""))
        finding.title = finding.title or self._fill(words.title, facts)
        finding.summary = finding.summary or self._fill(words.summary, facts) or finding.title
        finding.innocent = finding.innocent or self._fill(words.innocent, facts) or None
        finding.remediation = finding.remediation or self._fill(words.next_step, facts) or None

    def _reason(self, key: str, facts: dict[str, Any]) -> str:
        return self._fill(self.reasons.get(key, ""), facts)

    def _fill(self, template: str, facts: dict[str, Any]) -> str:
        shown = defaultdict(
            lambda: "?",
            {name: self._show(name, value) for name, value in facts.items() if f"{{{name}}}" in template},
        )
        if "{said}" in template:
            said = " ".join(str(facts[name]) for name in ("http_status", "detail") if facts.get(name))
            shown["said"] = self.text("said", words=said) if said else ""
        return template.format_map(shown)

    def _show(self, name: str, value: Any) -> str:
        if isinstance(value, list | tuple):
            return self.phrases["comma"].join(self._show(name, item) for item in value)
        if isinstance(value, float):
            return f"{value:.1e}" if name == "p_value" else f"{value:.8f}".rstrip("0").rstrip(".")
        if isinstance(value, int):
            return f"{value:,}"
        if name in _TRANSLATED:
            return self.phrases.get(f"term-{value}", printable(str(value)))
        known = _TOKENIZER_NAMES.get(value) if name in _TOKENIZER_FACTS and isinstance(value, str) else None
        return known or ("?" if value is None else printable(str(value)))


@cache
def language(code: str) -> Language:
    findings, phrases = (import_module(f"{__name__}.{code}_{part}") for part in ("findings", "phrases"))
    return Language(code, findings.FINDINGS, phrases.REASONS, phrases.PHRASES)
