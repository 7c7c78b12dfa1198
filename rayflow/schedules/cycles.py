"""Refuses a schedule through which a dataset's versions would lead back to that dataset."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from rayflow.model.errors import ConflictError
from rayflow.model.schedule import Coordinator
from rayflow.schedules.data_flow import Flow
from rayflow.schedules.spec import ScheduleSpec, files_for
from rayflow.store import datasets, schedules


@dataclass(frozen=True, slots=True)
class _Edge:
    """A job that makes one dataset out of another. The datasets are given by their keys."""

    source: str
    target: str
    text: str
    is_trigger: bool


def refuse(connection: sa.Connection, spec: ScheduleSpec, replaces: str | None, now: datetime) -> None:
    """Under the schedules' lock, two deployments cannot each add one half of a cycle.

    A cycle of schedules that all go by the clock is allowed, as in Oozie: no version starts anything there.
    """
    new = [
        Flow(each.definition, files_for(each.definition, each.template))
        for each in spec.members or (spec,)
        if each.definition and _passes_data_on(each.definition)
    ]
    if not (new and (any(flow.triggers for flow in new) or datasets.watched(connection))):
        return
    others = [
        Flow.of(connection, row.id)
        for row in schedules.live(connection)
        if row.definition and _passes_data_on(row.definition) and not (row.retired or row.progress.killed)
        if replaces not in (row.id, row.scope)
    ]
    edges = [edge for flow in (*new, *others) for edge in _edges(flow, now)]
    onward = defaultdict(list)
    for edge in edges:
        onward[edge.source].append(edge)
    for edge in (each for each in edges if each.is_trigger):
        if (back := _path(onward, edge.target, edge.source)) is not None:
            raise ConflictError(
                f"{spec.name} would close a cycle: {'; '.join(each.text for each in (edge, *back))}. "
                "Remove one of those links. To build on an earlier instance, name it in wait_for"
            )


def _passes_data_on(definition: Coordinator) -> bool:
    schedule = definition.schedule
    return bool(schedule.outputs and (schedule.on_data or schedule.inputs))


def _edges(flow: Flow, now: datetime) -> Iterator[_Edge]:
    """An input counts unless it is all from before the output, as yesterday's total is for today's."""
    name, schedule = flow.definition.name, flow.definition.schedule.starting(now)
    time = schedule.next_time(now) or now
    for target, output in flow.outputs:
        makes = f"and makes {output.dataset.name}"
        for source, dataset in flow.triggers.items():
            yield _Edge(source, target, f"{name} runs on {dataset.name} {makes}", is_trigger=True)
        first = min((each.time for each in flow.instances(output, time)), default=None)
        for source, read in flow.inputs:
            newest = max(flow.instances(read, time), key=lambda each: each.time, default=None)
            if first and newest and newest.end > first:
                yield _Edge(source, target, f"{name} waits for {read.dataset.name} {makes}", is_trigger=False)


def _path(onward: Mapping[str, Collection[_Edge]], start: str, goal: str) -> list[_Edge] | None:
    """One of the shortest."""
    paths, pending = {start: list[_Edge]()}, deque([start])
    while pending and goal not in paths:
        for edge in onward.get(pending.popleft(), ()):
            if edge.target not in paths:
                paths[edge.target] = [*paths[edge.source], edge]
                pending.append(edge.target)
    return paths.get(goal)
