"""How control flows through forks and joins. The real flow and the look-ahead use the same rule."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from rayflow.model.graph import Action, Fork, Join, Node, WorkflowGraph, successors
from rayflow.model.records import NodeRecord


@dataclass(frozen=True, slots=True)
class Position:
    """A node that control has reached."""

    node: str
    forks: tuple[str, ...] = ()
    """The open forks around the node, innermost last."""
    after: tuple[str, ...] = ()
    """The tasks that control came from."""


@dataclass
class JoinCounter:
    """The arrivals at each join that has not fired yet."""

    workflow: WorkflowGraph
    arrived: dict[str | tuple[str, ...], list[tuple[str, ...]]] = field(default_factory=dict)

    def look_ahead(self) -> "JoinCounter":
        """A copy to plan on. The tasks that have arrived have ended, so it forgets their names."""
        return JoinCounter(
            self.workflow, {key: [()] * len(arrivals) for key, arrivals in self.arrived.items()}
        )

    def flow(self, position: Position) -> Iterator[Position]:
        """Follows forks and joins from a position, and yields each task or end node that is reached."""
        moving = [position]
        while moving:
            position = moving.pop()
            match self.workflow.nodes[position.node]:
                case Fork(name=name, paths=paths):
                    moving += [
                        Position(path, (*position.forks, name), position.after) for path in reversed(paths)
                    ]
                case Join() as join:
                    moving += self._arrive(join, position)
                case _:
                    yield position

    def _arrive(self, join: Join, position: Position) -> list[Position]:
        key: str | tuple[str, ...]
        if join.arrivals is not None:
            key, expected, outer = join.name, join.arrivals, position.forks[:0]
        elif position.forks:
            fork = self.workflow.nodes[position.forks[-1]]
            assert isinstance(fork, Fork)
            key, expected, outer = position.forks, len(fork.paths), position.forks[:-1]
        else:
            # Only with Oozie's pairing check switched off: there is nothing to wait for.
            return [replace(position, node=join.to)]
        arrivals = self.arrived.setdefault(key, [])
        arrivals.append(position.after)
        if len(arrivals) < expected:
            return []
        del self.arrived[key]
        return [Position(join.to, outer, tuple(dict.fromkeys(name for after in arrivals for name in after)))]


def can_share_task(first: Node, second: Node) -> bool:
    """Whether `second` comes straight after `first`, and both only call Python on the same kind of worker."""
    return (
        isinstance(first, Action)
        and isinstance(second, Action)
        and first.ok == second.name
        and all(each.imports_code and not (each.waits or each.policy.pool) for each in (first, second))
        and first.policy.placement == second.policy.placement
        and first.policy.runtime_env == second.policy.runtime_env
    )


def upstream_results(workflow: WorkflowGraph, records: Mapping[str, NodeRecord], node: str) -> dict[str, Any]:
    """The results of the actions that led to `node`, through decisions, forks and joins.

    For an action without a result, this gives the data that it captured.
    """
    sources: dict[str, list[str]] = defaultdict(list)
    for name, each in workflow.nodes.items():
        if isinstance(each, Fork | Join):
            for to in successors(each):
                sources[to].append(name)
        elif (record := records.get(name)) and record.reached and record.transition:
            sources[record.transition].append(name)
    results, pending = {}, [node]
    while pending:
        for name in sources.pop(pending.pop(), ()):
            if isinstance(workflow.nodes[name], Action):
                record = records[name]
                results[name] = (dict(record.data) or None) if record.result is None else record.result
            else:
                pending.append(name)
    return results
