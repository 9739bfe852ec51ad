from typing import Any

from chaosbench.faults.base import DirtyFault, DoesNotFit, Occasion
from chaosbench.trace.text import as_text


class Truncated(DirtyFault, frozen=True):
    """The answer's text stops part of the way through."""

    damage = "total"

    def corrupt(self, value: Any, occasion: Occasion) -> Any:
        text = as_text(value)
        if len(text) < 2 or not isinstance(value, dict | list | str):
            raise DoesNotFit
        kept = text[: max(1, int(len(text) * occasion.random.uniform(0.3, 0.8)))]
        if len(kept) >= 12:
            occasion.traces.append(kept[-40:])
        return kept
