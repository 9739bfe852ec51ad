from typing import Any

from chaosbench.faults.base import DirtyFault, DoesNotFit, Occasion


class NullResult(DirtyFault, frozen=True):
    """The answer is null, whatever type was promised."""

    damage = "total"

    def corrupt(self, value: Any, occasion: Occasion) -> Any:
        if value is None:
            raise DoesNotFit
        return None
