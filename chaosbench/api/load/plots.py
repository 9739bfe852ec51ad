"""A load test's pictures: the timeline, latency against load, and the map of noise by load."""

from collections.abc import Callable, Sequence
from itertools import batched, pairwise
from math import ceil

from chaosbench.api.load.measures import BIN_SECONDS, Bin
from chaosbench.api.load.result import LevelAssessment, LoadAssessment
from chaosbench.api.load.words import standing
from chaosbench.report.conclusion import Chart
from chaosbench.report.plots.axes import Scale, ticks_around, ticks_within
from chaosbench.report.plots.drawing import Area, Dot, Drawing, Label, Line, box
from chaosbench.report.words.wording import VERDICT_TONES, Wording, amount, level_label

_COLUMNS, _MOST_PANELS, _MOST_STEPS = 3, 12, 120
_WIDTH, _HEIGHT = 330, 220
_LEFT, _RIGHT, _TOP, _BOTTOM = 54, _WIDTH - 16, 36, _HEIGHT - 28


def timeline(test: LoadAssessment, say: Wording) -> Chart:
    def draw(assessed: LevelAssessment) -> Drawing:
        edges, rates = _per_second(assessed.measured.timeline, test.settings.duration)
        ticks = ticks_around(0, max(1.0, *map(max, rates)), 4)
        x, y = Scale(0, test.settings.duration, _LEFT, _RIGHT), Scale(0, ticks[-1], _BOTTOM, _TOP)
        label = level_label(assessed.level)
        spoken = f"{label}: {standing(assessed, say)}"
        panel = Drawing(_WIDTH, _HEIGHT, spoken, [Label((8, 20), label, "ink", 13, bold=True)])
        panel.add(Label((_RIGHT, 20), standing(assessed, say), VERDICT_TONES[assessed.verdict], 12, "end"))
        panel.add(*(box(x(start), _TOP, x(end), _BOTTOM, "yellow-tint") for _, start, end in test.settings.outages))
        _grid(panel, y, ticks, lambda tick: f"{tick:g}")
        panel.add(
            *(Label((x(tick), _BOTTOM + 17), f"{tick:g}s", anchor="middle") for tick in ticks_within(0, x.high, 5))
        )
        episodes, successes, calls = (
            [(x(edges[index + edge]), y(rate[series])) for index, rate in enumerate(rates) for edge in (0, 1)]
            for series in range(3)
        )
        base = [(_RIGHT, _BOTTOM), (_LEFT, _BOTTOM)]
        checked = assessed.measured.successes_per_second is not None
        panel.add(Area([*episodes, *base], "red" if checked else "grid"), Area([*successes, *base], "band"))
        panel.add(Line(calls, "ink", 1.5))
        return panel

    legend = say(
        "Per second. Blue: episodes that succeeded. Red: that failed. Line: calls. Shaded: the outage.",
        "每秒数量。蓝色：成功的回合。红色：失败的回合。折线：调用。阴影：故障期间。",
    )
    return Chart(say("Timeline", "时间线"), legend, [draw(assessed) for assessed in test.levels[-_MOST_PANELS:]])


def _per_second(bins: Sequence[Bin], duration: float) -> tuple[list[float], list[list[float]]]:
    """The edges of the timeline's steps, and each step's episodes, successes and calls a second."""
    merged = ceil(len(bins) / _MOST_STEPS)
    edges = [*(index * BIN_SECONDS for index in range(0, len(bins), merged)), duration]
    counts = [(held.episodes, held.successes, held.calls) for held in bins]
    return edges, [
        [sum(series) / (end - start) for series in zip(*step, strict=True)]
        for step, (start, end) in zip(batched(counts, merged, strict=False), pairwise(edges), strict=True)
    ]


def latency(test: LoadAssessment, limit_ms: float | None, say: Wording) -> Chart:
    valid = [assessed for assessed in test.levels if assessed.measured.valid]
    values = [value for assessed in valid for value in assessed.measured.latency_ms.values() if value]
    ticks = ticks_around(0, max([1.0, limit_ms or 0, *values]), 4)
    x, y = Scale(0, test.loads[-1], _LEFT, _RIGHT - 8), Scale(0, ticks[-1], _BOTTOM, _TOP)

    def draw(ratio: float) -> Drawing:
        title = say(f"Noise ratio {ratio:g}", f"噪声比例 {ratio:g}")
        panel = Drawing(_WIDTH, _HEIGHT, title, [Label((8, 20), title, "ink", 13, bold=True)])
        _grid(panel, y, ticks, lambda tick: amount("latency_p95_ms", tick, 3))
        panel.add(
            *(Label((x(tick), _BOTTOM + 17), f"{tick:g}", anchor="middle") for tick in ticks_within(0, x.high, 5))
        )
        if limit_ms:
            panel.add(Line([(_LEFT, y(limit_ms)), (_RIGHT, y(limit_ms))], "ink", 1, True))
        for place, (name, tone) in enumerate((("p50", "green"), ("p95", "curve"), ("p99", "red"))):
            seen = [
                (assessed.load, assessed.measured.latency_ms[name])
                for assessed in valid
                if assessed.level.ratio == ratio
            ]
            points = [(x(load), y(value)) for load, value in seen if value is not None]
            panel.add(*([Line(points, tone, 1.8)] if len(points) > 1 else []), *(Dot(at, 3, tone) for at in points))
            panel.add(Label((_RIGHT - 34 * (2 - place), 20), name, tone, 12, "end"))
        return panel

    legend = say(f"Across: {_unit(test, say)}.", f"横轴：{_unit(test, say)}。")
    legend += say(" Dashes: the p95 threshold.", "虚线：P95 阈值。") if limit_ms else ""
    panels = [draw(ratio) for ratio in _ratios(test)[-_MOST_PANELS:]]
    return Chart(say("Latency against load", "延迟与负载"), legend, panels)


def noise_by_load(test: LoadAssessment, say: Wording) -> Chart:
    loads, ratios = test.loads, _ratios(test)[::-1]
    wide, tall, left, top = 80, 52, 44, 12
    bottom = top + tall * len(ratios)
    panel = Drawing(left + wide * len(loads) + 16, bottom + 28, say("Each level's standing", "各档位的结果"))
    cells = {(loads.index(assessed.load), ratios.index(assessed.level.ratio)): assessed for assessed in test.levels}
    for (column, row), assessed in cells.items():
        x, y, tone = left + column * wide, top + row * tall, VERDICT_TONES[assessed.verdict]
        success = next(check.estimate.value for check in assessed.checks if check.metric == "success_rate")
        panel.add(box(x + 1, y + 1, x + wide - 1, y + tall - 1, f"{tone}-tint"))
        panel.add(Label((x + wide / 2, y + 23), standing(assessed, say), tone, 13, "middle", True))
        panel.add(
            Label(
                (x + wide / 2, y + 40),
                amount("success_rate", success if assessed.measured.valid else None),
                anchor="middle",
            )
        )
    for (column, row), assessed in cells.items():
        x, y = left + (column + 1) * wide, top + row * tall
        for beside, edge in (((column + 1, row), (x, y + tall)), ((column, row - 1), (x - wide, y))):
            if beside in cells and (cells[beside].verdict == "passed") != (assessed.verdict == "passed"):
                panel.add(Line([(x, y), edge], "ink", 3))
    panel.add(
        *(Label((left - 10, top + (row + 0.58) * tall), f"{ratio:g}", anchor="end") for row, ratio in enumerate(ratios))
    )
    panel.add(
        *(Label((left + (at + 0.5) * wide, bottom + 17), f"{load:g}", anchor="middle") for at, load in enumerate(loads))
    )
    legend = say(
        f"Across: {_unit(test, say)}. Up: noise ratio. Figures: success. Line: where thresholds stop holding.",
        f"横轴：{_unit(test, say)}。纵轴：噪声比例。数字：成功率。粗线：阈值的边界。",
    )
    return Chart(say("Noise by load", "噪声与负载"), legend, [panel])


def _ratios(test: LoadAssessment) -> list[float]:
    return sorted({assessed.level.ratio for assessed in test.levels})


def _unit(test: LoadAssessment, say: Wording) -> str:
    return say("episodes/s", "每秒回合数") if test.levels[0].level.rate else say("episodes at once", "并发回合数")


def _grid(panel: Drawing, y: Scale, ticks: Sequence[float], written: Callable[[float], str]) -> None:
    for tick in ticks:
        panel.add(
            Line([(_LEFT, y(tick)), (_RIGHT, y(tick))], "grid"),
            Label((_LEFT - 8, y(tick) + 4), written(tick), anchor="end"),
        )


def sheet_of(chart: Chart) -> Drawing:
    """The chart as one picture, for a file of its own."""
    panels, legend = chart.panels, chart.legend
    wide, tall = panels[0].width, panels[0].height
    rows = (len(panels) - 1) // _COLUMNS + 1
    sheet = Drawing(max(620, wide * min(_COLUMNS, len(panels)) + 16), rows * tall + 40, legend)
    sheet.add(box(0, 0, sheet.width, sheet.height, "paper"), Label((16, sheet.height - 14), legend, size=12))
    for place, panel in enumerate(panels):
        sheet.place(panel, 8 + place % _COLUMNS * wide, 6 + place // _COLUMNS * tall)
    return sheet
