"""A worker's side of its connection to a runner."""

import os
import pickle
import socket
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import cache, cached_property, lru_cache
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, BinaryIO

import ray

from rayflow.actions.stopping import StopSignal
from rayflow.authoring import attempt_secrets
from rayflow.authoring.attempt_secrets import AttemptSecrets
from rayflow.model.element import Element
from rayflow.model.errors import RayflowError
from rayflow.model.fanout import ChunkState, FanOutJob, Pin
from rayflow.model.run import MARK_VARIABLE, NodeRecord, RunSpec
from rayflow.protocol import messages
from rayflow.protocol.batch_messages import Order
from rayflow.protocol.local_rpc import Shortcut
from rayflow.protocol.messages import Arrival, Briefing, Halt, Variables, Welcome
from rayflow.protocol.storage_relay import RelayedStorage, once_there_is_room
from rayflow.store import snapshots
from rayflow.store.encryption import Key
from rayflow.store.storage import FolderStorage, Storage, log_key, open_storage
from rayflow.worker import cleanup
from rayflow.worker.attempt_log import AttemptLog

if TYPE_CHECKING:
    from rayflow.actions.pool import Pool
    from rayflow.authoring.parcels import Parcel

_SPECS_KEPT = 8
_QUIET = 0.1
"""Most tasks end sooner than this, and never pay for being watched."""
_LOG_SECONDS = 0.1
"""How far a masked log is behind its program."""


def node_folder(store_id: str) -> Path:
    return Path(ray.get_runtime_context().get_temp_dir(), "rayflow", store_id)


class Runner:
    """What a worker keeps about one runner, from task to task."""

    def __init__(self, owner: str) -> None:
        self.owner = owner
        self._actor = ray.get_actor(messages.runner_name(owner), messages.NAMESPACE)
        self.welcome: Welcome = self.send(messages.GetRunnerInfo()).result()
        self.here = Pin(ray.get_runtime_context().get_node_id(), socket.gethostname())
        self.is_away = self.here.host != self.welcome.at.host
        self._shortcut = Shortcut(self.welcome.shortcut) if self.here == self.welcome.at else None
        self.folder = node_folder(self.welcome.store_id)
        self._specs: dict[str, RunSpec] = {}
        self._keys: dict[str | None, Key] = {}

    def send(self, request: object) -> Future[Any]:
        future: Future[Any] = self._actor.handle.remote(request).future()
        return future

    def call(self, request: object) -> Any:
        """For plain values only: an object ref must travel by `send`, so that Ray can count it."""
        if self._shortcut:
            return self._shortcut.call(request)
        # Not `ray.get`: that gives up the task's CPU, and Ray starts another worker to use it.
        return self.send(request).result()

    @cached_property
    def storage(self) -> Storage:
        storage: Storage = RelayedStorage(self.call)
        with suppress(Exception):  # Whatever keeps this node from it, the runner's can reach it.
            if (direct := open_storage(self.welcome.storage)).exists(self.welcome.store_id):
                storage = direct
        storage.find_key = self._find_key
        return storage.encrypting(attempt_secrets.must_encrypt)

    def _find_key(self, key_id: str | None) -> Key:
        if key_id not in self._keys:
            key: Key = _unless_refused(self.call(messages.GetKey(key_id)))
            key_id, self._keys[key.id] = key.id, key
        return self._keys[key_id]

    def begin(self, errand: int) -> "Link | None":
        briefing: Briefing | None = self.call(Arrival(errand, self.here, tuple(self._specs)))
        if briefing is None:
            return None
        if briefing.spec is not None:
            self._specs = dict(list(self._specs.items())[1 - _SPECS_KEPT :])
            self._specs[briefing.spec_key] = pickle.loads(briefing.spec)
        return Link(self, errand, briefing, self._specs[briefing.spec_key])


runner_of = lru_cache(maxsize=8)(Runner)


@cache
def _opened() -> "SimpleQueue[Link]":
    """A link that is put here starts to listen, if it is still open a moment later."""
    links: SimpleQueue[Link] = SimpleQueue()

    def attend() -> None:
        while True:
            link = links.get()
            while not links.empty():  # A worker has one task at a time, so only the last can be open.
                link = links.get()
            time.sleep(_QUIET)
            link.listen()

    threading.Thread(target=attend, name="rayflow-links", daemon=True).start()
    return links


def _unless_refused(answer: Any) -> Any:
    if isinstance(answer, RayflowError):
        raise answer
    return answer


def _set_variables(variables: Variables) -> Variables:
    """Returns what they were."""
    earlier = {name: os.environ.pop(name, None) for name in variables}
    os.environ.update({name: value for name, value in variables.items() if value is not None})
    if "TZ" in variables:
        time.tzset()  # A process reads its zone only as it starts.
    return earlier


class Link:
    """One task that has begun. While it is open, a thread listens for the runner's orders."""

    def __init__(self, runner: Runner, errand: int, briefing: Briefing, spec: RunSpec) -> None:
        self.runner, self.errand, self.briefing, self.spec = runner, errand, briefing, spec
        self.storage, self.here = runner.storage, runner.here
        self.folder = cleanup.task_folder(runner.folder, briefing.mark)
        self.scratch = self.folder / "work"
        self.stop = StopSignal()
        self.orders: SimpleQueue[Order | None] = SimpleQueue()
        self.value: Parcel | None = None
        self._closed = threading.Event()
        self._outer_variables: Variables = {}
        self.secrets = AttemptSecrets(
            briefing.secrets,
            lambda name: _unless_refused(self.say(messages.AskSecret(name))),
            lambda found: _unless_refused(self.say(messages.FoundSecrets(found))),
            lambda: self._log.start_masking(),
        )
        key = log_key(briefing.attempt.run_id, briefing.attempt.node)
        self._log = AttemptLog(self.storage, key, self.folder, lambda: self.secrets.masker)

    def open(self) -> tuple[Path, BinaryIO]:
        """Returns the run's code and the action's log."""
        os.environ[MARK_VARIABLE] = f"{self.runner.welcome.store_id}/{self.briefing.mark}"
        self._outer_variables = _set_variables(self.briefing.variables)
        _opened().put(self)
        # Code and scratch files can hold secrets, and other users can enter a standing Ray's folder.
        for folder in (self.runner.folder, self.folder, self.scratch):
            folder.mkdir(0o700, parents=True, exist_ok=True)
        code = snapshots.unpack(self.storage, self.spec.code.snapshot, self.runner.folder / "code")
        return code, self._log.open()

    def close(self) -> None:
        """Afterwards the log is whole in storage, and a stopped task has left no process."""
        self._closed.set()
        os.environ.pop(MARK_VARIABLE, None)
        _set_variables(self._outer_variables)
        if self.stop.is_set():
            cleanup.end_processes(self.runner.welcome.store_id, self.briefing.mark)
        once_there_is_room(self._log.close)
        cleanup.remove(self.folder)

    def say(self, news: Any) -> Any:
        return self.runner.call(messages.FromTask(self.errand, news))

    def record(self, node: str) -> NodeRecord | None:
        record: NodeRecord | None = self.say(messages.AskRecord(node))
        return record

    def upstream(self) -> Mapping[str, Any]:
        return dict(self.say(messages.AskUpstream()))

    def give(self, value: "Parcel") -> None:
        self.value = value

    def take(self, step: str) -> "Parcel | None":
        for ref in filter(
            None, self.runner.send(messages.FromTask(self.errand, messages.AskValue(step))).result() or ()
        ):
            with suppress(ray.exceptions.RayError):  # It was lost with its node.
                value: Parcel | None = ref.future().result()
                return value
        return None

    def earlier_fan_out(self) -> tuple[FanOutJob, Sequence[ChunkState]] | None:
        earlier: tuple[FanOutJob, Sequence[ChunkState]] | None = self.say(messages.AskFanOut())
        return earlier

    def nodes(self) -> list[Pin]:
        return list(self.say(messages.AskNodes()))

    def callback_url(self) -> str:
        if url := str(self.say(messages.AskCallback()) or ""):
            self.secrets.hide([url.rpartition("/")[2]])
        return url

    def pool(self, body: Element) -> "Pool":
        from rayflow.worker.pool_tasks import RayPool

        return RayPool(self, body)

    def send_log(self) -> None:
        """What storage does not take now stays for the next time."""
        with suppress(OSError):
            self._log.send()

    def listen(self) -> None:
        if not self._closed.is_set():
            threading.Thread(target=self._listen, name="rayflow-link", daemon=True).start()

    def _listen(self) -> None:
        while not self._closed.is_set():
            orders = self._next_orders()
            if self._closed.is_set():
                return
            if orders is None:
                # Another runner may be about to repeat this work. The guards end whatever it started.
                os._exit(1)
            for order in orders:
                self.stop.set() if isinstance(order, Halt) else self.orders.put(order)

    def _next_orders(self) -> list[Order | Halt] | None:
        """None if the runner is gone, or silent for as long as its lease."""
        answer = self.runner.send(messages.WaitForOrders(self.errand))
        # Counted in waits, so that a pause of this whole machine is not taken for the runner's silence.
        wait = _LOG_SECONDS if isinstance(self.storage, FolderStorage) else 1  # Each part is an object there.
        for _ in range(int((self.runner.welcome.lease + 1) / wait)):
            try:
                orders: list[Order | Halt] | None = answer.result(timeout=wait)
            except TimeoutError:
                self.send_log()
            except ray.exceptions.RayError:
                return None
            else:
                return orders
        return None
