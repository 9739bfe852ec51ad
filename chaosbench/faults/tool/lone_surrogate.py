from typing import Any

from chaosbench.faults.base import DirtyFault, DoesNotFit, Occasion
from chaosbench.faults.values import slots


class LoneSurrogate(DirtyFault, frozen=True):
    """One text, `field` or else the longest, ends in half an emoji. JSON can spell that, but UTF-8 can't."""

    damage = "none"
    aim = "field"

    field: str | None = None

    def corrupt(self, value: Any, occasion: Occasion) -> Any:
        root = [value]
        texts = [(nest, key) for nest, key in slots(root) if isinstance(nest[key], str)]
        if not texts:
            raise DoesNotFit
        nest, key = max(texts, key=lambda slot: (slot[1] == self.field, len(slot[0][slot[1]])))
        nest[key] += " \ud83d"
        return root[0]
