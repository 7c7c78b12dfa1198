from dataclasses import replace
from functools import partial

from rayflow.model.fanout import (
    CHUNK_SIZE,
    AttemptHistory,
    Chunk,
    ChunkState,
    Counts,
    FanOutJob,
    FanOutState,
    Pin,
    Segment,
)
from rayflow.model.options import Mode, parse_job_options
from rayflow.model.status import SubtaskStatus
from rayflow.store import fanouts
from rayflow.store.fanouts import Checkpoint
from tests.support.stores import new_run, read, write

OPTIONS = parse_job_options({"shards": "0=a,7=b", "tolerance": "1%", "subtask_retries": 2})
STATE = FanOutState(
    FanOutJob("scan.py:Scan", Mode.SHARDING, {"day": 1}, OPTIONS, "folder"), 1, Counts(9, 2, 1)
)
CHUNK = ChunkState(
    Chunk("key", "item", 1, CHUNK_SIZE, Pin("node", "host"), 2**33),
    {
        AttemptHistory(): (1 << CHUNK_SIZE) - 8,
        AttemptHistory(1, 1, not_before=1700000000.123456): 1,
        AttemptHistory(verdict=(SubtaskStatus.KILLED, "stopped")): 2,
    },
    {3: 4},
)
SEGMENTS = [Segment(f"ledger/{n}", 0, 5, 4, 2**33 + n, 2**34) for n in range(3)]
WHOLE = Checkpoint(STATE, [CHUNK], {5: ("node", "host", 1.5)}, SEGMENTS[:2])


def test_a_checkpoint_comes_back_whole_and_can_be_repeated(database):
    run = new_run(database).id
    for _ in range(2):
        write(database, fanouts.save, run, "scan", WHOLE)
        assert read(database, fanouts.load, run, "scan") == WHOLE
    assert read(database, fanouts.states_of, [run]) == {run: {"scan": STATE}}


def test_finished_chunks_and_replaced_segments_leave_no_row(database):
    run = new_run(database).id
    write(database, fanouts.save, run, "scan", WHOLE)
    later = Checkpoint(STATE, [ChunkState(CHUNK.chunk, {})], added=SEGMENTS[2:], replaced=SEGMENTS[:1])
    write(database, fanouts.save, run, "scan", later)
    assert read(database, fanouts.load, run, "scan") == Checkpoint(STATE, [], {}, SEGMENTS[1:])


def test_a_reader_can_leave_out_the_chunks_that_have_only_failures(database):
    run = new_run(database).id
    ended = ChunkState(replace(CHUNK.chunk, key="ended"), {}, {1: 6})
    write(database, fanouts.save, run, "scan", replace(WHOLE, chunks=[CHUNK, ended]))
    assert ended in read(database, fanouts.load, run, "scan").chunks
    assert read(database, partial(fanouts.load, only_open=True), run, "scan") == WHOLE


def test_forgetting_one_fan_out_leaves_the_others(database):
    run = new_run(database).id
    for node in ("scan", "other"):
        write(database, fanouts.save, run, node, WHOLE)
    write(database, fanouts.forget, run, "scan")
    assert read(database, fanouts.load, run, "scan") is None
    write(database, fanouts.save, run, "scan", Checkpoint(STATE))
    assert read(database, fanouts.load, run, "scan") == replace(WHOLE, chunks=[], running={}, added=[])
    assert read(database, fanouts.load, run, "other") == WHOLE
