"""A worker's connection to a runner, and one task's use of it."""

import os
import socket
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, suppress
from functools import cache, cached_property, lru_cache, partial
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

import ray

from rayflow import limits
from rayflow.actions.context import RunnerClient, StopSignal, WorkerEnvironment
from rayflow.authoring import attempt_secrets
from rayflow.authoring.attempt_secrets import AttemptSecrets
from rayflow.model.errors import RayflowError
from rayflow.model.fanout import Pin
from rayflow.model.run import MARK_VARIABLE, RunSpec
from rayflow.protocol import messages, spec_pickles
from rayflow.protocol.local_rpc import LocalRpcClient, PendingAnswer
from rayflow.protocol.messages import BeginTask, Order, RunnerInfo, StopTask, TaskSetup, Variables
from rayflow.protocol.storage_relay import RelayedStorage, WorkersFolderStorage, retry_while_disk_is_full
from rayflow.store import snapshots
from rayflow.store.encryption import Key
from rayflow.store.storage import FolderStorage, Storage, log_key, open_storage, run_folder
from rayflow.worker import cleanup, cleanup_hooks
from rayflow.worker.attempt_log import AttemptLog
from rayflow.worker.nested_ray import NestedWork, unwatched
from rayflow.worker.spare_folder import SpareFolder

if TYPE_CHECKING:
    from rayflow.authoring.serialization import Serialized

_SPECS_KEPT = 8
_QUIET = 0.1
"""Most tasks end sooner than this, and so never pay for a thread that listens for orders."""
_ROOM = 2**20
_WAITS = 10
_LOG_SECONDS = 0.1
"""How far a masked log is behind its program."""


class RunnerConnection:
    """What a worker keeps about one runner, from task to task."""

    def __init__(self, owner: str) -> None:
        self.owner = owner
        self._actor = ray.get_actor(messages.runner_name(owner), messages.NAMESPACE)
        self.info: RunnerInfo = self.send(messages.GetRunnerInfo()).result()
        limits.use(self.info.limits)
        self.here = Pin(ray.get_runtime_context().get_node_id(), socket.gethostname())
        self.is_other_host = self.here.host != self.info.at.host
        self._local = LocalRpcClient(self.info.socket_path) if self.here == self.info.at else None
        self.folder = cleanup.node_folder(self.info.store_id)
        self.cache = cleanup.code_folder(self.info.store_id)
        self.spare_folder = SpareFolder()
        self._specs: dict[str, RunSpec] = {}
        self._keys: dict[str | None, Key] = {}

    def ref_of(self, request: object) -> Any:
        return self._actor.handle.remote(request)

    def send(self, request: object) -> Future[Any]:
        future: Future[Any] = self.ref_of(request).future()
        return future

    def call(self, request: object) -> Any:
        # Not `ray.get`: that gives up the task's CPU, and Ray starts another worker to use it.
        return self.start_call(request).result()

    def start_call(self, request: object) -> Future[Any] | PendingAnswer:
        """Takes the cheapest way. An object ref must travel by `send`, so that Ray counts it."""
        return self._local.send(request) if self._local else self.send(request)

    @cached_property
    def storage(self) -> Storage:
        storage: Storage = (relayed := RelayedStorage(self.call))
        with suppress(Exception):  # If this node cannot reach storage, the runner's can.
            if (direct := open_storage(self.info.storage)).exists(self.info.store_id):
                storage = direct
        if isinstance(storage, FolderStorage):
            storage = WorkersFolderStorage(storage.root, relayed)
        storage.find_key = self._find_key
        return storage.encrypting(attempt_secrets.must_encrypt)

    def _find_key(self, key_id: str | None) -> Key:
        if key_id not in self._keys:
            key: Key = _raise_if_error(self.call(messages.GetKey(key_id)))
            key_id, self._keys[key.id] = key.id, key
        return self._keys[key_id]

    def begin(self, task_id: int) -> tuple[TaskSetup, RunSpec] | None:
        """None if the runner no longer wants the task."""
        setup: TaskSetup | None = self.call(BeginTask(task_id, self.here, tuple(self._specs)))
        if setup is None:
            return None
        if setup.spec is not None:
            self._specs = dict(list(self._specs.items())[1 - _SPECS_KEPT :])
            self._specs[setup.spec_key] = spec_pickles.loads(setup.spec)
        return setup, self._specs[setup.spec_key]


connect = lru_cache(maxsize=8)(RunnerConnection)


def _read_storage(owner: str, key: str) -> bytes:
    return connect(owner).storage.read(key)


@cache
def _delayed_listeners() -> "SimpleQueue[TaskContext]":
    """A task that is put in this queue starts to listen for orders, if it is still open a moment later."""
    tasks: SimpleQueue[TaskContext] = SimpleQueue()

    def start_listeners() -> None:
        while True:
            task = tasks.get()
            while not tasks.empty():  # A worker has one task at a time, so only the last can be open.
                task = tasks.get()
            time.sleep(_QUIET)
            task.listen()

    threading.Thread(target=start_listeners, name="rayflow-listeners", daemon=True).start()
    return tasks


def _raise_if_error(answer: Any) -> Any:
    if isinstance(answer, RayflowError):
        raise answer
    return answer


def _set_variables(variables: Variables) -> Variables:
    """Sets environment variables, and returns their earlier values."""
    earlier = {name: os.environ.pop(name, None) for name in variables}
    os.environ.update({name: value for name, value in variables.items() if value is not None})
    if "TZ" in variables:
        time.tzset()  # A process reads its zone only as it starts.
    return earlier


class TaskContext(RunnerClient):
    """A task that has begun. While it is open, a thread listens for the runner's orders."""

    def __init__(self, runner: RunnerConnection, task_id: int, setup: TaskSetup, spec: RunSpec) -> None:
        self.runner, self.task_id, self.setup, self.spec = runner, task_id, setup, spec
        self.storage, self.here = runner.storage, runner.here
        self.folder = cleanup.task_folder(runner.folder, setup.mark)
        self.scratch = self.folder / "work"
        self.stop = StopSignal()
        self.orders: SimpleQueue[Order | None] = SimpleQueue()
        self.value: Serialized | None = None
        self.refusal: str | None = None
        """Why the task has stopped itself."""
        self._closed = threading.Event()
        self.nested: NestedWork | None = None
        self._has_child_runs = False
        self._outer_variables: Variables = {}
        self.secrets = AttemptSecrets(
            setup.secrets,
            lambda name: _raise_if_error(self.ask(messages.AskSecret(name))),
            lambda found: _raise_if_error(self.ask(messages.FoundSecrets(found))),
            lambda: self._log.start_masking(),
        )
        key = log_key(setup.attempt.run_id, setup.attempt.node)
        self._log = AttemptLog(self.storage, key, self.folder, lambda: self.secrets.masker)

    def open(self) -> WorkerEnvironment:
        """Prepares the task's environment variables, folders, code and log."""
        os.environ[MARK_VARIABLE] = f"{self.runner.info.store_id}/{self.setup.mark}"
        self._outer_variables = _set_variables(self.setup.variables)
        _delayed_listeners().put(self)
        # Code and scratch files can hold secrets, and other users can enter a standing Ray's folder.
        if not self.runner.spare_folder.move_to(self.folder):
            for folder in (self.runner.folder, self.folder, self.scratch):
                folder.mkdir(0o700, parents=True, exist_ok=True)
        runner, log = self.runner, self._log
        code = snapshots.unpack(self.storage, self.spec.code.snapshot, runner.cache)
        site, is_other_host = runner.info.site, runner.is_other_host
        return WorkerEnvironment(
            self.spec, code, site, self, self.scratch, runner.cache, log.open(), self.stop, is_other_host
        )

    def close(self) -> None:
        """Afterwards the log is whole in storage, and a stopped task has left no process."""
        self._closed.set()
        if self.nested:
            self.nested.end()
        os.environ.pop(MARK_VARIABLE, None)
        _set_variables(self._outer_variables)
        if self.stop.is_set():
            cleanup.end_processes(self.runner.info.store_id, self.setup.mark)
        retry_while_disk_is_full(self._log.close)
        if not (self.setup.worker_set and self.runner.spare_folder.keep(self.folder, self.scratch)):
            cleanup.remove(self.folder)

    def wait_for_room(self) -> None:
        storage = RelayedStorage(self.runner.call)
        storage.write(key := f"{run_folder(self.setup.attempt.run_id)}/.room-{self.task_id}", bytes(_ROOM))
        storage.delete(key)

    def ask(self, message: Any) -> Any:
        return self.runner.call(messages.FromTask(self.task_id, message))

    def put_value(self, value: "Serialized") -> None:
        if isinstance(node := self.setup.assignment, messages.RunNode) and node.returns_value:
            self.value = value

    def small_value(self, step: str) -> str | None:
        if isinstance(node := self.setup.assignment, messages.RunNode) and step in node.small_values:
            return node.small_values[step]
        return record.value if (record := self.record(step)) else None

    def get_value(self, step: str) -> "Serialized | None":
        refs = self.runner.send(messages.FromTask(self.task_id, messages.AskValue(step))).result()
        for ref in filter(None, refs or ()):
            with suppress(ray.exceptions.RayError):  # It was lost with its node.
                value: Serialized | None = ref.future().result()
                return value
        return None

    def running_nested_work(self) -> AbstractContextManager[None]:
        self.nested = self.nested or NestedWork(
            partial(self.runner.ref_of, messages.FromTask(self.task_id, messages.WaitForClose())),
            lambda is_waiting: self.ask(messages.HasNestedTasks(is_waiting)),
        )
        return self.nested.watching()

    def keep_nested_work(self) -> Callable[[], None] | None:
        kept, self.nested = self.nested, None
        return kept.end if kept and not kept.is_empty else None

    def starting_lasting_work(self) -> AbstractContextManager[None]:
        return unwatched()

    def clean_up_at_end(self, hooks: list[Callable[[], object]]) -> None:
        cleanup_hooks.OF_WORKER.add(hooks, self.ask, self.runner.send)

    def start_child_run(self, spec: RunSpec) -> str:
        self._has_child_runs = True
        return str(self.ask(messages.StartChildRun(spec)))

    def wait_for_child_run(self, run_id: str | None, timeout: float | None = None) -> None:
        if self.nested and (run_id or self._has_child_runs):
            self.nested.expect_waits()
            with suppress(TimeoutError):
                self.runner.send(messages.FromTask(self.task_id, messages.WaitForChildRun(run_id))).result(
                    timeout
                )

    def call_client(self, call: messages.ClientCall) -> Any:
        return _raise_if_error(self.runner.call(call))

    def save_dataset(self, dataset: Any, folder: str) -> tuple[str, ...]:
        from rayflow.worker import datasets

        return datasets.save(dataset, self.storage, folder)

    def load_dataset(self, keys: Sequence[str]) -> Any:
        from rayflow.worker import datasets

        return datasets.load(keys, partial(_read_storage, self.runner.owner))

    def send_log(self) -> None:
        """Output that storage does not take now is sent the next time."""
        with suppress(OSError):
            self._log.send()
        if self._log.is_too_long and not self.stop.is_set():
            self.refusal = limits.exceeded("log", "this attempt has written more than {} to its log")
            self.ask(messages.StopMe())
            self.stop.set()

    def listen(self) -> None:
        if not self._closed.is_set():
            threading.Thread(target=self._listen, name="rayflow-orders", daemon=True).start()
            # Apart, since a write to storage that is out of reach can hang, and the worker must still exit.
            threading.Thread(target=self._keep_sending_log, name="rayflow-log", daemon=True).start()

    def _keep_sending_log(self) -> None:
        wait = _LOG_SECONDS if isinstance(self.storage, FolderStorage) else 1  # Each part is an object there.
        while not self._closed.wait(wait):
            with suppress(OSError, ray.exceptions.RayError):
                self.send_log()

    def _listen(self) -> None:
        while not self._closed.is_set():
            orders = self._ask_or_exit(messages.WaitForOrders(self.task_id))
            for order in () if self._closed.is_set() else orders:
                self.stop.set() if isinstance(order, StopTask) else self.orders.put(order)

    def _ask_or_exit(self, request: object) -> Any:
        """Ends the worker if the task is still open, and the runner is gone or silent for a whole lease."""
        with suppress(OSError, ray.exceptions.RayError):
            answer = self.runner.start_call(request)
            # Counted in waits, so that a pause of this whole machine is not taken for the runner's silence.
            for _ in range(_WAITS):
                with suppress(TimeoutError):
                    return answer.result(timeout=(self.runner.info.lease + 1) / _WAITS)
        if not self._closed.is_set():
            os._exit(1)  # Another runner may be about to repeat this work. The guards end what it started.
        return None
