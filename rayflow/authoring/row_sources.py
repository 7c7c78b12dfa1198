"""The items of a map that workers read as rows, with no Python object for each."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from rayflow.authoring import rows
from rayflow.authoring.copies import is_a
from rayflow.authoring.parquet import Parquet
from rayflow.authoring.parquet_files import ParquetFiles
from rayflow.authoring.results import STRETCH, Layout, Results, types_of
from rayflow.authoring.rows import Form, Indices, Rows
from rayflow.authoring.serialization import as_arrow

RowSource = ParquetFiles | Results
"""Each has `_stretches` that become chunks, `_take` for rows, and the `_failures` of an earlier map."""

_PART_BYTES = 2**25


def source_of(items: Any) -> RowSource | None:
    if isinstance(items, Parquet):
        return ParquetFiles.listed(items.uri, items.columns)
    return items if isinstance(items, Results) else None


def table_of(items: Any) -> Rows | None:
    """None for items that Arrow would not give back the same."""
    if isinstance(items, pa.Table | pa.RecordBatch):
        return Rows(pa.table(items), Form.TABLE)
    if is_a(items, "pandas", "DataFrame"):
        # As a list of dicts it would lose its index, which is worse than a column of lists turned to arrays.
        with suppress(pa.ArrowException, TypeError, ValueError):
            if as_arrow(items) is not None or not rows.has_plain_index(items):
                return Rows(pa.Table.from_pandas(items, preserve_index=True), Form.FRAME)
        return None
    is_array = isinstance(items, np.ndarray) and items.ndim and items.dtype.kind in "biufmM"
    return rows.encode(items) if is_array or isinstance(items, pa.Array | pa.ChunkedArray) else None


def stored(table: Rows, save: Callable[[pa.Buffer], str]) -> Layout:
    """Writes a table in parts. `save` returns the key of each."""
    size = len(table.table)
    step = max(1, min(STRETCH, _PART_BYTES * size // max(1, table.table.nbytes)))

    def parts() -> Iterator[tuple[str, str, Indices]]:
        for start in range(0, size, step):
            indices = np.arange(start, min(start + step, size))
            yield save(table.take(indices).to_parquet()), types_of(table), indices

    return Layout.of(size, parts(), ())
