"""Hides secrets in a table of subtasks, and searches the masked text."""

from collections.abc import Callable
from functools import partial

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from rayflow.model.secret_masking import Masker
from rayflow.queries.subtask_filter import SubtaskFilter
from rayflow.store.arrow_io import LABELS, keep, label_maps, numpy_of, texts

Flags = npt.NDArray[np.bool_]

_SEARCHED = ("task", "result", "error", "log")
_TEXTS = ("task", "result", "error", "traceback", "log")
_SECRET_HINTS = (b"://", b"jdbc:oracle", b"callbacks")
_MAY_HOLD_SECRET = r"://[^/:@\s]*:[^/\s]*[@?]|jdbc:oracle|callbacks(/|%2F)"
"""Matches every text in which a masker would hide something by its form alone, such as a URL's password."""


def deciding_columns(wanted: SubtaskFilter) -> list[str]:
    """The columns that the filter looks at."""
    deciding = {
        "id": wanted.id is not None,
        "status": wanted.status,
        "name": wanted.name is not None or wanted.cause,
        "labels": wanted.labels or wanted.search,
        **dict.fromkeys(_SEARCHED, wanted.search),
        "error": wanted.search or wanted.cause,
    }
    return [name for name, decides in deciding.items() if decides]


def matches(table: pa.Table, wanted: SubtaskFilter, masker: Masker) -> Flags:
    """Which rows fit. It compares the masked text, so that a search cannot confirm a guess at a secret."""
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


def _matches(table: pa.Table, wanted: SubtaskFilter) -> Flags:
    fits = np.ones(len(table), np.bool_)
    if wanted.id is not None:
        fits &= numpy_of(table["id"]) == wanted.id
    for column, value in {"status": wanted.status, "name": wanted.name}.items():
        if value is not None:
            fits &= _equals(table[column], value)
    for name, value in wanted.labels.items():
        fits &= _by_label(table, partial(_is_label, name, value))
    if text := wanted.search:
        found = _by_label(table, lambda _, items: _contains(items, text))
        for column in _SEARCHED:
            found |= _contains(table[column], text)
        fits &= found
    return fits


def _contains(column: pa.Array | pa.ChunkedArray, text: str) -> Flags:
    text = texts([text])[0].as_py()  # As it would have been stored.
    if _has_bytes(column, text.encode()):
        return numpy_of(pc.match_substring(column, text))
    return np.zeros(len(column), np.bool_)


def _has_bytes(column: pa.Array | pa.ChunkedArray, *needles: bytes) -> bool:
    """One search through all of a column's bytes is many times quicker than a search in each row."""
    chunks = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
    buffers = (data.to_pybytes() for chunk in chunks if (data := chunk.buffers()[2]))
    return any(needle in data for data in buffers for needle in needles)


def _equals(column: pa.Array | pa.ChunkedArray, text: str) -> Flags:
    return numpy_of(pc.is_in(column, texts([text])))


def _is_label(name: str, value: str, keys: pa.Array, items: pa.Array) -> Flags:
    return _equals(keys, name) & _equals(items, value)


def _by_label(table: pa.Table, test: Callable[[pa.Array, pa.Array], Flags]) -> Flags:
    """Which rows have a label whose name and value pass `test`."""
    found = np.zeros(len(table), np.bool_)
    if table["labels"].null_count < len(table):
        entry = pa.struct([LABELS.key_field, LABELS.item_field])
        labels = table["labels"].combine_chunks().cast(pa.list_(entry))
        found[numpy_of(pc.list_parent_indices(labels))[test(*pc.list_flatten(labels).flatten())]] = True
    return found


def masked(table: pa.Table, masker: Masker) -> pa.Table:
    """Hides secrets in any of the ledger's columns. Returns the same table if there is clearly none."""
    hide, maskable = masker.text, (*_TEXTS, "name") if masker.knows_secrets else _TEXTS
    for at, name in enumerate(table.column_names):
        column = table[name]
        if column.null_count == len(column):
            continue
        if name == "labels":
            labels = column.combine_chunks()
            if masker.knows_secrets or _may_hold_secret(pa.chunked_array([labels.keys, labels.items])):
                hidden = [each and {hide(k): hide(v) for k, v in each} for each in labels.to_pylist()]
                table = table.set_column(at, name, label_maps(hidden))
        elif name in maskable and (masker.knows_secrets or _may_hold_secret(column)):
            values = column.to_pylist()
            shown = {each: each and hide(each) for each in set(values)}
            table = table.set_column(at, name, texts([shown[each] for each in values]).cast(column.type))
    return table


def _may_hold_secret(column: pa.ChunkedArray) -> bool:
    has_hint = _has_bytes(column, *_SECRET_HINTS)
    return has_hint and bool(numpy_of(pc.match_substring_regex(column, _MAY_HOLD_SECRET)).any())
