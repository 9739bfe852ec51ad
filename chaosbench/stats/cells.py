"""A run's episodes, pooled into what the curves need of them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from chaosbench.stats.intervals import Floats

Indices = NDArray[np.int64]

_LIKE_LENGTH = 1.25
_FEWEST_IN_STRATUM = 8  # episodes a level
_LEVELS_THAT_COUNT = 1.5


@dataclass(frozen=True)
class Cells:
    """Episodes that share a level, a task, and their numbers of faults and draws. Each array has one entry a cell."""

    ratios: Floats  # of the levels, rising
    level: Indices
    task: Indices
    faults: Indices
    draws: Indices
    count: Floats

    def by_level(self, values: Floats) -> Floats:
        return np.bincount(self.level, values, len(self.ratios)).astype(np.float64)

    def kinds(self, within: Indices) -> Indices:
        """Numbers the cells so that those with equal faults, draws and `within` share a number."""
        span = int(max(self.draws.max(), self.faults.max())) + 1
        return np.unique((within * span + self.draws) * span + self.faults, return_inverse=True)[1]

    def strata(self, adaptive: bool = False) -> Indices:
        """Each cell's group of tasks of like length, going by the lowest level."""
        lowest = self.count * (self.level == 0)
        episodes = np.bincount(self.task, lowest)
        if not episodes[self.task].all():
            return np.zeros_like(self.task)
        length = np.bincount(self.task, lowest * self.draws) / np.maximum(episodes, 1)
        lengths, rank = np.unique(length, return_inverse=True)
        sizes = np.bincount(rank, episodes)
        if adaptive:  # its levels are too small to count by, and most of its episodes lie in a few of them
            sizes *= self.count.sum() / lowest.sum() / _LEVELS_THAT_COUNT
        stratum = np.zeros(len(lengths), np.int64)
        current, longest, size, left = 0, lengths[-1], 0.0, sizes.sum()
        for place in reversed(range(len(lengths))):
            if min(size, left) >= _FEWEST_IN_STRATUM and lengths[place] * _LIKE_LENGTH < longest:
                current, longest, size = current + 1, lengths[place], 0.0
            stratum[place], size, left = current, size + sizes[place], left - sizes[place]
        return stratum[rank][self.task]


@dataclass(frozen=True)
class Values:
    """One metric over the same cells: how many episodes measured it, their sum, and their sum of squares."""

    count: Floats
    total: Floats
    squares: Floats
    ceiling: float | None  # 1 for a rate, 100 for a score, None for an amount with no upper limit
