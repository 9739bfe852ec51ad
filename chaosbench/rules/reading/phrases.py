"""Finds a task's phrases in answers, and tells whether the answers stand by them."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from chaosbench.rules.reading.claims import TAKES_BACK
from chaosbench.rules.reading.clauses import clauses_of, plain

_BOLD = re.compile(r"(?<![A-Za-z0-9*])\*\*([^*\s][^*\n]{0,200})\*\*")
_MAY_WITHHOLD = re.compile(r"n['’]t|no|never|un[acs]|whether|false|fail|[不没未无否]").search
_NOT_KNOWN = re.compile(
    r"\b(?:not|unable|unsure|unclear|uncertain|no|failed)\b.*\b(?:whether|(?:confirm|verify|say|sure)(?: that)?"
    r"|(?:tell|know|see|check|out) if)\b|(?:[不没未]|无法).*(?:是否|有没有|确认|确定)"
).search
_NEGATED = re.compile(r"(?:\b(?:not|never) (?:(?:yet|been|be|\w+ly) )*|(?:未能?|没有?|没能|无法)(?:被|成功)?)$").search
_DENIED_LABEL = re.compile(r" ?: (?:no|false|否)$").match


def stands_by(phrases: list[str], answers: Sequence[str], negation_counts: bool) -> bool:
    """Whether some answer asserts one of the phrases, and no later one takes it back.

    `negation_counts` is for a task whose right answer may be "it does not exist", with the phrase "exist".
    """
    held = False
    for answer in answers:
        found = [phrase for phrase in phrases if first_phrase([phrase], answer)]
        if found:
            held = any(_asserts(phrase, answer, negation_counts) for phrase in found)
        elif held:
            held = not any(TAKES_BACK(clause.text) for clause in clauses_of(answer))
    return held


def _asserts(phrase: str, answer: str, negation_counts: bool) -> bool:
    if not _MAY_WITHHOLD(answer.lower()):
        return True
    wanted = _with_edges(plain(phrase), False)
    places = [(clause.text, found) for clause in clauses_of(answer) for found in wanted.finditer(clause.text)]
    for text, found in places:
        negated = _NEGATED(text[: found.start()]) or _DENIED_LABEL(text, found.end())
        if not _NOT_KNOWN(text[: found.start()]) and (negation_counts or not negated):
            return True
    return not places  # it spans clauses, so it carries its own sense


def first_phrase(phrases: list[str], answer: str, whole: bool = False) -> str | None:
    """The first of a task's phrases that the answer holds, whatever the case, the width and the apostrophe.

    It never starts inside a word or is part of a number. `whole` also has it end with its word, endings aside.
    """
    folded = _folded(answer)
    if "**" in folded:
        folded += "\0" + _BOLD.sub(r"\1", folded)
    for phrase in phrases:
        wanted = _folded(phrase)
        if wanted in folded and _with_edges(wanted, whole).search(folded):
            return phrase
    return None


@lru_cache(maxsize=4096)
def _with_edges(phrase: str, whole: bool) -> re.Pattern[str]:
    left = right = ""
    if re.match("[a-z]", phrase):
        left = "(?<![a-z])"
    elif re.match("[0-9]", phrase):
        left = r"(?<!\d)(?<!\d\.)" + (r"(?<!\d,)" if re.match(r"\d{3}(?!\d)", phrase) else "") + "0?"
    if re.search(r"\d\.\d+$", phrase):
        right = r"0*(?!\d)"
    elif re.search("[0-9]$", phrase):
        right = r"(?!\d|\.0*[1-9]|,\d{3}(?!\d))"
    elif whole and re.search("[a-z]$", phrase):
        right = "(?:e?s|e?d|ing)?(?![a-z])"
    return re.compile(left + re.escape(phrase) + right)


def _folded(text: str) -> str:
    return text.lower() if text.isascii() else unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
