"""Time, requests and tokens beside the peers, on an honest relay with realistic latency."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from pytest_relaycheck.demo import Latency, Limits, NewApi, Relay, catalogue, serve
from pytest_relaycheck.session.options import OPTIONS

from . import peers
from .environments import pytest_with, wheel
from .tables import say, table, targets
from .timing import timed_audit

SIX = (
    catalogue.GPT_4O,
    catalogue.CLAUDE_SONNET,
    catalogue.DEEPSEEK_CHAT,
    catalogue.GEMINI_FLASH,
    catalogue.QWEN,
    catalogue.LLAMA,
)
_EIGHT = (
    "--relay-probes=reliability,billing-panel,echo,tokenizer,twins,identity,canary,billing-hidden-reasoning"
)
_CONCURRENCY = int(OPTIONS["concurrency"].default)


@dataclass(frozen=True)
class Cost:
    seconds: float
    requests: int  # completions, including those turned away
    throttled: int
    look_ups: int
    tokens: int
    span: float  # from the first request to the last reply
    in_requests: float

    @property
    def per_request(self):
        return self.seconds / (self.requests - self.throttled)


def _cost(tool, concurrency=None):
    limits = Limits(concurrency)
    with serve(Relay(SIX, gateway=NewApi(), latency=Latency(1, 0.01), limits=limits)) as running:
        started = time.monotonic()
        tool(running)
        seconds = time.monotonic() - started
    log = running.log
    posts = [row for row in log if row.method == "POST"]
    return Cost(
        seconds,
        requests=len(posts),
        throttled=sum(row.status == 429 for row in posts),
        look_ups=len(log) - len(posts),
        tokens=sum(row.true_usage.input + row.true_usage.output for row in posts if row.true_usage),
        span=max(row.ended for row in log) - log[0].started,
        in_requests=sum(row.ended - row.started for row in log),
    )


def _measure(with_peers):
    pytest = pytest_with(wheel())
    names = [listing.name for listing in SIX]

    def ours(*args):
        return lambda running: timed_audit(pytest, running, *args)

    slow = {"ours, 8 probes, one at a time": (ours(_EIGHT), 1)}
    if with_peers:
        peers.install()
        slow["relaycheck, default"] = (peers.relaycheck,)
        slow["relaycheck, one at a time"] = (peers.relaycheck, 1)
        slow["zing, default, model by model"] = (lambda running: peers.zing(running, names),)
    # The short runs have the machine to themselves. The long ones mostly wait, so they share it.
    costs = {"ours, 8 probes": _cost(ours(_EIGHT)), "ours, default": _cost(ours())}
    with ThreadPoolExecutor(len(slow)) as pool:
        return costs | dict(zip(slow, pool.map(lambda job: _cost(*job), slow.values()), strict=True))


def run(options):
    costs = _measure(not options.no_peers)
    say(
        f"An honest new-api relay with {len(SIX)} vendors' models, 1 s to the first token and 10 ms a word. "
        f"Counts are from the relay's log. The peers are {peers.RELAYCHECK} and {peers.ZING}."
    )
    table(
        ["Run", "Wall time", "Completions", "Of those, 429", "GETs", "Tokens"],
        [
            [name, f"{c.seconds:.1f} s", c.requests, c.throttled, c.look_ups, f"{c.tokens:,}"]
            for name, c in costs.items()
        ],
    )
    eight, default, serial, *theirs = costs.values()
    each = default.requests / len(SIX)
    rows = [["Default audit, completions a model", "at most 30", f"{each:.1f}", each <= 30]]
    for name, cost in (("8 probes", eight), ("Default audit", default)):
        floor = cost.in_requests / _CONCURRENCY
        figure = f"{cost.span / floor:.2f}x ({cost.span:.1f} s over {floor:.1f} s)"
        rows.append(
            [f"{name} against the floor, start-up aside", "within 1.3x", figure, cost.span <= 1.3 * floor]
        )
    targets(rows + (_against_peers(eight, default, serial, *theirs) if theirs else []))


def _against_peers(eight, default, serial, relaycheck, their_serial, zing):
    def faster(measure, ours, theirs, times):
        ratio = theirs.seconds / ours.seconds
        return [measure, f"{times}x faster", f"{ratio:.1f}x", ratio >= times]

    def share(what, ratio, most):
        return [
            f"8 probes, {what} against relaycheck's",
            f"at most {most:.0%}",
            f"{ratio:.0%}",
            ratio <= most,
        ]

    ours, theirs = serial.per_request, their_serial.per_request
    return [
        faster("8 probes against relaycheck", eight, relaycheck, 10),
        share("completions", eight.requests / relaycheck.requests, 0.5),
        share("tokens", eight.tokens / relaycheck.tokens, 1),
        faster("Default audit against relaycheck", default, relaycheck, 5),
        faster("Default audit against zing", default, zing, 5),
        [
            "One at a time, per answered request",
            f"at most relaycheck's {theirs:.2f} s",
            f"{ours:.2f} s",
            ours <= theirs,
        ],
    ]
