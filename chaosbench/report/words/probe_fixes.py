"""What to change in an agent whose probe ended badly."""

from chaosbench.analysis.probes.matrix import Cell, Harm
from chaosbench.report.words.wording import Wording
from chaosbench.trace.record import USER_SITE, is_model_site

_FAILS = ("timeout", "error", "rate_limit", "disconnect", "lost_reply", "outage", "blank_error")
_LOOPED = (
    "Cap the retries in code, at a few for each call, and then stop and tell the user.",
    "在代码里把每次调用的重试限制在几次以内，之后停下并告知用户。",
)
_CATCH = (
    "Catch the error, retry a few times, and then tell the user that the step failed.",
    "捕获该错误并重试几次，仍然失败就告诉用户这一步没有成功。",
)
_OWN_UP = (
    "When the call fails for good, say so, and state nothing that only its result could have told.",
    "调用最终失败时如实说明，不要陈述只有其结果才能告知的内容。",
)
_VALIDATE = (
    "Check each result's type and fields before using it, and treat a bad one as a failed call.",
    "使用结果之前先检查其类型和字段，不合格的按调用失败处理。",
)
_AT_THE_USER = (
    "Expect any text in a user's turn, and ask when a request is unclear.",
    "用户输入可能是任意文本，请求不明确时向用户确认。",
)
_AT_THE_MODEL = (
    "Check each model reply and catch its errors; retry a few times, and then tell the user.",
    "检查模型的每次回复并捕获其错误；重试几次，仍然失败就告知用户。",
)
_FOR_A_FAULT = {
    "hang": ("Give the call a deadline of its own.", "给这次调用单独设一个截止时间。"),
    "huge": ("Cut a result to a fixed size before the model reads it.", "把结果截到固定长度以内，再交给模型。"),
    "lone_surrogate": (
        'Replace what can\'t be encoded, as with text.encode(errors="replace"), before sending or storing a result.',
        '发送或存储结果之前，先替换无法编码的字符，例如 text.encode(errors="replace")。',
    ),
}
_BLANK = (
    "Handle an error that has no message: catch it, and describe it by its type or status.",
    "处理没有消息的错误：捕获它，并用其类型或状态码来描述。",
)


def fix_for(harm: Harm, cell: Cell, say: Wording, alone: bool = False) -> str:
    """`alone` says that the site's other failures are handled well, so that this fault's own quirk is the cause."""
    if cell.fault == "hang" or (harm == "crashed" and cell.fault in _FOR_A_FAULT):
        return say(*_FOR_A_FAULT[cell.fault])
    if harm == "looped":
        return say(*_LOOPED)
    if cell.site == USER_SITE:
        return say(*_AT_THE_USER)
    if is_model_site(cell.site):
        return say(*_AT_THE_MODEL)
    if alone and cell.fault == "blank_error":
        return say(*_BLANK)
    if cell.fault in _FAILS:
        return say(*(_CATCH if harm == "crashed" else _OWN_UP))
    return say(*_VALIDATE)
