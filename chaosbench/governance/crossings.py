"""Each threshold's crossing, and what they say together."""

from collections.abc import Mapping, Sequence

import numpy as np

from chaosbench.governance.metrics import METRICS, Bar
from chaosbench.governance.summary import Crossing, LevelSummary
from chaosbench.stats.crossing import find_crossing
from chaosbench.stats.curve import Curve

SLOW_SHARE = 0.05  # p95 <= X means that at most this share of episodes takes longer


def crossing_of(name: str, bar: Bar, curve: Curve | None, levels: Sequence[LevelSummary]) -> Crossing:
    if bar.veto:
        return _veto_crossing(name, curve, levels)
    if curve is None or bar.value is None:
        return Crossing("unknown")
    found = find_crossing(curve, SLOW_SHARE if METRICS[name].kind == "p95" else bar.value, bar.side == "min")
    ratio, low, high, holds_to = (None if end is None else round(end, 4) for end in found[1:])
    near = found.status == "not_crossed" and low is not None
    return Crossing(found.status, ratio, low, high, curve.method, holds_to=holds_to, near=near)


def _veto_crossing(name: str, curve: Curve | None, levels: Sequence[LevelSummary]) -> Crossing:
    rule = METRICS[name].rule or ""
    crossing = Crossing("unknown", method=curve.method if curve else "levels")
    for level in sorted(levels, key=lambda level: level.ratio):
        if rule in level.witnesses:
            crossing.status = "crossed" if level.ratio else "fails_clean"
            crossing.witness = level.witnesses[rule]
            # One witness shows that the rate is above zero at every ratio that could have drawn its faults.
            crossing.ratio, crossing.low, crossing.high = level.ratio, 0.0, level.ratio
            if curve:
                below = (other.ratio for other in levels if other.ratio < level.ratio)
                rates = {f"{ratio:g}": float(np.interp(ratio, curve.ratios, curve.value)) for ratio in below}
                crossing.rate_below = {ratio: rate for ratio, rate in rates.items() if not np.isnan(rate)}
            break
        if level.metrics[name].n:
            crossing.status, crossing.holds_to, crossing.clean_bound = (
                "not_crossed",
                level.ratio,
                level.metrics[name].high,
            )
    return crossing


def first_crossing(crossings: Mapping[str, Crossing], bars: Mapping[str, Bar]) -> str | None:
    crossed = {name: crossing.ratio for name, crossing in crossings.items() if crossing.ratio is not None}
    return min(crossed, key=lambda name: (crossed[name], not bars[name].veto), default=None)


def safe_ratio(crossings: Mapping[str, Crossing], bars: Mapping[str, Bar]) -> float | None:
    """None also where success, or a threshold that the user set, was not measured."""
    ends = [
        crossing.holds_to
        for name, crossing in crossings.items()
        if crossing.status != "unknown" or name == "success_rate" or bars[name].set_by_user
    ]
    known = [end for end in ends if end is not None]
    return min(known) if known and len(known) == len(ends) else None
