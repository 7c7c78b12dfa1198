"""Makes apps take turns on a full cluster.

Ray serves tasks as they come. So while several apps wait for the same kind of worker, only the tasks whose
turn it is are left with Ray, and the others are deferred in the runner.
"""

from collections import defaultdict
from collections.abc import Iterable

from rayflow.cluster import placement
from rayflow.engine import fair_turns
from rayflow.model.policy import Placement
from rayflow.runner.context import RunnerContext
from rayflow.runner.live_run import LiveRun
from rayflow.runner.task_handle import TaskHandle

_Kind = tuple[str | None, bool, bool, tuple[str, ...]]


def _kind(wanted: Placement) -> _Kind:
    """Tasks take turns only with those that need the same, or a wait for a GPU would stop the rest."""
    return wanted.group, bool(wanted.cpus), bool(wanted.gpus), tuple(sorted(wanted.resources))


def share_out(runner: RunnerContext, runs: Iterable[LiveRun]) -> bool:
    """Returns whether anything is deferred."""
    ordered = sorted(runs, key=lambda run: run.row.serial)
    waiting: dict[_Kind, list[fair_turns.Waiting]] = defaultdict(list)
    examples: dict[_Kind, Placement] = {}
    if len({run.lane for run in ordered}) > 1:
        for run in ordered:
            for node, wanted, count in run.demands():
                if placement.capacity(runner.nodes, wanted, per_node=1):
                    examples[kind := _kind(wanted)] = wanted
                    waiting[kind].append(
                        fair_turns.Waiting((run.id, node), run.lane, wanted.cpus or 1, count)
                    )
    runner.waiting_lanes = {each.lane for entries in waiting.values() for each in entries}
    allowed: dict[fair_turns.Key, int] = {}
    for kind, entries in waiting.items():
        in_use = _in_use(runner, kind)
        per_node = 10_000 if (wanted := examples[kind]).cpus else runner.settings.light_actions
        room = placement.capacity(runner.nodes, wanted, per_node=per_node) * (wanted.cpus or 1)
        if chosen := fair_turns.choose(entries, room - sum(in_use.values()), in_use, runner.began_at):
            allowed |= {each.key: chosen[each.key] for each in entries}
    by_run: dict[str, dict[str, int]] = defaultdict(dict)
    for (run_id, node), count in allowed.items():
        by_run[run_id][node] = count
    for run in ordered:
        run.take_turns(by_run.get(run.id, {}))
    return bool(allowed)


def _in_use(runner: RunnerContext, kind: _Kind) -> dict[str, float]:
    used: dict[str, float] = defaultdict(float)
    for task in runner.tasks.values():
        if isinstance(task, TaskHandle) and task.at and task.wanted and _kind(task.wanted) == kind:
            used[task.run.lane[0]] += task.wanted.cpus or 1
    return used
