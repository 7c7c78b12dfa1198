"""Keeps what is printed with the subtask that printed it."""

import io
from typing import Any, TextIO

from rayflow.actions.fanout.batch_state import BatchState
from rayflow.actions.fanout.progress_file import LogSlots
from rayflow.actions.fanout.subtask_executor import SubtaskExecutor, current
from rayflow.authoring import attempt_secrets
from rayflow.model.secret_masking import Masker
from rayflow.model.subtask_log import MAX_LOG, shortened


def current_masker() -> Masker:
    return secrets.masker if (secrets := attempt_secrets.current()) else Masker()


class SubtaskOutput(io.TextIOBase):
    """Stands in for `sys.stdout`.

    A process has one, since a logging handler keeps the stream that it was made with.
    """

    encoding = "utf-8"

    def __init__(self) -> None:
        self.log: TextIO = io.StringIO()
        self.batch: tuple[BatchState, list[SubtaskExecutor], LogSlots] | None = None

    def write(self, text: str) -> int:
        if self.batch:
            state, executors, slots = self.batch
            executor = executors[0] if len(executors) == 1 else current.get()
            if executor and (ctx := executor.ctx):
                log = state.logs.get(index := ctx._index, "") + text
                state.logs[index] = log = log if len(log) <= MAX_LOG else shortened(log, current_masker())
                slots.write(executor.number, index, log)
                return len(text)
        return self.log.write(text)

    def close(self) -> None:
        """Does nothing, because other subtasks and later jobs write to this stream too."""

    def reconfigure(self, **_: Any) -> None:
        """Does nothing: callers ask for UTF-8 or no buffering, and the stream has both."""

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1

    @property
    def buffer(self) -> Any:
        return self.log.buffer
