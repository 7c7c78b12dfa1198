"""A workflow's graph for people: as text, and as SVG.

The picture has no script and no `style` attribute. A page themes it by these classes:

    svg.graph
    g.node      .start .action .decision .fork .join .kill .end, .kind-shell..., .status-ok...; `data-node`
                holds .shape, text.name, text.detail and text.on-error
    g.edge      .ok .error .case, and .taken; holds path.line and path.head
    g.branches  the frame around the many branches of one fork; g.label, the condition of a case
"""

import math
import re
from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from types import MappingProxyType
from typing import cast

from rayflow.model.graph import Action, Decision, Fork, Join, Kill, Node, WorkflowGraph, successors
from rayflow.model.secret_masking import Masker
from rayflow.render import svg
from rayflow.render.layout import Point, arrange, in_flow_order
from rayflow.render.svg import NAME_SIZE, SMALL_SIZE, Picture

START = ":start:"
"""The start's name in `taken`, as in Oozie."""

STYLE = """
.graph { --ink: #1c2430; --soft: #667085; --line: #98a2b3; --paper: #fff; --tint: #f4f6f9; --good: #15803d;
  --bad: #c2332b; --busy: #1d64d8; --ask: #a16207; background: var(--paper); color: var(--ink) }
@media (prefers-color-scheme: dark) { .graph { --ink: #e6eaf0; --soft: #9aa4b2; --line: #667085;
  --paper: #14181f; --tint: #1d232c; --good: #4ade80; --bad: #f87171; --busy: #6ea8fe; --ask: #eab308 } }
.graph .node { --own: var(--line) }
.graph .shape { fill: color-mix(in srgb, var(--own) 9%, var(--paper)); stroke: var(--own); stroke-width: 1.2 }
.graph .detail, .graph .on-error, .graph .label, .graph .branches { color: var(--soft) }
.graph .decision { --own: var(--ask) }
.graph .node.end, .graph .status-ok, .graph .status-passed { --own: var(--good) }
.graph .node.kill, .graph .status-error, .graph .status-failed, .graph .status-killed { --own: var(--bad) }
.graph .status-running { --own: var(--busy) }
.graph .branch { fill: var(--paper); stroke: none }
.graph .branches > rect { fill: var(--tint); stroke: var(--line); stroke-dasharray: 4 4 }
.graph .label > rect { fill: var(--paper) }
.graph .edge { color: var(--line); stroke-width: 1.3 }
.graph .edge.error { color: var(--bad) }
.graph .edge.taken { stroke-width: 2.2 }
.graph .edge.taken:not(.error) { color: var(--good) }
"""

_ANY_ERROR = ":error:"
_SIDE_BY_SIDE = 6
"""More branches than this are set in a grid."""
_GRID_WIDTH = 1400


def masked_graph(workflow: WorkflowGraph, masker: Masker) -> WorkflowGraph:
    """Hides secrets in conditions and messages. This comes first, since a drawing cuts them short."""

    def masked(node: Node) -> Node:
        if isinstance(node, Kill):
            return replace(node, message=masker.text(node.message))
        if isinstance(node, Decision):
            return replace(node, cases=tuple(replace(c, when=masker.text(c.when)) for c in node.cases))
        return node

    return replace(workflow, nodes={name: masked(node) for name, node in workflow.nodes.items()})


def as_text(workflow: WorkflowGraph) -> str:
    """A line for each node, in the order of a run, with a fork's branches indented."""
    depths = {workflow.start: 0}
    rows: list[tuple[str, str, str]] = [("start", "", f"-> {workflow.start}")]
    for node in _in_order(workflow):
        depth = max(depths.get(node.name, 0) - isinstance(node, Join), 0)
        for target in successors(node):
            inside = isinstance(node, Action) and target != node.ok
            depths[target] = min(depths.get(target, 99), 0 if inside else depth + isinstance(node, Fork))
        first, *others = _transitions(node) or [""]
        rows.append(("  " * min(depth, 8) + svg.plain(node.name), _kind(node), first))
        rows += [("", "", line) for line in others]
    names, kinds = (min(max(len(row[at]) for row in rows), 60) for at in (0, 1))
    lines = (f"  {name:{names}}  {kind:{kinds}}  {svg.plain(rest)}".rstrip() for name, kind, rest in rows)
    return "\n".join([svg.plain(workflow.name), *lines])


def as_svg(
    workflow: WorkflowGraph,
    statuses: Mapping[str, str] = MappingProxyType({}),
    taken: Collection[tuple[str, str]] = (),
    *,
    urls: Mapping[str, str] = MappingProxyType({}),
    standalone: bool = False,
) -> str:
    """`statuses` and `urls` are by node, and `taken` are transitions. A `standalone` picture carries `STYLE`.

    Raises `InputError` for a graph that is too large to draw.
    """
    picture = _GraphDrawer(workflow, statuses, set(taken), urls).draw()
    return svg.document(picture, workflow.name, STYLE if standalone else "")


def _in_order(workflow: WorkflowGraph) -> list[Node]:
    """The nodes in the order of a run: the route of successes first, and kill nodes last."""
    after: dict[Hashable, tuple[str, ...]] = {n: successors(node) for n, node in workflow.nodes.items()}
    names = in_flow_order([*reversed(list(after)), workflow.start], after)
    nodes = [workflow.nodes[name] for name in cast(list[str], names) if name in workflow.nodes]
    return sorted(nodes, key=lambda node: isinstance(node, Kill))


def _kind(node: Node) -> str:
    if isinstance(node, Action):
        return "streaming" if node.body.find("streaming") else svg.plain(node.kind)
    return node.type


def _transitions(node: Node) -> list[str]:
    match node:
        case Action(ok=ok, error=error):
            return [f"-> {ok}" + (f"  (on error: {error})" if error else "")]
        case Decision(cases=cases):
            return [
                *(f"-> {case.to}  if {svg.cut(case.when, 100)}" for case in cases),
                *(f"-> {to}  {when}" for to, when in _otherwise(node)),
            ]
        case Kill(message=message):
            return [svg.cut(message, 100)]
        case _:
            return [f"-> {target}" for target in successors(node)]


@dataclass(frozen=True, slots=True)
class _Edge:
    source: Hashable
    target: Hashable
    kind: str
    taken: bool
    label: str = ""


class _GraphDrawer:
    def __init__(
        self,
        workflow: WorkflowGraph,
        statuses: Mapping[str, str],
        taken: set[tuple[str, str]],
        urls: Mapping[str, str],
    ) -> None:
        self.workflow = workflow
        self.statuses = statuses
        self.urls = urls
        self.taken = taken | {(START, workflow.start)} if taken or statuses else taken
        nodes = workflow.nodes.values()
        uses = Counter(n.error for n in nodes if isinstance(n, Action) and n.error not in (None, n.ok))
        # Most actions share an error route, and a line from each would hide the rest. The commonest
        # is drawn once, and the others are named in their actions' boxes.
        self.handlers = [name for name, count in uses.most_common() if name and count > 2]
        self.edges = {node.name: list(self._edges_from(node)) for node in nodes}
        self.edges[START] = [self._new_edge(START, workflow.start, "ok")]
        self.edges[_ANY_ERROR] = [self._new_edge(_ANY_ERROR, name, "error") for name in self.handlers[:1]]
        self.entries = Counter(edge.target for edges in self.edges.values() for edge in edges)

    def draw(self) -> Picture:
        names = [START, *(node.name for node in _in_order(self.workflow))]
        return self._part([*names, _ANY_ERROR] if self.handlers else names, 0)

    def _new_edge(self, source: str, target: str, kind: str, label: str = "") -> _Edge:
        return _Edge(source, target, kind, (source, target) in self.taken, label)

    def _edges_from(self, node: Node) -> Iterator[_Edge]:
        if isinstance(node, Decision):
            conditions: dict[str, list[str]] = {}
            for to, when in [*((case.to, case.when) for case in node.cases), *_otherwise(node)]:
                conditions.setdefault(to, []).append(re.sub(r"^\$\{([^}]*)\}$", r"\1", when).strip())
            for to, whens in conditions.items():
                yield self._new_edge(node.name, to, "case", ", or ".join(whens))
        elif isinstance(node, Action):
            yield self._new_edge(node.name, node.ok, "ok")
            if node.error and node.error != node.ok:
                edge = self._new_edge(node.name, node.error, "error")
                if edge.taken or node.error not in self.handlers:
                    yield edge
        else:
            yield from (self._new_edge(node.name, to, "ok") for to in dict.fromkeys(successors(node)))

    def _part(self, names: list[str], depth: int) -> Picture:
        """Draws these nodes, and the edges among them."""
        pictures: dict[Hashable, Picture] = {}
        frame_of: dict[Hashable, Hashable] = {}
        for name in names:
            if name not in frame_of:
                pictures[name] = _label("any other error") if name == _ANY_ERROR else self._node(name)
                for at, branches in enumerate(self._wide_branch_groups(name) if depth < 8 else ()):
                    pictures[name, at] = _grid([self._part(branch, depth + 1) for branch in branches])
                    frame_of |= {member: (name, at) for branch in branches for member in branch}

        edges: dict[tuple[Hashable, Hashable], _Edge] = {}
        outgoing = [edge for name in names for edge in self.edges[name]]
        for edge in sorted(outgoing, key=lambda edge: edge.taken):
            source, target = frame_of.get(edge.source, edge.source), frame_of.get(edge.target, edge.target)
            if source != target and target in pictures:
                edges[source, target] = edge
        stops = {ends: [ends[0], edge, ends[1]] if edge.label else list(ends) for ends, edge in edges.items()}
        pictures |= {edge: _label(edge.label) for edge in edges.values() if edge.label}
        layout = arrange(
            {key: (picture.width, picture.height) for key, picture in pictures.items()},
            (pair for each in stops.values() for pair in pairwise(each)),
        )
        markup = []
        for ends, edge in sorted(edges.items(), key=lambda entry: entry[1].taken):
            points = [point for pair in pairwise(stops[ends]) for point in layout.routes.get(pair, ())]
            markup.append(_edge_markup(edge, points))
        for key, (x, y) in layout.centres.items():
            markup.append(pictures[key].at(x - pictures[key].width / 2, y - pictures[key].height / 2))
        return Picture(layout.width, layout.height, "".join(markup))

    def _wide_branch_groups(self, name: str) -> list[list[list[str]]]:
        """The branches of a wide fork, in groups that lead on to the same nodes."""
        if not isinstance(self.workflow.nodes.get(name), Fork) or len(self.edges[name]) <= _SIDE_BY_SIDE:
            return []
        groups: dict[frozenset[Hashable], list[list[str]]] = {}
        for head in (str(edge.target) for edge in self.edges[name] if self.entries[edge.target] == 1):
            branch, arrived = [head], Counter[Hashable]()
            for edge in (edge for member in branch for edge in self.edges[member]):
                arrived[edge.target] += 1
                if arrived[edge.target] == self.entries[edge.target] and self.edges.get(str(edge.target)):
                    branch.append(str(edge.target))
            # An error route that one branch took does not take it out of its group.
            onward = {each.target for member in branch for each in self.edges[member] if each.kind != "error"}
            groups.setdefault(frozenset(onward - set(branch)), []).append(branch)
        return [branches for branches in groups.values() if len(branches) > _SIDE_BY_SIDE]

    def _node(self, name: str) -> Picture:
        node = self.workflow.nodes.get(name)
        status = self.statuses.get(name, "")
        classes = [node.type if node else "start", *([f"status-{status}"] if status else [])]
        title = svg.cut(name if node else "start", 48)
        detail = handler = ""
        if isinstance(node, Action):
            classes.append(f"kind-{node.kind}")
            detail = " · ".join(filter(None, [_kind(node), svg.plain(status)]))
            if node.error == node.ok or node.error in self.handlers[1:]:
                handler = f"error → {svg.cut(node.error or '', 24)}"
        elif isinstance(node, Fork | Join | Kill) and node.type not in name.lower():
            title = f"{node.type} {title}"

        small = [(kind, text) for kind, text in (("detail", detail), ("on-error", handler)) if text]
        widths = [svg.text_width(title, NAME_SIZE), *(svg.text_width(text, SMALL_SIZE) for _, text in small)]
        width = max(widths) + (40 if isinstance(node, Decision) else 26)
        height = 32 + 13 * len(small) if isinstance(node, Action | Decision) else 26
        if isinstance(node, Decision):
            corners = f"M0 16L12 0H{width - 12:.1f}L{width:.1f} 16L{width - 12:.1f} 32H12Z"
            shape = f'path d="{corners}"'
        else:
            radius = 7 if isinstance(node, Action) else 3 if isinstance(node, Fork | Join) else 13
            shape = f'rect width="{width:.1f}" height="{height}" rx="{radius}"'
        baseline = 20.5 if isinstance(node, Action | Decision) else 17.5
        texts = [svg.text("name", title, width / 2, baseline - bool(small), NAME_SIZE)]
        texts += [
            svg.text(k, text, width / 2, 35 + 13 * at, SMALL_SIZE) for at, (k, text) in enumerate(small)
        ]
        hover = f"{name}: {node.message}" if isinstance(node, Kill) else name
        markup = (
            f'<g class="node {svg.classes(classes)}" data-node="{svg.escaped(name)}">'
            f"<title>{svg.escaped(hover)}</title>"
            f'<{shape} class="shape" fill="none" stroke="currentColor"/>{"".join(texts)}</g>'
        )
        url = self.urls.get(name)
        return Picture(width, height, f'<a href="{svg.escaped(url)}">{markup}</a>' if url else markup)


def _grid(branches: list[Picture]) -> Picture:
    cell = max(branch.width for branch in branches) + 20
    # About twice as wide as it is high, unless that is too wide for a screen.
    square = math.sqrt(2 * sum(branch.height + 20 for branch in branches) / cell)
    columns = max(1, min(int(_GRID_WIDTH // cell), math.ceil(square)))
    markup, top = [], 36.0
    for first in range(0, len(branches), columns):
        row = branches[first : first + columns]
        height = max(each.height for each in row)
        # Branches of several nodes would seem to follow one another without a card behind each.
        cards = height > 70
        for at, each in enumerate(row):
            if cards:
                place = f'x="{14 + cell * at:.1f}" y="{top - 8:.1f}"'
                size = f'width="{cell - 8:.1f}" height="{height + 16:.1f}"'
                markup.append(f'<rect class="branch" {place} {size} rx="8" fill="none"/>')
            markup.append(each.at(10 + cell * (at + 0.5) - each.width / 2, top))
        top += height + (24 if cards else 14)
    width = cell * columns + 20
    frame = f'<rect width="{width:.1f}" height="{top + 4:.1f}" rx="10" fill="none" stroke="currentColor"/>'
    caption = svg.text("caption", f"{len(branches):,} branches at once", width / 2, 20, SMALL_SIZE)
    return Picture(width, top + 4, f'<g class="branches">{frame}{caption}</g>\n{"".join(markup)}')


def _label(condition: str) -> Picture:
    text = svg.cut(condition, 40)
    width = svg.text_width(text, SMALL_SIZE) + 8
    return Picture(
        width,
        16,
        f'<g class="label"><title>{svg.escaped(condition)}</title>'
        f'<rect width="{width:.1f}" height="16" rx="4" fill="Canvas"/>'
        f"{svg.text('condition', text, width / 2, 11.5, SMALL_SIZE)}</g>",
    )


def _edge_markup(edge: _Edge, points: list[Point]) -> str:
    return svg.arrow(points, f"edge {edge.kind}{' taken' * edge.taken}", is_dashed=edge.kind == "error")


def _otherwise(node: Decision) -> list[tuple[str, str]]:
    """The default branch. A Python switch without one repeats its last case there, which is left out."""
    return [] if node.chooser and node.default == node.cases[-1].to else [(node.default, "otherwise")]
