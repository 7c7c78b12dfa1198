"""A run's subtasks as one table: the ledger's records, and those that have none yet."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from operator import or_
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rayflow.model.errors import NotFoundError, did_you_mean
from rayflow.model.fanout import ChunkState, Segment
from rayflow.model.secrets import Masker
from rayflow.model.status import SubtaskStatus
from rayflow.service import views
from rayflow.service.selection import Selection
from rayflow.store import fanouts, ledger, owners, payloads, runs
from rayflow.store.columns import read_parquet, repeated, texts
from rayflow.store.fanouts import Checkpoint
from rayflow.store.storage import Storage
from rayflow.store.store import Store

SCHEMA = pa.schema(
    [
        *(f.with_type(pa.string()) if pa.types.is_dictionary(f.type) else f for f in ledger.SCHEMA),
        pa.field("action", pa.string()),
    ]
)
SCHEMA = SCHEMA.set(SCHEMA.get_field_index("duration_us"), pa.field("duration_ms", pa.float64()))
NEVER_ENDED = "its job ended first"

_SEARCHED = ("task", "result", "error", "log")
_PARTICULARS = re.compile(r"0x[0-9a-f]+|[0-9a-f]{8,}|\d+(\.\d+)?|'[^']*'|\"[^\"]*\"")
_MOST_CAUSES = 1_000


@dataclass(frozen=True, slots=True)
class FanOutView:
    """One fan-out as of one commit."""

    action: str
    saved: Checkpoint
    has_stopped: bool
    masker: Masker


def fan_outs_of(store: Store, run_id: str, action: str | None = None) -> list[FanOutView]:
    with store.database.read() as connection:
        row, spec = runs.get(connection, run_id), runs.spec_of(connection, run_id)
        if action is not None and action not in spec.workflow.nodes:
            raise NotFoundError(
                f"{run_id} has no action '{action}'{did_you_mean(action, spec.workflow.nodes)}"
            )
        nodes, masker = fanouts.states_of(connection, [run_id]).get(run_id, {}), Masker(spec.params)
        is_live = row.owner in owners.living(connection)
        found = []
        for record in runs.records_of(connection, run_id) if nodes else ():
            if record.name in nodes and action in (None, record.name):
                saved = fanouts.load(connection, run_id, record.name)
                assert saved
                saved = saved if is_live else Checkpoint(saved.state, saved.chunks, {}, saved.added)
                found.append(FanOutView(record.name, saved, views.has_stopped(row, record.status), masker))
    return found


def select(store: Store, run_id: str, wanted: Selection) -> Iterator[pa.Table]:
    """By action and then by id, in pieces of `SCHEMA`. Only as much is read as the limit needs."""
    skip, room = wanted.offset, wanted.limit
    for fan_out in fan_outs_of(store, run_id, wanted.action):
        for table in _pieces(store, run_id, fan_out, wanted) if room != 0 else ():
            table, skip = table.slice(skip, room), max(0, skip - len(table))
            if len(table):
                yield _presented(table, fan_out)
            if room is not None and (room := room - len(table)) == 0:
                return


def _pieces(store: Store, run_id: str, fan_out: FanOutView, wanted: Selection) -> Iterator[pa.Table]:
    last = 0
    while True:
        try:
            for table in ledger.merge_by_id(_sources(store.storage, fan_out, wanted)):
                table = (
                    table.filter(pc.greater(table["id"], last)) if table["id"][0].as_py() <= last else table
                )
                if len(table):
                    last = table["id"][-1].as_py()
                    yield table
            return
        except FileNotFoundError:
            fan_out = _after_a_merge(store, run_id, fan_out)


def _after_a_merge(store: Store, run_id: str, stale: FanOutView) -> FanOutView:
    """A live fan-out merges its small files. Called while a `FileNotFoundError` is being handled."""
    fresh = fan_outs_of(store, run_id, stale.action)
    if not fresh or fresh[0].saved.added == stale.saved.added:
        raise
    return fresh[0]


def _sources(
    storage: Storage, fan_out: FanOutView, wanted: Selection
) -> Iterator[tuple[int, Callable[[], pa.Table]]]:
    saved = fan_out.saved
    for segment in saved.added:
        if _may_hold(segment, saved.state.round, wanted):
            yield segment.first_id, partial(_recorded, storage, segment, saved.state.round, wanted)
    statuses = (
        [SubtaskStatus.KILLED] if fan_out.has_stopped else [SubtaskStatus.PENDING, SubtaskStatus.RUNNING]
    )
    for state in saved.chunks if wanted.status in (None, *statuses) else ():
        chunk = state.chunk
        ids = range(chunk.first_id, chunk.first_id + chunk.size)
        is_idle = wanted.status == SubtaskStatus.RUNNING and not any(each in ids for each in saved.running)
        is_elsewhere = wanted.id is not None and wanted.id not in ids
        if chunk.depth and state.open and wanted.name in (None, chunk.name) and not (is_idle or is_elsewhere):
            yield chunk.first_id, partial(_still_open, storage, state, fan_out, wanted)


def _may_hold(segment: Segment, round_: int, wanted: Selection) -> bool:
    if wanted.id is not None and not segment.first_id <= wanted.id <= segment.last_id:
        return False
    if wanted.status in (SubtaskStatus.FAILED, SubtaskStatus.KILLED):
        return segment.round == round_ and segment.succeeded < segment.rows
    return wanted.status is None or (wanted.status == SubtaskStatus.SUCCEEDED and segment.succeeded > 0)


def _recorded(storage: Storage, segment: Segment, round_: int, wanted: Selection) -> pa.Table:
    """The columns that decide are read first, and the others only if a row matches."""
    data = storage.read(segment.key)
    deciding = {
        "id": wanted.id is not None,
        "status": wanted.status or segment.round != round_,
        "name": wanted.name is not None,
        "labels": wanted.labels or wanted.search,
        **dict.fromkeys(_SEARCHED, wanted.search),
    }
    columns = [name for name, decides in deciding.items() if decides]
    if not columns:
        return read_parquet(data)
    table = read_parquet(data, columns)
    matches = _matches(table, wanted)
    if segment.round != round_:
        matches &= _flags(ledger.has_status(table, SubtaskStatus.SUCCEEDED))
    rows = np.flatnonzero(matches)
    return read_parquet(data).take(rows) if len(rows) else ledger.SCHEMA.empty_table()


def _still_open(storage: Storage, state: ChunkState, fan_out: FanOutView, wanted: Selection) -> pa.Table:
    chunk = state.chunk
    known = payloads.read_chunk(storage, chunk.key, ["parent_id", "task", "labels"])
    tables = []
    for tally, mask in state.open.items():
        if fan_out.has_stopped:
            columns = {"status": SubtaskStatus.KILLED, "error": NEVER_ENDED}
        else:
            columns = {"status": SubtaskStatus.PENDING}
            for subtask, (node, host, since) in fan_out.saved.running.items():
                if (position := subtask - chunk.first_id) >= 0 and mask >> position & 1:
                    mask ^= 1 << position
                    started = pa.array([int(since * 1e6)], pa.timestamp("us", "UTC"))
                    running = {
                        "status": SubtaskStatus.RUNNING,
                        "node": node,
                        "host": host,
                        "started_at": started,
                    }
                    tables.append(
                        ledger.rows(chunk, known, np.array([position]), tally.attempts + 1, running)
                    )
        tables.append(ledger.rows(chunk, known, payloads.positions_in(mask), tally.attempts, columns))
    table = pa.concat_tables(tables)
    return table.filter(_matches(table, wanted))


def _matches(table: pa.Table, wanted: Selection) -> Any:
    matches = np.ones(len(table), np.bool_)
    for column, value in {"id": wanted.id, "status": wanted.status, "name": wanted.name}.items():
        if value is not None:
            matches &= _flags(pc.is_in(table[column], pa.array([value])))
    for name, value in wanted.labels.items():
        matches &= _by_label(
            table, lambda keys, items, n=name, v=value: pc.and_(pc.equal(keys, n), pc.equal(items, v))
        )
    if text := wanted.search:
        found = [
            _flags(pc.match_substring(table[c], text)) for c in _SEARCHED if table[c].null_count < len(table)
        ]
        matches &= reduce(or_, found, _by_label(table, lambda _, items: pc.match_substring(items, text)))
    return matches


def _by_label(table: pa.Table, test: Callable[..., pa.Array]) -> Any:
    """Which rows have a label that passes."""
    found = np.zeros(len(table), np.bool_)
    if table["labels"].null_count < len(table):
        entry = pa.struct([pa.field("key", pa.string(), nullable=False), pa.field("value", pa.string())])
        labels = table["labels"].combine_chunks().cast(pa.list_(entry))
        passing = _flags(test(*pc.list_flatten(labels).flatten()))
        found[pc.list_parent_indices(labels).to_numpy()[passing]] = True
    return found


def _flags(column: Any) -> Any:
    return np.asarray(pc.fill_null(column, False))


def _presented(table: pa.Table, fan_out: FanOutView) -> pa.Table:
    columns = dict(zip(table.column_names, table.columns, strict=True))
    columns["duration_ms"] = pc.divide(columns.pop("duration_us").cast(pa.float64()), 1000)
    columns["action"] = repeated(fan_out.action, len(table))
    for name in (*_SEARCHED, "traceback"):
        if fan_out.masker.knows_secrets or pc.any(pc.match_substring(columns[name], "://")).as_py():
            columns[name] = texts([each and fan_out.masker.text(each) for each in columns[name].to_pylist()])
    return pa.table([columns[field.name].cast(field.type) for field in SCHEMA], schema=SCHEMA)


def as_json(table: pa.Table) -> list[views.Json]:
    return [
        {
            **row,
            "labels": dict(row["labels"] or ()),
            "started_at": row["started_at"] and views.moment(row["started_at"].timestamp()),
        }
        for row in table.to_pylist()
    ]


def failures(store: Store, run_id: str) -> list[views.Json]:
    """Grouped by cause, commonest first. Errors that differ only in numbers and quotes are one cause."""
    groups = []
    for fan_out in fan_outs_of(store, run_id):
        while True:
            try:
                groups += _causes(store.storage, fan_out)
                break
            except FileNotFoundError:
                fan_out = _after_a_merge(store, run_id, fan_out)
    return sorted(groups, key=lambda group: -group["count"])


def _causes(storage: Storage, fan_out: FanOutView) -> list[views.Json]:
    causes: dict[tuple[str, str], views.Json] = {}
    round_, mask = fan_out.saved.state.round, fan_out.masker.text
    for segment in fan_out.saved.added:
        if _may_hold(segment, round_, Selection(SubtaskStatus.FAILED)):
            table = read_parquet(storage.read(segment.key), ["id", "name", "task", "error"])
            table = table.filter(table["error"].is_valid())
            shape = pc.replace_substring_regex(table["error"], _PARTICULARS.pattern, "_")
            table = table.append_column("shape", shape).set_column(1, "name", table["name"].cast(pa.string()))
            firsts = [(column, "first") for column in ("id", "task", "error")]
            grouped = table.group_by(["name", "shape"], use_threads=False).aggregate(
                [([], "count_all"), *firsts]
            )
            for row in grouped.to_pylist():
                key = (row["name"], row["shape"])
                key = key if key in causes or len(causes) < _MOST_CAUSES else ("", "")
                example = {"id": row["id_first"], "task": mask(row["task_first"])}
                cause = mask(row["error_first"]) if key != ("", "") else "other causes"
                fresh = {
                    "action": fan_out.action,
                    "name": key[0],
                    "cause": cause,
                    "count": 0,
                    "example": example,
                }
                causes.setdefault(key, fresh)["count"] += row["count_all"]
    return list(causes.values())
