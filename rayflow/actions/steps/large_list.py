"""The results of a `map` that are too large to hold, as a list that reads each value when it is used."""

import pickle
import sys
import threading
from collections import UserList
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from rayflow.actions.steps.map_pages import Pages, encode
from rayflow.authoring import serialization
from rayflow.authoring.arguments import StoredList
from rayflow.authoring.copies import IMMUTABLE
from rayflow.authoring.fingerprints import fingerprint

_HANDED_OUT_BYTES = 2**22
_ENTRY_BYTES = 500


class LargeList(UserList[Any], StoredList):
    """Reads values one at a time. A method that needs them all, such as `sort`, loads them into `data`.

    A value that is changed in place is kept, as a list would keep it. It is no subclass of `list`, because
    C code would read the empty list underneath.
    """

    def __init__(self, pages: Pages) -> None:
        self.pages = pages
        self._handed_out: dict[int, tuple[Any, bytes]] = {}
        """The values given out that could still be changed, each with the bytes that it was read from."""
        self._changed: dict[int, Any] = {}
        self._room = _HANDED_OUT_BYTES
        self._lock = threading.RLock()

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """For `isinstance`, by which pandas and most others know a list. It also builds what `+` gives."""
        return list

    @cached_property
    def data(self) -> list[Any]:  # type: ignore[override]
        held = {index: value for index, (value, _) in self._handed_out.items()} | self._changed
        return [held.get(index, value) for index, value in enumerate(self.pages)]

    def _in_memory(self) -> list[Any]:
        return self.data

    @property
    def _is_loaded(self) -> bool:
        return "data" in vars(self)

    @property
    def is_as_stored(self) -> bool:
        with self._lock:
            return not (self._is_loaded or self._changed or any(map(self._has_changed, self._handed_out)))

    def __len__(self) -> int:
        return len(self.data if self._is_loaded else self.pages)

    def __iter__(self) -> Iterator[Any]:
        index = 0
        while index < len(self):
            yield self.data[index] if self._is_loaded else self._item(index)
            index += 1

    def __contains__(self, value: object) -> bool:
        return any(each is value or each == value for each in self)

    def __getitem__(self, index: Any) -> Any:
        if self._is_loaded:
            return self.data[index]
        try:
            at = range(len(self))[index]
        except IndexError:
            raise IndexError("list index out of range") from None
        return list(map(self._item, at)) if isinstance(at, range) else self._item(at)

    def copy(self) -> Any:
        return list(self)

    __copy__ = copy

    def __reduce_ex__(self, protocol: Any) -> Any:
        return list, (), None, iter(self)

    def _item(self, index: int) -> Any:
        with self._lock:
            if index in self._changed:
                return self._changed[index]
            if index in self._handed_out:
                value, data = self._handed_out[index]
            elif type(value := self.pages.decode(data := self.pages.data_at(index))) in IMMUTABLE:
                return value
            self._handed_out[index] = value, data
            self._room -= len(data) + _ENTRY_BYTES
            if self._room < 0:
                self._forget_unchanged()
            return value

    def _forget_unchanged(self) -> None:
        """Drops the values that nothing else refers to any more, unless they were changed."""
        unheld = _references((object(), b""))
        for index in [index for index, pair in self._handed_out.items() if _references(pair) <= unheld]:
            if self._has_changed(index):
                self._changed[index] = self._handed_out[index][0]
            del self._handed_out[index]
        self._room = max(
            _HANDED_OUT_BYTES, sum(len(data) + _ENTRY_BYTES for _, data in self._handed_out.values())
        )

    def _has_changed(self, index: int) -> bool:
        value, data = self._handed_out[index]
        with suppress(Exception):  # The same bytes settle it at little cost, and others say nothing.
            is_plain = data[:1] == pickle.PROTO
            if data == (pickle.dumps(value, data[1]) if is_plain else encode(serialization.serialize(value))):
                return False
        return fingerprint(value) != fingerprint(self.pages.decode(data))


def _references(pair: tuple[Any, bytes]) -> int:
    return sys.getrefcount(pair[0])


def by_link(thing: Any) -> Any:
    """A pickling hook: a map's results that are unchanged are saved as a link, and not copied."""
    if type(thing) is not LargeList and issubclass(type(thing), StoredList):
        return (serialization.link, ("rows", thing._layout)) if thing._files is None else None
    is_saved = type(thing) is LargeList and thing.is_as_stored
    return (serialization.link, ("results", *thing.pages.address)) if is_saved else None
