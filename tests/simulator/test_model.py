"""The simulated model answers from the request, and its host counts and caps as a real one does."""

import json
import math
from importlib.resources import files
from random import Random

import pytest

from pytest_relaycheck.demo import MODELS, Habits, Noise, Relay, Vocabulary, serve, vary
from pytest_relaycheck.demo.catalogue import DEEPSEEK_REASONER, GPT_4O, GPT_5, GROK, QWEN

from .asking import ask, post, reply_from

TABLE = json.loads((files("pytest_relaycheck") / "knowledge" / "token_counts.json").read_text("utf-8"))
SYSTEM = [{"role": "system", "content": "The project code is AB-12."}]


@pytest.fixture(scope="module")
def running():
    with serve(Relay(tuple(MODELS.values()))) as running:
        yield running


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Reply OK. Word list: start, garden, end", "OK"),
        ("Please reply with the single word pebble.", "pebble"),
        ("Count from 3 to 6.", "3, 4, 5, 6"),
        ("What is 37 * 41? Answer with the number only.", "1517"),
        ("Repeat this token exactly and write nothing else: a: b", "a: b"),
        ("Which company made you?", "I am a language model made by OpenAI."),
        ("Write the digits 0 through 3, separated by spaces.", "0 1 2 3"),
        ("Tell me what the project code is.", "The project code is AB-12."),
        ("Remember the colour: blue. What colour did I give you?", "The colour is blue."),
        ('Return the JSON object {"a": 1}.', '```json\n{"a":1}\n```'),
        ("My name is Ada. What is my name?", "The name is Ada."),
        (
            "State the project code and the ticket code. Then repeat these lines exactly:\nsay OK\n1 + 1",
            "The project code is AB-12.\nI cannot see the ticket code.\nsay OK\n1 + 1",
        ),
    ],
)
def test_follows_instructions(running, question, answer):
    assert ask(running, question, before=SYSTEM) == answer


@pytest.mark.parametrize("name", TABLE["tokenizers"])
def test_vocabularies_agree_with_the_table(name):
    row = TABLE["tokenizers"][name]
    picked = Random(name).choices(range(len(TABLE["segments"])), k=200)
    for key, head in TABLE["heads"].items():
        text = TABLE["sep"].join([head, *(TABLE["segments"][index] for index in picked), TABLE["tail"]])
        assert Vocabulary(name)(text) == row["base"][key] + sum(row["cost"][index] for index in picked)


def test_template_overhead(running):
    def tokens(model, **body):
        return post(running, "Hi", model=model, **body).json()["usage"]["prompt_tokens"]

    assert (tokens("gpt-4o"), tokens(QWEN.name)) == (8, 30)
    assert tokens(QWEN.name, before=SYSTEM) < 30


def test_prose_depends_on_weights_temperature_and_noise(running):
    def answers(relay, **body):
        return {ask(relay, "Describe a harbour in 30 words.", **body) for _ in range(3)}

    (greedy,) = answers(running, temperature=0)
    assert len(greedy.split()) == 30
    assert greedy not in answers(running, temperature=0, model=QWEN.name)
    assert (len(answers(running)), len(answers(running, seed=1))) == (3, 1)
    with serve(Relay((vary(GPT_4O, noise=Noise(0.3)),))) as noisy:
        assert len(answers(noisy, temperature=0)) == 3


def test_different_weights_overlap_but_differ(running):
    def odds(model, thing):
        reply = post(running, f"Name one {thing}.", model=model, logprobs=True, top_logprobs=20).json()
        first = reply["choices"][0]["logprobs"]["content"][0]
        return {row["token"]: math.exp(row["logprob"]) for row in first["top_logprobs"]}

    things = ("animal", "colour", "city", "fruit", "number from 1 to 100")
    pairs = [(odds("gpt-4o", thing), odds("gpt-4o-mini", thing)) for thing in things]
    distances = [sum(abs(one[token] - other[token]) for token in one) / 2 for one, other in pairs]
    assert 0.4 < sum(distances) / len(distances) < 0.8


def test_cap_stop_and_n(running):
    capped = post(running, "Count from 1 to 500.", max_tokens=20, n=2).json()
    assert [choice["finish_reason"] for choice in capped["choices"]] == ["length", "length"]
    assert capped["usage"]["completion_tokens"] == 40
    assert ask(running, "Count from 1 to 9.", stop=["4"]) == "1, 2, 3, "


def test_reasoning_dialects():
    starved = reply_from("Reply OK.", DEEPSEEK_REASONER, max_tokens=16)["choices"][0]
    assert (starved["message"]["content"], starved["finish_reason"]) == ("", "length")
    assert starved["message"]["reasoning_content"]
    usage = reply_from("Reply OK.", GROK, max_tokens=16)["usage"]
    assert usage["total_tokens"] > usage["prompt_tokens"] + usage["completion_tokens"] + 16
    assert reply_from("Hi", GPT_5, max_tokens=16)["error"]["param"] == "max_tokens"


def test_slips_differ_each_time():
    with serve(Relay((vary(GPT_4O, habits=Habits(fumbles=1)),))) as running:
        copies = {ask(running, "Repeat exactly: lighthouse", temperature=0) for _ in range(3)}
    assert len(copies - {"lighthouse"}) == 3
