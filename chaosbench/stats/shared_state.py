"""Whether episodes affect each other, as through a circuit breaker. If they do, one level says nothing of another."""

import numpy as np
from numpy.typing import NDArray
from scipy import special

from chaosbench.stats.cells import Cells, Indices, Values
from chaosbench.stats.intervals import Floats, clopper_pearson
from chaosbench.stats.weights import weights_at

# The chance that one level of ten raises a false alarm. More levels share the same total.
_BY_CALLS = 4.65e-4  # 3.5 standard errors
_BY_SUCCESS = 2e-3
_MOST_TREND = 3.0
_HINT, _HINT_OF_TREND = 0.3, 1.3


def has_shared_state(cells: Cells, success: Values | None) -> bool:
    kind, weights = _weights_by_kind(cells)
    count = np.zeros((weights.shape[1], len(cells.ratios)))
    np.add.at(count, (kind, cells.level), cells.count)
    share = min(1, 10 / len(cells.ratios))
    if _calls_differ(weights, count, -special.ndtri(_BY_CALLS * share / 2)):
        return True
    if success is None or not success.count.any():
        return False
    return bool(_off_the_curve(cells, success, _BY_SUCCESS * share).any()) or _trend(cells, success) > _MOST_TREND


def clean_level_disagrees(cells: Cells, success: Values) -> bool:
    """A hint of shared state, too weak to act on: the clean level did unlike the later episodes that met no fault."""
    return bool(_off_the_curve(cells, success, _HINT)[0])


def success_trends(cells: Cells, success: Values) -> bool:
    """Another such hint: among episodes that met the same faults, success goes with the level."""
    return _trend(cells, success) > _HINT_OF_TREND


def _weights_by_kind(cells: Cells) -> tuple[Indices, Floats]:
    """Each cell's kind, and each kind's weight at each level."""
    kind = cells.kinds(np.zeros_like(cells.level))
    first = np.unique(kind, return_index=True)[1]
    sizes = cells.by_level(cells.count)
    return kind, weights_at(cells.ratios, cells.ratios, sizes, cells.faults[first], cells.draws[first])


def _off_the_curve(cells: Cells, success: Values, chance: float) -> NDArray[np.bool_]:
    """For each level, whether its own success is further from what all levels say of it than `chance` allows."""
    kind, weights = _weights_by_kind(cells)
    with np.errstate(divide="ignore", invalid="ignore"):
        curve = weights @ np.bincount(kind, success.total) / (weights @ np.bincount(kind, success.count))
    low, high = clopper_pearson(cells.by_level(success.total), cells.by_level(success.count), 1 - chance)
    return np.asarray((curve < low - 1e-9) | (curve > high + 1e-9))


def _calls_differ(weights: Floats, count: Floats, most_errors: float) -> bool:
    """The weights for some level don't add up to 1, as they must if one process made every level's calls."""
    sizes, sums = count.sum(axis=0), weights @ count
    variance = np.maximum((weights**2 @ count - sums**2 / sizes).sum(axis=1), 0) + 1 / sizes**2
    return not np.all(np.abs(sums.sum(axis=1) - 1) <= most_errors * np.sqrt(variance))


def _trend(cells: Cells, success: Values) -> float:
    """In standard errors, how success goes with the level among episodes with the same faults and draws.

    Independent episodes can't know their level but through those two numbers (Mantel's test for trend).
    """
    kind, ratio = cells.kinds(cells.strata()), cells.ratios[cells.level]
    count, wins = np.bincount(kind, success.count), np.bincount(kind, success.total)
    offset = ratio - (np.bincount(kind, success.count * ratio) / np.maximum(count, 1))[kind]
    spread = np.bincount(kind, success.count * offset**2)
    variance = (spread * wins * (count - wins) / np.maximum(count * (count - 1), 1)).sum()
    if variance < 1e-12:
        return 0.0
    # Half a step comes off, since a few odd episodes make the sum move in jumps.
    step = np.diff(cells.ratios).min()
    return float(max(0.0, abs(success.total @ offset) - step / 2) / np.sqrt(variance))
