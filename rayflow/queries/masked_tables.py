"""Hides secrets in a table of subtasks."""

import pyarrow as pa
import pyarrow.compute as pc

from rayflow.model.secret_masking import Masker
from rayflow.store.arrow_io import label_maps, numpy_of, texts

_TEXTS = ("task", "result", "error", "traceback", "log")
_SIGNS = (b"://", b"jdbc:oracle", b"callbacks")
_SUSPECT = r"://[^/:@\s]*:[^/\s]*[@?]|jdbc:oracle|callbacks(/|%2F)"
"""Fits every text in which a masker that knows no secret would hide something."""


def masked(table: pa.Table, masker: Masker) -> pa.Table:
    """Of any of the ledger's columns. The same table, if it is plain that there is nothing to hide."""
    hide = masker.text
    for at, name in enumerate(table.column_names):
        column = table[name]
        if column.null_count == len(column):
            continue
        if name == "labels":
            labels = column.combine_chunks()
            if masker.knows_secrets or _is_suspect(pa.chunked_array([labels.keys, labels.items])):
                hidden = [each and {hide(k): hide(v) for k, v in each} for each in labels.to_pylist()]
                table = table.set_column(at, name, label_maps(hidden))
        elif name in (*_TEXTS, "name") and (masker.knows_secrets or (name in _TEXTS and _is_suspect(column))):
            values = column.to_pylist()
            shown = {each: each and hide(each) for each in set(values)}
            table = table.set_column(at, name, texts([shown[each] for each in values]).cast(column.type))
    return table


def _is_suspect(column: pa.ChunkedArray) -> bool:
    """One search through all of a column's bytes is many times quicker than a pattern for each row."""
    buffers = (data.to_pybytes() for chunk in column.chunks if (data := chunk.buffers()[2]))
    has_sign = any(sign in data for data in buffers for sign in _SIGNS)
    return has_sign and bool(numpy_of(pc.match_substring_regex(column, _SUSPECT)).any())
