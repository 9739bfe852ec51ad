"""Names a real call's failure by the fault that would imitate it."""

import re

from chaosbench.trace.record import Step

_STATUS = re.compile(r"""(?i)\b(?:status(?:_code)?|code|http|error)["']?[ :=]{1,3}["']?([45]\d\d)\b""").search
_WORDED = {
    "timeout": re.compile(r"(?i)time[sd]?[ _-]?out|deadline|超时").search,
    "rate_limit": re.compile(r"(?i)rate.?limit|resource.?exhausted|too many requests|throttl|限流|过于频繁").search,
    "disconnect": re.compile(
        r"(?i)connect(?:ion|or)? ?(?:error|reset|refused|closed|aborted)|broken ?pipe|disconnect|连接"
        r"|\b(?:Read|RemoteProtocol)Error|ECONN|socket hang up"
    ).search,
}
_BY_STATUS = {408: "timeout", 504: "timeout", 429: "rate_limit"}
_DECLINING_TYPE = re.compile(r"(?:Key|Lookup|Validation)Error\b").match
_DECLINED = re.compile(
    r"(?i)not ?found|no such|invalid|not (?:enough|allowed|available on)|insufficient|must |cannot be|does not|already"
    r"|\b(?:Key|Value|Lookup)Error|不存在|无效|不足"
).search


def status_of(step: Step) -> int | None:
    named = _STATUS(step.output_digest or "")
    return step.status if (step.status or 0) >= 400 else int(named[1]) if named else None


def failing_fault(step: Step) -> str | None:
    """None for a call that was answered, and for a tool that declined a wrong request: that is not noise."""
    if step.ok is not False or step.failure == "blocked":
        return None
    status, text = status_of(step), step.output_digest or ""
    if step.failure in _WORDED:
        return step.failure
    if status in _BY_STATUS:
        return _BY_STATUS[status]
    if status and status < 500:
        return None
    if not status and _DECLINING_TYPE(text):  # its message may quote anything, such as a field named timeout
        return None
    worded = next((fault for fault, search in _WORDED.items() if search(text)), None)
    return worded or (None if not status and _DECLINED(text) else "error")
