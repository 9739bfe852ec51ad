"""A metric as a curve over the ratio, with every episode informing every ratio."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from chaosbench.stats.cells import Cells, Values
from chaosbench.stats.intervals import Floats, bounded_interval, t_margin
from chaosbench.stats.shared_state import has_shared_state
from chaosbench.stats.weights import Stratum

# Finer near 0, where long episodes break.
_GRID = np.concatenate([np.arange(0, 0.02, 0.001), np.arange(0.02, 1, 0.005)])


@dataclass(frozen=True)
class Curve:
    ratios: Floats
    value: Floats  # NaN where nothing was measured
    low: Floats
    high: Floats
    levels: Floats
    interpolated: NDArray[np.bool_]  # per grid point: the episodes of some tasks do not reach it
    method: Literal["reweighted", "levels"]
    in_order: bool = True  # each level ran after all those below it


class Reweighting:
    """The weights of one run's cells, which serve for all its metrics.

    `success` helps to spot shared state. `apart` says that the levels are known to differ in more than the ratio.
    `adaptive` says that they are small and uneven, so that more must be drawn from each episode.
    """

    def __init__(
        self, cells: Cells, success: Values | None = None, apart: bool = False, adaptive: bool = False
    ) -> None:
        self._cells, levels = cells, cells.ratios
        self._adaptive = adaptive
        between = _GRID[(levels[0] < _GRID) & (levels[-1] > _GRID)]
        self.grid = np.unique(np.round(np.concatenate([between, levels]), 9))
        self.shared_state = apart or has_shared_state(cells, success)
        strata = self._stratum_of = np.zeros_like(cells.level) if self.shared_state else cells.strata(adaptive)
        self._strata = [
            Stratum(cells, strata == one, self.grid, not self.shared_state, adaptive) for one in np.unique(strata)
        ]
        self._thin = np.logical_or.reduce([stratum.thin for stratum in self._strata])

    def curve(self, values: Values, against_clean: float | None = None) -> Curve:
        """`against_clean` widens the band by the doubt in a threshold that is that multiple of the clean level."""
        sums = [(stratum, stratum.sums(values)) for stratum in self._strata]
        left = np.array([each[:, stratum.left] for stratum, each in sums])
        right = np.array([each[:, stratum.right] for stratum, each in sums])
        weight, total = np.sum([stratum.filled(each, values.ceiling == 1) for stratum, each in sums], axis=0)
        doubt = against_clean**2 * self._clean_variance(values) if against_clean else 0.0
        with np.errstate(divide="ignore", invalid="ignore"):
            value = np.where(weight > 1e-100, total / weight, np.nan)
            low, high = _band(left, values.ceiling, doubt)
            if self._thin.any():  # a thin point may be like either of the points that it borrows from
                other_low, other_high = _band(right, values.ceiling, doubt)
                low, high = np.fmin(low, other_low), np.fmax(high, other_high)
        # The weights would carry a lower level's value up to ratios at which no episode could measure it.
        highest = self._cells.ratios[self._cells.level[values.count > 0]].max(initial=-1.0)
        value = np.where(self.grid <= highest + 1e-9, np.clip(value, 0, values.ceiling), np.nan)
        low, high = np.minimum(low, value), np.maximum(high, value)
        method: Literal["reweighted", "levels"] = "levels" if self.shared_state else "reweighted"
        return Curve(self.grid, value, low, high, self._cells.ratios, self._thin, method, not self._adaptive)

    def _clean_variance(self, values: Values) -> float:
        """Of the lowest level's own mean."""
        lowest = self._cells.level == 0
        powers = (values.count, values.total, values.squares)
        count, total, squares = (np.bincount(self._stratum_of, power * lowest) for power in powers)
        spread = np.maximum(squares - total**2 / np.maximum(count, 1), 0) * count / np.maximum(count - 1, 1)
        return float(spread.sum() / max(count.sum(), 1) ** 2)


def _band(sums: Floats, ceiling: float | None, doubt: float) -> tuple[Floats, Floats]:
    """`sums` is strata by `Stratum.sums`. `doubt` is the variance of the threshold."""
    weight, total, squared, squared_total, squared_squares = sums.transpose(1, 0, 2)
    whole = weight.sum(axis=0)
    mean = total.sum(axis=0) / whole
    if ceiling:
        scaled = (squared, squared_total / ceiling, squared_squares / ceiling**2)
        low, high = bounded_interval(mean / ceiling, *(part.sum(axis=0) / whole**2 for part in scaled))
        return low * ceiling, high * ceiling
    # Each stratum has a fixed share of the suite, so only the spread within it counts.
    own, count = total / weight, weight**2 / squared
    freedom = np.maximum(count - 1, 1e-3)
    spread = np.maximum(squared_squares - 2 * own * squared_total + own**2 * squared, 0) * count / freedom
    # Where episodes vary at all, allow for one unseen that stopped at once or ran twice as long.
    unseen = (squared / weight * own) ** 2 * (spread > 1e-9 * squared_squares)
    parts = (spread + unseen) / whole**2
    variance = np.nansum(parts, axis=0)
    effective = whole**2 / squared.sum(axis=0)
    effective = np.fmin(effective, 1 + np.maximum(variance**2 / np.nansum(parts**2 / freedom, axis=0), 1))
    margin = t_margin(variance + doubt, effective)
    return np.maximum(mean - margin, 0), mean + margin
