"""The mistakes that relaycheck has made, where no scenario already stands for them."""

import json
from dataclasses import dataclass, replace

import pytest

from pytest_relaycheck.demo import (
    Habits,
    Latency,
    Limits,
    Listing,
    NewApi,
    Noise,
    Reasoning,
    Relay,
    Sub2Api,
    When,
    rules,
    swap,
    vary,
)
from pytest_relaycheck.demo.catalogue import CLAUDE_SONNET, DEEPSEEK_CHAT, GPT_4O, GPT_5, LLAMA, QWEN
from tests.raw_server import completion, http, raw_server


@dataclass(frozen=True)
class Say(rules.Rule):
    """Changes what the model said."""

    change: object

    def apply(self, call, forward):
        return forward(call).with_choices(lambda choice: self.change(call, choice))


def test_throttling_is_no_outage_and_no_slowness(audit):
    result = audit(Relay((GPT_4O,), limits=Limits(concurrency=1), latency=Latency(0.02)), "-k", "reliability")
    assert result.finding("rel-clean")["evidence"]["throttled"] > 0


def test_a_distil_may_answer_as_its_base(audit):
    relay = Relay((Listing("DeepSeek-R1-Distill-Qwen-32B", QWEN.backend),))
    assert audit(relay, "-k", "echo or tokenizer").accused == set()


def test_aliases_without_counts_are_still_only_low(audit):
    relay = Relay((DEEPSEEK_CHAT, replace(DEEPSEEK_CHAT, name="deepseek-v3")), rules=(rules.OmitUsage(),))
    assert audit(relay, "-k", "twins").ids == {"twins-101"}


def test_one_model_has_no_twin_to_be_cleared_of(audit):
    result = audit(Relay((GPT_4O,)), "-k", "twins")
    assert (result.exit, result.outcomes, result.report["outcome"]) == (
        0,
        {"twins[gpt-4o]": "skipped"},
        "inconclusive",
    )


def test_models_that_are_stable_on_different_prompts_are_not_twins(audit):
    listings = tuple(vary(each, noise=Noise(0.9, prompts=0.5)) for each in (GPT_4O, CLAUDE_SONNET))
    assert audit(Relay(listings, rules=(rules.OmitUsage(),)), "-k", "twins").accused == set()


def test_gpt_5_has_a_vendor(audit):
    result = audit(Relay((swap(GPT_5, QWEN), swap(CLAUDE_SONNET, QWEN)), echo="requested"), "-k", "twins")
    assert result.finding("twins-100")["severity"] == "critical"


def test_an_unknown_vendor_never_conflicts(audit):
    result = audit(Relay((QWEN, replace(QWEN, name="house-special")), echo="requested"))
    assert (result.exit, result.accused) == (0, set())


def test_a_shared_refusal_makes_no_twins(audit):
    refusal = rules.Canned(
        "I am sorry, but I cannot help with that request under our current usage policy today."
    )
    assert "twins-100" not in audit(Relay((GPT_4O, QWEN), rules=(refusal,)), "-k", "twins").ids


def test_tripled_input_is_caught(audit):
    result = audit(Relay((GPT_4O,), rules=(rules.Inflate(3),)), "-k", "billing-tokens")
    assert (result.accused, result.finding("bill-102")["evidence"]["factor"]) == ({"bill-102"}, 3)


def test_replies_emptied_by_reasoning_prove_nothing(audit):
    result = audit(Relay((vary(GPT_5, reasoning=Reasoning(100_000)),)))
    passed = {check for check, outcome in result.outcomes.items() if outcome == "passed"}
    assert result.accused == set()
    assert not [
        c
        for c in passed
        if c.startswith(("canary", "identity", "billing-hidden", "stream", "twins", "cache"))
    ]


def test_a_model_that_says_it_cannot_see_a_marker_was_not_cut(audit):
    result = audit(Relay((vary(LLAMA, habits=Habits(fumbles=0.5)),)), "-k", "context")
    assert result.accused == set()


def test_prose_is_no_dropped_tool_where_a_call_could_not_be_forced(audit):
    def respond(request):
        if "tool_choice" in request.body:
            return http({"error": {"message": "tool_choice is not supported in thinking mode"}}, 400)
        return http(completion("I would rather describe it."))

    with raw_server(respond) as server:
        result = audit.run("--relay-url", server.url, "-k", "tools or toolcalls")
    assert (result.exit, set(result.outcomes.values())) == (0, {"skipped"})


def test_a_web_page_under_200_is_no_ignored_parameter(audit):
    def respond(request):
        unusual = request.body.keys() & {"n", "logprobs", "tools"}
        return http(b"<html><title>Oops</title></html>") if unusual else http(completion())

    with raw_server(respond) as server:
        result = audit.run("--relay-url", server.url, "-k", "logprobs or gpt-4o-n] or tools")
    assert result.ids == {"params-102"}


def test_an_empty_reply_honours_no_stop(audit):
    relay = Relay(
        (GPT_4O,), rules=(Say(lambda call, choice: replace(choice, text="") if call.prompt.stop else choice),)
    )
    assert audit(relay, "-k", "stop").outcomes == {"params[gpt-4o-stop]": "skipped"}


def test_no_usage_verifies_no_cap(audit):
    assert audit("no-usage", "-k", "max_tokens").outcomes == {"params[gpt-4o-max_tokens]": "skipped"}


def test_plain_replies_that_differ_at_the_tail_are_not_reproducible(audit):
    def vary_the_tail(call, choice):
        text = choice.text[::-1] if call.prompt.stream else choice.text
        return replace(choice, text=f"{text} {call.rng.random()}")

    assert audit(Relay((GPT_4O,), rules=(Say(vary_the_tail),)), "-k", "stream").ids == {"stream-104"}


def test_replies_cut_by_our_own_cap_are_not_compared(audit):
    def cut(call, choice):
        return replace(choice, text=choice.text * (9 if call.prompt.stream else 12), finish="length")

    assert audit(Relay((GPT_4O,), rules=(Say(cut),)), "-k", "stream").accused == set()


def test_long_thinking_and_then_fast_output_is_no_buffering(audit):
    result = audit(Relay((vary(GPT_5, refuses=()),), latency=Latency(0, 0.001)), "-k", "stream")
    assert result.passed("stream")


@pytest.mark.parametrize("body", [http(b"<html></html>"), http(b"", 404), http({"status": "ok"})])
def test_any_answer_is_not_a_panel(audit, body):
    with raw_server(lambda request: body, models=None) as server:
        result = audit.run("--relay-url", server.url, "--relay-models=gpt-4o", "-k", "billing-panel")
    assert result.ids == {"bill-202"}


def test_a_markup_in_the_ninth_row_is_seen_and_is_what_was_deducted(audit):
    rows = [
        {"model": f"m{i}", "requests": 1, "cost": 1, "actual_cost": 40 if i == 8 else 1, "account_cost": 1}
        for i in range(9)
    ]

    def respond(request):
        return http({"isValid": True, "model_stats": rows}) if request.path == "/v1/usage" else http(b"", 404)

    with raw_server(respond, models=None) as server:
        result = audit.run("--relay-url", server.url, "--relay-models=m0", "-k", "billing-panel")
    assert result.finding("bill-201")["evidence"]["per_model_margin"][0] == {"model": "m8", "markup_x": 40}


def test_one_failing_model_does_not_borrow_anothers_pass(audit):
    result = audit(Relay((GPT_4O, replace(QWEN, rules=(rules.Fail(),)))), "-k", "canary")
    assert list(result.outcomes.values()) == ["passed", "skipped"]


def test_markers_and_text_are_new_each_run(audit):
    def prompts():
        result = audit("clean", "--relay-models=gpt-4o", "-k", "context or canary or tokenizer", seed="")
        return {
            json.dumps(row.body["messages"]) for row in result.completions if len(json.dumps(row.body)) > 250
        }

    assert not prompts() & prompts()


@pytest.mark.parametrize("gateway", [NewApi(), Sub2Api()])
def test_failures_that_are_not_charged_are_no_overcharge(audit, gateway):
    relay = Relay((GPT_4O,), rules=(rules.Fail(when=When(0.15)),), gateway=gateway)
    assert audit(relay, "-k", "ledger").passed("billing-ledger")


def test_a_summarys_count_is_no_alibi_for_padding(audit):
    usage = {
        "prompt_tokens": 20,
        "completion_tokens": 300,
        "completion_tokens_details": {"reasoning_tokens": 9},
    }
    choice = {
        "message": {"content": "OK", "reasoning_content": "The user wants the word OK."},
        "finish_reason": "stop",
    }
    with raw_server(
        lambda request: http(completion(usage=usage, choices=[choice])), ["claude-opus-4-7"]
    ) as server:
        assert audit.run("--relay-url", server.url, "-k", "hidden-reasoning").ids == {"bill-101"}


def test_what_stock_sub2api_drops_is_an_observation_there_and_an_accusation_elsewhere(audit):
    dropping = Relay((GPT_4O,), rules=(rules.DropParameters(("stop",)),))
    assert audit(replace(dropping, gateway=Sub2Api()), "-k", "stop").ids == {"params-106"}
    assert audit(replace(dropping, gateway=NewApi()), "-k", "stop").ids == {"params-100"}


def test_a_model_that_repeats_no_code_has_not_lost_a_tools_result(audit):
    assert audit(Relay((vary(GPT_4O, habits=Habits(rambles=True)),)), "-k", "toolcalls").ids == {"tool-000"}
