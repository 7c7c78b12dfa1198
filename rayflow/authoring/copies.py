"""Copies of users' values within one process: as deep as a pickle, with code and mocks left as they are."""

import copy
import dataclasses
import gc
import io
import pickle
import sys
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache, cached_property
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

IMMUTABLE = frozenset(
    {int, float, bool, complex, str, bytes, range, type(None), date, datetime, time, timedelta, Decimal}
)
_FLAT = IMMUTABLE | {type}
"""An instance refers to its class."""
_RECORD_MARKS = ("__dataclass_fields__", "__attrs_attrs__", "__pydantic_fields__")


class Uncopied:
    """A base for what stands for something else, and so keeps its identity."""

    __slots__ = ()


@dataclasses.dataclass(frozen=True, slots=True)
class FrozenValue:
    """A value as it was at one moment."""

    pickled: bytes
    kept: list[Any]
    """The objects in it that are not copied."""

    @classmethod
    def of(cls, value: Any) -> "FrozenValue":
        try:
            return _Pickler(is_wary=False).snapshot(value)
        except Exception:
            try:
                return _Pickler(is_wary=True).snapshot(value)
            except RecursionError:
                return cls(_Pickler(is_wary=False).snapshot(Uncopied()).pickled, [value])

    def copy(self, change: Callable[[Any], Any] | None = None) -> Any:
        """`change` gives what takes the place of each kept object."""
        unpickler = _Unpickler(io.BytesIO(self.pickled))
        unpickler.kept = list(map(change, self.kept)) if change else self.kept
        return unpickler.load()


def copy_of(value: Any) -> Any:
    kind: Any = type(value)
    if kind in IMMUTABLE:
        return value
    # A record of plain fields is the usual item of a large map, and a pickle would double what it costs.
    if (shallow := _shallow_copier(kind)) and _FLAT.issuperset(map(type, gc.get_referents(value))):
        return shallow(value)
    return FrozenValue.of(value).copy()


@cache
def _shallow_copier(kind: Any) -> Callable[[Any], Any] | None:
    if kind in (list, dict, set):
        copier: Callable[[Any], Any] = kind.copy
        return copier
    if not (issubclass(kind, tuple) or dataclasses.is_dataclass(kind)):
        return None
    return (lambda value: value) if issubclass(kind, tuple) or kind.__dataclass_params__.frozen else copy.copy


def is_data(value: Any) -> bool:
    """Whether it is a container or a record that can be changed, and not an object with behaviour."""
    if issubclass(type(value), tuple):
        return any(map(is_data, value))
    names = (("numpy", "ndarray"), ("pandas", "DataFrame"), ("pandas", "Series"), ("collections", "deque"))
    others = [getattr(sys.modules.get(module), name, list) for module, name in names]
    kind = type(value)
    if issubclass(kind, (list, dict, set, bytearray, SimpleNamespace, *others)):
        return True
    return any(hasattr(kind, mark) for mark in _RECORD_MARKS) and not _has_methods(kind)


def _has_methods(kind: type) -> bool:
    """A record with methods may be a model that loads itself on first use."""
    bases = (base for base in kind.__mro__[:-1] if base.__module__.partition(".")[0] != "pydantic")
    own = (each for base in bases for name, each in vars(base).items() if name[:2] != "__")
    return any(isinstance(each, FunctionType | property | cached_property) for each in own)


def _kept(number: int) -> Any:
    raise pickle.UnpicklingError("only a snapshot can read its own pickle")


class _Pickler(pickle.Pickler):
    def __init__(self, *, is_wary: bool) -> None:
        """A wary one keeps each object that cannot be pickled, such as a client that holds a socket."""
        self._file, self._is_wary = io.BytesIO(), is_wary
        self._kept: list[Any] = []
        super().__init__(self._file, pickle.HIGHEST_PROTOCOL)

    def snapshot(self, value: Any) -> FrozenValue:
        self.dump(value)
        return FrozenValue(self._file.getvalue(), self._kept)

    def reducer_override(self, thing: Any) -> Any:
        if thing is _kept or not (_has_identity(thing) or (self._is_wary and not _can_pickle(thing))):
            return NotImplemented
        self._kept.append(thing)
        return _kept, (len(self._kept) - 1,)


def _has_identity(thing: Any) -> bool:
    mock = getattr(sys.modules.get("unittest.mock"), "NonCallableMock", Uncopied)
    return issubclass(type(thing), type | FunctionType | ModuleType | Uncopied | mock)


def _can_pickle(thing: Any) -> bool:
    try:
        _Pickler(is_wary=False).dump(thing)
    except Exception:
        return False
    return True


class _Unpickler(pickle.Unpickler):
    kept: list[Any]

    def find_class(self, module: str, name: str) -> Any:
        is_own = (module, name) == (__name__, _kept.__name__)
        return self.kept.__getitem__ if is_own else super().find_class(module, name)


def is_a(value: Any, module: str, *names: str) -> bool:
    """`isinstance` that imports nothing. Another thread may be half way through importing the module."""
    return any(isinstance(value, getattr(sys.modules.get(module), name, ())) for name in names)
