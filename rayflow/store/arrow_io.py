"""Arrow and Parquet as the ledger and the chunk files use them.

`pa.array`, `pa.scalar` and `to_numpy` import pandas, which costs each fresh worker a third of a second and
50 MB, and so does a Python value given to a compute function. Arrays are made from their buffers instead.
"""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.parquet as pq

LABELS = pa.map_(pa.string(), pa.string())
REPEATED_TEXT = pa.dictionary(pa.int32(), pa.string())
MOMENT = pa.timestamp("us", "UTC")
FORMAT = {b"rayflow.format": b"1"}
_GROUP_ROWS = 65_536


def numbers(values: npt.NDArray[Any], kind: pa.DataType | None = None) -> pa.Array:
    buffers = [None, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(kind or pa.from_numpy_dtype(values.dtype), len(values), buffers)


def numpy_of(column: pa.Array | pa.ChunkedArray) -> npt.NDArray[Any]:
    """Converts a column of numbers without nulls, or of booleans, where null becomes false."""
    if not len(column):
        return np.zeros(0, np.bool_ if column.type == pa.bool_() else np.int64)
    array = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    if array.type != pa.bool_():
        return np.from_dlpack(array)
    bits = [np.frombuffer(buffer, np.uint8) for buffer in array.buffers() if buffer is not None]
    flags = [np.unpackbits(each, count=array.offset + len(array), bitorder="little") for each in bits]
    return np.asarray(flags[0] & flags[-1]).view(np.bool_)[array.offset :]


def take(table: pa.Table, rows: npt.NDArray[np.intp]) -> pa.Table:
    return table.take(numbers(rows))


def keep(table: pa.Table, is_kept: npt.NDArray[np.bool_]) -> pa.Table:
    bits = pa.py_buffer(np.packbits(is_kept, bitorder="little"))
    return table.filter(pa.Array.from_buffers(pa.bool_(), len(is_kept), [None, bits]))


def texts(values: Sequence[str | None]) -> pa.Array:
    present: Any = values
    validity = None
    try:
        joined = "".join(present)
    except TypeError:
        if values.count(None) == len(values):
            return pa.nulls(len(values), pa.string())
        validity, present = _validity(values), [value or "" for value in values]
        joined = "".join(present)
    if joined.isascii():
        data = joined.encode()
    else:  # File names that are not UTF-8 come as lone surrogates.
        data = b"".join(present := [value.encode(errors="backslashreplace") for value in present])
    buffers = [validity, pa.py_buffer(_offsets(present)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_string(), len(values), buffers).cast(pa.string())


def sparse_bytes(values: Sequence[bytes], rows: npt.NDArray[np.intp], size: int) -> pa.Array:
    """A column of `size` rows that has `values` at `rows`, and null elsewhere."""
    lengths, is_set = np.zeros(size + 1, np.int64), np.zeros(size, np.bool_)
    lengths[rows + 1], is_set[rows] = list(map(len, values)), True
    buffers = (np.packbits(is_set, bitorder="little"), np.cumsum(lengths), b"".join(values))
    return pa.Array.from_buffers(pa.large_binary(), size, list(map(pa.py_buffer, buffers)))


def label_maps(values: Sequence[Mapping[str, str] | None]) -> pa.Array:
    present = [value or {} for value in values]
    keys, items = chain.from_iterable(present), chain.from_iterable(each.values() for each in present)
    entries = pa.StructArray.from_arrays(
        [texts(list(keys)), texts(list(items))], fields=[LABELS.key_field, LABELS.item_field]
    )
    buffers = [_validity(values), pa.py_buffer(_offsets(present).astype(np.int32))]
    return pa.Array.from_buffers(LABELS, len(values), buffers, children=[entries])


def _validity(values: Sequence[object]) -> pa.Buffer:
    return pa.py_buffer(np.packbits([value is not None for value in values], bitorder="little"))


def _offsets(values: Sequence[Any]) -> npt.NDArray[np.int64]:
    return np.fromiter(chain([0], map(len, values)), np.int64, len(values) + 1).cumsum()


def repeated(text: str | None, count: int) -> pa.Array:
    if text is None:
        return pa.nulls(count, REPEATED_TEXT)
    return pa.DictionaryArray.from_arrays(numbers(np.zeros(count, np.int32)), texts([text]))


def to_parquet(table: pa.Table) -> bytes:
    # Ids and times rise in small steps, and results rarely repeat: a dictionary would only cost time there.
    rising = [f.name for f in table.schema if pa.types.is_integer(f.type) or pa.types.is_timestamp(f.type)]
    # Marking each row of a column as present would take a quarter of the time.
    fields = [field.with_nullable(table[field.name].null_count > 0) for field in table.schema]
    sink = pa.BufferOutputStream()
    pq.write_table(
        pa.table(table.columns, schema=pa.schema(fields, FORMAT)),
        sink,
        compression="zstd",
        use_dictionary=[field.name for field in table.schema if field.type == REPEATED_TEXT],
        column_encoding=dict.fromkeys(rising, "DELTA_BINARY_PACKED"),
        write_statistics=False,
        write_batch_size=_GROUP_ROWS,
        row_group_size=_GROUP_ROWS,
    )
    return bytes(sink.getvalue().to_pybytes())


def read_as_written(data: bytes, columns: Sequence[str] | None = None) -> pa.Table:
    """For users' files, whose schema is theirs."""
    return pq.ParquetFile(pa.BufferReader(data)).read(columns, use_threads=False)


def read_parquet(data: bytes, columns: Sequence[str] | None = None) -> pa.Table:
    """For the files of `to_parquet`. Every column is nullable, so that several files have one schema."""
    table = read_as_written(data, columns)
    return pa.table(table.columns, table.column_names) if table.num_columns else table


def to_stream(table: pa.Table) -> bytes:
    """Serialises a table for another process. Compressing costs less than the copies that Ray would make."""
    sink, options = pa.BufferOutputStream(), pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue().to_pybytes())


def read_stream(data: bytes) -> pa.Table:
    return pa.ipc.open_stream(data, options=pa.ipc.IpcReadOptions(use_threads=False)).read_all()
