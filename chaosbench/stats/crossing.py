"""Where a curve first passes a threshold, and where its band does."""

from typing import Literal, NamedTuple

import numpy as np

from chaosbench.stats.curve import Curve
from chaosbench.stats.intervals import Floats

Status = Literal["crossed", "not_crossed", "fails_clean", "unknown"]


class Passage(NamedTuple):
    status: Status
    ratio: float | None = None
    low: float | None = None
    high: float | None = None  # None: perhaps beyond the last level
    holds_to: float | None = None  # the highest ratio up to which the threshold surely holds


def find_crossing(curve: Curve, threshold: float, is_floor: bool) -> Passage:
    measured = np.flatnonzero(~np.isnan(curve.value))
    if not len(measured):
        return Passage("unknown")
    sign, levels = -1 if is_floor else 1, curve.levels
    worst, best = (curve.low, curve.high) if is_floor else (curve.high, curve.low)
    ratio = _first_pass(curve, sign * (curve.value - threshold))
    low = _first_pass(curve, sign * (worst - threshold), "down")
    high = _first_pass(curve, sign * (best - threshold), "up")
    # A metric that needs a failure to be measured says nothing against the ratios that have none.
    start = float(curve.ratios[0])
    surely_at_start = not sign * (worst[0] - threshold) > 1e-9
    if curve.method == "levels" and low is not None:
        # State carries over from the levels below, so a failure may belong to any of them, or show a level late.
        # Where levels ran out of order, it may belong to any level at all.
        later = levels[levels > high + 1e-9] if high is not None and curve.in_order else levels[:0]
        low, high = start, float(later[0]) if len(later) else None
    holds_to = (float(curve.ratios[measured[-1]]) if low is None else low) if surely_at_start else None
    if low == start and (not surely_at_start or curve.method == "levels"):
        low = 0.0  # nothing is known of the ratios under the first level
    if ratio == 0 and sign * (curve.value[0] - threshold) > 1e-9:
        return Passage("fails_clean", ratio, low, high)
    return Passage("not_crossed" if ratio is None else "crossed", ratio, low, high, holds_to)


def _first_pass(curve: Curve, excess: Floats, outward: Literal["down", "up"] | None = None) -> float | None:
    """An interval's end moves `outward` where the band is a step and not a line."""
    beyond = np.flatnonzero(excess > 1e-9)
    if not len(beyond):
        return None
    at, ratios = beyond[0], curve.ratios
    if at == 0:
        return float(ratios[0])
    stepped = not np.isfinite(excess[at - 1 : at + 1]).all()
    if stepped or (outward and curve.interpolated[at - 1 : at + 1].any()):
        return float(ratios[at - 1 if outward == "down" else at])
    share = max(0.0, excess[at - 1] / (excess[at - 1] - excess[at]))
    return float(ratios[at - 1] + share * (ratios[at] - ratios[at - 1]))
