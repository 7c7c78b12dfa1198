"""Datasets and the jobs between them, as SVG. It has the classes that `drawing.py` lists."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass

from rayflow.render import svg
from rayflow.render.layout import arrange, in_flow_order
from rayflow.render.svg import NAME_SIZE, SMALL_SIZE, Picture


@dataclass(frozen=True, slots=True)
class Box:
    name: str
    detail: str
    url: str
    is_dataset: bool
    status: str = ""


@dataclass(frozen=True, slots=True)
class Arrow:
    source: Hashable
    target: Hashable
    is_dashed: bool = False


def as_svgs(boxes: Mapping[Hashable, Box], arrows: Collection[Arrow]) -> list[str]:
    """One picture for each group that hangs together. Raises `InputError` if one is too large to draw."""
    neighbours: dict[Hashable, list[Hashable]] = defaultdict(list)
    for arrow in arrows:
        neighbours[arrow.source].append(arrow.target)
        neighbours[arrow.target].append(arrow.source)
    pictures, drawn = [], set[Hashable]()
    for first in boxes:
        if first not in drawn:
            drawn |= (group := set(in_flow_order([first], neighbours)))
            own = {key: box for key, box in boxes.items() if key in group}
            picture = _group(own, [arrow for arrow in arrows if arrow.source in group])
            pictures.append(svg.document(picture, f"The flow of {boxes[first].name}"))
    return pictures


def _group(boxes: Mapping[Hashable, Box], arrows: Collection[Arrow]) -> Picture:
    pictures = {key: _box(box) for key, box in boxes.items()}
    sizes = {key: (each.width, each.height) for key, each in pictures.items()}
    layout = arrange(sizes, [(arrow.source, arrow.target) for arrow in arrows])
    lines = (
        svg.arrow(layout.routes.get((each.source, each.target), []), "edge", is_dashed=each.is_dashed)
        for each in arrows
    )
    placed = (
        each.at(layout.centres[key][0] - each.width / 2, layout.centres[key][1] - each.height / 2)
        for key, each in pictures.items()
    )
    return Picture(layout.width, layout.height, "".join((*lines, *placed)))


def _box(box: Box) -> Picture:
    name, detail, height = svg.cut(box.name, 28), svg.cut(box.detail, 34), 45
    width = max(svg.text_width(name, NAME_SIZE), svg.text_width(detail, SMALL_SIZE)) + 34
    kinds = ["node", "dataset" if box.is_dataset else "action", *[f"status-{box.status}"] * bool(box.status)]
    markup = (
        f'<a href="{svg.escaped(box.url)}">'
        f'<g class="{svg.classes(kinds)}" data-node="{svg.escaped(box.name)}">'
        f'<title>{svg.escaped(box.name)}</title><rect class="shape" width="{width:.1f}" height="{height}" '
        f'rx="{height / 2 if box.is_dataset else 7}" fill="none" stroke="currentColor"/>'
        f"{svg.text('name', name, width / 2, 19.5, NAME_SIZE)}"
        f"{svg.text('detail', detail, width / 2, 35, SMALL_SIZE)}</g></a>"
    )
    return Picture(width, height, markup)
