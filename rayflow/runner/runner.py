"""The runner: claims runs, owns their object refs, and is the only writer of their state."""

import asyncio
import gc
import logging
import os
import pickle
import shutil
import socket
import sys
import threading
import time
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import ray
import sqlalchemy as sa

from rayflow import limits
from rayflow.cluster import ray_internals
from rayflow.engine.fair_turns import Lane
from rayflow.model.errors import DamagedError, RayflowError
from rayflow.model.fanout import Pin
from rayflow.model.status import RunStatus
from rayflow.protocol import local_rpc, messages
from rayflow.runner import lease, turns
from rayflow.runner.admission import Admission
from rayflow.runner.context import RunnerContext, retry_while_store_is_down
from rayflow.runner.live_run import LiveRun
from rayflow.settings import Settings
from rayflow.store import commands, owners, run_queue, run_writes
from rayflow.store.database import StoreUnavailableError
from rayflow.store.encryption import Key
from rayflow.store.store import Store

_POLL = 0.25
_DRIVER_TIMEOUT = 10.0
"""Seconds without a `Claim`, after which a runner takes no new runs and exits with its last."""
_OBJECTS_PER_COLLECTION = 10_000
"""So that the objects of a short run seldom live to see a collection."""
_log = logging.getLogger(__name__)


class Runner:
    async def start(self, settings: Settings, owner: str) -> None:
        limits.use(settings.limits)
        store = Store.of(settings)
        with store.database.write() as connection:
            owners.register(connection, settings.lease, is_runner=True, owner=owner)
        self._context = RunnerContext(settings, store, owner)
        gc.freeze()  # What has been imported stays, and need not be searched again.
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
        self._runs: dict[str, LiveRun] = {}
        context = ray.get_runtime_context()
        here = Pin(context.get_node_id(), socket.gethostname())
        socket_path = ray_internals.temp_folder() / owner / "runner"
        self._server = await local_rpc.serve(socket_path, self.handle)
        self._info = messages.RunnerInfo(
            store.id, settings.storage, settings.site, settings.limits, settings.lease, here, str(socket_path)
        )
        self._driver_seen_at = time.monotonic()
        self._claims_queue = False
        self._loading: set[str] = set()
        self._admitted: dict[str, Lane] = {}
        self._admission = Admission(settings.backlog)
        self._poll_at = 0.0
        """When to look in the store next. A call from the driver means that there may be news now."""
        self._is_open = asyncio.Event()
        self._is_open.set()
        threading.Thread(target=self._renew_lease, name="rayflow-lease", daemon=True).start()
        for loop in (self._poll(), self._share_out(), self._context.pools.keep_in_step()):
            self._context.spawn(loop).add_done_callback(_exit_on_error)

    async def handle(self, request: object) -> Any:
        """Answers a request from a worker or from the driver. The most frequent come first."""
        context = self._context
        match request:
            case messages.FromTask(task_id, message):
                return await task.on_message(message) if (task := context.tasks.get(task_id)) else None
            case messages.BeginTask(task_id):
                return await task.begin(request) if (task := context.tasks.get(task_id)) else None
            case messages.WaitForOrders(task_id) if task := context.tasks.get(task_id):
                return await task.wait_for_orders(context.settings.lease / 3)
            case messages.WaitForOrders():
                await asyncio.sleep(_POLL)
                return [messages.StopTask()]
            case messages.WaitForEnd(run_id, ticket):
                attempt = run.attempts.get(ticket) if (run := self._runs.get(run_id)) else None
                return await attempt.ended.wait() if attempt else None
            case messages.AskIfCleanupIsDue(run_id, number):
                return await run.cleanups.poll(number) if (run := self._runs.get(run_id)) else True
            case messages.CleanupEnded(run_id):
                return await run.cleanups.on_end(request) if (run := self._runs.get(run_id)) else None
            case messages.GetWorkerSet(name):
                return context.worker_sets.get(name)
            case messages.ClientCall(function, reopens):
                answer = await asyncio.to_thread(pickle.loads(function), context.settings)
                if reopens:
                    await self._claim([reopens], None)
                return answer
            case messages.GetRunnerInfo():
                return self._info
            case messages.GetKey(key_id):
                return await self._find_key(key_id)
            case messages.Claim(run_ids, holder, claims_queue):
                context.notice_port = request.notice_port
                return await self._on_claim(run_ids, holder, claims_queue)
            case messages.Retire():
                self._driver_seen_at = -_DRIVER_TIMEOUT
                return context.poll_now.set()
        assert callable(request), request  # A `StorageRequest`.
        return await asyncio.to_thread(context.relay.handle, request)

    async def _on_claim(
        self, run_ids: Mapping[str, messages.Variables], holder: str | None, claims_queue: bool
    ) -> None:
        await self._is_open.wait()
        self._driver_seen_at, self._claims_queue = time.monotonic(), claims_queue
        if wanted := [each for each in run_ids if each not in self._runs and each not in self._loading]:
            self._context.variables |= {each: run_ids[each] for each in wanted}
            await self._revoke_dead()
            await self._claim(wanted, holder)
        self._poll_at = 0.0
        self._context.poll_now.set()

    async def _find_key(self, key_id: str | None) -> Key | RayflowError:
        """Returns an error instead of raising it, since Ray would wrap it in a traceback."""
        try:
            return await retry_while_store_is_down(lambda: self._context.store.find_key(key_id))
        except KeyError:
            return DamagedError(f"that names the key {key_id}")
        except RayflowError as error:
            return error

    def _renew_lease(self) -> None:
        """Runs on a thread, so that a busy event loop cannot cost the lease. Exits if the lease is lost."""
        context = self._context
        _exit(lease.hold(context.store.database, context.owner, context.settings.lease))

    async def _poll(self) -> None:
        """The main loop: delivers commands and claims queued runs, until the driver and all runs are gone."""
        context, checked_at = self._context, 0.0
        while (
            (has_driver := time.monotonic() - self._driver_seen_at < _DRIVER_TIMEOUT)
            or self._runs
            or self._loading
        ):
            context.poll_now.clear()
            if is_due := time.monotonic() >= self._poll_at:
                self._poll_at = time.monotonic() + _POLL
                if self._runs:
                    await self._deliver_commands()
            if time.monotonic() - checked_at > 2 * _POLL:
                checked_at = time.monotonic()
                await self._check_cluster()
            if has_driver and self._claims_queue and (is_due or self._admission.has_left_some):
                await self._claim_from_queue(only_if_low=not is_due)
            with suppress(TimeoutError):
                async with asyncio.timeout(self._poll_at - time.monotonic() if self._runs else 1):
                    await context.poll_now.wait()
        self._is_open.clear()  # A driver that calls now finds it dead, and starts another.
        await context.committer.commit(None, lambda connection: owners.unregister(connection, context.owner))
        shutil.rmtree(Path(self._info.socket_path).parent, ignore_errors=True)
        ray.kill(context.actor)  # Ray would report an exit as a crash, on its driver's terminal.

    async def _share_out(self) -> None:
        """While anything is deferred, each task that begins or ends can make it another's turn."""
        context = self._context
        while True:
            context.turns_changed.clear()
            began = time.monotonic()
            if turns.share_out(context, self._runs.values()):
                await asyncio.sleep(4 * (time.monotonic() - began))
                with suppress(TimeoutError):
                    await asyncio.wait_for(context.turns_changed.wait(), _POLL)
            else:
                await asyncio.sleep(max(_POLL, 20 * (time.monotonic() - began)))

    async def _deliver_commands(self) -> None:
        for command in await self._context.read(lambda c: commands.pending_for(c, self._context.owner)):
            if run := self._runs.get(command.run_id):
                run.on_command(command)

    async def _check_cluster(self) -> None:
        if self._claims_queue or self._context.pools.is_waiting:
            await self._revoke_dead()
        if self._claims_queue:
            self._start_spares()
        if self._runs:
            await self._context.refresh_nodes()
        for run in list(self._runs.values()):
            run.publish_waits()

    def _start_spares(self) -> None:
        """Starts spare workers where Ray would put a step on an idle cluster: here, if there is a CPU."""
        usable = [node.id for node in self._context.nodes if node.alive and node.resources.get("CPU")]
        if usable and not self._runs:
            node = self._info.at.node if self._info.at.node in usable else usable[0]
            self._context.spares.start_due(node)

    async def _revoke_dead(self) -> None:
        """Frees the runs of owners that have died, and kills their runners."""

        def revoke() -> None:
            with suppress(StoreUnavailableError):
                for owner in owners.revoke_dead(self._context.store.database):
                    with suppress(ValueError):  # It was no runner, or none of this cluster.
                        ray.kill(ray.get_actor(messages.runner_name(owner), messages.NAMESPACE))

        await asyncio.to_thread(revoke)

    async def _claim_from_queue(self, *, only_if_low: bool) -> None:
        self._admitted = {run_id: lane for run_id, lane in self._admitted.items() if run_id in self._loading}
        waiting = Counter(
            [*self._admitted.values(), *(run.lane for run in self._runs.values() if run.is_in_backlog)]
        )
        if only_if_low and not self._admission.is_running_low(waiting):
            return
        choose = partial(self._admission.choose, waiting=waiting, recount=not only_if_low)
        if found := await self._context.read(choose):
            self._admitted |= found
            await self._claim(found, None)

    async def _claim(self, run_ids: Collection[str], holder: str | None) -> None:
        context, wanted = self._context, set(run_ids) - self._loading
        self._loading |= wanted

        def claim(connection: sa.Connection) -> list[str]:
            if owners.renew(connection, context.owner, context.settings.lease):
                run_queue.claim(connection, wanted, context.owner, holder)
            # After a commit that went unanswered, they are this runner's already.
            return run_queue.owned(connection, wanted, context.owner)

        taken = [each for each in await context.committer.commit(None, claim) if each not in self._runs]
        self._loading -= wanted.difference(taken)
        for run_id in wanted.difference(taken, self._runs):
            context.variables.pop(run_id, None)
        for run_id in taken:
            context.spawn(self._load(run_id))

    async def _load(self, run_id: str) -> None:
        try:
            await LiveRun.load(self._context, self._runs, run_id)
        except Exception as error:
            _log.exception("%s cannot be loaded", run_id)
            reason = f"its runner could not load it: {type(error).__name__}: {error}"
            await self._context.committer.commit(
                None, lambda c: run_writes.abort(c, run_id, RunStatus.FAILED, reason)
            )
        finally:
            self._loading.discard(run_id)


def _exit_on_error(loop: asyncio.Task[None]) -> None:
    """A runner that has lost one of its loops must not keep its lease."""
    if error := loop.exception():
        _log.error("the runner failed", exc_info=error)
        os._exit(1)


def _exit(reason: str) -> None:
    print(f"{messages.GAVE_UP}{reason}", file=sys.stderr, flush=True)
    os._exit(1)
