"""A Drawing as a PNG."""

from functools import cache
from io import BytesIO
from math import dist

from PIL import Image, ImageDraw, ImageFont

from chaosbench.report.plots.drawing import DASH, TONES, Area, Dot, Drawing, Label, Line, Point
from chaosbench.report.words.printable import one_line

_SCALE = 1.25
_OVERSAMPLE = 2  # Pillow smooths text, but not shapes
_ANCHORS = {"start": "ls", "middle": "ms", "end": "rs"}
# Pillow's own font has only ASCII. These are the files, and the faces in them, that systems keep Chinese in.
_CHINESE_FONTS = {
    "NotoSansCJK-Regular.ttc": 2,
    "NotoSansCJK-VF.ttc": 2,
    "NotoSansCJKsc-Regular.otf": 0,
    "NotoSansSC-Regular.otf": 0,
    "SourceHanSansSC-Regular.otf": 0,
    "SourceHanSansCN-Regular.otf": 0,
    "Hiragino Sans GB.ttc": 0,
    "msyh.ttc": 0,
    "simhei.ttf": 0,
    "wqy-microhei.ttc": 0,
    "wqy-zenhei.ttc": 0,
}
_AS_ASCII = str.maketrans({"≥": "at least", "≤": "at most", "×": "x", "–": "-"})


@cache
def chinese_font() -> ImageFont.FreeTypeFont | None:
    for name, face in _CHINESE_FONTS.items():
        try:
            return ImageFont.truetype(name, index=face, layout_engine=ImageFont.Layout.BASIC)
        except OSError:
            continue
    return None


def can_draw(text: str) -> bool:
    """Whether there is a font for it. If not, it would come out as empty boxes."""
    if text.translate(_AS_ASCII).isascii():
        return True
    font = chinese_font()
    return font is not None and all(_shape(font, letter) != _shape(font, "\uffff") for letter in set(text))


def _shape(font: ImageFont.FreeTypeFont, letter: str) -> bytes:
    return bytes(font.getmask(letter))


def png(drawing: Drawing) -> bytes:
    size = round(drawing.width * _SCALE) * _OVERSAMPLE, round(drawing.height * _SCALE) * _OVERSAMPLE
    shapes = Image.new("RGB", size, TONES["paper"][0])
    pen = ImageDraw.Draw(shapes)
    for mark in drawing.marks:
        if not isinstance(mark, Label):
            _draw_shape(pen, mark, _SCALE * _OVERSAMPLE)
    picture = shapes.reduce(_OVERSAMPLE)
    pen = ImageDraw.Draw(picture)
    labels = [mark for mark in drawing.marks if isinstance(mark, Label)]
    in_ascii = all(label.text.translate(_AS_ASCII).isascii() for label in labels)
    for label in labels:
        _draw_label(pen, label, in_ascii)
    file = BytesIO()
    picture.save(file, "PNG", compress_level=2)
    return file.getvalue()


def _draw_shape(pen: ImageDraw.ImageDraw, mark: Line | Area | Dot, scale: float) -> None:
    colour = TONES[mark.tone][0]
    if isinstance(mark, Dot):
        pen.circle((mark.at[0] * scale, mark.at[1] * scale), mark.radius * scale, colour)
        return
    points = [(x * scale, y * scale) for x, y in mark.points]
    if isinstance(mark, Area):
        pen.polygon(points, colour)
        return
    for stroke in _dashes(points[0], points[-1], DASH * scale) if mark.dashed else [points]:
        pen.line(stroke, colour, round(mark.width * scale))


def _dashes(start: Point, end: Point, dash: float) -> list[list[Point]]:
    steps = max(1, round(dist(start, end) / dash))
    ends = [
        (start[0] + (end[0] - start[0]) * step / steps, start[1] + (end[1] - start[1]) * step / steps)
        for step in range(steps + 1)
    ]
    return [ends[step : step + 2] for step in range(0, steps, 2)]


def _draw_label(pen: ImageDraw.ImageDraw, label: Label, in_ascii: bool) -> None:
    text = one_line(label.text.translate(_AS_ASCII) if in_ascii else label.text)
    font = _font(label.size * _SCALE, in_ascii)
    x, y = round(label.at[0] * _SCALE), round(label.at[1] * _SCALE)
    for shift in (0, 0.5) if label.bold else (0,):
        pen.text((x + shift, y), text, TONES[label.tone][0], font, _ANCHORS[label.anchor])


@cache
def _font(size: float, in_ascii: bool) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    chinese = None if in_ascii else chinese_font()
    return chinese.font_variant(size=size) if chinese else ImageFont.load_default(size)
