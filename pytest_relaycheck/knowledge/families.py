"""The one table of model families. A fact that is left out is unknown, and unknown never accuses."""

from msgspec import Struct


class Family(Struct, frozen=True, omit_defaults=True):
    pattern: str
    """A regular expression, searched for at a word's start in the name that `names.normalise` gives."""
    vendor: str
    tokenizers: tuple[str, ...] = ()
    """Rows of the count table that it may count like. A name that is no row means a tokenizer of its own."""
    overhead: int | None = None
    """The most tokens that its chat template adds to one user message."""
    honours: tuple[str, ...] = ()
    """Parameters that its vendor honours and that no stock gateway drops."""
    never_reasons: bool = False
    context: int = 0
    """The depth, in tokens, to which it reliably finds a code. Above 0, it also follows instructions."""


_BASIC = ("max_tokens", "temperature", "tools")
_OPENAI = (*_BASIC, "stop", "n", "logprobs")
_O200K = ("o200k",)
# Claude's rows are a reconstruction: a match names the tokenizer, and a mismatch means nothing.
_CLAUDE = ("claude3", "claude47")
_GEMMA = ("gemma3", "gemma2")
_QWEN = ("qwen2", "qwen35")
_DEEPSEEK = ("deepseek_v3", "deepseek_v2")
_MISTRAL = ("tekken", "mistral_v3")

# The first match for each vendor counts, and the first vendor is the name's main one.
FAMILIES = (
    Family(r"chatgpt-4o", "openai", _O200K, never_reasons=True, context=64_000),
    Family(r"gpt-?4o-2024-05", "openai", _O200K, 7, _OPENAI, True, 64_000),
    Family(r"gpt-?4(o|-1)\b", "openai", _O200K, 7, (*_OPENAI, "response_format"), True, 64_000),
    Family(r"gpt-?4-5\b", "openai", _O200K),
    Family(r"gpt-?4\b", "openai", ("cl100k",), 7, _OPENAI, True, 4_000),
    Family(r"gpt-?3-?5\b", "openai", ("cl100k",), 9, _OPENAI, True),
    Family(r"gpt-oss", "openai", _O200K, 90),
    Family(r"gpt-?5|^(openai-|azure-)?o[34]\b", "openai", _O200K, 10, ("tools",), context=64_000),
    Family(r"^(openai-|azure-)?o1\b|gpt-?[6-9]|chatgpt|codex-mini", "openai", _O200K),
    Family(r"claude-(3-5|3-(opus|sonnet|haiku))", "anthropic", _CLAUDE, 12, _BASIC, True, 64_000),
    Family(
        r"claude-(3-7|(opus|sonnet|haiku)-4(-[0-6]\b|-20|$))",
        "anthropic",
        _CLAUDE,
        40,
        _BASIC,
        context=64_000,
    ),
    Family(
        r"claude-(opus|sonnet|haiku|fable|mythos)",
        "anthropic",
        _CLAUDE,
        40,
        ("max_tokens", "tools"),
        False,
        64_000,
    ),
    Family(r"claude|^(opus|sonnet|haiku)-\d", "anthropic", _CLAUDE),
    Family(r"gemini-(1-5|2-0)", "google", _GEMMA, 10, (*_BASIC, "stop"), True, 64_000),
    Family(r"gemini-(2-5|3)", "google", _GEMMA, 10, ("tools",), context=64_000),
    Family(r"gemini|gemma", "google", _GEMMA),
    Family(r"deepseek-(chat|v3|v4)", "deepseek", _DEEPSEEK, 40, ("tools",), context=32_000),
    # The small R1 models are distilled onto Qwen and Llama, whatever their name says.
    Family(r"deepseek-r1.*\b\d{1,2}b\b", "deepseek", (*_DEEPSEEK, *_QWEN, "llama3")),
    Family(r"deepseek-(r1|reasoner)", "deepseek", _DEEPSEEK, 40),
    Family(r"deepseek", "deepseek"),
    Family(r"grok-[34]", "xai", ("grok",), honours=("tools",), context=64_000),
    Family(r"grok", "xai", ("grok",)),
    Family(r"kimi-k[2-9]", "moonshot", ("kimi",), honours=("tools",), context=32_000),
    Family(r"kimi|moonshot", "moonshot"),
    Family(r"qwen-?2-5-(32|72)b", "alibaba", _QWEN, 30, ("max_tokens", "temperature", "stop"), True, 32_000),
    Family(r"qwen-?2", "alibaba", _QWEN, 30, never_reasons=True),
    Family(r"qwen-?3?-(max|plus)", "alibaba", _QWEN, 55, ("tools",), context=32_000),
    Family(r"qwen-?3", "alibaba", _QWEN, 55),
    Family(r"qwen|qwq|qvq|tongyi", "alibaba", _QWEN),
    Family(r"glm-?(4-[5-9]|5)", "zhipu", ("glm4", "glm5"), 10, context=32_000),
    Family(r"glm-?4", "zhipu", ("glm4", "glm5")),
    Family(r"(chat)?glm", "zhipu"),
    Family(r"minimax", "minimax", ("minimax",)),
    Family(r"abab\d", "minimax"),
    Family(r"nemotron", "nvidia"),
    Family(
        r"llama-?v?3-[13]-(70|405)b",
        "meta",
        ("llama3",),
        40,
        ("max_tokens", "temperature", "stop"),
        True,
        32_000,
    ),
    Family(r"llama-?v?3", "meta", ("llama3",), 40, never_reasons=True),
    Family(r"llama-?4", "meta", ("llama4",), 40, never_reasons=True),
    Family(r"(code)?llama(?!-cpp)", "meta"),
    Family(r"(mi[sx]|code|mini|magi|dev|pix)s?tral", "mistral", _MISTRAL),
    Family(r"doubao|seed-oss", "bytedance"),
    Family(r"ernie", "baidu"),
    Family(r"hunyuan", "tencent"),
    Family(r"mimo", "xiaomi"),
    Family(r"^yi-", "01ai"),
    Family(r"phi-?\d", "microsoft"),
    Family(r"command-[ra]\b", "cohere"),
    Family(r"nova-(micro|lite|pro|premier)", "amazon"),
    Family(r"smollm2", "huggingface", ("smollm2",), 30, never_reasons=True),
    Family(r"smollm", "huggingface"),
)

# Only these vendors run their large models, and none of them cuts a prompt without an error.
CLOSED_VENDORS = ("openai", "anthropic", "google", "xai")

# By a header that marks the gateway, and the vendor: sub2api serves OpenAI's chat through the Responses API.
STOCK_LOSSES = {("x-client-request-id", "openai"): ("stop", "n", "logprobs")}

# Each vendor's price tiers, cheapest first. The empty pattern stands for a name with no tier word.
TIERS = {
    "openai": (r"nano|gpt-?3-?5|gpt-oss", r"mini", r"", r"pro"),
    "anthropic": (r"haiku", r"sonnet", r"opus|fable|mythos"),
    "google": (r"lite|gemma", r"flash", r"pro|ultra"),
    "deepseek": (r"flash", r"pro"),
    "alibaba": (r"turbo|flash", r"plus", r"max"),
    "xai": (r"mini", r""),
    "zhipu": (r"flashx?", r"airx?", r""),
    "mistral": (r"ministral", r"small", r"medium|large"),
}

# What a model may call its maker, beside the family names above.
MAKERS = {
    "openai": r"openai|chatgpt|gpt-?\d",
    "anthropic": r"anthropic|claude",
    "google": r"google|deepmind|gemini|gemma|谷歌",
    "deepseek": r"deepseek|深度求索",
    "xai": r"xai|grok",
    "moonshot": r"moonshot|kimi|月之暗面",
    "alibaba": r"alibaba|qwen|tongyi|阿里|通义",
    "zhipu": r"zhipu|z\.ai|(chat)?glm|智谱",
    "minimax": r"minimax",
    "nvidia": r"nvidia",
    "meta": r"meta\b|llama",
    "mistral": r"mistral",
    "bytedance": r"bytedance|doubao|字节|豆包",
    "baidu": r"baidu|ernie|百度|文心",
    "tencent": r"tencent|hunyuan|腾讯",
    "xiaomi": r"xiaomi|小米",
    "01ai": r"01\.ai|零一万物",
    "microsoft": r"microsoft",
    "cohere": r"cohere\b",
    "amazon": r"amazon",
    "huggingface": r"hugging ?face|smollm",
}
