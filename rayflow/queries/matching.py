"""Which rows of a table of subtasks fit a `Selection`."""

from collections.abc import Callable

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from rayflow.model.secret_masking import Masker
from rayflow.queries.masked_tables import masked
from rayflow.queries.selection import Selection
from rayflow.store.arrow_io import LABELS, keep, numpy_of, texts

Flags = npt.NDArray[np.bool_]

SEARCHED = ("task", "result", "error", "log")


def deciding_columns(wanted: Selection) -> list[str]:
    deciding = {
        "id": wanted.id is not None,
        "status": wanted.status,
        "name": wanted.name is not None,
        "labels": wanted.labels or wanted.search,
        **dict.fromkeys(SEARCHED, wanted.search),
    }
    return [name for name, decides in deciding.items() if decides]


def matches(table: pa.Table, wanted: Selection, masker: Masker) -> Flags:
    """By the text as it is shown, so that a guess at a secret cannot be confirmed."""
    asked = "".join([wanted.search or "", wanted.name or "", *wanted.labels, *wanted.labels.values()])
    if "*" in asked:
        return _matches(masked(table, masker), wanted)
    # Masking only adds asterisks, so no other rows can fit, and these are mostly few.
    fits = _matches(table, wanted)
    if asked and fits.any():
        candidates = table if fits.all() else keep(table, fits)
        if (shown := masked(candidates, masker)) is not candidates:
            fits[np.flatnonzero(fits)] = _matches(shown, wanted)
    return fits


def _matches(table: pa.Table, wanted: Selection) -> Flags:
    fits = np.ones(len(table), np.bool_)
    if wanted.id is not None:
        fits &= numpy_of(table["id"]) == wanted.id
    for column, value in {"status": wanted.status, "name": wanted.name}.items():
        if value is not None:
            fits &= _equals(table[column], value)
    for name, value in wanted.labels.items():
        fits &= _has_label(table, name, value)
    if text := wanted.search:
        found = _by_label(table, lambda _, items: contains(items, text))
        for column in SEARCHED:
            found |= contains(table[column], text)
        fits &= found
    return fits


def contains(column: pa.Array | pa.ChunkedArray, text: str) -> Flags:
    """One search through all of a column's bytes is many times quicker than one for each row."""
    text = texts([text])[0].as_py()  # As it would have been stored.
    chunks = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
    if any((data := chunk.buffers()[2]) and text.encode() in data.to_pybytes() for chunk in chunks):
        return numpy_of(pc.match_substring(column, text))
    return np.zeros(len(column), np.bool_)


def _equals(column: pa.Array | pa.ChunkedArray, text: str) -> Flags:
    return numpy_of(pc.is_in(column, texts([text])))


def _has_label(table: pa.Table, name: str, value: str) -> Flags:
    return _by_label(table, lambda keys, items: _equals(keys, name) & _equals(items, value))


def _by_label(table: pa.Table, test: Callable[[pa.Array, pa.Array], Flags]) -> Flags:
    """Which rows have a label that passes."""
    found = np.zeros(len(table), np.bool_)
    if table["labels"].null_count < len(table):
        entry = pa.struct([LABELS.key_field, LABELS.item_field])
        labels = table["labels"].combine_chunks().cast(pa.list_(entry))
        found[numpy_of(pc.list_parent_indices(labels))[test(*pc.list_flatten(labels).flatten())]] = True
    return found
