import re
from typing import Any

from chaosbench.faults.base import DirtyFault, Occasion
from chaosbench.faults.values import change_one, is_number, nudged

_LAST_NUMBER = re.compile(r"(?<![0-9])[0-9]++(?=[^0-9]*+$)")


class WrongValue(DirtyFault, frozen=True):
    """One value is different, but valid and plausible."""

    damage = "hidden"

    def corrupt(self, value: Any, occasion: Occasion) -> Any:
        def fits(part: Any) -> bool:
            return (
                isinstance(part, bool) or is_number(part) or (isinstance(part, str) and bool(_LAST_NUMBER.search(part)))
            )

        def other(old: Any) -> Any:
            if isinstance(old, bool):
                return not old
            return _LAST_NUMBER.sub(_neighbour, old) if isinstance(old, str) else nudged(old, occasion)

        return change_one(value, occasion, fits, other)


def _neighbour(number: re.Match[str]) -> str:
    """One less, or from 0 and 1 one more, which keeps days, months and minutes valid."""
    head, tail = number[0][:-2], number[0][-2:]
    return f"{head}{int(tail) + (-1 if int(tail) > 1 else 1):0{len(tail)}}"
