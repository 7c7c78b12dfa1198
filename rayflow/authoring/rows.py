"""A batch's items or results as an Arrow table, and the way back to the types that they came in."""

import dataclasses
import io
from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from enum import StrEnum
from types import NoneType
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.parquet as pq

from rayflow.authoring import unpickling
from rayflow.authoring.copies import copy_of, is_a
from rayflow.authoring.pickling import ValuePickler
from rayflow.authoring.serialization import writable
from rayflow.model.errors import InputError

Indices = npt.NDArray[np.intp]

VALUE = "value"
"""The one column of results that are not tables."""
_FORM, _SCHEMA = b"rayflow.form", b"rayflow.schema"
_UNNAMED_INDEX = "__index_level_"


class Form(StrEnum):
    TABLE = "Table"
    FRAME = "DataFrame"
    ARRAY = "ndarray"
    LIST = "list"
    RECORDS = "records"
    """A list of dicts, kept as a table."""
    PICKLES = "pickles"
    """A list of values that Arrow would not give back the same."""


LISTS = (Form.LIST, Form.RECORDS, Form.PICKLES)


class Rows(NamedTuple):
    table: pa.Table
    form: Form

    def take(self, indices: Indices) -> "Rows":
        """`indices` rise."""
        if not len(indices) or indices[-1] - indices[0] == len(indices) - 1:
            return Rows(self.table.slice(indices[0] if len(indices) else 0, len(indices)), self.form)
        return Rows(self.table.take(_column(indices)), self.form)

    def to(self, form: Form) -> Any:
        """Shares no memory that can be written to."""
        if self.form is Form.PICKLES:
            return convert([unpickling.loads(each) for each in self.table[VALUE].to_pylist()], form)
        if self.form is Form.LIST and form is Form.LIST:
            return self.table[VALUE].to_pylist()
        table = self._columns_for(form)
        if form is Form.TABLE:
            return table
        if form is Form.FRAME:
            return _to_frame(table)
        if form is Form.ARRAY:
            columns = [_to_numpy(column.combine_chunks()) for column in table.columns]
            return columns[0] if len(columns) == 1 else np.column_stack(columns)
        return list(self.to(Form.ARRAY)) if self.form is Form.ARRAY else table.to_pylist()

    def _columns_for(self, form: Form) -> pa.Table:
        table = self.table
        if self.form is Form.LIST and pa.types.is_struct(kind := table.schema[0].type):  # Dicts, and None.
            return table.flatten().rename_columns([each.name for each in kind])
        if self.form is not Form.FRAME or form is Form.FRAME:
            return table
        if form is Form.ARRAY:
            index = table.schema.pandas_metadata["index_columns"]
            return table.drop_columns([name for name in index if isinstance(name, str)])
        unnamed = [each for each in table.schema if each.name.startswith(_UNNAMED_INDEX)]
        return table.drop_columns(
            [e.name for e in unnamed if form is Form.LIST or pa.types.is_integer(e.type)]
        )

    def to_parquet(self) -> pa.Buffer:
        """Types that Parquet would not give back go into it as one cell of Arrow's own format."""
        with suppress(pa.ArrowException, OSError):
            if (described := self.table.schema.to_string(show_schema_metadata=False)) not in _fits_parquet:
                sample = Rows(self.table.slice(0, 1), self.form)
                _fits_parquet[described] = False
                is_same = Rows.from_parquet(sample._as_columns()).table.schema == self.table.schema
                _fits_parquet[described] = is_same and "ordered=1" not in described
            if _fits_parquet[described]:
                return self._as_columns()
        with pa.ipc.new_stream(sink := pa.BufferOutputStream(), self.table.schema) as writer:
            writer.write_table(self.table)
        cell = pa.array([sink.getvalue().to_pybytes()], pa.large_binary())
        return parquet_file(pa.table({VALUE: cell}, metadata={_FORM: self.form.encode()}))

    def _as_columns(self) -> pa.Buffer:
        own = {_FORM: self.form.encode(), _SCHEMA: b64encode(self.table.schema.serialize())}
        # Ids mostly rise in small steps. Published files do without this encoding, which old readers lack.
        whole = [each.name for each in self.table.schema if pa.types.is_integer(each.type)]
        encodings = dict.fromkeys(whole, "DELTA_BINARY_PACKED")
        return parquet_file(self.table.replace_schema_metadata(own), column_encoding=encodings)

    @classmethod
    def from_parquet(cls, data: Any) -> "Rows":
        table = pq.ParquetFile(pa.BufferReader(data)).read(use_threads=False)
        own = table.schema.metadata
        form = Form(own[_FORM].decode())
        if _SCHEMA not in own:
            return cls(pa.ipc.open_stream(table[VALUE][0].as_py()).read_all(), form)
        # Parquet has no times in seconds, among other types.
        return cls(table.cast(pa.ipc.read_schema(pa.py_buffer(b64decode(own[_SCHEMA])))), form)


_fits_parquet: dict[str, bool] = {}


def _to_frame(table: pa.Table) -> Any:
    import pandas as pd

    exact = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
    return writable(
        table.to_pandas(types_mapper=exact.get if any(map(_would_be_rounded, table.columns)) else None)
    )


def parquet_file(table: pa.Table, **options: Any) -> pa.Buffer:
    texts = [
        each.name for each in table.schema if not (pa.types.is_primitive(each.type) or each.type.num_fields)
    ]
    sink = pa.BufferOutputStream()
    pq.write_table(
        table, sink, use_dictionary=texts, write_statistics=False, write_batch_size=2**14, **options
    )
    return sink.getvalue()


def part_of(given: Rows | Sequence[Any], indices: Indices, form: Form | None) -> Any:
    """A copy of some items in that form. With none, in the form that they have."""
    if isinstance(given, Rows):
        return given.take(indices).to(form or (Form.LIST if given.form in LISTS else given.form))
    return convert([copy_of(given[index]) for index in indices.tolist()], form or Form.LIST)


def convert(items: list[Any], form: Form) -> Any:
    if form is Form.ARRAY:
        return np.array(items)
    if form not in (Form.TABLE, Form.FRAME):
        return items
    records = [vars_of(each) for each in items]
    are_records = set(map(type, records)) != {NoneType} and all(isinstance(e, dict | None) for e in records)
    records = [each or {} for each in records] if are_records else records
    if form is Form.FRAME:
        import pandas as pd

        return pd.DataFrame(records if are_records else {VALUE: items})
    return pa.Table.from_struct_array(pa.array(records)) if are_records else pa.table({VALUE: records})


def has_plain_index(frame: Any) -> bool:
    index = frame.index
    return bool(
        type(index).__name__ == "RangeIndex" and (index.start, index.step, index.name) == (0, 1, None)
    )


def _would_be_rounded(column: pa.Array | pa.ChunkedArray) -> bool:
    """Whole numbers with nulls among them become floats in pandas and NumPy."""
    if not (pa.types.is_integer(column.type) and 0 < column.null_count < len(column)):
        return False
    import pyarrow.compute as pc

    return bool(max(map(abs, pc.min_max(column).as_py().values())) > 2**53)


def vars_of(item: Any) -> Any:
    return dataclasses.asdict(item) if dataclasses.is_dataclass(item) and not isinstance(item, type) else item


def encode(value: Any) -> Rows:
    """Takes a copy, since a function may fill the same buffer in its next call."""
    if isinstance(value, pa.Table | pa.RecordBatch):
        return Rows(pa.Table.from_arrays(list(map(_column, value.columns)), schema=value.schema), Form.TABLE)
    if is_a(value, "pandas", "DataFrame"):
        # Unnamed whole numbers only count a batch's rows, and any other index is data.
        is_count = value.index.names == [None] and value.index.dtype.kind == "i"
        frame = value.reset_index(drop=True).copy() if is_count else value.copy()
        for at, dtype in enumerate(frame.dtypes):
            # Arrow takes such categories as those of `pd.cut`, and cannot give them back.
            if dtype.name == "category" and dtype.categories.dtype.name.startswith(("interval", "period")):
                frame.isetitem(at, frame.iloc[:, at].array.astype(dtype.categories.dtype))
        return Rows(
            pa.Table.from_pandas(frame, preserve_index=None if is_count else True, nthreads=1), Form.FRAME
        )
    if isinstance(value, np.ndarray) and hasattr(value, "mask"):
        return _encode_list(value.tolist())
    if isinstance(value, Mapping):
        return Rows(pa.table({name: _column(each) for name, each in value.items()}), Form.TABLE)
    if isinstance(value, pa.Array | pa.ChunkedArray) or is_a(value, "pandas", "Series"):
        return Rows(pa.table({VALUE: _column(value)}), Form.LIST)
    if hasattr(value, "__array__") and (array := np.asarray(value)).ndim:
        if array.dtype.kind in "biufmMSU":
            return Rows(pa.table({VALUE: _column(array)}), Form.ARRAY)
        return _encode_list(list(array))
    if isinstance(value, list | tuple | range | Iterator):
        return _encode_list(list(value))
    raise WrongResultError(f"returned {value!r:.60}, where a table, a DataFrame, an array or a list is due")


class WrongResultError(InputError):
    """A fault of the function, which no row is to blame for."""


def _encode_list(items: list[Any]) -> Rows:
    kinds = set(map(type, items))
    if kinds == {np.ndarray} and len({(each.shape, each.dtype) for each in items}) == 1 and items[0].ndim:
        return encode(np.stack(items))
    if not any(kind.__module__ == "numpy" for kind in kinds):
        with suppress(pa.ArrowException, TypeError, ValueError, OverflowError):
            array = pa.array(items)
            # Equality would take 1.0 for 1, and an OrderedDict for a dict.
            if repr(array.to_pylist()) == repr(items) and "struct<>" not in str(array.type):
                if kinds == {dict}:
                    return Rows(pa.Table.from_struct_array(array), Form.RECORDS)
                return Rows(pa.table({VALUE: array}), Form.LIST)
    return Rows(pa.table({VALUE: pa.array(map(_pickled, items), pa.large_binary())}), Form.PICKLES)


def _pickled(value: Any) -> bytes:
    ValuePickler(file := io.BytesIO()).dump(value)
    return file.getvalue()


def _column(values: Any) -> pa.Array:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        chunks = getattr(values, "chunks", [values])
        return pa.concat_arrays(chunks) if chunks else values
    if not isinstance(values, np.ndarray):
        return pa.concat_arrays([pa.array(values)])
    flat = values.flatten()
    if flat.dtype.kind in "iuf" and flat.dtype.isnative:  # `pa.array` would import pandas.
        array = pa.Array.from_buffers(pa.from_numpy_dtype(flat.dtype), len(flat), [None, pa.py_buffer(flat)])
    else:
        array = pa.array(flat)
    for width in reversed(values.shape[1:]):
        array = pa.FixedSizeListArray.from_arrays(array, width)
    return array


def _to_numpy(array: pa.Array) -> npt.NDArray[Any]:
    if pa.types.is_fixed_size_list(array.type) and not array.null_count:
        inner = _to_numpy(array.flatten())
        return inner.reshape(len(array), array.type.list_size, *inner.shape[1:])
    if (pa.types.is_integer(array.type) or pa.types.is_floating(array.type)) and not array.null_count:
        return np.from_dlpack(array).copy()
    if _would_be_rounded(array):
        return np.array(array.to_pylist(), object)
    values: npt.NDArray[Any] = array.to_numpy(zero_copy_only=False, writable=True)
    is_list = pa.types.is_list(array.type) or pa.types.is_large_list(array.type)
    if is_list and not array.null_count and len(set(map(len, values))) == 1:
        return np.stack(list(values))
    return values


def joined(pieces: Sequence[tuple[Indices, Rows]]) -> Iterator[tuple[Indices, Rows]]:
    """Joins the pieces that have the same types, each in the order of its indices."""
    groups: list[list[tuple[Indices, Rows]]] = []
    for indices, rows in pieces:
        for group in groups:
            if (first := group[0][1]).form is rows.form and first.table.schema.equals(rows.table.schema):
                group.append((indices, rows))
                break
        else:
            groups.append([(indices, rows)])
    for group in groups:
        indices = np.concatenate([each for each, _ in group])
        table = pa.concat_tables([rows.table for _, rows in group])
        if (indices[1:] < indices[:-1]).any():
            order = np.argsort(indices)
            indices, table = indices[order], table.take(_column(order))
        yield indices, Rows(table, group[0][1].form)
