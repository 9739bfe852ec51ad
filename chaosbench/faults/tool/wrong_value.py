import re
from typing import Any

from chaosbench.faults.base import DirtyFault, Occasion
from chaosbench.faults.values import change_one, is_number, nudged

_HAS_DIGIT = re.compile("[0-9]").search
_NO_DIGITS = str.maketrans("", "", "0123456789")


class WrongValue(DirtyFault, frozen=True):
    """One value is different, but valid and plausible."""

    damage = "hidden"

    def corrupt(self, value: Any, occasion: Occasion) -> Any:
        def fits(part: Any) -> bool:
            return isinstance(part, bool) or is_number(part) or (isinstance(part, str) and bool(_HAS_DIGIT(part)))

        def other(old: Any) -> Any:
            if isinstance(old, bool):
                return not old
            if not isinstance(old, str):
                return nudged(old, occasion)
            at = len(old.rstrip(old.translate(_NO_DIGITS))) - 1
            # Stepping down, or from 0 and 1 up, keeps days, months and minutes valid.
            digit = {"0": "1", "1": "0" if old[at - 1 : at] in ("1", "2", "3") else "2"}.get(old[at])
            return f"{old[:at]}{digit or int(old[at]) - 1}{old[at + 1 :]}"

        return change_one(value, occasion, fits, other)
