"""The start and end times of a batch's subtasks, in a memory-mapped file that survives the worker."""

import mmap
import time
from pathlib import Path

import numpy as np
import numpy.typing as npt


class ProgressFile:
    """Nanoseconds on the node's monotonic clock, by a subtask's index in the batch. Zero is "not yet"."""

    def __init__(self, path: Path, size: int) -> None:
        # Written out, because touching a hole in a mapped file on a full disk is a crash, not an error.
        path.write_bytes(bytes(16 * size + 16))
        with path.open("r+b") as file:
            times = memoryview(mmap.mmap(file.fileno(), 0)).cast("q")
        self.starts, self.ends, self._heartbeat = times[:size], times[size:-2], times[-2:]

    def heartbeat(self, frozen_after: float) -> None:
        """Records that the supervisor is alive. Silence for `frozen_after` seconds means it is frozen."""
        self._heartbeat[0] = now = time.monotonic_ns()
        self._heartbeat[1] = now + int(frozen_after * 1e9)

    def read(self) -> tuple[npt.NDArray[np.int64], npt.NDArray[np.int64]]:
        """The ends are copied first, so that every subtask that has one also has its start."""
        ends = np.array(self.ends)
        return np.array(self.starts), ends


def running_subtasks(path: Path) -> dict[int, float]:
    """The age in seconds, at the worker's death, of each subtask that was running, by index.

    A subtask that holds the GIL freezes the others too, so frozen time counts only if one ran alone.
    """
    times = np.fromfile(path, np.int64)
    (starts, ends), (last_beat, frozen_at) = times[:-2].reshape(2, -1), times[-2:]
    indices = np.flatnonzero((starts > 0) & (ends == 0))
    end = frozen_at if len(indices) == 1 and time.monotonic_ns() >= frozen_at else last_beat
    return {int(index): max(0, int(end - starts[index])) / 1e9 for index in indices}
