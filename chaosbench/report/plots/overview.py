"""All crossings on one noise axis: a lane for each metric."""

from chaosbench.analysis.analyse import Analysis
from chaosbench.analysis.summary import Crossing
from chaosbench.report.plots.axes import Scale, ticks_within
from chaosbench.report.plots.drawing import Area, Dot, Drawing, Label, Line, Mark, Point, box
from chaosbench.report.words.summary import crossing_text, in_breaking_order, severity
from chaosbench.report.words.wording import Wording, ratio_text
from chaosbench.trace.folder import RunInfo

_NARROW = 600  # below this width, a lane's words go above it


def production_ratio(info: RunInfo) -> float | None:
    ratio = (info.scenario.get("noise") or {}).get("production_ratio")
    return None if ratio is None else float(ratio)


def has_noise_axis(analysis: Analysis) -> bool:
    return bool(analysis.curves) and len(analysis.summary.levels) > 1


def crossing_marks(at: Point, is_veto: bool, tone: str) -> list[Mark]:
    """A diamond for a red line and a dot for the rest, so that colour is not all that tells them apart."""
    if not is_veto:
        return [Dot(at, 6.5, "paper"), Dot(at, 5, tone)]
    x, y = at
    sizes = ((8.5, "paper"), (6.5, tone))
    return [Area([(x - size, y), (x, y - size), (x + size, y), (x, y + size)], shade) for size, shade in sizes]


def overview(analysis: Analysis, say: Wording, width: float) -> Drawing:
    summary, production = analysis.summary, production_ratio(analysis.run.info)
    metrics, narrow = in_breaking_order(summary), width < _NARROW
    ratios = [level.ratio for level in summary.levels]
    ends = (10, width - 10) if narrow else (150, width - 230)
    axis = Scale(0, max(*ratios, production or 0), *ends)
    top, pitch = 26 if production is None else 42, 38 if narrow else 27
    bottom = top + pitch * len(metrics)
    spoken = "; ".join(f"{say.name(metric)}: {crossing_text(summary.crossings[metric], say)}" for metric in metrics)
    drawing = Drawing(width, bottom + 40, spoken)
    for tick in ticks_within(0, axis.high, 5 if narrow else 10):
        drawing.add(Line([(axis(tick), bottom if narrow else top), (axis(tick), bottom + 4)], "grid"))
        drawing.add(Label((axis(tick), bottom + 18), f"{tick:g}", anchor="middle"))
    drawing.add(Label((sum(ends) / 2, bottom + 35), say("noise ratio", "噪声比例"), anchor="middle"))
    for row, metric in enumerate(metrics):
        crossing, tone = summary.crossings[metric], severity(summary, metric)
        y = top + pitch * row + (27 if narrow else pitch // 2)
        drawing.add(*_lane(crossing, Scale(min(ratios), max(ratios), axis(min(ratios)), axis(max(ratios))), y, tone))
        words, ink = crossing_text(crossing, say), "muted" if tone == "green" else tone
        if narrow:
            drawing.add(Label((axis.start, y - 12), say.name(metric), "ink", 12))
            drawing.add(Label((axis.end, y - 12), words, ink, 12, "end"))
        else:
            drawing.add(Label((axis.start - 16, y + 4), say.name(metric), "ink", 13, "end"))
            drawing.add(Label((axis.end + 16, y + 4), words, ink, 12))
    for ratio, title, tone, y in (
        (summary.safe_ratio, say("safe ratio", "安全比例"), "green", top - 10),
        (production, say("production", "生产环境"), "production", top - 26),
    ):
        if ratio is not None:
            drawing.add(Line([(axis(ratio), y - 10), (axis(ratio), top if narrow else bottom)], tone, 1.5, True))
            leftward = axis(ratio) > axis.end - 110
            at = axis(ratio) + (-6 if leftward else 6), y
            drawing.add(Label(at, f"{title} {ratio_text(ratio)}", tone, 12, "end" if leftward else "start", True))
    return drawing


def _lane(crossing: Crossing, axis: Scale, y: float, tone: str) -> list[Mark]:
    """Green where the threshold surely holds, tinted where it is crossed, and grey where that is open."""
    marks: list[Mark] = [box(axis.start, y - 5, axis.end, y + 5, "grid")]
    if crossing.holds_to is not None and not crossing.witness:
        marks.append(box(axis.start, y - 5, axis(crossing.holds_to), y + 5, "green-tint"))
    if crossing.ratio is not None:
        marks.append(box(axis(crossing.ratio), y - 5, axis.end, y + 5, f"{tone}-tint"))
    if crossing.low is not None:
        low, high = axis(crossing.low), axis.end if crossing.high is None else axis(crossing.high)
        marks.append(Line([(low, y), (high, y)], tone, 1.5))
        marks += [Line([(x, y - 4), (x, y + 4)], tone, 1.5) for x in ([low] if crossing.high is None else [low, high])]
    if crossing.ratio is not None:
        marks += crossing_marks((axis(crossing.ratio), y), bool(crossing.witness), tone)
    return marks
