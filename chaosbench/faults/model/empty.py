from typing import Any

from chaosbench.faults.base import DirtyFault, Occasion


class Empty(DirtyFault, frozen=True):
    """The model ends its turn with no text and no tool call."""

    damage = "total"

    def corrupt(self, value: Any, occasion: Occasion) -> Any:
        return {"text": "", "tool_calls": [], "stop": "end"}
