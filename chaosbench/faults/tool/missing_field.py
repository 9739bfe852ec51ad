from typing import Any

from chaosbench.faults.base import DirtyFault, DoesNotFit, Occasion
from chaosbench.faults.values import slots


class MissingField(DirtyFault, frozen=True):
    """One field is absent: `field` if it is set."""

    aim = "field"

    field: str | None = None

    def corrupt(self, value: Any, occasion: Occasion) -> Any:
        fields = [(nest, key) for nest, key in slots(value) if isinstance(nest, dict) and self.field in (None, key)]
        if not fields:
            raise DoesNotFit
        nest, key = occasion.random.choice(fields)
        del nest[key]
        return value
