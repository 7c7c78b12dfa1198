"""The fixed arguments of a `map`. What one item does to them must not reach the next."""

import time
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from rayflow.authoring.copies import FrozenValue, copy_of, is_data
from rayflow.authoring.fingerprints import digest, fingerprint
from rayflow.model.errors import InputError

_COPIED = 4096
"""Bytes up to which a copy for each item costs little."""
_CHEAP_CHECK = 0.1
"""Seconds up to which every check is made."""
_WORK_PER_CHECK = 10


class FixedArguments:
    """Each item gets a copy of small data. Large data is shared, and a change to it is an error. Any other
    object, such as a model or a client, is shared for the sake of what it loads."""

    def __init__(self, step: str, given: Mapping[str, Any]) -> None:
        self._step, self._given = step, dict(given)
        data = [name for name, value in given.items() if is_data(value)]
        self._copied = [name for name in data if _is_small(given[name])]
        self._shared = {name: _contents(given[name]) for name in data if name not in self._copied}
        self._pickles = {name: _pickle_digest(given[name]) for name in self._shared}
        self._check_at = 0.0

    def for_item(self) -> Mapping[str, Any]:
        if not self._copied:
            return self._given
        return self._given | {name: copy_of(self._given[name]) for name in self._copied}

    def check(self) -> None:
        """Slow checks are spaced out, so that they take a tenth of the time at most."""
        if (began := time.monotonic()) < self._check_at:
            return
        for name, was in self._shared.items():
            # The same pickle settles it at little cost, and another says nothing.
            value = self._given[name]
            if _pickle_digest(value) != self._pickles[name] and _contents(value) != was:
                raise InputError(
                    f"{self._step} changed its argument '{name}', which all items of its map share; "
                    "change a copy of it instead"
                )
        if (took := time.monotonic() - began) > _CHEAP_CHECK:
            self._check_at = began + took * _WORK_PER_CHECK


def _pickle_digest(value: Any) -> str:
    return digest(FrozenValue.of(value).pickled)


def _contents(value: Any) -> str:
    """Looking up a missing key adds it to a `defaultdict`, and changes no later lookup."""
    if isinstance(value, defaultdict) and isinstance(value.default_factory, type):
        blank = fingerprint(value.default_factory())
        value = {key: each for key, each in value.items() if fingerprint(each) != blank}
    return fingerprint(value)


def _is_small(value: Any) -> bool:
    return getattr(value, "__len__", int)() <= _COPIED and len(FrozenValue.of(value).pickled) <= _COPIED
