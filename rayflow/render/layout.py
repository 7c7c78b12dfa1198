"""Places the boxes of a directed graph in rows, so that its edges run downwards and seldom cross."""

from bisect import bisect_right, insort
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import fmean, median

from rayflow.model.errors import InputError

MAX_PLACES = 30_000
"""Boxes, and the rows that long edges pass through."""

_BETWEEN_BOXES = 24
_BESIDE_A_LINE = 16
_BETWEEN_ROWS = 30
_SWEEPS = 8

Point = tuple[float, float]
Edge = tuple[Hashable, Hashable]


@dataclass(frozen=True, slots=True)
class Layout:
    width: float
    height: float
    centres: Mapping[Hashable, Point]
    routes: Mapping[Edge, list[Point]]
    """Each edge's points, from the bottom of its source to the top of its target."""


@dataclass(eq=False, slots=True)
class _Place:
    """A box, or a waypoint where a long edge passes through a row."""

    row: int
    width: float = 0
    """Zero for a waypoint."""
    height: float = 0
    x: float = 0
    weight: float = 0.001
    """How hard it pulls toward its ideal x. Waypoints, and boxes off the main route, give way."""
    above: list["_Place"] = field(default_factory=list)
    below: list["_Place"] = field(default_factory=list)


def in_flow_order(roots: Iterable[Hashable], after: Mapping[Hashable, Sequence[Hashable]]) -> list[Hashable]:
    """A topological order that keeps the nodes of each branch together."""
    done: list[Hashable] = []
    seen = set()
    pending = [(root, False) for root in roots]
    while pending:
        node, finished = pending.pop()
        if finished:
            done.append(node)
        elif node not in seen:
            seen.add(node)
            pending += [(node, True), *((each, False) for each in after.get(node, ()))]
    return done[::-1]


def arrange(sizes: Mapping[Hashable, Point], edges: Iterable[Edge]) -> Layout:
    """`sizes` are widths and heights. What the first box does not lead to is set as low as it can be.

    An edge that closes a cycle gets no route.
    """
    after: dict[Hashable, list[Hashable]] = {node: [] for node in sizes}
    for source, target in dict.fromkeys(edges):
        after[source].append(target)
    order = in_flow_order(reversed(after), after)
    main = dict.fromkeys(in_flow_order([next(iter(sizes))], after))
    number = {node: at for at, node in enumerate(order)}
    forward = [(node, to) for node in order for to in after[node] if number[node] < number[to]]
    boxes = {node: _Place(0, *sizes[node], weight=1 if node in main else 0.001) for node in order}
    for source, target in forward:
        boxes[target].row = max(boxes[target].row, boxes[source].row + 1)
    last = max(box.row for box in boxes.values())
    for node in (node for node in reversed(order) if node not in main):
        above_successors = (boxes[to].row - 1 for to in after[node] if number[node] < number[to])
        boxes[node].row = min(above_successors, default=last)

    chains = _chains(boxes, forward)
    rows = _rows([boxes[node] for node in (*main, *order)])
    _reduce_crossings(rows)
    _align(rows)
    return _measure(rows, boxes, chains)


def _chains(boxes: Mapping[Hashable, _Place], edges: list[Edge]) -> dict[Edge, list[_Place]]:
    """The places that each edge passes. Long edges to one box share their waypoints."""
    shared: dict[tuple[Hashable, int], _Place] = {}
    chains, passed = {}, len(boxes)
    for source, target in edges:
        between = range(boxes[source].row + 1, boxes[target].row)
        if (passed := passed + len(between)) > MAX_PLACES:
            raise InputError(f"the graph is too large to draw: it needs more than {MAX_PLACES:,} places")
        waypoints = [shared.setdefault((target, row), _Place(row)) for row in between]
        chains[source, target] = [boxes[source], *waypoints, boxes[target]]
    for upper, lower in dict.fromkeys(pair for chain in chains.values() for pair in pairwise(chain)):
        upper.below.append(lower)
        lower.above.append(upper)
    return chains


def _rows(boxes: list[_Place]) -> list[list[_Place]]:
    """Fills the rows depth first, so that branches stand in the order in which they were written."""
    rows: list[list[_Place]] = [[] for _ in range(max(box.row for box in boxes) + 1)]
    pending, seen = boxes[::-1], set()
    while pending:
        if (place := pending.pop()) not in seen:
            seen.add(place)
            place.x = len(rows[place.row])
            rows[place.row].append(place)
            pending += reversed(place.below)
    return rows


def _reduce_crossings(rows: list[list[_Place]]) -> None:
    """Sorts each row by where its neighbours stand, and keeps the order with the fewest crossings."""
    best, fewest = [list(row) for row in rows], _crossings(rows)
    for sweep in range(_SWEEPS if fewest else 0):
        for row in reversed(rows) if sweep % 2 else rows:
            row.sort(key=lambda p: fmean(n.x for n in (p.below if sweep % 2 else p.above) or [p]))
            for at, place in enumerate(row):
                place.x = at
        if (count := _crossings(rows)) < fewest:
            best, fewest = [list(row) for row in rows], count
    rows[:] = best


def _crossings(rows: list[list[_Place]]) -> int:
    count = 0
    for row in rows:
        ends: list[float] = []
        for end in (x for place in row for x in sorted(lower.x for lower in place.below)):
            count += len(ends) - bisect_right(ends, end)
            insort(ends, end)
    return count


def _align(rows: list[list[_Place]]) -> None:
    for row in rows:
        _place_row(row, [0.0] * len(row))
    for sweep in range(2 * _SWEEPS + 1):
        for row in reversed(rows) if sweep % 2 else rows:
            # Where everything passes through one box, it stands in the middle, or the graph drifts sideways.
            ideals = [_ideal_x(place, upwards=bool(sweep % 2)) for place in row] if row[1:] else [0.0]
            _place_row(row, ideals)


def _ideal_x(place: _Place, *, upwards: bool) -> float:
    """A waypoint lines up with waypoints, and a box with boxes, where it has such neighbours."""
    neighbours = (place.below or place.above) if upwards else (place.above or place.below)
    alike = [each for each in neighbours if bool(each.width) == bool(place.width)]
    return median([each.x for each in alike or neighbours] or [0.0])


def _place_row(row: list[_Place], ideals: list[float]) -> None:
    """Sets each x as near to its ideal as order and widths allow. Neighbours that collide move together."""
    offsets = [0.0]
    for left, right in pairwise(row):
        gap = _BETWEEN_BOXES if left.width and right.width else _BESIDE_A_LINE
        offsets.append(offsets[-1] + (left.width + right.width) / 2 + gap)
    blocks: list[tuple[float, float, int]] = []
    for place, ideal, offset in zip(row, ideals, offsets, strict=True):
        weight, count = place.weight, 1
        total = (ideal - offset) * weight
        while blocks and blocks[-1][0] / blocks[-1][1] > total / weight:
            last = blocks.pop()
            total, weight, count = total + last[0], weight + last[1], count + last[2]
        blocks.append((total, weight, count))
    shifts = (total / weight for total, weight, count in blocks for _ in range(count))
    for place, shift, offset in zip(row, shifts, offsets, strict=True):
        place.x = shift + offset


def _measure(
    rows: list[list[_Place]], boxes: Mapping[Hashable, _Place], chains: Mapping[Edge, list[_Place]]
) -> Layout:
    left = min(row[0].x - row[0].width / 2 for row in rows)
    right = max(row[-1].x + row[-1].width / 2 for row in rows)
    spans, top = [], 0.0
    for row in rows:
        foot = top + max(place.height for place in row)
        spans.append((top, foot))
        # An edge that goes far sideways needs more room to turn in.
        reach = max((abs(place.x - lower.x) for place in row for lower in place.below), default=0)
        top = foot + _BETWEEN_ROWS + min(reach // 16, 40)
    centres = {node: (box.x - left, fmean(spans[box.row])) for node, box in boxes.items()}
    routes = {}
    for edge, (first, *waypoints, last) in chains.items():
        source, target = edge
        start_x, end_x = first.x - left, last.x - left
        points = [(start_x, centres[source][1] + first.height / 2), (start_x, spans[first.row][1])]
        points += [(place.x - left, y) for place in waypoints for y in spans[place.row]]
        points += [(end_x, spans[last.row][0]), (end_x, centres[target][1] - last.height / 2)]
        routes[edge] = list(dict.fromkeys(points))
    return Layout(right - left, spans[-1][1], centres, routes)
