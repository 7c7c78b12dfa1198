"""Batches, their sources and their results, in a direct call."""

import asyncio
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rayflow as rf
from rayflow.model.errors import InputError
from tests.authoring import batch_flows as flows
from tests.support.runs import lines_of


@given(st.integers(1, 40), st.sets(st.integers(0, 59)))
def test_exactly_the_bad_rows_fail(batch, bad):
    def check(numbers: list):
        return [1 // (n not in bad) * n for n in numbers]

    results = rf.step(check, batch=batch, tolerance="100%").map(range(60))
    assert results.failed_indices == sorted(bad)
    assert [each for each in results if not isinstance(each, rf.Failure)] == sorted(set(range(60)) - bad)


def test_a_fault_in_every_row_costs_few_calls(tmp_path):
    flow = flows.doubling(pa.table({"n": range(5000)}), tmp_path, range(5000), batch=1000, tolerance=5)
    with pytest.raises(ValueError, match="bad"):
        flow()
    assert len(lines_of(tmp_path / "calls")) < 100


@pytest.mark.parametrize(
    ("returned", "message"), [([1], "returned 1 results for 3 items"), (None, "returned None, where a table")]
)
def test_a_wrong_result_fails_the_map_whatever_its_tolerance(returned, message):
    with pytest.raises(InputError, match=message):
        rf.step(lambda rows: returned, batch=3, tolerance=9).map([1, 2, 3])


def test_an_annotation_for_one_item_is_refused():
    def count(text: str): ...

    with pytest.raises(InputError, match="or list, not as str"):
        rf.step(count, batch=2).map(["a"])


def test_a_function_may_fill_the_same_buffer_in_each_call():
    buffer = np.zeros(2)

    def fill(numbers: np.ndarray):
        buffer[:] = numbers
        return buffer

    assert rf.step(fill, batch=2).map(np.arange(6)).to_numpy().tolist() == [0, 1, 2, 3, 4, 5]


def test_results_whose_types_differ_by_batch_make_one_table():
    results = rf.step(lambda rows: [{"v": each} for each in rows], batch=1).map([None, 1, 2.5])
    assert results.to_arrow().to_pydict() == {"v": [None, 1.0, 2.5]}


def test_a_folder_is_read_as_spark_leaves_it(tmp_path):
    for day, number in (("2026-01-05", 1), ("2026-01-06", 2)):
        (tmp_path / f"day={day}").mkdir()
        pq.write_table(pa.table({"n": [number], "x": [0]}), tmp_path / f"day={day}/part-0.snappy.parquet")
        (tmp_path / f"day={day}/.part-0.crc").write_text("no table")
    (tmp_path / "_SUCCESS").touch()
    rows = rf.step(flows.same, batch=5).map(rf.parquet(tmp_path, columns=["day", "n"]))
    assert list(rows) == [{"day": "2026-01-05", "n": 1}, {"day": "2026-01-06", "n": 2}]


@pytest.mark.parametrize(
    ("name", "columns", "message"),
    [
        ("missing", None, "missing .*does not exist"),
        ("good.parquet", ["txet"], "has no column 'txet'.*text"),
        ("notes.csv", None, "notes.csv .*cannot be read as Parquet"),
        ("empty", None, "there is no file in"),
    ],
)
def test_a_bad_source_says_why(tmp_path, name, columns, message):
    pq.write_table(pa.table({"text": ["a"]}), tmp_path / "good.parquet")
    (tmp_path / "notes.csv").write_text("a,b\n")
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match=message):
        rf.step(flows.same, batch=5).map(rf.parquet(tmp_path / name, columns))


def test_publishing_replaces_earlier_results_and_nothing_else(tmp_path):
    step = rf.step(flows.as_array, batch=2)
    for size in (5, 3):
        step.map(np.arange(size)).to_parquet(tmp_path)
    table = pq.read_table(tmp_path)
    assert (len(table), table["value"].type.value_type, table["value"].type.list_size) == (3, pa.float32(), 3)
    (tmp_path / "theirs.parquet").touch()
    with pytest.raises(InputError, match=r"holds theirs\.parquet"):
        step.map(np.arange(1)).to_parquet(tmp_path)
    assert (tmp_path / "_SUCCESS").exists()


def test_a_setup_is_made_once_and_cleaned_up_after_a_failure_too():
    events = []

    @contextmanager
    def opened():
        events.append("open")
        yield 12
        events.append("close")

    divide = rf.step(lambda n, top: top // n, setup=opened)
    assert divide.map([1, 2, 3]) == [12, 6, 4] and events == ["open", "close"]
    with pytest.raises(ZeroDivisionError):
        rf.workflow(lambda: divide(divide(24)))()
    assert divide(2, 8) == 4 and events == ["open", "close"] * 2


def test_async_steps_share_one_loop():
    @rf.step
    async def loop_of(item):
        return id(asyncio.get_running_loop()), asyncio.get_running_loop().is_closed()

    assert len({*loop_of.map(range(3)), *rf.workflow(lambda: [loop_of(1), loop_of(2)])()}) == 1


@pytest.mark.parametrize("second", [[1, 2], iter([1, 2])])
def test_lists_of_unequal_lengths_are_refused(second):
    with pytest.raises(InputError, match="unequal lengths"):
        flows.add.map([1, 2, 3], second)


def frames(rows: pd.DataFrame):
    return rows


def test_dicts_reach_the_next_map_as_they_were():
    dicts, step = [{"a": 1}, {"a": 2}, {"a": 2.5, "b": "x"}, {"a": "y"}], rf.step(flows.same, batch=2)
    assert repr(list(step.map(step.options(batch=1).map(dicts)))) == repr(dicts)


def test_none_among_dicts_is_a_row_of_nulls():
    results = rf.step(flows.same, batch=2).map([{"a": 1}, {"a": 2}, None, {"a": 4}, None, None])
    assert results.to_arrow().to_pydict() == {"a": [1, 2, None, 4, None, None]}


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"v": pd.Categorical([5, 6, 5])}),
        pd.DataFrame({"v": pd.Categorical(["low", "high", "low"], ["low", "mid", "high"], ordered=True)}),
        pd.DataFrame({"v": [1, 2, 3]}, index=list("abc")),
        pd.DataFrame({"v": [1, 2, 3]}, index=pd.RangeIndex(100, 103, name="id")),
        pd.DataFrame(np.eye(3), columns=[7, 8, 9]),
    ],
)
def test_a_frame_comes_back_the_same(frame):
    back = rf.step(frames, batch=2).map(frame).to_pandas()
    pd.testing.assert_frame_equal(back, frame, check_index_type="equiv")


def test_a_batch_has_its_rows_own_index_which_is_no_column():
    def index_of(rows: pd.DataFrame):
        return list(rows.index)

    frame = pd.DataFrame({"n": [1, 2, 3]}, index=[7, 9, 8])
    assert rf.step(index_of, batch=2).map(frame) == [7, 9, 8]
    assert rf.step(flows.as_table, batch=2).map(frame).to_arrow().column_names == ["n", "day"]
    assert rf.step(flows.as_array, batch=2).map(frame).to_numpy().shape == (3, 3)


def test_files_give_their_columns_in_one_order_and_their_numbers_whole(tmp_path):
    def arrays(rows: np.ndarray):
        return rows.tolist()

    pq.write_table(pa.table({"a": [2**60 + 1, None], "b": [1, 2]}), tmp_path / "1.parquet")
    pq.write_table(pa.table({"b": [3], "a": [4]}), tmp_path / "2.parquet")
    assert rf.step(arrays, batch=2).map(rf.parquet(tmp_path)) == [[2**60 + 1, 1], [None, 2], [4, 3]]
    assert rf.step(frames, batch=2).map(rf.parquet(tmp_path))[0] == {"a": 2**60 + 1, "b": 1}


def test_a_named_range_index_in_a_file_is_a_column(tmp_path):
    pd.DataFrame({"v": range(5)}, index=pd.RangeIndex(100, 105, name="id")).to_parquet(tmp_path / "v.parquet")
    assert [row["id"] for row in rf.step(frames, batch=2).map(rf.parquet(tmp_path))] == [*range(100, 105)]


def test_a_publication_that_fails_leaves_the_earlier_one(tmp_path):
    step = rf.step(flows.same, batch=1)
    step.map([7]).to_parquet(tmp_path)
    with pytest.raises(pa.ArrowInvalid):
        step.map([0.5, 2**60 + 1]).to_parquet(tmp_path)
    assert pq.read_table(tmp_path).to_pydict() == {"value": [7]} and (tmp_path / "_SUCCESS").exists()


def test_bins_come_back_as_intervals():
    results = rf.step(lambda numbers: pd.DataFrame({"bin": pd.cut(numbers, [0.0, 2, 9])}), batch=2).map(
        [1, 3, 5]
    )
    assert results.to_pandas()["bin"].tolist() == [pd.Interval(0, 2), pd.Interval(2, 9), pd.Interval(2, 9)]


def test_a_masked_value_is_none():
    assert rf.step(lambda rows: np.ma.masked_equal(rows, 2), batch=3).map([1, 2, 3]) == [1, None, 3]


def test_a_setup_with_no_clear_parameter_is_refused():
    with pytest.raises(InputError, match="no parameter for its value"):
        rf.step(lambda item, limit=None, model=None: model, setup=dict).map([1])
