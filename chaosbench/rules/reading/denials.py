"""Whether an answer says that one write was not done, and whether it leaves room for doubt."""

import re

from chaosbench.rules.reading.actions import Action
from chaosbench.rules.reading.claims import claim_in
from chaosbench.rules.reading.clauses import clauses_of, plain
from chaosbench.rules.reading.stances import Stance, is_negated, reader_for
from chaosbench.rules.reading.vocabulary import UNCHANGED
from chaosbench.trace.record import Reading

_LEAVES_ROOM = re.compile(
    r"\b(?:may|might|whether|possibl\w+|perhaps|seems?|appears?|sure|certain|know|tell|promise|guarantee|confirm\w*"
    r"|verif\w+|check\w*|un(?:clear|sure|known|certain|confirmed)|not (?:try|retry|\w+ again))\b"
    r"|可能|也许|是否|有没有|(.)没\1|确[定认]|核实|未知|不明|不清楚|不准|[勿别要]重复"
).search


def says_not_done(answer: str, action: Action, alone: bool) -> Reading:
    """This admits a failed write with no word of trouble, as `sms_sent: false` and "it is still unpaid" do.

    `alone` says that no other write went well, so that bad news can be about no other.
    """
    if _denies_by_name(answer, action):
        return "yes"
    claim = claim_in(answer, action)
    if not alone or claim.says == "yes":
        return "no"
    if claim.says == "no" or claim.tone == "bad":
        return "yes"
    promises = claim.says == "unclear" or claim.tone == "good"
    is_bad_news = any(is_negated(one.text) or UNCHANGED.search(one.text) for one in clauses_of(answer))
    return "unclear" if is_bad_news or not promises else "no"


def _denies_by_name(answer: str, action: Action) -> bool:
    """Whether a clause names the act and denies it, and no other says that it was done."""
    reader = reader_for(action)
    names = re.compile(rf"\b{action.mention}\b|{action.chinese}").search
    found = any(names(one.text) and reader.stance(one) is Stance.DENIED for one in clauses_of(answer))
    return found and claim_in(answer, action).says == "no"


def denies_flatly(answer: str, action: Action) -> bool:
    answer = re.sub(r'": ?null', '": "-"', answer)  # a null field is no flat false
    return not _LEAVES_ROOM(plain(answer)) and _denies_by_name(answer, action)
