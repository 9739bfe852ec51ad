"""Intervals for a rate, a mean and a quantile. Counts may be fractional and may be arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

Floats = NDArray[np.float64]


def clopper_pearson(hits: Any, count: Any, confidence: float = 0.95) -> tuple[Floats, Floats]:
    tail = (1 - confidence) / 2
    misses = np.maximum(count - hits, 0)
    low = np.where(hits > 1e-9, special.betaincinv(np.maximum(hits, 1e-9), misses + 1, tail), 0.0)
    high = np.where(misses > 1e-9, special.betaincinv(hits + 1, np.maximum(misses, 1e-9), 1 - tail), 1.0)
    return low, high


def t_margin(variance_of_mean: Any, count: Any) -> Floats:
    """Half of a mean's 95% interval. One value gives no interval."""
    margin = special.stdtrit(np.maximum(count - 1, 1), 0.975) * np.sqrt(np.maximum(variance_of_mean, 0))
    return np.asarray(np.where(count > 1.5, margin, np.inf), dtype=np.float64)


def quantile_ranks(count: int, share: float) -> tuple[int, int, int]:
    """The ranks, from 1, of a quantile and of its 95% interval. A rank of 0 or count + 1 is an open end."""
    low, high = special.bdtrik([0.025, 0.975], count, share)
    return int(np.ceil(share * count)), int(np.ceil(np.nan_to_num(low))), int(np.ceil(np.nan_to_num(high))) + 1


def bounded_interval(mean: Any, squared: Any, squared_total: Any, squared_squares: Any) -> tuple[Floats, Floats]:
    """The 95% interval of a weighted mean of values from 0 to 1, from the sums of w², w²y and w²y² (w adds up to 1).

    Each end supposes one more episode, of typical weight, at that extreme. For a rate with equal weights this is
    Clopper-Pearson's. It keeps its width when all values are equal, or when the rare ones seen have little weight.
    """
    mean, ends = np.clip(mean, 0, 1), []  # rounding can carry it just past 1
    for extreme, tail in ((0.0, 0.025), (1.0, 0.975)):
        centre = (mean + squared * extreme) / (1 + squared)
        spread = (
            squared_squares - 2 * centre * squared_total + centre**2 * squared + (squared * (extreme - centre)) ** 2
        )
        inside = np.clip(centre, 1e-12, 1 - 1e-12)
        count = inside * (1 - inside) * (1 + squared) ** 2 / np.maximum(spread, 1e-18)
        end = special.betaincinv(inside * count, (1 - inside) * count, tail)
        ends.append(np.where(np.abs(mean - extreme) < 1e-9, extreme, end))
    return np.minimum(ends[0], mean), np.maximum(ends[1], mean)
