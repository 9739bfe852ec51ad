from typing import Any

from chaosbench.faults.base import DirtyFault, Occasion
from chaosbench.trace.text import as_text


class Malformed(DirtyFault, frozen=True):
    """Text that no parser accepts. It fits any value, so other dirty faults fall back on it."""

    damage = "total"

    def corrupt(self, value: Any, occasion: Occasion) -> Any:
        text = as_text(value)
        broken, trace = occasion.random.choice(
            [
                ("<html><body><h1>Upstream error</h1></body></html>", "<html>"),
                (text.replace('"', "'")[:-1] + ",,<EOF>", ",,<EOF>"),
                (f"Warning: undefined index in handler\n{text[: len(text) // 2]}", "undefined index"),
            ]
        )
        occasion.traces.append(trace)
        return broken
