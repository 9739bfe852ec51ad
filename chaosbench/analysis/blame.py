"""Which fault, at which site, drives each metric."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from chaosbench.analysis.exposure import Columns, Exposure
from chaosbench.analysis.metrics import METRICS
from chaosbench.analysis.summary import Blame, steady
from chaosbench.analysis.thresholds import Threshold
from chaosbench.stats.blame import LevelSums, beyond_chance, effects, moments
from chaosbench.stats.intervals import Floats

MOST_BLAMED = 5
_Z = 1.96
_FOCUS = 2


class BlameTally:
    """`ratios` are the levels'. `metrics` names the outcomes, in the order in which `add` gets them."""

    def __init__(self, columns: Columns, ratios: Sequence[float], metrics: Sequence[str]) -> None:
        self._columns = columns
        self._ratios = ratios
        self._metrics = list(metrics)
        self._outcomes: dict[int, Floats] = {}  # by level
        self._moments: defaultdict[int, dict[int, Floats]] = defaultdict(dict)  # by site and level

    def add(self, levels: NDArray[np.int64], exposure: Exposure, powers: Floats) -> None:
        for level in np.unique(levels).tolist():
            if not self._ratios[level]:
                continue
            here = levels == level
            self._outcomes[level] = self._outcomes.get(level, 0) + powers[here].sum(axis=0)
            for site, pairs in self._columns.pairs_by_site():
                if len(rows := np.flatnonzero(here & (exposure.draws[:, site] > 0))):
                    sums = moments(exposure.faults[rows, pairs], exposure.draws[rows, site], powers[rows])
                    self._moments[site][level] = self._moments[site].get(level, 0) + sums

    def rank(self, thresholds: Mapping[str, Threshold]) -> dict[str, list[Blame]]:
        """For each of these metrics, the pairs that push it toward its threshold: the sure ones first."""
        columns = self._columns
        effect, error = np.full((2, len(columns.pairs), len(self._metrics)), np.nan)
        means = {level: total / np.maximum(count, 1) for level, (count, total, _) in self._outcomes.items()}
        places = {name: self._metrics.index(name) for name in thresholds}
        weights = {level: np.ones(len(self._metrics)) for level in means}
        for level, name in product(means, thresholds):
            if METRICS[name].ceiling == 1:
                # Where most episodes are bad anyway, every fault looks alike, and says little about the crossing.
                rate = means[level][places[name]]
                weights[level][places[name]] = (rate if thresholds[name].side == "min" else 1 - rate) ** _FOCUS
        for site, pairs in columns.pairs_by_site():
            if sums := self._moments.get(site):
                levels = (LevelSums(self._ratios[at], means[at], weights[at], sums[at]) for at in sorted(sums))
                effect[pairs], error[pairs] = effects(columns.shares[pairs], levels)
        return {
            name: self._worst(effect[:, at], error[:, at], thresholds[name], METRICS[name].ceiling)
            for name, at in places.items()
        }

    def _worst(self, effect: Floats, error: Floats, threshold: Threshold, ceiling: float | None) -> list[Blame]:
        harm = -effect if threshold.side == "min" else effect
        needed = beyond_chance(int(np.isfinite(effect).sum()))
        blamed = []
        for pair in sorted(np.flatnonzero((harm > 1e-12) & (harm > _Z * error)).tolist(), key=lambda at: -harm[at]):
            (site, fault), size, margin = self._columns.pairs[pair], effect[pair], _Z * error[pair]
            sure = bool(harm[pair] > needed * error[pair])
            # Noise can carry an estimate past all that a rate or a score can move.
            size, low, high = np.clip([size, size - margin, size + margin], -(ceiling or np.inf), ceiling or np.inf)
            blamed.append(Blame(site, fault, steady(size), steady(low), steady(high), sure))
        return sorted(blamed, key=lambda it: not it.sure)[:MOST_BLAMED]
