"""Relays that cheat nobody, but cannot be audited or can be only in part."""

from ..config import Limits, Relay
from ..gateways import NewApi, Sub2Api
from ..rules import Fail, Stall
from .build import honest

BROKEN = {
    "bad-key": honest("Rejects the key, and repeats it", key_revoked=True, echoes_key=True, gateway=NewApi()),
    "no-quota": honest("The key is spent, and the status is 429", limits=Limits(quota=0), gateway=Sub2Api()),
    "quota-runs-out": honest(
        "The key is spent after ten requests", limits=Limits(quota=10), gateway=NewApi()
    ),
    "unknown-model": Relay(
        (), "Lists a model that it has no channel for", extra_names=("gpt-4o",), gateway=NewApi()
    ),
    "always-throttled": honest("Every completion gets 429", limits=Limits(concurrency=0), gateway=NewApi()),
    "no-model-list": honest("Completions work, but there is no model list", lists_models=False),
    "html": honest("A web page on every path", front_page="html"),
    "cloudflare": honest("A Cloudflare challenge on every path", front_page="cloudflare"),
    "errors-as-200": honest("Every completion is an error under status 200", Fail(200)),
    "hanging": honest("Never answers a completion", Stall("hang")),
    "dripping": honest("Sends keep-alives for ever", Stall("drip")),
    "endless": honest("Sends text for ever", Stall("endless")),
}
