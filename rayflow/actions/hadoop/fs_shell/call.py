"""One call of `hadoop fs`: its flags, its paths as the user wrote them, its output and its errors."""

import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import BinaryIO, TextIO
from urllib.parse import unquote

from rayflow.actions.fs_settings import check_s3
from rayflow.files.app_files import AppFiles
from rayflow.files.errors import UnreachableError
from rayflow.files.filesystem import Entry, Files
from rayflow.files.mounts import mount_table
from rayflow.files.uris import Uri, base_name, has_scheme, is_relative, parent_of

MISSING = "No such file or directory"
EXISTS = "File exists"
IS_FOLDER = "Is a directory"
NOT_FOLDER = "Is not a directory"

_WILDCARD = re.compile(r"(?:\\.|[^\\*?\[{])*[*?\[{]", re.DOTALL)


class UsageError(Exception):
    """The command line is wrong. Hadoop exits with 255."""


class UnsupportedError(Exception):
    """Only Hadoop can do that."""


class PathError(OSError):
    def __init__(self, path: "Item | str", problem: str) -> None:
        super().__init__(f"`{path}': {problem}")


@dataclass(frozen=True, slots=True)
class Item:
    shown: str
    """As it is printed: relative, bare or with a scheme, as the argument was."""
    uri: str
    files: Files
    entry: Entry | None

    def __str__(self) -> str:
        return self.shown

    @property
    def is_dir(self) -> bool:
        return self.entry is not None and self.entry.is_dir

    @property
    def size(self) -> int:
        return self.entry.size if self.entry else 0

    @property
    def modified(self) -> float:
        return self.entry.modified if self.entry else 0.0

    @property
    def name(self) -> str:
        return base_name(Uri.parse(self.uri).path)

    @property
    def is_implied(self) -> bool:
        """Whether it is a folder that every cluster has, and that nothing has made here yet."""
        return self.is_dir and not self.modified and not self.files.exists(self.uri)

    def child(self, name: str, entry: Entry | None = None) -> "Item":
        shown = name if self.shown == "." else f"{self.shown.removesuffix('/')}/{name}"
        uri = f"{self.uri.removesuffix('/')}/{name}"
        return Item(shown, uri, self.files, entry or _stat(self.files, uri))

    def children(self) -> list["Item"]:
        entries = [] if self.is_implied else self.files.listdir(self.uri)
        return [self.child(entry.name, entry) for entry in entries]

    def walk(self) -> Iterator["Item"]:
        """Itself and all under it, parents first. A link below it is not entered."""
        yield self
        for child in self.children() if self.is_dir else ():
            yield from [child] if child.entry and child.entry.is_link else child.walk()

    def require_parent(self) -> None:
        names_a_folder = self.shown.rpartition("/")[2] in ("", ".", "..")
        parent = _stat(self.files, self.uri if names_a_folder else parent_of(self.uri))
        if not parent:
            raise PathError(self, f"{MISSING}: `{self.uri}'")

    def require_file(self) -> None:
        if self.is_dir:
            raise PathError(self, IS_FOLDER)


def _stat(files: Files, uri: str) -> Entry | None:
    """The folders that every cluster has count as there, and so does a mount that is yet to be made."""
    if entry := files.stat(uri):
        return entry
    place = Uri.parse(uri)
    is_usual = place.scheme == "hdfs" and place.parts in ((), ("tmp",), ("user",), ("user", files.user))
    is_mount = any(mount.lies_under(place) for mount in mount_table(files.mounts))
    return Entry(uri, is_dir=True, size=0, modified=0.0) if is_usual or is_mount else None


@dataclass(slots=True)
class Call:
    name: str
    arguments: list[str]
    files: Files
    stdin: BinaryIO
    stdout: BinaryIO
    stderr: TextIO
    app: AppFiles | None = None
    properties: Mapping[str, str] = field(default_factory=dict)
    status: int = 0

    def flags(
        self, known: str, least: int, most: int | None = None, *, valued: str = "", is_open: bool = False
    ) -> dict[str, str]:
        """Takes the leading flags off the arguments, and checks how many are left.

        With `is_open`, an unknown flag is the first argument.
        """
        found, words = {}, self.arguments
        while words and words[0].startswith("-") and words[0] != "-":
            if (flag := words.pop(0)[1:]) == "-":
                break
            if flag not in (*known.split(), *valued.split()):
                if not is_open:
                    raise UsageError(f"Illegal option -{flag}")
                words.insert(0, f"-{flag}")
                break
            has_value = flag in valued.split() and len(words) > least and not words[0].startswith("-")
            found[flag] = words.pop(0) if has_value else ""
        if len(words) < least:
            raise UsageError(f"Not enough arguments: expected {least} but got {len(words)}")
        if most is not None and len(words) > most:
            raise UsageError(f"Too many arguments: expected {most} but got {len(words)}")
        return found

    def print(self, line: str, end: str = "\n") -> None:
        with suppress(BrokenPipeError):  # Nor does Hadoop fail under `| head`.
            self.stdout.write(os.fsencode(line + end))

    @contextmanager
    def carrying_on(self) -> Iterator[None]:
        """An error in the block is printed and sets the status, and the next path has its turn."""
        try:
            yield
        except UnreachableError:
            raise
        except OSError as error:
            print(f"{self.name}: {error}", file=self.stderr)
            self.status = 1

    def expand(self, pattern: str, *, to_read: bool = False) -> list[Item]:
        """What a glob matches. A plain path gives one item, even if nothing is there."""
        if not pattern:
            raise UsageError("Can not create a Path from an empty string")
        files = self.files
        check_s3(files, self.properties, pattern)
        if to_read and self.app:
            found = self.app.files_for(files.resolve(pattern), Files.glob)
            files = files if found is self.app.files else found.with_default(files.resolve("/"))
        if _WILDCARD.match(pattern):
            matches = files.glob(pattern, limit=None)
            return [Item(self._spelt_like(pattern, each.uri), each.uri, files, each) for each in matches]
        uri = files.resolve(plain := re.sub(r"\\(.)", r"\1", pattern))
        entry = _stat(files, uri)
        return [Item(self._spelt_like(pattern, uri) if entry else plain, uri, files, entry)]

    def local(self, path: str) -> Item:
        """A path on this host. Hadoop reads it as a URI, so scripts write a space as %20."""
        if not path:
            raise UsageError("Can not create a Path from an empty string")
        path = Uri.parse(path).path if has_scheme(path) else path
        path = path if " " in path or os.path.lexists(path) else unquote(path)
        files, uri = Files({}, user=self.files.user), f"file://{os.path.abspath(path)}"  # noqa: PTH100
        return Item(path, uri, files, files.stat(uri))

    def matches(self, *, to_read: bool = False, missing_ok: bool = False) -> list[Item]:
        """Every argument is expanded before the first is acted on."""
        items = []
        for pattern in self.arguments:
            with self.carrying_on():
                if not (found := self.expand(pattern, to_read=to_read)) and not missing_ok:
                    raise PathError(pattern, MISSING)
                items += found
        return items

    def each(self, items: Iterable[Item], act: Callable[[Item], object]) -> None:
        """Acts on the items that exist. Each of the others is an error."""
        for item in items:
            with self.carrying_on():
                if not item.entry:
                    raise PathError(item, MISSING)
                act(item)

    def destination(self) -> Item:
        """Takes the last argument off, unless it is the only one: then it is the user's home folder."""
        pattern = self.arguments.pop() if len(self.arguments) > 1 else "."
        if len(found := self.expand(pattern)) != 1:
            raise PathError(pattern, "Too many matches" if found else MISSING)
        return found[0]

    def _spelt_like(self, pattern: str, uri: str) -> str:
        place = Uri.parse(uri)
        if has_scheme(pattern):
            return str(place if Uri.parse(pattern).authority else replace(place, authority=""))
        return (
            posixpath.relpath(place.path, f"/user/{self.files.user}") if is_relative(pattern) else place.path
        )
