"""From traced calls to the model's graph. Any DAG fits, since each join counts its own arrivals."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

from rayflow.authoring.calls import Call, Scope, Trace
from rayflow.model.graph import Action, Case, Decision, End, Fork, Join, Node, WorkflowGraph

RETURN = "return"
"""The last action, which gathers what the body returned."""


def to_graph(name: str, trace: Trace, action_for: Callable[[Call], Action]) -> WorkflowGraph:
    """`action_for` leaves the transitions empty."""
    return _Transitions(trace, action_for).graph(name)


class _Transitions:
    def __init__(self, trace: Trace, action_for: Callable[[Call], Action]) -> None:
        self._trace, self._action_for = trace, action_for
        self._nodes: dict[str, Node] = {}
        self._after: dict[Call | Scope, list[Call | Scope]] = defaultdict(list)
        """What follows the end of a call or the start of a scope. A scope in the list stands for its end."""
        self._arrivals: dict[Call | Scope, int] = {}
        self._switch_of: dict[Scope, Call] = {}

    def graph(self, name: str) -> WorkflowGraph:
        top, end = self._trace.top, End(f"{name}.end")
        self._connect(top)
        start = self._onward(top)
        for call in _calls_in(top):
            self._add(call)
        last = Call(RETURN, RETURN, top, {}, top.result, reads=top.reads)
        self._nodes[RETURN] = replace(self._action_for(last), ok=end.name)
        if handler := self._trace.on_failure:
            self._nodes[handler.name] = replace(self._action_for(handler), ok=end.name)
        nodes = {**self._nodes, end.name: end}
        on_failure, concurrency = handler.name if handler else None, self._trace.concurrency
        return WorkflowGraph(name, start, nodes, RETURN, on_failure=on_failure, concurrency=concurrency)

    def _connect(self, scope: Scope) -> None:
        for call in scope.calls:
            self._follow(call, scope, list(call.needs))
            for branch in call.branches:
                self._switch_of[branch] = call
                self._connect(branch)
        # A call that only a branch reads must still be waited for, in case that branch is not taken.
        inner = {need for call in scope.calls for need in call.needs}
        outer = [call for call in scope.reads if call.scope is not scope]
        self._follow(scope, scope, [*(call for call in scope.calls if call not in inner), *outer])

    def _follow(self, later: Call | Scope, scope: Scope, needs: list[Call]) -> None:
        sources: list[Call | Scope] = [*needs]
        if all(need.scope is not scope for need in needs):
            sources.append(scope)
        self._arrivals[later] = len(sources)
        for source in sources:
            self._after[source].append(later)

    def _name(self, point: Call | Scope) -> str:
        if isinstance(point, Call):
            return point.name
        switch = self._switch_of.get(point)
        return f"{switch.name}.{switch.branches.index(point) + 1}" if switch else RETURN

    def _entry(self, point: Call | Scope) -> str:
        """Only one branch of a switch ends, so they all lead straight to what follows it."""
        switch = self._switch_of.get(point) if isinstance(point, Scope) else None
        to = self._onward(switch) if switch else self._name(point)
        if (arrivals := self._arrivals[point]) == 1:
            return to
        join = Join(f"{self._name(point)}.join", to, arrivals)
        return self._nodes.setdefault(join.name, join).name

    def _onward(self, point: Call | Scope) -> str:
        name = f"{'start' if point is self._trace.top else self._name(point)}.fork"
        name += "-0" if point is self._trace.top and "start" in self._trace.calls else ""
        if name in self._nodes:
            return name
        paths = tuple(map(self._entry, self._after[point]))
        # A decision is remembered by where it led, so an empty branch needs a node of its own.
        is_empty_branch = isinstance(point, Scope) and point in self._switch_of and not point.calls
        if len(paths) == 1 and not is_empty_branch:
            return paths[0]
        self._nodes[name] = Fork(name, paths)
        return name

    def _add(self, call: Call) -> None:
        if call.branches:
            cases = [Case(branch.label, self._onward(branch)) for branch in call.branches]
            keyed = tuple(cases[:-1] if call.about else cases)
            self._nodes[call.name] = Decision(call.name, keyed, cases[-1].to, chooser=self._action_for(call))
            return
        ok = self._onward(call)
        link: Call | None = call
        while link:
            self._nodes[link.name] = replace(
                self._action_for(link), ok=ok, error=link.handler.name if link.handler else None
            )
            link = link.handler


def _calls_in(scope: Scope) -> Iterator[Call]:
    for call in scope.calls:
        yield call
        for branch in call.branches:
            yield from _calls_in(branch)
