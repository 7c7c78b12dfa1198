"""Users' paths, resolved as Hadoop would and then sent through their mounts to a backend."""

import getpass
import re
import shutil
import socket
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

from rayflow.files import globs, syncing
from rayflow.files.backend import Backend, OpenMode, Permissions
from rayflow.files.errors import (
    DeniedError,
    FilesError,
    MissingPathError,
    TooManyMatchesError,
    UnreachableError,
)
from rayflow.files.local import LocalBackend, ScratchBackend
from rayflow.files.mounts import Mount, mount_table
from rayflow.files.text_files import check_length
from rayflow.files.uris import Uri, base_name, has_scheme, is_relative

_CHUNK = 2**20


@dataclass(frozen=True, slots=True)
class Entry:
    uri: str
    """As the user would write it, before any mount is applied."""
    is_dir: bool
    size: int
    """Zero for a folder."""
    modified: float
    is_link: bool = False
    is_dangling: bool = False
    """A link to nothing. It is listed, so that reading it is an error, but it does not exist."""

    @property
    def name(self) -> str:
        return base_name(self.uri)


_Stat = Callable[[str], Entry | None]


class Files:
    """Every method takes a URI or a bare path, literally except in `glob`, and raises only `FilesError`."""

    def __init__(
        self,
        mounts: Mapping[str, str],
        default_fs: str | None = None,
        *,
        user: str | None = None,
        is_other_host: bool = False,
        is_scratch: bool = False,
    ) -> None:
        """`is_other_host` says that the mounts were given elsewhere, so their folders must exist here.

        With `is_scratch`, what is written to a local disk is not synced.
        """
        self.is_other_host = is_other_host
        self.mounts = dict(mounts)
        self.default_fs = default_fs or None
        self.user = user or getpass.getuser()
        self._table = mount_table(mounts)
        self._local = ScratchBackend() if is_scratch else LocalBackend()

    def with_default(self, default_fs: str | None) -> "Files":
        """The same mounts with another default name node. An empty `default_fs` keeps the current one."""
        return Files(
            self.mounts, default_fs or self.default_fs, user=self.user, is_other_host=self.is_other_host
        )

    def resolve(self, uri: str) -> str:
        """The full URI in the user's terms: with its name node, and without `.` and `..`."""
        return str(self._resolve(uri))

    def is_mounted(self, uri: str) -> bool:
        return self._mount(self._resolve(uri)) is not None

    def translate(self, uri: str) -> str:
        """The URI of the real place, for another program: `file:///...` under a local mount."""
        return str(self._real(uri))

    def local_path(self, uri: str) -> Path | None:
        """The path on this host's disk, whether it exists or not. None on any other filesystem."""
        real = self._real(uri)
        return Path(real.path) if real.scheme == "file" else None

    def same_filesystem(self, one: str, other: str) -> bool:
        return self._resolve(one).root.contains(self._resolve(other))

    def stat(self, uri: str) -> Entry | None:
        """Returns None if nothing is there, and raises if the filesystem cannot tell."""
        return None if (entry := self._lstat(uri)) is None or entry.is_dangling else entry

    def exists(self, uri: str) -> bool:
        return self.stat(uri) is not None

    def is_dir(self, uri: str) -> bool:
        return (entry := self.stat(uri)) is not None and entry.is_dir

    def block_size(self, uri: str) -> int | None:
        """None where the filesystem has no blocks."""
        with self._locate(uri, "look at") as (backend, path):
            return backend.block_size(path)

    def require(self, uri: str) -> Entry:
        if entry := self.stat(uri):
            return entry
        raise MissingPathError(f"{self.describe(uri)} does not exist")

    def listdir(self, uri: str) -> list[Entry]:
        """A folder's children, by name."""
        full = self._resolve(uri)
        below = {m.source.parts[len(full.parts) :][:1] for m in self._table if m.lies_under(full)} - {()}
        with self._locate(uri, "list") as (backend, path):
            found = {} if below and not backend.stat(path) else backend.listdir(path)
        entries = {name: Entry(str(full.child(name)), *status) for name, status in found.items()}
        entries |= {name[0]: entry for name in below if (entry := self.stat(str(full.child(*name))))}
        return [entries[name] for name in sorted(entries)]

    def walk(self, uri: str) -> Iterator[Entry]:
        """Everything under a folder, parents first. A link to a folder is listed, but not entered."""
        for entry in self.listdir(uri):
            yield entry
            if entry.is_dir and not entry.is_link:
                yield from self.walk(entry.uri)

    def glob(self, pattern: str, *, limit: int | None = globs.GLOB_LIMIT) -> list[Entry]:
        """What matches a Hadoop glob, in order of URI. A plain path matches itself if it exists."""
        return self._glob(pattern, limit, self.stat)

    def glob_to_delete(self, pattern: str) -> list[Entry]:
        """Like `glob`, but matches dangling links too, and raises if any match is a root."""
        matches = self._glob(pattern, globs.GLOB_LIMIT, self._lstat)
        for entry in matches:
            self.check_removable(entry.uri, "delete")
        return matches

    def open(self, uri: str, mode: OpenMode = "rb") -> BinaryIO:
        """A file opened to read can seek. Writing makes its folders, and replaces what was there."""
        with self._locate(uri, "read" if mode == "rb" else "write") as (backend, path):
            return backend.open(path, mode)

    def read_bytes(self, uri: str, limit: int | None = None) -> bytes:
        """Raises `DefinitionError` past `limit`."""
        with self._locate(uri, "read") as (backend, path), backend.open(path, "rb") as file:
            data = file.read() if limit is None else file.read(limit + 1)
        return data if limit is None else check_length(data, uri, limit)

    def write_bytes(self, uri: str, content: bytes) -> None:
        with self._locate(uri, "write") as (backend, path), backend.open(path, "wb") as file:
            file.write(content)

    def mkdir(self, uri: str) -> None:
        """Makes its parents too. A folder that exists is fine."""
        with self._locate(uri, "make the folder") as (backend, path):
            backend.mkdir(path)

    def delete(self, uri: str) -> None:
        """Deletes a file or a whole folder. A missing one is fine."""
        self.check_removable(uri, "delete")
        with self._locate(uri, "delete") as (backend, path):
            if backend.stat(path):
                backend.delete(path)

    def move(self, source: str, target: str) -> None:
        """Gives a file or folder exactly the name `target`, which must be free, and makes its parents."""
        self.check_removable(source, "move")
        if not self._lstat(source):
            self.require(source)
        old, new = self._real(source), self._real(target)
        if self.exists(target):
            raise FilesError(f"cannot move {source} to {self.describe(target)}: that exists already")
        if old.contains(new):
            raise FilesError(f"cannot move {source} into itself, to {target}")
        if not old.root.contains(new):
            self.copy(source, target)
            self.delete(source)
            return
        with self._locate(target, f"move {source} to") as (backend, path):
            backend.mkdir(new.parent.path)
            backend.rename(old.path, path)

    def moves_atomically(self, source: str, target: str) -> bool:
        """Whether the move is atomic. Any other copies and then deletes, and can be interrupted."""
        old, new = self._real(source), self._real(target)
        with self._locate(source, "look at") as (backend, path):
            return old.root.contains(new) and backend.renames_atomically(path, new.path)

    def replace(self, source: str, target: str) -> None:
        """Moves a file onto another. On a local disk that is atomic."""
        if (old := self.local_path(source)) and self.local_path(target):
            with self._locate(target, f"move {source} to") as (backend, path):
                backend.rename(str(old), path)
        else:
            self.delete(target)
            self.move(source, target)

    def copy(self, source: str, target: str) -> None:
        """Copies a file or a whole folder to exactly `target`, between any two filesystems."""
        self._copy(source, self, target)

    def download(self, uri: str, destination: Path) -> None:
        """Makes a copy that need not outlast a crash."""
        self._copy(uri, Files({}, user=self.user, is_scratch=True), f"file://{destination.resolve()}")

    def upload(self, source: Path, uri: str) -> None:
        Files({}, user=self.user)._copy(f"file://{source.resolve()}", self, uri)

    def sync(self, uri: str) -> None:
        """Makes what other programs wrote there outlast a power cut. Only a local disk needs that."""
        if path := self.local_path(uri):
            with self._locate(uri, "sync"):
                syncing.sync_tree(path)

    def access(self, uris: str | Iterable[str]) -> dict[str, Permissions]:
        """Returns mode, owner and group by URI, for the paths whose filesystem has them."""
        found: dict[str, Permissions] = {}
        for batch, paths in self._by_filesystem(uris):
            with self._locate(batch[0], "read the permissions of", len(batch) - 1) as (backend, _):
                pairs = zip(batch, backend.permissions(paths), strict=True)
                found |= {uri: each for uri, each in pairs if each}
        return found

    def chmod(self, uris: str | Iterable[str], mode: int) -> None:
        self._change(uris, "permissions", lambda backend, paths: backend.chmod(paths, mode))

    def chown(self, uris: str | Iterable[str], owner: str) -> None:
        self._change(uris, "owner", lambda backend, paths: backend.chown(paths, owner))

    def chgrp(self, uris: str | Iterable[str], group: str) -> None:
        self._change(uris, "group", lambda backend, paths: backend.chown(paths, group=group))

    def set_modified(self, uri: str, modified: float) -> None:
        with self._locate(uri, "set the time of") as (backend, path):
            backend.set_modified(path, modified)

    def set_replication(self, uri: str, copies: int) -> None:
        with self._locate(uri, "set the replication of") as (backend, path):
            backend.set_replication(path, copies)

    def check_removable(self, uri: str, verb: str) -> None:
        """An empty parameter turns `${nameNode}/${dir}` into a root, so no root may be deleted or moved."""
        full = self._resolve(uri)
        real = self._through_mount(full)
        if any(mount.lies_under(full) or real.contains(mount.target) for mount in self._table):
            raise FilesError(f"refusing to {verb} {self.describe(uri)}: it is, or holds, the root of a mount")
        if not real.parts:
            raise FilesError(f"refusing to {verb} {uri}: it is the root of a filesystem")

    def describe(self, uri: str) -> str:
        """For a message: the URI, the place that it stands for, and the host if that place is local."""
        full = self._resolve(uri)
        real = self._through_mount(full)
        if real.scheme == "file":
            host = socket.gethostname()
            return f"{full} (on {host})" if real == full else f"{full} ({real.path} on {host})"
        return str(full) if real == full else f"{full} ({real})"

    def _lstat(self, uri: str) -> Entry | None:
        full = self._resolve(uri)
        above_mount = any(mount.lies_under(full) and not mount.covers(full) for mount in self._table)
        if above_mount and self._mount(full):
            return Entry(str(full), is_dir=True, size=0, modified=0.0)
        with self._locate(uri, "look at") as (backend, path):
            status = backend.stat(path)
        return status and Entry(str(full), *status)

    def _change(
        self, uris: str | Iterable[str], what: str, change: Callable[[Backend, list[str]], None]
    ) -> None:
        for batch, paths in self._by_filesystem(uris):
            with self._locate(batch[-1], f"change the {what} of", len(batch) - 1) as (backend, _):
                change(backend, paths)

    def _by_filesystem(self, uris: str | Iterable[str]) -> Iterator[tuple[list[str], list[str]]]:
        """Groups URIs by filesystem, keeping their order. Each group comes with its real paths."""
        batches: dict[tuple[str, str], dict[str, str]] = {}
        for uri in [uris] if isinstance(uris, str) else uris:
            real = self._real(uri)
            batches.setdefault((real.store, real.host), {})[uri] = real.path
        return ((list(batch), list(batch.values())) for batch in batches.values())

    def _resolve(self, text: str) -> Uri:
        if not text or "\0" in text:
            raise FilesError(f"{text!r} is not a path")
        uri = Uri.parse(text)
        if not uri.authority:
            home = self._default_root()
            if uri.scheme in ("", home.scheme):
                start = ("user", self.user) if is_relative(text) else ()
                uri = replace(home, parts=start + uri.parts)
        if ".." not in uri.parts:
            return uri
        here = uri.root
        for part in uri.parts:
            if part != "..":
                here = here.child(part)
            elif not here.parts or (self._mount(here) and not self._mount(here.parent)):
                raise FilesError(f"{text} climbs out of {here} with '..'")
            else:
                here = here.parent
        return here

    def _default_root(self) -> Uri:
        if self.default_fs:
            # Hadoop still reads a bare "host:port" as a name node.
            return Uri.parse(self.default_fs if has_scheme(self.default_fs) else f"hdfs://{self.default_fs}")
        mounted = {mount.source.authority for mount in self._table if mount.source.scheme == "hdfs"}
        return Uri("hdfs", mounted.pop() if len(mounted) == 1 else "", ())

    def _mount(self, uri: Uri) -> Mount | None:
        return next((mount for mount in self._table if mount.covers(uri)), None)

    def _real(self, text: str) -> Uri:
        return self._through_mount(self._resolve(text))

    def _through_mount(self, uri: Uri) -> Uri:
        mount = self._mount(uri)
        is_local = mount and mount.target.scheme == "file"
        # Making the folder here would leave each host with its own copy of the data.
        if mount and is_local and self.is_other_host and not Path(mount.target.path).exists():
            raise UnreachableError(
                f"{mount.source} is mounted on {mount.target.path}, which {socket.gethostname()} does not "
                "have. Mount it on a folder that the nodes share, or on s3://"
            )
        if (real := mount.apply(uri) if mount else uri).lacks_a_slash:
            raise FilesError(
                f"{real} names the host '{real.authority}'; write a local path like file:///data"
            )
        return real

    def _copy(self, source: str, other: "Files", target: str) -> None:
        top = self.require(source)
        if self._real(source).contains(other._real(target)):
            raise FilesError(f"cannot copy {source} onto or into itself, to {target}")
        if not top.is_dir:
            self._copy_file(top, other, target)
            return
        other.mkdir(target)
        for entry in self.listdir(source):
            if entry.is_dir:
                self._copy(entry.uri, other, f"{target}/{entry.name}")
            else:
                self._copy_file(entry, other, f"{target}/{entry.name}")

    def _copy_file(self, entry: Entry, other: "Files", target: str) -> None:
        with (
            other._locate(target, f"copy {entry.uri} to") as (backend, path),
            self.open(entry.uri) as reader,
            backend.open(path, "wb") as writer,
        ):
            shutil.copyfileobj(reader, writer, _CHUNK)
        if (old := self.local_path(entry.uri)) and (new := other.local_path(target)):
            new.chmod(new.stat().st_mode | old.stat().st_mode & 0o111)

    def _glob(self, pattern: str, limit: int | None, stat: _Stat) -> list[Entry]:
        found: dict[str, Entry] = {}
        for choice in globs.alternatives(pattern):
            full = self._resolve(choice)
            for entry in self._match(full.root, [*map(globs.matcher, full.parts)], stat):
                found[entry.uri] = entry
                if limit is not None and len(found) > limit:
                    raise TooManyMatchesError(f"{pattern} matches more than {limit:,} paths")
        return [found[uri] for uri in sorted(found)]

    def _match(self, base: Uri, parts: list[re.Pattern[str] | str], stat: _Stat) -> Iterator[Entry]:
        for depth, wanted in enumerate(parts, 1):
            if isinstance(wanted, str):
                base = base.child(wanted)
                continue
            for entry in self.listdir(str(base)) if self.is_dir(str(base)) else ():
                if wanted.match(entry.name) and depth == len(parts):
                    yield entry
                elif wanted.match(entry.name) and entry.is_dir:
                    yield from self._match(base.child(entry.name), parts[depth:], stat)
            return
        if found := stat(str(base)):
            yield found

    @contextmanager
    def _locate(self, uri: str, verb: str, others: int = 0) -> Iterator[tuple[Backend, str]]:
        """Yields a URI's backend and real path. Errors in the block become `FilesError`s about the URI."""
        real = self._through_mount(full := self._resolve(uri))
        try:
            if mount := self._mount(full):
                mount.check_folder()
            yield self._backend(real), real.path
        except FilesError:
            raise
        except Exception as error:  # Each remote client has errors of its own.
            what = f"{verb} {self.describe(uri)}" + (f" and {others:,} more" if others else "")
            if isinstance(error, FileNotFoundError):
                raise MissingPathError(f"cannot {what}: {'one' if others else 'it'} does not exist") from None
            kind = DeniedError if isinstance(error, PermissionError) else FilesError
            origin = "" if real.scheme == "file" else f" from {socket.gethostname()}"
            cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
            if (culprit := getattr(error, "filename", None)) and (others or str(culprit) != real.path):
                cause += f" ({culprit})"
            raise kind(f"cannot {what}{origin}: {cause}") from error

    def _backend(self, real: Uri) -> Backend:
        """Each client is imported only when a path needs it, to keep a worker's start fast."""
        try:
            match real.store:
                case "file":
                    return self._local
                case "hdfs" | "viewfs":
                    from rayflow.files import hdfs

                    return hdfs.connect(real.scheme, real.authority, self.user)
                case "s3":
                    from rayflow.files.s3 import S3Backend

                    return S3Backend(real.authority)
                case "webhdfs" | "swebhdfs":
                    from rayflow.files.webhdfs import WebHdfsBackend

                    return WebHdfsBackend(real, self.user)
                case _:
                    from rayflow.files.other_schemes import FsspecBackend

                    return FsspecBackend(real)
        except UnreachableError as error:
            raise UnreachableError(
                f"cannot reach {real} from {socket.gethostname()}: {error}. "
                f"To use a folder in its place, add --mount {real.scheme}://{real.authority}=FOLDER"
            ) from None
