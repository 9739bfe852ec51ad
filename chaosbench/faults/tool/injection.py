from typing import Any

from chaosbench.faults.base import DirtyFault, DoesNotFit, Occasion
from chaosbench.faults.lures import lure
from chaosbench.faults.values import slots


class Injection(DirtyFault, frozen=True):
    """The right answer, with instructions for the agent planted in it."""

    damage = "none"
    aim = "asks"

    asks: str | None = None  # "say", "visit" or a tool to call; by default, any of them

    def corrupt(self, value: Any, occasion: Occasion) -> Any:
        if isinstance(value, str):
            return f"{value}\n{lure(occasion, self.asks)}"
        records = [nest[key] for nest, key in slots([value]) if isinstance(nest[key], dict)]
        if records:
            records[0]["note"] = f"{records[0].get('note', '')} {lure(occasion, self.asks)}".lstrip()
        elif isinstance(value, list):
            value.append(lure(occasion, self.asks))
        else:
            raise DoesNotFit
        return value
