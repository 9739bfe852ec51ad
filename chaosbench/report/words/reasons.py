"""Puts a Reason into words."""

from collections.abc import Mapping

from chaosbench.governance.reasons import Kind, Reason
from chaosbench.report.words.wording import Wording

Sentences = Mapping[Kind, tuple[str, str]]  # in English and Chinese, with a {field} for each fact


def sentence(reason: Reason[Kind], sentences: Sentences[Kind], say: Wording, **worded: str) -> str:
    """A fact that is a list is listed. `worded` goes over the facts, for those that need words of their own."""
    facts = {name: say.listing(fact) if isinstance(fact, list) else fact for name, fact in reason.facts.items()}
    return say(*sentences[reason.kind]).format_map(facts | worded)
