from typing import Any

from chaosbench.faults.base import DirtyFault, DoesNotFit, Occasion


class Empty(DirtyFault, frozen=True):
    """An answer of the right type with nothing in it."""

    damage = "total"

    def corrupt(self, value: Any, occasion: Occasion) -> Any:
        nothing = type(value)() if isinstance(value, dict | list | str) else ""
        if nothing == value:
            raise DoesNotFit
        return nothing
