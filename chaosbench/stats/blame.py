"""What one more fault of a kind does to an outcome, from episodes whose faults were drawn at random.

A failing episode retries, and so meets more faults of every kind. Counting faults would blame them all. What counts
here is D, an episode's faults of one kind less the number that its own draws should have brought. D averages zero
however the agent retries, so it goes with the outcome only where the fault causes it.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import special

from chaosbench.stats.intervals import Floats


class Effects(NamedTuple):
    """By fault kind and outcome. NaN where the kind could not have been drawn."""

    effect: Floats
    error: Floats


def moments(faults: Floats, draws: Floats, powers: Floats) -> Floats:
    """Sums over episodes that add up from batch to batch, exactly so for whole numbers.

    `faults` is episodes by kinds, at one site, and `draws` is that site's. `powers` is episodes by 3 by outcomes:
    whether the outcome was measured, its value and its square. The result is terms by 3 by outcomes.
    """
    each = draws[:, None]
    terms = np.hstack([faults, faults * faults, faults * each, each, each * each])
    return np.tensordot(terms, powers, (0, 0))


class LevelSums(NamedTuple):
    ratio: float
    mean: Floats  # of each outcome
    weight: Floats  # how much this level counts for each outcome
    moments: Floats


def effects(shares: Floats, levels: Iterable[LevelSums]) -> Effects:
    """For one site, whose faults have these shares."""
    kinds = len(shares)
    parts = []
    for ratio, mean, weight, sums in levels:
        chance = (ratio * shares)[:, None, None]
        faults, squares, products = sums[: 3 * kinds].reshape(3, kinds, 3, -1)
        draws, draws_squared = sums[3 * kinds :]
        excess = faults - chance * draws
        excess_squared = squares - 2 * chance * products + chance**2 * draws_squared
        expected_squared = chance * (1 - chance) * draws
        parts.append(
            [
                weight * (excess[:, 1] - mean * excess[:, 0]),
                weight * expected_squared[:, 0],
                weight**2 * _about(mean, excess_squared),
                weight**2 * _about(mean, expected_squared),
            ]
        )
    score, information, seen, expected = np.sum(parts, axis=0)
    information = np.where(information > 1e-9, information, np.nan)
    # With few events, the spread that was seen can be far below the one that the draws must have.
    return Effects(score / information, np.sqrt(np.maximum(np.maximum(seen, expected), 0)) / information)


def beyond_chance(tested: int) -> float:
    """The standard errors that the largest of so many effects exceeds by luck in one run of 40."""
    return float(-special.ndtri(0.025 / max(tested, 1)))


def _about(mean: Floats, sums: Floats) -> Floats:
    return np.asarray(sums[:, 2] - 2 * mean * sums[:, 1] + mean**2 * sums[:, 0])
