"""A batch's start and end times, in a memory-mapped file: what is left to read when its worker dies."""

import mmap
import time
from pathlib import Path

import numpy as np
import numpy.typing as npt


class Note:
    """Nanoseconds since the epoch, by a subtask's index in the batch. Zero is "not yet"."""

    def __init__(self, path: Path, size: int) -> None:
        # Written out, because touching a hole in a mapped file on a full disk is a crash, not an error.
        path.write_bytes(bytes(16 * size))
        with path.open("r+b") as file:
            times = memoryview(mmap.mmap(file.fileno(), 0)).cast("q")
        self.starts, self.ends = times[:size], times[size:]

    def read(self) -> tuple[npt.NDArray[np.int64], npt.NDArray[np.int64]]:
        """The ends are copied first, so that every subtask that has one also has its start."""
        ends = np.array(self.ends)
        return np.array(self.starts), ends


def under_way(path: Path) -> dict[int, float]:
    """The age in seconds of each subtask that had begun and not ended, by index."""
    starts, ends = np.fromfile(path, np.int64).reshape(2, -1)
    now = time.time_ns()
    return {int(i): (now - int(starts[i])) / 1e9 for i in np.flatnonzero((starts > 0) & (ends == 0))}
