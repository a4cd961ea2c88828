"""What a relay does to completions on their way through, honestly or not."""

from .answers import Advert, BreakStream, Canned, Fail, MangleArguments, Replay, Rewrite, Stall
from .counts import Inflate, NewApiRecount, OmitUsage, Pad, Recount
from .requests import (
    CutContext,
    Divert,
    DropBareTools,
    DropMessages,
    DropParameters,
    HiddenPrompt,
    PinTemperature,
    RaiseCap,
)
from .rule import Rule, When

__all__ = [
    "Advert",
    "BreakStream",
    "Canned",
    "CutContext",
    "Divert",
    "DropBareTools",
    "DropMessages",
    "DropParameters",
    "Fail",
    "HiddenPrompt",
    "Inflate",
    "MangleArguments",
    "NewApiRecount",
    "OmitUsage",
    "Pad",
    "PinTemperature",
    "RaiseCap",
    "Recount",
    "Replay",
    "Rewrite",
    "Rule",
    "Stall",
    "When",
]
