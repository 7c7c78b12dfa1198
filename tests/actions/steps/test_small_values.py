"""Values that are kept in their steps' records, and the chains of steps that they let share a Ray task."""

import os
from dataclasses import replace
from pathlib import Path

import pytest
import ray
import sqlalchemy as sa

import rayflow as rf
from rayflow.model.errors import RayflowError
from rayflow.store import encryption, run_writes, runs, values
from rayflow.store.tables import nodes
from tests.authoring.flows import Pair, same
from tests.support.runs import lines_of
from tests.support.stores import read, write

LARGE = values.SMALL + 1


@pytest.mark.parametrize("damage", [lambda text: text[:-4], str.swapcase, lambda text: f"x{text}"])
def test_a_damaged_text_is_never_a_wrong_value(damage):
    text = values.as_text(pickled := bytes(range(256)))
    assert values.from_text(text, "load") == pickled
    with pytest.raises(RayflowError, match="the value of 'load' in rayflow's database is damaged"):
        values.from_text(damage(text), "load")


@rf.step
def grown(earlier, size, folder):
    with Path(folder, "calls").open("a") as file:
        print(ray.get_runtime_context().get_task_id(), file=file)
    print("after", earlier[0])
    if len(lines_of(Path(folder, "calls"))) == 20:
        os._exit(1)
    return earlier[0] + 1, bytes(size)


@rf.workflow
def growing(folder):
    value = (0,)
    for number in range(30):
        value = grown.options(name=f"s{number}")(value, LARGE if number in (3, 4, 10) else 1, folder)
    return value


@pytest.mark.ray
def test_a_chain_passes_small_and_large_values_and_repeats_only_the_step_that_died(tmp_path, home):
    run = rf.run(growing, {"folder": str(tmp_path)})
    assert run.result == (30, bytes(1))
    assert list(run.actions()["attempts"]) == [1] * 19 + [2] + [1] * 10
    assert len(set(tasks := lines_of(tmp_path / "calls"))) < len(tasks) == 31
    assert [run.logs(f"s{number}") for number in (0, 1, 29)] == ["after 0\n", "after 1\n", "after 29\n"]
    files = home.glob(f"storage/runs/{run.id}/s*/values/value")
    assert {file.parts[-3] for file in files} == {"s3", "s4", "s10"}


@rf.step
def contents(folder):
    return Path(folder, "text").read_text()


@rf.step
def once_fixed(value, folder):
    Path(folder, "fixed").read_text()
    return value


@rf.workflow
def copying(folder):
    text = contents(folder)
    return text, once_fixed(text, folder)


@pytest.mark.ray
def test_a_rerun_reads_the_value_of_the_latest_call_wherever_that_is_kept(tmp_path):
    (tmp_path / "text").write_text("first")
    run = rf.run(copying, {"folder": str(tmp_path)}, check=False)
    (tmp_path / "fixed").touch()
    (tmp_path / "text").write_text("a" * LARGE)
    assert run.rerun(failed=True).result == ("first", "first")
    for text in ("a" * LARGE, "last"):
        (tmp_path / "text").write_text(text)
        assert run.rerun().result == (text, text)


@pytest.mark.ray
def test_a_damaged_record_fails_the_step_that_reads_it(tmp_path, local_client):
    (tmp_path / "text").write_text("first")
    run, database = rf.run(copying, {"folder": str(tmp_path)}, check=False), local_client.store.database
    record = read(database, runs.records_of, run.id)[0]
    write(database, run_writes.save_records, run.id, [replace(record, value=record.value.swapcase())])
    (tmp_path / "fixed").touch()
    assert "the value of 'contents' in rayflow's database is damaged" in run.rerun(failed=True).error


@rf.workflow
def inner(pair):
    return same({"pair": pair})["pair"]


@rf.workflow
def parts(secret):
    made = same([Pair(1, [2]), "key"])
    found = same({"key": same(secret)})[made[1]]
    return made[0], inner(made[0]), same.map(made)[1], found


@pytest.mark.ray
def test_a_small_value_reaches_every_kind_of_reader_and_is_encrypted_with_its_run(local_client):
    run = rf.run(parts, {"secret": "hunter2-hunter2"})
    assert run.result == (Pair(1, [2]), Pair(1, [2]), "key", "hunter2-hunter2")
    with local_client.store.database.read() as connection:
        stored = sa.select(sa.type_coerce(nodes.c.record, sa.Text)).where(nodes.c.run_id == run.id)
        assert {text.startswith(encryption.TEXT_MARK) for text in connection.scalars(stored)} == {True}
