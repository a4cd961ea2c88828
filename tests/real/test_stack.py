"""The stack itself is sound, so that a failed audit of it points at the plugin."""

import pytest
import requests

from tests.vocabularies import load

from .stack import LARGE, PRICES, SMALL, free_port

QUESTION = [{"role": "user", "content": "What is the capital of France?"}]
BODIES = {
    "chat/completions": {"messages": QUESTION, "max_tokens": 16},
    "messages": {"messages": QUESTION, "max_tokens": 16},
    "responses": {"input": QUESTION, "max_output_tokens": 16},
}


def ask(server, model, path="chat/completions", **fields):
    body = BODIES[path] | {"model": model, "temperature": 0} | fields
    with requests.Session() as session:
        session.trust_env = False
        headers = {"Authorization": f"Bearer {server.key}"}
        reply = session.post(f"{server.url}/{path}", json=body, headers=headers, timeout=60)
    assert reply.status_code == 200, reply.text
    return reply


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("path", BODIES)
@pytest.mark.parametrize("model", [SMALL, LARGE])
def test_model_answers(honest, model, path, stream):
    assert "Paris" in ask(honest, model, path, stream=stream).text


def test_counts_and_cost_are_real(honest):
    text = "A 図書館, 2048, 🌻 Z"
    reply = ask(honest, SMALL, messages=[{"role": "user", "content": text}])
    usage = reply.json()["usage"]
    template = 30
    assert usage["prompt_tokens"] == template + load("smollm2")(text)
    cached = usage["prompt_tokens_details"]["cached_tokens"]
    assert float(reply.headers["x-litellm-response-cost"]) == pytest.approx(
        (usage["prompt_tokens"] - cached) * PRICES["input_cost_per_token"]
        + cached * PRICES["cache_read_input_token_cost"]
        + usage["completion_tokens"] * PRICES["output_cost_per_token"]
    )


def test_disguised_swap_under_one_url_and_name(gateway, backends):
    port = free_port()
    for model in (LARGE, SMALL):
        with gateway({"gpt-4o": model}, port=port, disguise=True) as server:
            reply = ask(server, "gpt-4o")
        assert server.port == port
        assert reply.headers["x-litellm-model-api-base"].startswith(backends[model].url)
        assert "smollm" not in f"{reply.headers}{reply.text}".lower()
