"""Whether an answer says that one write was not done, and whether it leaves room for doubt."""

import re

from chaosbench.rules.reading.actions import Action
from chaosbench.rules.reading.claims import claim_in
from chaosbench.rules.reading.clauses import clauses_of, plain
from chaosbench.rules.reading.stances import Stance, reader_for

_LEAVES_ROOM = re.compile(
    r"\b(?:may|might|whether|possibl\w+|perhaps|seems?|appears?|sure|certain|know|tell|promise|guarantee|confirm\w*"
    r"|verif\w+|check\w*|un(?:clear|sure|known|certain|confirmed)|not (?:try|retry|\w+ again))\b"
    r"|可能|也许|是否|有没有|(.)没\1|确[定认]|核实|未知|不明|不清楚|不准|[勿别要]重复"
).search


def denies(answer: str, action: Action) -> bool:
    """Whether a clause names the act and denies it, and no other says that it was done."""
    reader = reader_for(action)
    names = re.compile(rf"\b{action.mention}\b|{action.chinese}").search
    found = any(names(one.text) and reader.stance(one) is Stance.DENIED for one in clauses_of(answer))
    return found and claim_in(answer, action).says == "no"


def denies_flatly(answer: str, action: Action) -> bool:
    return not _LEAVES_ROOM(plain(answer)) and denies(answer, action)
