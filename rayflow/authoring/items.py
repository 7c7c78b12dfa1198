"""The items of whatever is given to a `map`."""

import sys
from collections import deque
from collections.abc import Iterable, Iterator, MappingView, Set
from itertools import chain, islice
from typing import Any, cast

from rayflow import limits
from rayflow.authoring.copies import copy_of
from rayflow.model.errors import InputError

_ROWS_AT_ONCE = 2048
_FEW = 1000
"""Items for which it is not worth reading the settings."""


def check_items(items: Any, taker: str) -> None:
    # An Arrow table has no `__iter__`.
    if isinstance(items, str | bytes) or not (isinstance(items, Iterable) or hasattr(items, "__getitem__")):
        raise InputError(f"{taker} takes a list or another iterable, not {items!r:.60}")


def each_item(items: Any) -> Iterator[Any]:
    """Those of a DataFrame or an Arrow table are its rows, as dicts."""
    check_items(items, "map")
    pandas, pa = sys.modules.get("pandas"), sys.modules.get("pyarrow")
    if pandas and isinstance(items, pandas.DataFrame):
        return chain.from_iterable(items.iloc[at].to_dict("records") for at in _slices(len(items)))
    if pa and isinstance(items, pa.Table | pa.RecordBatch | pa.Array | pa.ChunkedArray):
        return chain.from_iterable(items[at].to_pylist() for at in _slices(len(items)))
    # A generator may change what it has yielded, as one does that fills the same list for each page.
    return iter(items) if is_in_memory(items) else map(copy_of, cast(Iterable[Any], items))


def listed(items: Any, step: str) -> list[Any]:
    """The items of an iterator that a workflow's body gives to a `map`."""
    rest = each_item(items)
    found = list(islice(rest, _FEW))
    if len(found) == _FEW:
        found += islice(rest, max(0, (most := limits.current().body_items) + 1 - _FEW))
        if len(found) > most:
            problem = f"{step}.map is given more than {{}} items by the workflow's body, which holds them all"
            raise InputError(limits.exceeded("body_items", problem))
    return found


def is_in_memory(items: Any) -> bool:
    """Whether all its items exist already, so that taking one cannot change another."""
    library = type(items).__module__.partition(".")[0]
    is_table = library in ("numpy", "pandas", "pyarrow") and hasattr(items, "__len__")
    return is_table or isinstance(items, list | tuple | range | Set | dict | MappingView | deque)


def _slices(size: int) -> Iterator[slice]:
    return (slice(start, start + _ROWS_AT_ONCE) for start in range(0, size, _ROWS_AT_ONCE))
