"""The ledger writer on a real store, with a stand-in for its runner."""

import asyncio
import errno
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

from rayflow.model.fanout import Chunk, FanOutJob, FanOutState
from rayflow.model.options import JobOptions, Mode
from rayflow.model.records import NodeRecord
from rayflow.queries import subtasks
from rayflow.queries.subtask_filter import SubtaskFilter
from rayflow.runner.fanout import FanOutWaiter
from rayflow.runner.ledger_writer import LedgerWriter
from rayflow.store import fanouts, ledger, run_writes
from rayflow.store.arrow_io import LABELS, texts, to_stream
from rayflow.store.fanouts import Checkpoint
from rayflow.store.store import Store
from tests.support.stores import new_run, read, write

CHECKPOINT = Checkpoint(FanOutState(FanOutJob("scan.py:Scan", Mode.MAP, {}, JobOptions(), "job")))


@pytest.fixture
def run(tmp_path):
    store = Store.open(f"sqlite:///{tmp_path}/db", str(tmp_path / "storage"))

    async def commit(work):
        write(store.database, work)

    run = SimpleNamespace(id=new_run(store.database).id, runner=SimpleNamespace(store=store), commit=commit)
    run.secrets = SimpleNamespace(known=())
    write(store.database, run_writes.save_records, run.id, [NodeRecord("a", "processor", reached=True)])
    run.is_killed, run.saved = False, lambda: read(store.database, fanouts.load, run.id, "a")
    run.writer = LedgerWriter(run, "a", [], lambda: run.is_killed)
    yield run
    store.database.close()


async def record(run, *stretches):
    for ids in stretches:
        chunk, size = Chunk("key", "item", 1, len(ids), first_id=ids[0]), len(ids)
        known = pa.table({"parent_id": [0] * size, "task": ["task"] * size, "labels": pa.nulls(size, LABELS)})
        run.writer.add(to_stream(ledger.rows(chunk, known, np.arange(size), 1, {"status": "SUCCEEDED"})))
    await run.writer.write(CHECKPOINT)


def test_small_files_are_merged_under_a_reader_who_misses_nothing(run, tmp_path):
    def add(numbers):
        for number in numbers:
            asyncio.run(record(run, [number]))

    add(range(1, 11))
    tables = subtasks.select(run.runner.store, run.id, SubtaskFilter())
    first = next(tables)
    add(range(11, 41))
    assert [n for table in (first, *tables) for n in table["id"].to_pylist()] == list(range(1, 41))
    files = {f"job/ledger/{path.name}" for path in (tmp_path / "storage/job/ledger").iterdir()}
    assert files == {segment.key for segment in run.saved().added} and len(files) < 16


def test_a_parent_that_ends_late_does_not_make_its_readers_hold_the_bulk(run):
    asyncio.run(record(run, range(900_000, 920_000), [3]))
    assert [(each.first_id, each.rows) for each in run.saved().added] == [(3, 1), (900_000, 20_000)]


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_full_disk_holds_up_the_fan_out_but_not_its_kill(run, monkeypatch, is_killed):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    async def scenario():
        monkeypatch.setattr(type(run.runner.store.storage), "upload", refuse)
        writing = asyncio.create_task(record(run, [1]))
        while not run.writer.storage_error:
            await asyncio.sleep(0.01)
        [reason] = FanOutWaiter.waiting_for(SimpleNamespace(_is_loaded=True, ledger_writer=run.writer))
        assert reason == "storage that takes its records ([Errno 28] No space left on device)"
        run.is_killed = is_killed
        monkeypatch.undo()
        await writing
        await record(run, [2])

    asyncio.run(scenario())
    assert run.saved() is None if is_killed else [each.first_id for each in run.saved().added] == [1, 2]


@pytest.mark.parametrize("secrets", [(), ("hunter22",)])
@pytest.mark.parametrize(("size", "result"), [(20_000, None), (30, "x" * 2**19)], ids=["many", "large"])
def test_a_workers_own_file_is_stored_as_it_is_and_its_failures_apart(run, size, result, secrets):
    is_success, run.secrets.known = np.arange(size) != 7, secrets
    statuses = texts(["SUCCEEDED" if each else "FAILED" for each in is_success]).dictionary_encode()
    chunk = Chunk("key", "item", 1, size, first_id=1, origin=("file", 0))
    rows = ledger.rows(chunk, None, np.arange(size), 1, {"status": statuses, "result": result})
    stream, file = ledger.for_runner(rows, is_success)

    async def report():
        run.writer.add(stream)
        run.writer.add_file(file)
        await run.writer.write(CHECKPOINT)

    asyncio.run(report())
    successes, failures = run.saved().added
    assert (successes.rows, successes.succeeded, successes.last_id) == (size - 1, size - 1, size)
    assert (failures.rows, failures.succeeded, failures.first_id) == (1, 0, 8)
    storage = run.runner.store.storage
    assert storage.read(successes.key) == file.data and storage.is_encrypted(successes.key) == bool(secrets)
    listed = pa.concat_tables(subtasks.select(run.runner.store, run.id, SubtaskFilter()))
    assert listed["status"].to_pylist() == statuses.to_pylist()
    assert ledger.for_runner(rows[:3], is_success[:3])[1] is None
