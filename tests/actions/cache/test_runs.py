"""Cached steps and maps in real runs. Each execution is counted from outside, in a file."""

import functools
import json
import shutil
from dataclasses import dataclass
from datetime import date
from pathlib import Path, PurePath

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rayflow as rf
from rayflow.model.errors import InputError
from rayflow.store import retention
from rayflow.store.storage import run_folder
from tests.support import manual
from tests.support.runs import cli, lines_of
from tests.support.stores import write

pytestmark = pytest.mark.ray


def note(log, what):
    with Path(log).open("a") as file:
        print(what, file=file)


@pytest.fixture
def log(tmp_path):
    return str(tmp_path / "calls.log")


def calls(log):
    """Those since it was last asked."""
    lines = sorted(lines_of(Path(log)))
    Path(log).unlink(missing_ok=True)
    return lines


def sources(run):
    found = run.actions().set_index("name")["cached_from"].dropna()
    return found.to_dict()


@dataclass
class Page:
    number: int


@rf.step
def extract(cents):
    return pd.DataFrame({"cents": [cents], "tags": [{"a", "b", "c"}]})


@rf.step(cache=True)
def double(frame, log):
    note(log, "double")
    return {"frame": frame[["cents"]] * 2}


@rf.step(cache=True)
def total(doubled, log):
    note(log, "total")
    return int(doubled["frame"]["cents"].sum())


@rf.workflow
def revenue(log: str, cents: int = 1):
    return total(double(extract(cents), log), log)


@rf.step(cache=True, tolerance=1)
def render(page, log, width=1):
    note(log, page.number)
    return str(1 / page.number) * width


@rf.step(cache=True)
async def measure(text, log):
    note(log, "measure")
    return len(text)


@rf.workflow
def pages(log: str, numbers: list, width: int = 1):
    return render.map([Page(each) for each in numbers], log=log, width=width)


def purge(client, run):
    write(client.store.database, retention.drop_runs, [run.id], float("inf"))
    client.store.storage.delete(run_folder(run.id))


def test_a_step_runs_again_only_for_other_contents_or_when_asked(log, local_client):
    first = rf.run(revenue, {"log": log})
    assert calls(log) == ["double", "total"] and sources(first) == {}
    second = rf.run(revenue, {"log": log})
    assert (second.result, calls(log)) == (2, []) and sources(second) == {
        "double": first.id,
        "total": first.id,
    }
    assert f"cached from {first.id}" in cli("status", second.id).stdout

    purge(local_client, first)
    assert second.result == 2 and sources(second.rerun())["total"] == first.id and calls(log) == []
    assert rf.run(revenue, {"log": log, "cents": 2}).result == 4 and calls(log) == ["double", "total"]

    fresh = rf.run(revenue, {"log": log}, no_cache=True)
    assert calls(log) == ["double", "total"] and sources(second.rerun())["total"] == fresh.id
    assert sources(second.rerun(no_cache=True)) == {} and calls(log) == ["double", "total"]


def test_a_damaged_or_missing_value_is_worked_out_again(log, home):
    folder = home / "storage" / run_folder(rf.run(revenue, {"log": log}).id)
    (folder / "double/values/0.arrow").write_bytes(b"damaged")
    shutil.rmtree(folder / "total")  # As when a purge comes between the lookup and the read.
    assert rf.run(revenue, {"log": log}).result == 2 and calls(log) == ["double"] * 2 + ["total"] * 2


def test_a_map_pays_only_for_new_and_failed_items(log, local_client):
    def run(*numbers, **more):
        return rf.run(pages, {"log": log, "numbers": list(numbers), "width": 100}, **more)

    first = run(0, 1, 2)
    assert calls(log) == ["0", "1", "2"]
    second = run(4, 2, 0, 2)
    assert calls(log) == ["0", "4"] and second.result[:2] == ["0.25" * 100, "0.5" * 100]
    records = second.subtasks()[["cached_from", "attempts", "result"]].fillna("")
    assert records.values.tolist()[1] == [first.id, 0, ("0.5" * 100)[:160]]
    assert records["cached_from"].tolist() == ["", first.id, "", first.id]
    assert second.actions()[["cached_from", "cached_items"]].values.tolist() == [[first.id, 2]]
    assert "CACHED FROM" in cli("subtasks", second.id).stdout

    assert run(1).result == ["1.0" * 100] and calls(log) == []  # The run between had no use for it.
    purge(local_client, first)
    assert second.result[1] == "0.5" * 100
    assert run(1, 2, 4).subtasks()["cached_from"].tolist() == [first.id, first.id, second.id]

    fresh = run(2, no_cache=True)
    assert run(2, 4).subtasks()["cached_from"].tolist() == [fresh.id, second.id] and calls(log) == ["2"]
    assert rf.run(pages, {"log": log, "numbers": [2]}).result == ["0.5"]


@pytest.mark.parametrize("damaged", ["pack-*", "index/*"])
def test_items_whose_files_are_damaged_run_again(log, home, damaged):
    params = {"log": log, "numbers": [1], "width": 100}
    for file in (home / "storage" / run_folder(rf.run(pages, params).id) / "render/values").glob(damaged):
        file.write_bytes(b"damaged")
    assert rf.run(pages, params).result == ["1.0" * 100] and calls(log) == ["1", "1"]


def loaded(log):
    note(log, "setup")


@rf.workflow
def lengths(log: str, folder: Path):
    @rf.step(cache=True, setup=lambda: loaded(log), rate=1000, pool=rf.Pool("cached-readers", slots=1))
    def read(file, model):
        note(log, Path(file).name)
        return Path(file).read_text()

    return measure.map(read.map([folder / "a.txt", str(folder / "b.txt")]), log=log)


def test_files_count_and_a_cached_item_needs_no_setup(log, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.txt").write_text(name)
    params = {"log": log, "folder": tmp_path}
    assert rf.run(lengths, params).result == [1, 1] and "setup" in calls(log)
    assert rf.run(lengths, params).result == [1, 1] and calls(log) == []
    (tmp_path / "a.txt").write_text("a")
    (tmp_path / "b.txt").write_text("longer")
    assert rf.run(lengths, params).result == [1, 6]
    assert [each for each in calls(log) if each != "setup"] == ["a.txt", "b.txt", "measure"]


@rf.workflow
def of_rows(log: str, folder: str):
    sized = rf.step(lambda row, log: note(log, row["n"]) or row["n"] + 1, cache=True, threads=4, name="sized")
    summed = rf.step(lambda rows, log: note(log, "sum") or sum(rows), cache=True, name="summed")
    copied = rf.step(lambda rows: rows, batch=2, name="copied")
    return summed(copied.map(sized.map(rf.parquet(folder), log=log)), log)


def test_rows_of_parquet_and_the_results_of_batches_count_by_their_contents(log, tmp_path):
    def run(*numbers):
        (folder := tmp_path / "rows").mkdir(exist_ok=True)
        pd.DataFrame({"n": numbers}).to_parquet(folder / "part.parquet")
        return rf.run(of_rows, {"log": log, "folder": str(folder)}).result, calls(log)

    assert run(1, 2, 3) == (9, ["1", "2", "3", "sum"])
    assert run(1, 2, 3) == (9, [])
    assert run(5, 3, 1) == (12, ["5", "sum"])


@rf.step(cache=True)
def dated(log):
    return rf.nominal_date()


@rf.step(cache=True)
def given_date(log, day=rf.nominal_date()):
    return day


@rf.step(cache=True)
def keyed(log):
    return rf.key()


@rf.step(cache=True)
def warned(log):
    rf.check("is fine", False, warn=True)


@rf.step(cache=True)
def failing(log):
    raise OSError("not today")


@rf.step(cache=True)
def passed_on(rows, log):
    return rows


@rf.workflow
def doubtful(log: str):
    failing(log).on_error(lambda failure: None), keyed(log), warned(log), keyed.map([log[:0]])
    passed_on(rf.step(lambda rows: rows, batch=2, name="rows").map([1]), log)
    for lifetime, name in (("1ms", "expired"), ("1d", "young")):
        rf.step(len, cache=lifetime, name=name)(name + log)
    return dated(log), given_date(log, day=date(2026, 1, 1))


def test_what_belongs_to_its_run_or_is_too_old_is_not_reused(log):
    first = rf.run(doubtful, {"log": log}, nominal_time="2026-01-05T01:00Z")
    assert "Not cached: it has asked for rf.key()" in first.logs("keyed")
    assert "Not cached: it has returned the results of a map" in first.logs("passed_on")
    same_day = rf.run(doubtful, {"log": log}, nominal_time="2026-01-05T02:00Z")
    assert sources(same_day).keys() == {"dated", "given_date", "young"}
    next_day = rf.run(doubtful, {"log": log}, nominal_time="2026-01-06T01:00Z")
    assert sources(next_day).keys() == {"given_date", "young"} and next_day.result[0] == date(2026, 1, 6)


@rf.step(cache=True)
def header(log, item=None):
    note(log, "header")
    return "Bearer " + rf.secret("cached-vendor")


@rf.step
def make_login():
    return {"password": "learnt-by-its-name"}


@rf.step(cache=True)
def shout(text, log):
    note(log, "shout")
    return f"{text} learnt-by-its-" + "name"


@rf.workflow
def secretive(log: str, logs_in: bool = False):
    shouted = shout("one", log), shout.map(["two"], log=log)
    if logs_in:
        make_login().after(shouted)
    return rf.step(print)(shouted, header(log), header.map([1], log=log))


def test_secrets_stay_secret_in_the_run_that_reuses_and_a_new_one_counts(log, home):
    def set_secret(value):
        (file := Path(log).with_name("secret")).write_text(value)
        cli("secret", "set", "cached-vendor", "--from-file", file)

    set_secret("first-vendor-token")
    rf.run(secretive, {"log": log, "logs_in": True})
    assert calls(log) == ["header"] * 2 + ["shout"] * 2
    second = rf.run(secretive, {"log": log})
    assert calls(log) == [] and "Bearer" in second.logs("print")
    shown = second.logs() + second.subtasks().to_csv() + cli("status", second.id, "--json").stdout
    files = [each for each in (home / "storage" / run_folder(second.id)).rglob("*") if each.is_file()]
    for secret in ("first-vendor-token", "learnt-by-its-name"):
        assert secret not in shown and not any(secret.encode() in each.read_bytes() for each in files)
    set_secret("second-vendor-token")
    rf.run(secretive, {"log": log})
    assert calls(log) == ["header"] * 2


@functools.cache
def unit_in(lake):
    return Path(lake, "unit").read_text()


@rf.workflow
def built_paths(log: str, lake: PurePath):
    def converted(name, offset):
        note(log, name)
        (out := Path(lake, f"{name}.out")).write_text(Path(lake, name).read_text() + unit_in(lake) + offset)
        return out.read_text()

    def native(name):
        note(log, f"native {name}")
        pq.write_table(pa.table({"n": [1]}), path := f"{lake}/{name}.parquet")
        return {"path": path}

    convert = rf.step(converted, cache=True, setup=lambda: Path(lake, "offset").read_text())
    first = rf.step(lambda: unit_in(lake), name="uncached")()
    natives = rf.step(native, cache=True).map(["x", "y"]).after(first)
    return convert("a").after(natives), convert.options(threads=2).map(["b", "c"]).after(natives)


def test_files_that_a_step_or_an_item_finds_by_itself_count(log, tmp_path):
    def run():
        return list(rf.run(built_paths, {"log": log, "lake": PurePath(tmp_path)}).result), calls(log)

    for name, text in {"a": "1", "b": "2", "c": "3", "unit": "m", "offset": "+"}.items():
        (tmp_path / name).write_text(text)
    assert run() == (["1m+", ["2m+", "3m+"]], ["a", "b", "c", "native x", "native y"])
    (tmp_path / "b").write_text("4")
    (tmp_path / "y.parquet").unlink()
    assert run() == (["1m+", ["4m+", "3m+"]], ["b", "native y"])
    (tmp_path / "a").write_text("5")
    (tmp_path / "c.out").unlink()
    assert run() == (["5m+", ["4m+", "3m+"]], ["a", "c"])
    (tmp_path / "unit").write_text("s")
    assert run()[0] == ["5s+", ["4s+", "3s+"]]
    (tmp_path / "offset").write_text("-")
    assert run()[0] == ["5s-", ["4s-", "3s-"]]


PACKAGED = """
import os, pkgutil
from pathlib import Path
import pandas as pd
import rayflow as rf

LAKE, read = Path("lake"), pkgutil.get_data

plain = rf.step(lambda name: os.environ.get(name), cache=True, name="plain")
query = rf.step(lambda: read("etl", "query.sql").decode(), cache=True, name="query")

@rf.step(cache=True)
def rows(day):
    import pyarrow.parquet as pq
    return len(pq.read_table(LAKE / f"{day}.parquet"))

@rf.workflow
def job():
    return [plain("CACHED_REGION"), query(), rows.map(["monday"])]
"""


def test_an_apps_files_and_a_folder_that_native_code_reads_count_where_they_can(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"__init__.py": "", "flow.py": PACKAGED, "query.sql": "old"}.items():
        Path("etl").mkdir(exist_ok=True)
        Path("etl", name).write_text(text)
    Path("lake").mkdir()

    def run():
        ended = json.loads(cli("run", "etl/flow.py:job", "--json").stdout)
        return ended["result"], [each["name"] for each in ended["actions"] if each["cached_from"]]

    pd.DataFrame({"n": [1]}).to_parquet("lake/monday.parquet")
    assert run() == ([None, "old", [1]], [])
    Path("etl/query.sql").write_text("new")
    result, reused = run()
    assert result == [None, "new", [1]] and sorted(reused) == ["plain", "rows"]
    pd.DataFrame({"n": [1, 2]}).to_parquet("lake/monday.parquet")
    result, reused = run()
    assert result == [None, "new", [2]] and sorted(reused) == ["plain", "query"]


def test_the_manuals_example(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    exec(manual.block("caching.md", "def count_words"), {"__name__": "manual"})


def test_a_direct_call_always_runs(log):
    assert revenue(log) == revenue(log) == 2 and len(calls(log)) == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cache": "soon"}, "cache takes True or a duration"),
        ({"cache": 0}, "would reuse nothing"),
        ({"cache": True, "batch": 10}, "cache does not go with batch"),
    ],
)
def test_an_option_that_cannot_take_effect_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        rf.step(len, **options)
