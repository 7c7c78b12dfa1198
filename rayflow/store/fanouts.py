"""The SQL side of a fan-out: its counts, its frontier and the names of its ledger's files."""

import base64
import zlib
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import lru_cache

import sqlalchemy as sa

from rayflow.model.fanout import ChunkState, FanOutState, Mask, Segment
from rayflow.store import run_secrets
from rayflow.store.database import upsert
from rayflow.store.tables import chunks, fan_outs, segments

Running = Mapping[int, tuple[str, str, float]]
"""The node, host and start of each subtask known to be under way, by id."""


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """One commit. The frontier and the ledger change together, so a subtask is always in exactly one."""

    state: FanOutState
    chunks: Sequence[ChunkState] = ()
    running: Running = field(default_factory=dict)
    added: Sequence[Segment] = ()
    replaced: Sequence[Segment] = ()


def save(connection: sa.Connection, run_id: str, node: str, checkpoint: Checkpoint) -> None:
    of = {"run_id": run_id, "node": node}
    whole = run_secrets.encrypter(connection, run_id)(checkpoint.state)
    upsert(connection, fan_outs, [{**of, "state": whole, "running": dict(checkpoint.running)}])
    rows = [
        {
            **of,
            "key": state.chunk.key,
            "chunk": state.chunk,
            "open": [(history, pack(mask)) for history, mask in state.open.items()],
            "failed": {attempts: pack(mask) for attempts, mask in state.failed.items()},
        }
        for state in checkpoint.chunks
        if state.open or state.failed
    ]
    upsert(connection, chunks, rows)
    upsert(connection, segments, [{**of, **asdict(segment)} for segment in checkpoint.added])
    finished = [state.chunk.key for state in checkpoint.chunks if not (state.open or state.failed)]
    for table, keys in ((chunks, finished), (segments, [segment.key for segment in checkpoint.replaced])):
        if keys:
            connection.execute(table.delete().where(_of(table, run_id, node), table.c.key.in_(keys)))


def states_of(connection: sa.Connection, run_ids: Collection[str]) -> dict[str, dict[str, FanOutState]]:
    """By run, then by node."""
    query = sa.select(fan_outs.c.run_id, fan_outs.c.node, fan_outs.c.state)
    states: dict[str, dict[str, FanOutState]] = defaultdict(dict)
    for run_id, node, state in connection.execute(query.where(fan_outs.c.run_id.in_(run_ids))):
        states[run_id][node] = state
    return states


def load(connection: sa.Connection, run_id: str, node: str, *, only_open: bool = False) -> Checkpoint | None:
    """Reads a fan-out's whole state as one checkpoint, or None if it has none.

    `only_open` leaves out the chunks whose subtasks have all ended, which are kept only to rerun failures.
    """
    row = connection.execute(sa.select(fan_outs).where(_of(fan_outs, run_id, node))).one_or_none()
    if row is None:
        return None
    query = sa.select(chunks).where(_of(chunks, run_id, node))
    frontier = [
        ChunkState(
            found.chunk,
            {history: unpack(mask) for history, mask in found.open},
            {attempts: unpack(mask) for attempts, mask in found.failed.items()},
        )
        for found in connection.execute(query.where(chunks.c.open != []) if only_open else query)
    ]
    return Checkpoint(row.state, frontier, row.running, _segments(connection, _of(segments, run_id, node)))


def successes_between(
    connection: sa.Connection, run_id: str, node: str, first_id: int, last_id: int
) -> list[Segment]:
    overlaps = sa.and_(segments.c.first_id <= last_id, segments.c.last_id >= first_id)
    return _segments(connection, sa.and_(_of(segments, run_id, node), overlaps, segments.c.succeeded > 0))


def _segments(connection: sa.Connection, wanted: sa.ColumnElement[bool]) -> list[Segment]:
    query = sa.select(*(segments.c[name] for name in Segment.__slots__)).where(wanted)
    return [Segment(*found) for found in connection.execute(query.order_by(segments.c.first_id))]


def forget(connection: sa.Connection, run_id: str, node: str) -> None:
    connection.execute(fan_outs.delete().where(_of(fan_outs, run_id, node)))


def _of(table: sa.Table, run_id: str, node: str) -> sa.ColumnElement[bool]:
    return sa.and_(table.c.run_id == run_id, table.c.node == node)


@lru_cache(maxsize=16)
def pack(mask: Mask) -> str:
    return base64.b64encode(zlib.compress(mask.to_bytes((mask.bit_length() + 7) // 8, "little"))).decode()


@lru_cache(maxsize=16)
def unpack(text: str) -> Mask:
    return int.from_bytes(zlib.decompress(base64.b64decode(text)), "little")
