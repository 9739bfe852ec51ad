"""crossings.png and crossings.svg: the overview, then a panel for each metric."""

from dataclasses import replace
from math import ceil

from rich.cells import cell_len, chop_cells

from chaosbench.analysis.analyse import Analysis
from chaosbench.report.conclusion import Conclusion
from chaosbench.report.plots import panel
from chaosbench.report.plots.drawing import Drawing, Label, Line, box
from chaosbench.report.plots.overview import has_noise_axis, overview
from chaosbench.report.plots.raster import can_draw, png
from chaosbench.report.words.summary import first_sentence, standing
from chaosbench.report.words.wording import Wording
from chaosbench.trace.files import replace_file

_COLUMNS, _MARGIN = 4, 24
_WIDTH = _COLUMNS * panel.WIDTH + 2 * _MARGIN
_LINE_CELLS = 150


def write_plots(analysis: Analysis, conclusion: Conclusion, say: Wording) -> None:
    """An SVG's text is drawn by its viewer. A PNG's needs a font here, and is in English where there is none."""
    name = analysis.summary.name
    drawing = crossings_plot(analysis, name, conclusion, say)
    replace_file(analysis.run.path / "crossings.svg", drawing.svg().encode())
    if not can_draw("".join(mark.text for mark in drawing.marks if isinstance(mark, Label))):
        say = say if can_draw(say.name("sweep")) else Wording("en")
        if not can_draw(conclusion.headline or ""):
            conclusion = replace(conclusion, headline="See report.html for the verdict.")
        drawing = crossings_plot(analysis, name if can_draw(name) else "", conclusion, say)
    replace_file(analysis.run.path / "crossings.png", png(drawing))


def legend(analysis: Analysis, say: Wording) -> str:
    if has_noise_axis(analysis):
        return say(
            "Across: noise ratio. Dots: each level's own value. Line and band: the curve from all episodes, "
            "with its 95% interval. Dashes: the threshold.",
            "横轴：噪声比例。圆点：各档位的实测值。曲线与色带：由全部回合估计的曲线及其 95% 区间。虚线：阈值。",
        )
    return say(
        "Across: the levels. Dots and bars: each level's value, with its 95% interval. Dashes: the threshold.",
        "横轴：档位。圆点与色条：各档位的实测值及其 95% 区间。虚线：阈值。",
    )


def crossings_plot(analysis: Analysis, name: str, conclusion: Conclusion, say: Wording) -> Drawing:
    summary = analysis.summary
    tone, word = standing(summary, conclusion)
    sentence = conclusion.headline or first_sentence(summary, say)
    if word == summary.health:
        sentence = say.name(word) + say(". ", "。") + sentence
    episodes = say.episodes(sum(level.episodes for level in summary.levels))
    title = say(", ", " · ").join(part for part in (name[:60], say.name(summary.kind).lower(), episodes) if part)
    drawing = Drawing(_WIDTH, 0, sentence, [Label((_MARGIN + 8, 42), title, "ink", 20, bold=True)])
    top = 68.0
    for line in _wrapped(sentence):
        drawing.add(Label((_MARGIN + 8, top), line, tone, 14))
        top += 20
    if has_noise_axis(analysis):
        lanes = overview(analysis, say, _WIDTH - 2 * _MARGIN)
        drawing.place(lanes, _MARGIN, top)
        top += lanes.height + 10
    drawing.add(Line([(_MARGIN + 8, top), (_WIDTH - _MARGIN - 8, top)], "grid"))
    metrics = panel.worth_a_panel(summary)
    for place, metric in enumerate(metrics):
        row, column = divmod(place, _COLUMNS)
        left = _MARGIN + column * panel.WIDTH
        drawing.place(panel.panel(analysis, metric, say), left, top + 14 + row * (panel.HEIGHT + 8))
    drawing.height = top + ceil(len(metrics) / _COLUMNS) * (panel.HEIGHT + 8) + 50
    drawing.add(Label((_MARGIN + 8, drawing.height - 20), legend(analysis, say), size=12))
    drawing.marks.insert(0, box(0, 0, drawing.width, drawing.height, "paper"))
    return drawing


def _wrapped(sentence: str) -> list[str]:
    lines = [""]
    for word in sentence.split():
        for piece in chop_cells(word, _LINE_CELLS):
            if cell_len(lines[-1] + piece) > _LINE_CELLS:
                lines.append("")
            lines[-1] += f"{piece} "
    return [line.rstrip() for line in lines]
