"""Digests of what users' values hold, by which the cache tells whether two calls are the same.

Unlike a fingerprint, a digest takes in every value's class, and is refused where it could miss a difference.
"""

import copyreg
import hashlib
import os
import sys
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from datetime import date
from enum import Enum
from functools import cache, cached_property
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MappingProxyType, MethodType, ModuleType, NoneType
from typing import Any

from rayflow.authoring.arguments import StoredList
from rayflow.authoring.copies import is_a
from rayflow.authoring.decorated import Decorated
from rayflow.authoring.nominal import Nominal
from rayflow.authoring.serialization import to_arrow_file
from rayflow.authoring.setups import Setup

SIZE = 16
"""The bytes of a digest."""

_CODE = (type, FunctionType, ModuleType, Decorated, Nominal, type(os.environ))
_WITHOUT_CONTENTS = (type(threading.Lock()), type(threading.RLock()), threading.local, ContextVar)
_MEMOISED = type(cache(len))
_FLAT = frozenset({int, float, bool, NoneType})
LONGEST_NAME = 1024


class UncacheableError(Exception):
    """Its text says why, and goes to the step's log. The step runs as it would with no cache."""


def digest(data: Any) -> bytes:
    return hashlib.blake2b(data, digest_size=SIZE).digest()


class Contents:
    """Gives each value a token: bytes that only the same contents have, and that begin no other token."""

    def __init__(self, of_code: Callable[[Any], bytes], app_folder: str) -> None:
        """`of_code` gives the token of a function, a class or a module."""
        self._of_code, self._app_folder = of_code, app_folder
        self._known: dict[int, tuple[Any, bytes]] = {}
        """By id. The object is kept alive, so that no other gets its id."""
        self.texts: list[str] = []
        """Those met so far that are short enough to name a file or a variable."""
        self.paths: list[str] = []
        self.names_app = False
        """Whether any has the app's folder in it."""
        self.memoised: list[Any] = []
        """The functions behind `functools.cache` or `lru_cache`."""

    def of(self, value: Any) -> bytes:
        try:
            return self._token(value)
        except UncacheableError:
            raise
        except Exception as error:  # Users' classes take part, through `__reduce__`.
            raise UncacheableError(f"what it is given or uses cannot be compared ({error!r:.200})") from None
        finally:
            self._known.clear()

    def _token(self, value: Any) -> bytes:
        kind = type(value)
        if kind is str:
            return self._of_text(value, self.texts)
        if kind is int:
            return b"i%x;" % value
        if kind in _FLAT or kind is date:
            return b"r%r;" % (value,)
        if kind is bytes:
            return b"b" + digest(value)
        if issubclass(kind, PurePath):
            if kind.__module__.startswith("pathlib"):
                is_real = issubclass(kind, Path)
                return b"pP"[is_real:][:1] + self._of_text(str(value), self.paths if is_real else [])
            self._of_text(str(value), self.texts)
        if issubclass(kind, _CODE):
            return b"c" + self._of_code(value)
        if (known := self._known.get(id(value))) is None:
            self._known[id(value)] = value, b"@%d;" % len(self._known)  # For a part that refers back to it.
            known = self._known[id(value)] = value, b"#" + digest(b"".join(self._parts(value, kind)))
        return known[1]

    def _of_text(self, text: str, noted: list[str]) -> bytes:
        if len(text) <= LONGEST_NAME:
            noted.append(text)
        # The app's folder is another one after every edit.
        tag, text = (b"a", text.replace(self._app_folder, "\0")) if self._app_folder in text else (b"s", text)
        self.names_app |= tag == b"a"
        data = text.encode(errors="surrogatepass")
        return b"%b%d:%b" % (tag, len(data), data)

    def _parts(self, value: Any, kind: type) -> Iterable[bytes]:
        token = self._token
        if kind is list or kind is tuple:
            is_flat = len(value) > 64 and _FLAT.issuperset(map(type, value))
            return [b"[("[kind is tuple :][:1], *([b"=%r" % (value,)] if is_flat else map(token, value))]
        if kind is dict or kind is MappingProxyType:  # Its order counts, since a step can see it.
            return [b"{", *map(token, value), *map(token, value.values())]
        if kind is set or kind is frozenset:
            return [kind.__name__.encode(), *sorted(map(token, value))]
        if issubclass(kind, StoredList):
            return [b"stored", self._of_stored(value)]
        if cells := _cells_of(value):
            # A table's texts are data, and not the names of files.
            return [b"table", token(kind), Contents(self._of_code, self._app_folder).of(cells)]
        if kind is _MEMOISED:
            self.memoised.append(value)
        return [b"object", token(kind), *map(token, _taken_apart(value))]

    def _of_stored(self, results: Any) -> bytes:
        """The results of a map, one at a time, since they may not fit in memory."""
        whole, each = hashlib.blake2b(digest_size=SIZE), Contents(self._of_code, self._app_folder)
        if is_table := hasattr(results, "_layout"):
            results = _rows_of(results)
        else:
            each.texts, each.paths = self.texts, self.paths
        for value in results:
            whole.update(each.of(value))
            if is_table:
                each.texts.clear()
        return whole.digest()


def _rows_of(results: Any) -> Iterator[Any]:
    """All that an `rf.Results` holds, whichever calls its rows came from."""
    from rayflow.authoring.rows import Form

    yield results._layout.failures
    for _, rows in results._pieces(0, len(results)):
        types = f"{rows.form} {rows.table.schema.to_string(show_schema_metadata=False)}"
        values = rows.to(Form.LIST) if rows.form is Form.PICKLES else rows.table.to_pylist()
        yield from ((types, each) for each in values)


def _cells_of(value: Any) -> tuple[Any, ...]:
    """How these lie in memory depends on how they were made, and so would their pickles."""
    np, pd, pa = map(sys.modules.get, ("numpy", "pandas", "pyarrow"))
    kind = type(value)
    if kind is getattr(np, "ndarray", None):
        return repr(value.dtype), value.shape, value.tolist() if value.dtype.hasobject else value.tobytes()
    if kind is getattr(pd, "DataFrame", None):
        return value.columns, value.index, value.attrs, *(_column(each) for _, each in value.items())
    if kind is getattr(pd, "Series", None):
        return value.name, value.index, value.attrs, _column(value)
    if is_a(value, "pandas", "MultiIndex"):
        return list(value.names), list(value.levels), list(value.codes)
    if is_a(value, "pandas", "Index"):
        return value.name, getattr(value, "freqstr", None), _column(value)
    if kind is getattr(pa, "Table", None):
        return (digest(to_arrow_file(value.combine_chunks())),)
    return ()


def _column(column: Any) -> tuple[Any, ...]:
    dtype, array = column.dtype, column.array
    if dtype.name == "category":
        return dtype.categories, dtype.ordered, array.codes
    if is_a(dtype, "numpy", "dtype"):
        return (column.to_numpy(),)
    return repr(dtype), array.asi8 if hasattr(array, "asi8") else column.tolist()


def _taken_apart(value: Any) -> tuple[Any, ...]:
    kind = type(value)
    if kind.__module__.partition(".")[0] == "ray":
        raise UncacheableError(f"it is given or uses Ray's {kind.__name__}, whose contents are elsewhere")
    if kind is CodeType:  # Without its file and its lines, which an edit above it moves.
        counts = value.co_argcount, value.co_posonlyargcount, value.co_kwonlyargcount, value.co_flags
        names = value.co_name, value.co_names, value.co_varnames, value.co_freevars, value.co_cellvars
        return counts, repr(names).encode(), value.co_code, value.co_exceptiontable, value.co_consts
    if kind is MethodType:
        return value.__func__, value.__self__
    if kind is Setup:
        return (value.function,)
    if kind is weakref.ref:
        return (value(),)
    if issubclass(kind, Enum):
        return value.name, value.value
    if issubclass(kind, property):
        return value.fget, value.fset, value.fdel
    if issubclass(kind, staticmethod | classmethod):
        return (value.__func__,)
    if issubclass(kind, cached_property):
        return (value.func,)
    return () if issubclass(kind, _WITHOUT_CONTENTS) else _reduced(value)


def _reduced(value: Any) -> tuple[Any, ...]:
    """What pickle would rebuild it from."""
    reducer = copyreg.dispatch_table.get(type(value))
    try:
        reduced = reducer(value) if reducer else value.__reduce_ex__(4)
    except TypeError:
        if type(value) in (type({}.keys()), type({}.values()), type({}.items())):
            return (list(value),)
        raise UncacheableError(
            f"it is given or uses a {type(value).__name__}, whose contents cannot be compared; "
            "make that in a setup or in the step"
        ) from None
    if isinstance(reduced, str):  # Pickled by its name, as a function behind `functools.cache` is.
        return getattr(value, "__module__", None), reduced.encode(), getattr(value, "__wrapped__", None)
    return *reduced[:3], *(list(items or ()) for items in reduced[3:5])
