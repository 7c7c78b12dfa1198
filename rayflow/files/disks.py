"""What the layer asks of a filesystem, and the local one. Paths here are real and are never globs."""

import os
import shutil
import stat
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple, Protocol

OpenMode = Literal["rb", "wb"]


class Facts(NamedTuple):
    is_dir: bool
    size: int
    modified: float
    block_size: int | None = None
    is_link: bool = False


class Disk(Protocol):
    def stat(self, path: str) -> Facts | None: ...
    def listdir(self, path: str) -> dict[str, Facts]: ...
    def open(self, path: str, mode: OpenMode) -> BinaryIO: ...
    def mkdir(self, path: str) -> None: ...
    def delete(self, path: str) -> None: ...
    def rename(self, source: str, target: str) -> None: ...
    def chmod(self, path: str, mode: int) -> None: ...
    def chgrp(self, path: str, group: str) -> None: ...
    def set_replication(self, path: str, copies: int) -> None: ...


class NoAttributes:
    """Object stores have no permissions, groups or replication, and Hadoop ignores them there too."""

    def chmod(self, path: str, mode: int) -> None:
        pass

    def chgrp(self, path: str, group: str) -> None:
        pass

    def set_replication(self, path: str, copies: int) -> None:
        pass


class LocalDisk:
    """Plain system calls: most actions touch nothing else, and importing fsspec would slow each worker."""

    def stat(self, path: str) -> Facts | None:
        try:
            found = os.lstat(path)
        except (FileNotFoundError, NotADirectoryError):
            return None
        is_link = stat.S_ISLNK(found.st_mode)
        if is_link and Path(path).exists():
            found = Path(path).stat()
        is_dir = stat.S_ISDIR(found.st_mode)
        return Facts(is_dir, 0 if is_dir else found.st_size, found.st_mtime, is_link=is_link)

    def listdir(self, path: str) -> dict[str, Facts]:
        return {child.name: facts for child in Path(path).iterdir() if (facts := self.stat(str(child)))}

    def open(self, path: str, mode: OpenMode) -> BinaryIO:
        if mode == "wb":
            Path(path).parent.mkdir(parents=True, exist_ok=True)
        return Path(path).open(mode)

    def mkdir(self, path: str) -> None:
        Path(path).mkdir(parents=True, exist_ok=True)

    def delete(self, path: str) -> None:
        if Path(path).is_dir() and not Path(path).is_symlink():
            shutil.rmtree(path)
        else:
            Path(path).unlink(missing_ok=True)

    def rename(self, source: str, target: str) -> None:
        shutil.move(source, target)

    def chmod(self, path: str, mode: int) -> None:
        Path(path).chmod(mode)

    def chgrp(self, path: str, group: str) -> None:
        try:
            shutil.chown(path, group=group)
        except LookupError:
            raise OSError(f"there is no group '{group}'") from None

    def set_replication(self, path: str, copies: int) -> None:
        """A local file has one copy, as in Hadoop's own local filesystem."""
