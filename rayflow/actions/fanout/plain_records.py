"""Dataclass instances of one class that hold only immutable values, kept as one list of those values.

Copying, pickling and printing each instance would cost several times what its subtask does. This is only for
classes that leave pickling to Python's defaults, so the instances come back as from their own pickles.
"""

import copyreg
import dataclasses
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from functools import lru_cache
from inspect import getattr_static, isdatadescriptor
from itertools import repeat
from types import MemberDescriptorType
from typing import Any

from rayflow.actions.fanout import record_previews
from rayflow.authoring.copies import IMMUTABLE

_LEFT_TO_OBJECT = ("__new__", "__reduce__", "__reduce_ex__", "__getattribute__")
_ABSENT = ("__getnewargs__", "__getnewargs_ex__", "__getattr__", "__del__")
_STATE_HOOKS = ("__getstate__", "__setstate__")


class PlainRecords:
    def __init__(self, kind: type, names: list[str]) -> None:
        self._kind, self._names = kind, names
        self._values: list[Any] = []
        """Those of the first instance, then of the second, and so on."""

    @classmethod
    def like(cls, item: Any) -> "PlainRecords | None":
        """An empty one for instances with this item's class and attributes, if they can be kept so."""
        kind = type(item)
        if not (dataclasses.is_dataclass(kind) and _is_plain(kind)):
            return None
        names = list(vars(item) if kind.__dictoffset__ else _slots(kind))
        return cls(kind, names) if names and _can_set(kind, names) else None

    def take_from(self, items: Iterable[Any]) -> list[Any]:
        """Takes items up to the first that does not fit, and returns that one in a list.

        Each is read before the next is asked for, since a generator may go on to change it.
        """
        take = _take_from_dicts if self._kind.__dictoffset__ else _take_from_slots
        misfit = take(items, self._kind, self._names, self._values)
        del self._values[len(self) * len(self._names) :]
        return misfit

    def __len__(self) -> int:
        return len(self._values) // len(self._names)

    def __iter__(self) -> Iterator[Any]:
        return iter(rebuilt(self._kind, self._names, self._values))

    def __reduce__(self) -> Any:
        """It is unpickled as a list of the instances."""
        return rebuilt, (self._kind, self._names, self._values)

    def previews(self) -> record_previews.RecordPreviews | None:
        """None unless an instance's `str` shows every attribute, as dataclasses have it."""
        names = self._names
        if _shown_fields(self._kind) != names:
            return None
        columns = {name: self._values[at :: len(names)] for at, name in enumerate(names)}
        return record_previews.of(self._kind.__qualname__, columns)


def _take_from_dicts(items: Iterable[Any], kind: type, names: list[str], values: list[Any]) -> list[Any]:
    """Written for speed: a view of the values or an `enumerate` would be one more object for each item."""
    width = len(names)
    for item in items:
        if type(item) is not kind or len(state := item.__dict__) != width:
            return [item]
        at = 0
        for name in state:
            if name != names[at] or type(value := state[name]) not in IMMUTABLE:
                return [item]
            values.append(value)
            at += 1  # noqa: SIM113
    return []


def _take_from_slots(items: Iterable[Any], kind: type, names: list[str], values: list[Any]) -> list[Any]:
    for item in items:
        if type(item) is not kind:
            return [item]
        for name in names:
            if type(value := getattr(item, name, dataclasses.MISSING)) not in IMMUTABLE:
                return [item]
            values.append(value)
    return []


def rebuilt(kind: Any, names: list[str], values: list[Any]) -> list[Any]:
    """Stored pickles name this function."""
    names, width = list(map(sys.intern, names)), len(names)
    items = list(map(kind.__new__, repeat(kind, len(values) // width)))
    if _is_plain(kind) and _can_set(kind, names):
        assign = setattr if kind.__setattr__ is object.__setattr__ else object.__setattr__
        for at, name in enumerate(names):
            deque(map(assign, items, repeat(name), values[at::width]), maxlen=0)
        return items
    # A rerun's code has changed the class, or it has come by value, which leaves it without its slots.
    slots = _slots(kind)
    for number, item in enumerate(items):
        _restore(item, dict(zip(names, values[number * width : (number + 1) * width], strict=True)), slots)
    return items


def _restore(item: Any, state: dict[str, Any], slots: list[str]) -> None:
    """Sets an instance's attributes as pickle would, which has a form of state for each kind of dataclass."""
    kind = type(item)
    if not hasattr(kind, "__setstate__") or _is_from_dataclasses(kind, "__setstate__"):
        for name, value in state.items():
            if name in slots:
                object.__setattr__(item, name, value)
            else:
                vars(item)[name] = value
    elif _is_from_dataclasses(kind, "__getstate__"):
        item.__setstate__(list(state.values()))
    else:
        item.__setstate__((None, state) if slots else state)


def _is_from_dataclasses(kind: type, method: str) -> bool:
    return getattr(getattr(kind, method, None), "__module__", "") == "dataclasses"


@lru_cache(64)
def _is_plain(kind: Any) -> bool:
    """Whether pickle would store the attributes of an instance, and set them again, with no code of users."""
    if (
        kind in copyreg.dispatch_table
        or any(getattr(kind, name) is not getattr(object, name) for name in _LEFT_TO_OBJECT)
        or any(hasattr(kind, name) for name in _ABSENT)
    ):
        return False
    has_hooks = kind.__getstate__ is not object.__getstate__ or hasattr(kind, "__setstate__")
    if kind.__dictoffset__:
        return not (has_hooks or _slots(kind))
    if sorted(_slots(kind)) != sorted(field.name for field in dataclasses.fields(kind)):
        return False
    if has_hooks:  # A frozen one gets both from dataclasses.
        return all(_is_from_dataclasses(kind, name) for name in _STATE_HOOKS)
    return kind.__setattr__ is object.__setattr__


def _slots(kind: type) -> list[str]:
    members = (each for base in reversed(kind.__mro__[:-1]) for each in vars(base).values())
    found = {each.__name__ for each in members if type(each) is MemberDescriptorType}
    fields = [name for name in getattr(kind, "__dataclass_fields__", ()) if name in found]
    return [*fields, *found.difference(fields)]


def _can_set(kind: type, names: list[str]) -> bool:
    """Whether no property or the like stands between these names and an instance's values."""
    if not all(type(name) is str for name in names):
        return False
    found = [getattr_static(kind, name, None) for name in names]
    if kind.__dictoffset__:
        return not any(map(isdatadescriptor, found))
    return all(type(each) is MemberDescriptorType for each in found)


def _shown_fields(kind: Any) -> list[str] | None:
    """The fields in an instance's `str`, if that is the `repr` that dataclasses wrote."""
    owner: Any = next(base for base in kind.__mro__ if "__repr__" in vars(base))
    code = getattr(getattr(owner.__repr__, "__wrapped__", None), "__code__", None)
    is_written = code and code.co_qualname.startswith("__create_fn__.")
    if not (is_written and kind.__str__ is object.__str__ and "__dataclass_fields__" in vars(owner)):
        return None
    return [field.name for field in dataclasses.fields(owner) if field.repr]
