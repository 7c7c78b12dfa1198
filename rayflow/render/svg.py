"""The pieces that graphs are drawn with. Whatever text they are given stays text."""

import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape
from itertools import pairwise

from rayflow.render.layout import Point

_FONT = "ui-monospace, SFMono-Regular, Menlo, Consolas, 'DejaVu Sans Mono', monospace"
NAME_SIZE, SMALL_SIZE = 13, 10.5
_LETTER = 0.61
"""The width of a monospaced letter, by its size."""
_PAD = 16
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True, slots=True)
class Picture:
    width: float
    height: float
    markup: str

    def at(self, x: float, y: float) -> str:
        return f'<g transform="translate({x:.1f} {y:.1f})">{self.markup}</g>\n'


def document(picture: Picture, label: str, style: str = "") -> str:
    width, height = math.ceil(picture.width + 2 * _PAD), math.ceil(picture.height + 2 * _PAD)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" class="graph" width="{width}" height="{height}" '
        f'viewBox="{-_PAD} {-_PAD} {width} {height}" role="group" aria-label="{escaped(label)}" '
        f'font-family="{_FONT}" text-anchor="middle">'
        f"{f'<style>{style}</style>' if style else ''}\n{picture.markup}</svg>\n"
    )


def arrow(points: list[Point], kinds: str, *, is_dashed: bool) -> str:
    if not points:
        return ""
    x, y = points[-1]
    points = [*(point for point in points if point[1] < y - 6), (x, y - 6)]
    line = "M{:.1f} {:.1f}".format(*points[0])
    for (x0, y0), (x1, y1) in pairwise(points):
        middle = (y0 + y1) / 2
        curve = f"C{x0:.1f} {middle:.1f} {x1:.1f} {middle:.1f} {x1:.1f} {y1:.1f}"
        line += f"V{y1:.1f}" if abs(x1 - x0) < 0.05 else curve
    dashes = ' stroke-dasharray="5 4"' if is_dashed else ""
    return (
        f'<g class="{kinds}">'
        f'<path class="line" d="{line}" fill="none" stroke="currentColor"{dashes}/>'
        f'<path class="head" d="M{x:.1f} {y:.1f}l-4 -7h8z" fill="currentColor"/></g>\n'
    )


def text(kind: str, words: str, x: float, y: float, size: float) -> str:
    place = f'x="{x:.1f}" y="{y}" font-size="{size}"'
    return f'<text class="{kind}" {place} fill="currentColor">{escaped(words)}</text>'


def text_width(words: str, size: float) -> float:
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in words) * size * _LETTER


def classes(names: Iterable[str]) -> str:
    return " ".join(re.sub(r"[^a-z0-9-]", "-", name.lower()) for name in names)


def plain(words: str) -> str:
    return _UNPRINTABLE.sub(" ", words)


def escaped(words: str) -> str:
    return escape(plain(words))


def cut(words: str, length: int) -> str:
    """Shortens text by cutting out the middle, since long names tend to differ at their ends."""
    words = " ".join(plain(words).split())
    return words if len(words) <= length else f"{words[: length // 2]}…{words[-(length // 2 - 1) :]}"
