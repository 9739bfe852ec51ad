"""How many pairs of answers each of two runs won."""

from dataclasses import dataclass

from chaosbench.errors import Exit
from chaosbench.stats.intervals import clopper_pearson


@dataclass(frozen=True)
class Preference:
    new: int
    old: int
    ties: int  # also where the answers are the same, or the verdict turned with the order
    unknown: int

    @property
    def interval(self) -> tuple[float, float] | None:
        """Of the new run's share of the pairs that had a winner."""
        if not self.new + self.old:
            return None
        low, high = clopper_pearson(self.new, self.new + self.old)
        return float(low), float(high)

    @property
    def exit_code(self) -> Exit:
        return Exit.COULD_NOT_TELL if self.unknown > self.new + self.old + self.ties else Exit.DONE
