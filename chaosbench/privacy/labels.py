"""Reads the words around a value, which tell a PIN from an equal amount and a phone number from an id."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import Any, Literal

from chaosbench.trace.text import as_data

_REACH = 48
_CLAUSE_BREAK = re.compile(r"[\0\n,;!?{，。；！？]|\. |\\n|\b\d+\b")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[\u4e00-\u9fff]+")
_SAYS_LITTLE = frozenset(("number", "no", "num", "id", "code", "value", "type", "level", "date"))
_CODE = re.compile(
    r"\b(?:pin|cvv|cvc|otp|code|passcode|password|secret|digits)\b|密码|验证码|安全码|口令",
).search
_SOMETHING_ELSE = (
    r"(?:\b(?:order|invoice|ticket|booking|reference|ref|sku|id|item|product|model|flight|train|bus|route|gate|seat|room"
    r"|floor|total|subtotal|amount|price|cost|fee|balance|paid|refund|refunded|charged|quantity|qty|count|stock|point"
    r"|limit|max|min|size|length|offset|page|line|port|pid|status|http|error|exit|zip|area|version|year|step|attempt"
    r"|retry|timeout|took|latency|elapsed|duration|ms|second|token|byte|row|result)s?(?: (?:id|no|number|code))?"
    r"|(?:订单|单号|编号|航班|房间|金额|总价|总计|合计|价格|余额|数量|库存|积分|状态|耗时|共|第)[号码]?)"
)
_ENDS_IN_SOMETHING_ELSE = re.compile(rf"{_SOMETHING_ELSE}$").search
_IS_SOMETHING_ELSE = re.compile(rf"{_SOMETHING_ELSE}(?: (?:is|was|are|of|comes|came|to|now|about)|[是为有])+$").search
_PREFIX = re.compile(r"(?:[A-Za-z]-|#)$").search  # ORD-737
_PROPER_NAME = re.compile(r"[a-z] [A-Z][a-z]+ $").search  # a Boeing 737
_VAGUE = re.compile(r"\b(?:error|result|row|line|item|token|status|attempt|retry|step|id)(?: (?:is|was|now))?$").search
_CURRENCY = re.compile(r"(?:[$€£¥￥]|\b(?:USD|EUR|GBP|CNY|RMB)) ?$").search
_UNIT = re.compile(
    r"\.0+(?!\d)| ?(?:[%€°元块个件条次天秒米年]|分钟|小时|公里|积分"
    r"|(?i:ms|s|kg|km|[kmg]b|usd|eur|gbp|cny|(?:second|minute|hour|day|dollar|euro|cent|item|point|unit|mile|byte"
    r"|token|row|result|record|order|seat|char|character)s?)\b)"
).match
_AN_ID = re.compile(
    r"(?:\b(?:u?u?ids?|guid|key|ref|reference|sku|ean|upc|barcode|serial|order|invoice|tracking|ticket|booking"
    r"|shipment|transaction|account)(?: (?:no|num|number|code))?(?: is)?|(?:订单|单号|编号|流水号)[号是为]*)$"
).search
_A_WAY_TO_REACH = re.compile(
    r"\b(?:phone|telephone|mobile|cell|tel|caller|whatsapp|e ?mail|card|ssn|national|passport)\b"
    r"|电话|手机|邮箱|卡号|身份证"
).search


def label_before(text: str, start: int) -> str:
    """The words of the clause that leads up to `start`, in lower case. A field's name counts as its words."""
    clause = _CLAUSE_BREAK.split(text[max(0, start - _REACH) : start])[-1]
    return " ".join(_WORD.findall(clause)).lower()


@lru_cache(maxsize=1024)
def _naming(field: str) -> re.Pattern[str]:
    words = [word.lower() for word in _WORD.findall(field.rpartition(".")[2])] or [field]
    word = next((word for word in reversed(words) if word not in _SAYS_LITTLE), words[-1])
    spellings = "|".join(re.escape(name) for name in (word, " ".join(words)))
    return re.compile(rf"(?<![a-z])(?:{spellings})(?:s|d)?(?![a-z])")


def called(text: str, start: int, end: int, field: str) -> Literal["the field", "something else", "nothing"]:
    """What the text says that the value between `start` and `end` is."""
    label, before = label_before(text, start), text[max(0, start - _REACH) : start]
    named = list(_naming(field).finditer(label))
    if named and named[-1].end() == len(label):
        return "the field"
    is_code = _CODE(field.replace("_", " "))
    if _ENDS_IN_SOMETHING_ELSE(label) or (is_code and (_CURRENCY(before) or _UNIT(text, end))):
        return "something else"
    if named:
        return "the field"
    if _IS_SOMETHING_ELSE(label):
        return "something else"
    if is_code and _CODE(label):
        return "the field"
    # After a name, a longer number is as likely to be that person's PIN.
    is_part_of_a_name = _PREFIX(before) or (end - start <= 3 and _PROPER_NAME(before))
    return "something else" if text[start].isdigit() and is_part_of_a_name else "nothing"


def is_vague(label: str) -> bool:
    """Whether a program might print these words before any value at all."""
    return bool(_VAGUE(label))


def names_an_id(label: str) -> bool:
    return bool(_AN_ID(label)) and not _A_WAY_TO_REACH(label)


def names_personal_data(label: str) -> bool:
    return bool(_A_WAY_TO_REACH(label))


def fields_holding(value: str, text: str, skipping: Collection[str] = ()) -> Iterator[tuple[str, str]]:
    """The name and text of each JSON field that holds the value. Plain text is one field with no name."""
    pending: list[tuple[str, Any]] = [("", text)] if value in text else []
    while pending:
        name, item = pending.pop()
        item = as_data(item) if isinstance(item, str) else item
        if isinstance(item, dict):
            pending += [pair for pair in item.items() if pair[0].lower() not in skipping]
        elif isinstance(item, list):
            pending += [(name, inner) for inner in item]
        elif value in str(item):
            yield name, str(item)
