"""One run in depth: the route that it took, and each action's configuration."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from rayflow.engine.control_flow import JoinCounter, Position
from rayflow.model.element import TRACED, Element
from rayflow.model.errors import NotFoundError, did_you_mean
from rayflow.model.graph import Action, End, Fork, Join, WorkflowGraph, action_of
from rayflow.model.policy import Policy
from rayflow.model.records import NodeRecord
from rayflow.model.run import RunSpec
from rayflow.model.secret_detection import is_secret
from rayflow.model.secret_masking import HIDDEN, Masker
from rayflow.model.units import format_duration
from rayflow.queries import jobs, run_views, schedule_views
from rayflow.queries.responses import ActionView, JobView, SlaView
from rayflow.render import drawing
from rayflow.store import commands, evaluated_actions, run_secrets, runs
from rayflow.store.store import Store

_SHOWN_STEP_ATTRIBUTES = ("source", "reads", "handler", "options")
_SHOWN_STEP_CHILDREN = ("class", "mode", "start", "poll", "cancel", "interval", "app-path")


@dataclass(frozen=True, slots=True)
class RunDetail:
    run: JobView
    spec: RunSpec
    records: Mapping[str, NodeRecord]
    slas: list[SlaView]
    commands: list[commands.RunCommand]
    masker: Masker

    def action(self, name: str) -> Action:
        nodes = self.spec.workflow.nodes
        if name in nodes and (action := action_of(nodes[name])):
            return action
        raise NotFoundError(f"{self.run['id']} has no action '{name}'{did_you_mean(name, nodes)}")

    def view_of(self, action: str) -> ActionView | None:
        """An action as the API gives it, or None if the run has not reached it."""
        for view in self.run["actions"]:
            if "kind" in view and view["name"] == action:
                return view
        record = self.records.get(action)  # A switch in Python runs like an action, and is not listed as one.
        return run_views.of_action(record, self.masker, None) if record else None

    def svg(self, **options: Any) -> str:
        """The graph with the statuses and the route taken. `options` are those of `drawing.as_svg`."""
        passed, taken = route(self.spec.workflow, self.records)
        statuses = dict.fromkeys(passed, "passed") | {name: r.status for name, r in self.records.items()}
        graph = drawing.masked_graph(self.spec.workflow, self.masker)
        return drawing.as_svg(graph, statuses, taken, **options)


def load(store: Store, run_id: str) -> RunDetail:
    slas = schedule_views.slas(store, run_id)
    with store.database.read() as connection:
        return RunDetail(
            jobs.describe(connection, run_id),
            runs.spec_of(connection, run_id),
            {record.name: record for record in runs.records_of(connection, run_id) if record.reached},
            slas,
            [each for each in commands.history(connection, run_id) if each.verb != commands.Verb.STACK],
            run_secrets.masker(connection, run_id),
        )


@dataclass
class _RecordingJoinCounter(JoinCounter):
    """Replays the engine's rule for joins, and records which of them fired."""

    fired: set[str] = field(default_factory=set)

    def _arrive(self, join: Join, position: Position) -> list[Position]:
        if onward := super()._arrive(join, position):
            self.fired.add(join.name)
        return onward


def route(
    workflow: WorkflowGraph, records: Mapping[str, NodeRecord]
) -> tuple[set[str], set[tuple[str, str]]]:
    """The forks, joins and ends that were passed, which have no records, and the transitions taken."""
    joins, moving = _RecordingJoinCounter(workflow), [Position(workflow.start)] if records else []
    arrived = [position.node for position in moving]
    taken: set[tuple[str, str]] = set()
    while moving:
        for position in joins.flow(moving.pop()):
            record = records.get(position.node)
            to = record.transition if record and record.status.ended else None
            if to and to in workflow.nodes and (position.node, to) not in taken:
                taken.add((position.node, to))
                arrived.append(to)
                moving.append(Position(to, position.forks))
    passed = set()
    for name in arrived:
        match workflow.nodes[name]:
            case Fork(paths=onward):
                pass
            case Join(to=to) if name in joins.fired:
                onward = (to,)
            case End():
                onward = ()
            case _:
                continue
        if name not in passed:
            passed.add(name)
            arrived += onward
            taken |= {(name, to) for to in onward}
    return passed, taken


def configuration(store: Store, detail: RunDetail, name: str) -> tuple[list[tuple[str, str]], bool]:
    """An action's settings, and whether they are resolved as its latest attempt saw them."""
    action, record = detail.action(name), detail.records.get(name)
    has_begun = action.templated and record and record.attempts
    body = evaluated_actions.latest(store.storage, detail.run["id"], name) if has_begun else None
    rows = [*_settings(_without_pickles(body or action.body), ""), *_policy(action.policy)]
    # A secret can be written in the body itself, also as the argument after its flag.
    known = [detail.spec.params, [{key: value} for key, value in rows], " ".join(value for _, value in rows)]
    masker = Masker({"values": known}, detail.masker.secrets)
    shown = [
        (masker.text(key), HIDDEN if value and is_secret(key) else masker.text(value)) for key, value in rows
    ]
    return shown, body is not None or not action.templated


def _without_pickles(body: Element) -> Element:
    """A Python step's arguments are pickled into its body, where no secret would be recognised."""
    if body.namespace != TRACED:
        return body
    attributes = {name: value for name in _SHOWN_STEP_ATTRIBUTES if (value := body.attributes.get(name))}
    children = tuple(child for child in body.children if child.tag in _SHOWN_STEP_CHILDREN)
    return Element(body.tag, "", attributes, children)


def _policy(policy: Policy) -> Iterator[tuple[str, str]]:
    retry, needs = policy.retry, policy.placement
    settings = {
        "retries": retry.times and f"{retry.times}, after {format_duration(retry.delay)}",
        "timeout": policy.timeout and format_duration(policy.timeout),
        "CPUs": needs.cpus and f"{needs.cpus:g}",
        "GPUs": needs.gpus and f"{needs.gpus:g}",
        "group": needs.group,
    }
    return ((name, value) for name, value in settings.items() if value)


def _settings(element: Element, path: str) -> Iterator[tuple[str, str]]:
    # `json` only says how a processor's option is written.
    yield from ((f"{path}{name}", value) for name, value in element.attributes.items() if name != "json")
    for child in element.children:
        if child.tag == "property":
            yield child.value("name"), child.value("value")
        elif "name" in child.attributes and not child.children:
            yield f"{path}{child.tag} {child.attributes['name']}", child.text.strip()
        else:
            is_flag = not (child.children or child.attributes or child.tag == "configuration")
            if child.text.strip() or is_flag:
                yield f"{path}{child.tag}", child.text.strip()
            yield from _settings(child, f"{path}{child.tag} ")
