import psutil
import pytest

import rayflow as rf
from tests.support.runs import cli
from tests.support.waiting import until

pytestmark = pytest.mark.ray


def survivors(jobs):
    assert jobs.notes("pids")
    found = [psutil.Process(pid) for pid in map(int, jobs.notes("pids")) if psutil.pid_exists(pid)]
    return [process for process in found if process.status() != psutil.STATUS_ZOMBIE]


def errors(run, status="FAILED"):
    frame = run.subtasks(status)
    return dict(zip(frame["task"], frame["error"], strict=True))


def running(jobs, run, task):
    return until(lambda: run.subtasks("RUNNING").query(f"task == '{task}'")["id"].tolist())[0]


@pytest.mark.parametrize("mode", ["standalone", "broadcast"])
@pytest.mark.parametrize("obeys", [True, False])
def test_a_kill_calls_the_hook_and_then_uses_force(jobs, mode, obeys):
    run = jobs.submit("Stubborn", {"obeys": obeys}, mode=mode, grace=60 if obeys else 0.3)
    until(lambda: jobs.notes("pids"))
    assert run.kill().wait().status == "KILLED"
    assert jobs.notes() == ["kill True", "returned"][: 1 + obeys]
    assert not survivors(jobs)


def test_a_kill_ends_what_earlier_subtasks_started(jobs):
    run = jobs.submit("WithHelper", {"size": 100_000})
    until(lambda: len(jobs.notes()) > 20)
    assert run.kill().wait().status == "KILLED"
    assert not survivors(jobs)


def test_a_subtask_that_takes_its_worker_down_fails_alone(jobs):
    do = {"700": "segfault", "800": "exit_once", "900": "sys_exit"}
    run = jobs.run("Trouble", {"size": 1000, "do": do}, ends="FAILED")
    failed = errors(run)
    assert failed.keys() == {"700", "900"}
    assert "lost 4 times: its worker died" in failed["700"] and failed["900"] == "SystemExit: 4"
    assert run.result == str(sum(range(1000)) - 700 - 900)
    assert run.subtasks(search="800")["attempts"].tolist() == [2]
    keys = [jobs.notes(f"keys-{task}") for task in (700, 800)]
    assert keys == [keys[0][:1] * 4, keys[1][:1] * 2] and keys[0][0] != keys[1][0]


def test_a_subtask_that_hangs_times_out_alone(jobs):
    do = {"300": "hang", "600": "gate_with_child"}
    run = jobs.run("Trouble", {"size": 1000, "do": do}, subtask_timeout=1, grace=0.5, ends="FAILED")
    assert errors(run) == dict.fromkeys(do, "timed out after 1s")
    assert sorted(jobs.notes()) == ["gate_with_child 1", "hang 1", "kill 300", "kill 600"]
    assert "in gate\n" in run.subtasks("FAILED")["traceback"][1]
    assert "about to hang" in run.logs() and "time.sleep(600)" in run.logs()
    assert not survivors(jobs)


def test_a_hang_in_c_does_not_time_out_the_threads_that_it_froze(jobs):
    do = {"0": "doze_once", "1": "hang_in_c"}
    run = jobs.submit("Trouble", {"size": 2, "do": do}, threads=2, subtask_timeout=1, grace=0)
    assert errors(run.wait()) == {"1": "timed out after 1s"}


def test_one_running_subtask_is_seen_and_stopped_while_the_rest_go_on(jobs):
    run = jobs.submit("Trouble", {"size": 1000, "do": {"400": "gate"}})
    held = running(jobs, run, 400)
    until(lambda: jobs.counts(run) == {"total": 1000, "succeeded": 999, "running": 1})
    assert run.subtasks()["status"].tolist() == ["SUCCEEDED"] * 400 + ["RUNNING"] + ["SUCCEEDED"] * 599
    stack = cli("stack", run.id, held).stdout
    assert stack.startswith('  File "jobs.py"') and "in gate\n" in stack
    for verb in (run.stack, run.stop_subtask):
        with pytest.raises(rf.RayflowError, match="subtask 1 of"):
            verb(1)
    cli("kill", run.id, "--subtask", held)
    assert errors(run.wait(), "KILLED") == {"400": "stopped by a user"}
    assert (run.status, jobs.notes("reduces")) == ("FAILED", ["1000"])


def test_a_subtask_can_be_stopped_before_it_starts_and_when_it_hangs_in_c(jobs):
    do = {"0": "hang_in_c", "1": "gate", "2": "segfault", "9": "segfault"}
    run = jobs.submit("Trouble", {"size": 10, "do": do}, grace=0, tolerance=4)
    until(lambda: len(jobs.notes()) == 2)
    for subtask in (3, 10, 1):
        run.stop_subtask(subtask)
    jobs.touch("open")
    assert errors(run.wait(check=True), "KILLED").keys() == {"0", "2", "9"}
    assert sorted(jobs.notes()) == ["gate 1", "hang_in_c 1"]


def test_a_suspended_fan_out_starts_nothing_and_resumes(jobs):
    run = jobs.submit("Slow", {"size": 5000})
    until(lambda: len(jobs.notes()) > 20)
    run.suspend()
    jobs.run("Flat", {"size": 3})  # The runner has seen the order by the end of this.
    # Counts that were committed between two batches show none running either, but they lag the notes.
    until(lambda: "running" not in (c := jobs.counts(run)) and c.get("succeeded") == len(jobs.notes()))
    done = len(jobs.notes())
    jobs.touch("open")
    assert len(run.subtasks("PENDING")) == 5000 - done
    jobs.run("Flat", {"size": 3})
    assert len(jobs.notes()) == done
    assert run.resume().wait(check=True).result == str(sum(range(5000)))
    assert sorted(map(int, jobs.notes())) == list(range(5000))


@pytest.mark.parametrize("ends", ["KILLED", "FAILED"])
def test_what_a_kill_or_a_timeout_left_undone_is_counted_and_rerun(jobs, ends):
    def rerun_after_a_timeout():
        assert ends == "FAILED" and "timed out after" in run.error and "failed" not in jobs.counts(run)
        run.rerun(failed=True, wait=False)

    run = jobs.submit("Slow", {"size": 3000}, timeout=None if ends == "KILLED" else 1.5)
    # On a busy machine an attempt can be over before its worker has started.
    while not until(lambda: jobs.counts(run).get("succeeded") or run.status.ended) or not jobs.notes():
        rerun_after_a_timeout()
    if ends == "KILLED":
        run.kill()
    assert run.wait().status == ends
    counts, done = jobs.counts(run), run.subtasks("SUCCEEDED")["task"]
    assert counts["killed"] == len(run.subtasks("KILLED")) == 3000 - len(done)
    assert not jobs.notes("reduces")
    roots = jobs.notes("roots")
    jobs.touch("open")
    run.rerun(failed=True)
    # The timeout holds for a rerun too, and is the only excuse for another.
    until(lambda: run.wait().status == "SUCCEEDED" or rerun_after_a_timeout())
    assert run.result == str(sum(range(3000)))
    notes = jobs.notes()
    assert all(notes.count(task) == 1 for task in done)
    assert jobs.notes("roots") == roots
