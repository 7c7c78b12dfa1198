"""Subtask records as a Parquet or CSV file."""

import json
from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from rayflow.model.errors import InputError
from rayflow.queries.subtasks import SCHEMA
from rayflow.store.arrow_io import texts

_FORMULA = r"^\s*[=+@-]|^[\t\r]"
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_LABELS = SCHEMA.get_field_index("labels")


def write(tables: Iterable[pa.Table], path: Path) -> int:
    """Returns the number of rows written. An existing file is replaced only once the new one is complete."""
    if path.suffix.lower() not in (".parquet", ".csv"):
        raise InputError(f"{path} must end in .parquet or .csv")
    if not path.parent.is_dir():
        raise InputError(f"there is no folder {path.parent}")
    if path.is_dir():
        raise InputError(f"{path} is a folder")
    is_csv, count = path.suffix.lower() == ".csv", 0
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            if is_csv:
                writer = pyarrow.csv.CSVWriter(file, _for_spreadsheet(SCHEMA.empty_table()).schema)
            else:
                writer = pq.ParquetWriter(file, SCHEMA, compression="zstd")
            with writer:
                for table in tables:
                    writer.write_table(_for_spreadsheet(table) if is_csv else table)
                    count += len(table)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    return count


def _for_spreadsheet(table: pa.Table) -> pa.Table:
    labels = pa.nulls(len(table), pa.string())
    if table["labels"].null_count < len(table):
        pairs = table["labels"].to_pylist()
        labels = texts([json.dumps(dict(each), ensure_ascii=False) if each else None for each in pairs])
    table = table.set_column(_LABELS, "labels", labels)
    columns = [_kept_as_text(column) if column.type == pa.string() else column for column in table.columns]
    return pa.table(columns, names=table.column_names)


def _kept_as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A spreadsheet would run a cell that starts like a formula. An apostrophe before it prevents that."""
    is_formula = pc.and_not(
        pc.match_substring_regex(column, _FORMULA), pc.match_substring_regex(column, _NUMBER)
    )
    return pc.if_else(is_formula, pc.binary_join_element_wise("'", column, ""), column)
