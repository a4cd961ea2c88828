"""What a probe says. The words are added later, per language, from the id and the facts."""

from collections.abc import Iterable
from enum import Enum
from typing import Any

from msgspec import Struct

from .relay.reply import Exchange, Status

_MAX_PROOF = 8


class Severity(str, Enum):
    CRITICAL = "critical"
    HIGH = "high"
    MEDIUM = "medium"
    LOW = "low"
    INFO = "info"
    CLEAN = "clean"

    @property
    def rank(self) -> int:
        """0 is the worst."""
        return _WORST_FIRST.index(self)


_WORST_FIRST = list(Severity)


class Confidence(str, Enum):
    CONFIRMED = "confirmed"
    LIKELY = "likely"
    SUSPECTED = "suspected"


class Kind(str, Enum):
    ACCUSATION = "accusation"
    OBSERVATION = "observation"
    VERIFIED = "verified"
    UNDECIDED = "undecided"
    NOT_APPLICABLE = "not-applicable"
    NOT_RUN = "not-run"


class Finding(Struct, kw_only=True):
    id: str
    title: str = ""
    severity: Severity = Severity.INFO
    confidence: Confidence = Confidence.CONFIRMED
    summary: str = ""
    evidence: dict[str, Any] = {}
    remediation: str | None = None
    innocent: str | None = None
    """The innocent explanation that remains."""
    kind: Kind
    variant: str = ""
    """Which wording of the id applies; for a skip, the reason."""
    probe: str = ""
    check: str = ""
    """The name of the test, such as params[gpt-4o-stop]."""
    models: list[str] = []
    exchanges: list[int] = []
    """Ids of the stored exchanges that show it."""
    accepted: str | None = None
    """The user's reason for accepting it."""


def _finding(kind: Kind, finding_id: str, variant: str, facts: dict[str, Any], **fields: Any) -> Finding:
    words = {
        name: facts.pop(name) for name in ("title", "summary", "remediation", "innocent") if name in facts
    }
    return Finding(id=finding_id, kind=kind, variant=variant, evidence=facts, **words, **fields)


def verified(finding_id: str, variant: str = "", /, **facts: Any) -> Finding:
    """It was measured, and it is right. In all of these, `title=` and `summary=` give your own words."""
    return _finding(Kind.VERIFIED, finding_id, variant, facts, severity=Severity.CLEAN)


def accusation(
    finding_id: str,
    severity: Severity,
    confidence: Confidence = Confidence.LIKELY,
    variant: str = "",
    /,
    *,
    proof: Iterable[Exchange] = (),
    **facts: Any,
) -> Finding:
    """It is wrong, it was seen again, and a control ruled out the model and the noise."""
    ids = [exchange.id for exchange in proof][:_MAX_PROOF]
    return _finding(
        Kind.ACCUSATION, finding_id, variant, facts, severity=severity, confidence=confidence, exchanges=ids
    )


def observation(finding_id: str, variant: str = "", /, **facts: Any) -> Finding:
    """It is worth a line, and accuses nobody."""
    return _finding(Kind.OBSERVATION, finding_id, variant, facts)


def undecided(finding_id: str, reason: str = "", /, **facts: Any) -> Finding:
    return _finding(Kind.UNDECIDED, finding_id, reason, facts)


def not_applicable(finding_id: str, reason: str = "", /, **facts: Any) -> Finding:
    return _finding(Kind.NOT_APPLICABLE, finding_id, reason, facts)


def not_run(finding_id: str, reason: str = "", /, **facts: Any) -> Finding:
    return _finding(Kind.NOT_RUN, finding_id, reason, facts)


def unmeasured(finding_id: str, exchanges: Iterable[Exchange], otherwise: str = "too-few") -> Finding:
    """Say why these exchanges gave nothing to judge, from what the gate made of them."""
    failed = sorted(
        (e for e in exchanges if not e.reply.usable), key=lambda exchange: exchange.reply.answered
    )
    if not failed:
        return undecided(finding_id, otherwise)
    reply = failed[0].reply
    facts = {"detail": reply.detail, "http_status": reply.http_status, "param": reply.refused}
    if reply.status in (Status.STARVED, Status.EMPTY):
        return undecided(finding_id, reply.status.value, **facts)
    about_the_request = reply.refused or (
        failed[0].sent and reply.status in (Status.REFUSED, Status.TOO_LONG)
    )
    return (not_applicable if about_the_request else not_run)(finding_id, reply.status.value, **facts)
