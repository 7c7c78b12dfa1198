"""An action's pool, as Ray tasks that the action's own task submits and owns.

They are generators, because what a generator yields belongs to its caller: it outlives the worker that made
it, and Ray spills it to disk when memory is short. They end with their owner, however that ends.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from rayflow.actions import perform
from rayflow.actions.context import PoolWork, SharedObjectLostError, TaskDone, TaskFailed
from rayflow.authoring import attempt_secrets
from rayflow.cluster import placement, task_errors
from rayflow.model.element import Element
from rayflow.model.errors import RayflowError
from rayflow.model.fanout import Pin
from rayflow.model.graph import Action
from rayflow.model.policy import Placement
from rayflow.model.run import RunSpec
from rayflow.protocol.messages import BeginPoolTask, GetRunnerInfo, TaskSetup
from rayflow.worker import cleanup
from rayflow.worker.task_context import TaskContext, connect


@dataclass(frozen=True, slots=True)
class _RayObject:
    ref: Any

    def get(self) -> Any:
        try:
            return self.ref.future().result()  # `ray.get` would give up this task's CPU.
        except ray.exceptions.ObjectLostError as error:
            raise SharedObjectLostError(str(error)) from None


@dataclass(frozen=True, slots=True)
class _PoolSetup:
    """What every task of a pool is told."""

    owner: str
    task_id: int
    setup: TaskSetup
    spec: RunSpec
    body: Element


class RayPool:
    def __init__(self, task: TaskContext, body: Element) -> None:
        action = task.spec.workflow.nodes[task.setup.attempt.node]
        assert isinstance(action, Action)
        self._parent = task
        self._placement = Placement(cpus=1, group=action.policy.placement.group)
        self._remote = _pool_task.options(**placement.ray_options(self._placement, shares={}))
        setup = replace(task.setup, spec=None, secrets=task.secrets.of_run)
        self._shared = ray.put(_PoolSetup(task.runner.owner, task.task_id, setup, task.spec, body))
        self._numbers = count(1)
        self._running: dict[Any, tuple[int, Any]] = {}
        """Each task's number and generator, by the ref that tells of its end."""

    def width(self) -> int:
        return placement.capacity(placement.list_nodes(), self._placement, per_node=10_000)

    def submit(self, work: PoolWork) -> int:
        stream = self._remote.remote(self._shared, number := next(self._numbers), work)
        self._running[stream.completed()] = number, stream
        return number

    def wait(self, timeout: float) -> dict[int, TaskDone | TaskFailed]:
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
        self._sweep([node.id for node in nodes], _mark(self._parent.setup))

    def _collect(self, end: Any) -> tuple[int, TaskDone | TaskFailed]:
        number, stream = self._running.pop(end)
        refs = list(stream)
        try:
            ray.get(end)
            result = ray.get(refs[-1])
        except ray.exceptions.RayError as error:
            at: Pin | None = None
            with suppress(IndexError, ray.exceptions.RayError):  # It never began.
                at = ray.get(refs[0])
            self._sweep([at.node] if at else [], f"{_mark(self._parent.setup)}{number}.")
            was_lost = not isinstance(error, ray.exceptions.RayTaskError)
            return number, TaskFailed(task_errors.describe(error, at), was_lost)
        return number, result if isinstance(result, TaskFailed) else TaskDone(
            result, list(map(_RayObject, refs[1:-1]))
        )

    def _sweep(self, nodes: list[str], mark: str) -> None:
        """Kills every process with that mark on the nodes. Ray fails the sweep of a node that is gone."""
        store_id = self._parent.runner.info.store_id
        pins = (NodeAffinitySchedulingStrategy(node, soft=False) for node in nodes)
        if sweeps := [_sweep_task.options(scheduling_strategy=pin).remote(store_id, mark) for pin in pins]:
            ray.wait(sweeps, num_returns=len(sweeps))


def _mark(setup: TaskSetup) -> str:
    """The pool's mark. It starts with the action's, so a sweep for the action finds the pool's tasks too."""
    return f"{setup.mark}pool."


class _PoolTaskContext(TaskContext):
    def _listen(self) -> None:
        """The runner's orders are for the action's own task, so this only asks whether it is there."""
        while not self._closed.wait(1):
            self._ask_or_exit(GetRunnerInfo())


def run_pool_task(shared: _PoolSetup, number: int, work: PoolWork) -> Iterator[Any]:
    """Yields the node that it runs on, then the work's objects, and last the work's result or failure."""
    runner = connect(shared.owner)
    setup = replace(shared.setup, mark=f"{_mark(shared.setup)}{number}.")
    task = _PoolTaskContext(runner, shared.task_id, setup, shared.spec)
    yield task.here
    if not task.ask(BeginPoolTask(task.here)):
        yield TaskFailed("its action has ended")
        return
    try:
        env = task.open()
        with attempt_secrets.in_use(task.secrets):
            yield from work(perform.context_for(setup.attempt, env, shared.body))
    except (RayflowError, OSError) as error:
        yield TaskFailed(task.secrets.masker.text(str(error)))
    finally:
        task.close()


_pool_task: Any = ray.remote(max_retries=0)(run_pool_task)
_sweep_task: Any = ray.remote(max_retries=3, num_cpus=0)(cleanup.sweep)
