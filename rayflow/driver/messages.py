"""The requests that a `Driver` answers."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from rayflow.model.errors import RayflowError
from rayflow.model.run import Code
from rayflow.protocol.messages import Claim, Retire
from rayflow.store.encryption import Key


@dataclass(frozen=True, slots=True)
class WorkerCall:
    """A call of one of rayflow's functions in a worker that has a snapshot of users' code."""

    function: partial[Any]
    """Of a module-level function, with keywords only. It gets the unpacked snapshot and the storage as its
    first two arguments, and returns a JSON value."""
    store_id: str
    code: Code
    workdir: str | None = None
    """The working folder, if the node has it. Otherwise the call runs in the snapshot."""
    keys: tuple[Key, ...] = ()
    """The keys to what is encrypted in storage, the newest first."""


@dataclass(frozen=True, slots=True)
class StartCall:
    runtime_env: Mapping[str, Any]
    pickled_call: bytes
    """Only the worker unpickles it, so that the driver's process need not import the function."""


@dataclass(frozen=True, slots=True)
class PollCall:
    number: int
    give_up: bool


class RunnerCrashedError(RayflowError):
    """The arguments are the dead runner's id as an owner, and the cause."""


class ListNodes:
    pass


DriverRequest = Claim | Retire | ListNodes | StartCall | PollCall
