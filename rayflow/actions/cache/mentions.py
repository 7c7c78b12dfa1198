"""What a step's value refers to outside itself, as noticed while it is pickled."""

from dataclasses import is_dataclass
from pathlib import Path
from typing import Any

from rayflow.actions.cache.contents import UncacheableError
from rayflow.actions.cache.file_states import may_name_a_file
from rayflow.authoring.arguments import StoredList

_MOST_PARTS = 1000
"""Where a value has more, its texts are taken for data."""


class Mentions:
    def __init__(self) -> None:
        self.files: list[str] = []
        self._kept_elsewhere: str | None = None

    def notice_texts(self, value: Any) -> None:
        """The pickler passes over these."""
        parts = [value]
        for part in parts:
            if type(part) is str and may_name_a_file(part):
                self.files.append(part)
            elif (inside := _parts_of(part)) and len(parts) + len(inside) <= _MOST_PARTS:
                parts += inside

    def notice(self, thing: Any) -> None:
        kind = type(thing)
        if issubclass(kind, Path):
            self.files.append(str(thing))
        elif issubclass(kind, StoredList):
            self._kept_elsewhere = "the results of a map"
        elif kind.__module__.partition(".")[0] == "ray":
            self._kept_elsewhere = f"Ray's {kind.__name__}"

    def check(self) -> None:
        if self._kept_elsewhere:
            raise UncacheableError(f"it has returned {self._kept_elsewhere}, whose files stay with this run")


def _parts_of(thing: Any) -> Any:
    kind = type(thing)
    if kind in (list, set, frozenset) or issubclass(kind, tuple):
        return thing
    if issubclass(kind, dict):
        return thing.values()
    is_record = is_dataclass(kind) or hasattr(kind, "model_fields")
    return getattr(thing, "__dict__", {}).values() if is_record else ()
