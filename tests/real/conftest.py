"""Fixtures that start the real stack."""

import os
from contextlib import ExitStack

import pytest

from . import build, stack

# The first run downloads about 2 GB, so nobody gets these tests without asking.
collect_ignore_glob = [] if os.environ.get("RELAYCHECK_TEST_REAL") else ["*"]


@pytest.fixture(scope="session")
def backends(tmp_path_factory):
    """A running llama-server for each model, by the model's name."""
    folder = tmp_path_factory.mktemp("backends")
    with ExitStack() as running:
        yield {model: running.enter_context(stack.llama_server(model, folder)) for model in build.MODELS}


@pytest.fixture(scope="session")
def gateway(backends, tmp_path_factory):
    """`with gateway({"gpt-4o": SMALL}, port=..., disguise=...) as server` runs LiteLLM for the block."""
    return lambda sold, **options: stack.litellm(
        sold, backends, tmp_path_factory.mktemp("gateway"), **options
    )


@pytest.fixture(scope="session")
def honest(gateway):
    """A gateway that sells both models under their own names."""
    with gateway(stack.HONEST) as server:
        yield server
