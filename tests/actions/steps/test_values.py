"""What steps are given and what they give: the same in a run as in a direct call, and whole in storage."""

import json
import os
import pickle
import random
import sys
from collections import defaultdict
from dataclasses import dataclass, make_dataclass
from datetime import UTC, date, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pydantic
import pytest

import rayflow as rf
from rayflow.actions.steps import map_pages, value_reader
from rayflow.actions.steps.large_list import LargeList, by_link
from rayflow.authoring import serialization
from rayflow.authoring.fingerprints import fingerprint
from rayflow.authoring.fixed_arguments import FixedArguments
from rayflow.model.errors import DamagedError, InputError
from rayflow.queries.run_filter import RunFilter
from rayflow.store import checksums
from rayflow.store.storage import FolderStorage
from rayflow.submission.enqueue import NewJob, enqueue
from rayflow.submission.requests import RerunRequest
from tests.authoring.flows import Pair, note, same
from tests.authoring.test_tracing import read
from tests.support.runs import lines_of
from tests.support.submitting import resolved


def both(workflow, **params):
    """The result of a run, which must be that of the direct call."""
    result = rf.run(workflow, params).result
    assert result == workflow(**params)
    return result


def reused_pages(size):
    page = []
    for n in range(1000):
        page.append({"n": n})
        if len(page) == size:
            yield page
            page.clear()


@rf.step
def total(page):
    return sum(row["n"] for row in page)


@rf.step
def listed(size):
    yield from reused_pages(size)


@rf.workflow
def paged():
    return total.map(reused_pages(10)), total.map(listed(100))


class CountIds(rf.MapJobProcessor):
    def process(self, ctx):
        if self.is_root_task(ctx):
            row = {}
            self.map((row.update(n=n) or row for n in range(100)), "row")
            return self.map(reused_pages(10), "page")
        return rf.ProcessResult(True, total([ctx.task] if ctx.task_name == "row" else ctx.task))

    def reduce(self, ctx):
        return rf.ProcessResult(True, sum(int(each.result) for each in ctx.task_results))


@pytest.mark.ray
def test_each_item_is_taken_as_it_is_yielded():
    assert list(map(sum, both(paged))) == [499_500, 499_500]
    assert rf.run(CountIds).result == str(499_500 + 4950)


@rf.step
def used_as_a_list(rows):
    rows[0]["n"] = 9
    rows.sort(key=lambda row: row["n"])
    return type(rows), json.dumps(rows), f"{rows}", pd.DataFrame(rows).shape


@rf.step
def row(n, into):
    into.append(n)
    return {"n": sum(into)}


@rf.workflow
def rows():
    made = row.map([1, 2], into=[0])
    return used_as_a_list(made), made, same(made[1:])


@pytest.mark.ray
def test_a_maps_result_is_a_list_and_each_step_and_item_has_its_own_copies():
    text = '[{"n": 2}, {"n": 9}]'
    assert both(rows) == ((list, text, text.replace('"', "'"), (2, 1)), [{"n": 1}, {"n": 2}], [{"n": 2}])


@rf.workflow
def spoiling():
    return row.map([1, 2], into=list(range(10_000)))


@pytest.mark.ray
@pytest.mark.parametrize("call", [lambda: rf.run(spoiling), spoiling], ids=["run", "direct"])
def test_an_item_that_changes_a_large_fixed_argument_is_refused(call):
    with pytest.raises(rf.RayflowError, match="row changed its argument 'into', which all items"):
        call()


def test_a_large_fixed_argument_is_checked_each_time_and_a_missing_key_is_no_change():
    table = defaultdict(int, {n: n for n in range(3000)})
    fixed = FixedArguments("look", {"table": table})
    fixed.check()
    table[-1] += 1
    with pytest.raises(InputError, match="look changed its argument 'table'"):
        fixed.check()
    del table[-1]
    assert table[-2] == 0
    fixed.check()


class Tags(pydantic.BaseModel):
    names: list[str] = []


@rf.step
def tagged(record, tags):
    record["seen"].append(record["n"])
    tags.names.append("new")
    return len(record["seen"]), len(tags.names)


@rf.workflow
def tagging():
    seen = []
    return tagged.map([{"n": n, "seen": seen} for n in range(20)], tags=Tags())


@pytest.mark.ray
def test_items_share_neither_their_parts_nor_a_fixed_pydantic_model():
    assert both(tagging) == [(1, 1)] * 20


class FailureReport:
    pass


PageOrNot = str | rf.Failure


@pytest.mark.parametrize(
    ("hint", "is_called"),
    [
        (FailureReport, False),
        ("FailureReport", False),
        (type("Failure", (), {}), False),
        (PageOrNot, True),
        ("PageOrNot", True),
        ("OnlyForTypeCheckers | rf.Failure", True),
    ],
)
def test_only_a_step_that_names_rayflows_failure_is_given_failed_items(hint, is_called):
    def look(page: hint):
        return "called"

    failed = rf.step(lambda code: sys.exit(code), tolerance=1).map([3])
    assert failed[0].type == "SystemExit"
    assert rf.step(look).map(failed) == (["called"] if is_called else failed)


def test_a_step_that_is_called_by_itself_has_a_nominal_date():
    dated = rf.step(lambda days: rf.nominal_date(days))
    assert [type(each) for each in (dated(-1), *dated.map([0]))] == [date, date]


@rf.workflow
def changing_after_the_call():
    seen, calls = [], []
    for n in range(3):
        seen.append(n)
        calls += [same(seen), rf.step(lambda: n)()]  # noqa: B023
    return calls


@pytest.mark.ray
def test_a_step_gets_what_there_was_when_it_was_called():
    assert both(changing_after_the_call) == [[0], 0, [0, 1], 1, [0, 1, 2], 2]


@rf.step(tolerance=1, retries=1)
def ocr(page, folder):
    note(folder, "ocr", page)
    if page == 2 and not Path(folder, "fixed").exists():
        raise KeyError("torn")
    return f"text {page}"


@rf.step(retries=2)
def summarize(text, folder):
    note(folder, "summarize", text)
    return str(text).upper()


@rf.step
def label(text: str | rf.Failure):
    return type(text).__name__


@rf.step
def publish(summaries, folder):
    note(folder, "publish")
    return summaries


@rf.workflow
def read_all(folder):
    texts = ocr.map(range(4), folder=folder)
    return publish(summarize.map(texts, folder=folder), folder), label.map(texts)


@rf.workflow
def pipeline(folder):
    publish.options(name="beside")([], folder)
    return same(read_all(folder))


@pytest.mark.ray
def test_a_failed_item_stays_failed_in_the_next_map_until_a_rerun_fixes_it(tmp_path, local_client):
    (direct := tmp_path / "direct").mkdir()
    run = rf.run(pipeline, {"folder": str(tmp_path)})
    for (*_, failure, last), labels in (run.result, pipeline(direct)):
        assert (failure.step, failure.type, failure.error, last) == (
            "ocr",
            "KeyError",
            "KeyError: 'torn'",
            "TEXT 3",
        )
        assert 'raise KeyError("torn")' in failure.traceback and labels == ["str", "str", "Failure", "str"]
    child = rf.get_run(local_client.runs(RunFilter(name="read_all"))[0]["id"])
    assert child.subtasks("FAILED", action="summarize")[["error", "attempts"]].values.tolist() == [
        ["failed earlier, in ocr: KeyError: 'torn'", 1]
    ]
    (tmp_path / "fixed").touch()
    assert run.rerun(failed=True).result == ([f"TEXT {n}" for n in range(4)], ["str"] * 4)
    assert sorted(lines_of(tmp_path / "ocr")) == ["0", "1", "2", "2", "2", "3"]
    texts = [f"text {n}" for n in range(4)]
    assert (
        sorted(lines_of(tmp_path / "summarize"))
        == texts
        == child.subtasks(action="summarize")["task"].tolist()
    )
    assert len(lines_of(tmp_path / "publish")) == 3  # The one beside it was kept.


class Tolerant(rf.MapJobProcessor):
    def process(self, ctx):
        if self.is_root_task(ctx):
            return self.map(range(4), "page")
        return rf.ProcessResult(True, ocr(ctx.task, ctx.params["folder"]))

    def reduce(self, ctx):
        return rf.ProcessResult(True, sum(each.succeeded for each in ctx.task_results))


@pytest.mark.ray
def test_a_processors_tolerated_failures_are_rerun(tmp_path):
    run = rf.run(Tolerant, {"folder": str(tmp_path)}, tolerance=1)
    (tmp_path / "fixed").touch()
    assert (run.result, run.rerun(failed=True).result) == ("3", "4")
    assert sorted(lines_of(tmp_path / "ocr")) == ["0", "1", "2", "2", "3"]


@pytest.mark.parametrize("option", ["concurrency", "node_concurrency", "threads", "rate", "tolerance"])
def test_an_option_of_a_map_is_refused_on_a_step_that_is_called_by_itself(option):
    limited = same.options(**{option: 2})
    with pytest.raises(InputError, match=rf"{option} counts only in same.map.*{option}=None"):
        rf.workflow(lambda: limited(1))()
    assert rf.workflow(lambda: limited.options(**{option: None})(limited.map([1])))() == [1]


@rf.step
def entry(account, folder):
    note(folder, "keys", rf.key())
    return account, rf.nominal_date(-1)


@rf.workflow
def transfer(folder, day: date = rf.nominal_date()):
    return entry("debit", folder), entry.map(["credit", "fee"], folder=folder), day


@rf.step
def today(day: date = rf.nominal_date()):
    return day


@rf.step(retries=1)
def transfers(folder):
    done = transfer(folder), transfer(folder), today(), rf.nominal_time().hour
    if len(lines_of(Path(folder, "keys"))) == 6:
        raise OSError("once")
    return done


@rf.workflow(schedule=rf.Cron("0 0 * * *", tz="Asia/Tokyo"))
def banking(folder):
    return transfers(folder)


@pytest.mark.ray
def test_what_a_step_calls_has_the_runs_date_and_keys_of_its_own(tmp_path):
    run = rf.run(banking, {"folder": str(tmp_path)}, nominal_time=datetime(2026, 1, 4, 15, tzinfo=UTC))
    before, day = date(2026, 1, 4), date(2026, 1, 5)
    one = (("debit", before), [("credit", before), ("fee", before)], day)
    assert run.result == (one, one, day, 0)
    keys = lines_of(tmp_path / "keys")
    assert keys[:6] == keys[6:] and len(set(keys)) == 6


@dataclass
class Settings:
    number: int
    table: bytes


@rf.step
def size(*, of, n=0):
    return len(of.table if isinstance(of, Settings) else of["table"] if isinstance(of, dict) else of)


@rf.workflow
def sized(table):
    return size(of=table)


@rf.step
def has_first(pair):
    return pair.left[0] is pair.right


@rf.workflow
def sharing(seed: int):
    table, nodes = random.Random(seed).randbytes(2_000_000), [[n] for n in range(2000)]
    ways = (lambda n: table, lambda n: {"n": n, "table": table}, lambda n: Settings(n, table))
    sizes = [size(of=ways[n % 3](n), n=n) for n in range(30)]
    return sizes, [sized(table) for _ in range(4)], has_first(Pair(nodes, nodes[0]))


def stored_bytes(home):
    return sum(path.stat().st_size for path in home.glob("storage/**/*") if path.is_file())


@pytest.mark.ray
def test_a_constant_is_stored_once_and_shared_objects_stay_shared(home):
    before = stored_bytes(home)
    assert both(sharing, seed=1) == ([2_000_000] * 30, [2_000_000] * 4, True)
    assert (
        4_000_000 < stored_bytes(home) - before < 4_500_000
    )  # Once for the run, once for its sub-workflows.


FRAME = pd.DataFrame({"n": range(5000), "text": ["a"] * 5000, "odd": [[1]] * 5000})


class Model:
    def __init__(self, weights):
        self.weights = weights


@pytest.mark.parametrize(
    "make",
    [
        lambda n: FRAME.assign(n=[*range(4999), n]),
        lambda n: FRAME.assign(text=[*"a" * 4999, str(n)]),
        lambda n: FRAME.assign(odd=[[1]] * 4999 + [[1, "1"][n - 1]]),
        lambda n: FRAME.rename(columns={"n": f"n{n}"}),
        lambda n: FRAME.set_axis(range(n, 5000 + n)),
        lambda n: FRAME["n"].astype(["int32", "int64"][n - 1]),
        lambda n: pd.Series(pd.Categorical(["a", "b", "ab"[n - 1]])),
        lambda n: pa.table({"n": [*range(5000), n]}),
        lambda n: np.eye(100) * n,
        lambda n: Model({"layers": {frozenset("abc"): [np.float32(n)]}}),
        lambda n: lambda: n,
        lambda n: [min, max][n - 1],
    ],
)
def test_a_fingerprint_is_of_the_contents(make):
    assert fingerprint(make(1)) == fingerprint(make(1)) != fingerprint(make(2))


def test_a_rerun_would_notice_another_class_with_the_same_contents():
    def compared(value):
        graph = read(rf.workflow(lambda: same(value))).workflow
        return [graph.nodes["same"].body.attributes[part] for part in ("fit", "classes")]

    credit = make_dataclass("Credit", ["left", "right"])
    assert compared([1]) == compared([1]) != compared((1,))
    assert compared(Pair(1, 2)) != compared(credit(1, 2))


CHANGING = """
import pandas as pd
import rayflow as rf
from rayflow.queries.run_filter import RunFilter

@rf.step
def total(frame, n=1):
    return int(frame["n"].sum()) // n

@rf.step
def publish(value, folder):
    open(f"{folder}/fixed")
    return value

@rf.workflow
def flow(folder: str, way: str, extra: int = 0):
    frame = pd.read_csv(f"{folder}/rates.csv") + extra
    if way == "map":
        return total.map([1, 0], frame=frame)
    if way == "switch":
        return publish(total(rf.switch(total(pd.DataFrame({"n": [1]})), {1: lambda: frame})), folder)
    return inner(frame, folder) if way == "inner" else publish(total(frame), folder)

@rf.workflow
def inner(frame, folder):
    return publish(total(frame), folder)
"""


@pytest.mark.ray
@pytest.mark.parametrize("way", ["step", "map", "switch", "inner"])
def test_a_rerun_does_not_reuse_what_was_made_from_another_frame(tmp_path, local_client, way):
    (tmp_path / "changing.py").write_text(CHANGING)
    (tmp_path / "rates.csv").write_text("n\n1\n2\n")
    run = rf.run(f"{tmp_path}/changing.py:flow", {"folder": str(tmp_path), "way": way}, check=False)
    (tmp_path / "fixed").touch()
    (tmp_path / "rates.csv").write_text("n\n1\n5\n")
    if way == "inner":
        assert "'total' is called with other arguments now" in run.rerun(failed=True).error
    else:
        before = local_client.describe(run.id)
        with pytest.raises(InputError, match="is called with other arguments now"):
            run.rerun(failed=True)
        (tmp_path / "rates.csv").write_text("n\n1\n2\n")
        with pytest.raises(InputError, match="is called with other arguments now"):
            local_client.rerun(run.id, RerunRequest(failed=True, params={"extra": 1}))
        assert local_client.describe(run.id) == before
    (tmp_path / "rates.csv").write_text("n\n1\n2\n")
    assert way == "map" or run.rerun(failed=True).result == 3


@pytest.mark.ray
def test_with_the_same_code_a_sub_workflow_goes_on_with_its_first_arguments(tmp_path):
    rates = tmp_path / "rates.csv"
    rates.write_text("first")
    inner = rf.workflow(lambda: (same(rates.read_text()), once_fixed(str(tmp_path))), name="inner")
    run = rf.run(rf.workflow(lambda: inner(), name="outer"), check=False)
    (tmp_path / "fixed").touch()
    rates.write_text("second")
    assert "use --same-code" in run.rerun(failed=True).error
    assert run.rerun(failed=True, same_code=True).result == ("first", 0)


@rf.step
def many_kinds(n):
    return {"frame": pd.DataFrame({"n": range(1, 5000)}), "list": list(range(1, 5000))} if n else "x" * 5000


@rf.step
def once_fixed(folder, *values):
    Path(folder, "fixed").read_text()
    return len(values)


@rf.workflow
def saving(folder):
    texts = same.map(["a", "b" * 5000])
    return once_fixed(folder, many_kinds(1), texts), ocr.options(tolerance=0).map(range(3), folder=folder)


@pytest.mark.ray
@pytest.mark.parametrize(
    "pattern",
    [
        "many_kinds/values/value",
        "many_kinds/values/0.arrow",
        "same/values/page-0",
        "same/values/pack-*",
        "ocr/*/ledger/*.parquet",
        "ocr/*/payloads/*.parquet",
    ],
)
def test_damage_to_a_stored_file_is_an_error_that_names_it(tmp_path, home, pattern):
    run = rf.run(saving, {"folder": str(tmp_path)}, check=False)
    (tmp_path / "fixed").touch()
    for file in (files := list(home.glob(f"storage/runs/{run.id}/{pattern}"))):
        with file.open("r+b") as opened:
            opened.seek(file.stat().st_size // 2)
            opened.write(b"\1\0\0\0\0\0\0\2")
    assert run.rerun(failed=True).status == "FAILED"
    assert any(
        f"{file.relative_to(home / 'storage')} in rayflow's storage is damaged" in run.error for file in files
    )


@pytest.mark.ray
def test_a_damaged_snapshot_is_named_and_written_again(tmp_path, home, local_client):
    (tmp_path / "tiny.py").write_text(
        f"import rayflow as rf\nflow = rf.step(lambda: {os.urandom(8).hex()!r})"
    )
    spec = resolved(local_client.store, local_client.settings, f"{tmp_path}/tiny.py:flow")
    os.truncate(file := home / f"storage/code/{spec.code.snapshot}.zip", 20)
    with local_client.store.database.write() as connection:
        [row] = enqueue(connection, [NewJob(spec, "ada")])
    assert f"{file.name} in rayflow's storage is damaged" in rf.get_run(row.id).resume().wait().error
    assert rf.run(f"{tmp_path}/tiny.py:flow").status == "SUCCEEDED" and file.stat().st_size > 20


class Counting(FolderStorage):
    reads = size = 0

    def read(self, key, offset=0, size=None):
        data = super().read(key, offset, size)
        self.reads, self.size = self.reads + 1, self.size + len(data)
        return data


@pytest.fixture
def large(tmp_path):
    """Makes the results of a map, as they are when they are too large to hold."""

    def make(values):
        storage, entries, pack = Counting(tmp_path), [], bytearray()
        for data in (map_pages.encode(serialization.serialize(value)) for value in values):
            entries.append(data if len(data) < 256 else map_pages.pointer("pack", len(pack), data))
            pack += data
        storage.write("map/pack", bytes(pack))
        return value_reader.ValueReader(storage.read, room=0).follow(
            "results", "map", *map_pages.write(storage, "map", iter(entries))
        ), storage

    return make


@pytest.mark.slow
@pytest.mark.parametrize("width", [10, 500])
def test_large_results_cost_about_the_same_in_any_order(large, width):
    values, costs = [f"{n:0{width}}" for n in range(70_000)], []
    for order in (range(70_000), range(69_999, -1, -1), random.Random(0).sample(range(70_000), 70_000)):
        results, storage = large(values)
        assert [results[n] for n in order] == [values[n] for n in order]
        costs.append((storage.size, storage.reads))
    assert max(size for size, _ in costs) < 2 * costs[0][0] and max(costs[0][1], costs[1][1]) < 50


def test_large_results_behave_as_a_list(large):
    values = [{"n": n, "text": "x" * 300} for n in range(20_000)]
    results, _ = large(values)
    assert type(results) is LargeList and by_link(results)
    assert pd.DataFrame(results).equals(pd.DataFrame(values)) and values[7] in results
    assert sum(each["n"] for each in reversed(results)) == sum(range(20_000))
    assert len(results._handed_out) < 10_000 and by_link(results)  # Nothing that was only read is held.
    for each in (*results[:2], *values[:2]):
        each["n"] = -1
    for some in (results, values):
        for each in some:
            each["text"] = each["n"] % 2 or each["text"]
    assert not by_link(results) and pickle.loads(pickle.dumps(results)) == list(results) == values
    assert f"{results}" == f"{values}" and [0] + results + [1] == [0, *values, 1]  # noqa: RUF005
    results.sort(key=lambda each: -each["n"])
    assert (results[0]["n"], results.pop()["n"], len(results)) == (19_999, -1, 19_999)


def test_a_damaged_large_result_is_named(large, tmp_path):
    results, _ = large(["x" * 300] * 3)
    os.truncate(tmp_path / "map/pack", 700)
    with pytest.raises(DamagedError, match="map/pack"):
        list(results)


@rf.step
def megabyte(n):
    return np.full(2**17, n)


@rf.step
def peak_growth(arrays):
    import psutil

    start, peak, total = psutil.Process().memory_info().rss, 0, 0
    for array in arrays:
        total, peak = total + int(array[0]), max(peak, psutil.Process().memory_info().rss)
    return total, (peak - start) / 2**20


@rf.workflow
def too_large():
    arrays = megabyte.map(range(200))
    return peak_growth(arrays), rf.step(json.dumps)(arrays).on_error(lambda failure: failure.error)


@pytest.mark.ray
def test_results_that_are_too_large_to_hold_take_flat_memory():
    (total, grown), error = rf.run(too_large).result
    assert total == sum(range(200)) and grown < 60
    assert "annotate that parameter as a `list`" in error


def test_a_saved_dataset_keeps_its_schema(tmp_path):
    frame, storage = pd.DataFrame({"n": pd.array([2**60 + 1, None], "Int64")}), FolderStorage(tmp_path)
    key = checksums.save_parquet(storage, "values", frame.to_parquet())

    table = value_reader.ValueReader(storage.read).follow("dataset", (key,))

    pd.testing.assert_frame_equal(table.to_pandas(), frame)
