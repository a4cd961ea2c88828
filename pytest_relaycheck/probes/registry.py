"""The built-in probes, in the order in which they run. Those that read the whole audit come last."""

from .billing_tokens import billing_tokens
from .cache import cache
from .canary import canary
from .context import context
from .drift import drift
from .echo import echo
from .identity import identity
from .integrity import integrity
from .ledger import billing_ledger
from .panel import billing_panel
from .params import params
from .reasoning import hidden_reasoning
from .reference import reference
from .reliability import reliability
from .routing import routing
from .stream import stream
from .tokenizer import tokenizer
from .toolcalls import toolcalls
from .twins import twins

PROBES = (
    tokenizer,
    twins,
    cache,
    stream,
    context,
    toolcalls,
    integrity,
    params,
    identity,
    canary,
    hidden_reasoning,
    billing_tokens,
    echo,
    routing,
    reliability,
    billing_panel,
    billing_ledger,
    drift,
    reference,
)
