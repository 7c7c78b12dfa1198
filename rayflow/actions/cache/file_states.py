"""What is at a path or a URI, as a text that is another one after any change there."""

import glob
import os
import stat
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

from rayflow.actions.cache import app_files
from rayflow.actions.cache.contents import LONGEST_NAME, UncacheableError, digest
from rayflow.files.errors import FilesError
from rayflow.files.filesystem import Entry, Files

T = TypeVar("T")

ABSENT, FOLDER = "", "folder"

_SCHEMES = frozenset(
    {"file", "hdfs", "viewfs", "webhdfs", "swebhdfs", "s3", "s3a", "s3n", "gs", "gcs", "abfs", "abfss", "az"}
)
_MOST_IN_FOLDER = 100_000
_LEAST_READ = 2**16
"""What a file costs of the allowance for reading, however small it is."""
_LISTED_FROM = 200
"""A remote folder is listed once this many of its files were asked for."""
_FINE_TICK, _COARSE_TICK = 0.02, 2.0


def may_name_a_file(text: str) -> bool:
    is_one_line = len(text) <= LONGEST_NAME and "\n" not in text
    return is_one_line and ("/" in text or "." in text) and bool(text.strip("./"))


class FileStates:
    def __init__(self, files: Files, *, reads: int = 0, lists: bool = False) -> None:
        """Local files count by their bytes until `reads` are used up, and others by size and time.

        With `lists`, remote files are looked up in listings of their folders, which are never renewed.
        """
        self._files, self._allowance, self._lists = files, reads, lists
        self._schemes = _SCHEMES.union(source.partition(":")[0] for source in files.mounts)
        self._asked: Counter[str] = Counter()
        self._listings: dict[str, dict[str, Entry]] = {}
        self.remembered: dict[str, str | UncacheableError] = {}

    def local_path(self, name: str) -> str | None:
        scheme, is_uri, _ = name.partition("://")
        if not (is_uri and scheme in self._schemes):
            return os.path.expanduser(name) if name[:1] == "~" else name  # noqa: PTH111
        try:
            return str(path) if (path := self._files.local_path(name)) else None
        except FilesError as error:
            raise UncacheableError(f"it names a place that cannot be looked at: {error}") from None

    def of(self, name: str, *, is_whole: bool = True) -> str:
        """Unless `is_whole`, a folder's or a pattern's files are not looked at."""
        path = name if "://" not in name and name[:1] != "~" else self.local_path(name)
        try:
            return self._of_remote(name, is_whole) if path is None else self._of_local(path, is_whole)
        except (OSError, FilesError) as error:
            raise UncacheableError(f"it names a place that cannot be looked at: {error}") from None

    def of_once(self, folder: str) -> str:
        """For one that many items depend on. It is looked at again once `remembered` is cleared."""
        if folder not in self.remembered:
            try:
                self.remembered[folder] = self.of(folder)
            except UncacheableError as error:
                self.remembered[folder] = error
        if isinstance(state := self.remembered[folder], UncacheableError):
            raise state.with_traceback(None)
        return state

    def _of_local(self, path: str, is_whole: bool) -> str:
        try:
            found = os.stat(path)  # noqa: PTH116 - A million of them, and a `Path` costs more than the call.
        except (OSError, ValueError):
            if "*" not in path or not is_whole:
                return ABSENT
            matches = _bounded(path, glob.iglob(path, recursive=True))  # noqa: PTH207
            return _together((each, self._of_local(each, True)) for each in sorted(matches))
        if stat.S_ISREG(found.st_mode):
            _outwait_tick(found.st_ctime)
            if self._allowance and (cost := max(found.st_size, _LEAST_READ)) <= self._allowance:
                self._allowance -= cost
                return app_files.of_file(path).hex()
            # A copy that keeps the size and the time of another file still has its own time of change.
            return f"{found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}"
        if not stat.S_ISDIR(found.st_mode):
            return "device"
        inside = sorted(_bounded(path, _files_under(path))) if is_whole else ()
        return FOLDER + _together((each, self._of_local(each, False)) for each in inside)

    def _of_remote(self, uri: str, is_whole: bool) -> str:
        if entry := self._entry(uri):
            return self._of_entry(entry, is_whole)
        matches = _bounded(uri, self._files.glob(uri, limit=None)) if is_whole and "*" in uri else ()
        return _together((each.uri, self._of_entry(each, True)) for each in matches)

    def _entry(self, uri: str) -> Entry | None:
        folder, _, name = uri.rpartition("/")
        self._asked[folder] += self._lists
        if self._asked[folder] == _LISTED_FROM and self._files.is_dir(folder):
            self._listings[folder] = {each.name: each for each in self._files.listdir(folder)}
        return self._listings.get(folder, {}).get(name) or self._files.stat(uri)

    def _of_entry(self, entry: Entry, is_whole: bool) -> str:
        if not entry.is_dir:
            _outwait_tick(entry.modified)
            return f"{entry.size} {entry.modified}"
        inside = _bounded(entry.uri, self._files.walk(entry.uri)) if is_whole else ()
        return FOLDER + _together((each.uri, self._of_entry(each, False)) for each in inside)


def _outwait_tick(changed_at: float) -> None:
    """A second write within one tick of the filesystem's clock would leave the file's times as they are."""
    if 0 <= (age := time.time() - changed_at) < _COARSE_TICK:
        time.sleep(max(0, (_FINE_TICK if changed_at % 1 else _COARSE_TICK) - age))


def _files_under(folder: str) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise error

    for top, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        yield from (f"{top}/{name}" for name in (*folders, *files))


def _bounded(place: str, found: Iterable[T]) -> list[T]:
    if len(first := list(islice(found, _MOST_IN_FOLDER + 1))) > _MOST_IN_FOLDER:
        raise UncacheableError(
            f"it names {place}, which has more than {_MOST_IN_FOLDER:,} files to compare; "
            "give it the part that it reads"
        )
    return first


def _together(states: Iterable[tuple[str, str]]) -> str:
    return digest(ascii(listed).encode()).hex() if (listed := list(states)) else ABSENT
