"""Arrow and Parquet as the ledger and the chunk files use them."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

LABELS = pa.map_(pa.string(), pa.string())
REPEATED_TEXT = pa.dictionary(pa.int32(), pa.string())
FORMAT = {b"rayflow.format": b"1"}


def texts(values: Sequence[str | None]) -> pa.Array:
    try:
        return pa.array(values, pa.string())
    except UnicodeEncodeError:  # File names that are not UTF-8 come as lone surrogates.
        return pa.array([value and _utf8(value) for value in values], pa.string())


def label_maps(values: Sequence[Mapping[str, str] | None]) -> pa.Array:
    try:
        return pa.array(values, LABELS)
    except UnicodeEncodeError:
        pairs = [[(_utf8(k), _utf8(v)) for k, v in value.items()] if value else None for value in values]
        return pa.array(pairs, LABELS)


def _utf8(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def repeated(text: str | None, count: int) -> pa.Array:
    if text is None:
        return pa.nulls(count, REPEATED_TEXT)
    return pa.DictionaryArray.from_arrays(np.zeros(count, np.int32), texts([text]))


def to_parquet(table: pa.Table) -> bytes:
    # Ids and times rise in small steps, and results rarely repeat: a dictionary would only cost time there.
    rising = [f.name for f in table.schema if pa.types.is_integer(f.type) or pa.types.is_timestamp(f.type)]
    sink = pa.BufferOutputStream()
    pq.write_table(
        table.replace_schema_metadata(FORMAT),
        sink,
        compression="zstd",
        use_dictionary=[field.name for field in table.schema if field.type == REPEATED_TEXT],
        column_encoding=dict.fromkeys(rising, "DELTA_BINARY_PACKED"),
        write_statistics=False,
    )
    return bytes(sink.getvalue())


def read_parquet(data: bytes, columns: Sequence[str] | None = None) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(data)).read(columns, use_threads=False)


def to_stream(table: pa.Table) -> bytes:
    """For a table's way from one process to another."""
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue().to_pybytes())


def read_stream(data: bytes) -> pa.Table:
    return pa.ipc.open_stream(data).read_all()
