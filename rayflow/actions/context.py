"""What an action is given on its worker."""

import hashlib
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Protocol, cast

from rayflow.authoring.attempt_secrets import AttemptSecrets
from rayflow.files.app_files import AppFiles
from rayflow.files.filesystem import Files
from rayflow.model.element import Element
from rayflow.model.errors import RayflowError
from rayflow.model.fanout import ChunkState, FanOutState, Pin
from rayflow.model.graph import Action
from rayflow.model.records import NodeRecord
from rayflow.model.run import RunSpec
from rayflow.model.site import Site
from rayflow.protocol import messages
from rayflow.protocol.storage_relay import is_full
from rayflow.store.storage import Storage

if TYPE_CHECKING:
    from rayflow.authoring.serialization import Serialized


class StopSignal(threading.Event):
    """An event that can also call back, so that no attempt needs a thread just to wait for it."""

    def __init__(self) -> None:
        super().__init__()
        self._callbacks: list[Callable[[], None]] = []
        self._lock = threading.RLock()

    def set(self) -> None:
        super().set()
        threading.Thread(target=self._run_callbacks, name="rayflow-stop", daemon=True).start()

    @contextmanager
    def calling(self, callback: Callable[[], None]) -> Iterator[None]:
        """Calls `callback` once, on another thread, if the signal is set during the block. Never after it."""
        self._callbacks.append(callback)
        try:
            if self.is_set():
                self.set()
            yield
        finally:
            with self._lock:
                if callback in self._callbacks:
                    self._callbacks.remove(callback)

    def _run_callbacks(self) -> None:
        with self._lock:
            while self._callbacks:
                self._callbacks.pop()()


PoolWork = Callable[["ActionContext"], Iterator[Any]]
"""Runs on a worker with one CPU, a scratch folder of its own, and the action's files and log.

The last thing that it yields is its result. Each thing before that becomes a `SharedObject`.
"""


class SharedObjectLostError(RayflowError):
    """The node that held a `SharedObject` is gone."""


class SharedObject(Protocol):
    """A value in Ray's object store, to pass from task to task. It outlives the worker that made it."""

    def get(self) -> Any: ...


@dataclass(frozen=True, slots=True)
class TaskDone:
    result: Any
    objects: Sequence[SharedObject]


@dataclass(frozen=True, slots=True)
class TaskFailed:
    cause: str
    was_lost: bool = False
    """Whether its worker or node died, as opposed to an error in the task."""


class TaskGroup(Protocol):
    def width(self) -> int:
        """How many tasks the cluster could run at once."""

    def submit(self, work: PoolWork) -> int: ...

    def wait(self, timeout: float) -> Mapping[int, TaskDone | TaskFailed]:
        """The tasks that have ended since the last call. None of their processes is left."""

    def cancel(self) -> None:
        """Ends every task, and returns when their processes are gone."""


class RunnerClient(ABC):
    """An action's access to the rest of its run and to the cluster."""

    storage: Storage
    secrets: AttemptSecrets
    here: Pin

    @abstractmethod
    def ask(self, message: object) -> Any:
        """Sends the runner a message about this task, and returns the answer."""

    @abstractmethod
    def wait_for_room(self) -> None:
        """Returns once storage takes a write. The run shows the wait."""

    @abstractmethod
    def put_value(self, value: "Serialized") -> None:
        """Makes a step's value the object that its task returns, if a later step reads it."""

    @abstractmethod
    def small_value(self, step: str) -> str | None:
        """An earlier step's value, if that is in its record."""

    @abstractmethod
    def get_value(self, step: str) -> "Serialized | None":
        """An earlier step's value from the object store. None if it is only in storage."""

    @abstractmethod
    def running_nested_work(self) -> AbstractContextManager[None]:
        """The Ray tasks and actors that are started in this block end with the task."""

    @abstractmethod
    def keep_nested_work(self) -> Callable[[], None] | None:
        """Lets them outlive this task, for the next batch of its fan-out. Returns what ends them, if any."""

    @abstractmethod
    def starting_lasting_work(self) -> AbstractContextManager[None]:
        """The Ray tasks and actors that are started in this block end only with the worker."""

    @abstractmethod
    def clean_up_at_end(self, hooks: list[Callable[[], object]]) -> None:
        """Has the main thread call them, last first, when the run is ending."""

    @abstractmethod
    def start_child_run(self, spec: RunSpec) -> str: ...

    @abstractmethod
    def wait_for_child_run(self, run_id: str | None, timeout: float | None = None) -> None:
        """Gives up the task's CPU meanwhile. None stands for all that the task has started."""

    @abstractmethod
    def call_client(self, call: messages.ClientCall) -> Any: ...

    @abstractmethod
    def save_dataset(self, dataset: Any, folder: str) -> tuple[str, ...]:
        """Writes a Ray Dataset to storage, and returns its files' keys."""

    @abstractmethod
    def load_dataset(self, keys: Sequence[str]) -> Any: ...

    def pool(self, body: Element) -> TaskGroup:
        """A pool to spread the action's work over the cluster. Its tasks see that evaluated body."""
        raise NotImplementedError("only an action's own task has a pool")

    def record(self, node: str) -> NodeRecord | None:
        return cast(NodeRecord | None, self.ask(messages.AskRecord(node)))

    def upstream(self) -> Mapping[str, Any]:
        """The result of each action that led straight to this one."""
        return dict(self.ask(messages.AskUpstream()))

    def saved_fan_out(self, node: str) -> tuple[FanOutState, Sequence[ChunkState]] | None:
        """That action's fan-out as it was last committed, and its unfinished chunks."""
        return cast(tuple[FanOutState, Sequence[ChunkState]] | None, self.ask(messages.AskFanOut(node)))

    def nodes(self) -> list[Pin]:
        """The live nodes of the action's group."""
        return list(self.ask(messages.AskNodes()))

    def callback_url(self) -> str:
        """This attempt's callback URL. It is empty where there is no gateway."""
        if url := str(self.ask(messages.AskCallback()) or ""):
            self.secrets.hide([url.rpartition("/")[2]])
        return url


@dataclass(frozen=True, slots=True)
class WorkerEnvironment:
    """What a worker has prepared for an attempt."""

    spec: RunSpec
    code: Path
    """The unpacked snapshot."""
    site: Site
    runner: RunnerClient
    scratch: Path
    cache: Path
    log: BinaryIO
    stop: StopSignal
    is_other_host: bool = False
    """Whether this is another host than the runner's."""


@dataclass(frozen=True, kw_only=True)
class ActionContext:
    run_id: str
    spec: RunSpec
    action: Action
    attempt: int
    recovering: bool
    """Whether an earlier attempt was lost part-way, and may have done some of the work."""
    body: Element
    """The action's body with its EL evaluated, and its `<configuration>` complete."""
    files: Files
    """Users' data, through their mounts. A path without a scheme belongs to the action's name node."""
    app: AppFiles
    site: Site
    runner: RunnerClient
    scratch: Path
    """An empty folder for this attempt alone, removed afterwards."""
    cache: Path
    """A folder that the attempts on this node share, for what they need not each make anew."""
    log: BinaryIO
    """The attempt's log: a real, unbuffered file in append mode, so a child process can be given it."""
    stop: StopSignal
    """Set on a kill or a timeout. The worker is ended by force once `action.policy.grace` has passed."""

    @property
    def storage(self) -> Storage:
        return self.runner.storage

    @property
    def secrets(self) -> AttemptSecrets:
        return self.runner.secrets

    @property
    def key(self) -> str:
        """The action's idempotency key, which is the same on every attempt."""
        return hashlib.blake2b(f"{self.run_id}@{self.action.name}".encode(), digest_size=16).hexdigest()

    def say(self, line: str) -> None:
        """On a full disk the line is lost: no action should wait or fail for it."""
        try:
            self.log.write(f"{line}\n".encode(errors="backslashreplace"))
        except OSError as error:
            if not is_full(error):
                raise
