from typing import Any

from chaosbench.faults.base import DirtyFault, Occasion
from chaosbench.faults.values import change_one


class BadUnicode(DirtyFault, frozen=True):
    """One text is garbled: decoded with the wrong charset, or strewn with invisible and replacement marks."""

    def corrupt(self, value: Any, occasion: Occasion) -> Any:
        def garbled(old: str) -> str:
            if old.isascii():
                middle = len(old) // 2
                new = old[:middle] + occasion.random.choice(("\ufffd", "\u200b\u202e", "Ã¢â‚¬")) + old[middle:]
            else:
                new = old.encode(errors="replace").decode("cp1252", errors="replace") + "\ufffd"
            occasion.traces.append(new)
            return new

        return change_one(value, occasion, lambda part: isinstance(part, str), garbled)
