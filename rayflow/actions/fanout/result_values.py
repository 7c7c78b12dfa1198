"""`each.value`: what a subtask returned, in the ledger's column `value`.

A text is its own value, and has no entry. An integer has a mark, since its text says the rest.
"""

import io
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from rayflow.authoring import unpickling
from rayflow.authoring.context import TaskResult
from rayflow.authoring.pickling import ValuePickler
from rayflow.authoring.references import describe
from rayflow.model.errors import InputError
from rayflow.store.arrow_io import numbers, sparse_bytes, texts

INTEGER, _NOT_KEPT = b"i", b"?"
_BYTES_PER_CHARACTER = 16
"""How much larger than the limit on its text a value may be."""


def entry_of(value: Any, result_limit: int) -> bytes | None:
    """One that cannot be kept fails no subtask, since most jobs only read the text."""
    if value is None or type(value) is str:
        return None
    try:
        ValuePickler(file := io.BytesIO()).dump(value)
    except Exception as error:
        return _NOT_KEPT + f"it cannot be pickled ({describe(error):.200})".encode(errors="replace")
    if file.tell() > result_limit * _BYTES_PER_CHARACTER:
        return _NOT_KEPT + f"it takes {file.tell():,} bytes; result_limit raises the limit".encode()
    return file.getvalue()


def columns(results: Sequence[str | int | None], entries: dict[int, bytes]) -> dict[str, pa.Array]:
    """The ledger's `result` and `value`. `entries` is by place in `results`. Empty if all are null."""
    if not entries and results and results[-1] is None and results.count(None) == len(results):
        return {}
    kinds, size = set(map(type, results)), len(results)
    if kinds == {int}:
        marks = [None, pa.py_buffer(np.arange(size + 1)), pa.py_buffer(INTEGER * size)]
        shown = numbers(np.array(results, np.int64)).cast(pa.string())
        return {"result": shown, "value": pa.Array.from_buffers(pa.large_binary(), size, marks)}
    if int in kinds:
        entries = entries | {at: INTEGER for at, each in enumerate(results) if type(each) is int}
        results = [None if each is None else str(each) for each in results]
    places = sorted(entries)
    values = sparse_bytes([entries[at] for at in places], np.array(places, np.intp), size)
    return {"result": texts(results), "value": values}  # type: ignore[arg-type]


class IntegerResult(TaskResult):
    __slots__ = ()

    @property
    def value(self) -> Any:
        return int(self.result or 0)


class _PickledResult(TaskResult):
    entry: bytes

    @cached_property
    def value(self) -> Any:
        if self.entry[:1] == _NOT_KEPT:
            raise InputError(
                f"the value of subtask {self.id} was kept as text only: {self.entry[1:].decode()}"
            )
        return unpickling.loads(self.entry)


IntegerResult.__name__ = _PickledResult.__name__ = TaskResult.__name__  # For `repr`.


def task_result(fields: Sequence[Any], entry: bytes | None) -> TaskResult:
    if not entry:
        return TaskResult(*fields)
    if entry == INTEGER:
        return IntegerResult(*fields)
    result = _PickledResult(*fields)
    result.entry = entry
    return result
