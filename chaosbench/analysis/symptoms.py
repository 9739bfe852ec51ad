"""What went wrong in an episode, in terms that can be compared between episodes."""

import re
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

from chaosbench.analysis.summary import CauseKind

NOT_REPLAYABLE = ("import", "proxy")  # kinds of run whose agents ran elsewhere

_GRAVITY: dict[CauseKind, int] = {"failed_openly": 1, "failed_silently": 2, "crashed": 3, "hit_limit": 3}


class Symptom(NamedTuple):
    kind: CauseKind
    name: str  # the rule, or the kind of error

    @property
    def is_rule(self) -> bool:
        return self.kind not in _GRAVITY

    @property
    def label(self) -> str:
        return self.name if self.is_rule else self.kind

    def shows_in(self, others: Collection[Symptom]) -> bool:
        """A failure that has become a graver one is not fixed."""
        if self.is_rule:
            return self in others
        return any(_GRAVITY.get(other.kind, 0) >= _GRAVITY[self.kind] for other in others)


def all_symptoms(outcome: str, flags: Collection[str], error: str | None, vetoes: Collection[str]) -> list[Symptom]:
    """The vetoes, then how it failed, then the lesser flags."""
    return [
        *(Symptom("veto", flag) for flag in flags if flag in vetoes),
        *(Symptom(kind, error_kind(error or "")) for kind in _GRAVITY if kind == outcome),
        *(Symptom("flagged", flag) for flag in flags if flag not in vetoes),
    ]


def gravest(symptoms: list[Symptom]) -> list[Symptom]:
    """Of `all_symptoms`, those of the first kind."""
    return [symptom for symptom in symptoms if symptom.kind == symptoms[0].kind]


@lru_cache(maxsize=1024)
def error_kind(error: str) -> str:
    """What like errors share: the exception's class, or the limit's key, or the words before any particulars."""
    opening = error.partition(": ")[0]
    if named := re.search(r"\b(?:\w*(?:Error|Exception|Timeout)\b|limits\.\w+)", opening):
        return named[0]
    return re.sub(r"\d[\d,.]*", "N", opening)[:80]
