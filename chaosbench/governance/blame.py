"""Which fault, at which site, drives each metric."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from chaosbench.governance.exposure import Exposure, Menu
from chaosbench.governance.metrics import METRICS, Bar
from chaosbench.governance.summary import Blame, steady
from chaosbench.stats.blame import LevelSums, beyond_chance, effects, moments
from chaosbench.stats.intervals import Floats

MOST_BLAMED = 5
_Z = 1.96
_FOCUS = 2


class BlameTally:
    """`ratios` are the levels'. `metrics` names the outcomes, in the order in which `add` gets them."""

    def __init__(self, menu: Menu, ratios: Sequence[float], metrics: Sequence[str]) -> None:
        self._menu = menu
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
            for site, pairs in self._menu.pairs_by_site():
                if len(rows := np.flatnonzero(here & (exposure.draws[:, site] > 0))):
                    sums = moments(exposure.faults[rows, pairs], exposure.draws[rows, site], powers[rows])
                    self._moments[site][level] = self._moments[site].get(level, 0) + sums

    def rank(self, bars: Mapping[str, Bar]) -> dict[str, list[Blame]]:
        """For each of these metrics, the pairs that push it toward its threshold: the sure ones first."""
        menu = self._menu
        effect, error = np.full((2, len(menu.pairs), len(self._metrics)), np.nan)
        means = {level: total / np.maximum(count, 1) for level, (count, total, _) in self._outcomes.items()}
        columns = {name: self._metrics.index(name) for name in bars}
        weights = {level: np.ones(len(self._metrics)) for level in means}
        for level, name in product(means, bars):
            if METRICS[name].ceiling == 1:
                # Where most episodes are bad anyway, every fault looks alike, and says little about the crossing.
                rate = means[level][columns[name]]
                weights[level][columns[name]] = (rate if bars[name].side == "min" else 1 - rate) ** _FOCUS
        for site, pairs in menu.pairs_by_site():
            if sums := self._moments.get(site):
                levels = (LevelSums(self._ratios[at], means[at], weights[at], sums[at]) for at in sorted(sums))
                effect[pairs], error[pairs] = effects(menu.shares[pairs], levels)
        return {name: self._worst(effect[:, at], error[:, at], bars[name]) for name, at in columns.items()}

    def _worst(self, effect: Floats, error: Floats, bar: Bar) -> list[Blame]:
        harm = -effect if bar.side == "min" else effect
        needed = beyond_chance(int(np.isfinite(effect).sum()))
        blamed = []
        for pair in np.flatnonzero((harm > 1e-12) & (harm > _Z * error)).tolist():
            (site, fault), size, margin = self._menu.pairs[pair], effect[pair], _Z * error[pair]
            sure = bool(harm[pair] > needed * error[pair])
            blamed.append(Blame(site, fault, steady(size), steady(size - margin), steady(size + margin), sure))
        return sorted(blamed, key=lambda it: (not it.sure, -abs(it.effect), it.site, it.fault))[:MOST_BLAMED]
