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
    return np.where(count > 1.5, margin, np.inf)


def quantile_ranks(count: int, share: float) -> tuple[int, int, int]:
    """The ranks, from 1, of a quantile and of its 95% interval. A rank of 0 or count + 1 is an open end."""
    low, high = special.bdtrik([0.025, 0.975], count, share)
    return int(np.ceil(share * count)), int(np.ceil(np.nan_to_num(low))), int(np.ceil(np.nan_to_num(high))) + 1
