"""A workflow's graph. XML and Python are two ways to write it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from rayflow.model.dataset import Instance
from rayflow.model.element import TRACED, Element
from rayflow.model.policy import Policy
from rayflow.model.pool import Pool


@dataclass(frozen=True, slots=True)
class Action:
    name: str
    body: Element
    ok: str
    error: str | None
    """None leaves an error unhandled: other branches run to their end, and then the run fails."""
    policy: Policy = field(default_factory=Policy)
    templated: bool = True
    """Whether the body's texts are EL, to be evaluated when an attempt begins."""
    waits: bool = False
    """Whether it can go on without a worker, as a fan-out or a sub-workflow does."""
    imports_code: bool = False
    """Whether it runs users' Python, and so needs workers that serve its run alone."""
    sla: Element | None = None
    """The action's `<sla:info>`, not yet evaluated."""
    type: Literal["action"] = "action"

    @property
    def kind(self) -> str:
        return self.body.tag


@dataclass(frozen=True, slots=True)
class Case:
    when: str
    to: str


@dataclass(frozen=True, slots=True)
class Decision:
    name: str
    cases: tuple[Case, ...]
    default: str
    chooser: Action | None = None
    """In a Python workflow, the action that picks the case. Each `when` is then only a label."""
    type: Literal["decision"] = "decision"


@dataclass(frozen=True, slots=True)
class Fork:
    name: str
    paths: tuple[str, ...]
    type: Literal["fork"] = "fork"


@dataclass(frozen=True, slots=True)
class Join:
    name: str
    to: str
    arrivals: int | None = None
    """How many arrivals it waits for. None is Oozie's rule: one per path of the innermost open fork."""
    type: Literal["join"] = "join"


@dataclass(frozen=True, slots=True)
class Kill:
    name: str
    message: str
    type: Literal["kill"] = "kill"


@dataclass(frozen=True, slots=True)
class End:
    name: str
    type: Literal["end"] = "end"


Node = Action | Decision | Fork | Join | Kill | End
Task = Action | Decision | Kill
"""The nodes that run on a worker. Decisions and kill nodes do because their EL can read files."""


@dataclass(frozen=True, slots=True)
class WorkflowGraph:
    name: str
    start: str
    nodes: Mapping[str, Node]
    result_of: str | None = None
    """The action whose result is the run's."""
    sla: Element | None = None
    on_failure: str | None = None
    """An action that runs last if an error goes unhandled. The run fails all the same."""
    constants: Mapping[str, Element] = field(default_factory=dict)
    """Arguments that a Python workflow's calls share, by the name that their pickles use."""
    secret_properties: tuple[str, ...] = ()
    """The properties in which `${secret('NAME')}` is evaluated. In any other it is only text."""
    concurrency: int | None = None
    """The most sub-workflows at once."""
    outputs: tuple[Instance, ...] = ()
    """The instances of datasets that get a new version when the run succeeds."""

    def chained_maps(self) -> dict[str, str]:
        """Each map that comes straight after another and takes its results one by one, with that other."""
        maps = {
            name: each for name, each in self.nodes.items() if isinstance(each, Action) and each.kind == "map"
        }
        return {
            each.ok: name
            for name, each in maps.items()
            if each.ok in maps and maps[each.ok].body.attributes.get("follows") == name
        }

    @property
    def is_traced(self) -> bool:
        """Whether it comes from a Python workflow."""
        last = self.nodes.get(self.result_of or "")
        return isinstance(last, Action) and last.body.namespace == TRACED


def action_of(node: Node) -> Action | None:
    """The action that a node's task runs. None if the task only evaluates EL."""
    return node if isinstance(node, Action) else node.chooser if isinstance(node, Decision) else None


def pool_of(node: Node) -> Pool | None:
    return node.policy.pool if isinstance(node, Action) else None


def successors(node: Node) -> tuple[str, ...]:
    """Every node that this one can pass control to."""
    match node:
        case Action(ok=ok, error=error):
            return (ok,) if error is None else (ok, error)
        case Decision(cases=cases, default=default):
            return (*(case.to for case in cases), default)
        case Fork(paths=paths):
            return paths
        case Join(to=to):
            return (to,)
        case Kill() | End():
            return ()
