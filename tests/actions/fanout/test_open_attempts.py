"""What a subtask printed can be read while it runs, and after it was cut off."""

import pytest

import rayflow as rf
from tests.support.waiting import until

pytestmark = pytest.mark.ray

JOBS = """
import asyncio, ctypes, os, signal, time
import rayflow as rf

class Chatty(rf.MapJobProcessor):
    def process(self, ctx):
        if self.is_root_task(ctx):
            return self.map(ctx.params["do"], "item")
        print(f"attempt {ctx.task_attempt} of {ctx.task}", end="")
        if ctx.task == "crash":
            os.kill(os.getpid(), signal.SIGSEGV)
        (ctypes.PyDLL(None) if ctx.task == "freeze" else time).sleep(600)

@rf.step(grace=0, concurrency=3)
async def fetch(page):
    print("fetching", page)
    await asyncio.sleep(600)

@rf.step(batch=3)
def score(rows):
    print("scoring", rows)
    while not os.path.exists(rows[0]):
        time.sleep(0.02)
    return rows

@rf.workflow
def pages():
    return fetch.map([1, 2, 3])

@rf.workflow
def scores(gate: str):
    return score.map([gate, "b", "c"])
"""


@pytest.fixture
def submit(tmp_path, jobs):
    (tmp_path / "chatty.py").write_text(JOBS)

    def submit(name, params=None, **options):
        jobs.started.append(rf.submit(f"{tmp_path}/chatty.py:{name}", params, **options))
        return jobs.started[-1]

    return submit


def logs_of(run, status):
    return run.subtasks(status)["log"].dropna().tolist()


def assert_known_in_full(rows):
    assert rows[["started_at", "duration_ms", "host", "node"]].notna().all(axis=None)


def test_a_subtask_that_crashes_or_times_out_keeps_its_last_attempt(submit):
    rows = (
        submit("Chatty", {"do": ["crash", "sleep", "freeze"]}, subtask_timeout=1, grace=0).wait().subtasks()
    )
    assert rows[["log", "attempts"]].to_numpy().tolist() == [
        ["attempt 4 of crash", 4],
        ["attempt 1 of sleep", 1],
        ["attempt 1 of freeze", 1],
    ]
    assert rows["error"].tolist()[1:] == ["timed out after 1s"] * 2 and "in process" in rows["traceback"][1]
    assert_known_in_full(rows)


def test_a_killed_jobs_subtask_keeps_its_output_also_after_a_rerun(submit):
    run = submit("Chatty", {"do": ["sleep", "never"]}, concurrency=1, grace=0)
    until(lambda: logs_of(run, "RUNNING") == ["attempt 1 of sleep"])
    rows = run.kill().wait().subtasks("KILLED")
    assert (rows["attempts"].tolist(), logs_of(run, "KILLED")) == ([1, 0], ["attempt 1 of sleep"])
    assert_known_in_full(rows[:1])
    run.rerun(failed=True, wait=False)
    until(lambda: logs_of(run, "RUNNING") == ["attempt 2 of sleep"])
    assert run.subtasks(round=0).equals(rows)


def test_each_coroutine_of_a_map_has_its_own_live_log(submit):
    run = submit("pages")
    until(lambda: logs_of(run, "RUNNING") == [f"fetching {page}\n" for page in (1, 2, 3)])
    assert run.subtasks(search="fetching 2")["id"].tolist() == [2]


def test_an_item_that_is_stopped_within_a_call_keeps_what_the_call_printed(submit, tmp_path):
    run = submit("scores", {"gate": str(gate := tmp_path / "gate")})
    [printed] = until(lambda: logs_of(run, "RUNNING"))
    run.stop_subtask(2)
    until(lambda: len(run.subtasks("KILLED")))
    gate.touch()
    rows = run.wait().subtasks("KILLED")
    assert rows[["id", "log", "attempts"]].to_numpy().tolist() == [[2, printed, 1]]
    assert_known_in_full(rows)
