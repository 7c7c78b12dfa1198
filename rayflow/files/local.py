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
from typing import BinaryIO

from rayflow.files.disks import Access, Facts, OpenMode

_ABSENT = (FileNotFoundError, NotADirectoryError)


class LocalDisk:
    """Plain system calls: most actions touch nothing else, and importing fsspec would slow each worker."""

    def stat(self, path: str) -> Facts | None:
        try:
            found = os.lstat(path)
        except _ABSENT:
            return None
        if is_link := stat.S_ISLNK(found.st_mode):
            try:
                found = Path(path).stat()
            except _ABSENT:
                return Facts(False, 0, found.st_mtime, is_link=True, is_dangling=True)
        is_dir = stat.S_ISDIR(found.st_mode)
        return Facts(is_dir, 0 if is_dir else found.st_size, found.st_mtime, is_link=is_link)

    def listdir(self, path: str) -> dict[str, Facts]:
        found = {child.name: facts for child in Path(path).iterdir() if (facts := self.stat(str(child)))}
        return {name: facts for name, facts in found.items() if facts.is_dir or not _is_checksum(name)}

    def open(self, path: str, mode: OpenMode) -> BinaryIO:
        if mode == "wb":
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            _drop_checksum(path)
        return Path(path).open(mode)

    def mkdir(self, path: str) -> None:
        Path(path).mkdir(parents=True, exist_ok=True)

    def delete(self, path: str) -> None:
        _drop_checksum(path)
        if stat.S_ISDIR(os.lstat(path).st_mode):
            shutil.rmtree(path)
        else:
            Path(path).unlink(missing_ok=True)

    def rename(self, source: str, target: str) -> None:
        """A file replaces the one at `target`. At no moment does a checksum lie beside other contents."""
        _drop_checksum(target)
        _rename(source, target)
        if _has_checksum(source):
            _rename(_checksum_of(source), _checksum_of(target))

    def renames_at_once(self, source: str, target: str) -> bool:
        return os.lstat(source).st_dev == Path(target).parent.stat().st_dev

    def block_size(self, path: str) -> None:
        """The disk's own says nothing about how Hadoop would split the file."""

    def access(self, paths: Sequence[str]) -> list[Access]:
        return [
            Access(
                stat.S_IMODE(each.st_mode), _name(pwd.getpwuid, each.st_uid), _name(grp.getgrgid, each.st_gid)
            )
            for each in map(os.stat, paths)
        ]

    def chmod(self, paths: Sequence[str], mode: int) -> None:
        for path in _with_checksums(paths):
            Path(path).chmod(mode)

    def chown(self, paths: Sequence[str], owner: str) -> None:
        number = _number(lambda name: pwd.getpwnam(name).pw_uid, owner, "user")
        for path in _with_checksums(paths):
            os.chown(path, number, -1)

    def chgrp(self, paths: Sequence[str], group: str) -> None:
        number = _number(lambda name: grp.getgrnam(name).gr_gid, group, "group")
        for path in _with_checksums(paths):
            os.chown(path, -1, number)

    def set_modified(self, path: str, modified: float) -> None:
        os.utime(path, (Path(path).stat().st_atime, modified))

    def set_replication(self, path: str, copies: int) -> None:
        """A local file has one copy."""


def _rename(source: str, target: str) -> None:
    """`shutil.move` alone would answer any refusal by copying, and leave the copy behind."""
    try:
        Path(source).replace(target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        shutil.move(source, target)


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


def _name(look_up: Callable[[int], Sequence[object]], number: int) -> str:
    """A file on a shared disk can belong to a number that this host has no name for."""
    try:
        return str(look_up(number)[0])
    except KeyError:
        return str(number)


def _number(look_up: Callable[[str], int], name: str, kind: str) -> int:
    try:
        return look_up(name)
    except KeyError:
        if name.isdecimal():
            return int(name)
        raise OSError(f"there is no {kind} '{name}'") from None
