"""The items of whatever is given to a `map`."""

from collections import deque
from collections.abc import Iterable, Iterator, MappingView, Sequence, Set, Sized
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from typing import Any, cast

from rayflow import limits
from rayflow.authoring.copies import copy_of, is_a
from rayflow.authoring.failure import is_failed_item
from rayflow.model.errors import InputError

_ROWS_AT_ONCE = 2048
_ENDED = object()
_FEW = 1000
"""Items for which it is not worth reading the settings."""


def check_items(items: Any, taker: str) -> None:
    # An Arrow table has no `__iter__`.
    if isinstance(items, str | bytes) or not (isinstance(items, Iterable) or hasattr(items, "__getitem__")):
        raise InputError(f"{taker} takes a list or another iterable, not {items!r:.60}")


def each_item(items: Any) -> Iterator[Any]:
    """Those of a DataFrame or an Arrow table are its rows, as dicts."""
    check_items(items, "map")
    if is_a(items, "pandas", "DataFrame"):
        return chain.from_iterable(items.iloc[at].to_dict("records") for at in _slices(len(items)))
    if is_a(items, "pyarrow", "Table", "RecordBatch", "Array", "ChunkedArray"):
        return chain.from_iterable(items[at].to_pylist() for at in _slices(len(items)))
    # A generator may change what it has yielded, as one does that fills the same list for each page.
    is_safe = is_in_memory(items) or isinstance(items, Zipped)
    return iter(items) if is_safe else map(copy_of, cast(Iterable[Any], items))


@dataclass(frozen=True, slots=True)
class Zipped:
    """The items of `map(a, b)`."""

    lists: tuple[Any, ...]
    passes_failures: bool
    """Whether a pair is failed if one of its values failed in an earlier map."""

    def __iter__(self) -> Iterator[Any]:
        if all(isinstance(each, Sized) for each in self.lists) and len(set(map(len, self.lists))) > 1:
            sizes = " and ".join(f"{len(each):,}" for each in self.lists)
            raise InputError(f"map was given lists of unequal lengths: {sizes}")
        for count, values in enumerate(zip_longest(*map(each_item, self.lists), fillvalue=_ENDED)):
            if any(each is _ENDED for each in values):
                raise InputError(f"map was given lists of unequal lengths: one ends after {count:,} items")
            yield next(filter(is_failed_item, values), values) if self.passes_failures else values


def frozen_items(lists: Sequence[Any], step: str, *, passes_failures: bool) -> Any:
    """The items of a map in a workflow's body, in a form that can be read later, and more than once."""
    kept = [listed(each, step) if isinstance(each, Iterator | MappingView) else each for each in lists]
    return kept[0] if len(kept) == 1 else Zipped(tuple(kept), passes_failures)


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
