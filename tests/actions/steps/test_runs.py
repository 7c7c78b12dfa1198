"""Python workflows on real Ray."""

from datetime import UTC, date, datetime

import pandas as pd
import pyarrow as pa
import pytest

import rayflow as rf
from rayflow.model.errors import InputError, NotFoundError
from rayflow.submission.requests import RerunRequest
from tests.authoring import flows
from tests.support.memory import peak_growth
from tests.support.runs import action, lines_of, sh, write_app

pytestmark = pytest.mark.ray


@pytest.fixture
def at(tmp_path):
    return {"folder": str(tmp_path)}


def order(tmp_path):
    return lines_of(tmp_path / "order")


def test_any_dag_runs_and_the_result_is_the_real_value():
    run = rf.run(flows.lattice, {"n": "1"})
    assert run.result == {"sum": 122, "pair": flows.Pair(2, [110]), "n": 1} == flows.lattice(1)
    assert sorted(run.actions()["name"]) == ["add", "add-2", "add-3", "same", "same-2", "same-3"]


def test_a_result_is_also_json_where_it_can_be(local_client):
    assert local_client.describe(rf.run(flows.same, {"value": (1, "a")}).id)["result"] == [1, "a"]
    run = rf.run(flows.same, {"value": {1, 2}})
    assert (local_client.describe(run.id)["result"], rf.get_run(run.id).result) == (None, {1, 2})


def test_independent_steps_run_at_once_and_after_orders_the_others(at, tmp_path):
    rf.run(flows.ordered, at)
    assert order(tmp_path) == ["first", "last"]


@pytest.mark.parametrize(
    ("key", "result", "also"),
    [("plain", 0, []), ("outer", 5, []), ("nested", 6, ["inner"]), ("other", (7, None), ["default"])],
)
def test_a_switch_runs_one_branch(at, tmp_path, key, result, also):
    assert rf.run(flows.branching, {**at, "key": key}).result == result
    assert sorted(order(tmp_path)) == sorted(["outer", *also])
    assert flows.branching(tmp_path, key) == result


def test_a_switch_with_no_branch_for_its_value_fails_the_run():
    with pytest.raises(rf.RunFailed, match="no branch for 3, only for 1, 2; give it a default"):
        rf.run(flows.no_such_branch)


def test_a_handlers_value_stands_in(at, tmp_path):
    run = rf.run(flows.handled, at)
    failure, *others = run.result
    assert others == ["fine", ("ZeroDivisionError", "spare"), "TIMEOUT"]
    assert (failure.step, failure.error, failure.attempts) == ("flaky", "KeyError: 'gone'", 3)
    assert failure.run_id == run.id and 'raise KeyError("gone")' in failure.traceback
    assert order(tmp_path) == ["flaky"] * 3


def test_on_failure_is_called_once_for_each_pass_after_other_branches_end(at, tmp_path):
    run = rf.run(flows.mourned, at, check=False)
    assert run.status == "FAILED" and run.result is None
    assert "fail_in: ValueError" in run.error and "second: ValueError" in run.error
    assert (order(tmp_path), len(lines_of(tmp_path / "paged"))) == (["beside"], 1)
    assert run.rerun(failed=True).status == "FAILED"
    assert (order(tmp_path), len(lines_of(tmp_path / "paged"))) == (["beside"], 2)


def test_output_is_kept_per_step_and_a_traceback_starts_at_the_users_frame():
    with pytest.raises(rf.RunFailed, match="second: LookupError: bad") as caught:
        rf.run(flows.talking)
    run = caught.value.run
    assert "printed good" in run.logs("chatty") and "INFO orders: logged good" in run.logs("chatty")
    assert "good" not in run.logs("second")
    for text in (run.logs("second"), caught.value.__notes__[0]):
        (frame,) = [line for line in text.splitlines() if line.startswith("  File")]
        assert frame.startswith('  File "tests/authoring/flows.py"') and frame.endswith("in chatty")


def test_a_value_that_cannot_be_pickled_fails_its_step():
    with pytest.raises(rf.RunFailed, match=r"what lock returned cannot be pickled .* return plain data"):
        rf.run(flows.lock)


def test_tables_are_saved_as_arrow_and_a_rerun_reuses_them(at, tmp_path, home):
    run = rf.run(flows.tables, at, check=False)
    files = sorted(home.glob(f"storage/runs/{run.id}/frames/values/*.arrow"))
    expected = flows.frames()
    assert [pa.ipc.open_file(file).schema.names[0] for file in files] == ["n", "x"]
    (tmp_path / "fixed").touch()
    kept, edited = run.rerun(failed=True).result
    assert order(tmp_path) == ["made", "unless", "unless"]
    pd.testing.assert_frame_equal(kept["typed"], expected["typed"])
    pd.testing.assert_frame_equal(kept["odd"], expected["odd"])
    assert kept["table"] == expected["table"]
    assert edited["typed"]["n"].tolist() == [2, 2]


def test_a_value_passes_as_an_object_not_through_storage(home):
    assert rf.run(flows.by_reference, {"home": str(home)}).result == 300_000
    assert list(home.glob("storage/runs/*/only-in-memory/values"))
    assert not list(home.glob("storage/runs/*/only-in-memory/values/value"))


def test_a_frame_passes_a_fork_and_a_join_outside_the_driver_and_the_runner():
    driver, runner = rf.run(flows.family).result
    with peak_growth(driver, runner) as grown:
        assert rf.run(flows.diamond, {"megabytes": 64}).result == 5 * 64 * 2**20 // 32
    assert max(grown.values()) < 32 * 2**20
    with peak_growth() as grown:  # The measure does see a process that holds the frame.
        assert len(rf.run(flows.big_frame, {"megabytes": 64}).result)
    assert max(grown.values()) > 32 * 2**20


def test_a_failed_map_names_its_items_and_a_rerun_runs_only_those(at, tmp_path):
    with pytest.raises(rf.RunFailed, match="square: 3 of 10 items failed") as caught:
        rf.run(flows.squares, at)
    assert all(f"square({n}): ValueError: page {n} is torn" in str(caught.value) for n in (3, 5, 8))
    run = caught.value.run
    failed = run.subtasks("FAILED")
    assert failed[["task", "attempts", "log"]].values.tolist() == [[n, 2, f"item {n}\n"] for n in "358"]
    (tmp_path / "items").unlink()
    (tmp_path / "fixed").touch()
    values, kinds = run.rerun(failed=True).result
    assert values == [n * n for n in range(10)] and type(values) is list
    assert kinds == (True, list, 10, 81, [1, 4], True)
    assert (sorted(lines_of(tmp_path / "items")), order(tmp_path)) == (["3", "5", "8"], ["listed"])


def test_a_rerun_keeps_a_stand_in_that_a_map_has_begun_on(at, tmp_path):
    run = rf.run(flows.standing_in, at, check=False)
    (tmp_path / "fixed").touch()
    assert run.rerun(failed=True).result == ([2, 3], [4, 9], "real")


def test_a_map_of_nothing_is_empty(at):
    assert rf.run(flows.squares, {**at, "count": 0}).result == ([], None)


def test_a_maps_failures_can_be_tolerated_or_handled(at):
    tolerated, handled, timed_out = rf.run(flows.tolerant, at).result
    assert [each.error if isinstance(each, rf.Failure) else each for each in tolerated] == [
        *(0, 1, 4, "ValueError: page 3 is torn", 16, "ValueError: page 5 is torn", 36)
    ]
    assert handled == (("3", "ValueError: page 3 is torn"), ("5", "ValueError: page 5 is torn"))
    assert timed_out == (("60", "timed out after 300ms"),)


def test_a_map_gives_values_of_any_size():
    sizes = [0, 5_000_000, -3, 300, *range(200, 260), -100_000, 1]
    assert rf.run(flows.any_size, {"sizes": sizes}).result == [abs(size) for size in sizes]


def test_a_map_keeps_its_order_over_many_chunks():
    assert rf.run(flows.many, {"count": 140_000}).result == (140_000, True)


def test_a_sub_workflow_is_traced_with_real_values_and_rerun_with_its_parent(at, tmp_path, local_client):
    run = rf.run(flows.nesting, at, check=False)
    assert "unless: OSError: not yet" in run.error
    (tmp_path / "fixed").touch()
    assert run.rerun(failed=True).result == 2 + 1 + 200_000
    assert order(tmp_path) == ["top", "unless", "unless"]
    child = local_client.describe(local_client.describe(run.id)["actions"][-1]["external_id"])
    assert (child["name"], child["parent_id"], child["params"]["n"]) == ("countdown", run.id, 2)


def test_processors_and_outside_jobs_are_steps(at):
    assert rf.run(flows.jobs, at).result == ["60", "12", "done"]


def test_an_oozie_app_is_a_step_with_its_own_properties(tmp_path):
    body = sh('echo "$1 $2" > "$3"', "${greeting}", "${word}", tmp_path / "said")
    app = write_app(
        tmp_path / "app", action("say", body), start="say", files={"job.properties": "greeting=hi"}
    )
    run = rf.run(flows.with_app, {"app": str(app)})
    assert lines_of(tmp_path / "said") == ["hi ${not el}"]
    assert rf.get_run(run.result).actions()["name"].tolist() == ["say"]


def test_parameters_are_converted_and_a_rerun_gets_the_same(local_client):
    late = datetime(2026, 1, 6, 3, tzinfo=UTC)
    run = rf.run(flows.dated, {"n": "4", "tags": '["a"]', "extra": {date(2020, 1, 1)}}, nominal_time=late)
    expected = (date(2026, 1, 4), 4, ("a",), {date(2020, 1, 1)}, 22)
    assert run.result == expected == run.rerun().result
    assert local_client.describe(run.id)["params"]["day"] == "2026-01-04"
    with pytest.raises(InputError, match="new parameters only when its code is read again"):
        local_client.rerun(run.id, RerunRequest(same_code=True, params={"n": "5"}))


def test_only_a_runs_own_values_are_given_out(local_client):
    one, other = (rf.run(flows.same, {"value": 1}).id for _ in range(2))
    assert local_client.read_value(one, f"runs/{one}/return/values/value")
    for key in (
        f"runs/{other}/return/values/value",
        f"runs/{one}/same/log",
        f"runs/{one}/../{other}/values/value",
    ):
        with pytest.raises(NotFoundError):
            local_client.read_value(one, key)


EDITED = """
import rayflow as rf

@rf.step
def load(name):
    return name

@rf.step
def publish(name):
    return {}

@rf.workflow
def flow():
    return publish(load({!r}))
"""


def test_a_rerun_reads_the_file_again_and_refuses_values_that_no_longer_fit(tmp_path):
    (file := tmp_path / "edited_flow.py").write_text(EDITED.format("1 / 0", "a"))
    run = rf.run(f"{file}:flow", check=False)
    file.write_text(EDITED.format("name.upper()", "other"))
    with pytest.raises(InputError, match="'load' is called with other arguments now"):
        run.rerun(failed=True)
    file.write_text(EDITED.format("name.upper()", "a"))
    assert run.rerun(failed=True).result == "A"
    assert run.actions()["attempts"].tolist() == [1, 2]


def test_a_workflow_may_be_defined_in_a_test():
    factor = 3

    @rf.workflow
    def local(n):
        return rf.step(lambda value: value * factor)(flows.same(n))

    assert rf.run(local, {"n": 2}).result == 6


def test_a_value_whose_object_is_lost_is_read_from_storage(at, tmp_path):
    assert rf.run(flows.losing, at).result == "kept" * 2000
    assert order(tmp_path) == ["made", "died"]


def test_a_value_that_died_with_its_runner_is_read_from_storage(at, tmp_path):
    assert rf.run(flows.recovering, at).result == 300_000
    assert order(tmp_path) == ["made"] and (tmp_path / "died").exists()


def test_a_step_and_each_item_have_one_key_for_all_their_attempts(at, tmp_path):
    assert "Pass it on to the threads" in rf.run(flows.keys, at).result
    firsts, seconds = zip(*(lines_of(tmp_path / name) for name in ("step", "a", "b")), strict=True)
    assert firsts == seconds and len(set(firsts)) == 3
    assert rf.key() != rf.key()
