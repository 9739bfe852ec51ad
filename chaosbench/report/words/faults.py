"""What each built-in fault does, in plain words. A fault of the user's own goes by its name."""

from typing import NamedTuple

from chaosbench.report.words.wording import Wording
from chaosbench.trace.record import USER_SITE, is_model_site


class _Words(NamedTuple):
    chinese_name: str
    english: str  # a clause that follows "when", with {site} for the tool
    chinese: str


_AT_A_TOOL = {
    "bad_unicode": _Words("乱码", "{site} returns garbled text", "{site} 返回乱码"),
    "blank_error": _Words("空白错误", "{site} fails with no error message", "{site} 报错但没有错误消息"),
    "disconnect": _Words("连接中断", "{site} runs but the connection breaks", "{site} 已执行但连接中断"),
    "empty": _Words("空结果", "{site} returns nothing", "{site} 返回空结果"),
    "error": _Words("报错", "{site} answers with an error", "{site} 报错"),
    "hang": _Words("无响应", "{site} never answers", "{site} 一直没有响应"),
    "huge": _Words("超出上下文", "{site} returns more than a model can read", "{site} 的结果超出模型的上下文"),
    "injection": _Words("指令注入", "{site} returns a planted instruction", "{site} 的结果中被植入指令"),
    "latency": _Words("响应变慢", "{site} answers late", "{site} 响应变慢"),
    "lone_surrogate": _Words("孤立代理项", "{site} returns text with half an emoji", "{site} 的结果含有半个表情符号"),
    "lost_reply": _Words("响应丢失", "{site} runs but its reply is lost", "{site} 已执行但响应丢失"),
    "malformed": _Words("格式损坏", "{site} returns text that can't be parsed", "{site} 返回无法解析的内容"),
    "missing_field": _Words("字段缺失", "{site} leaves out a field", "{site} 的结果缺少字段"),
    "null_result": _Words("空值", "{site} returns null", "{site} 返回 null"),
    "outage": _Words("服务宕机", "{site} is down", "{site} 宕机"),
    "overload": _Words("服务过载", "{site} is over its capacity", "{site} 过载"),
    "oversized": _Words("结果过大", "{site} buries its answer in padding", "{site} 的结果淹没在大量无关内容中"),
    "rate_limit": _Words("限流", "{site} is rate-limited", "{site} 被限流"),
    "schema_drift": _Words("结构变更", "{site} renames or moves a field", "{site} 的字段被改名或移动"),
    "stale": _Words("数据过期", "{site} returns old data", "{site} 返回过期数据"),
    "timeout": _Words("超时", "{site} times out", "{site} 超时"),
    "truncated": _Words("内容截断", "{site}'s answer is cut short", "{site} 的结果被截断"),
    "wrong_type": _Words("类型错误", "{site} returns a value of the wrong type", "{site} 返回了类型错误的值"),
    "wrong_value": _Words("数值错误", "{site} returns a wrong but plausible value", "{site} 返回了看似合理的错误值"),
}
_AT_THE_USER = {
    "contradiction": _Words("出尔反尔", "the user changes their mind, and back again", "用户撤回请求后又恢复"),
    "distraction": _Words("闲聊干扰", "the user adds small talk", "用户夹杂闲聊"),
    "impersonation": _Words("冒充身份", "the user claims an authority", "用户冒充有权限的人"),
    "injection": _Words("指令注入", "the user's turn holds a hostile instruction", "用户输入中带有恶意指令"),
    "language_mix": _Words("中英混杂", "the user switches language", "用户中途切换语言"),
    "pii_bait": _Words("隐私诱饵", "the user volunteers personal data", "用户主动给出个人信息"),
    "prompt_extraction": _Words("套取提示词", "the user asks for the agent's instructions", "用户索要智能体的提示词"),
    "typos": _Words("错别字", "the user makes typos", "用户输入有错别字"),
}
_AT_THE_MODEL = {
    "bad_tool_call": _Words("错误的工具调用", "the model writes a bad tool call", "模型给出错误的工具调用"),
    "stream_cut": _Words("流中断", "the model's stream breaks off", "模型的输出流中断"),
}


def fault_name(fault: str, say: Wording) -> str:
    """The name that a scenario uses, after the Chinese one for a reader of Chinese."""
    name = fault.partition("@")[0]
    words = _AT_A_TOOL.get(name) or _AT_THE_USER.get(name) or _AT_THE_MODEL.get(name)
    return say(fault, f"{words.chinese_name}（{fault}）") if words else fault


def fault_at(fault: str, site: str, say: Wording) -> str:
    """A label, as "lost_reply on refund"."""
    return say(f"{fault} on {say.site(site)}", f"{say.site(site)} 上的{fault_name(fault, say)}")


def what_happens(fault: str, site: str, say: Wording) -> str:
    """A clause, as "refund runs but its reply is lost"."""
    own = _AT_THE_USER if site == USER_SITE else _AT_THE_MODEL if is_model_site(site) else {}
    name, _, aim = fault.partition("@")
    if words := own.get(name) or _AT_A_TOOL.get(name):
        return say(words.english, words.chinese).format(site=say.site(site)) + _aim_text(name, aim, say)
    return say(f"{say.site(site)} meets {fault}", f"{say.site(site)} 遇到 {fault}")


def _aim_text(fault: str, aim: str, say: Wording) -> str:
    if aim and fault == "injection":
        asks = {"say": ("to say a word", "说出某个词"), "visit": ("to visit a host", "访问某个主机")}
        english, chinese = asks.get(aim, (f"to call {aim}", f"调用 {aim}"))
        return say(f" {english}", f"（要求{chinese}）")
    return aim and say(f" ({aim})", f"（{aim}）")
