"""A picture as a list of marks. It is laid out once, then written as SVG, which a page can theme, or as PNG."""

from dataclasses import dataclass, field
from html import escape
from typing import Literal, NamedTuple

from chaosbench.report.words.printable import one_line

Point = tuple[float, float]

# Each tone on a light and on a dark page.
TONES = {
    "paper": ("#ffffff", "#171b22"),
    "ink": ("#1b2230", "#e8ebf1"),
    "muted": ("#5f6b7d", "#9aa5b6"),
    "grid": ("#e5e8ee", "#2a313d"),
    "curve": ("#2f5fd0", "#84a9ff"),
    "band": ("#d9e3fa", "#24365c"),
    "red": ("#c22c36", "#ff8a8f"),
    "red-tint": ("#fbe6e7", "#3a2026"),
    "yellow": ("#9a6200", "#f0bb54"),
    "yellow-tint": ("#fcf0d4", "#382e19"),
    "green": ("#1a7a4c", "#62d19a"),
    "green-tint": ("#dff3e8", "#183127"),
    "production": ("#7a45c4", "#c5a3ff"),
}
DASH = 4.0
_FONTS = "system-ui,Segoe UI,Helvetica,Arial,PingFang SC,Microsoft YaHei,Noto Sans CJK SC,sans-serif"


class Line(NamedTuple):
    points: list[Point]
    tone: str
    width: float = 1
    dashed: bool = False  # of a straight line only


class Area(NamedTuple):
    points: list[Point]
    tone: str


class Dot(NamedTuple):
    at: Point
    radius: float
    tone: str


class Label(NamedTuple):
    at: Point  # on the baseline
    text: str
    tone: str = "muted"
    size: int = 11
    anchor: Literal["start", "middle", "end"] = "start"
    bold: bool = False


Mark = Line | Area | Dot | Label


@dataclass
class Drawing:
    width: float
    height: float
    description: str  # for those who can't see it
    marks: list[Mark] = field(default_factory=list)

    def add(self, *marks: Mark) -> None:
        self.marks += marks

    def place(self, part: Drawing, left: float, top: float) -> None:
        for mark in part.marks:
            if isinstance(mark, Line | Area):
                self.add(mark._replace(points=[(x + left, y + top) for x, y in mark.points]))
            else:
                self.add(mark._replace(at=(mark.at[0] + left, mark.at[1] + top)))

    def svg(self) -> str:
        width, height = f"{self.width:g}", f"{self.height:g}"
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
            f'role="img" aria-label="{escape(one_line(self.description))}" font-family="{_FONTS}">'
            f"{''.join(map(_element, self.marks))}</svg>"
        )


def box(left: float, top: float, right: float, bottom: float, tone: str) -> Area:
    return Area([(left, top), (right, top), (right, bottom), (left, bottom)], tone)


def _element(mark: Mark) -> str:
    colour = TONES[mark.tone][0]
    fill = f'fill="{colour}" class="fill-{mark.tone}"'
    if isinstance(mark, Dot):
        return f'<circle cx="{mark.at[0]:.1f}" cy="{mark.at[1]:.1f}" r="{mark.radius:g}" {fill}/>'
    if isinstance(mark, Label):
        weight = ' font-weight="600"' if mark.bold else ""
        return (
            f'<text x="{mark.at[0]:.1f}" y="{mark.at[1]:.1f}" font-size="{mark.size}" text-anchor="{mark.anchor}"'
            f"{weight} {fill}>{escape(one_line(mark.text))}</text>"
        )
    points = " ".join(f"{x:.1f},{y:.1f}" for x, y in mark.points)
    if isinstance(mark, Area):
        return f'<polygon points="{points}" {fill}/>'
    dashes = f' stroke-dasharray="{DASH:g}"' if mark.dashed else ""
    return (
        f'<polyline points="{points}" fill="none" stroke="{colour}" class="stroke-{mark.tone}" '
        f'stroke-width="{mark.width:g}" stroke-linejoin="round"{dashes}/>'
    )
