"""A Ray task as its runner sees it: submitted, begun, watched, and ended or lost."""

import asyncio
import re
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import ray

from rayflow.cluster import placement, worker_sets
from rayflow.engine.upstream import upstream_results
from rayflow.model.errors import InputError, describe_missing_package
from rayflow.model.fanout import Pin
from rayflow.model.graph import Action
from rayflow.model.run import Attempt
from rayflow.protocol.messages import (
    Arrival,
    AskFanOut,
    AskNodes,
    AskRecord,
    AskSecret,
    AskUpstream,
    AskValue,
    Assignment,
    Briefing,
    FoundSecrets,
    Halt,
    Helping,
)
from rayflow.store import fanouts, named_secrets
from rayflow.store.storage import log_key
from rayflow.worker.cleanup import Remains

if TYPE_CHECKING:
    from rayflow.runner.live_run import LiveRun

_SLACK = 1.5
"""Seconds beyond the grace period, for a worker to end its own work and say so."""


class TaskHandle(ABC):
    def __init__(self, run: "LiveRun", node: str) -> None:
        self.run, self.node, self.desk = run, node, run.desk
        self.number = next(self.desk.numbers)
        self.mark = f"{run.id}.{self.desk.owner}.{self.number}."
        self.ref: Any = None
        self.value_ref: Any = None
        """A step's second return, which the runner passes on and never fetches."""
        self.at: Pin | None = None
        """Where it began."""
        self._worker_set: str | None = None
        self._helped_on: set[str] = set()
        self._orders: list[Any] = []
        self._told = asyncio.Event()
        self._force: asyncio.TimerHandle | None = None

    @abstractmethod
    async def assignment(self, at: Pin) -> Assignment | None:
        """None refuses to let it begin."""

    @abstractmethod
    async def take(self, news: Any) -> Any:
        """What the task said while it ran, or returned. Once its end is known, it must `close`."""

    @abstractmethod
    def lost(self, cause: str, suspects: Mapping[int, float]) -> None:
        """It ended before it was closed, and nothing of it still runs."""

    def send(self, options: Mapping[str, Any], after: Sequence[Any] = ()) -> None:
        self._worker_set = worker_sets.name_in(options)
        self.ref = self.desk.submit(self.number, {**options, "name": self.node}, list(after))
        if "num_returns" in options:
            self.ref, self.value_ref = self.ref
        self.desk.errands[self.number] = self
        self.run.spawn(self._follow())

    @property
    def is_open(self) -> bool:
        return self.number in self.desk.errands

    def close(self) -> None:
        self.desk.errands.pop(self.number, None)
        self._told.set()
        if self._force:
            self._force.cancel()

    def withdraw(self) -> None:
        """For one that has not begun. If Ray starts it all the same, it is refused."""
        if self.is_open:
            self.close()
            ray.cancel(self.ref)

    def tell(self, order: Any) -> None:
        self._orders.append(order)
        self._told.set()

    def stop(self) -> None:
        if self.is_open and not self._force:
            task = self.run.spec.workflow.nodes[self.node]
            grace = task.policy.grace if isinstance(task, Action) else 0
            self.tell(Halt())
            self._force = asyncio.get_running_loop().call_later(grace + _SLACK, self.force)

    def force(self) -> None:
        ray.cancel(self.ref, force=True)

    def naming_host(self, error: str) -> str:
        """Among several hosts, the cause is often a path or a program that this one lacks."""
        host = self.at.host if self.at else ""
        is_plain = host in error or all(node.host == host for node in self.desk.nodes)
        return error if is_plain else f"{error} (on {host})"

    # Called by the task

    async def begin(self, arrival: Arrival) -> Briefing | None:
        self.at = arrival.at
        if (assignment := await self.assignment(arrival.at)) is None:
            return None
        run = self.run
        record = run.machine.records[self.node]
        attempt = Attempt(
            run.id,
            run.row.number,
            self.node,
            record.attempts,
            record.interrupted,
            run.machine.last_error_node,
        )
        spec = None if run.spec_key in arrival.specs else run.pickled_spec
        variables = self.desk.variables.get(run.row.root_id, {})
        return Briefing(
            attempt, assignment, self.mark, run.spec_key, spec, self._worker_set, variables, run.secrets.known
        )

    async def watch(self, patience: float) -> list[Any]:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._told.wait(), patience)
        self._told.clear()
        orders, self._orders = self._orders, []
        return orders

    async def hear(self, news: Any) -> Any:
        workflow, records = self.run.spec.workflow, self.run.machine.records
        match news:
            case AskRecord(node):
                return record if (record := records.get(node)) and record.reached else None
            case Helping(at):
                self._helped_on.add(at.node)
                return True
            case AskValue(step):
                return [self.run.handoffs.ref_of(step)]  # In a list, so that Ray leaves it a ref.
            case AskSecret(name):
                return await _or_refusal(self.desk.read(partial(named_secrets.get, name=name)))
            case FoundSecrets(secrets):
                return await _or_refusal(self.run.secrets.learn(secrets))
            case AskFanOut():
                saved = await self.desk.read(
                    lambda connection: fanouts.load(connection, self.run.id, self.node)
                )
                return saved and (saved.state.job, saved.chunks)
            case AskUpstream():
                return upstream_results(workflow, records, self.node)
            case AskNodes() if isinstance(action := workflow.nodes[self.node], Action):
                nodes = await self.desk.refresh_nodes()
                return [node.pin for node in placement.in_group(nodes, action.policy.placement.group)]
        return await self.take(news)

    async def _follow(self) -> None:
        """The fallback for a task that never says how it ended."""
        try:
            returned, cause = await self.ref, "it ended without an outcome"
        except ray.exceptions.RayError as error:
            returned, cause = None, self.run.secrets.masker.text(cause_of(error, self.at))
        if returned is not None and self.is_open:
            await self.take(returned)
        if self.is_open:
            self.close()
            await asyncio.gather(*(self.desk.sweep(node, self.mark) for node in self._helped_on))
            remains = await self.desk.sweep(self.at.node, self.mark) if self.at else Remains()
            if last := self.run.secrets.masker.data(remains.log):
                with suppress(OSError):
                    await asyncio.to_thread(
                        self.desk.store.storage.append, log_key(self.run.id, self.node), last
                    )
            self.lost(cause, remains.suspects)


async def _or_refusal(work: Awaitable[Any]) -> Any:
    """An error comes back as a value, since Ray would wrap it in a traceback."""
    try:
        return await work
    except InputError as error:
        return error


def cause_of(error: ray.exceptions.RayError, at: Pin | None) -> str:
    where = f" on {at.host}" if at else ""
    match error:
        case ray.exceptions.OutOfMemoryError():
            return f"Ray ended its worker{where} for want of memory"
        case ray.exceptions.NodeDiedError():
            return f"its node died{where}"
        case ray.exceptions.WorkerCrashedError():
            return f"its worker died{where}"
        case ray.exceptions.TaskCancelledError():  # It can also be a `RayTaskError`, without its fields.
            return "it was cancelled"
        case ray.exceptions.RayTaskError():
            if not at and (address := re.search(r"\bip=([\w.:]+)", str(error))):  # Only its text says so.
                where = f" on {address[1]}"
            met = f"its worker{where} met {type(error.cause).__name__}: {error.cause}"
            return describe_missing_package(str(error), f"its worker{where}") or met
    return f"{type(error).__name__}: {str(error).strip()[-600:]}"
