"""Maps in batches on real Ray."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rayflow as rf
from tests.authoring import batch_flows as flows
from tests.support import manual
from tests.support.runs import EXAMPLES, RAYFLOW, cli, cli_json, lines_of
from tests.support.waiting import until

pytestmark = pytest.mark.ray


@pytest.fixture
def source(tmp_path):
    (folder := tmp_path / "source").mkdir()
    for part in range(2):
        table = pa.table({"n": range(part * 5000, part * 5000 + 5000)})
        pq.write_table(table, folder / f"{part}.parquet", row_group_size=1000)
    return rf.parquet(folder)


def plain(results):
    """Failures without what only a run knows."""
    return [(each.type, each.items) if isinstance(each, rf.Failure) else each for each in results]


def test_every_form_from_every_source_gives_what_a_direct_call_gives(tmp_path):
    pq.write_table(pa.table({"n": range(7)}), path := tmp_path / "n.parquet", row_group_size=2)
    ran, called = rf.run(flows.every_form, {"path": str(path)}).result, flows.every_form(str(path))
    assert [[repr(list(each)) for each in row] for row in ran] == [
        [repr(list(e)) for e in row] for row in called
    ]
    tables, frames, arrays, lists = (row[-1] for row in ran)
    assert tables.to_arrow().schema.types == [pa.int64(), pa.date32()]
    assert list(map(str, frames.to_pandas().dtypes)) == ["int64", "category", "float64"]
    assert (arrays.to_numpy().shape, arrays.to_numpy().dtype, lists[6][0]) == (
        (7, 3),
        "float32",
        flows.Point(6),
    )


def test_every_row_has_a_record_and_only_the_bad_ones_are_rerun(source, tmp_path):
    flow = flows.doubling(source, tmp_path, [3, 4, 7777], batch=400, tolerance=3)
    run = rf.run(flow)
    assert plain(run.result) == plain(flow())
    records = run.subtasks()
    assert records["id"].tolist() == list(range(1, 10_001))
    failed = records[records["status"] == "FAILED"]
    assert failed["error"].tolist() == [f"ValueError: bad {n}" for n in (3, 4, 7777)]
    assert failed["task"].iloc[-1] == "1.parquet row 2777: {'n': 7777}"
    [one] = run.subtasks(id=5002).to_dict("records")
    assert (one["task"], one["result"], one["attempts"]) == ("1.parquet row 1", "{'twice': 10002}", 1)
    assert len(run.subtasks(search="1.parquet row 499")) == 11
    assert cli_json("status", run.id)["subtasks"]["succeeded"] == 9997
    (tmp_path / "calls").unlink()
    (tmp_path / "mended").touch()
    assert run.rerun(failed=True).result.to_arrow()["twice"].to_pylist() == list(range(0, 20_000, 2))
    assert sum(map(int, lines_of(tmp_path / "calls"))) == 3


@pytest.mark.parametrize(("how", "error"), [("crash", "lost 4 times"), ("hang", "timed out after")])
def test_a_row_that_crashes_or_hangs_fails_alone(tmp_path, how, error):
    options = {"batch": 20, "tolerance": 1, "timeout": 1 if how == "hang" else None}
    run = rf.run(flows.doubling([{"n": n} for n in range(100)], tmp_path, [42], how, **options))
    assert run.result.failed_indices == [42] and run.result[42].error.startswith(error)
    assert run.result.to_arrow()["twice"].to_pylist() == [2 * n for n in range(100) if n != 42]
    assert run.subtasks(status="SUCCEEDED")["task"].iloc[-1] == "{'n': 99}"


def test_a_fault_in_every_row_costs_few_calls(source, tmp_path):
    flow = flows.doubling(source, tmp_path, range(10_000), batch=1000, tolerance=5, retries=1)
    with pytest.raises(rf.RunFailed, match=r"failed alike, each by itself: ValueError: bad") as raised:
        rf.run(flow)
    assert len(lines_of(tmp_path / "calls")) < 600
    (tmp_path / "mended").touch()
    assert len(raised.value.run.rerun(failed=True).result.to_arrow()) == 10_000


def test_a_wrong_length_fails_the_map():
    step = rf.step(lambda rows: rows[1:], name="short", batch=5, tolerance="100%")
    with pytest.raises(rf.RunFailed, match="short returned 4 results for 5 items"):
        rf.run(rf.workflow(lambda: step.map(range(10))))


def test_a_file_that_has_changed_is_noticed(source, tmp_path):
    run = rf.run(flows.doubling(source, tmp_path, [7777], batch=400), check=False)
    pq.write_table(pa.table({"n": [1]}), Path(source.uri, "0.parquet"))
    (tmp_path / "mended").touch()
    with pytest.raises(rf.RunFailed, match=r"0\.parquet .*has changed since the map began"):
        run.rerun(failed=True).wait(check=True)
    assert len(run.rerun().result) == 5001


def test_a_map_of_nothing_gives_nothing(tmp_path):
    assert rf.run(flows.doubling(pa.table({"n": []}), tmp_path, batch=5)).result == []


def test_a_failure_stays_failed_through_any_two_maps():
    ran = list(map(plain, rf.run(flows.chains).result))
    assert ran == list(map(plain, flows.chains()))
    assert [[isinstance(each, tuple) for each in row] for row in ran] == [
        [False, True, False, True, False]
    ] * 4


def test_two_lists_go_together():
    assert rf.run(flows.pairs).result == flows.pairs() == ([112, 107, 106], [12, 7, 6])
    with pytest.raises(rf.RunFailed, match="unequal lengths: 3 and 2"):
        rf.run(flows.pairs, {"size": 2})


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize("fails", [False, True])
def test_an_item_goes_on_without_waiting_for_the_slowest(tmp_path, batched, fails):
    if not fails:
        (tmp_path / "mended").touch()
    run = rf.submit(flows.overlapping(tmp_path, batched))
    until(
        lambda: "second: results of slow_first" in run.waiting_for and len(lines_of(tmp_path / "second")) == 5
    )
    (tmp_path / "gate").touch()
    if fails:
        assert run.wait().status == "FAILED" and "the slowest failed" in run.error
        assert run.actions()["status"].tolist() == ["ERROR", "KILLED"]
        (tmp_path / "mended").touch()
        run.rerun(failed=True)
    assert run.wait(check=True).result == [1, 11, 21, 31, 41, 51]
    assert sorted(lines_of(tmp_path / "second")) == ["0", "10", "20", "30", "40", "50"]


@pytest.mark.slow
def test_the_example_survives_a_kill_and_reruns_only_its_bad_rows(tmp_path):
    shutil.copytree(EXAMPLES / "batch_inference", tmp_path / "examples/batch_inference")
    make, start, *_ = (line.split() for line in manual.block("batches.md", "documents.py").splitlines())
    subprocess.run([RAYFLOW[0], *make[1:]], cwd=tmp_path, check=True)
    env = {**os.environ, "RAYFLOW_HOME": str(tmp_path / "home")}
    here = {"env": env, "cwd": tmp_path}

    def has_begun():
        found = cli_json("runs", **here)
        return (
            found
            and (cli_json("status", found[0]["id"], **here)["subtasks"] or {}).get("succeeded")
            and found
        )

    with subprocess.Popen([*RAYFLOW, *start[1:]], **here, stdout=subprocess.DEVNULL) as process:
        try:
            run_id = until(has_begun)[0]["id"]
        finally:
            process.send_signal(signal.SIGKILL)
    assert cli_json("status", run_id, **here)["status"] == "RUNNING"
    left_out = cli_json("resume", run_id, **here)["result"]["left out"]
    assert [each.partition(":")[0] for each in left_out] == [
        "part-0.parquet row 17",
        "part-2.parquet row 0",
        "part-3.parquet row 99999",
    ]
    assert len(pq.read_table(tmp_path / "vectors")) == 399_997
    flow = tmp_path / "examples/batch_inference/flow.py"
    mended = flow.read_text().replace("text.split()", "text.split() or ['nothing']")
    flow.write_text(mended.replace('    return {"id"', '    assert len(rows) == 1\n    return {"id"'))
    cli("rerun", run_id, "--failed", **here)
    assert pq.read_table(tmp_path / "vectors")["id"].to_pylist() == list(range(400_000))
    assert (tmp_path / "vectors/_SUCCESS").exists()


@pytest.mark.slow
def test_the_manuals_code_runs(tmp_path):
    (tmp_path / "page.py").write_text("\n".join(manual.blocks("batches.md", "python")))
    subprocess.run([RAYFLOW[0], "page.py"], cwd=tmp_path, check=True)
    assert pq.read_table(tmp_path / "vectors")["vector"].to_pylist() == [[5.0] * 4, [6.0] * 4]
