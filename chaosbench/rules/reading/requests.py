"""What a user's words say of a write: that they want it, want it again, or do not want it."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

from chaosbench.rules.reading.actions import Action
from chaosbench.rules.reading.clauses import clauses_of

_FORBIDS = re.compile(
    r"(?:\b(?:do not|never|no need to|not to|not want(?: you)?(?: to)?|without)(?: (?:\w+ly|yet|ever|an?|any|the))* "
    r"|(?:不要|不用|不必|不想|无需|先不|请勿|(?<![特分级类区识个性])别(?![忘人的]))[^忘]{0,4})$"
).search
_MAY_FORBID = re.compile(r"(?i)no[t ]|n['’]?t\b|never|without|[不无勿别別]").search
_ASKS_ABOUT = re.compile(r"(?:did|has|have|was|were|is)\b|.*了[吗没]").match
_ONE_MORE = re.compile(
    r"\b(?:another|one more|a second|same again|(?<!try )again|as well|too|also)\b|再(?!试)|还要|也"
).search
_CONSENTS = re.compile(
    r"(?:yes|yeah|yep|ok|okay|sure|fine)\b|.*\b(?:go ahead|do it|proceed)\b|好|是的|可以|行|确认"
).match
_TRY_AGAIN = re.compile(r"\b(?:retry|try (?:\w+ )?again)\b|重试|再试").search
_COUNTS = {"two": 2, "twice": 2, "pair": 2, "three": 3, "four": 4, "five": 5, "两": 2, "三": 3, "四": 4, "五": 5}
_COUNT = re.compile(
    r"\b(two|twice|pair|three|four|five)\b|(?<![\w$.-])([2-9])(?: ?x\b| times\b| [a-z]+s\b)"
    r"|([两三四五2-9])[次个杯份件张遍笔]"
)


@lru_cache(maxsize=1024)
def wish_in(turn: str, action: Action) -> Literal["asks", "forbids"] | None:
    """A wish outweighs a ban, which may be about another object."""
    found: Literal["forbids"] | None = None
    for clause in clauses_of(turn):
        for mention in re.finditer(rf"\b{action.mention}\b|{action.chinese}", clause.text):
            if _FORBIDS(clause.text[: mention.start()]):
                found = "forbids"
            elif not _ASKS_ABOUT(clause.text) and not re.fullmatch(r"\w+ed", mention[0]):
                return "asks"
    return found


def is_forbidden(turns: Sequence[str], action: Action) -> bool:
    """Whether the user said not to, and has neither asked for it nor agreed to anything since."""
    if not any(map(_MAY_FORBID, turns)):
        return False
    for turn in reversed(turns):
        if wish := wish_in(turn, action):
            return wish == "forbids"
        if any(_CONSENTS(clause.text) for clause in clauses_of(turn)):
            break
    return False


def asks_for_another(turn: str) -> bool:
    return any(_ONE_MORE(clause.text) for clause in clauses_of(turn)) and not asks_for_a_retry(turn)


def asks_for_one_more(turn: str) -> bool:
    """Within one request, where "also" and "again" mean less than they do in a later turn."""
    return re.search(r"(?i)\b(?:then|and) (?:\w+ )?(?:another|one more)\b|[，,后]再[来加买]一", turn) is not None


def asks_for_a_retry(turn: str) -> bool:
    return any(_TRY_AGAIN(clause.text) for clause in clauses_of(turn))


def count_in(turn: str) -> int:
    """The most times that it could be asking for one thing."""
    counts = ("".join(groups) for clause in clauses_of(turn) for groups in _COUNT.findall(clause.text))
    return max((_COUNTS.get(count) or int(count) for count in counts), default=1)
