"""A Ray task as its runner sees it: submitted, begun, watched, and ended or lost."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import ray

from rayflow.cluster import placement, task_errors, worker_sets
from rayflow.engine.control_flow import upstream_results
from rayflow.model.batch import Suspect
from rayflow.model.errors import InputError
from rayflow.model.fanout import Pin
from rayflow.model.graph import Action, action_of
from rayflow.model.outcome import Ending, Handover
from rayflow.model.policy import Placement
from rayflow.model.run import Attempt
from rayflow.protocol import messages
from rayflow.protocol.cache_messages import CacheRequest
from rayflow.protocol.messages import Assignment, SweepResult
from rayflow.runner import cache_requests, reports
from rayflow.runner.child_runs import ChildRuns
from rayflow.runner.pool_broker import Ticket
from rayflow.runner.run_context import RunContext
from rayflow.runner.waiter import AttemptWaiter
from rayflow.store import fanouts, named_secrets
from rayflow.store.storage import log_key

_SLACK = 1.5
"""Seconds beyond the grace period, in which a worker can end its work and report that."""
_CONTROL_TASKS = 4
"""Decisions and the like, per node. They have their own cap, so that long actions never delay them."""
_SENDING_SECONDS = 0.25
"""Ray queues a task on a thread of its own, and can abort the process if it is cancelled before that."""
_SHARING_SECONDS = 0.25
"""How long a Ray task goes on from action to action. After that, what a new one costs hardly counts."""


class TaskHandle(ABC):
    def __init__(self, run: RunContext, node: str, waiter: AttemptWaiter | None = None) -> None:
        self.run, self.node, self.runner, self.waiter = run, node, run.runner, waiter
        self.id = next(self.runner.task_ids)
        self.mark = f"{waiter.mark}{self.id}." if waiter else f"{run.id}.{self.runner.owner}.{self.id}."
        self.ref: Any = None
        self.value_ref: Any = None
        """A step's second return, which the runner passes on and never fetches."""
        self.at: Pin | None = None
        """Where the task began. None until it has."""
        self.wanted: Placement | None = None
        self.pool_ticket: Ticket | None = None
        """Set before `submit`, which then waits for it."""
        self._sent_at = self._ray_task_began_at = 0.0
        self._next: TaskHandle | None = None
        """What its Ray task has gone on to."""
        self._has_returned = False
        self._has_nested_tasks = self._is_lost = False
        self._child_runs = ChildRuns(run)
        self._closed = asyncio.Event()
        self._after: list[Any] = []
        self._worker_set: str | None = None
        self._pool_nodes: set[str] = set()
        self._orders: list[Any] = []
        self._has_orders = asyncio.Event()
        self._force_timer: asyncio.TimerHandle | None = None

    @abstractmethod
    async def assignment(self, at: Pin) -> Assignment | None:
        """What the task is to do, asked as it begins. None refuses to let it begin."""

    @abstractmethod
    async def on_report(self, message: Any) -> Any:
        """Handles what the task reported or returned. It must call `close` once the task's end is known."""

    @abstractmethod
    def on_lost(self, cause: str, suspects: Mapping[int, Suspect]) -> None:
        """Called if the task ended without saying how, once none of its processes is left."""

    def submit(
        self,
        wanted: Placement | None,
        after: Sequence[Any] = (),
        *,
        node: str | None = None,
        shares: Mapping[str, float] = {},
        returns_value: bool = False,
    ) -> None:
        """`wanted` is None for a short task of rayflow's own. Ray starts the task after the refs `after`."""
        if wanted and (action := action_of(self.run.spec.workflow.nodes[self.node])):
            options = self.runner.options_for(wanted, node, shares)
            if runtime_env := self.run.runtime_env_of(action):
                options["runtime_env"] = runtime_env
        else:
            control = placement.share_of_node("control", _CONTROL_TASKS)
            options = placement.ray_options(Placement(), shares=control)
        self._worker_set, options["name"] = worker_sets.name_in(options), self.node
        self.wanted, self._after, self.runner.tasks[self.id] = wanted, list(after), self

        def send() -> None:
            self._sent_at = time.monotonic()
            if returns_value:
                self.ref, self.value_ref = self.runner.submit(self.id, options | {"num_returns": 2}, after)
            else:
                self.ref = self.runner.submit(self.id, options, after)
            self.run.spawn(self._watch_ref())

        async def send_in_turn(ticket: Ticket) -> None:
            await ticket.is_granted.wait()
            if self.is_open:
                send()

        self.run.spawn(send_in_turn(self.pool_ticket)) if self.pool_ticket else send()

    @property
    def can_pass_on(self) -> bool:
        """Whether its Ray task may go on to another action, and so keep its worker from whatever waits."""
        is_young = time.monotonic() - self._ray_task_began_at < _SHARING_SECONDS
        is_ending = self._has_returned or self._force_timer is not None
        return is_young and not is_ending and self.runner.waiting_lanes <= {self.run.lane}

    def pass_on(self, other: "TaskHandle") -> None:
        """Makes its Ray task that of `other`, which was never sent to Ray."""
        assert self.at
        other.ref, other.value_ref, other.wanted = self.ref, self.value_ref, self.wanted
        other._worker_set, other._ray_task_began_at = self._worker_set, self._ray_task_began_at
        other._arrive(self.at)
        self._next = other

    @property
    def waits_for_pool(self) -> bool:
        return bool(self.pool_ticket and not self.pool_ticket.is_granted.is_set())

    def waiting_for(self) -> list[str]:
        if self.pool_ticket and self.waits_for_pool:
            return [self.runner.pools.waits_for(self.pool_ticket)]
        if self._is_lost and self.at:
            return [f"the processes of its lost attempt on {self.at.host} to end"]
        nested = ["the Ray tasks that it has started"] if self._has_nested_tasks and self.is_open else []
        return [*nested, *(f"the run {run_id} that it has started" for run_id in self._child_runs.ids)]

    def leave_pool(self, keeping: int = 0) -> None:
        """Gives its slots back. Call it only when none of its work still runs in them."""
        if self.pool_ticket:
            self.runner.pools.shrink(self.pool_ticket, keeping)
            self.pool_ticket.is_granted.set()

    async def start_delay(self, starts: int) -> float:
        return await self.runner.pools.reserve_starts(self.pool_ticket, starts) if self.pool_ticket else 0.0

    @property
    def is_open(self) -> bool:
        return self.id in self.runner.tasks

    def close(self) -> None:
        self.runner.tasks.pop(self.id, None)
        self._has_orders.set()
        self._closed.set()
        self.runner.turns_changed.set()
        if self._force_timer:
            self._force_timer.cancel()

    def withdraw(self) -> None:
        """Cancels a task that has not begun. If Ray starts it all the same, `begin` is refused."""
        if self.is_open:
            self.close()
            self.leave_pool()
            if self.ref and self._worker_set:
                self.runner.worker_sets.keep_for(self._worker_set, self.ref)
            if self._after:
                self.runner.spawn(self._cancel_once_resolved())
            elif self.ref:
                wait = self._sent_at + _SENDING_SECONDS - time.monotonic()
                asyncio.get_running_loop().call_later(max(0, wait), ray.cancel, self.ref)

    async def _cancel_once_resolved(self) -> None:
        """Ray aborts the whole process if a task is cancelled just as its arguments are being filled in.

        That happens on the thread which also answers these waits, in order. So it is over after the second.
        """
        for _ in range(2):
            await asyncio.gather(*self._after, return_exceptions=True)
        ray.cancel(self.ref)

    def send_order(self, order: Any) -> None:
        self._orders.append(order)
        self._has_orders.set()

    def stop(self) -> None:
        """Orders the task to stop, and kills its worker if it has not ended after the grace period."""
        if self.is_open and not self._force_timer:
            task = self.run.spec.workflow.nodes[self.node]
            grace = task.policy.grace if isinstance(task, Action) else 0
            self.send_order(messages.StopTask())
            self._child_runs.kill()
            self._force_timer = asyncio.get_running_loop().call_later(grace + _SLACK, self.force)

    def force(self) -> None:
        ray.cancel(self.ref, force=True)
        if self.at:  # A frozen worker would never act on that.
            self.runner.kill(self.at.node, self.mark)

    def with_host(self, error: str) -> str:
        """Adds the host to an error, if there are several: often one of them lacks a path or a program."""
        host = self.at.host if self.at else ""
        is_plain = host in error or all(node.host == host for node in self.runner.nodes)
        return error if is_plain else f"{error} (on {host})"

    # Called by the task

    async def begin(self, request: messages.BeginTask) -> messages.TaskSetup | None:
        self._ray_task_began_at = time.monotonic()
        self._arrive(request.at)
        if (assignment := await self.assignment(request.at)) is None:
            return None
        return self.setup(assignment, has_spec=self.run.spec_key in request.cached_specs)

    def _arrive(self, at: Pin) -> None:
        self.at, self.runner.began_at[self.run.lane[0]] = at, time.monotonic()
        self.runner.turns_changed.set()

    def setup(self, assignment: Assignment, *, has_spec: bool) -> messages.TaskSetup:
        run, record = self.run, self.run.machine.records[self.node]
        last_error = run.machine.last_error_node
        attempt = Attempt(run.id, run.row.number, self.node, record.attempts, record.interrupted, last_error)
        spec = None if has_spec else run.pickled_spec
        variables = self.runner.variables.get(run.row.root_id, {})
        return messages.TaskSetup(
            attempt, assignment, self.mark, run.spec_key, spec, self._worker_set, variables, run.secrets.known
        )

    async def wait_for_orders(self, timeout: float) -> list[Any]:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._has_orders.wait(), timeout)
        self._has_orders.clear()
        orders, self._orders = self._orders, []
        return orders

    async def on_message(self, message: Any) -> Any:
        workflow, records = self.run.spec.workflow, self.run.machine.records
        match message:
            case messages.TaskEnded():
                await self._child_runs.end()
            case messages.AskRecord(node):
                return record if (record := records.get(node)) and record.reached else None
            case messages.BeginPoolTask(at):
                self._pool_nodes.add(at.node)
                return True
            case messages.StartChildRun(spec):
                return await self._child_runs.start(spec, self.pool_ticket)
            case messages.RerunChildRun():
                return await self._child_runs.rerun(message, self.pool_ticket)
            case messages.WaitForChildRun(run_id):
                return await self._child_runs.wait(run_id)
            case messages.StopMe():
                return TaskHandle.stop(self)
            case messages.WaitForClose():
                return await self._closed.wait()
            case messages.HasNestedTasks(has_any):
                self._has_nested_tasks = has_any
                return None
            case messages.AskValue(step):
                return [self.run.value_refs.ref_of(step)]  # In a list, so that Ray leaves it a ref.
            case messages.AskSecret(name):
                return await _error_as_value(self.runner.read(partial(named_secrets.get, name=name)))
            case messages.FoundSecrets(secrets):
                return await _error_as_value(self.run.secrets.learn(secrets))
            case messages.SaveReports():
                return await self.run.commit(lambda c: reports.save(c, self.run.id, self.node, message))
            case messages.AskFanOut(node):
                saved = await self.runner.read(lambda c: fanouts.load(c, self.run.id, node))
                return saved and (saved.state, saved.chunks)
            case messages.AskSegments(node, first, last):
                return await self.runner.read(
                    lambda c: fanouts.successes_between(c, self.run.id, node, first, last)
                )
            case _ if isinstance(message, CacheRequest):
                return await cache_requests.answer(self.run, message)
            case messages.HoldsCleanups():
                owner = self.run.owner_of_workers
                owner.machine.awaits_cleanups = True
                owner.cleanups.add(self.id, self.node, lambda text: self._append_to_log(text.encode()))
                return owner.id, self.id
            case messages.AskUpstream():
                return upstream_results(workflow, records, self.node)
            case messages.AskNodes() if isinstance(action := workflow.nodes[self.node], Action):
                nodes = await self.runner.refresh_nodes()
                return [node.pin for node in placement.in_group(nodes, action.policy.placement.group)]
        return await self.on_report(message) if self.is_open else None

    async def _watch_ref(self) -> None:
        try:
            returned, cause = await self.ref, "it ended without an outcome"
        except ray.exceptions.RayError as error:
            returned, cause = None, self.run.secrets.masker.text(task_errors.describe(error, self.at))
        last = self
        while last._next:
            last = last._next
        await last._on_return(returned, cause)

    async def _on_return(self, returned: Any, cause: str) -> None:
        """Notices a task that has ended without reporting, and cleans up after it."""
        self._has_returned = True
        await self._child_runs.end()
        if returned is not None and self.is_open:
            await self.on_report(returned)
        if self.is_open:
            self.close()
            self._is_lost = True
            await asyncio.gather(*(self.runner.sweeper.sweep(node, self.mark) for node in self._pool_nodes))
            swept = await self.runner.sweeper.sweep(self.at.node, self.mark) if self.at else SweepResult()
            if swept.log:
                await asyncio.to_thread(self._append_to_log, swept.log)
            self.leave_pool()
            self.on_lost(cause, swept.suspects)

    def _append_to_log(self, output: bytes) -> None:
        key = log_key(self.run.id, self.node)
        with suppress(OSError):
            self.runner.store.storage.append(key, self.run.secrets.masker.data(output))


class ResultTask(TaskHandle):
    """A task that a waiter submits for the sake of one result."""

    def __init__(self, waiter: AttemptWaiter, assignment: Assignment) -> None:
        super().__init__(waiter.run, waiter.node, waiter)
        self._assignment = assignment
        self.result: asyncio.Future[Ending | str | None] = asyncio.get_running_loop().create_future()
        """A text if the task failed or was lost. None if it has nothing to tell, or never began."""

    def stop(self) -> None:
        if self.at:
            super().stop()
        elif self.is_open:
            self.withdraw()
            self.result.set_result(None)

    async def assignment(self, at: Pin) -> Assignment:
        return self._assignment

    async def on_report(self, message: messages.TaskEnded | messages.ExternalJobStatus) -> None:
        result = message.outcome if isinstance(message, messages.TaskEnded) else message.result
        assert not isinstance(result, Handover)
        self.close()
        self.leave_pool()
        self.result.set_result(result)

    def on_lost(self, cause: str, suspects: Mapping[int, Suspect]) -> None:
        self.result.set_result(cause)


async def _error_as_value(work: Awaitable[Any]) -> Any:
    """Returns an `InputError` instead of raising it, since Ray would wrap it in a traceback."""
    try:
        return await work
    except InputError as error:
        return error
