"""The fixed arguments of a `map`. What one item does to them must not reach the next."""

import time
from collections.abc import Mapping
from typing import Any

from rayflow.authoring.copies import Snapshot, copy_of, is_data
from rayflow.authoring.fingerprints import fingerprint
from rayflow.model.errors import InputError

_COPIED = 4096
"""Bytes up to which a copy for each item costs little."""
_WORK_PER_CHECK = 10


class FixedArguments:
    """Each item gets a copy of small data. Large data is shared, and a change to it is an error. Any other
    object, such as a model or a client, is shared for the sake of what it loads."""

    def __init__(self, step: str, given: Mapping[str, Any]) -> None:
        self._step, self._given = step, dict(given)
        data = [name for name, value in given.items() if is_data(value)]
        self._copied = [name for name in data if _is_small(given[name])]
        self._shared = {name: fingerprint(given[name]) for name in data if name not in self._copied}
        self._check_at = 0.0

    def for_item(self) -> Mapping[str, Any]:
        if not self._copied:
            return self._given
        return self._given | {name: copy_of(self._given[name]) for name in self._copied}

    def check(self) -> None:
        """Does nothing if checks would take more than a tenth of the time."""
        if (began := time.monotonic()) < self._check_at:
            return
        for name, was in self._shared.items():
            if fingerprint(self._given[name]) != was:
                raise InputError(
                    f"{self._step} changed its argument '{name}', which all items of its map share; "
                    "change a copy of it instead"
                )
        self._check_at = began + (time.monotonic() - began) * _WORK_PER_CHECK


def _is_small(value: Any) -> bool:
    return getattr(value, "__len__", int)() <= _COPIED and len(Snapshot.of(value).pickled) <= _COPIED
