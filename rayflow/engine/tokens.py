"""How control flows through forks and joins. The real flow and the look-ahead use the same rule."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from rayflow.model.graph import Fork, Join, Workflow


@dataclass(frozen=True, slots=True)
class Token:
    node: str
    forks: tuple[str, ...] = ()
    """The forks that are open around it, innermost last."""
    after: tuple[str, ...] = ()
    """The tasks that it comes from."""


@dataclass
class Joins:
    """The arrivals at each join that has not fired yet."""

    workflow: Workflow
    arrived: dict[str | tuple[str, ...], list[tuple[str, ...]]] = field(default_factory=dict)

    def look_ahead(self) -> "Joins":
        """A copy to plan on. What has really arrived is over, so nothing needs to wait for it."""
        return Joins(self.workflow, {key: [()] * len(arrivals) for key, arrivals in self.arrived.items()})

    def flow(self, token: Token) -> Iterator[Token]:
        """Moves a token through control nodes, and yields it at each task or end node that it reaches."""
        moving = [token]
        while moving:
            token = moving.pop()
            match self.workflow.nodes[token.node]:
                case Fork(name=name, paths=paths):
                    moving += [Token(path, (*token.forks, name), token.after) for path in reversed(paths)]
                case Join() as join:
                    moving += self._arrive(join, token)
                case _:
                    yield token

    def _arrive(self, join: Join, token: Token) -> list[Token]:
        key: str | tuple[str, ...]
        if join.arrivals is not None:
            key, expected, outer = join.name, join.arrivals, token.forks[:0]
        elif token.forks:
            fork = self.workflow.nodes[token.forks[-1]]
            assert isinstance(fork, Fork)
            key, expected, outer = token.forks, len(fork.paths), token.forks[:-1]
        else:
            # Only with Oozie's pairing check switched off: there is nothing to wait for.
            return [replace(token, node=join.to)]
        arrivals = self.arrived.setdefault(key, [])
        arrivals.append(token.after)
        if len(arrivals) < expected:
            return []
        del self.arrived[key]
        return [Token(join.to, outer, tuple(dict.fromkeys(name for after in arrivals for name in after)))]
