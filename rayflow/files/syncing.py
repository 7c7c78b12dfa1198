"""Makes what is written to a local disk outlast a power cut.

A synced file can still vanish unless the entry that names it is synced too, and so on up to the root.
"""

import errno
import os
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from io import BufferedWriter, FileIO
from itertools import takewhile
from pathlib import Path


class SyncedFile(BufferedWriter):
    """A file that is on the disk, under its name, once it is closed."""

    def __init__(self, path: Path, mode: str, opener: Callable[[str, int], int] | None = None) -> None:
        super().__init__(FileIO(path, mode, opener=opener))
        self._folder = path.parent

    def close(self) -> None:
        if not self.closed:
            try:
                self.flush()
                _sync_descriptor(self.fileno())
            finally:
                super().close()
            sync_names(self._folder)


def make_folder(folder: Path) -> None:
    """Makes its parents too."""
    missing = list(takewhile(lambda each: not each.is_dir(), (folder, *folder.parents)))
    if missing:
        folder.mkdir(parents=True, exist_ok=True)
    for each in missing:
        sync_names(each.parent)


def sync_names(folder: Path) -> None:
    """Syncs the folder's entries, and those that lead to it."""
    sync(folder)
    _sync_above(folder)


def sync_tree(top: Path) -> None:
    """For what another program wrote: a file, or a folder with all in it."""
    for folder, _, names in os.walk(top):
        for path in (Path(folder, name) for name in names):
            if path.is_file():  # Opening a pipe would wait for its writer.
                sync(path)
        sync(Path(folder))
    if top.is_file():
        sync(top)
    # Not `sync_names`, which remembers: that program may have removed the folders and made them again.
    for parent in top.parents if top.exists() else ():
        sync(parent)


def sync(path: Path) -> None:
    # A folder can let a user write in it and not read it. What another has just removed needs no sync.
    with suppress(PermissionError, FileNotFoundError):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            _sync_descriptor(descriptor)
        finally:
            os.close(descriptor)


@lru_cache(4096)
def _sync_above(folder: Path) -> None:
    """A folder may be another process's work, or a log's, and not synced yet. Once is enough to make sure."""
    if folder != folder.parent:
        sync_names(folder.parent)


def _sync_descriptor(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
    except OSError as error:
        # Devices and pipes have no sync, nor do the folders of some shared and read-only filesystems.
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.EROFS):
            raise
