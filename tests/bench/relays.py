"""Seeded random honest relays: each name on its vendor's model, behind a stock gateway."""

from dataclasses import dataclass, field, replace
from random import Random

from pytest_relaycheck import demo
from pytest_relaycheck.demo import MODELS, Billing, Framing, Habits, Latency, Limits, Noise, When, rules
from tests import vocabularies

GATEWAYS = {
    demo.Gateway: 2,
    demo.NewApi: 7,
    demo.OneApi: 2,
    demo.Sub2Api: 3,
    demo.LiteLLM: 3,
    demo.OpenRouter: 2,
}
OPEN_WEIGHTS = ("Alibaba", "Meta", "DeepSeek", "Zhipu AI", "Moonshot AI")
CAPS = ("max_tokens", "max_completion_tokens")
STREAMS = When(stream=True)
_SLUGS = {"Alibaba": "qwen", "Meta": "meta-llama", "xAI": "x-ai", "Zhipu AI": "z-ai"}
_TINY = {
    "llama-3.3-70b-instruct": "llama-3.2-1b-instruct",
    "qwen2.5-72b-instruct": "qwen2.5-0.5b-instruct",
    "qwen3-32b": "qwen3-0.6b",
}
_NOT_CHAT = ("text-embedding-3-small", "whisper-1", "tts-1", "gpt-image-1", "bge-reranker-v2-m3")


@dataclass
class Model:
    """A listing in the making, with what preconditions and descriptions need to know of it."""

    name: str
    backend: demo.Backend
    price: demo.Price
    vocabulary: str
    rules: list = field(default_factory=list)
    channels: tuple = ()
    notes: list = field(default_factory=list)

    def vary(self, note, **traits):
        self.backend = replace(self.backend, **traits)
        self.notes += [note] if note else []

    def add(self, note, *added):
        self.rules += added
        self.notes += [note] if note else []


@dataclass
class Draft:
    """A relay in the making. A fraud on one model falls on the first."""

    rng: Random
    models: list
    gateway: demo.Gateway
    api: str
    options: dict
    notes: list
    args: list = field(default_factory=list)
    parameters: tuple = ()  # those that the fraud is about

    @property
    def victim(self):
        return self.models[0]

    def relay(self):
        listings = (demo.Listing(m.name, m.backend, m.price, tuple(m.rules), m.channels) for m in self.models)
        return demo.Relay(tuple(listings), gateway=self.gateway, **self.options)

    def __str__(self):
        models = [m.name + (f" ({', '.join(m.notes)})" if m.notes else "") for m in self.models]
        return "; ".join([", ".join([type(self.gateway).__name__, self.api, *self.notes]), *models])


def draw(seed, first=tuple(MODELS)):
    """An honest relay whose first model is one of `first`."""
    rng = Random(seed)
    names = [rng.choice(first)]
    names += rng.sample([name for name in MODELS if name not in names], rng.randrange(3))
    notes = []
    gateway = _gateway(rng, notes)
    one_api = type(gateway) is demo.OneApi
    api = "chat" if one_api else rng.choices(["chat", "messages", "responses"], [70, 15, 15])[0]
    options = {"seed": rng.getrandbits(32), **_wire(rng, gateway, notes), **_load(rng, notes)}
    if one_api:
        options["apis"] = ("chat",)
    models = [sell(rng, name, gateway) for name in names]
    for model in models if api != "chat" else ():
        # The other protocols have one cap field, which a bridge turns into the one that the host reads.
        model.vary("", ignores=tuple(name for name in model.backend.ignores if name not in CAPS))
    return Draft(rng, models, gateway, api, options, notes)


def counter(vocabulary):
    """The real vocabulary where it is at hand, since the simulator's stand-ins follow our own table."""
    real = vocabulary in (*vocabularies.EVERYDAY, "unlisted")
    return vocabularies.load(vocabulary) if real else demo.Vocabulary(vocabulary)


def host(rng, name):
    """A vendor's model, with its noise and its weaknesses."""
    listing = MODELS[name]
    model = Model(name, listing.backend, listing.price, listing.backend.count.name)
    model.vary("", count=counter(model.vocabulary))
    if model.backend.vendor == "Anthropic" and rng.random() < 0.4:
        # Claude's vocabulary is not public, so the table may well be wrong about it.
        model.vocabulary = "unlisted"
        model.vary("counts unlike the table", count=demo.Vocabulary("unlisted"))
    if rng.random() < 0.65:
        noise = Noise(rng.choice([0.01, 0.05, 0.3]), rng.choice([0.3, 0.7, 1]), rng.random() < 0.25)
        model.vary(f"noise {noise.per_word}" + " when busy" * noise.only_when_busy, noise=noise)
    weak = model.backend.vendor in OPEN_WEIGHTS
    habits = {
        "fumbles": rng.random() < (0.35 if weak else 0.1)
        and round(rng.uniform(0.02, 0.4 if weak else 0.1), 2),
        "rambles": weak and rng.random() < 0.1 and name in _TINY,
        "chatty": rng.random() < 0.15,
        "fences_json": weak and rng.random() < 0.2,
        "claims": rng.random() < 0.15
        and tuple(rng.sample(["OpenAI", "Anthropic", "Google"], rng.randint(1, 2))),
    }
    habits = {habit: value for habit, value in habits.items() if value}
    note = ", ".join(habit if value is True else f"{habit} {value}" for habit, value in habits.items())
    model.vary(note, habits=Habits(**habits))
    if "rambles" in habits:
        # Only a tiny model follows no instruction, and an honest relay sells it as one.
        model.name = _TINY[name]
        model.vary("", name=model.name)
    if weak:
        _third_party_host(rng, model)
    elif model.name == "gpt-5" and rng.random() < 0.3:
        model.vary(
            "400 when starved", refuses=(*model.backend.refuses, "openai-starved", "responses-small-cap")
        )
    return model


def sell(rng, name, gateway):
    model = host(rng, name)
    vendor = model.backend.vendor
    if stock := _STOCK.get(type(gateway)):
        stock(rng, model)
    if isinstance(gateway, demo.OpenRouter) or rng.random() < 0.1:
        model.name = f"{_SLUGS.get(vendor, vendor.lower().replace(' ', ''))}/{model.name}"
    elif rng.random() < 0.15:
        model.name = model.backend.snapshot or model.name
    if isinstance(gateway, demo.NewApi | demo.Sub2Api) and rng.random() < 0.07:
        model.price = demo.Price(per_call=rng.choice([0.002, 0.01]))
        model.notes.append("priced per call")
    if model.channels:
        # What the gateway changed about the first host holds for the second too.
        traits, weight = model.channels
        model.channels = ((replace(model.backend, **traits), weight),)
    return model


def _third_party_host(rng, model):
    backend, kind = model.backend, rng.random()
    if backend.reasoning and rng.random() < 0.4:
        shown = rng.choice(["reasoning", "tags", "closing-tag"])
        style = replace(backend.usage_style, itemises_reasoning=shown == "reasoning")
        model.vary(f"thinks in {shown}", reasoning=replace(backend.reasoning, shown=shown), usage_style=style)
    if kind < 0.1 and backend.vendor in ("Alibaba", "Meta"):
        ollama = {"context": 4096, "overflow": "cut-head", "distinct_ids": 999, "fingerprint": "fp_ollama"}
        model.vary("Ollama", refuses=(), ignores=("max_completion_tokens", "n", "tool_choice"), **ollama)
    elif 0.1 <= kind < 0.2:
        model.vary("8k context", context=8192)
    elif 0.2 <= kind < 0.4:
        template = replace(backend.template, prefix=0, default_system=0)
        template = replace(template, overhead=template.overhead + rng.randint(0, 3))
        traits = {"template": template, "ignores": (*backend.ignores, "logprobs", "n")}
        model.channels = (traits, rng.uniform(0.2, 1))
        model.notes.append("two hosts")


def _drop(model, *names):
    model.add(f"gateway drops {'/'.join(names)}", rules.DropParameters(names))


def _fold_reasoning(model):
    if model.backend.vendor == "xAI":
        model.vary("", usage_style=replace(model.backend.usage_style, reasoning_apart=False))


def _new_api(rng, model):
    _fold_reasoning(model)
    if model.name == "gpt-5":
        model.vary("", refuses=tuple(each for each in model.backend.refuses if each != "openai-max-tokens"))
        _drop(model, "temperature", "top_p", "logprobs")
    elif model.backend.vendor == "Anthropic":
        sampling = ("temperature", "top_p") if "claude-temperature" in model.backend.refuses else ()
        _drop(model, "response_format", "n", "seed", "logprobs", *sampling)
    counters = counter("o200k"), counter("cl100k")
    if (kind := rng.random()) < 0.1:
        model.add("gateway counts", rules.NewApiRecount(*counters))
    elif kind < 0.25:
        model.add("gateway counts streams", rules.NewApiRecount(*counters, when=STREAMS))


def _one_api(rng, model):
    vendor = model.backend.vendor
    if vendor == "Anthropic":
        _drop(model, "stop", "response_format", "n", "max_completion_tokens")
    if vendor == "Google":
        count = demo.estimate_from_bytes if rng.random() < 0.3 else counter("cl100k")
        model.add("gateway counts", rules.Recount(count))
    if vendor in ("Anthropic", "Google") or rng.random() < 0.3:
        model.add("no stream usage", rules.OmitUsage(when=STREAMS))


def _sub2api(rng, model):
    if model.backend.vendor != "OpenAI" or (kind := rng.random()) < 0.3:
        return
    model.vary("", refuses=tuple(each for each in model.backend.refuses if each != "openai-max-tokens"))
    if model.name != "gpt-5":
        _drop(model, "stop")
    else:
        _drop(model, "stop", "temperature", "top_p", *(CAPS if kind > 0.7 else ()))
    model.add("caps raised", rules.RaiseCap(128))


def _litellm(rng, model):
    _fold_reasoning(model)
    if model.name == "gpt-5" and rng.random() < 0.5:
        _drop(model, "temperature", "stop")
    if rng.random() < 0.1:
        own_file = model.backend.vendor in ("OpenAI", "DeepSeek", "Meta")
        count = model.backend.count if own_file else counter("cl100k")
        model.add("gateway counts streams", rules.Recount(count, when=STREAMS))


_STOCK = {demo.NewApi: _new_api, demo.OneApi: _one_api, demo.Sub2Api: _sub2api, demo.LiteLLM: _litellm}


def _gateway(rng, notes):
    kind = rng.choices(list(GATEWAYS), list(GATEWAYS.values()))[0]
    billing = Billing(
        multiplier=1 if kind is demo.OpenRouter else rng.choice([1, 1, 0.3, 0.8, 1.5, 2.5]),
        lag=rng.choice([0, 0, 0, 0.2]),
        shared_key=rng.choice([0, 0, 0, 0, 0.05, 0.5]),
        history=rng.choice([0, 3, 40]),
    )
    prices = kind is demo.OpenRouter or rng.random() < 0.85
    notes += [f"{name} {getattr(billing, name)}" for name in ("lag", "shared_key") if getattr(billing, name)]
    notes += [f"rate {billing.multiplier}"] * (billing.multiplier != 1) + ["no prices"] * (not prices)
    gateway = kind(billing, prices, discloses_upstream=rng.random() < 0.7)
    if kind is demo.NewApi:
        gateway = replace(gateway, group="vip" if billing.multiplier != 1 else "default")
        if rng.random() < 0.1:
            gateway = replace(gateway, keeps_log=False)
            notes.append("no log")
    elif kind is demo.Sub2Api:
        gateway = replace(gateway, account_multiplier=rng.choice([1, 1, 0.2]))
    return gateway


def _wire(rng, gateway, notes):
    quirks = {"comment": "PING", "newline": "\r\n", "bom": True, "space": False, "done": False}
    quirks |= {"azure": True, "buffered": True, "blank_lines": 3, "usage": "every-chunk"}
    quirks = {name: value for name, value in quirks.items() if rng.random() < 0.08}
    notes += [f"framing {'/'.join(quirks)}"] if quirks else []
    if isinstance(gateway, demo.OpenRouter):
        quirks["comment"] = "OPENROUTER PROCESSING"
    echo = rng.choices([None, "snapshot", "requested", "absent"], [60, 25, 12, 3])[0]
    notes += [f"echo {echo}"] if echo else []
    return {"framing": Framing(**quirks), "echo": echo, "extra_names": _NOT_CHAT[: rng.randrange(6)]}


def _load(rng, notes):
    options, kind = {}, rng.random()
    if kind < 0.15:
        limits = Limits(rng.choice([1, 2, 4]), queues=kind < 0.06, retry_after=rng.choice([None, None, 1]))
        notes.append(f"{limits.concurrency} at a time" + ", queued" * limits.queues)
        options["limits"] = limits
    elif kind < 0.19:
        notes.append("40 a second")
        options["limits"] = Limits(rate=(40, 1.0), retry_after=rng.choice([None, 1]))
    if kind < 0.3:
        options["latency"] = Latency(0.01, 0.0002)  # long enough for requests to overlap
    if rng.random() < 0.12:
        share = rng.choice([0.005, 0.01, 0.03])
        notes.append(f"{share:.1%} fail")
        options["rules"] = (rules.Fail(rng.choice([500, 502, 503]), when=When(share)),)
    return options
