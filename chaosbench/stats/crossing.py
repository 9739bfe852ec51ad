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
    if np.isnan(curve.value).all():
        return Passage("unknown")
    sign = -1 if is_floor else 1
    worst, best = (curve.low, curve.high) if is_floor else (curve.high, curve.low)
    ratio, low, high = (_first_pass(curve.ratios, sign * (line - threshold)) for line in (curve.value, worst, best))
    start, levels = float(curve.ratios[0]), curve.levels
    surely_at_start = sign * (worst[0] - threshold) <= 1e-9
    if low is not None and _in_thin_gap(curve, low):
        low = float(levels[levels <= low + 1e-9][-1])
    if high is not None and _in_thin_gap(curve, high):
        high = float(levels[levels >= high - 1e-9][0])
    holds_to = (float(levels[-1]) if low is None else low) if surely_at_start else None
    if curve.method == "levels" and low is not None:
        # State carries over from the levels below, so a failure may belong to any of them, or show a level late.
        later = levels[levels > high + 1e-9] if high is not None else levels[:0]
        low, high = start, float(later[0]) if len(later) else None
        holds_to = start if surely_at_start else None
    if sign * (curve.value[0] - threshold) > 1e-9:
        return Passage("fails_clean", start, start, high)
    return Passage("not_crossed" if ratio is None else "crossed", ratio, low, high, holds_to)


def _first_pass(ratios: Floats, excess: Floats) -> float | None:
    beyond = np.flatnonzero(excess > 1e-9)
    if not len(beyond):
        return None
    at = beyond[0]
    if at == 0 or np.isnan(excess[at - 1]):
        return float(ratios[at])
    share = max(0.0, excess[at - 1] / (excess[at - 1] - excess[at]))
    return float(ratios[at - 1] + share * (ratios[at] - ratios[at - 1]))


def _in_thin_gap(curve: Curve, ratio: float) -> bool:
    return bool(curve.interpolated[min(int(np.searchsorted(curve.ratios, ratio)), len(curve.ratios) - 1)])
