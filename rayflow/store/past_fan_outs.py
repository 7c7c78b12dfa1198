"""A run's fan-outs as they stood at each rerun. Every function works inside its caller's transaction."""

import sqlalchemy as sa

from rayflow.model.fanout import ChunkState, Counts, FanOutJob, FanOutState, PastFanOut
from rayflow.model.options import JobOptions, Mode
from rayflow.store import fanouts, runs
from rayflow.store.database import upsert
from rayflow.store.fanouts import Checkpoint
from rayflow.store.tables import past_fan_outs


def keep(connection: sa.Connection, run_id: str, number: int) -> None:
    """Records the fan-outs that the round `number` reached. Call it before a rerun changes anything.

    Only the names of files are copied. The job is left out, since its parameters can hold a secret.
    """
    nodes = fanouts.states_of(connection, [run_id])[run_id]
    for record in runs.records_of(connection, run_id) if nodes else ():
        if (
            record.reached
            and record.name in nodes
            and (saved := fanouts.load(connection, run_id, record.name, only_open=True))
        ):
            still_open = tuple(
                (each.chunk, tuple((history, fanouts.pack(mask)) for history, mask in each.open.items()))
                for each in saved.chunks
            )
            ledger = PastFanOut(saved.state.job.folder, saved.state.round, tuple(saved.added), still_open)
            key = {"run_id": run_id, "number": number, "node": record.name}
            upsert(connection, past_fan_outs, [{**key, "counts": saved.state.counts, "ledger": ledger}])


def load(connection: sa.Connection, run_id: str, number: int) -> dict[str, Checkpoint]:
    """By node. Each has all that a reader needs, and nothing can be run from it."""
    query = sa.select(past_fan_outs.c.node, past_fan_outs.c.counts, past_fan_outs.c.ledger)
    query = query.where(past_fan_outs.c.run_id == run_id, past_fan_outs.c.number == number)
    found = {}
    for node, counts, past in connection.execute(query.order_by(past_fan_outs.c.node)):
        state = FanOutState(FanOutJob(node, Mode.MAP, {}, JobOptions(), past.folder), past.round, counts)
        chunks = [
            ChunkState(chunk, {history: fanouts.unpack(mask) for history, mask in masks})
            for chunk, masks in past.open
        ]
        found[node] = Checkpoint(state, chunks, added=past.segments)
    return found


def counts_of(connection: sa.Connection, run_id: str) -> list[tuple[int, str, Counts]]:
    """Each one's round, node and counts, oldest first."""
    query = sa.select(past_fan_outs.c.number, past_fan_outs.c.node, past_fan_outs.c.counts)
    query = query.where(past_fan_outs.c.run_id == run_id).order_by(past_fan_outs.c.number)
    return [(number, node, counts) for number, node, counts in connection.execute(query)]
