"""Groups subtasks' errors by cause.

An error is split into fixed text and parts that could vary: numbers, ids, paths and quoted text. Errors with
the same fixed text have one shape. Within a shape, a part that takes only a few values tells causes apart, as
a status code does. One that takes many, such as an order's number, is shown as `MARK`.

Each file of a ledger is tallied by itself, and tallies are then added up.
"""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from rayflow.queries.subtask_filter import CAUSE_ID
from rayflow.store.arrow_io import keep, numbers, numpy_of, take, texts

MARK = "<*>"
FEW = 8
"""The most values that a part can take and still tell causes apart."""
_MOST_OF_A_SHAPE = 12
"""The most causes with one shape. Beyond that, the part with the most values is marked too."""
_MOST_TALLIED = 256
"""The most shapes that one file's tally keeps, and the most groups for each."""

_LETTER = r"\w[:^ascii:]"
_PART = (
    r"""(?:\B|\bb)(?:'[^'\n]*'|"[^"\n]*")\B"""
    rf"|[{_LETTER}.~%+-]*[\d/@](?:[{_LETTER}.~%+@/-]*[{_LETTER}/])?"
)
_CUT = "\x1f"
_CUT_TEXT, _NO_TEXT = texts([_CUT, ""])

Numbers = npt.NDArray[np.int64]


class Shape(NamedTuple):
    name: str
    """That of the subtasks."""
    text: str
    """The fixed pieces, with two cuts in the place of each part."""


@dataclass(frozen=True, slots=True)
class Group:
    """Some failed subtasks, and the first of them."""

    count: int
    first_id: int
    task: str | None
    error: str
    is_uniform: bool = True
    """Whether all have that very error."""

    def __add__(self, other: "Group") -> "Group":
        is_uniform = self.is_uniform and other.is_uniform and self.error == other.error
        first = min(self, other, key=lambda each: each.first_id)
        return replace(first, count=self.count + other.count, is_uniform=is_uniform)


@dataclass(frozen=True, slots=True)
class ShapeTally:
    varying: int
    """A bit for each part that has too many values."""
    groups: Mapping[tuple[str, ...], Group]
    """By the values of the parts. One that varies is empty."""


Tally = Mapping[Shape, ShapeTally]


@dataclass(frozen=True, slots=True)
class Cause:
    id: str
    name: str
    text: str
    group: Group


def tally(table: pa.Table) -> Tally:
    """`table` has the columns `id`, `name`, `task` and `error`. Rows with no error are left out."""
    if not len(table := keep(table, numpy_of(table["error"].is_valid()))):
        return {}
    table = take(table, np.argsort(numpy_of(table["id"])))
    errors, error_of = _encoded(table["error"])
    names, name_of = _encoded(table["name"].cast(pa.string()))
    pieces = _Pieces(errors)
    shapes, shape_of = _encoded(pieces.joined(pieces.is_part))
    kinds = name_of * len(shapes) + shape_of[error_of]
    order = np.argsort(kinds, kind="stable")
    _, starts, sizes = np.unique(kinds[order], return_index=True, return_counts=True)
    found = {}
    for at in np.argsort(-sizes, kind="stable")[:_MOST_TALLIED]:
        rows = order[starts[at] : starts[at] + sizes[at]]
        shape = Shape(names[name_of[rows[0]]].as_py(), shapes[shape_of[error_of[rows[0]]]].as_py())
        found[shape] = _tally_shape(table, rows, error_of[rows], pieces)
    return found


def _tally_shape(table: pa.Table, rows: Numbers, errors: Numbers, pieces: "_Pieces") -> ShapeTally:
    distinct, firsts, counts = np.unique(errors, return_index=True, return_counts=True)
    parts = [_encoded(values) for values in pieces.parts_of(distinct)]
    varying, group_of = 0, np.zeros(len(distinct), np.int64)
    for at in sorted(range(len(parts)), key=lambda at: len(parts[at][0])):
        values, value_of = parts[at]
        if len(values) > FEW:
            varying |= 1 << at
        elif len(values) > 1:
            kinds, finer = np.unique(group_of * FEW + value_of, return_inverse=True)
            if len(kinds) > _MOST_TALLIED:
                varying |= 1 << at
            else:
                group_of = finer
    groups = {}
    for number in range(group_of.max() + 1):
        members = np.flatnonzero(group_of == number)
        first = members[firsts[members].argmin()]
        key = tuple(values[value_of[first]].as_py() for values, value_of in parts)
        subtask, task, error = (table[name][rows[firsts[first]]].as_py() for name in ("id", "task", "error"))
        count, is_uniform = int(counts[members].sum()), len(members) == 1
        groups[_without(key, varying)] = Group(count, subtask, task, error, is_uniform)
    return ShapeTally(varying, groups)


def tally_of(name: str, group: Group) -> Tally:
    """For subtasks that have no rows, and one error."""
    columns = {
        "id": numbers(np.array([group.first_id])),
        "name": texts([name]),
        "error": texts([group.error]),
    }
    ((shape, found),) = tally(pa.table({**columns, "task": texts([None])})).items()
    return {shape: replace(found, groups=dict.fromkeys(found.groups, group))}


def causes(action: str, tallies: Iterable[Tally]) -> list[Cause]:
    """Commonest first."""
    by_shape: dict[Shape, list[ShapeTally]] = {}
    for shape, each in (entry for of_file in tallies for entry in of_file.items()):
        by_shape.setdefault(shape, []).append(each)
    found = [cause for shape, each in by_shape.items() for cause in _causes_of(action, shape, each)]
    return sorted(found, key=lambda cause: (-cause.group.count, cause.group.first_id))


def _causes_of(action: str, shape: Shape, tallies: Sequence[ShapeTally]) -> Iterator[Cause]:
    varying = 0
    for each in tallies:
        varying |= each.varying
    groups = _added((entry for each in tallies for entry in each.groups.items()), varying)
    sizes = [len(set(values)) for values in zip(*groups, strict=True)]
    for at in sorted(range(len(sizes)), key=lambda at: (-sizes[at], -at)):
        if sizes[at] <= FEW and len(groups) <= _MOST_OF_A_SHAPE:
            break
        groups = _added(groups.items(), varying := varying | 1 << at)
    for values, group in groups.items():
        pieces = shape.text.split(_CUT)
        pieces[1::2] = values
        cause_id = _digest(action, shape.name, _CUT.join(pieces)) + (f"-{varying:x}" if varying else "")
        pieces[1::2] = (value or MARK for value in values)
        yield Cause(cause_id, shape.name, group.error if group.is_uniform else "".join(pieces), group)


def _added(groups: Iterable[tuple[tuple[str, ...], Group]], varying: int) -> dict[tuple[str, ...], Group]:
    added: dict[tuple[str, ...], Group] = {}
    for values, group in groups:
        key = _without(values, varying)
        added[key] = added[key] + group if key in added else group
    return added


def _without(values: tuple[str, ...], varying: int) -> tuple[str, ...]:
    return tuple("" if varying >> at & 1 else value for at, value in enumerate(values))


def has_cause(action: str, table: pa.Table, cause_id: str) -> npt.NDArray[np.bool_]:
    """Which rows have that cause, by their `name` and `error`.

    The id says which parts vary. So it lists the same errors after later failures have changed the causes.
    """
    fits = numpy_of(table["error"].is_valid())
    if not len(table := keep(table, fits)):
        return fits
    parsed = CAUSE_ID.fullmatch(cause_id)
    assert parsed
    varying = int(parsed["varying"] or "0", 16)
    errors, error_of = _encoded(table["error"])
    names, name_of = _encoded(table["name"].cast(pa.string()))
    pieces = _Pieces(errors)
    places = [2 * at + 1 for at in range(varying.bit_length()) if varying >> at & 1]
    patterns, pattern_of = _encoded(pieces.joined(np.isin(pieces.places, places)))
    kinds, kind_of = np.unique(name_of * len(patterns) + pattern_of[error_of], return_inverse=True)
    name_texts, pattern_texts, wanted = names.to_pylist(), patterns.to_pylist(), cause_id.partition("-")[0]
    pairs = (divmod(kind, len(patterns)) for kind in kinds.tolist())
    is_wanted = [_digest(action, name_texts[name], pattern_texts[at]) == wanted for name, at in pairs]
    fits[np.flatnonzero(fits)] = np.array(is_wanted)[kind_of]
    return fits


def _digest(*parts: str) -> str:
    return hashlib.blake2b("\0".join(parts).encode(errors="replace"), digest_size=5).hexdigest()


class _Pieces:
    """Errors, each cut into its first fixed piece, a part, a fixed piece and so on."""

    def __init__(self, errors: pa.Array) -> None:
        plain = pc.replace_substring(errors, _CUT, " ")
        lists = pc.split_pattern(pc.replace_substring_regex(plain, _PART, rf"{_CUT}\0{_CUT}"), _CUT)
        self._offsets, self._flat = lists.offsets, lists.values
        self._starts = numpy_of(self._offsets).astype(np.int64)
        self.places = np.arange(len(self._flat)) - np.repeat(self._starts[:-1], np.diff(self._starts))
        """Of each piece in its error."""
        self.is_part = self.places % 2 == 1

    def joined(self, is_left_out: npt.NDArray[np.bool_]) -> pa.Array:
        flags = numbers(is_left_out.view(np.uint8)).cast(pa.bool_())
        kept = pc.if_else(flags, _NO_TEXT, self._flat)
        return pc.binary_join(pa.ListArray.from_arrays(self._offsets, kept), _CUT_TEXT)

    def parts_of(self, errors: Numbers) -> Iterator[pa.Array]:
        """For errors of one shape, the values of each part."""
        starts = self._starts[errors]
        for place in range(1, self._starts[errors[0] + 1] - starts[0], 2):
            yield self._flat.take(numbers(starts + place))


def _encoded(column: pa.Array | pa.ChunkedArray) -> tuple[pa.Array, Numbers]:
    """The distinct values, and each row's place among them."""
    array = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    encoded = array.dictionary_encode()
    return encoded.dictionary, numpy_of(encoded.indices).astype(np.int64)
