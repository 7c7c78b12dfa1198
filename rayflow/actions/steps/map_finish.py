"""The last task of a `step.map`: puts the values in the order of the items, or says which items failed."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pickle import PROTO, dumps
from typing import Any

from rayflow.actions.cache import item_values
from rayflow.actions.cache.call import is_cached
from rayflow.actions.context import ActionContext
from rayflow.actions.fanout.batch_state import TIMED_OUT
from rayflow.actions.fanout.hooks import FAILED_EARLIER, RAISED
from rayflow.actions.steps import map_items, map_pages
from rayflow.actions.usercode import running_users_code
from rayflow.authoring import serialization, unpickling
from rayflow.authoring.failure import MOST_ITEMS, Failure, map_error
from rayflow.model.fanout import CHUNK_SIZE, FanOutState, Segment
from rayflow.model.outcome import Ending, Errored, Succeeded
from rayflow.model.status import SubtaskStatus
from rayflow.store import ledger, values


def finish(ctx: ActionContext, state: FanOutState, segments: list[Segment]) -> Ending:
    storage, counts, name = ctx.storage, state.counts, ctx.action.name
    with running_users_code(ctx):
        map_items.check_unchanged(ctx, state.job)
    # Also if the map fails, so that the next run pays only for the items that did.
    sources = _offer_to_cache(ctx, state, segments) if is_cached(ctx) else Counter()
    failed = sum(1 for _ in _failures(ctx, state, segments))
    if not state.job.options.tolerance.allows(failed, counts.total):
        first = [failure for _, failure in islice(_failures(ctx, state, segments), MOST_ITEMS)]
        more = {"type": first[0].type, "traceback": first[0].traceback, "items": [f.items[0] for f in first]}
        ctx.say(first[0].traceback or first[0].error)
        return Errored("JA018", map_error(name, failed, counts.total, first), result=more)
    folder = values.folder_of(ctx.run_id, name)
    if state.job.options.batch:
        failures = tuple((subtask - 1, f) for subtask, f in _failures(ctx, state, segments, passed_on=True))
        layout = map_items.layout_of(storage, segments, counts.total, failures)
        recorded, link = layout.recorded, serialization.Link("rows", layout)
    else:
        tables = ledger.in_id_order(storage, segments, state.round, ["id", "value"])
        batches = chain.from_iterable(table.to_batches(CHUNK_SIZE) for table in tables)
        entries: Iterator[bytes] = chain.from_iterable(batch["value"].to_pylist() for batch in batches)
        if failed:
            entries = _with_failures(entries, _failures(ctx, state, segments))
        sizes, places = map_pages.write(storage, folder, entries)
        recorded, link = sum(sizes), serialization.Link("results", folder, sizes, places)
    if recorded != counts.total:
        return Errored("JA018", f"the ledger has {recorded:,} records of {counts.total:,} items")
    values.save(storage, folder, dumps(link), ())
    return Succeeded(
        cached_from=max(sources, key=sources.__getitem__, default=None), cached_items=sources.total()
    )


def _offer_to_cache(ctx: ActionContext, state: FanOutState, segments: list[Segment]) -> Counter[str]:
    tables = ledger.in_id_order(ctx.storage, segments, state.round, item_values.LEDGER_COLUMNS)
    return item_values.offer(ctx, (t.filter(ledger.has_status(t, SubtaskStatus.SUCCEEDED)) for t in tables))


def _failures(
    ctx: ActionContext, state: FanOutState, segments: list[Segment], *, passed_on: bool = False
) -> Iterator[tuple[int, Failure]]:
    """The items that failed in this map, by id. One that failed in an earlier map was counted there."""
    failing = [segment for segment in segments if segment.succeeded < segment.rows]
    columns = ["id", "status", "task", "error", "traceback", "attempts", "value"]
    for table in ledger.in_id_order(ctx.storage, failing, state.round, columns):
        unsuccessful = table.filter(ledger.has_status(table, SubtaskStatus.FAILED, SubtaskStatus.KILLED))
        for row in chain.from_iterable(batch.to_pylist() for batch in unsuccessful.to_batches(MOST_ITEMS)):
            if not (row["error"].startswith(FAILED_EARLIER) and (row["value"] or b"").startswith(PROTO)):
                facts = row["error"], _type_of(row), row["traceback"], row["attempts"]
                yield row["id"], Failure(ctx.action.name, *facts, ((row["task"], row["error"]),), ctx.run_id)
            elif passed_on:
                yield row["id"], unpickling.loads(row["value"])


def _type_of(row: dict[str, Any]) -> str:
    if (entry := row["value"] or b"").startswith(RAISED):
        return entry[1:].decode()
    return (
        "TIMEOUT" if row["error"].startswith(TIMED_OUT) else "KILLED" if row["status"] == "KILLED" else "LOST"
    )


def _with_failures(entries: Iterator[bytes], failures: Iterator[tuple[int, Failure]]) -> Iterator[bytes]:
    """Puts each tolerated failure in its item's place."""
    failed = next(failures, None)
    for subtask, entry in enumerate(entries, 1):
        if failed and failed[0] == subtask:
            entry, failed = dumps(failed[1]), next(failures, None)
        yield entry
