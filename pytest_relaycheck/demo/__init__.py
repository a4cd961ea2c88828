"""A simulated relay, honest or not, that answers on loopback as a model and a gateway would."""

from . import catalogue, rules
from .backend import Backend, Habits, Noise, Reasoning, Template
from .catalogue import MODELS, swap, vary
from .config import Framing, Latency, Limits, Listing, Relay
from .exchange import Usage, UsageStyle
from .gateways import Billing, Gateway, LiteLLM, NewApi, OneApi, OpenRouter, Price, Sub2Api
from .refusals import REFUSALS
from .rules import When
from .scenarios import BROKEN, CLASSIC, FRAUDS, HONEST, SCENARIOS
from .server import Running, serve
from .vocabularies import Vocabulary, estimate_from_bytes

__all__ = [
    "BROKEN",
    "CLASSIC",
    "FRAUDS",
    "HONEST",
    "MODELS",
    "REFUSALS",
    "SCENARIOS",
    "Backend",
    "Billing",
    "Framing",
    "Gateway",
    "Habits",
    "Latency",
    "Limits",
    "Listing",
    "LiteLLM",
    "NewApi",
    "Noise",
    "OneApi",
    "OpenRouter",
    "Price",
    "Reasoning",
    "Relay",
    "Running",
    "Sub2Api",
    "Template",
    "Usage",
    "UsageStyle",
    "Vocabulary",
    "When",
    "catalogue",
    "estimate_from_bytes",
    "rules",
    "serve",
    "swap",
    "vary",
]
