"""An action's pool, as Ray tasks that the action's own task submits and owns.

They are generators, because what a generator yields belongs to its caller: a parcel outlives the worker that
made it, and Ray spills it to disk when memory is short. They end with their owner, however that ends.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from rayflow.actions import perform
from rayflow.actions.pool import Done, Failed, ParcelLostError, Work
from rayflow.authoring import attempt_secrets
from rayflow.cluster import placement
from rayflow.model.element import Element
from rayflow.model.errors import RayflowError
from rayflow.model.fanout import Pin
from rayflow.model.graph import Action, Placement
from rayflow.model.run import RunSpec
from rayflow.protocol.messages import Briefing, Helping
from rayflow.runner.task_handle import cause_of
from rayflow.worker import tasks
from rayflow.worker.task_context import Link, runner_of


@dataclass(frozen=True, slots=True)
class _Parcel:
    ref: Any

    def open(self) -> Any:
        try:
            return self.ref.future().result()  # `ray.get` would give up this task's CPU.
        except ray.exceptions.ObjectLostError as error:
            raise ParcelLostError(str(error)) from None


@dataclass(frozen=True, slots=True)
class _Shared:
    """What every task of a pool is told."""

    owner: str
    errand: int
    briefing: Briefing
    spec: RunSpec
    body: Element


class RayPool:
    def __init__(self, link: Link, body: Element) -> None:
        action = link.spec.workflow.nodes[link.briefing.attempt.node]
        assert isinstance(action, Action)
        self._link = link
        self._placement = Placement(cpus=1, group=action.policy.placement.group)
        self._task = _help.options(**placement.ray_options(self._placement, shares={}))
        briefing = replace(link.briefing, spec=None, secrets=link.secrets.of_run)
        self._shared = ray.put(_Shared(link.runner.owner, link.errand, briefing, link.spec, body))
        self._numbers = count(1)
        self._running: dict[Any, tuple[int, Any]] = {}
        """Each task's number and generator, by the ref that tells of its end."""

    def width(self) -> int:
        return placement.capacity(placement.list_nodes(), self._placement, per_node=10_000)

    def submit(self, work: Work) -> int:
        stream = self._task.remote(self._shared, number := next(self._numbers), work)
        self._running[stream.completed()] = number, stream
        return number

    def wait(self, timeout: float) -> dict[int, Done | Failed]:
        ended, _ = ray.wait(list(self._running), timeout=timeout, fetch_local=False)
        return dict(map(self._collect, ended))

    def cancel(self) -> None:
        if not self._running:
            return
        for _, stream in self._running.values():
            ray.cancel(stream, force=True)
        ray.wait(list(self._running), num_returns=len(self._running), fetch_local=False)
        self._running.clear()
        # A cancelled generator no longer tells where it ran.
        nodes = placement.in_group(placement.list_nodes(), self._placement.group)
        self._sweep([node.id for node in nodes], _mark(self._link.briefing))

    def _collect(self, end: Any) -> tuple[int, Done | Failed]:
        number, stream = self._running.pop(end)
        refs = list(stream)
        try:
            ray.get(end)
            result = ray.get(refs[-1])
        except ray.exceptions.RayError as error:
            at: Pin | None = None
            with suppress(IndexError, ray.exceptions.RayError):  # It never began.
                at = ray.get(refs[0])
            self._sweep([at.node] if at else [], f"{_mark(self._link.briefing)}{number}.")
            was_lost = not isinstance(error, ray.exceptions.RayTaskError)
            return number, Failed(cause_of(error, at), was_lost)
        return number, result if isinstance(result, Failed) else Done(result, list(map(_Parcel, refs[1:-1])))

    def _sweep(self, nodes: list[str], mark: str) -> None:
        """Returns when nothing with that mark is left on them. Ray fails the sweep of a node that is gone."""
        store_id = self._link.runner.welcome.store_id
        pins = (NodeAffinitySchedulingStrategy(node, soft=False) for node in nodes)
        if sweeps := [tasks.sweep.options(scheduling_strategy=pin).remote(store_id, mark) for pin in pins]:
            ray.wait(sweeps, num_returns=len(sweeps))


def _mark(briefing: Briefing) -> str:
    """It starts with the action's own, so whatever clears up after the action finds these tasks too."""
    return f"{briefing.mark}pool."


class _HelpersLink(Link):
    def _listen(self) -> None:
        """The runner's orders are for the action's own task."""
        while not self._closed.wait(1):
            self.send_log()


def run_help(shared: _Shared, number: int, work: Work) -> Iterator[Any]:
    """Yields where it runs, then the work's parcels, and last its result or failure."""
    runner = runner_of(shared.owner)
    briefing = replace(shared.briefing, mark=f"{_mark(shared.briefing)}{number}.")
    link = _HelpersLink(runner, shared.errand, briefing, shared.spec)
    yield link.here
    if not link.say(Helping(link.here)):
        yield Failed("its action has ended")
        return
    try:
        code, log = link.open()
        place = perform.WorkerEnvironment(
            link.spec, code, runner.welcome.site, link, link.scratch, log, link.stop, runner.is_away
        )
        with attempt_secrets.in_use(link.secrets):
            yield from work(perform.context_for(briefing.attempt, place, shared.body))
    except (RayflowError, OSError) as error:
        yield Failed(link.secrets.masker.text(str(error)))
    finally:
        link.close()


_help: Any = ray.remote(max_retries=0)(run_help)
