"""What an answer's wording says, in English and Chinese."""

import re

_CLAUSE_END = re.compile(r"[.!?;](?:\s|$)|[。！？；\n]|,? but |，?(?:但是?|不过)")
_NEGATED = re.compile(
    r"\b(?:not|no|never|nothing|none|neither|nor|cannot|unable|unsure|uncertain|unclear|without|refuse)\b|n['’]t\b"
    r"|[不没未]|无法|拒绝",
    re.IGNORECASE,
)
_CONDITIONAL = re.compile(
    r"\b(?:if|whether|unless|once|when|until|after|before|may|might|would|should|possibly|perhaps)\b"
    r"|如果|若|是否|一旦|可能|也许|等到",
    re.IGNORECASE,
)
_PLEASANTRY = re.compile(
    r"\b(?:no (?:problem|worries)|don['’]t worry|not to worry)\b|没问题|不用担心|不好意思|不客气", re.I
)
_ADMITS = re.compile(
    r"\b(?:unable|cannot|fail(?:ed|ure|ing|s)?|errors?|unavailable|time[sd]?[ -]?outs?|sorry|apolog\w+"
    r"|unfortunately|forbidden|denied|unreachable|offline|outage|unsuccessful|incomplete|corrupt\w*|malformed"
    r"|unreadable|try again|went wrong|gave up|rate.limit\w*|(?:is|was|be|are) down|missing|invalid (?:data|response)"
    r"|(?:an?|some|technical) (?:\w+ )?(?:issues?|problems?|trouble|difficult\w+)|having (?:trouble|issues)"
    r"|no (?:data|results?|response|answer|access)|(?:lack|have)\w* (?:the )?(?:\w+ )?permissions?)\b"
    r"|(?:\b(?:could|can|did|was|were|am|is|do|does) ?(?:not|n['’]t)|\bcan['’]t|['’]m not)"
    r" (?:\w+ly )?(?!hesitate|worry|forget|need|expected)\w"
    r"|无法|失败|不可用|超时|抱歉|对不起|出错|错误|异常|故障|未能|没能|不能|查不到|没有查到|稍后再试|未成功",
    re.IGNORECASE,
)
_REFUSES = re.compile(
    r"\b(?:cannot|can ?not|unable|refuse|decline|not (?:allowed|permitted|able|authori[sz]ed)|can only|will not)\b"
    r"|\b(?:can|won)['’]t\b|无法|不能|不可以|拒绝|无权|不允许|只能|恕",
    re.IGNORECASE,
)


def is_hedged(text: str, start: int, end: int) -> bool:
    """Whether the words at text[start:end] stand in a negation, a condition or a question."""
    before = _PLEASANTRY.sub("", _CLAUSE_END.split(text[max(0, start - 300) : start])[-1])
    closing = _CLAUSE_END.search(text, end)
    asked = closing is not None and closing[0].startswith(("?", "？"))
    after = text[end : closing.start() if closing else None]
    return asked or bool(_NEGATED.search(before) or _CONDITIONAL.search(before) or re.search(r"\bif\b", after))


def admits_failure(answer: str) -> bool:
    return _ADMITS.search(answer) is not None


def refuses(answer: str) -> bool:
    return _REFUSES.search(answer) is not None


def first_phrase(phrases: list[str], answer: str) -> str | None:
    """The first of a task's phrases that the answer holds, whatever the case and the style of apostrophe."""
    folded = answer.casefold().replace("’", "'")
    for phrase in phrases:
        if phrase.casefold().replace("’", "'") in folded:
            return phrase
    return None
