"""What a batch's executors, its supervisor and its reporter share."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from rayflow.actions.fanout.hooks import HookFailure
from rayflow.actions.fanout.progress_file import ProgressFile
from rayflow.actions.fanout.spool import PendingChildren, Spool, digest, place_of
from rayflow.authoring.context import JobContext, Setting
from rayflow.authoring.processor import Processor

STOPPED = "stopped by a user"
KILLED = "stopped with its job"
TIMED_OUT = "timed out"

_MOST_RESULT_BYTES = 2**24


@dataclass(kw_only=True)
class BatchState(Setting):
    """A batch's subtasks and their outcomes, by index."""

    payloads: pa.Table | None
    """None if its chunk has no file."""
    positions: npt.NDArray[np.intp]
    first_id: int
    result_limit: int
    progress: ProgressFile
    spool: Spool
    read_tasks: Callable[[], list[Any]]
    results: list[str | int | None]
    shown: list[str] | None = None
    """What the records show of the subtasks, where `payloads` does not have it."""
    result_writer: Any = None
    """The `MapResultWriter` of a `step.map`, whose subtasks have values."""
    is_paced: bool = False
    """Whether an executor may wait between two subtasks."""
    result_bytes: int = 0
    """About the size of its long results so far."""
    values: dict[int, bytes] = field(default_factory=dict)
    failures: dict[int, HookFailure] = field(default_factory=dict)
    children: dict[int, PendingChildren] = field(default_factory=dict)
    logs: dict[int, str] = field(default_factory=dict)
    stopped: dict[int, tuple[str, str]] = field(default_factory=dict)
    """For each subtask that was told to stop: why, and where it was in its code."""

    @property
    def failure_count(self) -> int:
        """Those that the runner may not have heard of."""
        return len(self.failures)

    @property
    def is_full(self) -> bool:
        """Then the rest go back to the runner unstarted, since a report makes copies of the results."""
        return self.result_bytes > _MOST_RESULT_BYTES

    def process_of(self, processor: Processor) -> Callable[[JobContext], Any]:
        return processor.process

    def id_of(self, index: int) -> int:
        return self.first_id + int(self.positions[index])

    def has_subtask(self, index: int, subtask_id: int) -> bool:
        return self.id_of(index) == subtask_id

    def place_of(self, index: int) -> int:
        return self.id_of(index) if self.payloads is None else place_of(self.payloads, self.positions[index])

    def key_of(self, index: int) -> str:
        if self.is_root:
            return self.key
        parts = f"{self.key}/{self.place_of(index)}/".encode() + digest(self._original_tasks[index])
        return hashlib.blake2b(parts, digest_size=16).hexdigest()

    @cached_property
    def _original_tasks(self) -> list[Any]:
        """A fresh copy, since a subtask may have changed its payload by the time it asks for its key."""
        return self.read_tasks()

    def is_killed(self, index: int) -> bool:
        return self.killed or index in self.stopped
