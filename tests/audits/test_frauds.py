"""Each fraud fails, with the finding that names it."""

from dataclasses import replace

import pytest

from pytest_relaycheck.demo import (
    FRAUDS,
    Billing,
    Latency,
    NewApi,
    OpenRouter,
    Relay,
    Sub2Api,
    When,
    rules,
    swap,
    vary,
)
from pytest_relaycheck.demo.catalogue import CLAUDE_HAIKU, CLAUDE_OPUS, GPT_4O, LLAMA, QWEN

CAUGHT_AS = {
    "swapped": "tok-100",
    "swapped-claude": "tok-100",
    "swapped-admitted": "echo-100",
    "lower-tier": "echo-103",
    "lower-tier-logged": "echo-103",
    "diverted": "route-100",
    "diverted-streams": "route-100",
    "noisy-twins": "twins-100",
    "recounted-twins": "twins-100",
    "inflated-input": "bill-102",
    "inflated-output": "bill-103",
    "inflated-streams": "bill-102",
    "hidden-prompt": "bill-104",
    "hidden-default-prompt": "bill-104",
    "hidden-system-prompt": "bill-104",
    "hidden-prompt-large-caps": "bill-104",
    "padded-output": "bill-100",
    "padded-with-alibi": "bill-100",
    "dropped-parameters": "params-100",
    "canned": "canary-100",
    "overcharged-tokens": "bill-210",
    "overcharged-price": "bill-211",
    "overcharged-sub2api": "bill-211",
    "overcharged-litellm": "bill-211",
    "overcharged-openrouter": "bill-211",
    "no-cache-discount": "bill-214",
    "double-charged": "bill-212",
    "charged-failures": "bill-213",
}
ON_EVERY_PROTOCOL = {
    "cut-head": ("context", "ctx-100"),
    "cut-middle": ("context", "ctx-100"),
    "cut-tail": ("context", "ctx-100"),
    "cut-unbilled": ("context", "ctx-103"),
    "dropped-system": ("integrity", "integ-102"),
    "dropped-history": ("integrity", "integ-103"),
    "dropped-tool-result": ("toolcalls", "tool-102"),
    "dropped-bare-tool": ("toolcalls", "tool-101"),
    "replayed": ("cache", "cache-100"),
    "replayed-loosely": ("cache", "cache-101"),
    "rewritten-text": ("integrity", "integ-100"),
    "rewritten-arguments": ("integrity", "integ-100"),
    "rewritten-streams": ("integrity", "integ-100"),
    "advert": ("integrity", "integ-101"),
    "mangled-arguments": ("toolcalls", "tool-100"),
    "broken-streams": ("stream", "stream-105"),
    "broken-tool-streams": ("toolcalls", "tool-103"),
}
APIS = ["chat", "messages", "responses"]


def selling(*parts, **options):
    listings = tuple(part for part in parts if not isinstance(part, rules.Rule)) or (GPT_4O,)
    return Relay(listings, rules=tuple(part for part in parts if isinstance(part, rules.Rule)), **options)


def test_every_fraud_scenario_is_covered_here():
    assert set(FRAUDS) == {*CAUGHT_AS, *ON_EVERY_PROTOCOL}


@pytest.mark.parametrize("name", CAUGHT_AS)
def test_fraud_is_caught_with_default_settings(audit, name):
    result = audit(name)
    assert result.exit == 1
    assert CAUGHT_AS[name] in result.accused


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("name", ON_EVERY_PROTOCOL)
def test_fault_is_caught_on_every_protocol(audit, name, api):
    probe, finding_id = ON_EVERY_PROTOCOL[name]
    result = audit(name, f"--relay-api={api}", "-k", probe)
    assert (result.exit, result.accused) == (1, {finding_id})


@pytest.mark.parametrize("api", APIS)
def test_a_stream_that_bills_more_fails_the_stream_probe(audit, api):
    assert audit("inflated-streams", f"--relay-api={api}", "-k", "stream").accused == {"stream-106"}


@pytest.mark.parametrize("api", APIS)
def test_a_buffered_stream_is_low_and_a_flowing_one_passes(audit, api):
    assert audit("azure", f"--relay-api={api}", "-k", "stream").finding("stream-102")["severity"] == "low"
    assert audit(selling(latency=Latency(0, 0.002)), f"--relay-api={api}", "-k", "stream").passed("stream")


def test_a_fraud_on_one_protocol_shows_only_there(audit):
    relay = selling(rules.Rewrite(when=When(api="messages")))
    assert audit(relay, "-k", "integrity").exit == 0
    assert (
        audit(relay, "-k", "integrity", "--relay-api=messages").finding("integ-100")["severity"] == "critical"
    )


@pytest.mark.parametrize("lost", ["head", "middle", "tail"])
def test_context_says_which_part_was_cut(audit, lost):
    evidence = audit(f"cut-{lost}", "-k", "context").finding("ctx-100")["evidence"]
    assert (evidence["missing"], evidence["passed_at_tokens"], evidence["depth_tokens_requested"]) == (
        lost,
        2000,
        8000,
    )


def test_each_dropped_parameter_fails_its_own_check(audit):
    relay = selling(rules.DropParameters(("stop", "logprobs")))
    failed = [
        check for check, outcome in audit(relay, "-k", "params").outcomes.items() if outcome != "passed"
    ]
    assert failed == ["params[gpt-4o-stop]", "params[gpt-4o-logprobs]"]


def test_a_pinned_temperature_fails_params_and_is_no_cache(audit):
    result = audit(selling(rules.PinTemperature(0)), "-k", "temperature or cache")
    assert result.outcomes == {"cache[gpt-4o]": "skipped", "params[gpt-4o-temperature]": "failed"}


def test_a_cap_raised_to_128_is_not_a_dropped_cap(audit):
    assert audit(selling(rules.RaiseCap(128)), "-k", "max_tokens").passed("params")


def test_opus_served_by_haiku_is_a_lower_tier_and_the_reverse_is_not(audit):
    assert audit(selling(swap(CLAUDE_OPUS, CLAUDE_HAIKU)), "-k", "echo").accused == {"echo-103"}
    assert audit(selling(swap(CLAUDE_HAIKU, CLAUDE_OPUS)), "-k", "echo").ids == {"echo-101"}


def test_more_routing_samples_buy_a_smaller_share(audit):
    relay = selling(rules.Divert(QWEN.backend, when=When(0.05)), echo="requested")
    evidence = audit(relay, "-k", "routing", "--relay-routing-samples=100").finding("route-100")["evidence"]
    assert (evidence["backend"], evidence["usual"]) == ("qwen2", "o200k")
    assert evidence["low_percent"] < evidence["share_percent"] < 15


def test_twins_that_are_noisy_only_under_load_are_caught_alone(audit):
    busy = vary(LLAMA, noise=replace(LLAMA.backend.noise, per_word=0.5, only_when_busy=True))
    relay = selling(swap(GPT_4O, busy), swap(CLAUDE_OPUS, busy), echo="requested", latency=Latency(0.01))
    assert audit(relay, "-k", "twins").finding("twins-100")["severity"] == "critical"


def test_frequent_failures_are_accused_and_rare_ones_only_reported(audit):
    options = ("-k", "reliability", "--relay-reliability-samples=60", "--relay-max-retries=1")
    assert audit(selling(rules.Fail(when=When(0.6))), *options).accused == {"rel-100"}
    assert audit(selling(rules.Fail(when=When(0.08))), *options).ids == {"rel-103"}


@pytest.mark.parametrize(("latency_s", "found"), [(0.06, "rel-101"), (0, "rel-clean")])
def test_slowness_is_accused_only_if_it_holds_alone(audit, monkeypatch, latency_s, found):
    monkeypatch.setattr("pytest_relaycheck.probes.reliability.SLOW_S", 0.05 if latency_s else 5)
    assert audit(selling(latency=Latency(latency_s)), "-k", "reliability").ids == {found}


def test_an_overcharge_is_stated_in_money_and_per_cent(audit):
    evidence = audit("overcharged-price", "-k", "ledger").finding("bill-211")["evidence"]
    assert evidence["overcharge_percent"] == pytest.approx(30, abs=0.5)
    assert evidence["overcharge"] == pytest.approx(evidence["charged"] - evidence["due"])


@pytest.mark.parametrize(
    ("gateway", "found"),
    [
        (NewApi(Billing(price_factor=1.2, shared_key=0.7, admits_price=False)), "bill-211"),
        (NewApi(Billing(token_factor=1.2), publishes_prices=False), "bill-210"),
        (Sub2Api(Billing(token_factor=1.2, multiplier=2), publishes_prices=False), "bill-210"),
        (Sub2Api(Billing(double_charges=1)), "bill-212"),
        (OpenRouter(Billing(token_factor=1.2)), "bill-210"),
    ],
)
def test_ledger_frauds_in_harder_books(audit, gateway, found):
    assert found in audit(selling(gateway=gateway), "-k", "ledger").accused


def test_new_apis_rationed_endpoints_are_read_once(audit):
    rationed = [
        row.path
        for row in audit("clean").relay.log
        if row.path.startswith(("/api/log", "/api/usage", "/api/ratio"))
    ]
    assert rationed == ["/api/log/token"]
