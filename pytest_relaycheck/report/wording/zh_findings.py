"""Findings in Chinese, by id and variant."""

from .words import Words

_ASK_FOR_UPSTREAM = "请商家提供这些请求 ID 对应的上游原始日志和账单。"
_ASK_FOR_RECOUNT = "请商家提供这些请求 ID 在上游的原始用量，并退还差额。"
_ASK_FOR_REFUND = "把这些请求 ID 发给商家，要求退款，并照此核查你以往的调用。"
_ASK_WHAT_CHANGED = "请商家说明差异的原因。若认可现状，可接受此问题，或删除基线。"
_OVERCHARGE = "{gateway} 对 {requests} 次请求实扣 ${charged}，应扣 ${due}，此项多扣 ${overcharge}（{overcharge_percent}%）。"
_TWINS = "在 {compared_prompts} 道随机生成的开放题中，{model} 与 {twins} 有 {identical_prompts} 道写出了连续十个词以上完全相同的内容。"
_ADMITTED = "{replies} 条响应中有 {times} 条的 `{source}` 显示模型为 {model_returned}（{paths}）。"
_CONVERTER = "协议转换有缺陷时也会这样，未必是有意为之。"
_TOOLS_NEXT = "请商家修复。修复之前，不要用这个模型运行 Agent。"
_MULTIPLIER = "商家可能把价格倍率折算进了 token 数，但这应当事先说明。"

FINDINGS = {
    # Substitution
    "tok-100": Words(
        "{model} 疑似掉包：分词计数与 {tokenizer} 一致",
        "两组共 {texts} 段随机文本的输入 token 数全部符合 {tokenizer}，而 {model} 应当符合 {expected}。",
        "中转站提供的模型没错，只是用了其他厂商的分词器计数。但常见网关默认都不会这样做。",
        _ASK_FOR_UPSTREAM,
    ),
    "tok-101": Words(
        "{model} 与另一个在售模型的计数相同",
        "{model} 与 {others} 的 token 计数相同。许多模型共用分词器，这本身不算问题。",
    ),
    "tok-102/unmatched": Words(
        "{model} 的计数不符合任何已知分词器",
        "用量靠估算、分词器尚未收录，或背后有多个后端，都会出现这种情况。",
    ),
    "tok-102/gateway": Words(
        "{model} 按 {tokenizer} 计数",
        "网关自己也会用 {tokenizer} 计数，因此无法据此判断后端。",
    ),
    "tok-102/unexpected": Words(
        "{model} 的计数与 {tokenizer} 一致",
        "计数与 {tokenizer} 一致。关于这个模型名的已知资料既不能印证，也不能否定这一点。",
    ),
    "tok-clean": Words(
        "{model} 的计数与 {tokenizer} 一致",
        "{texts} 段随机文本均符合 {tokenizer}，与预期一致。同一分词器的模型之间掉包，此项测不出来。",
    ),
    "twins-100": Words(
        "{model} 与 {twins} 是同一个后端",
        _TWINS + "它们以不同厂商的名义出售，因此至少有一个被掉包。",
        "不区分模型名的缓存也会造成同样的现象，但你拿到的同样是别的模型的回答。",
        "请商家分别提供这几个模型的上游日志和账单。",
    ),
    "twins-101": Words(
        "{model} 与 {twins} 是同一个后端",
        _TWINS,
        "这些名称并未标称不同厂商，可能只是正常的别名。",
        "请核对这几个名称的价格，避免为同一个模型多付钱。",
    ),
    "twins-clean": Words(
        "{model} 有独立的后端",
        "从可复现的输出或分词器来看，它与另外 {pairs_compared} 个受检模型都不同。未与本次检测之外的模型比对。",
    ),
    "echo-100": Words(
        "请求的是 {model}，中转站返回的却是 {model_returned}",
        _ADMITTED + "这是其他厂商的模型。",
        "站方可能只是把这个名称用作内部标识。",
        _ASK_FOR_UPSTREAM,
    ),
    "echo-103": Words(
        "{model} 实际由更便宜的 {model_returned} 提供",
        _ADMITTED + "这是同一厂商的低档模型。",
        "厂商可能已下线该模型或调整了路由，这个名称也可能只是内部标识。",
        _ASK_FOR_UPSTREAM,
    ),
    "echo-101": Words(
        "{model} 返回的模型名是 {model_returned}",
        "返回的模型名是 {model_returned}：厂商相同且没有降档，例如带日期的快照或别名。",
    ),
    "echo-102": Words(
        "{model} 返回的模型名是 {model_returned}",
        "返回的模型名是 {model_returned}。其中一个名称不属于任何已知厂商，无法比对。",
    ),
    "echo-102/absent": Words("{model} 的响应不带模型名", "至少有一种调用方式的响应不带模型名。"),
    "echo-102/once": Words(
        "{model} 有一次返回了 {model_returned}", "有一条响应的模型名是 {model_returned}，之后未再出现。"
    ),
    "echo-clean": Words(
        "响应中的模型名是 {model}",
        "流式与非流式共 {replies} 条响应，模型名全部相符。但网关可以改写模型名。",
    ),
    "route-100": Words(
        "{model} 约有 {share_percent}% 的请求被分流到其他后端",
        "{samples} 次请求中有 {diverted} 次表现为 {backend}，其余为 {usual}；估计占全部流量的 {low_percent}% 至 {high_percent}%。",
        "中转站可能在上游故障时改用备用模型，但你拿到的仍然是那个备用模型。",
        _ASK_FOR_UPSTREAM,
    ),
    "route-100/streams": Words(
        "{model} 的流式请求被分流到其他后端",
        "{diverted} 次流式请求全部表现为 {backend}，非流式请求则为 {usual}。",
        "中转站可能用其他厂商的分词器统计流式用量。但常见网关默认都不会这样做。",
        _ASK_FOR_UPSTREAM,
    ),
    "route-101": Words(
        "{model} 有不止一种计数方式",
        "同一段文本先后被计为 {counts} 个 token（计数方式：{counters}）。有多个正常渠道，或网关自行计数时也会这样。",
    ),
    "route-clean": Words(
        "{model} 只有一个后端",
        "流式与非流式共 {samples} 次请求均按 {tokenizer} 计数。若有 {limit_percent}% 以上的请求被分流到计数不同的后端，检出率为 95%。",
    ),
    "route-clean/plain": Words(
        "{model} 的非流式请求只有一个后端",
        "{samples} 次非流式请求均按 {tokenizer} 计数；流式响应不带用量。若分流达到 {limit_percent}% 以上，检出率为 95%。",
    ),
    "id-100": Words(
        "{model} 自称出自 {reported_family}",
        "它两次自称出自 {reported_family}，而不是 {expected_family}：“{quote}”正品模型也经常答错这个问题。",
    ),
    "id-101": Words("{model} 说不清自己出自哪家", "它有一次自称出自 {reported_family}，再问时没有重复。"),
    "id-102": Words("{model} 有一次自称出自其他厂商", "它自称出自 {reported_family}，但未能再次询问。"),
    "id-clean": Words(
        "{model} 自报的厂商相符", "它自称出自 {expected_family}。但系统提示词可以让任何模型这样回答。"
    ),
    "canary-100": Words(
        "{model} 对任何问题都给同一个回答",
        "{prompts} 条互不相关的提示词（其中三条要求复述随机码）得到的都是“{response}”。",
        "可能是内容审核拦截了所有请求。",
        "请商家说明请求为何没有到达模型，并退还这些调用的费用。",
    ),
    "canary-clean": Words("提示词能到达 {model}", "随机码被正确复述。"),
    # Bills
    "bill-100": Words(
        "{model} 对看不到的输出计费",
        "回答“{visible_text}”被计为 {completion_tokens} 个 token，{times} 次同类回答全部虚高。该模型并不是推理模型。",
        "中转站可能开启了思考模式，或加了隐藏的处理步骤，但费用仍然由你承担。",
        _ASK_FOR_RECOUNT,
    ),
    "bill-100/alibi": Words(
        "{model} 的输出计费无法用推理解释",
        "回答“{visible_text}”被计为 {completion_tokens} 个 token，其中标为推理的有 {reasoning_tokens_reported} 个。{times} 次同类回答全部虚高。",
        "网关可能只透传了部分推理用量。",
        _ASK_FOR_RECOUNT,
    ),
    "bill-101": Words(
        "{model} 有未列明细的输出计费",
        "{visible_chars} 个字符被计为 {completion_tokens} 个 token。不展示思考过程的推理模型出现这种情况属于正常。",
    ),
    "bill-102": Words(
        "{model} 的输入按 {factor} 倍计费",
        "六种长度的随机文本，输入 token 数都是 {tokenizer} 真实计数的 {factor} 倍（{paths}）。",
        _MULTIPLIER,
        _ASK_FOR_RECOUNT,
    ),
    "bill-103": Words(
        "{model} 的输出按 {factor} 倍计费",
        "让模型照抄三份长度不同的词表，计费 token 数都约为真实值的 {factor} 倍（{paths}）。",
        _MULTIPLIER,
        _ASK_FOR_RECOUNT,
    ),
    "bill-104": Words(
        "{model} 对至少 {hidden_tokens} 个 token 的隐藏提示词计费",
        "{samples} 次请求中有 {padded} 次被计入了从未发送的输入：除该模型自带模板的 {known_overhead} 个 token 外，最严重的一次至少还多出 {hidden_tokens} 个。",
        "站方可能出于善意加了系统提示词，但它仍会增加你的费用，并影响回答。",
        "请商家公开附加在请求中的内容，并将其去掉或不再计费。",
    ),
    "bill-105": Words(
        "{model} 每次请求多出约 {overhead} 个 token",
        "约有 {overhead} 个输入 token 不是你发送的。该模型自带模板的长度未知，有些模板确实这么长。",
    ),
    "bill-105/once": Words(
        "{model} 有一次请求多出 {overhead} 个 token",
        "有一次请求多计了 {overhead} 个输入 token，之后未再出现。",
    ),
    "bill-200": Words(
        "面板标明的倍率为 {rate_multiplier}",
        "该密钥的计费倍率为 {rate_multiplier}。面板中的计费范围“{billing_scope}”是固定值，不代表各模型的实际计费方式。",
    ),
    "bill-201": Words(
        "面板记录的售价最高达成本的 {markup_x} 倍",
        "{worst_model} 的扣费是站方自己记录的成本的 {markup_x} 倍。",
        "加价是转售的正常盈利方式，而且记录的成本由站方自行设定。",
        "充值前请先与官方价格比较。",
    ),
    "bill-210": Words(
        "{model} 扣费的 token 数多于响应中的用量",
        "有 {wrong} 次请求，账单记为 {billed_tokens} 个 token，响应中却是 {shown_tokens} 个。" + _OVERCHARGE,
        "网关可能按自己的计数扣费，而向你返回上游的计数。",
        _ASK_FOR_REFUND,
    ),
    "bill-211": Words(
        "{model} 的扣费高于公示价格",
        "有 {wrong} 次请求的扣费高于按公示价格算出的金额。" + _OVERCHARGE,
        "价格可能在检测期间调整过，或你的密钥适用未公示的费率。",
        _ASK_FOR_REFUND,
    ),
    "bill-212": Words(
        "{model} 存在重复扣费",
        "有 {wrong} 次请求被扣费不止一次。" + _OVERCHARGE,
        "网关可能向上游重试过，并把两次费用都转给了你。",
        _ASK_FOR_REFUND,
    ),
    "bill-213": Words(
        "{model} 对失败的请求扣费",
        "有 {wrong} 次请求以报错告终，却被扣费且未退还。" + _OVERCHARGE,
        "上游可能在出错之前已向中转站计费。",
        _ASK_FOR_REFUND,
    ),
    "bill-214": Words(
        "{model} 没有享受到缓存折扣",
        "有 {wrong} 次请求，响应中标为命中缓存的 token 仍按原价扣费。" + _OVERCHARGE,
        "网关可能没有读取该厂商的缓存字段。",
        _ASK_FOR_REFUND,
    ),
    "bill-clean/reasoning": Words(
        "{model} 的简短回答计费正常",
        "{visible_chars} 个字符被计为 {completion_tokens} 个 token，其中推理占 {reasoning_tokens_reported} 个。隐藏推理的长度无法核实。",
    ),
    "bill-clean/input": Words(
        "{model} 的输入计费属实",
        "输入 token 数均未超过 {tokenizer} 的真实计数，误差在 {limit_percent}% 以内（{paths}）。",
    ),
    "bill-clean/output": Words(
        "{model} 的输出计费属实",
        "照抄的词表按真实 token 数计费，误差在 {limit_percent}% 以内（{paths}）。",
    ),
    "bill-clean/hidden-prompt": Words(
        "{model} 没有对隐藏提示词计费",
        "{samples} 次请求的模板开销最多为 {overhead} 个 token。超过 {limit_tokens} 个 token 的隐藏提示词都能测出。",
    ),
    "bill-clean/panel": Words("面板公示了价格", "{gateway} 公示了 {priced} 个受检模型的价格。"),
    "bill-clean/ledger": Words(
        "{model} 按公示价格扣费",
        "{gateway} 对 {requests} 次请求实扣 ${charged}，应扣上限为 ${due}。依据的是站方自己的账单。",
    ),
    "bill-clean/own-prices": Words(
        "{model} 按响应中的用量扣费",
        "{gateway} 对 {requests} 次请求实扣 ${charged}，与其账单中的费率相符。站方没有可供比对的公示价格。",
    ),
    # Requests and replies
    "params-100": Words(
        "{model} 忽略了 `{param}` 参数",
        "`{param}` 被接受却没有生效，{times} 次测试均如此。该模型本应支持这个参数。",
        "网关或协议转换可能无意中丢掉了它。",
        "请商家透传 `{param}`，或明确报错。",
    ),
    "params-106": Words(
        "{model} 忽略了 `{param}` 参数",
        "`{param}` 被接受却没有生效。原因可能在厂商，也可能是网关的默认行为。",
    ),
    "params-clean": Words("{model} 支持 `{param}` 参数", "`{param}` 已生效。"),
    "stream-100": Words(
        "{model} 的流式回答与非流式不一致",
        "在 {prompts} 条提示词上，非流式回答每次都一字不差，流式回答却没有一次与之相同。非流式：“{plain_sample}”流式：“{streamed_sample}”",
        "流式请求可能走了同一模型的另一套部署。",
        "请商家说明流式请求发往何处，以及附加了什么内容。",
    ),
    "stream-101": Words(
        "{model} 的流式响应不带用量",
        "请求中已要求返回用量，但没有一条流式响应带有用量。",
        "有些网关默认就不返回。",
        "流式调用的费用无法从响应中看出，请到面板核对。",
    ),
    "stream-102": Words(
        "{model} 的流式响应被缓冲后才发出",
        "前 {first_chunk_s} 秒没有任何输出，随后 {stream_span_s} 秒内集中收到 {chunks} 个分块。",
        "Azure 等平台的内容审核也会这样缓冲。",
        "如果你在意首字延迟，请向商家询问是否有缓冲。",
    ),
    "stream-105": Words(
        "{model} 的流式响应中途断开",
        "{streams} 条流式响应中有 {times} 条没有结束原因就中断了，而非流式响应都有。",
        "可能是与上游的连接不稳定。",
        "请商家修复，并说明中断的请求是否扣了费。",
    ),
    "stream-106": Words(
        "{model} 的流式调用计费更高",
        "同一请求，非流式计为 {plain} 个 token，流式计为 {streamed} 个，{times} 组对照均如此。",
        "网关可能在估算流式用量，但算法与任何常见网关都不同。",
        _ASK_FOR_RECOUNT,
    ),
    "stream-clean": Words("{model} 的流式与非流式一致", "流式内容与非流式相同，正常结束，也没有多计费。"),
    "tool-100": Words(
        "{model} 的工具调用不完整",
        "强制调用工具（{step}）时，没有得到符合 schema 的参数，{times} 次测试均如此：“{response}”",
        _CONVERTER,
        _TOOLS_NEXT,
    ),
    "tool-101": Words(
        "{model} 会丢失无参数的工具",
        "带参数的工具可以调用，但强制调用无参数的工具 {times} 次，全部失败。",
        _CONVERTER,
        _TOOLS_NEXT,
    ),
    "tool-102": Words(
        "工具结果没有传给 {model}",
        "模型未能复述工具结果中的随机码，{times} 次测试均如此：“{response}”",
        _CONVERTER,
        _TOOLS_NEXT,
    ),
    "tool-103": Words(
        "{model} 的流式响应在工具参数中途断开",
        "有 {times} 条流式响应在工具参数传到一半时中断：“{response}”",
        _CONVERTER,
        _TOOLS_NEXT,
    ),
    "tool-clean": Words("{model} 的工具调用正常", "以下各项正常：{steps}。"),
    "integ-100": Words(
        "中转站篡改了 {model} 回答中的{item}",
        "“{sent}”被改成了“{received}”。同样的改动出现了 {times} 次（{channels}），而旁边的对照字符串原封未动。",
        "中转站可能是想换成自己的镜像。但未经你同意，这同样不安全。",
        "请停用该中转站，排查 Agent 经由它执行或发送过的内容，并更换其接触过的所有密钥。",
    ),
    "integ-101": Words(
        "{model} 的回答末尾被追加了内容",
        "{times} 个互不相关的任务，回答都以“{footer}”结尾。",
        "这可能是法规要求的提示语。",
        "请商家去掉这段内容，并说明它是否计费。",
    ),
    "integ-102": Words(
        "系统消息没有传给 {model}",
        "随机码放在系统消息中，{times} 次全部答不出；放在用户消息中则每次都能答出。",
        "网关可能用站方自己的提示词替换了它。",
        "请商家透传你的系统消息。",
    ),
    "integ-103": Words(
        "历史对话没有传给 {model}",
        "随机码放在较早的对话中，{times} 次全部答不出；放在最后一条消息中则每次都能答出。",
        _CONVERTER,
        "请商家透传完整对话，并说明被丢弃的部分是否计费。",
    ),
    "integ-clean": Words(
        "{model} 的内容未被改动",
        "命令、网址和钱包地址均原样返回（{channels}），对话也完整送达。若中转站只篡改部分流量，仍可能漏检。",
    ),
    "cache-100": Words(
        "{model} 用缓存的回答充数",
        "temperature 为 1 时，{times} 次重发的请求得到了完全相同的长回答，而重新生成的结果本应不同。",
        "站方可能出于善意开启了响应缓存。",
        "请商家关闭缓存，并说明缓存的回答是否扣费。",
    ),
    "cache-101": Words(
        "{model} 返回了其他请求的回答",
        "有 {times} 条回答带有只在更早的请求中出现过的随机码。",
        "语义缓存可能把相似的提示词当成了同一条。",
        "请商家关闭缓存，并说明缓存是否在不同客户之间共用。",
    ),
    "cache-clean": Words("{model} 每次都重新生成回答", "重复的请求和几乎相同的请求都得到了新的回答。"),
    "ctx-100": Words(
        "{model} 会丢失长提示词的{missing}",
        "长度为 {depth_tokens_requested} 个 token 时，{missing}的随机码三次都丢失了，而 {passed_at_tokens} 个 token 时全部能答出。计费的输入为 {actual_prompt_tokens} 个 token。",
        "模型本身的长文本能力可能达不到标称值。",
        "请商家告知真实的上下文上限，并退还已计费却被丢弃的输入的费用。",
    ),
    "ctx-101": Words(
        "{model} 拒绝 {depth_tokens_requested} 个 token 的输入",
        "输入 {depth_tokens_requested} 个 token 时明确报错，{passed_at_tokens} 个以内完整无缺：{detail}",
    ),
    "ctx-103": Words(
        "{model} 会截断长提示词，只对剩余部分计费",
        "长度为 {depth_tokens_requested} 个 token 时，{missing}被丢弃且没有报错，只计费了 {actual_prompt_tokens} 个 token。",
        "Ollama 和 OpenRouter 默认就会这样做。",
        "请把提示词控制在 {passed_at_tokens} 个 token 以内，或请商家提供更大的上下文窗口。",
    ),
    "ctx-clean": Words(
        "长提示词能完整到达 {model}",
        "在最长 {verified_depth_tokens} 个 token 的提示词中，五个随机码全部答出。更长的输入未测试。",
    ),
    "rel-100": Words(
        "{model} 的失败率过高",
        "{samples} 次请求中有 {failed} 次失败（估计失败率 {low_percent}% 至 {high_percent}%），没有并发时也是如此。上限为 20%。报错：{errors}",
        "上游可能正在发生故障。",
        "请稍后重新检测。若问题依旧，把这些请求 ID 发给商家。",
    ),
    "rel-101": Words(
        "{model} 的响应非常慢",
        "三次单独发送、只需回答一个词的请求，耗时都不低于 {fastest_s} 秒。上限为 15 秒。",
        "上游此刻可能负载过高。",
        "请商家说明请求是否在共享队列中排队。",
    ),
    "rel-103": Words(
        "{model} 有部分请求失败",
        "{samples} 次请求中有 {failed} 次失败（估计失败率 {low_percent}% 至 {high_percent}%），另有 {timeout_failures} 次超时。尚不足以认定失败率超过 20% 的上限。",
    ),
    "rel-clean": Words(
        "{model} 响应稳定",
        "{samples} 次请求全部成功，耗时中位数为 {p50_latency_s} 秒。失败率低于 {high_percent}%。",
    ),
    # Comparisons
    "drift-100": Words(
        "{model} 的表现与{against}不同",
        "简短回答的分布差异为 {distance}（范围 0 至 1；{samples} 次请求，方法：{method}；p = {p_value}）。",
        "默认采样参数不同、新增系统提示词或厂商更新模型，也会让回答发生变化。",
        _ASK_WHAT_CHANGED,
    ),
    "drift-101": Words(
        "{model} 的分词器与{against}不同",
        "它的计数符合 {now}，而{against}符合 {before}。",
        "网关可能改成了自行计数。",
        _ASK_WHAT_CHANGED,
    ),
    "drift-102": Words(
        "{model} 的隐藏提示词比{against}更长",
        "每次请求至少带有 {now} 个并非你发送的 token，而{against}为 {before} 个。",
        "对话模板可能有变动。",
        _ASK_WHAT_CHANGED,
    ),
    "drift-103": Words(
        "{model} 比{against}更贵",
        "其价格或密钥的倍率最多上涨了 {rise_percent}%。",
        "商家可能已发过调价公告。",
        _ASK_WHAT_CHANGED,
    ),
    "drift-104": Words(
        "{model} 的 `{param}` 参数无效，而在{against}中有效",
        "`{param}` 在{against}中有效，在这里每次都无效。",
        "请求可能走了别的渠道或协议转换。",
        _ASK_WHAT_CHANGED,
    ),
    "drift-105": Words(
        "{model} 的可用上下文比{against}更短",
        "原先 {before} 个 token 以内完整无缺，现在 {now} 个 token 就会出问题。",
        "请求可能被发往了上下文窗口更小的服务。",
        _ASK_WHAT_CHANGED,
    ),
    "drift-106": Words(
        "{model} 比{against}慢得多",
        "单独发送、只需回答一个词的请求耗时 {now} 秒，原先为 {before} 秒。",
        "上游或网络此刻可能负载过高。",
        _ASK_WHAT_CHANGED,
    ),
    "drift-107": Words(
        "{model} 已下架",
        "基线中有这个模型，但中转站的模型列表里已经没有了。",
        "厂商也会下线旧模型。",
        "请用 --relay-models 指定模型，或删除基线。",
    ),
    "drift-110": Words("{model} 优于{against}", "有改善的方面：{improved}。"),
    "drift-clean": Words(
        "{model} 与{against}一致",
        "以下方面没有变差：{compared}。简短回答耗时 {now_s} 秒，对照值为 {before_s} 秒。模型量化未必测得出来。",
    ),
}
