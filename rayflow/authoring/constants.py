"""Takes the large parts out of a call's pickle, so that what many calls are given is stored once."""

import dataclasses
import sys
from collections.abc import Callable, Iterable
from enum import Enum
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

from rayflow.authoring import serialization
from rayflow.authoring.calls import FailureOf, Output
from rayflow.authoring.copies import IMMUTABLE
from rayflow.authoring.fingerprints import digest

_LARGE = 2048
_DEPTH = 4
"""From a call: its arguments' tuple or dict, each argument, and two levels inside it."""
_FEW = 32


@dataclasses.dataclass(frozen=True, slots=True)
class Split:
    data: bytes
    constants: dict[str, bytes]
    """By digest. The pickles name them so."""
    sources: list[tuple[Any, str]]
    """The object that each was made from."""


def split(payload: Any, notice: Callable[[Any], Any]) -> Split:
    whole = Split(serialization.to_bytes(serialization.serialize(payload, notice)), {}, [])
    if len(whole.data) <= _LARGE:
        return whole
    splitter = _Splitter(notice)
    data, objects = splitter.pickled(payload, _DEPTH)
    # An object that two parts share would arrive as two.
    shared = (each for part in splitter.parts for each in part.values() if _is_shared(each, objects))
    return whole if any(True for _ in shared) else Split(data, splitter.constants, splitter.sources)


def _is_shared(thing: Any, seen: dict[int, Any]) -> bool:
    if type(thing) in IMMUTABLE or _has_no_state(thing):
        return False
    was_seen, seen[id(thing)] = id(thing) in seen, thing
    return was_seen


def _has_no_state(thing: Any) -> bool:
    """A tuple's parts are looked at by themselves."""
    kinds = (tuple, frozenset, type, FunctionType, BuiltinFunctionType, ModuleType, CodeType, Enum)
    dtype = getattr(sys.modules.get("numpy"), "dtype", tuple)
    return issubclass(type(thing), (*kinds, Output, FailureOf, dtype))


class _Splitter:
    def __init__(self, notice: Callable[[Any], Any]) -> None:
        self._notice = notice
        self.constants: dict[str, bytes] = {}
        self.sources: list[tuple[Any, str]] = []
        self.parts: list[dict[int, Any]] = []
        """For each constant, the objects in it by id."""

    def pickled(self, value: Any, depth: int) -> tuple[bytes, dict[int, Any]]:
        """With a link in the place of each large part. Also gives the other objects in it, by id."""
        links: dict[int, str] = {}
        for part in _parts_of(value) if depth else ():
            known = len(self.parts)
            data, objects = self.pickled(part, depth - 1)
            if len(data) > _LARGE or len(self.parts) > known:
                links[id(part)] = name = digest(data)
                self.constants[name] = data
                self.sources.append((part, name))
                self.parts.append(objects)
        serialized, objects = serialization.serialize_with_constants(value, self._notice, links)
        return serialization.to_bytes(serialized), objects


def _parts_of(value: Any) -> Iterable[Any]:
    if type(value) in (tuple, list, dict) and len(value) <= _FEW:
        return value.values() if type(value) is dict else value
    is_record = dataclasses.is_dataclass(value) and not isinstance(value, type)
    if is_record and not {"__getstate__", "__reduce__", "__reduce_ex__"} & _own_methods(type(value)):
        return [getattr(value, each.name, None) for each in dataclasses.fields(value)]
    return ()


def _own_methods(kind: type) -> set[str]:
    """One that pickles itself may leave out a field that cannot be pickled."""
    methods = (each for base in kind.__mro__[:-1] for each in vars(base).items())
    return {name for name, method in methods if getattr(method, "__module__", "") != "dataclasses"}
