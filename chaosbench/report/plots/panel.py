"""One metric over the levels: points, curve, band, threshold and crossing."""

from collections.abc import Sequence
from math import dist, sqrt

import numpy as np

from chaosbench.analysis.analyse import Analysis
from chaosbench.analysis.metrics import METRICS
from chaosbench.analysis.summary import Estimate, Summary
from chaosbench.report.plots.axes import Scale, ticks_around, ticks_within
from chaosbench.report.plots.drawing import Area, Dot, Drawing, Label, Line, Mark, Point, box
from chaosbench.report.plots.overview import crossing_marks, has_noise_axis, production_ratio
from chaosbench.report.words.summary import crossing_text, measured, severity
from chaosbench.report.words.wording import Wording, amount, level_label
from chaosbench.stats.curve import Curve

WIDTH, HEIGHT = 290, 206
_LEFT, _RIGHT, _TOP, _BOTTOM = 46, WIDTH - 12, 50, HEIGHT - 26


def worth_a_panel(summary: Summary) -> list[str]:
    """The measured metrics, but for those that have no threshold and never move."""
    return [
        metric
        for metric in measured(summary)
        if metric in summary.thresholds or len({level.metrics[metric].value for level in summary.levels} - {None}) > 1
    ]


def panel(analysis: Analysis, metric: str, say: Wording) -> Drawing:
    summary = analysis.summary
    threshold, crossing, tone = summary.thresholds.get(metric), summary.crossings.get(metric), severity(summary, metric)
    estimates = [level.metrics[metric] for level in summary.levels]
    on_noise = has_noise_axis(analysis)
    # A percentile's curve is of the share over its threshold, which is not what this panel's axis shows.
    curve = analysis.curves.get(metric) if on_noise and METRICS[metric].kind != "p95" else None
    bound = threshold.value if threshold else None
    drawing = Drawing(WIDTH, HEIGHT, say.name(metric), [Label((8, 18), say.name(metric), "ink", 13, bold=True)])
    if threshold:
        drawing.add(Label((_RIGHT, 18), say.threshold(metric, threshold), anchor="end"))
    if crossing and tone != "none":
        drawing.description += f": {crossing_text(crossing, say)}"
        drawing.add(Label((8, 35), crossing_text(crossing, say), tone, 12))

    ticks = _value_ticks(metric, estimates, curve, bound)
    y = Scale(ticks[0], ticks[-1], _BOTTOM, _TOP)
    places, x, x_labels = _level_axis(analysis)
    if crossing and on_noise and crossing.ratio is not None and not crossing.witness:
        high = x.high if crossing.high is None else crossing.high
        drawing.add(box(x(crossing.low or 0), _TOP, x(high), _BOTTOM, "yellow-tint"))
    for tick in ticks:
        drawing.add(Line([(_LEFT, y(tick)), (_RIGHT, y(tick))], "grid"))
        drawing.add(Label((_LEFT - 8, y(tick) + 4), amount(metric, tick, digits=4), anchor="end"))
    drawing.add(*(Label((x(place), _BOTTOM + 18), text, anchor="middle") for place, text in x_labels))
    drawing.add(*(_curve_marks(curve, x, y) if curve else _interval_marks(places, estimates, x, y)))
    if bound is not None:
        drawing.add(Line([(_LEFT, y(bound)), (_RIGHT, y(bound))], "ink", 1, True))
    production = production_ratio(analysis.run.info)
    if on_noise and production is not None and x.low <= production <= x.high:
        drawing.add(Line([(x(production), _TOP), (x(production), _BOTTOM)], "production", 1.2, True))
    for place, estimate, radius in zip(places, estimates, _dot_radii(analysis), strict=True):
        if estimate.value is not None:
            drawing.add(Dot((x(place), y(estimate.value)), radius, "ink"))
    if crossing and on_noise and crossing.ratio is not None:
        seen = dict(zip(places, estimates, strict=True)).get(crossing.ratio, Estimate()).value
        height = seen if crossing.witness or crossing.status == "fails_clean" else bound
        drawing.add(*crossing_marks((x(crossing.ratio), y(height or 0)), bool(crossing.witness), tone))
    return drawing


def _dot_radii(analysis: Analysis) -> list[float]:
    """An adaptive sweep's levels differ widely in size, and one of four episodes should not catch the eye."""
    sizes = [level.episodes for level in analysis.summary.levels]
    if analysis.run.info.is_adaptive:
        return [1 + 2.2 * sqrt(size / max(*sizes, 1)) for size in sizes]
    return [2.6 if len(sizes) < 30 else 1.3] * len(sizes)


def _level_axis(analysis: Analysis) -> tuple[list[float], Scale, list[tuple[float, str]]]:
    """Each level's place, the scale, and the labels. Levels that don't differ by noise alone are spaced evenly."""
    levels = analysis.run.info.levels
    if has_noise_axis(analysis):
        ratios = [level.ratio for level in levels]
        labels = [(tick, f"{tick:g}") for tick in ticks_within(min(ratios), max(ratios), 5)]
        return ratios, Scale(min(ratios), max(ratios), _LEFT, _RIGHT), labels
    labels = [(float(place), level_label(level)) for place, level in enumerate(levels)]
    fitting = max(1, (_RIGHT - _LEFT) // (10 + 7 * max(len(text) for _, text in labels)))
    places = [place for place, _ in labels]
    return places, Scale(-0.5, len(levels) - 0.5, _LEFT, _RIGHT), labels[:: -(-len(labels) // fitting)]


def _value_ticks(
    metric: str, estimates: Sequence[Estimate], curve: Curve | None, threshold: float | None
) -> list[float]:
    values = [estimate.value for estimate in estimates if estimate.value is not None]
    values += [] if threshold is None else [threshold]
    if curve:
        bounds = [*curve.low[np.isfinite(curve.low)], *curve.high[np.isfinite(curve.high)]]
    else:
        bounds = [end for estimate in estimates for end in (estimate.low, estimate.high) if end is not None]
    is_rate = METRICS[metric].kind == "rate"
    # A mean's band over a few episodes can be vast, and would flatten all else.
    ceiling = 1.0 if is_rate else 100.0 if metric.endswith("_score") else 2 * max(values)
    low, high = max(0.0, min(values + bounds)), max(*values, min(ceiling, max(values + bounds)))
    return ticks_around(0.0 if low == high else low, high, 4)


def _curve_marks(curve: Curve, x: Scale, y: Scale) -> list[Mark]:
    marks: list[Mark] = []
    known = np.flatnonzero(~np.isnan(curve.value))
    for stretch in np.split(known, np.flatnonzero(np.diff(known) > 1) + 1):
        if len(stretch) < 2:
            continue
        places = list(map(x, curve.ratios[stretch].tolist()))
        low, value, high = (
            list(zip(places, map(y, np.nan_to_num(line[stretch], nan=unknown).tolist()), strict=True))
            for line, unknown in ((curve.low, y.low), (curve.value, y.low), (curve.high, y.high))
        )
        marks += [Area(high + low[::-1], "band"), Line(_simplified(value), "curve", 1.8)]
    return marks


def _simplified(points: list[Point]) -> list[Point]:
    """Without the points that lie on the way between others: many tiny strokes make a ragged line."""
    kept = [points[0]]
    for point in points[1:-1]:
        if dist(point, kept[-1]) > 6:
            kept.append(point)
    return [*kept, points[-1]]


def _interval_marks(places: Sequence[float], estimates: Sequence[Estimate], x: Scale, y: Scale) -> list[Mark]:
    marks: list[Mark] = []
    points = []
    for place, estimate in zip(places, estimates, strict=True):
        if estimate.value is not None:
            points.append((x(place), y(estimate.value)))
            high = y.high if estimate.high is None else estimate.high
            marks.append(box(x(place) - 3, y(high), x(place) + 3, y(estimate.low or 0), "band"))
    return [*marks, Line(sorted(points), "curve", 1.8)] if len(points) > 1 else marks
