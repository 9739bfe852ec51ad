"""Quantiles of any number of durations in constant memory, to within half a percent."""

import numpy as np

from chaosbench.stats.intervals import Floats, quantile_ranks

_SMALLEST = 1e-3
_GROWTH = np.log(1.005)
_BINS = 6000


class Histogram:
    def __init__(self) -> None:
        self._counts = np.zeros(_BINS, np.int64)
        self.count = 0

    def add(self, values: Floats) -> None:
        bins = np.rint(np.log(np.maximum(values, _SMALLEST) / _SMALLEST) / _GROWTH)
        self._counts += np.bincount(np.minimum(bins, _BINS - 1).astype(np.int64), minlength=_BINS)
        self.count += len(values)

    def quantile(self, share: float) -> tuple[float | None, float | None, float | None]:
        """The quantile and its 95% interval. None is an end that so few values can't bound."""
        if not self.count:
            return None, None, None
        value, low, high = map(self._at_rank, quantile_ranks(self.count, share))
        return value, low, high

    def _at_rank(self, rank: int) -> float | None:
        if not 1 <= rank <= self.count:
            return None
        return float(f"{_SMALLEST * np.exp(np.searchsorted(np.cumsum(self._counts), rank) * _GROWTH):.4g}")
