"""What `Files` needs of each kind of filesystem. Paths here are real ones: no mounts, and no globs."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import BinaryIO, Literal, NamedTuple

OpenMode = Literal["rb", "wb"]


class FileStatus(NamedTuple):
    is_dir: bool
    size: int
    modified: float
    is_link: bool = False
    is_dangling: bool = False


class Permissions(NamedTuple):
    mode: int
    owner: str
    group: str


class Backend(ABC):
    """The defaults suit an object store, where Hadoop too ignores blocks, owners and replication.

    Attributes are read and set for many paths at once, in order, since on HDFS each call starts a JVM.
    """

    @abstractmethod
    def stat(self, path: str) -> FileStatus | None:
        """Returns None only if the filesystem has said that nothing is there."""

    @abstractmethod
    def listdir(self, path: str) -> dict[str, FileStatus]: ...
    @abstractmethod
    def open(self, path: str, mode: OpenMode) -> BinaryIO: ...
    @abstractmethod
    def mkdir(self, path: str) -> None: ...
    @abstractmethod
    def delete(self, path: str) -> None: ...
    @abstractmethod
    def rename(self, source: str, target: str) -> None: ...

    def renames_atomically(self, source: str, target: str) -> bool:
        return False

    def block_size(self, path: str) -> int | None:
        return None

    def permissions(self, paths: Sequence[str]) -> Sequence[Permissions | None]:
        return [None] * len(paths)

    def chmod(self, paths: Sequence[str], mode: int) -> None:
        return None

    def chown(self, paths: Sequence[str], owner: str | None = None, group: str | None = None) -> None:
        return None

    def set_modified(self, path: str, modified: float) -> None:
        return None

    def set_replication(self, path: str, copies: int) -> None:
        return None
