"""Where an adaptive sweep spends its next episodes, and when it has spent enough.

Nothing here is random or reads a clock, so the same finished episodes always lead to the same next batch.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil, sqrt
from typing import Literal, NamedTuple

import numpy as np

from chaosbench.stats.cells import Cells, Values
from chaosbench.stats.crossing import Passage, find_crossing
from chaosbench.stats.curve import Curve
from chaosbench.stats.shared_state import clean_level_disagrees, success_trends

type Batch = Counter[float]  # episodes to add, by ratio
type Ending = Literal["precision", "shared_state"]

DEFAULT_PRECISION = 0.05
_FEWEST_CLEAN = 10
_LADDER_EPISODES, _FEWEST_A_RUNG = 27, 2
_GROWTH, _SMALLEST_BATCH = 0.2, 16
_AT_CROSSING = 0.65  # of a batch; the rest goes to the interval's weak points
_WEAK = (0.05, 0.4, 0.8)  # quantiles of the doubtful ratios under a crossing
_CLOSE = 0.6  # of the surest failure above a crossing
_TILT = 0.7  # standard deviations of an episode's share of faults
_CLEAN_SHARE = 0.2  # of all episodes, while a threshold that is a multiple of the clean level is in doubt
_NEARLY_CLEAN = 0.01
_ENOUGH_TO_SEE_A_TREND = 200
# New levels keep to these, so that there are few of them and two sweeps have some in common.
_ROUND_RATIOS = (0, 0.001, 0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.07, 0.1, 0.125, *(n / 20 for n in range(3, 21)))


@dataclass(frozen=True)
class Watched:
    """A threshold that steers the sweep."""

    metric: str
    curve: Curve
    threshold: float
    is_floor: bool
    minor: bool = False  # its crossing is narrowed only if it comes first
    against_clean: bool = False  # the threshold is a multiple of the clean level

    @cached_property
    def passage(self) -> Passage:
        return find_crossing(self.curve, self.threshold, self.is_floor)


class Doubt(NamedTuple):
    """The stretch of ratios in which a threshold may break."""

    watched: Watched
    low: float
    ratio: float
    high: float

    @property
    def reach(self) -> float:
        """How far the interval extends on its longer side."""
        return max(self.ratio - self.low, self.high - self.ratio)

    def weak_points(self) -> list[float]:
        """The ratios at which a narrower band would shorten the longer side."""
        curve, threshold = self.watched.curve, self.watched.threshold
        if self.ratio - self.low >= self.high - self.ratio:  # it must surely hold at every ratio below
            below = curve.ratios[(curve.low <= threshold) & (threshold <= curve.high) & (curve.ratios < self.ratio)]
            return np.quantile(below, _WEAK, method="lower").tolist() if len(below) else [self.low]
        # It need surely fail at only one ratio above, so take the nearest that comes close.
        above = (self.ratio < curve.ratios) & (curve.ratios <= self.high)
        with np.errstate(divide="ignore", invalid="ignore"):
            excess = (threshold - curve.value) * (1 if self.watched.is_floor else -1)
            sureness = np.nan_to_num(excess / (curve.high - curve.low))[above]
        return (
            [float(curve.ratios[above][np.argmax(sureness >= _CLOSE * sureness.max())])] if above.any() else [self.high]
        )


@dataclass(frozen=True)
class Evidence:
    """What the finished episodes show."""

    cells: Cells
    success: Values
    watched: Sequence[Watched]
    shared_state: bool

    def doubts(self) -> list[Doubt]:
        """A threshold that is not crossed need only be shown to hold up to the first one that is."""
        top = float(self.cells.ratios[-1])
        first = min((it.passage.ratio for it in self.watched if it.passage.ratio is not None), default=top)
        found = []
        for it in self.watched:
            _, ratio, low, high, _ = it.passage
            if ratio is not None and (ratio == first or not it.minor):
                found.append(Doubt(it, low or 0.0, ratio, top if high is None else high))
            elif low is not None and low < first:
                found.append(Doubt(it, low, first, first))
        return found

    @property
    def wants_a_second_look(self) -> bool:
        """The run is small, and hints at shared state that it can't yet confirm."""
        return int(self.cells.count.sum()) < _ENOUGH_TO_SEE_A_TREND and success_trends(self.cells, self.success)

    def widest(self) -> Doubt | None:
        return max(self.doubts(), key=lambda doubt: doubt.reach, default=None)


@dataclass
class Planner:
    ladder: Sequence[float]  # rising from 0
    tasks: int
    precision: float = DEFAULT_PRECISION
    suspected_at: int | None = None  # the episodes that had run when shared state showed, if it still does

    def clean_batch(self, sizes: Mapping[float, int]) -> Batch:
        """What the first batch lacks. It runs every task equally often, without noise."""
        return Counter({0.0: self._whole_rounds(_FEWEST_CLEAN)}) - Counter(sizes)

    def ladder_batch(self, sizes: Mapping[float, int]) -> Batch:
        """What the second batch lacks: a few episodes at each ratio that was asked for."""
        rungs = self.ladder[1:]
        each = max(_FEWEST_A_RUNG, ceil(_LADDER_EPISODES / max(len(rungs), 1)))
        return Counter(dict.fromkeys(rungs, each)) - Counter(sizes)

    def next_batch(self, evidence: Evidence) -> Batch | Ending:
        """Each later batch. Its size and place owe nothing to the precision, so a tighter one only goes further."""
        cells = evidence.cells
        sizes = cells.by_level(cells.count)
        done, clean = int(sizes.sum()), int(sizes[0])
        size = max(_SMALLEST_BATCH, round(_GROWTH * done))
        self.suspected_at = (self.suspected_at or done) if evidence.shared_state else None
        if self.suspected_at:  # with so many looks one alarm may be chance, so see if twice the episodes repeat it
            if done >= 2 * self.suspected_at:
                return "shared_state"
            return Counter(dict(zip(cells.ratios.tolist(), map(int, sizes), strict=True)))
        if evidence.wants_a_second_look:
            return _spread(self.ladder[1:], size)
        if clean < done / 2 and clean_level_disagrees(cells, evidence.success):
            return Counter({0.0: self._whole_rounds(size)})
        if (unvisited := self._under_every_level(evidence)) is not None:
            return Counter({unvisited: size})
        widest = evidence.widest()
        if widest is None or widest.reach <= self.precision + 1e-9:
            return "precision"
        at_crossing = round(_AT_CROSSING * size) if widest.watched.passage.high is not None else size // 4
        batch = _spread([self._level_for(ratio, cells) for ratio in widest.weak_points()], size - at_crossing)
        batch[self._level_for(widest.ratio, cells)] += at_crossing
        if widest.watched.against_clean and clean < _CLEAN_SHARE * done:
            batch[0.0] += 1
        elif self.tasks > size:  # a round of a large suite would swamp the batch, and nearly clean episodes do as well
            batch[min(_NEARLY_CLEAN, self.ladder[1])] += batch.pop(0.0, 0)
        batch[0.0] = self._whole_rounds(batch[0.0])
        return +batch

    def _whole_rounds(self, episodes: int) -> int:
        """The clean level is what others are measured against, so it runs every task equally often."""
        return ceil(episodes / self.tasks) * self.tasks

    def _level_for(self, ratio: float, cells: Cells) -> float:
        """The level that says most about a ratio. It lies a little higher, where more of the telling failures show."""
        drawn = cells.count * cells.draws
        draws = np.interp(
            ratio, cells.ratios, cells.by_level(drawn * cells.draws) / np.maximum(cells.by_level(drawn), 1)
        )
        return self._round_ratio(ratio + _TILT * sqrt(ratio * (1 - ratio) / max(float(draws), 1)))

    def _under_every_level(self, evidence: Evidence) -> float | None:
        """A level for a crossing far under the lowest noisy one, where its estimate is only an extrapolation."""
        lowest = min((ratio for ratio in evidence.cells.ratios if ratio), default=0.0)
        crossings = (doubt.ratio for doubt in evidence.doubts() if 0 < doubt.ratio < lowest / 2)
        level = min((max(self._round_ratio(1.5 * ratio), _ROUND_RATIOS[1]) for ratio in crossings), default=lowest)
        return level if level < lowest else None

    def _round_ratio(self, aim: float) -> float:
        allowed = sorted({*self.ladder, *(ratio for ratio in _ROUND_RATIOS if ratio < self.ladder[-1])})
        return float(min(allowed, key=lambda ratio: abs(ratio - aim)))


def _spread(ratios: Sequence[float], episodes: int) -> Batch:
    return Counter(ratios[place % len(ratios)] for place in range(episodes))


def trimmed(batch: Batch, most: int) -> Batch:
    """At most so many of its episodes, taken from each ratio in turn."""
    turns = sorted((turn, ratio) for ratio, episodes in batch.items() for turn in range(min(episodes, most)))
    return Counter(ratio for _, ratio in turns[:most])


def episodes_to_reach(precision: float, reached: float, episodes: int) -> int:
    """About how many more it takes, since an interval narrows with the square root of the episodes."""
    return max(_SMALLEST_BATCH, ceil(episodes * ((reached / precision) ** 2 - 1)))
