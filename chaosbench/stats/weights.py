"""How much each episode says about each ratio.

An episode with k faults in n draws has likelihood r^k (1 - r)^(n - k) at ratio r. Its weight there is that, over the
sum of its likelihoods at the levels that ran, each times the level's size. The weights then add up to about 1.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import special

from chaosbench.stats.cells import Cells, Indices, Values
from chaosbench.stats.intervals import Floats

_ENOUGH_EPISODES, _ENOUGH_IF_ADAPTIVE = 100, 3
_MOST_MISSING = 0.2
_STEEPEST_POWER = 4


def weights_at(ratios: Floats, levels: Floats, sizes: Floats, faults: Indices, draws: Indices) -> Floats:
    """Ratios by kinds of episode. NaN for a kind that no level could have drawn."""

    def log_likelihood(at: Floats) -> Floats:
        return np.asarray(special.xlogy(faults, at[:, None]) + special.xlog1py(draws - faults, -at[:, None]))

    with np.errstate(divide="ignore", invalid="ignore"):
        mixture = np.logaddexp.reduce(log_likelihood(levels) + np.log(sizes)[:, None], axis=0)
        return np.asarray(np.exp(np.minimum(log_likelihood(ratios) - mixture, 50)))


class Stratum:
    """The weights of a group of tasks, scaled at each point of the grid to the group's share of the suite.

    A point that its episodes don't reach is thin, and borrows from the nearest points on either side that they do.
    Unless `reweight`, each level stands on its own episodes, and every point between two is thin.
    """

    def __init__(self, cells: Cells, members: NDArray[np.bool_], grid: Floats, reweight: bool, adaptive: bool) -> None:
        self._grid, self._members = grid, np.flatnonzero(members)
        kinds = cells.kinds(cells.level) if reweight else cells.level
        _, first, self._kind = np.unique(kinds[members], return_index=True, return_inverse=True)
        first = self._members[first]
        count, level = np.bincount(self._kind, cells.count[members]).astype(np.float64), cells.level[first]
        sizes = cells.by_level(cells.count * members)
        at_levels = np.searchsorted(grid, cells.ratios - 1e-9)
        if reweight:
            weights = weights_at(grid, cells.ratios, sizes, cells.faults[first], cells.draws[first])
            enough = _ENOUGH_IF_ADAPTIVE if adaptive else min(float(np.median(sizes)) / 2, _ENOUGH_EPISODES)
            weights, self.thin = _calibrated(weights, count, level, sizes, enough)
            if adaptive:
                weights = _balanced(weights, count, cells.faults[first] - grid[:, None] * cells.draws[first])
        else:
            weights, self.thin = (np.arange(len(grid))[:, None] == at_levels[level]) / count, np.ones(len(grid), bool)
        self.thin[at_levels[sizes > 0]] = False
        places = np.arange(len(grid))
        self.left = np.maximum.accumulate(np.where(self.thin, 0, places))
        self.right = np.minimum.accumulate(np.where(self.thin, places[-1], places)[::-1])[::-1]
        # The widest thin stretch between ratio 0 and the next level.
        widths = (grid[self.right] - grid[self.left]) * (np.searchsorted(cells.ratios, grid) == 1)
        self._after_clean = (widths > 0) & (self.left == self.left[widths.argmax()]) & (reweight and grid[0] == 0)
        share = sizes[0] / cells.by_level(cells.count)[0]
        if adaptive:  # a budget may have cut the clean level's last round short
            share = len(np.unique(cells.task[members])) / len(np.unique(cells.task))
        self._weights = weights * (share / np.maximum(weights @ count, 1e-100))[:, None]
        self._squared = self._weights**2

    def sums(self, values: Values) -> Floats:
        """At each point: the sums of w and wy, then of w², w²y and w²y², over the episodes that measured y."""
        powers = (values.count, values.total, values.squares)
        pooled = np.stack([np.bincount(self._kind, power[self._members]) for power in powers], axis=1)
        return np.hstack([self._weights @ pooled[:, :2], self._squared @ pooled]).T

    def filled(self, sums: Floats, is_rate: bool) -> Floats:
        """The sums of w and wy, with the thin points filled in from their neighbours."""
        grid, left, right = self._grid, self.left, self.right
        way = (grid - grid[left]) / np.maximum(grid[right] - grid[left], 1e-12)
        if is_rate and self._after_clean.any():
            way[self._after_clean] = self._rise_from_clean(sums, way[self._after_clean])
        return np.asarray(sums[:2, left] + way * (sums[:2, right] - sums[:2, left]))

    def _rise_from_clean(self, sums: Floats, way: Floats) -> Floats:
        """A straight line is far off for long episodes, whose risk compounds: exp(-c·r^b) of them come through, where
        b is the number of faults that it takes. The curve beyond the thin stretch gives c and b."""
        grid, at = self._grid, self._after_clean.argmax()
        start, end = self.left[at], self.right[at]
        further = self.right[min(int(np.searchsorted(grid, 1.6 * grid[end])), len(grid) - 1)]
        with np.errstate(divide="ignore", invalid="ignore"):
            rates = sums[1, [start, end, further]] / sums[0, [start, end, further]]
            spared = rates if rates[1] < rates[0] else 1 - rates
            near, far = -np.log(np.maximum(spared[1:] / spared[0], 1e-3))
            power = np.log(far / near) / np.log((grid[further] - grid[start]) / (grid[end] - grid[start]))
        if not near > 1e-9:
            return way
        return np.asarray(
            np.expm1(-near * way ** np.fmin(np.fmax(np.rint(power), 1), _STEEPEST_POWER)) / np.expm1(-near)
        )


def _calibrated(
    weights: Floats, count: Floats, level: Indices, sizes: Floats, enough: float
) -> tuple[Floats, NDArray[np.bool_]]:
    """Weights that add up to 1, and the points where they can't be trusted.

    The sum is off because some kinds of episode came up more or less often than their due, so those that stand out
    from their level take the correction. Spreading it evenly would bias the episodes that all weigh the same.
    """
    level_means = weights @ (np.eye(len(sizes))[level] * count[:, None]) / np.maximum(sizes, 1)
    offsets = weights - level_means[:, level]
    short = 1 - weights @ count
    noise = offsets**2 @ count + (weights**2 @ count) ** 2  # with one episode of typical weight that was not seen
    by_chance = np.minimum(3 * np.sqrt(noise), _MOST_MISSING)
    correction = np.clip(short, -by_chance, by_chance) / np.maximum(noise, 1e-100)
    weights = weights * np.maximum(1 + correction[:, None] * offsets, 0)
    few = (weights @ count) ** 2 < enough * (weights**2 @ count)
    # A shortfall that chance does not explain is a kind of episode that was never seen.
    return weights, few | (short > by_chance)


def _balanced(weights: Floats, count: Floats, surplus: Floats) -> Floats:
    """Weights under which the episodes met just as many faults as each ratio should give them.

    `surplus` is an episode's faults less its due, which averages zero whatever the agent does. Taking out the part of
    a metric that goes with it removes the luck of the draws (a control variate).
    """
    weights = weights / np.maximum(weights @ count, 1e-100)[:, None]
    off = (weights * surplus) @ count
    centred = surplus - off[:, None]
    lever = weights * centred
    lever -= ((weights * lever) @ count)[:, None]
    spread = (weights * lever * centred) @ count
    by_chance = 3 * np.sqrt(np.maximum(spread, 0))
    step = np.clip(off, -by_chance, by_chance) / np.maximum(spread + off**2 * (weights**2 @ count), 1e-100)
    return np.asarray(weights * np.maximum(1 - step[:, None] * lever, 0))
