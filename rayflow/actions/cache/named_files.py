"""The files that a call names: what they held before it, and which of them are its outputs."""

import os
from collections.abc import Iterable, Mapping

from rayflow.actions.cache.contents import UncacheableError, digest
from rayflow.actions.cache.file_events import Use, places_of
from rayflow.actions.cache.file_states import FOLDER, FileStates, may_name_a_file
from rayflow.files.filesystem import Files

READ_BYTES = 2**28
_ANYTHING = "appended to"
"""The state of an output that was only added to, as a log is. It may be in any state later."""


class NamedFiles:
    def __init__(
        self, files: Files, *, paths: Iterable[str], texts: Iterable[str], in_code: Iterable[str]
    ) -> None:
        """`paths` and `texts` are from its arguments. A folder that only its code names is left out."""
        self._paths, self._stamps = set(paths), FileStates(files)
        given = self._paths.union(filter(may_name_a_file, texts))
        names, states = (
            sorted(given.union(filter(may_name_a_file, in_code))),
            FileStates(files, reads=READ_BYTES),
        )
        self._before = {name: self._stamps.of(name, is_whole=False) for name in names}
        self._states = {name: states.of(name, is_whole=name in given) for name in names}
        self.folders_in_code = [name for name in names if name not in given and self._before[name] == FOLDER]
        self.uses: dict[str, set[Use]] = {}
        """By the absolute path of each local place that counts."""
        self._uses_by_name = {
            name: self.uses.setdefault(os.path.abspath(path), set())  # noqa: PTH100
            for name in names
            if (path := states.local_path(name)) and name not in self.folders_in_code
        }
        self._digests: dict[frozenset[str], str] = {}

    def note(self, path: str, use: Use) -> None:
        """A write that is not noted counts as a change."""
        for place in filter(self.uses.__contains__, places_of(path)):
            self.uses[place].add(Use.READ if use is Use.LIST else use)

    def outputs(self) -> dict[str, str]:
        """After the call. Raises if anything else has changed, since it may have been read half way."""
        outputs = {}
        for name, before in self._before.items():
            now, uses = self._stamps.of(name, is_whole=False), self._uses_by_name.get(name, set()).copy()
            if uses and Use.READ not in uses and not (now == FOLDER and name in self._paths):
                outputs[name] = _ANYTHING if uses == {Use.APPEND} and now != FOLDER else now
            elif now != before or uses - {Use.READ}:
                raise UncacheableError(
                    f"{name} has changed while it ran. If it only writes there, give that as a text, "
                    "or as a PurePath, which counts by its name alone"
                )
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
