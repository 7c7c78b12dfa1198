"""Passes a task's folder on to the next action in the same Ray task, if nothing was put in it.

Removing two folders can take a disk longer than all the rest of a short step.
"""

import os
from contextlib import suppress
from pathlib import Path

from rayflow.worker import cleanup


class SpareFolder:
    def __init__(self) -> None:
        self._path: Path | None = None

    def keep(self, folder: Path, scratch: Path) -> bool:
        """False if it holds anything but an empty `scratch`."""
        with suppress(OSError):
            if os.listdir(folder) == [scratch.name] and not os.listdir(scratch):  # noqa: PTH208 (for speed)
                self._path = folder
        return self._path == folder

    def move_to(self, folder: Path) -> bool:
        """False if there is none."""
        path, self._path = self._path, None
        with suppress(FileNotFoundError):
            return bool(path and path.rename(folder))
        return False

    def remove(self) -> None:
        path, self._path = self._path, None
        if path:
            cleanup.remove(path)
