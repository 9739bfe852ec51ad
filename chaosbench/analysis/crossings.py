"""Each threshold's crossing, and what they say together."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from chaosbench.analysis.metrics import METRICS
from chaosbench.analysis.probes.matrix import Matrix
from chaosbench.analysis.summary import Crossing, LevelSummary, steady
from chaosbench.analysis.thresholds import Threshold
from chaosbench.stats.crossing import find_crossing
from chaosbench.stats.curve import Curve
from chaosbench.trace.folder import RunInfo

SLOW_SHARE = 0.05  # p95 <= X means that at most this share of episodes takes longer


def crossing_of(name: str, threshold: Threshold, curve: Curve | None, levels: Sequence[LevelSummary]) -> Crossing:
    if threshold.veto:
        return _veto_crossing(name, curve, levels)
    if curve is None or threshold.value is None:
        return Crossing("unknown")
    found = find_crossing(
        curve, SLOW_SHARE if METRICS[name].kind == "p95" else threshold.value, threshold.side == "min"
    )
    ratio, low, high, holds_to = (None if end is None else round(end, 4) for end in found[1:])
    status = found.status
    clean = (level.metrics[name].value for level in levels if not level.ratio)
    if status == "fails_clean" and not any(value is not None and threshold.broken_by(value) for value in clean):
        status = "crossed"  # the curve also counts other levels' episodes that met no fault; the clean level held
    noisy = [level for level in levels if level.ratio and level.episodes > level.harness_errors]
    if status == "not_crossed" and noisy and not any(level.metrics[name].n for level in noisy):
        return Crossing("unknown")
    near = status == "not_crossed" and low is not None
    return Crossing(status, ratio, low, high, curve.method, holds_to=holds_to, near=near)


def _veto_crossing(name: str, curve: Curve | None, levels: Sequence[LevelSummary]) -> Crossing:
    rule = METRICS[name].rule or ""
    crossing = Crossing("unknown", method=curve.method if curve else "levels")
    witnessed = min((level for level in levels if rule in level.witnesses), key=_ratio, default=None)
    below = [level for level in sorted(levels, key=_ratio) if witnessed is None or level.ratio < witnessed.ratio]
    if measured := [level for level in below if level.metrics[name].n]:
        crossing.status, crossing.holds_to = "not_crossed", measured[-1].ratio
        crossing.clean_bound = measured[-1].metrics[name].high
        if curve and not curve.in_order and curve.method == "reweighted":  # an adaptive sweep's levels are small
            crossing.clean_bound = steady(np.nanmax(curve.high[curve.ratios <= measured[-1].ratio + 1e-9]))
    if witnessed:
        crossing.status = "crossed" if witnessed.ratio else "fails_clean"
        crossing.witness = witnessed.witnesses[rule]
        # One witness shows that the rate is above zero at every ratio that could have drawn its faults.
        crossing.ratio, crossing.low, crossing.high = witnessed.ratio, 0.0, witnessed.ratio
        if curve:
            rates = {f"{level.ratio:g}": np.interp(level.ratio, curve.ratios, curve.value) for level in below}
            crossing.rate_below = {ratio: steady(rate) for ratio, rate in rates.items() if not np.isnan(rate)}
    return crossing


def mark_probed(crossings: Mapping[str, Crossing], probes: Matrix | None, info: RunInfo) -> None:
    """A red line that a probe crossed holds at no ratio above 0, even if no level happened to draw its fault."""
    rules = {weakness.rule or "" for weakness in probes.weaknesses} if probes else set()
    rules |= {info.rules.get(rule, {}).get("counts_as") or "" for rule in rules}
    for name, crossing in crossings.items():
        if METRICS[name].rule in rules:
            crossing.probed, crossing.holds_to, crossing.clean_bound = True, crossing.holds_to and 0.0, None


def _ratio(level: LevelSummary) -> float:
    return level.ratio


def first_crossing(crossings: Mapping[str, Crossing], thresholds: Mapping[str, Threshold]) -> str | None:
    crossed = {name: crossing.ratio for name, crossing in crossings.items() if crossing.ratio is not None}
    return min(crossed, key=lambda name: (crossed[name], not thresholds[name].veto), default=None)


def safe_ratio(crossings: Mapping[str, Crossing], thresholds: Mapping[str, Threshold]) -> float | None:
    """None also where success, or a threshold that the user set, was not measured."""
    ends = [
        crossing.holds_to
        for name, crossing in crossings.items()
        if crossing.status != "unknown" or name == "success_rate" or thresholds[name].set_by_user
    ]
    known = [end for end in ends if end is not None]
    return min(known) if known and len(known) == len(ends) else None


def under_witnesses(safe: float | None, rules: Collection[str], levels: Sequence[LevelSummary]) -> float | None:
    """`safe`, lowered to a level under the first at which one of these rules flagged an episode."""
    first = min((level.ratio for level in levels if level.witnesses.keys() & rules), default=None)
    if safe is None or first is None or safe < first:
        return safe
    return max((level.ratio for level in levels if level.ratio < first), default=None)
