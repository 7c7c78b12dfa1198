"""What an action is given on its worker."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Protocol

from rayflow.actions.stopping import StopSignal
from rayflow.authoring.attempt_secrets import AttemptSecrets
from rayflow.files.app_files import AppFiles
from rayflow.files.filesystem import Files
from rayflow.model.element import Element
from rayflow.model.fanout import ChunkState, FanOutJob, Pin
from rayflow.model.graph import Action
from rayflow.model.run import NodeRecord, RunSpec
from rayflow.model.site import Site
from rayflow.store.storage import Storage

if TYPE_CHECKING:
    from rayflow.actions.pool import Pool
    from rayflow.authoring.parcels import Parcel


class RunnerClient(Protocol):
    """The rest of the run and of the cluster. Each method is a question to the runner."""

    @property
    def storage(self) -> Storage: ...

    @property
    def secrets(self) -> AttemptSecrets: ...

    @property
    def here(self) -> Pin: ...

    def record(self, node: str) -> NodeRecord | None: ...

    def upstream(self) -> Mapping[str, Any]:
        """The result of each action that led straight to this one."""

    def give(self, value: "Parcel") -> None:
        """Makes a step's value the object that its task returns."""

    def take(self, step: str) -> "Parcel | None":
        """An earlier step's value from the object store. None if it is only in storage."""

    def earlier_fan_out(self) -> tuple[FanOutJob, Sequence[ChunkState]] | None:
        """The one that a retry or a rerun of this action will go on with, and its unfinished chunks."""

    def nodes(self) -> list[Pin]:
        """The live nodes of the action's group."""

    def callback_url(self) -> str:
        """This attempt's. It is empty where there is no gateway."""

    def pool(self, body: Element) -> "Pool":
        """For work of the action's that is spread over the cluster. Its tasks see that evaluated body."""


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
        """The same on every attempt, so that the work can be made idempotent."""
        return hashlib.blake2b(f"{self.run_id}@{self.action.name}".encode(), digest_size=16).hexdigest()

    def say(self, line: str) -> None:
        self.log.write(f"{line}\n".encode(errors="backslashreplace"))
