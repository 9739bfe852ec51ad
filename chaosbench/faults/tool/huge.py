from typing import Annotated

from msgspec import Meta

from chaosbench.faults.tool.oversized import Oversized


class Huge(Oversized, frozen=True):
    """The right answer, in more padding than a model's context holds: over a million tokens."""

    line = "row 48213 7 0.0392 5 hit 66170 2 0.8846 9 miss. "

    kilobytes: Annotated[int, Meta(ge=1, le=100_000)] = 3072
