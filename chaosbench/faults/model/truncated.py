from typing import Any

from chaosbench.faults.base import DirtyFault, Occasion


class Truncated(DirtyFault, frozen=True):
    """The model runs out of tokens, in its text or in the arguments of its first tool call, and says so."""

    def corrupt(self, value: Any, occasion: Occasion) -> Any:
        value["stop"] = "length"
        del value["tool_calls"][1:]
        holder, key = (value["tool_calls"][0], "arguments") if value["tool_calls"] else (value, "text")
        holder[key] = holder[key][: int(len(holder[key]) * occasion.random.uniform(0.3, 0.8))]
        return value
