"""`ctx.task_results`: the ledger, as `reduce` reads it."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, repeat
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rayflow.actions.fanout.result_values import INTEGER, IntegerResult, task_result
from rayflow.authoring.context import TaskResult
from rayflow.model.fanout import FanOutState, Segment
from rayflow.model.status import SubtaskStatus
from rayflow.store import ledger
from rayflow.store.arrow_io import numpy_of
from rayflow.store.storage import Storage

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = ["id", "name", "status", "result", "error", "node"]
_SLICE = 16_384


class LedgerResults:
    def __init__(self, storage: Storage, state: FanOutState, segments: Sequence[Segment]) -> None:
        self._storage, self._state, self._segments = storage, state, segments

    def __len__(self) -> int:
        return self._state.counts.ended

    def __iter__(self) -> Iterator[TaskResult]:
        tables = ledger.in_id_order(self._storage, self._segments, self._state.round, [*_COLUMNS, "value"])
        shaped = (_shaped(table).append_column("value", table["value"]) for table in tables)
        return chain.from_iterable(_task_results(b) for table in shaped for b in table.to_batches(_SLICE))

    def to_arrow(self) -> pa.Table:
        table = pa.concat_tables([_shaped(pa.Table.from_batches([], ledger.SCHEMA)), *self._tables()])
        plain = (f.with_type(pa.string()) if pa.types.is_dictionary(f.type) else f for f in table.schema)
        return table.cast(pa.schema(plain))

    def to_pandas(self) -> "pd.DataFrame":
        frame: pd.DataFrame = self.to_arrow().to_pandas()
        return frame

    def first_failure(self, *, home: str | None = None) -> str:
        """Describes the first failed subtask, with its host unless that is `home`."""
        failing = [segment for segment in self._segments if segment.succeeded < segment.rows]
        columns = [*_COLUMNS, "task", "host"]
        for table in ledger.in_id_order(self._storage, failing, self._state.round, columns):
            for row in table.filter(pc.invert(_succeeded(table)))[:1].to_pylist():
                where = f" on {row['host']}" if row["host"] not in (home, None) else ""
                return f"subtask {row['id']} ({row['name']} {row['task']:.60}){where}: {row['error']}"
        return "one whose record is missing"

    def _tables(self) -> Iterator[pa.Table]:
        return map(_shaped, ledger.in_id_order(self._storage, self._segments, self._state.round, _COLUMNS))


def _succeeded(table: pa.Table) -> pa.ChunkedArray:
    return ledger.has_status(table, SubtaskStatus.SUCCEEDED)


def _shaped(table: pa.Table) -> pa.Table:
    return table.append_column("succeeded", _succeeded(table)).select(TaskResult._fields)


def _task_results(batch: pa.RecordBatch) -> Iterator[TaskResult]:
    *columns, entries = batch.columns
    fields = zip(*map(_values, columns), strict=True)
    kinds = entries.unique()
    if len(kinds) > 1 or kinds[0].as_py() not in (None, INTEGER):
        return map(task_result, fields, entries.to_pylist())
    # The named tuple's own constructor is Python code.
    return map(partial(tuple.__new__, TaskResult if entries.null_count else IntegerResult), fields)


def _values(column: pa.Array) -> Any:
    if column.null_count == len(column):
        return repeat(None, len(column))
    if pa.types.is_dictionary(column.type) and not column.null_count:
        return np.array(column.dictionary.to_pylist(), object)[numpy_of(column.indices)].tolist()
    return (column.cast(pa.string()) if pa.types.is_dictionary(column.type) else column).to_pylist()
