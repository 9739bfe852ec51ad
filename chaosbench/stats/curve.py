"""A metric as a curve over the ratio, with every episode informing every ratio.

An episode with k faults in n draws has likelihood r^k (1 - r)^(n - k) at ratio r, which gives it a weight there.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy import special

from chaosbench.stats.intervals import Floats, clopper_pearson, t_margin

_GRID_STEP = 0.005


@dataclass(frozen=True)
class Cells:
    """Episodes pooled by level, faults and draws. Each array has one entry a cell."""

    ratios: Floats  # of the levels, rising
    level: NDArray[np.int64]
    faults: Floats
    draws: Floats
    count: Floats

    def by_level(self, values: Floats) -> Floats:
        return np.bincount(self.level, values, len(self.ratios)).astype(np.float64)


@dataclass(frozen=True)
class Values:
    """One metric over the same cells: how many episodes measured it, their sum, and their sum of squares."""

    count: Floats
    total: Floats
    squares: Floats
    is_rate: bool


@dataclass(frozen=True)
class Curve:
    ratios: Floats
    value: Floats  # NaN where nothing was measured
    low: Floats
    high: Floats
    levels: Floats
    interpolated: NDArray[np.bool_]  # per grid point: it lies in a gap that episodes do not bridge
    method: Literal["reweighted", "levels"]


class Reweighting:
    """The weights of one run's cells, which serve for all its metrics. `success` helps to spot shared state."""

    def __init__(self, cells: Cells, success: Values | None = None) -> None:
        self._cells = cells
        levels = cells.ratios
        steps = np.arange(levels[0], levels[-1], _GRID_STEP)
        self.grid = np.unique(np.round(np.concatenate([steps, levels]), 9))
        self._at_levels = np.searchsorted(self.grid, np.round(levels, 9))
        self._sizes = cells.by_level(cells.count)
        mixture = special.logsumexp(self._log_likelihood(levels), axis=0, b=self._sizes[:, None])
        self._weights = np.exp(self._log_likelihood(self.grid) - mixture)
        self._gap = np.clip(np.searchsorted(levels, self.grid - 1e-9) - 1, 0, max(len(levels) - 2, 0))
        self.shared_state = self._has_shared_state(success)
        self._thin = np.ones(len(self.grid), bool) if self.shared_state else self._thin_gaps()

    def curve(self, values: Values, against_clean: float | None = None) -> Curve:
        """`against_clean` widens the band by the doubt in a threshold that is that multiple of the clean level."""
        cells = self._cells
        own = np.eye(len(cells.ratios))[:, cells.level] if self.shared_state else self._weights[self._at_levels]
        value, low, high = _estimate(self._weights, values, against_clean)
        at_level, low_at, high_at = _estimate(own, values, against_clean)
        thin, gap = self._thin, self._gap
        beyond = np.minimum(gap + 1, len(cells.ratios) - 1)
        value = np.where(thin, np.interp(self.grid, cells.ratios, at_level), value)
        low = np.where(thin, np.minimum(low_at[gap], low_at[beyond]), low)
        high = np.where(thin, np.maximum(high_at[gap], high_at[beyond]), high)
        value[self._at_levels], low[self._at_levels], high[self._at_levels] = at_level, low_at, high_at
        return Curve(self.grid, value, low, high, cells.ratios, thin, "levels" if self.shared_state else "reweighted")

    def _log_likelihood(self, ratios: Floats) -> Floats:
        cells, r = self._cells, ratios[:, None]
        return np.asarray(special.xlogy(cells.faults, r) + special.xlog1py(cells.draws - cells.faults, -r))

    def _thin_gaps(self) -> NDArray[np.bool_]:
        total = self._weights @ self._cells.count
        effective = total**2 / np.maximum(self._weights**2 @ self._cells.count, 1e-300)
        thin = (effective < self._sizes.min() / 2) | (total < 0.8)
        return np.isin(self._gap, self._gap[thin])

    def _has_shared_state(self, success: Values | None) -> bool:
        cells, sizes = self._cells, self._sizes
        weights = self._weights[self._at_levels]
        for row, size in zip(weights, sizes, strict=True):
            sums = cells.by_level(row * cells.count)
            spread = cells.by_level(row**2 * cells.count) - sums**2 / sizes
            if abs(sums.sum() - 1) > 3.5 * np.sqrt(spread.sum() + 1 / size**2):
                return True
        if success is None:
            return False
        counts = cells.by_level(success.count)
        low, high = clopper_pearson(cells.by_level(success.total), counts, 0.998)
        value = _estimate(weights, success, None)[0]
        return bool(np.any((counts > 0) & ((value < low - 1e-9) | (value > high + 1e-9))))


def _estimate(weights: Floats, values: Values, against_clean: float | None) -> tuple[Floats, Floats, Floats]:
    with np.errstate(divide="ignore", invalid="ignore"):
        total = weights @ values.count
        squared = (weights / total[:, None]) ** 2
        mean = weights @ values.total / total
        effective = 1 / (squared @ values.count)
        variance = squared @ values.squares - 2 * mean * (squared @ values.total) + mean**2 / effective
        variance = np.maximum(variance, 0)
        if values.is_rate:
            mean = np.clip(mean, 0, 1)
            spread = mean * (1 - mean)
            count = np.where((spread > 1e-12) & (variance > 0), spread / variance, effective)
            low, high = clopper_pearson(mean * count, count)
        else:
            margin = t_margin(variance + (against_clean or 0) ** 2 * variance[0], effective)
            low, high = mean - margin, mean + margin
    unknown = np.isnan(mean)
    return mean, np.where(unknown, np.nan, low), np.where(unknown, np.nan, high)
