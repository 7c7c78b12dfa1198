"""Which results of a run a rerun keeps, and when a rerun is refused."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

from rayflow.engine.node_records import kind_of
from rayflow.model.errors import ConflictError, InputError
from rayflow.model.fanout import Counts
from rayflow.model.graph import Action, Decision, Fork, Join, Kill, WorkflowGraph, action_of, successors
from rayflow.model.records import NodeRecord
from rayflow.model.run import RunSpec, Triggered
from rayflow.model.status import ActionStatus

REMEDY = "rerun everything, or use --same-code"


@dataclass(frozen=True, slots=True)
class PreviousPass:
    spec: RunSpec
    records: Mapping[str, NodeRecord]
    fan_outs: Mapping[str, Counts]
    tolerated: Collection[str]
    """The actions that succeeded although some of their subtasks failed."""


@dataclass(frozen=True, slots=True)
class Reuse:
    """A node in neither set runs again, but continues its fan-out or its sub-workflow."""

    spec: RunSpec
    kept: frozenset[str]
    """The nodes that keep their outcome."""
    afresh: frozenset[str]
    """The nodes of which nothing is reused."""


def plan_reuse(earlier: PreviousPass, spec: RunSpec, *, failed_only: bool, skip: Collection[str]) -> Reuse:
    if failed_only and _differs_only_by_defaults(earlier.spec, spec):
        spec = replace(
            spec, workflow=earlier.spec.workflow, params=earlier.spec.params, code=earlier.spec.code
        )
    workflow, records = spec.workflow, earlier.records
    skipped = _skipped(workflow, records, skip)
    if not failed_only:
        kept, afresh = skipped, records.keys() - skipped
    else:
        outdated = _outdated(workflow, earlier.tolerated)
        succeeded = (name for name, record in records.items() if record.status == ActionStatus.OK)
        kept = {name for name in succeeded if _can_keep(workflow, name)} - outdated - set(earlier.tolerated)
        afresh = (outdated & records.keys()) - skipped - _rerun_by_item(earlier, workflow, outdated)
        kept = (kept - _to_ask_again(earlier, spec, kept - skipped)) | skipped
        if workflow.is_traced:
            kept |= _handled_failures_to_keep(workflow, records, kept, afresh) - outdated
    if workflow.is_traced:
        afresh |= _check_arguments(earlier, workflow, kept, afresh)
        for name, source in workflow.chained_maps().items():
            afresh |= {name} & records.keys() - kept if source in afresh else set()
    for name in kept:
        _check_node(workflow, records[name])
    if kept and earlier.spec.triggered:
        spec = replace(spec, triggered=(spec.triggered or Triggered()).after(earlier.spec.triggered))
    return Reuse(spec, frozenset(kept), frozenset(afresh))


def _differs_only_by_defaults(old: RunSpec, new: RunSpec) -> bool:
    """Whether only a default such as `datetime.now()` changed. The run then keeps its first value."""
    last = new.workflow.nodes.get(new.workflow.result_of or "")
    is_from_file = isinstance(last, Action) and last.body.attributes.get("source")
    is_same = new.source and (old.source, old.code.snapshot) == (new.source, new.code.snapshot)
    return bool(is_from_file and is_same and old.params != new.params)


def _to_ask_again(earlier: PreviousPass, spec: RunSpec, kept: set[str]) -> set[str]:
    """An approval's answer holds only for the parameters that the run had when it was given."""
    was, now = earlier.spec.params, spec.params
    changed = sorted(n for n in {*was, *now} if was.get(n) != now.get(n) and not n.startswith("oozie."))
    asked = {name for name in kept if changed and earlier.records[name].kind == "approval"}
    for name in sorted(asked):
        for later in sorted(_reached_from([name], _edges(spec.workflow)) & kept - asked):
            raise ConflictError(
                f"'{name}' was answered for another value of {changed[0]}, and '{later}' has run on that "
                "answer; rerun everything, or keep the parameters"
            )
    return asked


def _skipped(workflow: WorkflowGraph, records: Mapping[str, NodeRecord], names: Collection[str]) -> set[str]:
    """Checks the nodes that the user wants skipped. As in Oozie, a fork or a join is ignored."""
    named = {name for name in names if not isinstance(workflow.nodes.get(name), Fork | Join)} - {":start:"}
    for name in sorted(named):
        if name not in records or records[name].status not in (ActionStatus.OK, ActionStatus.ERROR):
            raise InputError(f"'{name}' cannot be skipped: the run has no outcome for it [E0807]")
        if not _can_keep(workflow, name):
            raise InputError(f"'{name}' cannot be skipped: the workflow has no such action or decision now")
    return named


def _can_keep(workflow: WorkflowGraph, name: str) -> bool:
    """Whether a node's outcome can be kept. A switch, the return and `on_failure` always run again."""
    match workflow.nodes.get(name):
        case Action() as action:
            return action.kind != "return" and name != workflow.on_failure
        case Decision() as decision:
            return decision.chooser is None
    return False


def _check_node(workflow: WorkflowGraph, record: NodeRecord) -> None:
    node = workflow.nodes[record.name]
    assert isinstance(node, Action | Decision | Kill)
    if kind_of(node) != record.kind:
        raise ConflictError(
            f"'{record.name}' was a {record.kind} action and is not one now, "
            f"so its outcome cannot be reused; {REMEDY}"
        )
    if isinstance(node, Decision) and record.transition not in successors(node):
        raise ConflictError(
            f"the decision '{record.name}' led to '{record.transition}', and has no such route now; {REMEDY}"
        )


def _reached_from(starts: Iterable[str], edges: Mapping[str, Iterable[str]]) -> set[str]:
    """The nodes that can be reached from `starts`, by one edge or more."""
    found, pending = set[str](), list(starts)
    while pending:
        pending += (new := set(edges.get(pending.pop(), ())) - found)
        found |= new
    return found


def _edges(workflow: WorkflowGraph) -> dict[str, tuple[str, ...]]:
    return {name: successors(node) for name, node in workflow.nodes.items()}


def _reversed_edges(workflow: WorkflowGraph) -> dict[str, list[str]]:
    before: dict[str, list[str]] = defaultdict(list)
    for name, node in workflow.nodes.items():
        for later in successors(node):
            before[later].append(name)
    return before


def _outdated(workflow: WorkflowGraph, tolerated: Collection[str]) -> set[str]:
    """The nodes after actions with tolerated failures. Those failures are retried, so these run again.

    A decision keeps its route, since the files that it checked may have moved, unless it reads one of the
    actions that run again.
    """
    after = _reached_from(tolerated, _edges(workflow))
    quoted = [f"{quote}{name}{quote}" for name in {*after, *tolerated} for quote in "'\""]

    def is_settled(name: str) -> bool:
        node = workflow.nodes[name]
        if not isinstance(node, Decision) or node.chooser:
            return False
        return not any(each in case.when for case in node.cases for each in quoted)

    return {name for name in after if not is_settled(name)}


def _rerun_by_item(earlier: PreviousPass, workflow: WorkflowGraph, outdated: Collection[str]) -> set[str]:
    """The outdated maps that need to run only the items which failed in the maps before them."""
    before = _reversed_edges(workflow)
    passing = {name: each for name, each in before.items() if isinstance(workflow.nodes[name], Fork | Join)}
    changing = {name for name in (*outdated, *earlier.tolerated) if name not in passing}
    by_item: set[str] = set()
    for name in (name for name in workflow.nodes if name in outdated):  # A map comes after its source.
        source = _attribute(workflow, name, "follows")
        causes = changing & {*before[name], *_reached_from(before[name], passing)}
        is_chained = causes == {source} and source == _attribute(earlier.spec.workflow, name, "follows")
        if is_chained and (source in by_item or source not in outdated):
            by_item.add(name)
    return by_item


def _attribute(workflow: WorkflowGraph, name: str, attribute: str) -> str | None:
    action = action_of(node) if (node := workflow.nodes.get(name)) else None
    return action.body.attributes.get(attribute) if action else None


def _check_arguments(
    earlier: PreviousPass, workflow: WorkflowGraph, kept: Collection[str], afresh: Collection[str]
) -> set[str]:
    """Work is reused only for a call with the same arguments.

    Returns the fan-outs whose arguments have changed, but which have nothing to reuse.
    """
    started = {name for name, counts in earlier.fan_outs.items() if counts.succeeded and name not in afresh}
    reused = {*kept, *started}
    switches = {name for name, node in workflow.nodes.items() if isinstance(node, Decision)}
    reused |= switches & _reached_from(reused, _reversed_edges(workflow))
    changed = set()
    for name in earlier.records:
        for part in ("fit", "classes", "branches"):
            was, now = (_attribute(each, name, part) for each in (earlier.spec.workflow, workflow))
            if was is None or now is None or was == now:
                continue
            if name in reused:
                raise ConflictError(
                    f"'{name}' is called with other arguments now, so what it did cannot be reused; {REMEDY}"
                )
            changed.add(name)
    return changed & earlier.fan_outs.keys()


def _handled_failures_to_keep(
    workflow: WorkflowGraph, records: Mapping[str, NodeRecord], kept: Collection[str], afresh: Collection[str]
) -> set[str]:
    """The handled failures that a rerun keeps, because later steps have kept work that used the handler's
    value. A retry could give another value than those steps got."""
    actions = {name: node for name, node in workflow.nodes.items() if isinstance(node, Action)}
    # A fan-out or a sub-workflow keeps the parts that succeeded.
    partly_done = (name for name, node in actions.items() if node.waits and name in records)
    work = {*kept, *(name for name in partly_done if records[name].attempts and name not in afresh)}
    leads_to_work = work | _reached_from(work, _reversed_edges(workflow))
    handled = (name for name, record in records.items() if record.status == ActionStatus.ERROR)
    return {
        name
        for name in handled
        if name in actions and actions[name].error and records[name].transition
        if actions[name].ok in leads_to_work
    }
