"""A `map` with `batch` in the caller's own process. Its results go through Parquet, as they do in a run."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from rayflow.authoring import keys, row_sources, rows
from rayflow.authoring.arguments import finished
from rayflow.authoring.batch_calls import (
    EveryItemFailsError,
    Splitter,
    arguments_for,
    check_length,
    describe_item,
    form_of,
)
from rayflow.authoring.failure import Failure, is_failed_item
from rayflow.authoring.fingerprints import digest
from rayflow.authoring.items import each_item
from rayflow.authoring.results import Layout, Results, types_of
from rayflow.authoring.rows import Indices, Rows, WrongResultError
from rayflow.model.errors import InputError
from rayflow.model.fanout import row_name
from rayflow.model.options import JobOptions


class _FailedItems(Protocol):
    options: JobOptions

    def add(self, item: str, error: BaseException) -> Failure: ...

    def tolerates(self, more: int, total: int) -> bool: ...


class DirectBatches:
    def __init__(
        self,
        step: Any,
        call: Callable[[Any], Any],
        parameters: Sequence[inspect.Parameter],
        failed: _FailedItems,
    ) -> None:
        self._name, self._call, self._failed = step.__name__, call, failed
        self._forms = [form_of(step.function, each) for each in parameters]
        self._splitter = Splitter()
        self._files: dict[str, bytes] = {}
        self._failures: dict[int, Failure] = {}
        self._total = 0

    def run(self, items: Any, *, passes_failures: bool) -> Results:
        if table := row_sources.table_of(items):
            items = Results(row_sources.stored(table, self._save), dict(self._files))
            self._files.clear()
        if (source := row_sources.source_of(items)) is not None and (passes_failures or not source._failures):
            self._total, self._failures = len(source), dict(source._failures)
            parts = [part for each in self._stretches(source) for part in self._through(*each)]
        else:
            listed = list(each_item(items))
            passed: Mapping[int, Failure] = {
                at: each for at, each in enumerate(listed) if is_failed_item(each)
            }
            self._total, self._failures = len(listed), dict(passed) if passes_failures else {}
            indices = self._unfailed(0, len(listed))
            parts = list(self._through([listed[at] for at in indices], indices, None))
        return Results(Layout.of(self._total, parts, sorted(self._failures.items())), self._files)

    def _stretches(self, source: row_sources.RowSource) -> Iterator[tuple[Any, Indices, tuple[str, int]]]:
        start = 0
        for file, first_row, size in source._stretches():
            indices = self._unfailed(start, size)
            while len(indices):
                given = source._take(indices)
                count = len(given.table if isinstance(given, Rows) else given)
                yield given, indices[:count], (file, first_row - start)
                indices = indices[count:]
            start += size

    def _unfailed(self, start: int, size: int) -> Indices:
        indices = np.arange(start, start + size)
        return indices[~np.isin(indices, list(self._failures))]

    def _through(
        self, given: Rows | list[Any], indices: Indices, origin: tuple[str, int] | None
    ) -> Iterator[tuple[str, str, Indices]]:
        done: list[tuple[Indices, Rows]] = []

        def call(part: Indices) -> BaseException | None:
            try:
                with keys.doing(None):
                    result = rows.encode(finished(self._call(arguments_for(given, part, self._forms))))
                check_length(len(result.table), len(part))
            except WrongResultError as error:
                raise InputError(f"{self._name} {error}") from None
            except (Exception, SystemExit) as error:
                return error
            done.append((indices[part], result))
            return None

        def fail(part: Indices, error: BaseException) -> None:
            index, text = int(indices[part[0]]), describe_item(given, part[0])
            place = f"{row_name(origin[0], origin[1] + index)}: " if origin else ""
            self._failures[index] = self._failed.add(place + text, error)

        size = self._failed.options.batch or 1
        try:
            for start in range(0, len(indices), size):
                self._splitter.run(
                    np.arange(start, min(start + size, len(indices))),
                    call,
                    fail,
                    is_last_try=True,
                    tolerates=lambda more: self._failed.tolerates(more, self._total),
                )
        except EveryItemFailsError as error:
            raise error.cause from None
        return ((self._save(each.to_parquet()), types_of(each), at) for at, each in rows.joined(done))

    def _save(self, data: Any) -> str:
        self._files[key := f"{len(self._files)}-{digest(data)}"] = data.to_pybytes()
        return key
