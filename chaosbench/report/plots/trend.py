"""Success by noise ratio, for this run and earlier ones."""

from collections.abc import Sequence

from chaosbench.analysis.summary import Summary
from chaosbench.report.plots.axes import Scale, ticks_around, ticks_within
from chaosbench.report.plots.drawing import Dot, Drawing, Label, Line
from chaosbench.report.words.wording import Wording, percent

TONES = {"baseline": "production", "earlier": "muted", "this": "curve"}


def trend_chart(runs: Sequence[tuple[str, Summary]], say: Wording) -> Drawing | None:
    """Each run comes with its role. None where there is no noise axis, as under load."""
    lines = [
        (role, points)
        for role, summary in runs
        if (points := _points(summary)) and len({ratio for ratio, _ in points}) == len(points)
    ]
    widest = max((ratio for _, points in lines for ratio, _ in points), default=0)
    if len(lines) < 2 or not widest:
        return None
    title = say("Success by noise ratio", "各噪声比例下的成功率")
    drawing = Drawing(330, 220, title, [Label((8, 18), title, "ink", 13, bold=True)])
    ticks = ticks_around(min(0.9, *(value for _, points in lines for _, value in points)), 1, 4)
    x, y = Scale(0, widest, 46, 316), Scale(ticks[0], 1, 194, 36)
    for tick in ticks:
        drawing.add(Line([(x.start, y(tick)), (x.end, y(tick))], "grid"))
        drawing.add(Label((x.start - 8, y(tick) + 4), percent(tick), anchor="end"))
    drawing.add(*(Label((x(tick), 212), f"{tick:g}", anchor="middle") for tick in ticks_within(0, widest, 5)))
    for role, points in lines:
        placed = [(x(ratio), y(value)) for ratio, value in points]
        drawing.add(Line(placed, TONES[role], 1 if role == "earlier" else 2))
        drawing.add(Dot(placed[-1], 2 if role == "earlier" else 3, TONES[role]))
    return drawing


def _points(summary: Summary) -> list[tuple[float, float]]:
    """An adaptive sweep's levels come in any order."""
    values = ((level.ratio, level.metrics["success_rate"].value) for level in summary.levels)
    return sorted((ratio, value) for ratio, value in values if value is not None)
