"""Digests of users' values, by which a rerun tells whether a call's arguments have changed.

Unlike a pickle, a fingerprint is the same in every process. Stored runs have them, so that of a value which
already had one must not change.
"""

import copyreg
import dataclasses
import hashlib
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any

from rayflow.authoring.arguments import StoredList
from rayflow.authoring.calls import Output
from rayflow.authoring.decorated import Decorated
from rayflow.authoring.serialization import to_arrow_file

Known = dict[int, tuple[Any, str]]
"""By id, each object met so far, which is kept alive so that no other gets its id, and its fingerprint."""

_PLAIN = (str, bytes, int, float, date, timedelta, Decimal, PurePath, range, Enum)


def digest(data: Any) -> str:
    return hashlib.blake2b(data, digest_size=8).hexdigest()


def of_call(payload: Any, known: Known) -> str:
    """A step's own name and code play no part, since a rerun is there to take a fix."""
    if isinstance(payload, tuple) and payload and isinstance(called := payload[0], Decorated):
        known[id(called)] = called, type(called).__name__
        if "<locals>" in called.__qualname__ and (held := list(_held_by(called.function))):
            known[id(called)] = called, fingerprint(held, known)
    return fingerprint((payload,), known)


def of_classes(known: Known) -> str:
    """`Debit(5)` and `Credit(5)` have one fingerprint, and so have `[5]` and `(5,)`."""
    return digest(repr(sorted({type(value).__name__ for value, _ in known.values()})).encode())


def fingerprint(value: Any, known: Known | None = None) -> str:
    if isinstance(value, _PLAIN):
        return f"{type(value).__name__} {value!s}"
    if value is None:
        return "NoneType"
    known = {} if known is None else known
    if isinstance(value, Output):
        return f"<{value._call.name} {fingerprint(value._path, known)}>"
    if id(value) not in known:
        known[id(value)] = value, "itself"
        known[id(value)] = value, _of_parts(_parts_of(value), known, isinstance(value, set | frozenset))
    return known[id(value)][1]


def _of_parts(parts: Iterable[Any], known: Known, is_unordered: bool) -> str:
    each = [fingerprint(part, known) for part in parts]
    return digest(repr(sorted(each) if is_unordered else each).encode())


def _parts_of(value: Any) -> Iterable[Any]:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return ((each.name, getattr(value, each.name, None)) for each in dataclasses.fields(value))
    if isinstance(value, dict | list | tuple | set | frozenset):
        return value.items() if isinstance(value, dict) else value
    if isinstance(value, FunctionType) and "<" in value.__qualname__:  # Its name does not tell it apart.
        return value.__qualname__, value.__code__, *_held_by(value)
    if issubclass(type(value), StoredList):  # Its layout names the files, which never change.
        return [value._layout]
    if isinstance(value, CodeType):
        return value.co_code, value.co_consts, value.co_names
    if isinstance(value, type | FunctionType | ModuleType | Decorated):
        return [getattr(value, "__qualname__", value.__name__)]
    return _parts_of_table(value) or _parts_of_object(value)


def _held_by(function: Any) -> Iterator[Any]:
    """What a function that was defined inside another has from there."""
    for cell in getattr(function, "__closure__", None) or ():
        with suppress(ValueError):  # Its variable is not assigned yet.
            yield cell.cell_contents
    yield from getattr(function, "__defaults__", None) or ()
    yield from (getattr(function, "__kwdefaults__", None) or {}).values()


def _parts_of_table(value: Any) -> tuple[Any, ...]:
    """How these lie in memory depends on how they were made, and so would their pickles."""
    np, pd, pa = map(sys.modules.get, ("numpy", "pandas", "pyarrow"))
    if np and type(value) is np.ndarray:
        return (
            str(value.dtype),
            value.shape,
            value.tolist() if value.dtype.hasobject else digest(value.tobytes()),
        )
    if pd and isinstance(value, pd.DataFrame):
        return value.columns, value.index, value.attrs, *(_cells(each) for _, each in value.items())
    if pd and isinstance(value, pd.Series):
        return value.name, value.index, _cells(value)
    if pd and isinstance(value, pd.Index):
        return list(value.names), _cells(value)
    if pa and isinstance(value, pa.Table):
        return (digest(to_arrow_file(value.combine_chunks())),)
    return ()


def _cells(column: Any) -> tuple[Any, ...]:
    import pandas as pd

    # Pandas hashes objects as their text, in which 1 is "1".
    with suppress(TypeError, ValueError, NotImplementedError):
        if column.dtype != object:
            return repr(column.dtype), pd.util.hash_pandas_object(column, index=False).to_numpy()
    return repr(column.dtype), column.tolist()


def _parts_of_object(value: Any) -> tuple[Any, ...]:
    """What pickle would rebuild it from."""
    reducer = copyreg.dispatch_table.get(type(value))
    try:
        reduced = reducer(value) if reducer else value.__reduce_ex__(4)
    except TypeError:  # Only cloudpickle can take it apart, as a dict's keys or a weak set.
        return type(value), list(value) if isinstance(value, Iterable) and iter(value) is not value else None
    if isinstance(reduced, str):
        return (reduced,)
    return *reduced[:3], *(list(items or ()) for items in reduced[3:5])
