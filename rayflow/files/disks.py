"""What the layer asks of a filesystem. Paths here are real and are never globs."""

from collections.abc import Sequence
from typing import BinaryIO, Literal, NamedTuple, Protocol

OpenMode = Literal["rb", "wb"]


class Facts(NamedTuple):
    is_dir: bool
    size: int
    modified: float
    block_size: int | None = None
    is_link: bool = False
    is_dangling: bool = False


class Access(NamedTuple):
    mode: int
    owner: str
    group: str


class Disk(Protocol):
    """`stat` gives None only where the filesystem has said that nothing is there.

    Attributes are read and set for many paths at once, in order, since on HDFS each call starts a JVM.
    """

    def stat(self, path: str) -> Facts | None: ...
    def listdir(self, path: str) -> dict[str, Facts]: ...
    def open(self, path: str, mode: OpenMode) -> BinaryIO: ...
    def mkdir(self, path: str) -> None: ...
    def delete(self, path: str) -> None: ...
    def rename(self, source: str, target: str) -> None: ...
    def renames_at_once(self, source: str, target: str) -> bool: ...
    def block_size(self, path: str) -> int | None: ...
    def access(self, paths: Sequence[str]) -> Sequence[Access | None]: ...
    def chmod(self, paths: Sequence[str], mode: int) -> None: ...
    def chown(self, paths: Sequence[str], owner: str) -> None: ...
    def chgrp(self, paths: Sequence[str], group: str) -> None: ...
    def set_modified(self, path: str, modified: float) -> None: ...
    def set_replication(self, path: str, copies: int) -> None: ...


class ObjectStore:
    """It has no blocks, permissions, owners or replication, and Hadoop ignores them there too."""

    def renames_at_once(self, source: str, target: str) -> bool:
        return False

    def block_size(self, path: str) -> None:
        return None

    def access(self, paths: Sequence[str]) -> list[None]:
        return [None] * len(paths)

    def chmod(self, paths: Sequence[str], mode: int) -> None:
        pass

    def chown(self, paths: Sequence[str], owner: str) -> None:
        pass

    def chgrp(self, paths: Sequence[str], group: str) -> None:
        pass

    def set_modified(self, path: str, modified: float) -> None:
        pass

    def set_replication(self, path: str, copies: int) -> None:
        pass
