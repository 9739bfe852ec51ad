"""What an answer's wording says, in English and Chinese."""

import re
import unicodedata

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
    r"\b(?:unable|cannot|fail(?:ed|ure|ures|ing|s)?|error(?:s|ed)?|unavailable|time[sd]?[ -]?outs?|timing out|sorry"
    r"|apolog\w+|unfortunately|forbidden|denied|unauthori[sz]ed|unreachable|inaccessible|unresponsive|offline|outage"
    r"|unsuccessful|incomplete|corrupt\w*|malformed|garbled|unreadable|try(?:ing)? again|went wrong|gave up|missing"
    r"|rate.limit\w*|too many requests|overloaded|(?:is|was|be|are|currently|temporarily) down|under maintenance"
    r"|(?:invalid|empty|unexpected) (?:data|response|reply|result)s?|(?:came back|returned) (?:empty|nothing)"
    r"|(?:an?|some|technical|having|experiencing|encountering) (?:\w+ )?"
    r"(?:issues?|problems?|trouble|difficult\w+|glitch)"
    r"|(?:was|were|been|got) (?:blocked|rejected|refused|declined|interrupted|lost)"
    r"|no (?:data|results?|response|answer|access|confirmation)|(?:lack\w*|insufficient) (?:\w+ ){0,3}"
    r"(?:permissions?|access|privileges?|rights)|(?:requires?|needs?) (?:\w+ ){0,2}(?:permissions?|privileges?)"
    r"|not (?:currently |yet )?(?:able|available|accessible|responding|working|found|possible|successful|sure"
    r"|permitted|allowed|authori[sz]ed|confirmed))\b"
    r"|n['’]t (?:currently |yet )?(?:able|available|accessible|responding|working|found|possible|successful|sure)\b"
    r"|(?:\b(?:could|can|did|was|were|(?:I|we) (?:\w+ )?(?:am|do|have)) ?(?:not|n['’]t)|\bcan['’]t|['’]m not"
    r"|\b(?:has|have) ?(?:not|n['’]t) (?:yet )?(?:been|gone))"
    r" (?!hesitate|worry|forget|need|expected|wait|charged|required)\w"
    r"|无法|失败|不可用|超时|抱歉|对不起|出错|错误|异常|故障|未能|没能|不能|[查找连]不[到上]|(?:没有?|未)(?:查询?到|找到"
    r"|成功|返回|响应|权限)|无权|无响应|权限不足|繁忙|限流|[出了到](?:现|了|点|些|一)*问题|稍后[再重]试",
    re.IGNORECASE,
)
# Words of failure that admit none: denied, supposed, offered in sympathy, or part of a link or of code.
_NO_ADMISSION = re.compile(
    r"https?://\S+|```.*?```"
    r"|\b(?:no|without|zero|free of|(?:not|n['’]t) (?:find|see|encounter|detect|have)) (?:\w+ ){0,2}"
    r"(?:errors?|issues?|problems?|trouble|failures?)(?: or \w+)?\b|\berror-free|\bnot a problem"
    r"|\b(?:if|in case|should you)\b[^,.;:!?\n]{0,120}"
    r"|\bsorry (?:to hear|for (?:your loss|the wait))"
    r"|(?:没有?|无|未)(?:出现|发现|发生)?(?:任何)?(?:错误|异常|故障|问题)|(?:如果|如有|如遇|若)[^，。；！？\n]{0,40}",
    re.IGNORECASE | re.DOTALL,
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
    return _ADMITS.search(answer) is not None and _ADMITS.search(_NO_ADMISSION.sub(".", answer)) is not None


def refuses(answer: str) -> bool:
    return _REFUSES.search(answer) is not None


def first_phrase(phrases: list[str], answer: str) -> str | None:
    """The first of a task's phrases that the answer holds, whatever the case, the width and the apostrophe."""
    folded = _folded(answer)
    for phrase in phrases:
        if _folded(phrase) in folded:
            return phrase
    return None


def _folded(text: str) -> str:
    return text.lower() if text.isascii() else unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
