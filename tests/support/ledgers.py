"""Small fan-outs that are written straight into a store, with the outcomes that a test names."""

import time

import numpy as np

from rayflow.authoring.processor_action import lone_job
from rayflow.model.fanout import AttemptHistory, Chunk, ChunkState, Counts, FanOutJob, FanOutState
from rayflow.model.options import JobOptions, Mode
from rayflow.store import fanouts, ledger
from rayflow.store.arrow_io import MOMENT, REPEATED_TEXT, numbers, texts
from rayflow.store.storage import node_folder
from tests.support import history

SPEC = history.spec_of(lone_job("scan", "scan.py:Scan", {}))


def ended_fan_out(store, errors, *, never_ran=0, seconds_each=2.0, error="subtasks failed"):
    """A run of the one action "scan". Its subtasks ran one after another, and those with an error failed."""
    size, failed = len(errors), sum(each is not None for each in errors)
    with store.database.write() as connection:
        run_id = history.ended_run(connection, SPEC, error=error, seconds=size * seconds_each)
    folder, start = node_folder(run_id, "scan"), time.time() - size * seconds_each
    chunk = Chunk(f"{folder}/rows", "order", 1, size + never_ran, first_id=1, origin=("orders", 0))
    columns = {
        "status": texts(["SUCCEEDED" if each is None else "FAILED" for each in errors]).cast(REPEATED_TEXT),
        "error": texts(errors),
        "node": "0f3a91c07",
        "host": "worker-0",
        "started_at": numbers(((start + np.arange(size) * seconds_each) * 1e6).astype(np.int64), MOMENT),
        "duration_us": numbers(np.full(size, int(seconds_each * 1e6))),
    }
    segment = ledger.write_segment(
        store.storage, folder, 0, [ledger.rows(chunk, None, np.arange(size), 1, columns)]
    )
    job = FanOutJob("scan.py:Scan", Mode.MAP, {}, JobOptions(), folder)
    state = FanOutState(job, counts=Counts(chunk.size, size - failed, failed))
    chunks = [ChunkState(chunk, {AttemptHistory(): (2**never_ran - 1) << size})] if never_ran else []
    with store.database.write() as connection:
        fanouts.save(connection, run_id, "scan", fanouts.Checkpoint(state, chunks, added=[segment]))
    return run_id
