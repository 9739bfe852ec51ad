from pathlib import Path
from xml.etree import ElementTree

import pytest
from PIL import Image

from chaosbench.api.report import republish
from chaosbench.report.plots import raster
from chaosbench.report.plots.drawing import Dot, Label, Line
from chaosbench.report.plots.overview import overview
from chaosbench.report.plots.panel import panel
from chaosbench.report.words.wording import Wording
from chaosbench.trace.folder import Level, StoredThreshold


def labels_of(folder):
    return [text.text for text in ElementTree.parse(Path(folder, "crossings.svg")).iterfind(".//{*}text")]


def ratio_under(drawing, x):
    """Reads a place off the drawing's own axis labels, as a person would."""
    places = {mark.text: mark.at[0] for mark in drawing.marks if isinstance(mark, Label) and mark.anchor == "middle"}
    return 0.8 * (x - places["0"]) / (places["0.8"] - places["0"])


def test_the_crossing_is_marked_where_curve_and_threshold_meet(refunds):
    drawing = panel(refunds.analysis, "success_rate", Wording())
    [(x, y)] = [mark.at for mark in drawing.marks if isinstance(mark, Dot) and mark.tone == "yellow"]
    [threshold] = [mark for mark in drawing.marks if isinstance(mark, Line) and mark.dashed]
    [curve] = [mark for mark in drawing.marks if isinstance(mark, Line) and mark.tone == "curve"]
    assert ratio_under(drawing, x) == pytest.approx(refunds.summary.crossings["success_rate"].ratio)
    assert y == threshold.points[0][1]
    assert min(abs(x - across) + abs(y - down) for across, down in curve.points) < 7
    assert sum(isinstance(mark, Dot) and mark.tone == "ink" for mark in drawing.marks) == 10


@pytest.mark.parametrize("width", [340, 1040])
def test_the_overview_marks_each_crossing_at_its_ratio(refunds, width):
    drawing = overview(refunds.analysis, Wording(), width)
    marked = [mark.at[0] for mark in drawing.marks if isinstance(mark, Dot) and mark.tone == "yellow"]
    crossed = [found.ratio for found in refunds.summary.crossings.values() if found.ratio and not found.witness]
    assert crossed
    assert [ratio_under(drawing, x) for x in marked] == pytest.approx(sorted(crossed))


def test_productions_ratio_is_marked(write_run, episode):
    episodes = [episode("a", True), episode("b", level=1, ratio=0.5)]
    run = write_run(episodes, [Level(0, 1), Level(0.5, 1)], scenario={"noise": {"production_ratio": 0.07}})
    assert "production 0.07" in labels_of(republish(run).path)


def test_a_name_with_markup_leaves_the_svg_well_formed(write_run, episode):
    republish(write_run([episode("a")], name="<b>&\x00"))
    assert labels_of("run")[0].startswith("<b>&\\x00")


@pytest.fixture
def drawn(monkeypatch):
    """The text that goes into the PNG."""
    texts, draw = [], raster._draw_label
    monkeypatch.setattr(
        raster, "_draw_label", lambda pen, label, *rest: texts.append(label.text) or draw(pen, label, *rest)
    )
    return texts


@pytest.mark.skipif(raster.chinese_font() is None, reason="no Chinese font is installed")
def test_chinese_labels_are_drawn_with_a_font_that_has_them(refunds_copy, drawn):
    republish(refunds_copy, lang="zh")
    assert "成功率" in drawn
    assert not raster.can_draw("\U0001f9ea")


def test_without_a_chinese_font_the_png_is_english_and_the_svg_chinese(write_run, episode, drawn, monkeypatch):
    monkeypatch.setattr(raster, "chinese_font", lambda: None)
    republish(write_run([episode("a")], name="退款"), lang="zh")
    assert "Success" in drawn
    assert "".join(drawn).translate(raster._AS_ASCII).isascii()
    assert "成功率" in labels_of("run")


@pytest.mark.parametrize(
    "levels",
    [
        [],
        [Level(0, 0)],
        [Level(0.3, 2)],
        [Level(0.5, 2), Level(0.2, 0), Level(0.1, 2)],
        [Level(0, 0), Level(0.1, 2), Level(0.2, 0)],
        [Level(0.1, 2, rate=rate) for rate in (1, 10, 100)],
        [Level(step / 200, 1) for step in range(201)],
    ],
    ids=["no levels", "no episodes", "one level", "unsorted", "empty levels", "load", "201 levels"],
)
def test_any_shape_of_run_is_published(write_run, episode, levels):
    episodes = [
        episode(
            f"{index}-{trial}", trial == 0, level=index, ratio=level.ratio, latency_ms=0.0, tool_calls=0, tokens=trial
        )
        for index, level in enumerate(levels)
        for trial in range(level.episodes)
    ]
    republish(write_run(episodes, levels, thresholds={"latency_p95_ms": StoredThreshold(max=50)}))
    with Image.open("run/crossings.png") as picture:
        assert len(picture.getcolors(1 << 24)) > 10
    assert ("Success" in labels_of("run")) == bool(episodes)
    page = Path("run/report.html").read_text(encoding="utf-8")
    assert "nan," not in page
    assert "None" not in page
