"""A batch's items or results as an Arrow table, and the way back to the types that they came in."""

import dataclasses
import io
import sys
from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.parquet as pq

from rayflow.authoring import unpickling
from rayflow.authoring.copies import copy_of
from rayflow.authoring.pickling import ValuePickler
from rayflow.authoring.serialization import writable
from rayflow.model.errors import InputError

Indices = npt.NDArray[np.intp]

VALUE = "value"
"""The one column of results that are not tables."""
_FORM, _SCHEMA = b"rayflow.form", b"rayflow.schema"


class Form(StrEnum):
    TABLE = "Table"
    FRAME = "DataFrame"
    ARRAY = "ndarray"
    LIST = "list"
    PICKLES = "pickles"
    """A list of values that Arrow would not give back the same."""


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
        if form is Form.TABLE:
            return self.table
        if form is Form.FRAME:
            return writable(self.table.to_pandas())
        if form is Form.ARRAY:
            columns = [_to_numpy(column.combine_chunks()) for column in self.table.columns]
            return columns[0] if len(columns) == 1 else np.column_stack(columns)
        if self.form is Form.ARRAY:
            return list(self.to(Form.ARRAY))
        return (self.table[VALUE] if self.form is Form.LIST else self.table).to_pylist()

    def to_parquet(self) -> pa.Buffer:
        own = {_FORM: self.form.encode(), _SCHEMA: b64encode(self.table.schema.serialize())}
        return parquet_file(self.table.replace_schema_metadata(own))

    @classmethod
    def from_parquet(cls, data: Any) -> "Rows":
        table = pq.ParquetFile(pa.BufferReader(data)).read(use_threads=False)
        own = table.schema.metadata
        # Parquet has no times in seconds, among other types.
        schema = pa.ipc.read_schema(pa.py_buffer(b64decode(own[_SCHEMA])))
        return cls(table.cast(schema), Form(own[_FORM].decode()))


def parquet_file(table: pa.Table) -> pa.Buffer:
    texts = [
        each.name for each in table.schema if not (pa.types.is_primitive(each.type) or each.type.num_fields)
    ]
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, use_dictionary=texts, write_statistics=False, write_batch_size=2**14)
    return sink.getvalue()


def part_of(given: Rows | Sequence[Any], indices: Indices, form: Form | None) -> Any:
    """A copy of some items in that form. With none, in the form that they have."""
    if isinstance(given, Rows):
        return given.take(indices).to(form or (Form.LIST if given.form is Form.PICKLES else given.form))
    return convert([copy_of(given[index]) for index in indices.tolist()], form or Form.LIST)


def convert(items: list[Any], form: Form) -> Any:
    if form is Form.ARRAY:
        return np.array(items)
    if form not in (Form.TABLE, Form.FRAME):
        return items
    records = [vars_of(each) for each in items]
    are_records = all(isinstance(each, dict) for each in records)
    if form is Form.FRAME:
        import pandas as pd

        return pd.DataFrame(records if are_records else {VALUE: items})
    return pa.Table.from_struct_array(pa.array(records)) if are_records else pa.table({VALUE: records})


def vars_of(item: Any) -> Any:
    return dataclasses.asdict(item) if dataclasses.is_dataclass(item) and not isinstance(item, type) else item


def encode(value: Any) -> Rows:
    """Takes a copy, since a function may fill the same buffer in its next call."""
    pandas = sys.modules.get("pandas")
    if isinstance(value, pa.Table | pa.RecordBatch):
        return Rows(pa.Table.from_arrays(list(map(_column, value.columns)), schema=value.schema), Form.TABLE)
    if pandas and isinstance(value, pandas.DataFrame):
        table = pa.Table.from_pandas(value.copy(), preserve_index=any(value.index.names), nthreads=1)
        return Rows(table, Form.FRAME)
    if isinstance(value, Mapping):
        return Rows(pa.table({name: _column(each) for name, each in value.items()}), Form.TABLE)
    if isinstance(value, pa.Array | pa.ChunkedArray) or (pandas and isinstance(value, pandas.Series)):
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
                    return Rows(pa.Table.from_struct_array(array), Form.TABLE)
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
