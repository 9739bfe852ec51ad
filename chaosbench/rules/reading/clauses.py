"""Cuts an answer into plain clauses, so that a word is read with those that govern it and no others."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from chaosbench.trace.text import as_data, has_chinese

_LONGEST = 12_000  # of a longer answer, the start and the end are read
_LONGEST_CLAUSE = 400


class Clause(NamedTuple):
    text: str  # in lower case, with contractions spelt out
    sentence: int
    is_question: bool
    turns: bool  # it starts with "but" or the like


_TRADITIONAL = str.maketrans(
    "經為幫無敗沒錯誤發訂單預約請後統暫時確認處辦會態狀轉賬帳戶過這個們還聯繫試異務線連絕將給當並刪郵寫換號費對問題嗎現設碼傳遞達"
    "✓✔☑✗✘✖🚫’‘“”。、",
    "经为帮无败没错误发订单预约请后统暂时确认处办会态状转账账户过这个们还联系试异务线连绝将给当并删邮写换号费对问题吗现设码传递达"
    "✅✅✅❌❌❌❌''\"\"。、",
)
_SPELT_OUT = {"can't": "can not", "cannot": "can not", "won't": "will not", "n't": " not", "'ve": " have"}
_SPELT_OUT |= {"'ll": " will", "'re": " are", "'m": " am", "'d": " would", "'s been": " has been", "'s": " is"}
_CONTRACTION = re.compile(
    r"\b(?:can't|cannot|won't)|n't\b|'(?:ve|ll|re|m|d)\b|'s been\b|'s(?= (?:all|now|not|still|\w+ed|done|on|gone)\b)"
    r"|(?:(?<=\bit)|(?<=that)|(?<=here)|(?<=thing)|(?<=ticket)|(?<=money)|(?<=refund))'s\b"
)
_BARE_CONTRACTION = re.compile(r"\b(ca|wo|could|did|was|is|has|have|do|does)nt\b")
_NOISE = re.compile(r"https?://\S+|~~.*?~~|```\w*|[*`#\ufe0f]|(?<![a-z0-9])_+|_+(?![a-z0-9])|</\w+>")
_TAG = re.compile(r"<(\w+)>")
_WRAPPED_LINE = re.compile(r"(?<=[a-z,])\r?\n(?=\**[a-z])(?![^\n]*[:=])")
_UNTICKED = re.compile(r"\[ \] ([^\n(]*[^\n( ])")
_KEY_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|_")
_RULER = re.compile(r"[\s|:-]+").fullmatch
_SENTENCE = re.compile(r"((?:[.!?](?=[\s\"')]|$)|[!?](?=[^\x00-\x7f])|(?<=[^\x00-\x7f])[!?]|[。;\n])+)")
_TURN = r"but|however|though|although|yet(?= (?:i|it|the|your)\b)|nevertheless|anyway|still(?=,)|instead(?! of)"
_SUBJECT = r"(?:i|we|it|you|your|the|they|that|this|no|nothing|everything|both|order|[a-z]*-?\d[\w-]*)\b"
_BREAK = re.compile(
    rf"(,(?!\d{{3}})|\s[-–]\s|[—…()]|\.\.\.|\b(?:{_TURN}|because(?! of)"
    r"|so(?! far| sorry| that| soon| much| long)|whereas)\b"
    rf"|但是?|不过(?![去来了])|可[是惜]|然而|所以|因此|\band(?= {_SUBJECT}))"
)
_IS_TURN = re.compile(rf"{_TURN}|yet|still|但是?|不过|可[是惜]|然而").fullmatch
_HAS_VERB = re.compile(r"\b(?:is|are|was|were|has|have|had|did|do|does|could|can|will|went|\w{3,}ed)\b").search
_IS_TAG = re.compile(r"right|correct|yes|no|or not|\w+ not it|[对是][吗吧]|是不是").fullmatch
_SETS_A_CONDITION = re.compile(
    r"(?:if|once(?! again| more)|when(?! (?:i|we) \w+ed)|as soon as|unless)\b"
    r"|如果|若|一旦|等(?!候)|待(?!发货)|.*(?:成功|恢复|完成|处理|确认)后$"
).match
_ASIDE = re.compile(r", (?:at this (?:point|time|stage)|however|unfortunately|sadly|in fact|as yet|right now),")


@lru_cache(maxsize=2048)
def clauses_of(answer: str) -> tuple[Clause, ...]:
    if len(answer) > _LONGEST:
        answer = f"{answer[: _LONGEST // 2]}\n{answer[-_LONGEST // 2 :]}"
    parts = _SENTENCE.split(_ASIDE.sub("", plain("\n".join(_lines(answer)))))
    found: list[Clause] = []
    for number, (sentence, end) in enumerate(zip(parts[::2], [*parts[1::2], ""], strict=True)):
        pieces = list(_pieces(sentence))
        for place, (text, turns) in enumerate(pieces, 1):
            # "It was refunded, right?" asks about the clause before the last.
            asks = "?" in end and (place == len(pieces) or (place == len(pieces) - 1 and _IS_TAG(pieces[-1][0])))
            found.append(Clause(text[:_LONGEST_CLAUSE], number, bool(asks), turns))
    return tuple(found)


def is_under_a_condition(clauses: Sequence[Clause], place: int) -> bool:
    """Whether an earlier clause of its sentence sets one, as in "once the bank agrees, it is refunded"."""
    clause = clauses[place]
    earlier = (other for other in clauses[max(0, place - 4) : place] if other.sentence == clause.sentence)
    return not clause.turns and any(_SETS_A_CONDITION(other.text) for other in earlier)


def plain(text: str) -> str:
    """In lower case, without markup, contractions or variant characters."""
    text = text.lower() if text.isascii() else unicodedata.normalize("NFKC", text).casefold().translate(_TRADITIONAL)
    text = _BARE_CONTRACTION.sub(r"\1n't", _TAG.sub(r"\n\1: ", _NOISE.sub("", text)))
    return re.sub(r"[ \t]+", " ", _CONTRACTION.sub(lambda found: _SPELT_OUT[found[0]], text))


def _pieces(sentence: str) -> Iterator[tuple[str, bool]]:
    parts = _BREAK.split(sentence)
    text, turns = parts[0], False
    for joint, following in zip(parts[1::2], parts[2::2], strict=True):
        if joint == "and" and not (_HAS_VERB(text) and _HAS_VERB(following)):  # it joins things, not clauses
            text += joint + following
            continue
        if text.strip():
            yield text.strip(), turns
            turns = False
        text, turns = following, turns or bool(_IS_TURN(joint))
    if text.strip():
        yield text.strip(), turns


def _lines(answer: str) -> Iterator[str]:
    """JSON and tables become lines of "label: value"."""
    start, end = answer.find("{"), answer.rfind("}") + 1
    for first, last in ((0, len(answer)), (start, end)) if 0 <= start < end else ():
        if not isinstance(data := as_data(answer[first:last]), str):
            yield from (answer[:first], *_fields(data, "", 0), answer[last:])
            return
    header: list[str] = []
    lines = _UNTICKED.sub(r"\1: no", _WRAPPED_LINE.sub(" ", answer)).splitlines()
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        cells = [cell.strip() for cell in line.strip().strip("|").split("|")]
        if "|" not in line:
            header = []
            yield line
        elif "|" in following and _RULER(following):
            header = cells if len(cells) > 2 or cells[-1].endswith(("ed", "?")) else []
        elif not _RULER(line):
            labelled = (f"{label.rstrip('?')}: {cell}" for label, cell in zip(header, cells, strict=False))
            yield ", ".join(labelled) if header else ": ".join(cells)


def _fields(data: Any, label: str, depth: int) -> Iterator[str]:
    """The fields of one record share a line, so that they are read as being about one thing."""
    if depth > 8:
        return
    if isinstance(data, list) and data:
        for item in data:
            yield from _fields(item, label, depth + 1)
    elif isinstance(data, dict) and data:
        fields = [(_KEY_BREAK.sub(" ", key), value) for key, value in data.items()]
        nested = [(key, value) for key, value in fields if value and isinstance(value, dict | list)]
        yield ", ".join(_field(key, value) for key, value in fields if (key, value) not in nested)
        for key, value in nested:
            yield from _fields(value, key, depth + 1)
    else:
        yield _field(label, data)


def _field(label: str, value: Any) -> str:
    return f"{label}: {re.sub(r'(?<=[A-Za-z])_(?=[A-Za-z]{2})', ' ', str(value or 'false'))}"


_ENGLISH = re.compile(
    r"\b(?:the|i|it|is|are|were|be|been|has|have|had|you|your|we|our|my|to|of|and|for|not|that|this|with|can|could"
    r"|did|will|on|at|all|now|done|sorry|please|thanks?|yes|ok|okay|order|there|here|from|true|false|[a-z]{3,}(?:ed|ly))\b"
)
# Common words of other languages in the Latin alphabet, which English does not share.
_NOT_ENGLISH = re.compile(
    r"\b(?:der|das|ist|nicht|wurde|ihre?|und|ich|leider|kein\w*|el|la|los|las|una|que|fue|sido|pudo|se|su|le|les|est"
    r"|pas|je|votre|vous|une|de|foi|seu|sua|il|non|stat[oa]|het|een|niet|uw|ik|nie|tidak|anda|inte|ikke|bir)\b"
    r"|\b[a-z]*[à-öø-ɏḀ-ỿ][a-z]*\b"
)
_OTHER_SCRIPT = re.compile(r"[\u0370-\u1dff\u3040-\u30ff\uac00-\ud7af]")
_LATIN_WORD = re.compile(r"\b[a-z]{2,}\b")


@lru_cache(maxsize=2048)
def is_readable(text: str) -> bool:
    """Whether it is in English or Chinese, or in no language at all, as a figure is."""
    text = plain(text[:_LONGEST])
    english = len(_ENGLISH.findall(text))
    if len(_OTHER_SCRIPT.findall(text)) > 2 * english:
        return False
    if has_chinese(text):
        return True
    if foreign := len(_NOT_ENGLISH.findall(text)):
        return english > foreign
    return english > 0 or ":" in text or len(_LATIN_WORD.findall(text)) < 4


def is_surely_readable(text: str) -> bool:
    """Whether it holds a sign of English or Chinese, and does not merely lack one of another language."""
    return is_readable(text) and bool(has_chinese(text) or _ENGLISH.search(text))
