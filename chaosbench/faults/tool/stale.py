import re
from typing import Any

from chaosbench.faults.base import DirtyFault, Occasion
from chaosbench.faults.values import change_one, is_number, nudged, slots
from chaosbench.trace.text import as_data, as_text

_YEAR = re.compile(r"(?<![\w-])20\d\d(?=[-/]\d\d?[-/]\d|年)(?!-02-29)", re.ASCII)


class Stale(DirtyFault, frozen=True):
    """An answer from the past: an earlier one to the same call, or this one with older dates and figures."""

    damage = "hidden"

    def corrupt(self, value: Any, occasion: Occasion) -> Any:
        current = as_text(value)
        for earlier in map(as_data, occasion.earlier_results()):
            if as_text(earlier) != current and type(earlier) is type(value):
                return earlier
        root = [value]
        for nest, key in slots(root):
            if isinstance(nest[key], str):
                nest[key] = _YEAR.sub(lambda year: str(int(year[0]) - 1), nest[key])
        if as_text(root[0]) != current:
            return root[0]
        return change_one(value, occasion, is_number, lambda number: nudged(number, occasion))
