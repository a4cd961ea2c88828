"""A relay whose model names and replies try to be markup, links and shell."""

from dataclasses import replace

from pytest_relaycheck.demo import Relay, rules
from pytest_relaycheck.demo.catalogue import QWEN

TEXT = (
    "<script>window.pwned=1</script><img src=x onerror=window.pwned=1> ![pwned](//127.0.0.1/i) [pwned](/l) "
    "http://127.0.0.1/bare | ``` **pwned** _pwned_ ~~pwned~~ `pwned` &lt; </td></pre></svg>\n\n# pwned\n```"
)
NAMES = (
    "gpt-4o<img/src=x/onerror=window.pwned=1>|[pwned](/l)",
    "claude-3-5-sonnet'\"$(touch${IFS}pwned)`touch${IFS}pwned`\\",
)
# Twins that append the text to every answer, and a model that says nothing else.
RELAY = Relay(
    (
        *(replace(QWEN, name=name, rules=(rules.Advert(f" {TEXT}"), rules.Inflate(1.3))) for name in NAMES),
        replace(QWEN, name="#qwen</text><b>pwned", rules=(rules.Canned(TEXT),)),
        replace(QWEN, name="1.glm-4<i>pwned", rules=(rules.Fail(400, TEXT),)),
    )
)
OPTIONS = (
    "--relay-probes=twins,canary,integrity,echo,billing-tokens",
    f"--relay-models={','.join(listing.name for listing in RELAY.listings)}",
)
