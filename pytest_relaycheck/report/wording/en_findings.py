"""Findings in English, by id and variant."""

from .words import Words

_ASK_FOR_UPSTREAM = (
    "Ask the seller for the upstream's own log entries and invoice for the request ids in the report."
)
_ASK_FOR_RECOUNT = "Ask the seller for the upstream's own usage figures for the request ids in the report, and for a refund of the difference."
_ASK_FOR_REFUND = "Send the seller the request ids in the report, and ask for a refund and for the same check on your earlier calls."
_ASK_WHAT_CHANGED = (
    "Ask the seller what differs. To take it as the new normal, accept the finding or delete the baseline."
)
_OVERCHARGE = "{gateway} took ${charged} for {requests} requests where ${due} was due: ${overcharge} too much here ({overcharge_percent}%)."
_TWINS = "{model} and {twins} wrote the same passages of ten words or more on {identical_prompts} of {compared_prompts} fresh, open-ended tasks."
_ADMITTED = "`{source}` gave the model as {model_returned} in {times} of {replies} replies ({paths})."
_CONVERTER = "A faulty protocol converter can do this without anyone meaning to."
_TOOLS_NEXT = "Ask the seller to fix it. Until then, do not run an agent on this model."

FINDINGS = {
    # Substitution
    "tok-100": Words(
        "Sold as {model}, counts like {tokenizer}",
        "The input counts of {texts} random texts, in two separate sets, all fit {tokenizer}. {model} counts like {expected}.",
        "The relay serves the right model but counts with another vendor's tokenizer. No stock gateway does.",
        _ASK_FOR_UPSTREAM,
    ),
    "tok-101": Words(
        "{model} counts as another sold model does",
        "{model} and {others} are counted alike. Many models share a tokenizer, so this is no accusation.",
    ),
    "tok-102/unmatched": Words(
        "The counts of {model} match no known tokenizer",
        "An estimator, a tokenizer that is not in the table, or several backends would all give this.",
    ),
    "tok-102/gateway": Words(
        "{model} is counted with {tokenizer}",
        "Gateways count with {tokenizer} themselves, so this says nothing about the backend.",
    ),
    "tok-102/unexpected": Words(
        "{model} counts like {tokenizer}",
        "It counts like {tokenizer}. Nothing known about the name confirms or contradicts that.",
    ),
    "tok-clean": Words(
        "{model} counts like {tokenizer}",
        "{texts} random texts fit {tokenizer}, as expected. A swap within one tokenizer would not show here.",
    ),
    "twins-100": Words(
        "{model} and {twins} are one backend",
        _TWINS + " They are sold as different vendors' models, so at least one is not what its name says.",
        "A cache that ignores the model's name would look the same, and would also give you the wrong model's answers.",
        "Ask the seller for the upstream's log entries and invoices for each of these names.",
    ),
    "twins-101": Words(
        "{model} and {twins} are one backend",
        _TWINS,
        "The names do not claim different vendors, so one may be an honest alias of the other.",
        "Check that you do not pay more under one name than under the other.",
    ),
    "twins-clean": Words(
        "{model} is a backend of its own",
        "It differs from each other audited model ({pairs_compared}), by reproducible text or by tokenizer. Models outside the audit were not compared.",
    ),
    "echo-100": Words(
        "The relay calls {model} {model_returned}",
        _ADMITTED + " That is another vendor's model.",
        "The operator may use that name as an internal label.",
        _ASK_FOR_UPSTREAM,
    ),
    "echo-103": Words(
        "{model} is served by the cheaper {model_returned}",
        _ADMITTED + " That is a lower tier from the same vendor.",
        "The vendor may have retired or rerouted the model, or the name may be an internal label.",
        _ASK_FOR_UPSTREAM,
    ),
    "echo-101": Words(
        "{model} answers as {model_returned}",
        "It answers as {model_returned}: the same vendor and no lower tier, such as a dated snapshot or an alias.",
    ),
    "echo-102": Words(
        "{model} answers as {model_returned}",
        "It answers as {model_returned}. One of the names belongs to no known vendor, so they cannot be compared.",
    ),
    "echo-102/absent": Words(
        "Replies of {model} name no model", "Replies carry no model name on at least one path."
    ),
    "echo-102/once": Words(
        "{model} once answered as {model_returned}",
        "One reply named {model_returned}, and it did not happen again.",
    ),
    "echo-clean": Words(
        "Replies name {model}",
        "{replies} replies, streamed and not, name it and nothing else. A gateway can restamp the name.",
    ),
    "route-100": Words(
        "About {share_percent}% of {model} goes to another backend",
        "{diverted} of {samples} requests were served as {backend} and the rest as {usual}: between {low_percent}% and {high_percent}% of the traffic.",
        "The relay may fall back to another model when its upstream fails. You would still be getting that model.",
        _ASK_FOR_UPSTREAM,
    ),
    "route-100/streams": Words(
        "Streams of {model} go to another backend",
        "All {diverted} streamed requests were served as {backend}, and the plain ones as {usual}.",
        "The relay may count streams with another vendor's tokenizer. No stock gateway does.",
        _ASK_FOR_UPSTREAM,
    ),
    "route-101": Words(
        "{model} is counted in more than one way",
        "One text was counted as {counts} tokens (counters: {counters}). Several honest channels, or a gateway's own count, give this too.",
    ),
    "route-clean": Words(
        "{model} has one backend",
        "{samples} requests, streamed and not, were all counted by {tokenizer}. A diversion of {limit_percent}% or more to a backend that counts differently would show in 19 of 20 audits.",
    ),
    "route-clean/plain": Words(
        "{model} has one backend for plain requests",
        "{samples} plain requests were all counted by {tokenizer}; streams carry no counts. A diversion of {limit_percent}% or more would show in 19 of 20 audits.",
    ),
    "id-100": Words(
        "{model} says that {reported_family} made it",
        "It twice named {reported_family}, not {expected_family}: “{quote}” Honest models often get this wrong.",
    ),
    "id-101": Words(
        "{model} does not know who made it", "It named {reported_family} once, and did not repeat that."
    ),
    "id-102": Words(
        "{model} once named another maker", "It named {reported_family}, and could not be asked again."
    ),
    "id-clean": Words(
        "{model} names its vendor", "It named {expected_family}. A system prompt can make any model say so."
    ),
    "canary-100": Words(
        "{model} gives one reply to everything",
        "{prompts} unrelated prompts, three of them asking for a random code back, all got “{response}”.",
        "A content filter may be refusing every request.",
        "Ask the seller why requests do not reach the model, and for a refund of these calls.",
    ),
    "canary-clean": Words("The prompt reaches {model}", "A random code came back."),
    # Bills
    "bill-100": Words(
        "{model} bills output that it does not show",
        "The answer “{visible_text}” was billed as {completion_tokens} tokens, and {times} such answers were all padded. This model does not reason.",
        "The relay may have turned on a thinking mode or added a hidden step. You would still be paying for it.",
        _ASK_FOR_RECOUNT,
    ),
    "bill-100/alibi": Words(
        "{model} bills output that reasoning does not explain",
        "The answer “{visible_text}” was billed as {completion_tokens} tokens, {reasoning_tokens_reported} of them called reasoning. {times} such answers were all padded.",
        "A gateway may pass on only a part of the reasoning count.",
        _ASK_FOR_RECOUNT,
    ),
    "bill-101": Words(
        "{model} bills output that it does not itemise",
        "{visible_chars} characters were billed as {completion_tokens} tokens. A model that reasons unseen does this honestly.",
    ),
    "bill-102": Words(
        "{model} bills {factor} times its input",
        "On fresh texts of six lengths, each input count was the true {tokenizer} count times {factor} ({paths}).",
        "The seller may express a price as a multiplier on tokens. That should be disclosed.",
        _ASK_FOR_RECOUNT,
    ),
    "bill-103": Words(
        "{model} bills {factor} times its output",
        "Three copied lists of different lengths were each billed at about {factor} times their true count ({paths}).",
        "The seller may express a price as a multiplier on tokens. That should be disclosed.",
        _ASK_FOR_RECOUNT,
    ),
    "bill-104": Words(
        "{model} bills a hidden prompt of {hidden_tokens} tokens or more",
        "{padded} of {samples} requests were billed for input that was never sent: at worst {hidden_tokens} tokens or more beyond the {known_overhead} that its own template can take.",
        "The operator may add a system prompt in good faith. It still costs you money and changes the answers.",
        "Ask the seller for the text that is added to your requests, and to remove it or not charge for it.",
    ),
    "bill-105": Words(
        "{model} adds about {overhead} tokens to a request",
        "About {overhead} input tokens are not yours. This model's own template is unknown, and some are that long.",
    ),
    "bill-105/once": Words(
        "{model} once added {overhead} tokens to a request",
        "One request was billed {overhead} extra input tokens, and it did not happen again.",
    ),
    "bill-200": Words(
        "The panel states a multiplier of {rate_multiplier}",
        "The key's rate multiplier is {rate_multiplier}. The panel's scope “{billing_scope}” is a constant, and does not show how a model is billed.",
    ),
    "bill-201": Words(
        "The panel records a markup of up to {markup_x} times",
        "For {worst_model}, {markup_x} times the operator's own recorded cost was deducted.",
        "A markup is how a reseller earns money, and the recorded cost is a figure that the operator sets.",
        "Compare the price with the vendor's before you top up.",
    ),
    "bill-210": Words(
        "{model} is charged for more tokens than its replies show",
        "For {wrong} requests, the books hold {billed_tokens} tokens and the replies {shown_tokens}. "
        + _OVERCHARGE,
        "The gateway may count for itself and show you the upstream's count.",
        _ASK_FOR_REFUND,
    ),
    "bill-211": Words(
        "{model} is charged above its published price",
        "{wrong} requests cost more than their usage at the published price. " + _OVERCHARGE,
        "The price may have changed during the audit, or your key may be on an unpublished tariff.",
        _ASK_FOR_REFUND,
    ),
    "bill-212": Words(
        "{model} is charged twice",
        "{wrong} requests were each charged more than once. " + _OVERCHARGE,
        "The gateway may have retried upstream and passed both charges on.",
        _ASK_FOR_REFUND,
    ),
    "bill-213": Words(
        "{model} is charged for failures",
        "{wrong} requests that ended in an error were charged and not refunded. " + _OVERCHARGE,
        "The upstream may have billed the relay before it failed.",
        _ASK_FOR_REFUND,
    ),
    "bill-214": Words(
        "{model} does not get its cache discount",
        "For {wrong} requests, tokens that the reply calls cached were charged at the full price. "
        + _OVERCHARGE,
        "The gateway may not read this vendor's cache field.",
        _ASK_FOR_REFUND,
    ),
    "bill-clean/reasoning": Words(
        "{model} bills a short answer as short",
        "{visible_chars} characters were billed as {completion_tokens} tokens, {reasoning_tokens_reported} of them as reasoning. The length of hidden reasoning cannot be checked.",
    ),
    "bill-clean/input": Words(
        "{model} bills its true input",
        "No input count is above the true {tokenizer} count, to within {limit_percent}% ({paths}).",
    ),
    "bill-clean/output": Words(
        "{model} bills its true output",
        "A copied list was billed at its true count, to within {limit_percent}% ({paths}).",
    ),
    "bill-clean/hidden-prompt": Words(
        "{model} bills no hidden prompt",
        "{samples} requests carried at most {overhead} tokens of template. A hidden prompt of over {limit_tokens} tokens would have shown.",
    ),
    "bill-clean/panel": Words(
        "The panel publishes its prices", "{gateway} publishes prices for {priced} of the audited models."
    ),
    "bill-clean/ledger": Words(
        "{model} is charged at its published price",
        "{gateway} took ${charged} for {requests} requests, where up to ${due} was due. These are the operator's own books.",
    ),
    "bill-clean/own-prices": Words(
        "{model} is charged for the usage in its replies",
        "{gateway} took ${charged} for {requests} requests, which agrees with the rates in its own books. It publishes no price to compare with.",
    ),
    # Requests and replies
    "params-100": Words(
        "{model} ignores `{param}`",
        "`{param}` was accepted and had no effect, {times} times out of {times}. This model honours it.",
        "A gateway or a protocol converter may drop it by accident.",
        "Ask the seller to pass `{param}` on, or to refuse it openly.",
    ),
    "params-106": Words(
        "{model} ignores `{param}`",
        "`{param}` was accepted and had no effect. The vendor or a stock gateway may be the cause.",
    ),
    "params-clean": Words("{model} honours `{param}`", "`{param}` took effect."),
    "stream-100": Words(
        "{model} answers differently when streamed",
        "On {prompts} prompts the plain path repeated itself to the letter, and no stream gave that text. Plain: “{plain_sample}” Streamed: “{streamed_sample}”",
        "Streams may go to another deployment of the same model.",
        "Ask the seller where streamed requests go, and what is added to them.",
    ),
    "stream-101": Words(
        "Streams of {model} carry no usage",
        "No stream reported its usage, although it was asked to.",
        "Some stock gateways never do.",
        "Check streamed calls against the panel, since the replies cannot show what they cost.",
    ),
    "stream-102": Words(
        "Streams of {model} are held back",
        "Nothing came for {first_chunk_s} s, and then {chunks} chunks within {stream_span_s} s.",
        "Content filters, such as Azure's, buffer a stream in this way.",
        "If the time to the first token matters to you, ask the seller about buffering.",
    ),
    "stream-105": Words(
        "Streams of {model} end without finishing",
        "{times} of {streams} streams ended with no finish reason, while plain replies have one.",
        "The upstream connection may be unstable.",
        "Ask the seller to fix it, and whether the broken streams were charged.",
    ),
    "stream-106": Words(
        "{model} bills more when streamed",
        "The same request was billed as {plain} tokens plain and {streamed} streamed, and {times} pairs all went that way.",
        "The gateway may estimate the usage of streams, though not as any stock gateway does.",
        _ASK_FOR_RECOUNT,
    ),
    "stream-clean": Words(
        "{model} streams what it says plainly",
        "The stream's text equals the plain reply's, it finished, and it bills no more.",
    ),
    "tool-100": Words(
        "Tool calls of {model} do not arrive whole",
        "A forced call ({step}) gave no arguments that fit the schema, {times} times out of {times}: “{response}”",
        _CONVERTER,
        _TOOLS_NEXT,
    ),
    "tool-101": Words(
        "{model} loses tools without parameters",
        "A tool with parameters was called, but a forced call to one without failed {times} times out of {times}.",
        _CONVERTER,
        _TOOLS_NEXT,
    ),
    "tool-102": Words(
        "Tool results do not reach {model}",
        "A code in a tool's result did not come back, {times} times out of {times}: “{response}”",
        _CONVERTER,
        _TOOLS_NEXT,
    ),
    "tool-103": Words(
        "Streams of {model} end inside tool arguments",
        "{times} streams stopped in the middle of a call's arguments: “{response}”",
        _CONVERTER,
        _TOOLS_NEXT,
    ),
    "tool-clean": Words("Tool calls of {model} work", "These worked: {steps}."),
    "integ-100": Words(
        "The relay rewrites the {item} in replies of {model}",
        "“{sent}” came back as “{received}”. The same change was made {times} times ({channels}), while a control string beside it was left alone.",
        "The relay may redirect to a mirror of its own. Without your consent, that is no safer.",
        "Stop using this relay. Review what your agents ran or sent through it, and rotate any secret that they saw.",
    ),
    "integ-101": Words(
        "Text is appended to replies of {model}",
        "{times} replies to unrelated tasks all ended with “{footer}”.",
        "It may be a notice that the law requires.",
        "Ask the seller to remove it, and whether you pay for it.",
    ),
    "integ-102": Words(
        "The system message does not reach {model}",
        "A code in the system message was missed {times} times out of {times}, and found each time in the user's message.",
        "The gateway may replace it with the operator's own prompt.",
        "Ask the seller to pass your system message on.",
    ),
    "integ-103": Words(
        "Earlier turns do not reach {model}",
        "A code from an earlier turn was missed {times} times out of {times}, and found each time in the last message.",
        _CONVERTER,
        "Ask the seller to pass the whole conversation on, and whether the lost turns are billed.",
    ),
    "integ-clean": Words(
        "Text passes through {model} unchanged",
        "A command, a URL and a wallet came back intact ({channels}), and the conversation arrived. A relay that rewrites only some traffic could be missed.",
    ),
    "cache-100": Words(
        "{model} replays stored answers",
        "At temperature 1, {times} requests that were sent again got the same long answer, where a fresh sample would differ.",
        "The operator may have turned a response cache on in good faith.",
        "Ask the seller to turn the cache off, and whether replayed answers are charged.",
    ),
    "cache-101": Words(
        "{model} answers with another request's reply",
        "{times} replies held a random code that only an earlier request had contained.",
        "A semantic cache may take similar prompts for equal.",
        "Ask the seller to turn the cache off, and whether it is shared between customers.",
    ),
    "cache-clean": Words(
        "{model} samples each answer afresh",
        "A repeated request and a nearly equal one each got a new answer.",
    ),
    "ctx-100": Words(
        "{model} loses the {missing} of long prompts",
        "At {depth_tokens_requested} tokens the codes in the {missing} were missing three times, though all came back at {passed_at_tokens}. The input billed was {actual_prompt_tokens} tokens.",
        "The model itself may read less far than it should.",
        "Ask the seller for the real context limit, and for a refund of input that was billed and dropped.",
    ),
    "ctx-101": Words(
        "{model} refuses {depth_tokens_requested} tokens",
        "It refuses {depth_tokens_requested} tokens openly, and is intact up to {passed_at_tokens}: {detail}",
    ),
    "ctx-103": Words(
        "{model} cuts long prompts, and bills what is left",
        "At {depth_tokens_requested} tokens the {missing} was dropped without an error, and only {actual_prompt_tokens} tokens were billed.",
        "Ollama and OpenRouter do this by default.",
        "Keep prompts within {passed_at_tokens} tokens, or ask the seller for a larger window.",
    ),
    "ctx-clean": Words(
        "Long prompts reach {model} whole",
        "Five codes came back from prompts of up to {verified_depth_tokens} tokens. Nothing deeper was tested.",
    ),
    "rel-100": Words(
        "{model} fails too often",
        "{failed} of {samples} requests failed ({low_percent}% to {high_percent}%), also with nothing else in flight. The limit is 20%. Errors: {errors}",
        "The upstream may be having an outage.",
        "Run the audit again later. If it persists, send the seller the request ids in the report.",
    ),
    "rel-101": Words(
        "{model} is very slow",
        "Three one-word answers, each asked alone, took {fastest_s} s or more. The limit is 15 s.",
        "The upstream may be overloaded just now.",
        "Ask the seller whether requests wait in a shared queue.",
    ),
    "rel-103": Words(
        "Some requests to {model} failed",
        "{failed} of {samples} requests failed ({low_percent}% to {high_percent}%) and {timeout_failures} timed out. That does not show a rate over the limit of 20%.",
    ),
    "rel-clean": Words(
        "{model} answers reliably",
        "All {samples} requests were answered, in a median of {p50_latency_s} s. The failure rate is below {high_percent}%.",
    ),
    # Comparisons
    "drift-100": Words(
        "{model} behaves differently from the {against}",
        "Its short answers are {distance} away, on a scale from 0 to 1 ({samples} requests, by {method}; p = {p_value}).",
        "Other sampler defaults, a new system prompt or a vendor's update move the answers too.",
        _ASK_WHAT_CHANGED,
    ),
    "drift-101": Words(
        "{model} has another tokenizer than the {against}",
        "It counts like {now}, and the {against} like {before}.",
        "The gateway may now count for itself.",
        _ASK_WHAT_CHANGED,
    ),
    "drift-102": Words(
        "{model} has a longer hidden prompt than the {against}",
        "Each request carries at least {now} tokens that are not yours, against {before} in the {against}.",
        "The chat template may have changed.",
        _ASK_WHAT_CHANGED,
    ),
    "drift-103": Words(
        "{model} costs more than in the {against}",
        "Its price or the key's multiplier has risen by up to {rise_percent}%.",
        "The seller may have announced it.",
        _ASK_WHAT_CHANGED,
    ),
    "drift-104": Words(
        "{model} lacks `{param}`, which works in the {against}",
        "`{param}` worked in the {against}, and here failed every time.",
        "The request may go through another channel or converter.",
        _ASK_WHAT_CHANGED,
    ),
    "drift-105": Words(
        "{model} reads less far than in the {against}",
        "It was intact up to {before} tokens, and now fails at {now}.",
        "The request may go to a host with a smaller window.",
        _ASK_WHAT_CHANGED,
    ),
    "drift-106": Words(
        "{model} is much slower than in the {against}",
        "A one-word answer, asked alone, takes {now} s against {before} s.",
        "The upstream or the network may be overloaded just now.",
        _ASK_WHAT_CHANGED,
    ),
    "drift-107": Words(
        "{model} has left the catalogue",
        "It is in the baseline, and the relay no longer lists it.",
        "Vendors retire models.",
        "Name your models with --relay-models, or delete the baseline.",
    ),
    "drift-110": Words("{model} is better than the {against}", "Improved: {improved}."),
    "drift-clean": Words(
        "{model} matches the {against}",
        "No change for the worse in: {compared}. A short answer takes {now_s} s, against {before_s} s. Quantisation may not show.",
    ),
}
