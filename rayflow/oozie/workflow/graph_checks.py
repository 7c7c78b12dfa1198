"""Oozie's rules for a workflow's graph, with its codes. No walk here recurses, so no chain is too long."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from rayflow.model.errors import did_you_mean
from rayflow.model.graph import Action, Decision, End, Fork, Join, Kill, successors
from rayflow.oozie.diagnostics import Diagnostics
from rayflow.oozie.el.values import brief
from rayflow.oozie.workflow.outline import Outline

MAX_NAME = 128
FORK_JOIN_SWITCH = "oozie.wf.validate.ForkJoin"

MAX_HINTS = 20
"""A "did you mean" hint compares a name with every node's, so only the first few problems get one."""


def check_routes(outline: Outline, diagnostics: Diagnostics, *, pair_forks: bool = True) -> set[str]:
    """Checks the graph and returns the reachable nodes. As in Oozie, the others are barely checked."""
    reached, acyclic = _walk(outline, diagnostics)
    is_valid = acyclic and bool(outline.start)
    dangling: list[tuple[str | None, str]] = [] if outline.start in outline.nodes else [(None, outline.start)]
    for name, node in outline.nodes.items():
        if name in reached and len(name) > MAX_NAME:
            message = f"the name '{brief(name)}' is longer than {MAX_NAME} characters"
            diagnostics.error(outline.elements[name], message, "E0724")
        for target in dict.fromkeys(successors(node)):
            if target == name:
                diagnostics.error(outline.transition(name, name), f"'{name}' goes to itself", "E0706")
                is_valid = False
            elif target not in outline.nodes:
                dangling.append((name, target))
    for count, (source, target) in enumerate(dangling):
        matters = source is None or source in reached
        is_valid = is_valid and not matters
        if target:
            hint = did_you_mean(target, outline.nodes) if count < MAX_HINTS else ""
            subject = f"'{source}'" if source else "the start"
            message = f"{subject} goes to '{target}', and there is no such node{hint}"
            if matters:
                diagnostics.error(outline.transition(source, target), message, "E0708")
            else:
                diagnostics.warn(outline.transition(source, target), message)
    if is_valid:
        for name, node in outline.nodes.items():
            if name not in reached and not isinstance(node, Kill):
                diagnostics.warn(outline.elements[name], f"no route leads to '{name}'")
        if pair_forks:
            _ForkJoinCheck(outline, diagnostics).check(reached)
    return reached


def _walk(outline: Outline, diagnostics: Diagnostics) -> tuple[set[str], bool]:
    reached: set[str] = set()
    acyclic = True
    route: dict[str, Iterator[str]] = {"": iter([outline.start])}
    while route:
        current = next(reversed(route))
        target = next(route[current], None)
        if target is None:
            route.popitem()
        elif not target or target == current or target not in outline.nodes:
            continue
        elif target in route:
            names = list(route)
            loop = brief(" -> ".join([*names[names.index(target) :], target]))
            diagnostics.error(
                outline.transition(current, target), f"these nodes form a loop: {loop}", "E0707"
            )
            acyclic = False
        elif target not in reached:
            reached.add(target)
            route[target] = iter(dict.fromkeys(successors(outline.nodes[target])))
    return reached, acyclic


@dataclass(frozen=True, slots=True)
class _Visit:
    name: str
    source: str | None = None
    fork: str | None = None
    """The innermost open fork."""
    decision: str | None = None
    """The first decision on the way here. Its branches exclude each other, so they may meet again."""
    by_ok: bool = True

    def on_to(self, name: str) -> "_Visit":
        return replace(self, name=name, source=self.name)


class _ForkJoinCheck:
    """Oozie walks each node once, depth first. That order decides what it accepts, so it is kept."""

    def __init__(self, outline: Outline, diagnostics: Diagnostics) -> None:
        self.outline = outline
        self.diagnostics = diagnostics
        self.visited: set[str] = set()
        self.decision_above: dict[str, str | None] = {}
        self.fork_of: dict[str, str] = {}
        self.joins_of: defaultdict[str, list[str]] = defaultdict(list)
        self.is_broken = False
        """Once a fork and a join do not match, the walk stops: further errors would only follow from it."""

    def check(self, reached: set[str]) -> None:
        forks, joins = (
            [name for name, node in self.outline.nodes.items() if name in reached and isinstance(node, kind)]
            for kind in (Fork, Join)
        )
        if len(forks) != len(joins):
            listed = (brief(", ".join(names)) or "none" for names in (forks, joins))
            message = "each fork needs a join of its own; the forks are {}, and the joins {}".format(*listed)
            self._fail(max(forks, joins, key=len)[-1], message, "E0730")
        pending = [self._enter(_Visit(self.outline.start))]
        while pending and not self.is_broken:
            if visit := next(pending[-1], None):
                pending.append(self._enter(visit))
            else:
                pending.pop()

    def _enter(self, visit: _Visit) -> Iterator[_Visit]:
        node = self.outline.nodes[visit.name]
        if isinstance(node, Join):
            self._arrive(visit)
        elif isinstance(node, End) and visit.fork:
            message = (
                f"'{visit.source}' goes to the end inside the fork '{visit.fork}'; go to its join or a kill"
            )
            self._flag(visit, message, "E0737")
        if isinstance(node, Join | End | Kill):
            return
        if visit.by_ok and visit.name not in self.decision_above:
            self.decision_above[visit.name] = visit.decision
        elif visit.by_ok and not (visit.decision and visit.decision == self.decision_above[visit.name]):
            self._flag(visit, f"'{visit.name}' could run twice: more than one branch leads to it", "E0743")
        if visit.name in self.visited:
            return
        self.visited.add(visit.name)
        match node:
            case Action():
                yield visit.on_to(node.ok)
                yield replace(visit.on_to(node.error or node.ok), by_ok=False)
            case Decision():
                for target in successors(node):
                    yield replace(visit.on_to(target), decision=visit.decision or node.name)
            case Fork():
                yield from self._fork(node, visit)

    def _fork(self, fork: Fork, visit: _Visit) -> Iterator[_Visit]:
        for target, count in Counter(fork.paths).items():
            if count > 1 and not isinstance(self.outline.nodes[target], Join | Kill):
                self._flag(visit.on_to(target), f"the fork '{fork.name}' starts '{target}' twice", "E0744")
            yield replace(visit.on_to(target), fork=fork.name)
        joins = self.joins_of[fork.name]
        if len(joins) == 1:
            yield replace(visit, name=successors(self.outline.nodes[joins[0]])[0], source=joins[0])
        elif joins:
            message = (
                f"the branches of the fork '{fork.name}' go to different joins: {brief(', '.join(joins))}"
            )
            self._fail(fork.name, message, "E0757")
        else:
            self._fail(fork.name, f"no branch of the fork '{fork.name}' goes to a join", "E0733")

    def _arrive(self, visit: _Visit) -> None:
        if visit.fork is None:
            self._fail(visit.name, f"the join '{visit.name}' is reached outside any fork", "E0742")
        elif visit.name not in self.fork_of:
            self.fork_of[visit.name] = visit.fork
            self.joins_of[visit.fork].append(visit.name)
        elif (other := self.fork_of[visit.name]) != visit.fork:
            message = f"the forks '{other}' and '{visit.fork}' share the join '{visit.name}'"
            self._fail(visit.name, message, "E0758")

    def _flag(self, visit: _Visit, message: str, code: str) -> None:
        self.diagnostics.error(self.outline.transition(visit.source, visit.name), message, code)

    def _fail(self, name: str, message: str, code: str) -> None:
        self.diagnostics.error(self.outline.elements[name], message, code)
        self.is_broken = True
