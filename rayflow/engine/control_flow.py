"""How control flows through forks and joins. The real flow and the look-ahead use the same rule."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from rayflow.model.graph import Fork, Join, WorkflowGraph


@dataclass(frozen=True, slots=True)
class Position:
    node: str
    forks: tuple[str, ...] = ()
    """The forks that are open around it, innermost last."""
    after: tuple[str, ...] = ()
    """The tasks that it comes from."""


@dataclass
class JoinCounter:
    """The arrivals at each join that has not fired yet."""

    workflow: WorkflowGraph
    arrived: dict[str | tuple[str, ...], list[tuple[str, ...]]] = field(default_factory=dict)

    def look_ahead(self) -> "JoinCounter":
        """A copy to plan on. What has really arrived is over, so nothing needs to wait for it."""
        return JoinCounter(
            self.workflow, {key: [()] * len(arrivals) for key, arrivals in self.arrived.items()}
        )

    def flow(self, position: Position) -> Iterator[Position]:
        """Moves a token through control nodes, and yields it at each task or end node that it reaches."""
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
