"""The local disk, as Hadoop's local filesystem shows it.

Hadoop and Spark write a checksum, `.NAME.crc`, beside each file, and refuse a file that no longer matches
it. So checksums are not listed, and each one follows its file: it is moved, deleted and given permissions
with it, and dropped when the file is written.
"""

import errno
import grp
import os
import pwd
import shutil
import stat
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

from rayflow.files import syncing
from rayflow.files.backend import Backend, FileStatus, OpenMode, Permissions

_ABSENT = (FileNotFoundError, NotADirectoryError)


class LocalBackend(Backend):
    """Uses plain system calls, since importing fsspec would slow the start of each worker.

    Contents and names are synced as they change, since an action that is recorded as done never runs again.
    """

    def stat(self, path: str) -> FileStatus | None:
        try:
            found = os.lstat(path)
        except _ABSENT:
            return None
        if is_link := stat.S_ISLNK(found.st_mode):
            try:
                found = Path(path).stat()
            except _ABSENT:
                return FileStatus(False, 0, found.st_mtime, is_link=True, is_dangling=True)
        is_dir = stat.S_ISDIR(found.st_mode)
        return FileStatus(is_dir, 0 if is_dir else found.st_size, found.st_mtime, is_link=is_link)

    def listdir(self, path: str) -> dict[str, FileStatus]:
        found = {child.name: status for child in Path(path).iterdir() if (status := self.stat(str(child)))}
        return {name: status for name, status in found.items() if status.is_dir or not _is_checksum(name)}

    def open(self, path: str, mode: OpenMode) -> BinaryIO:
        return _open_to_write(Path(path), mode) if mode == "wb" else Path(path).open(mode)

    def mkdir(self, path: str) -> None:
        syncing.make_folder(Path(path))

    def delete(self, path: str) -> None:
        _drop_checksum(path)
        if stat.S_ISDIR(os.lstat(path).st_mode):
            shutil.rmtree(path)
        else:
            Path(path).unlink(missing_ok=True)
        syncing.sync(Path(path).parent)

    def rename(self, source: str, target: str) -> None:
        """A file replaces the one at `target`. At no moment does a checksum lie beside other contents."""
        _drop_checksum(target)
        _rename(source, target)
        if _has_checksum(source):
            _rename(_checksum_of(source), _checksum_of(target))
        for folder in dict.fromkeys([Path(target).parent, Path(source).parent]):
            syncing.sync_names(folder)

    def renames_atomically(self, source: str, target: str) -> bool:
        return os.lstat(source).st_dev == Path(target).parent.stat().st_dev

    def permissions(self, paths: Sequence[str]) -> list[Permissions]:
        found = ((each.st_mode, each.st_uid, each.st_gid) for each in map(os.stat, paths))
        return [
            Permissions(stat.S_IMODE(mode), _name_of(pwd.getpwuid, user), _name_of(grp.getgrgid, group))
            for mode, user, group in found
        ]

    def chmod(self, paths: Sequence[str], mode: int) -> None:
        for path in _with_checksums(paths):
            Path(path).chmod(mode)

    def chown(self, paths: Sequence[str], owner: str | None = None, group: str | None = None) -> None:
        ids = _id_of(pwd.getpwnam, owner, "user"), _id_of(grp.getgrnam, group, "group")
        for path in _with_checksums(paths):
            os.chown(path, *ids)

    def set_modified(self, path: str, modified: float) -> None:
        os.utime(path, (Path(path).stat().st_atime, modified))


class ScratchBackend(LocalBackend):
    """For a task's own copies of files, which are of no use after a crash, and so are not synced."""

    def open(self, path: str, mode: OpenMode) -> BinaryIO:
        self.mkdir(str(Path(path).parent))
        return Path(path).open(mode)

    def mkdir(self, path: str) -> None:
        Path(path).mkdir(parents=True, exist_ok=True)


def open_to_append(path: Path) -> BinaryIO:
    return _open_to_write(path, "ab")


def _open_to_write(path: Path, mode: str) -> BinaryIO:
    syncing.make_folder(path.parent)
    _drop_checksum(str(path))
    return syncing.SyncedFile(path, mode)


def _rename(source: str, target: str) -> None:
    """`shutil.move` alone would answer any refusal by copying, and leave the copy behind."""
    try:
        Path(source).replace(target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        shutil.move(source, target)
        syncing.sync_tree(Path(target))


def _is_checksum(name: str) -> bool:
    return name.startswith(".") and name.endswith(".crc")


def _checksum_of(path: str) -> str:
    folder, _, name = path.rpartition("/")
    return f"{folder}/.{name}.crc"


def _has_checksum(path: str) -> bool:
    # `Path.is_file` would raise where the five more characters make the name too long.
    return os.path.isfile(_checksum_of(path))  # noqa: PTH113


def _drop_checksum(path: str) -> None:
    if _has_checksum(path):
        Path(_checksum_of(path)).unlink(missing_ok=True)


def _with_checksums(paths: Sequence[str]) -> Iterator[str]:
    for path in paths:
        yield path
        if _has_checksum(path) and not Path(_checksum_of(path)).is_symlink():
            yield _checksum_of(path)


def _name_of(look_up: Callable[[int], Sequence[object]], number: int) -> str:
    """A file on a shared disk can belong to a number that this host has no name for."""
    try:
        return str(look_up(number)[0])
    except KeyError:
        return str(number)


def _id_of(look_up: Callable[[str], Sequence[Any]], name: str | None, kind: str) -> int:
    """The number of a user or group. For None it is -1, which `os.chown` leaves unchanged."""
    try:
        return -1 if name is None else int(look_up(name)[2])
    except KeyError:
        if name and name.isdecimal():
            return int(name)
        raise OSError(f"there is no {kind} '{name}'") from None
