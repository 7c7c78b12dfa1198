import csv
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import rayflow as rf
from rayflow.model.errors import InputError
from rayflow.store import fanouts
from tests.support.runs import cli, cli_json, lines_of
from tests.support.waiting import until

pytestmark = pytest.mark.ray

SIZE = 400_000
FAILING = [n for n in range(SIZE) if n % 10_000 in (7, 8, 9)]


@pytest.fixture(scope="module")
def orders(tmp_path_factory):
    params = {"folder": tmp_path_factory.mktemp("orders"), "size": SIZE}
    return rf.run(f"{Path(__file__).with_name('jobs.py')}:Orders", params, check=False)


def test_a_record_has_all_that_is_known_of_its_subtask(orders):
    five, failed = orders.subtasks(limit=8).iloc[[5, 7]].to_dict("records")
    assert (five["id"], five["parent_id"], five["name"], five["task"]) == (6, 0, "item", "5")
    assert (five["status"], five["result"], five["attempts"]) == ("SUCCEEDED", "5", 1)
    assert five["labels"] == {"shop": "shop-2"}
    assert five["log"].startswith("printed by five\n") and five["log"].endswith(
        "INFO orders: logged by five\n"
    )
    assert five["node"] and five["host"] and five["duration_ms"] > 0 and five["started_at"].year > 2000
    assert failed["error"] == "KeyError: 'customer-7'"
    assert 'File "jobs.py"' in failed["traceback"] and "subtask_executor.py" not in failed["traceback"]


@pytest.mark.parametrize(
    ("wanted", "tasks"),
    [
        ({"status": "failed"}, FAILING),
        ({"status": "SUCCEEDED", "limit": 9}, [0, 1, 2, 3, 4, 5, 6, 10, 11]),
        ({"status": "PENDING"}, []),
        ({"name": "other"}, []),
        ({"search": "399999"}, [399_999]),
        ({"search": 399_999}, [399_999]),
        ({"id": 8}, [7]),
        ({"search": "customer-390008"}, [390_008]),
        ({"search": "logged by"}, [5]),
        ({"search": "shop-1", "limit": 2}, [1, 4]),
        ({"search": "(.*\udce9"}, []),
        ({"labels": {"shop": "shop-1"}, "status": "FAILED"}, [7]),
    ],
)
def test_filters(orders, wanted, tasks):
    assert orders.subtasks(**wanted)["task"].tolist() == list(map(str, tasks))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda run: run.subtasks(limit="3"), "limit takes a whole number"),
        (lambda run: run.subtasks(labels="shop=shop-1"), "labels takes a dict"),
        (lambda run: run.subtasks(5), "a subtask is PENDING"),
        (lambda run: rf.run("jobs.py:Orders", ["size=1"]), "params takes a dict"),
    ],
)
def test_a_wrong_argument_is_named(orders, call, message):
    with pytest.raises(rf.RayflowError, match=message):
        call(orders)


def test_the_command_filters_too(orders):
    (row,) = cli_json("subtasks", orders.id, "--status=FAILED", "--label=shop=shop-0", "--name=item")
    assert (row["id"], row["result"], row["labels"]) == (10, "=1+1", {"shop": "shop-0"})
    assert "The first 50" in cli("subtasks", orders.id).stdout
    assert "raise KeyError" in cli("subtasks", orders.id, "--id", 8).stdout


def test_status_groups_failures_by_cause(orders):
    groups = cli_json("status", orders.id)["failures"]
    assert [(group["count"], group["cause"][:8]) for group in groups] == [(80, "KeyError"), (40, "=1+1")]
    assert groups[0]["cause"] == "KeyError: <*>"
    assert "120 of 400,000 subtasks failed" in orders.error


def test_exports_hold_every_row_and_no_formula(orders, tmp_path):
    cli("subtasks", orders.id, "--output", tmp_path / "all.parquet")
    assert pq.read_table(tmp_path / "all.parquet")["id"].to_pylist() == list(range(1, SIZE + 1))
    cli("subtasks", orders.id, "--limit", 10, "--output", tmp_path / "some.csv")
    with (tmp_path / "some.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert (rows[9]["result"], rows[9]["labels"], rows[6]["result"]) == ("'=1+1", '{"shop": "shop-0"}', "6")


def test_failures_are_filed_apart_from_the_bulk(orders, local_client):
    with local_client.store.database.read() as connection:
        segments = fanouts.load(connection, orders.id, "Orders").added
    assert sum(segment.rows for segment in segments if segment.succeeded == segment.rows) > SIZE / 2


def test_reading_the_ledger_needs_no_pandas(orders):
    words = ["rayflow", "subtasks", orders.id, "--search", "shop-1", "--json"]
    imports = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", *words], capture_output=True, text=True
    )
    assert " pyarrow\n" in imports.stderr and " pandas\n" not in imports.stderr


def test_a_secret_parameter_is_hidden_in_every_column(jobs, local_client):
    run = jobs.run("Leaky", {"password": "correct-horse"}, ends="FAILED")
    (record,) = run.subtasks().to_dict("records")
    assert (record["task"], record["labels"], record["log"]) == ("***", {"login": "***"}, "***\n")
    assert "correct-horse" not in f"{record} {run.error} {local_client.failures(run.id)}"


def test_a_job_retry_runs_only_what_failed(jobs):
    run = jobs.submit("Orders", {"size": 100}, retries=50, retry_delay="200ms")
    until(lambda: jobs.notes("reduces"))
    jobs.touch("fixed")
    assert run.wait(check=True).result == str(sum(range(100)))
    assert run.subtasks().query("attempts > 1")["task"].tolist() == ["7", "8", "9"]
    assert jobs.notes("roots") == ["root"]


SCAN = """
import sys
from typing import NamedTuple

import rayflow as rf

class Page(NamedTuple):
    {fields}

class Scan(rf.MapJobProcessor):
    def process(self, ctx):
        with open(ctx.params["notes"], "a") as notes:
            print(ctx.task and ctx.task.first, file=notes)
        if self.is_root_task(ctx):
            return self.map([Page(first=n, size=10) for n in range(4)], "page")
        return rf.ProcessResult(True, ctx.task.size // ({divisor}))

    def reduce(self, ctx):
        total = sum(int(each.result) for each in ctx.task_results if each.succeeded)
        return rf.ProcessResult(True, f"{{total}}, pandas: {{'pandas' in sys.modules}}")
"""


def test_a_rerun_takes_new_code_unless_the_payloads_no_longer_fit_it(tmp_path):
    def write(**code):
        (tmp_path / "paged_scan.py").write_text(SCAN.format(**code))
        sys.modules.pop("paged_scan", None)

    write(fields="first: int; size: int", divisor="ctx.task.first")
    run = rf.run(f"{tmp_path}/paged_scan.py:Scan", {"notes": tmp_path / "notes"}, check=False, concurrency=1)
    assert (run.status, run.result) == ("FAILED", "18, pandas: False")
    write(fields="size: int; first: int", divisor="1")
    before = run.error, run.subtasks().to_dict(), run.actions().to_dict()
    with pytest.raises(InputError, match=r"Page had the fields \(first, size\), and has \(size, first\)"):
        run.rerun(failed=True)
    assert (run.error, run.subtasks().to_dict(), run.actions().to_dict()) == before
    write(fields="first: int; size: int", divisor="1")
    assert run.rerun(failed=True).result == "28, pandas: False"
    assert lines_of(tmp_path / "notes") == ["None", "0", "1", "2", "3", "0"]
    assert run.subtasks()[["status", "attempts"]].values.tolist() == [["SUCCEEDED", n] for n in (2, 1, 1, 1)]


@pytest.mark.parametrize(
    ("job", "options"),
    [("LargeResults", {}), ("LargeResultsInCalls", {"batch": 10}), ("LargeResultsAwaited", {"threads": 4})],
)
def test_a_batch_that_is_full_of_results_leaves_the_rest_their_attempts(jobs, job, options):
    run = jobs.run(job, result_limit=200_000, **options)
    assert run.result == "True" and jobs.counts(run) == {"total": 1000, "succeeded": 1000}
    assert set(run.subtasks()["attempts"]) == {1}
