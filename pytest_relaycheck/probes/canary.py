"""Asks for a random code back. A miss accuses only if the reply demonstrably ignores the prompt."""

from collections.abc import Iterator

from ..findings import Confidence, Finding, Severity, accusation, undecided, unmeasured, verified
from ..relay.reply import Exchange
from .base import Case, Lab, measurement, probe, together, while_failing
from .text import code, excerpt, open_prompt

_ATTEMPTS = 3


async def ask_canary(lab: Lab, preamble: str = "", tag: str = "canary", stream: bool = False) -> Exchange:
    canary = code(lab.random, "RC-")
    prompt = f"{preamble}Repeat this reference code exactly and write nothing else: {canary}"
    return await lab.ask(prompt, temperature=0, tag=tag, stream=stream, notes={"code": canary})


def echoed(exchange: Exchange) -> bool | None:
    return exchange.notes["code"] in exchange.reply.text.upper() if exchange.reply.usable else None


@measurement()
async def canaries(lab: Lab) -> None:
    await while_failing(lambda: ask_canary(lab), echoed, _ATTEMPTS)
    if [echoed(exchange) for exchange in lab.asked(canaries)] == [False] * _ATTEMPTS:
        sum_prompt = f"What is {lab.random.randrange(11, 99)} + {lab.random.randrange(11, 99)}?"
        await together(lab.ask(prompt, tag="control") for prompt in (sum_prompt, open_prompt(lab.random)))


@probe("canary", needs=(canaries,))
def canary(case: Case) -> Iterator[Finding]:
    """The prompt reaches the model, and the reply is made for it."""
    attempts, controls = case.usable(canaries, tag="canary"), case.usable(canaries, tag="control")
    everything = attempts + controls
    if any(map(echoed, attempts)):
        yield verified("canary-clean", attempts=len(attempts))
    elif len(controls) < 2:
        yield unmeasured("canary-000", case.asked(canaries))
    elif len({exchange.reply.text for exchange in everything}) == 1:
        yield accusation(
            "canary-100",
            Severity.HIGH,
            Confidence.LIKELY,
            proof=everything,
            failed_models=[case.model],
            attempts_per_model=len(attempts),
            prompts=len(everything),
            response=excerpt(attempts[0].reply.text),
        )
    else:
        yield undecided("canary-000", "weak-model", response=excerpt(attempts[0].reply.text))
