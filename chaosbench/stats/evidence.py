"""How strongly a sample speaks for a mean being above or below a threshold.

For zeros and ones this is the exact binomial test. Any other sample is first replaced by the sample of two values,
one of them the edge of the range, that has the same sum and sum of squares. Unlike a t-test, that leaves room for
a bad episode not yet seen, so a few equal values prove little.
"""

from bisect import bisect_left
from collections.abc import Callable
from math import sqrt
from typing import NamedTuple, Self

from scipy import special

MOST_EPISODES = 1_000_000
Z_POWER = 0.84  # four times in five


class Sample(NamedTuple):
    n: float
    mean: float
    variance: float

    @classmethod
    def of_sums(cls, n: float, total: float, squares: float) -> Self:
        mean = total / n
        variance = squares / n - mean**2
        return cls(float(n), float(mean), float(variance) if variance > 1e-12 * mean**2 else 0.0)

    @classmethod
    def of_rate(cls, hits: float, n: float) -> Self:
        return cls.of_sums(n, hits, hits)


def p_above(sample: Sample, threshold: float) -> float:
    """The one-sided p-value for "the mean is above the threshold", for values that can't be negative."""
    if sample.mean <= 0:
        return 1.0
    height = sample.mean + sample.variance / sample.mean
    hits = sample.n * sample.mean / height
    return float(special.betainc(hits, sample.n - hits + 1, min(max(threshold / height, 0.0), 1.0)))


def p_below(sample: Sample, threshold: float, ceiling: float | None) -> float:
    """Its opposite. With no ceiling, an unseen value may be twice the threshold, or twice the sample's large values."""
    if ceiling is None:
        ceiling = 2 * max(threshold, sample.mean + sample.variance / sample.mean if sample.mean > 0 else 0.0)
    return p_above(sample._replace(mean=ceiling - sample.mean), ceiling - threshold)


def size_to_settle(sample: Sample, threshold: float, settles: Callable[[Sample], bool]) -> int | None:
    """How many values like these would settle it four times in five. None if over a million."""
    gap = sample.mean - threshold

    def enough(n: int) -> bool:
        bad_luck = min(Z_POWER * sqrt(sample.variance / n), abs(gap))
        return settles(Sample(n, sample.mean - (bad_luck if gap > 0 else -bad_luck), sample.variance))

    sizes = range(int(sample.n) + 1, MOST_EPISODES + 1)
    first = bisect_left(sizes, True, key=enough)
    return sizes[first] if first < len(sizes) else None
