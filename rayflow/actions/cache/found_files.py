"""The files that a call has found by itself: those that it opened, listed or returned, and was not given."""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path

from rayflow.actions.cache import app_files
from rayflow.actions.cache.contents import UncacheableError, digest
from rayflow.actions.cache.file_events import Use, places_of
from rayflow.actions.cache.file_states import FileStates
from rayflow.authoring.needed_files import is_installed
from rayflow.files.filesystem import Files

_MOST = 10_000
_NO_DATA = ("/proc/", "/sys/", "/usr/share/zoneinfo/")
_BYTES, _NAMES, _WHOLE = "bytes ", "names ", "whole "
"""What a state begins with where it is more than a file's size and times."""
_local = FileStates(Files({}))


class FoundFiles:
    def __init__(self, app_folder: str, *named: Collection[str]) -> None:
        """`named` are absolute paths that count in any case, with all that is in them."""
        self._app, self._named = f"{app_folder}/", named
        self._ignored = self._app, *_NO_DATA
        self.has_opened_app_files = False
        self.inputs: dict[str, str] = {}
        """By absolute path: its state when the call first looked at it."""
        self._written: set[str] = set()
        self._appended: set[str] = set()

    def note(self, path: str, use: Use) -> None:
        self.has_opened_app_files |= use in (Use.READ, Use.LIST) and f"{path}/".startswith(self._app)
        if len(self.inputs) + len(self._written) > _MOST or f"{path}/".startswith(self._ignored):
            return
        if use is Use.APPEND:
            self._appended.add(path)
        elif use is Use.WRITE:
            self._written.add(path)
        elif self._is_input(path):
            if use is Use.LIST and not self.inputs.get(path, "").startswith(_NAMES):
                self.inputs[path] = _names_in(path)
            elif path not in self.inputs:
                self.inputs[path] = _local.of(path, is_whole=False)

    def _is_input(self, path: str) -> bool:
        known = (self._written, *self._named)
        return not (
            any(each in some for each in places_of(path) for some in known) or is_installed(Path(path))
        )

    def take_inputs_of(self, other: "FoundFiles") -> None:
        other._check_size(0)
        self.has_opened_app_files |= other.has_opened_app_files
        self.inputs |= {path: state for path, state in other.inputs.copy().items() if self._is_input(path)}

    def states(self, states: FileStates, returned: Collection[str] = (), *, reads: int = 0) -> dict[str, str]:
        """After the call. Inputs count by their bytes until `reads` are used up. Outputs never do."""
        found = {}
        for name in self._written.union(_absolute(states, each) for each in returned):
            is_known = name.startswith(self._ignored) or any(name in some for some in self._named)
            if not is_known and (state := states.of(name, is_whole=False)):
                found[name] = state
                self._check_size(len(found) - len(self._written))
        self._check_size(0)
        for path, state in self.inputs.items():
            size, is_file = state.partition(" ")[0], state[:1].isdigit()
            found[path] = state
            if is_file and 0 < int(size) <= reads:
                reads -= int(size)
                if (contents := _bytes_of(path)) and states.of(path, is_whole=False) == state:
                    found[path] = contents
        return found

    def of_unseen(self, states: FileStates, folders: Iterable[str], found: Iterable[str]) -> dict[str, str]:
        """Those of the folders in which nothing was found count whole: native code may have used them."""
        paths = chain(found, self._written, self._appended, *self._named, [str(Path.cwd())])
        seen = {place for path in paths for place in places_of(path)}
        places = (_absolute(states, each) for each in folders)
        return {place: _WHOLE + states.of_once(place) for place in places if place not in seen}

    def _check_size(self, more: int) -> None:
        if len(self.inputs) + len(self._written) + more > _MOST:
            raise UncacheableError(
                f"it has opened or returned more than {_MOST:,} files; give it their folder as an argument"
            )


def is_in_state(states: FileStates, name: str, state: str) -> bool:
    if state.startswith(_BYTES):
        size = states.of(name, is_whole=False).partition(" ")[0]
        return state.startswith(f"{_BYTES}{size} ") and _bytes_of(name) == state
    if state.startswith(_NAMES):
        return _names_in(name) == state
    if state.startswith(_WHOLE):
        return _WHOLE + states.of_once(name) == state
    return states.of(name, is_whole=False) == state


def describe_change(name: str, state: str) -> str:
    if not state.startswith(_WHOLE):
        return f"{name} has changed"
    return (
        f"something in {name} has changed. All of that folder counts, since its code names it and was not "
        "seen to open a file there. Pass the path of the file that it reads, or return the one that it writes"
    )


def _absolute(states: FileStates, name: str) -> str:
    path = states.local_path(name)
    return os.path.abspath(path) if path else name.rstrip("/")  # noqa: PTH100


def _bytes_of(path: str) -> str | None:
    with suppress(OSError):
        return f"{_BYTES}{Path(path).stat().st_size} {app_files.of_file(path).hex()}"
    return None


def _names_in(folder: str) -> str:
    with suppress(OSError):
        return _NAMES + digest(ascii(sorted(os.listdir(folder))).encode()).hex()  # noqa: PTH208
    return _NAMES
