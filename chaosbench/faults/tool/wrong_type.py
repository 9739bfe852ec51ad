from typing import Any

from chaosbench.faults.base import DirtyFault, Occasion
from chaosbench.faults.values import change_one
from chaosbench.trace.text import as_text


class WrongType(DirtyFault, frozen=True):
    """One value, `field` if it is set, has another type: a number as a word, text as a number, anything as null."""

    aim = "field"

    field: str | None = None

    def corrupt(self, value: Any, occasion: Occasion) -> Any:
        def retyped(old: Any) -> Any:
            new = occasion.random.choice([None, -9999, [old]] if isinstance(old, str) else [None, "N/A", str(old)])
            if new in ("N/A", -9999) or isinstance(new, list):
                occasion.traces += {str(new), as_text(new)}
            return new

        return change_one(value, occasion, lambda part: isinstance(part, str | int | float), retyped, self.field)
