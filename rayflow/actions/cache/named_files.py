"""The files that a call names: what they held before it, and which of them are its outputs."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from enum import Enum, auto
from functools import cache
from pathlib import Path
from typing import Any

from rayflow.actions.cache.contents import UncacheableError, digest
from rayflow.actions.cache.file_states import FOLDER, FileStates, may_name_a_file
from rayflow.files.filesystem import Files

_READ_BYTES = 2**28
_ANYTHING = "appended to"
"""The state of an output that was only added to, as a log is. It may be in any state later."""


class _Use(Enum):
    READ = auto()
    WRITE = auto()
    APPEND = auto()


class NamedFiles:
    def __init__(
        self, files: Files, *, paths: Iterable[str], texts: Iterable[str], in_code: Iterable[str]
    ) -> None:
        """`paths` and `texts` are from its arguments. A folder that only its code names does not count."""
        self._paths, self._stamps = set(paths), FileStates(files)
        given = self._paths.union(filter(may_name_a_file, texts))
        names, states = (
            sorted(given.union(filter(may_name_a_file, in_code))),
            FileStates(files, reads=_READ_BYTES),
        )
        self._before = {name: self._stamps.of(name, is_whole=False) for name in names}
        self._states = {name: states.of(name, is_whole=name in given) for name in names}
        self._uses: dict[str, set[_Use]] = {}
        """By absolute path."""
        self._uses_by_name = {
            name: self._uses.setdefault(os.path.abspath(path), set())  # noqa: PTH100
            for name in names
            if (path := states.local_path(name)) and (name in given or self._before[name] != FOLDER)
        }
        self._digests: dict[frozenset[str], str] = {}

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Notes what Python code opens meanwhile. Other code is not seen, so its writes count as changes."""
        if self._uses:
            _hook_once()
        _watched.append(self._uses)
        try:
            yield
        finally:
            _watched.remove(self._uses)

    def outputs(self, returned: Iterable[str] = ()) -> dict[str, str]:
        """After the call. Raises if anything else has changed, since it may have been read half way."""
        outputs = {name: state for name in returned if (state := self._stamps.of(name, is_whole=False))}
        for name, before in self._before.items():
            now, uses = self._stamps.of(name, is_whole=False), self._uses_by_name.get(name, set()).copy()
            if uses and _Use.READ not in uses and not (now == FOLDER and name in self._paths):
                outputs[name] = _ANYTHING if uses == {_Use.APPEND} and now != FOLDER else now
            elif now != before or uses - {_Use.READ}:
                raise UncacheableError(
                    f"{name} has changed while it ran. If it only writes there, give that as a text, "
                    "or as a PurePath, which counts by its name alone"
                )
            else:
                outputs.pop(name, None)
        return outputs

    def of_inputs(self, outputs: Iterable[str]) -> str:
        """A digest of what the others held before the call."""
        if (left_out := frozenset(outputs)) not in self._digests:
            states = [each for each in self._states.items() if each[1] and each[0] not in left_out]
            self._digests[left_out] = digest(ascii(states).encode()).hex()
        return self._digests[left_out]

    def are_intact(self, outputs: Mapping[str, str]) -> bool:
        return all(
            left in (_ANYTHING, self._stamps.of(name, is_whole=False)) for name, left in outputs.items()
        )


_watched: list[dict[str, set[_Use]]] = []


@cache
def _hook_once() -> None:
    """A hook stays for good, which does no harm in a worker that ends with its run."""
    sys.addaudithook(_on_event)


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if not _watched:
        return
    if event == "open":
        flags = arguments[2]
        written = _Use.APPEND if flags & os.O_APPEND else _Use.WRITE
        _note(
            arguments[0], {os.O_RDONLY: _Use.READ, os.O_WRONLY: written}.get(flags & os.O_ACCMODE, _Use.READ)
        )
    elif event in ("os.listdir", "os.scandir"):
        _note(arguments[0], _Use.READ)
    elif event == "os.rename":
        _note(arguments[1], _Use.WRITE)


def _note(given: Any, use: _Use) -> None:
    with suppress(TypeError, OSError):  # A descriptor, or the working folder is gone.
        path = Path(os.path.abspath(os.fsdecode(given)))  # noqa: PTH100
        for place in map(str, (path, *path.parents)):
            for uses in _watched.copy():
                if place in uses:
                    uses[place].add(use)
