"""Groups subtasks' errors by cause.

Within one shape of error, a part that takes only a few values tells causes apart, as a status code does. One
that takes many, such as an order's number, is marked as varying.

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

from rayflow.queries import error_shapes
from rayflow.queries.error_shapes import Numbers, Pieces, encoded
from rayflow.queries.subtask_filter import CAUSE_ID
from rayflow.store.arrow_io import keep, numbers, numpy_of, take, texts

_BETWEEN = "\0"
_FEW = 8
"""The most values that a part can take and still tell causes apart."""
_MOST_OF_A_SHAPE = 12
"""The most causes with one shape. Beyond that, the part with the most values is marked too."""
_MOST_TALLIED = 256
"""The most shapes that one file's tally keeps, and the most groups for each."""


class Shape(NamedTuple):
    name: str
    """That of the subtasks."""
    text: str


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
    errors, error_of = encoded(table["error"])
    names, name_of = encoded(table["name"].cast(pa.string()))
    pieces = error_shapes.parts_of(errors)
    exact, exact_of = encoded(error_shapes.shapes_of(pieces))
    shapes, wider_of = encoded(error_shapes.without_varying_words(exact))
    shape_of = wider_of[exact_of]
    kinds = name_of * len(shapes) + shape_of[error_of]
    order = np.argsort(kinds, kind="stable")
    _, starts, sizes = np.unique(kinds[order], return_index=True, return_counts=True)
    found = {}
    for at in np.argsort(-sizes, kind="stable")[:_MOST_TALLIED]:
        rows = order[starts[at] : starts[at] + sizes[at]]
        shape = Shape(names[name_of[rows[0]]].as_py(), shapes[shape_of[error_of[rows[0]]]].as_py())
        found[shape] = _tally_shape(table, rows, error_of[rows], pieces)
    return found


def _tally_shape(table: pa.Table, rows: Numbers, errors: Numbers, pieces: Pieces) -> ShapeTally:
    distinct, firsts, counts = np.unique(errors, return_index=True, return_counts=True)
    parts = [encoded(values) for values in pieces.matches_in(distinct)]
    varying, group_of = 0, np.zeros(len(distinct), np.int64)
    for at in sorted(range(len(parts)), key=lambda at: len(parts[at][0])):
        values, value_of = parts[at]
        if len(values) > _FEW:
            varying |= 1 << at
        elif len(values) > 1:
            kinds, finer = np.unique(group_of * _FEW + value_of, return_inverse=True)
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
    entries = [entry for of_file in tallies for entry in of_file.items()]
    if not entries:
        return []
    known = list({shape.text for shape, _ in entries})
    wider = dict(zip(known, error_shapes.without_varying_words(texts(known)).to_pylist(), strict=True))
    by_shape: dict[Shape, list[ShapeTally]] = {}
    for shape, each in entries:
        by_shape.setdefault(Shape(shape.name, wider[shape.text]), []).append(each)
    found = [cause for shape, each in by_shape.items() for cause in _causes_of(action, shape, each)]
    return sorted(found, key=lambda cause: (-cause.group.count, cause.group.first_id))


def _causes_of(action: str, shape: Shape, tallies: Sequence[ShapeTally]) -> Iterator[Cause]:
    varying = 0
    for each in tallies:
        varying |= each.varying
    groups = _added((entry for each in tallies for entry in each.groups.items()), varying)
    sizes = [len(set(values)) for values in zip(*groups, strict=True)]
    for at in sorted(range(len(sizes)), key=lambda at: (-sizes[at], -at)):
        if sizes[at] <= _FEW and len(groups) <= _MOST_OF_A_SHAPE:
            break
        groups = _added(groups.items(), varying := varying | 1 << at)
    words = error_shapes.words_left_out(shape.text)
    what_varies = f"-{varying:x}-{words:x}" if words else f"-{varying:x}" if varying else ""
    for values, group in groups.items():
        cause_id = _digest(action, *shape, error_shapes.joined_values(values)) + what_varies
        text = group.error if group.is_uniform else error_shapes.filled(shape.text, values)
        yield Cause(cause_id, shape.name, text, group)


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
    varying, words = (int(parsed[name] or "0", 16) for name in ("parts", "words"))
    errors, error_of = encoded(table["error"])
    names, name_of = encoded(table["name"].cast(pa.string()))
    pieces = error_shapes.parts_of(errors)
    shapes = error_shapes.without_words(error_shapes.shapes_of(pieces), words)
    values = error_shapes.values_of(pieces, varying)
    patterns, pattern_of = encoded(pc.binary_join_element_wise(shapes, values, texts([_BETWEEN])[0]))
    kinds, kind_of = np.unique(name_of * len(patterns) + pattern_of[error_of], return_inverse=True)
    name_texts, pattern_texts = names.to_pylist(), patterns.to_pylist()
    pairs = (divmod(kind, len(patterns)) for kind in kinds.tolist())
    is_wanted = [
        _digest(action, name_texts[name], pattern_texts[at]) == parsed["digest"] for name, at in pairs
    ]
    fits[np.flatnonzero(fits)] = np.array(is_wanted)[kind_of]
    return fits


def _digest(*parts: str) -> str:
    return hashlib.blake2b(_BETWEEN.join(parts).encode(errors="replace"), digest_size=5).hexdigest()
