"""Tells the runner what a batch's unfinished subtasks have printed, and which were told to stop."""

import numpy as np
import numpy.typing as npt

from rayflow.actions.fanout.batch_state import BatchState
from rayflow.actions.fanout.subtask_output import current_masker
from rayflow.model.batch import OpenAttempt
from rayflow.model.fanout import MAX_TRACEBACK
from rayflow.model.growing_text import settled

Times = npt.NDArray[np.int64]


class AttemptNews:
    def __init__(self, state: BatchState, epoch: int) -> None:
        """`epoch` turns the nanoseconds of the node's monotonic clock into a time of day."""
        self._state, self._epoch = state, epoch
        self._told: dict[int, tuple[str | None, bool, bool]] = {}

    def take(self, starts: Times, ends: Times) -> dict[int, OpenAttempt]:
        """Those that have changed since the last call, by position in the chunk."""
        state, told = self._state, self._told
        if state.is_root or not (state.logs or state.stopped):
            return {}
        stopped = state.stopped.copy()
        indices = {*np.flatnonzero((starts > 0) & (ends == 0)).tolist(), *stopped}
        self._told = {at: (state.logs.get(at), at in stopped, bool(ends[at])) for at in indices}
        masker, news = current_masker(), {}
        for index, (log, _, has_ended) in self._told.items():
            if (log or index in stopped) and self._told[index] != told.get(index):
                reason, stack = stopped.get(index, (None, ""))
                news[state.id_of(index) - state.first_id] = OpenAttempt(
                    started_at=int(starts[index] + self._epoch) / 1e9,
                    log=log and masker.text(log if has_ended else log[: settled(masker, log)]),
                    stopping=reason,
                    stack=masker.text(stack)[-MAX_TRACEBACK:] or None,
                    seconds=int(ends[index] - starts[index]) / 1e9 if has_ended else None,
                )
        return news
