"""The gateway programs that relays run: their marks, their errors and their books."""

from .books import Billing, Books, Offer, Price, RateLimit
from .gateway import Denied, Gateway
from .litellm import LiteLLM
from .new_api import NewApi
from .one_api import OneApi
from .openrouter import OpenRouter
from .sub2api import Sub2Api

__all__ = [
    "Billing",
    "Books",
    "Denied",
    "Gateway",
    "LiteLLM",
    "NewApi",
    "Offer",
    "OneApi",
    "OpenRouter",
    "Price",
    "RateLimit",
    "Sub2Api",
]
