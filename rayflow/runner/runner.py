"""The runner: it owns its runs' object refs, and is the only writer of their state. `actor.py` holds it."""

import asyncio
import logging
import os
import shutil
import socket
import threading
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import ray
import sqlalchemy as sa

from rayflow.cluster import placement
from rayflow.model.errors import DamagedError, RayflowError
from rayflow.model.fanout import Pin
from rayflow.model.status import RunStatus
from rayflow.protocol import local_rpc, messages
from rayflow.protocol.storage_relay import StorageRequest
from rayflow.runner.context import RunnerContext
from rayflow.runner.live_run import LiveRun
from rayflow.settings import Settings
from rayflow.store import commands, owners, runs
from rayflow.store.database import StoreUnavailableError
from rayflow.store.encryption import Key
from rayflow.store.store import Store

_POLL = 0.25
_UNATTENDED = 10.0
"""Seconds without a word from its driver, after which a runner takes no new runs and ends with its last."""
_log = logging.getLogger(__name__)


class Runner:
    async def start(self, settings: Settings, owner: str) -> None:
        store = Store.of(settings)
        with store.database.write() as connection:
            owners.register(connection, settings.lease, is_runner=True, owner=owner)
        self._desk = RunnerContext(settings, store, owner)
        context = ray.get_runtime_context()
        here, door = (
            Pin(context.get_node_id(), socket.gethostname()),
            Path(context.get_temp_dir(), owner, "runner"),
        )
        self._server = await local_rpc.serve(door, self.handle)
        self._welcome = messages.Welcome(
            store.id, settings.storage, settings.site, settings.lease, here, str(door)
        )
        self._attended_at = time.monotonic()
        self._claims_queue = False
        self._arriving: set[str] = set()
        self._is_staying = asyncio.Event()
        self._is_staying.set()
        threading.Thread(target=self._keep_lease, name="rayflow-lease", daemon=True).start()
        self._desk.spawn(self._patrol()).add_done_callback(_die)

    async def handle(self, request: object) -> Any:
        """Answers a request from a worker or from the driver. The most frequent come first."""
        desk = self._desk
        match request:
            case messages.FromTask(task_id, message):
                return await task.hear(message) if (task := desk.errands.get(task_id)) else None
            case messages.Arrival(task_id):
                return await task.begin(request) if (task := desk.errands.get(task_id)) else None
            case messages.WaitForOrders(task_id) if task := desk.errands.get(task_id):
                return await task.watch(desk.settings.lease / 3)
            case messages.WaitForOrders():
                await asyncio.sleep(_POLL)
                return [messages.Halt()]
            case messages.WaitForEnd(run_id, ticket):
                return await run.settled(ticket) if (run := desk.runs.get(run_id)) else None
            case messages.IsWorkerSetInUse(name):
                return name in desk.worker_sets
            case messages.GetRunnerInfo():
                return self._welcome
            case messages.GetKey(key_id):
                return await self.key(key_id)
            case messages.Claim(run_ids, holder, claims_queue):
                return await self._on_claim(run_ids, holder, claims_queue)
            case messages.Retire():
                self._attended_at = -_UNATTENDED
                return desk.stirred.set()
        assert isinstance(request, StorageRequest), request
        return await asyncio.to_thread(desk.relay.handle, request)

    async def _on_claim(
        self, run_ids: Mapping[str, messages.Variables], holder: str | None, claims_queue: bool
    ) -> None:
        await self._is_staying.wait()
        self._attended_at, self._claims_queue = time.monotonic(), claims_queue
        if wanted := [each for each in run_ids if each not in self._desk.runs and each not in self._arriving]:
            self._desk.variables |= {each: run_ids[each] for each in wanted}
            await self._revoke_dead()
            await self._claim(wanted, holder)
        self._desk.stirred.set()

    async def key(self, key_id: str | None) -> Key | RayflowError:
        """An error comes back as a value, since Ray would wrap it in a traceback. An outage is waited out."""
        while True:
            try:
                return await asyncio.to_thread(self._desk.store.find_key, key_id)
            except StoreUnavailableError:
                await asyncio.sleep(0.5)
            except KeyError:
                return DamagedError(f"that names the key {key_id}")
            except RayflowError as error:
                return error

    def _keep_lease(self) -> None:
        """On a thread, so that a busy loop cannot cost it. Without it, this process must end."""
        desk, failing_since = self._desk, None
        lease = desk.settings.lease
        while True:
            time.sleep(min(lease / 6, 1) if failing_since else lease / 6)
            try:
                with desk.store.database.write() as connection:
                    if not owners.renew(connection, desk.owner, lease):
                        os._exit(1)
                failing_since = None
            except StoreUnavailableError:
                failing_since = failing_since or time.monotonic()
                if time.monotonic() - failing_since > lease * 2 / 3:
                    os._exit(1)

    async def _patrol(self) -> None:
        desk, surveyed_at = self._desk, 0.0
        while (
            (is_attended := time.monotonic() - self._attended_at < _UNATTENDED) or desk.runs or self._arriving
        ):
            desk.stirred.clear()
            if desk.runs:
                for command in await desk.read(
                    lambda connection: commands.pending_for(connection, desk.owner)
                ):
                    if run := desk.runs.get(command.run_id):
                        run.obey(command)
            if time.monotonic() - surveyed_at > 2 * _POLL:
                surveyed_at = time.monotonic()
                await self._survey()
            if is_attended and self._claims_queue:
                await self._take_from_queue()
            with suppress(TimeoutError):
                await asyncio.wait_for(desk.stirred.wait(), _POLL if desk.runs else 1)
        self._is_staying.clear()  # A driver that calls now finds it dead, and starts another.
        await desk.journal.commit(None, lambda connection: owners.unregister(connection, desk.owner))
        shutil.rmtree(Path(self._welcome.shortcut).parent, ignore_errors=True)
        ray.kill(desk.actor)  # Ray would report an exit as a crash, on its driver's terminal.

    async def _survey(self) -> None:
        if self._claims_queue:
            await self._revoke_dead()
            self._start_spares()
        if self._desk.runs:
            await self._desk.refresh_nodes()
        for run in list(self._desk.runs.values()):
            run.publish_waits()

    def _start_spares(self) -> None:
        """Where Ray would put a step on an idle cluster: on this node, unless it has no CPU."""
        usable = [node.id for node in self._desk.nodes if node.alive and node.resources.get("CPU")]
        if usable and not self._desk.runs:
            node = self._welcome.at.node if self._welcome.at.node in usable else usable[0]
            self._desk.spares.start_due(node)

    async def _revoke_dead(self) -> None:
        def revoke() -> None:
            with suppress(StoreUnavailableError):
                for owner in owners.revoke_dead(self._desk.store.database):
                    with suppress(ValueError):  # It was no runner, or none of this cluster.
                        ray.kill(ray.get_actor(messages.runner_name(owner), messages.NAMESPACE))

        await asyncio.to_thread(revoke)

    async def _take_from_queue(self) -> None:
        desk = self._desk
        # A run that no node can serve would hold its place in the backlog for ever.
        waiting = sum(
            any(placement.capacity(desk.nodes, wanted, per_node=1) for wanted in run.unstarted())
            for run in desk.runs.values()
        )
        if (room := desk.settings.backlog - waiting - len(self._arriving)) > 0 and (
            found := await desk.read(lambda connection: runs.orphans(connection, room))
        ):
            await self._claim(found, None)

    async def _claim(self, run_ids: Collection[str], holder: str | None) -> None:
        desk, wanted = self._desk, set(run_ids) - self._arriving
        self._arriving |= wanted

        def claim(connection: sa.Connection) -> list[str]:
            if owners.renew(connection, desk.owner, desk.settings.lease):
                runs.claim(connection, wanted, desk.owner, holder)
            # Not what `claim` returns: after a commit that went unanswered, they are this runner's already.
            rows = runs.get_all(connection, wanted)
            return [row.id for row in rows if row.owner == desk.owner and not row.state.status.ended]

        taken = [each for each in await desk.journal.commit(None, claim) if each not in desk.runs]
        self._arriving -= wanted.difference(taken)
        for run_id in wanted.difference(taken, desk.runs):
            desk.variables.pop(run_id, None)
        for run_id in taken:
            desk.spawn(self._take_up(run_id))

    async def _take_up(self, run_id: str) -> None:
        try:
            await LiveRun.take_up(self._desk, run_id)
        except Exception as error:
            _log.exception("%s cannot be taken up", run_id)
            reason = f"its runner could not take it up: {type(error).__name__}: {error}"
            await self._desk.journal.commit(None, lambda c: runs.abort(c, run_id, RunStatus.FAILED, reason))
        finally:
            self._arriving.discard(run_id)


def _die(patrol: asyncio.Task[None]) -> None:
    """A runner that no longer patrols must not keep its lease."""
    if error := patrol.exception():
        _log.error("the runner failed", exc_info=error)
        os._exit(1)
