"""Turns the outcomes of calls into bit masks for the engine, and into rows and spans for the ledger."""

import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from rayflow.actions.context import ActionContext
from rayflow.actions.fanout import result_values
from rayflow.actions.fanout.attempt_news import AttemptNews
from rayflow.actions.fanout.calls import Call, CallState
from rayflow.actions.fanout.hooks import HookFailure, UpstreamItemError, check_result
from rayflow.actions.fanout.reports import with_failures
from rayflow.actions.fanout.spool import previews
from rayflow.authoring.attempt_secrets import masked
from rayflow.authoring.failure import Failure
from rayflow.authoring.results import types_of
from rayflow.authoring.rows import Indices, Rows, joined
from rayflow.model.batch import BatchProgress
from rayflow.model.fanout import Mask, row_name
from rayflow.model.status import SubtaskStatus
from rayflow.protocol.messages import BatchReport
from rayflow.store import checksums, ledger, spans, values
from rayflow.store.arrow_io import MOMENT, REPEATED_TEXT, numbers, repeated, texts, to_stream
from rayflow.store.payloads import mask_of

T = TypeVar("T")


class _Record(NamedTuple):
    """A subtask that gets a row of its own."""

    place: int
    start: int
    duration: int
    log: str | None
    outcome: str | HookFailure | None
    entry: bytes | None = None
    shown: str | None = None


class CallReporter:
    """One thread at a time may call it, while the executors keep running."""

    def __init__(
        self, ctx: ActionContext, state: CallState, passed_on: Mapping[int, Failure], *, names_rows: bool
    ) -> None:
        """`passed_on` has the items that failed in an earlier map, by their place in the batch."""
        self._ctx, self._state, self._batch, self._names_rows = ctx, state, state.batch, names_rows
        self.returned: list[int] = []
        self._epoch = time.time_ns() - time.monotonic_ns()
        self._news = AttemptNews(state, self._epoch)
        self._passed_on = [
            _Record(
                at, time.monotonic_ns(), 0, None, HookFailure.of(UpstreamItemError(f)), None, f.items[0][0]
            )
            for at, f in passed_on.items()
        ]

    def report(self) -> BatchReport:
        state = self._state
        for failure in state.failures.copy().values():  # Not an item's: its processor cannot be built.
            state.refusal = failure.error
        starts, ends = state.progress.read()
        running = np.flatnonzero((starts > 0) & (ends == 0))
        calls, (returned, self.returned) = _drained(state.ended), (self.returned, [])
        stored = [each for each in calls if isinstance(each.outcome, Rows)]
        records, self._passed_on = self._passed_on, []
        retried: list[tuple[Indices, HookFailure]] = []
        for call in calls:
            if isinstance(call.outcome, HookFailure) and not self._is_final(call.outcome):
                retried.append((self._positions(call.items), call.outcome))
            elif not isinstance(call.outcome, Rows):
                records += self._records(call)
        failures = [
            (state.positions[[r.place]], r.outcome) for r in records if isinstance(r.outcome, HookFailure)
        ]
        retried += (each for each in failures if not self._is_final(each[1]))
        failed = [each for each in failures if self._is_final(each[1])]
        succeeded = [each for each in records if not isinstance(each.outcome, HookFailure)]
        # Those handed back behind a slow call may be slow too, and must not form one batch again.
        is_held_up = returned and len(running)
        timed = time.monotonic_ns() - starts[running] if is_held_up else self._whole_calls(calls)
        progress = BatchProgress(
            succeeded=_mask([self._positions(each.items) for each in stored])
            | mask_of(state.positions[[each.place for each in succeeded]]),
            failed=_mask([positions for positions, _ in failed]),
            to_retry=_mask([positions for positions, _ in retried]),
            returned=_mask(list(map(state.positions_of, returned))),
            running={
                int(state.positions_of(int(index))[0]): float(starts[index] + self._epoch) / 1e9
                for index in running
            },
            seconds_each=max(float(timed.mean()), 0) / 1e9 if len(timed) else None,
            timed_out_calls=tuple(mask_of(self._positions(each)) for each in _drained(state.timed_out)),
            attempts=self._news.take(starts, ends),
        )
        final = [r for r in records if not isinstance(r.outcome, HookFailure) or self._is_final(r.outcome)]
        return BatchReport(
            with_failures(progress, [*failed, *retried]),
            to_stream(self._rows(sorted(final, key=lambda each: each.place))) if final else None,
            spans=to_stream(pa.concat_tables(self._spans(stored))) if stored else None,
        )

    def _whole_calls(self, calls: Sequence[Call]) -> Any:
        """How long each took on average, with the parts of one that was split counted together."""
        count = max(1, sum(len(each.items) for each in calls) / (self._batch.call_size or 1))
        return np.array([sum(each.duration for each in calls) / count] if calls else [])

    def _is_final(self, failure: HookFailure) -> bool:
        return self._batch.last_try or failure.is_final

    def _positions(self, items: Indices) -> Indices:
        return self._state.positions[self._state.places[items]]

    def _records(self, call: Call) -> Iterator[_Record]:
        state, duration, log = self._state, call.duration // len(call.items), call.log
        for number, item in enumerate(call.items.tolist()):
            place = int(state.places[item])
            if isinstance(call.outcome, HookFailure):
                yield _Record(place, call.start, duration, log, call.outcome, None, self._shown(item, place))
            else:
                returned: Any = call.outcome[number]
                verdict = check_result(returned, "process_batch", state.result_limit)
                is_kept = not isinstance(verdict, HookFailure)
                entry = result_values.entry_of(returned.result, state.result_limit) if is_kept else None
                yield _Record(place, call.start, duration, log, verdict, entry)
            log = None

    def _shown(self, item: int, place: int) -> str | None:
        text, origin = self._state.describe(item), self._batch.chunk.origin
        if origin and self._names_rows:
            text = f"{row_name(origin[0], origin[1] + int(self._state.positions[place]))}: {text}"
        return previews([text])[0]

    def _rows(self, records: Sequence[_Record]) -> pa.Table:
        state, here = self._state, self._ctx.runner.here
        positions = state.positions[[each.place for each in records]]
        failed = [each.outcome if isinstance(each.outcome, HookFailure) else None for each in records]
        is_map = self._ctx.action.kind == "map"
        entries = [f.entry if f and is_map else each.entry for each, f in zip(records, failed, strict=True)]
        results = [r.outcome.result if isinstance(r.outcome, HookFailure) else r.outcome for r in records]
        statuses = [SubtaskStatus.FAILED if each else SubtaskStatus.SUCCEEDED for each in failed]
        columns = {
            **result_values.columns(results, {at: each for at, each in enumerate(entries) if each}),
            "status": texts(statuses).cast(REPEATED_TEXT),
            "error": texts([each.error if each else None for each in failed]),
            "traceback": texts([each.traceback if each else None for each in failed]),
            "log": texts([each.log and masked(each.log) for each in records]),
            "node": here.node,
            "host": here.host,
            "started_at": numbers((np.array([each.start for each in records]) + self._epoch) // 1000, MOMENT),
            "duration_us": numbers(np.array([each.duration for each in records]) // 1000),
        }
        if is_map:
            columns["task"] = texts([each.shown for each in records])
        return ledger.rows(self._batch.chunk, state.payloads, positions, state.task_attempt, columns)

    def _spans(self, calls: Sequence[Call]) -> Iterator[pa.Table]:
        """Saves the calls' results first, so that they are durable before anything names them."""
        ctx, chunk, here = self._ctx, self._batch.chunk, self._ctx.runner.here
        call_of = np.zeros(len(self._state.places), np.int32)
        for number, call in enumerate(calls):
            call_of[call.items] = number
        starts = (np.array([each.start for each in calls]) + self._epoch) // 1000
        shares = np.array([each.duration // len(each.items) // 1000 for each in calls])
        logs = {int(each.items[0]): masked(each.log) for each in calls if each.log}
        pieces: Any = sorted(((each.items, each.outcome) for each in calls), key=lambda each: each[0][0])
        for items, rows in joined(pieces):
            folder = values.folder_of(ctx.run_id, ctx.action.name)
            part = checksums.save_parquet(ctx.storage, folder, rows.to_parquet().to_pybytes())
            positions, owners = self._positions(items), call_of[items]
            is_first = (positions[1:] != positions[:-1] + 1) | (owners[1:] != owners[:-1])
            firsts = np.concatenate([[0], np.flatnonzero(is_first) + 1])
            size, (file, first_row) = len(firsts), chunk.origin or (None, 0)
            columns = {
                "id": numbers(positions[firsts] + chunk.first_id),
                "count": numbers(np.diff(firsts, append=len(items))),
                "name": repeated(chunk.name, size),
                "log": texts([logs.get(each) for each in items[firsts].tolist()]),
                "attempts": numbers(np.full(size, self._state.task_attempt, np.int32)),
                "node": repeated(here.node, size),
                "host": repeated(here.host, size),
                "started_at": numbers(starts[owners[firsts]], MOMENT),
                "duration_us": numbers(shares[owners[firsts]]),
                "payloads": repeated(None if chunk.origin else chunk.key, size),
                "file": repeated(file, size),
                "row": numbers(positions[firsts] + first_row),
                "part": repeated(part, size),
                "part_types": repeated(types_of(rows), size),
                "part_row": numbers(firsts),
            }
            yield pa.table(list(columns.values()), schema=spans.SCHEMA)


def _drained(queue: deque[T]) -> list[T]:
    return [queue.popleft() for _ in range(len(queue))]


def _mask(positions: Sequence[Indices]) -> Mask:
    return mask_of(np.concatenate(positions)) if positions else 0
