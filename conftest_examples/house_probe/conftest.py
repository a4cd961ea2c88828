"""A probe of your own: `pytest --relay-demo -k arithmetic`."""

from pytest_relaycheck import Severity, accusation, measurement, probe, unmeasured, verified


def is_right(exchange):
    return exchange.notes["sum"] in exchange.reply.text


@measurement(requests=1)
async def sums(lab):
    """Ask until one answer is right, three times at most."""
    for _ in range(3):
        a, b = lab.random.randrange(11, 99), lab.random.randrange(11, 99)
        if is_right(await lab.ask(f"What is {a} + {b}?", notes={"sum": str(a + b)})):
            return


@probe("arithmetic", needs=(sums,))
def arithmetic(case):
    """The model can add, as our invoicing assistant needs it to."""
    answers = case.usable(sums)
    if any(map(is_right, answers)):
        yield verified("house-clean", title=f"{case.model} can add")
    elif len(answers) == 3:
        yield accusation(
            "house-100",
            Severity.MEDIUM,
            proof=answers,
            title=f"{case.model} cannot add",
            summary="Three sums of two-digit numbers were all wrong.",
        )
    else:
        yield unmeasured("house-000", case.asked(sums))


def pytest_relay_probes():
    return [arithmetic]
