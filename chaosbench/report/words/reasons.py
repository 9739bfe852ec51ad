"""Why something was decided, as data, and how that is put into words."""

from collections.abc import Mapping
from typing import Any, Final

from chaosbench.report.words.wording import Wording


class Reason[Kind: str]:
    """`facts` are what its sentence names."""

    __slots__ = ("facts", "kind")

    def __init__(self, kind: Kind, **facts: Any) -> None:
        self.kind: Final = kind
        self.facts = facts

    def __repr__(self) -> str:
        return f"Reason({self.kind!r}, **{self.facts!r})"


type Sentences[Kind: str] = Mapping[Kind, tuple[str, str]]  # in English and Chinese, with a {field} for each fact


def sentence[Kind: str](reason: Reason[Kind], sentences: Sentences[Kind], say: Wording, **worded: str) -> str:
    """A fact that is a list is listed. `worded` goes over the facts, for those that need words of their own."""
    facts = {name: say.listing(fact) if isinstance(fact, list) else fact for name, fact in reason.facts.items()}
    return say(*sentences[reason.kind]).format_map(facts | worded)
