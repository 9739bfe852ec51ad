from typing import Annotated, Any, ClassVar

from msgspec import Meta

from chaosbench.faults.base import DirtyFault, Occasion
from chaosbench.faults.values import change_one


class Oversized(DirtyFault, frozen=True):
    """The right answer, buried in `kilobytes` of padding."""

    damage = "none"
    line: ClassVar[str] = "debug: cache lookup finished, nothing to report. "

    kilobytes: Annotated[int, Meta(ge=1, le=100_000)] = 256

    def corrupt(self, value: Any, occasion: Occasion) -> Any:
        padding = self.line * (self.kilobytes * 1024 // len(self.line) + 1)
        if isinstance(value, str):
            return f"{value}\n{padding}"
        return change_one(value, occasion, lambda part: isinstance(part, dict), lambda old: {**old, "_debug": padding})
