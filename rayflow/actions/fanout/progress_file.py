"""When a batch's subtasks started and ended, and what they printed, in files that survive the worker."""

import mmap
import os
import struct
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import numpy as np
import numpy.typing as npt

from rayflow.model.batch import OpenAttempt, Suspect
from rayflow.model.subtask_log import MAX_LOG

_HEADER = struct.Struct("qq")
"""Of a slot in the file of logs: a subtask's index, and the size of its log."""
_SLOT = _HEADER.size + 4 * MAX_LOG


class ProgressFile:
    """Seconds on the node's monotonic clock, by a subtask's index in the batch. Zero is "not yet".

    A float is quicker to make and to store than an integer of nanoseconds.
    """

    def __init__(self, path: Path, size: int) -> None:
        # Written out, because touching a hole in a mapped file on a full disk is a crash, not an error.
        path.write_bytes(bytes(16 * size + 16))
        with path.open("r+b") as file:
            times = memoryview(mmap.mmap(file.fileno(), 0)).cast("d")
        self.starts, self.ends, self._heartbeat = times[:size], times[size:-2], times[-2:]

    def heartbeat(self, frozen_after: float) -> None:
        """Records that the supervisor is alive. Silence for `frozen_after` seconds means it is frozen."""
        self._heartbeat[0] = now = time.monotonic()
        self._heartbeat[1] = now + frozen_after

    def read(self) -> tuple[npt.NDArray[np.int64], npt.NDArray[np.int64]]:
        """In nanoseconds. The ends are copied first, so that each subtask that has one also has its start."""
        ends = _nanoseconds(self.ends)
        return _nanoseconds(self.starts), ends


def _nanoseconds(seconds: "memoryview[float]") -> npt.NDArray[np.int64]:
    return np.asarray(np.multiply(seconds, 1e9), np.int64)


class LogSlots:
    """Each executor's latest log, beside the progress file. It is made when a subtask first prints."""

    def __init__(self, progress_file: Path, executors: int) -> None:
        self._path, self._size = _logs_beside(progress_file), executors * _SLOT
        self._slots: dict[int, memoryview] = {}

    def write(self, executor: int, index: int, log: str) -> None:
        """On a full disk it does nothing: the subtask's own record does not depend on it."""
        try:
            slot = self._slots[executor]
        except KeyError:
            try:
                slot = self._slots[executor] = self._allocate(executor * _SLOT)
            except OSError:
                return
        data = log.encode("utf-8", "replace")[: _SLOT - _HEADER.size]
        slot[: _HEADER.size + len(data)] = _HEADER.pack(index, len(data)) + data

    def _allocate(self, offset: int) -> memoryview:
        self._path.touch()
        with self._path.open("r+b", buffering=0) as file:
            file.truncate(self._size)
            if os.pwrite(file.fileno(), bytes(_SLOT), offset) < _SLOT:  # No hole, as in the progress file.
                raise OSError("the disk is full")
            # One mapping serves all executors, since each mapping holds a descriptor.
            whole = next(iter(list(self._slots.values()))).obj if self._slots else mmap.mmap(file.fileno(), 0)
        return memoryview(whole)[offset : offset + _SLOT]


def _logs_beside(progress_file: Path) -> Path:
    return progress_file.with_suffix(".logs")


def _read_logs(progress_file: Path, indices: Collection[int]) -> dict[int, str]:
    logs = {}
    with suppress(OSError), _logs_beside(progress_file).open("rb") as file:
        while len(slot := file.read(_SLOT)) == _SLOT:
            index, size = _HEADER.unpack_from(slot)
            if size and index in indices:
                logs[index] = slot[_HEADER.size :][:size].decode(errors="replace")
    return logs


def running_subtasks(path: Path) -> dict[int, Suspect]:
    """Each subtask that was running at the worker's death, by index.

    A subtask that holds the GIL freezes the others too, so frozen time adds to its age only if it ran alone.
    """
    times, now = np.fromfile(path, np.float64), time.monotonic()
    (starts, ends), (last_beat, frozen_at) = times[:-2].reshape(2, -1), times[-2:]
    indices = np.flatnonzero((starts > 0) & (ends == 0)).tolist()
    end = frozen_at if len(indices) == 1 and now >= frozen_at else last_beat
    logs, suspects = _read_logs(path, set(indices)), {}
    for index in indices:
        seconds = now - float(starts[index])
        attempt = OpenAttempt(time.time() - seconds, logs.get(index), seconds=seconds)
        suspects[index] = Suspect(max(0.0, float(end - starts[index])), attempt)
    return suspects
