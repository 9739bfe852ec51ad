"""Scales and ticks."""

from dataclasses import dataclass
from math import ceil, floor, log10


@dataclass(frozen=True)
class Scale:
    """Takes values from `low` to `high` to places from `start` to `end`. Those beyond stay at the edge."""

    low: float
    high: float
    start: float
    end: float

    def __call__(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low) if self.high > self.low else 0.5
        return self.start + min(1.0, max(0.0, share)) * (self.end - self.start)


def ticks_around(low: float, high: float, most_steps: int) -> list[float]:
    """Round values that reach from `low` or below to `high` or above."""
    high = high if high - low > 1e-12 * max(1.0, abs(low)) else low + (abs(low) or 1)
    step = _round_step((high - low) / most_steps)
    return [round(index * step, 12) for index in range(floor(low / step + 1e-9), ceil(high / step - 1e-9) + 1)]


def ticks_within(low: float, high: float, most_steps: int) -> list[float]:
    return [tick for tick in ticks_around(low, high, most_steps) if low - 1e-9 <= tick <= high + 1e-9]


def _round_step(least: float) -> float:
    unit = 10.0 ** floor(log10(least))
    return next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= least * (1 - 1e-9))
