"""Differences between two runs that met the same faults."""

from collections.abc import Sequence
from math import hypot, sqrt

from scipy import special

from chaosbench.stats.evidence import Z_POWER
from chaosbench.stats.intervals import Floats, t_margin

Interval = tuple[float, float] | None
_Z_95 = 1.96


def sign_test(worse: int, better: int) -> float:
    """P(Bin(worse + better, 1/2) >= worse)."""
    return float(special.betainc(worse, better + 1, 0.5)) if worse else 1.0


def visible_drop(pairs: int, worse: int, better: int, alpha: float) -> float:
    """The drop in a rate that the sign test would catch four times in five, given how often pairs differ by chance."""
    reach = (Z_POWER - float(special.ndtri(alpha))) ** 2
    by_chance = 2 * min(worse, better)
    return min(1.0, (reach + sqrt(reach**2 + 4 * reach * by_chance)) / (2 * pairs))


def rate_change(differences: Floats) -> tuple[float, float]:
    """The 95% interval, with half a pair added to each cell (Agresti and Min) so that no change still has a width."""
    pairs = len(differences) + 2
    up, down = (differences > 0).sum() + 0.5, (differences < 0).sum() + 0.5
    centre = (up - down) / pairs
    margin = _Z_95 * sqrt(up + down - (up - down) ** 2 / pairs) / pairs
    return max(-1.0, float(centre - margin)), min(1.0, float(centre + margin))


def mean_change(differences: Floats) -> Interval:
    if len(differences) < 2:
        return None
    margin = float(t_margin(differences.var(ddof=1) / len(differences), len(differences)))
    return float(differences.mean()) - margin, float(differences.mean()) + margin


def p_mean_above_zero(differences: Floats) -> float:
    """The one-sided p-value of Student's t."""
    count, mean = len(differences), float(differences.mean())
    if count < 2 or mean <= 0:
        return 1.0
    error = sqrt(differences.var(ddof=1) / count)
    return float(special.stdtr(count - 1, -mean / error)) if error else 0.0


def difference_of(old: Sequence[float], new: Sequence[float]) -> Interval:
    """The interval of new - old from each one's (value, low, high). It ignores the pairing, so it errs wide."""
    change = new[0] - old[0]
    return change - hypot(new[0] - new[1], old[2] - old[0]), change + hypot(new[2] - new[0], old[0] - old[1])
