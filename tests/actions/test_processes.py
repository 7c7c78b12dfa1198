import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from rayflow.actions.processes import GuardedProcess
from tests.support.actions import alive
from tests.support.waiting import until

linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has subreapers")

# It leaves its parent, its session and its environment, and ignores SIGTERM.
DAEMON = """(setsid env -i sh -c 'trap "" TERM; echo $$ > pid.tmp; mv pid.tmp pid; exec sleep 600' &)
until [ -e pid ]; do sleep 0.01; done
"""


def daemon_pid(folder):
    until((folder / "pid").exists)
    return int((folder / "pid").read_text())


def output(argv, **options):
    with GuardedProcess(argv, stdout=subprocess.PIPE, **options) as process:
        text = process.stdout.read().decode()
        assert process.wait() == 0
    return text


def test_pipes_carry_data_and_the_status_comes_back():
    with GuardedProcess(
        ["sh", "-c", "tr a-z A-Z; exit 3"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as p:
        assert p.poll() is None
        p.stdin.write(b"abc")
        p.stdin.close()
        assert (p.stdout.read(), p.wait()) == (b"ABC", 3)


@linux
def test_a_daemon_does_not_outlive_the_commands_own_end(tmp_path):
    with GuardedProcess(["sh", "-c", DAEMON], cwd=tmp_path, grace=0.1) as process:
        assert process.wait() == 0
        assert not alive(daemon_pid(tmp_path))


@linux
def test_a_stop_asks_first_and_then_forces(tmp_path):
    script = f"trap 'echo > asked; exit 9' TERM\n{DAEMON}\necho > ready; sleep 600 & wait"
    with GuardedProcess(["sh", "-c", script], cwd=tmp_path, grace=1) as process:
        until((tmp_path / "ready").exists)
        process.terminate()
        assert process.wait() == 9
        assert (tmp_path / "asked").exists()
        assert not alive(daemon_pid(tmp_path))


@linux
def test_nothing_outlives_a_worker_killed_with_its_children_and_its_group(tmp_path):
    code = (
        "import sys; from rayflow.actions.processes import GuardedProcess as G;"
        "G(['sh', '-c', sys.argv[1]], grace=600).wait()"
    )
    worker = subprocess.Popen(
        [sys.executable, "-c", code, f"{DAEMON}\nsleep 600"], cwd=tmp_path, start_new_session=True
    )
    daemon = daemon_pid(tmp_path)
    until(lambda: not psutil.Process(worker.pid).children())
    os.killpg(worker.pid, signal.SIGKILL)
    worker.wait()
    until(lambda: not alive(daemon))


def test_leaving_the_block_kills_the_command():
    with GuardedProcess(["sleep", "600"]) as process:
        assert alive(process.pid)
    assert not alive(process.pid)
    assert process.returncode == -signal.SIGKILL


def test_a_script_that_signals_its_own_group_does_not_hit_the_guard():
    with GuardedProcess(["sh", "-c", "trap 'exit 4' USR1; kill -USR1 0"]) as process:
        assert process.wait() == 4


def test_a_missing_program_raises():
    with pytest.raises(FileNotFoundError):
        GuardedProcess(["no-such-program"])


def test_secrets_stay_behind_and_the_attempts_mark_is_kept(monkeypatch):
    for name in ("RAYFLOW_TOKEN", "RAYFLOW_DATABASE_URL", "RAY_AUTH_TOKEN", "RAYFLOW_SITE__SMTP__PASSWORD"):
        monkeypatch.setenv(name, "hunter2")
    monkeypatch.setenv("RAYFLOW_ATTEMPT", "mark")
    lines = output(["env"], env={"RAYFLOW_ATTEMPT": "other", "EXTRA": "é"}).splitlines()
    assert {"RAYFLOW_ATTEMPT=mark", "EXTRA=é"} <= set(lines)
    assert not [line for line in lines if "hunter2" in line]


def test_a_closed_pipe_ends_a_writer_quietly_as_in_a_shell():
    assert output(["sh", "-c", "(yes | head -1) 2>&1"]) == "y\n"


def guard_of_next():
    return int(output(["sh", "-c", "echo $PPID"]))


def test_a_guard_serves_the_next_command_and_keeps_nothing_of_the_last(tmp_path, monkeypatch):
    monkeypatch.setenv("RAYFLOW_ATTEMPT", "first")
    with GuardedProcess(["sleep", "600"], cwd=tmp_path, env={"EXTRA": "1"}) as first:
        guard = psutil.Process(first.pid).parent()
        first.terminate()
        first.wait()
        first.terminate()
    monkeypatch.setenv("RAYFLOW_ATTEMPT", "second")

    seen = output(["sh", "-c", 'echo "$PPID $RAYFLOW_ATTEMPT ${EXTRA-none} $(pwd -P)"'])

    assert seen == f"{guard.pid} second none {Path.cwd()}\n"
    assert "RAYFLOW_ATTEMPT" not in guard.environ()


@linux
def test_neither_side_gathers_descriptors_and_a_command_has_only_its_streams():
    guard, worker = psutil.Process(guard_of_next()), psutil.Process()
    before = worker.num_fds()
    for _ in range(20):
        assert output(["sh", "-c", "ls /proc/$$/fd; :"]).split() == ["0", "1", "2"]
        with pytest.raises(FileNotFoundError):
            GuardedProcess(["no-such-program"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    assert guard_of_next() == guard.pid
    assert guard.num_fds() < 10
    assert worker.num_fds() < before + 10


def test_commands_at_the_same_time_have_a_guard_each():
    with GuardedProcess(["sleep", "600"]) as long:
        assert guard_of_next() != psutil.Process(long.pid).ppid()
        assert long.poll() is None


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_an_idle_guard_that_was_ended_is_replaced(number):
    os.kill(guard := guard_of_next(), number)
    until(lambda: not alive(guard))

    assert guard_of_next() != guard


@linux
def test_a_guard_that_has_spared_a_shared_process_serves_no_more(tmp_path):
    shared = "RAYFLOW_SHARED=1 setsid sh -c 'echo $$ > pid.tmp; mv pid.tmp pid; exec sleep 600' > /dev/null &"
    script = f"{shared}\nuntil grep -qs sleep /proc/$(cat pid 2>&-)/comm; do sleep 0.01; done; echo $PPID"
    guard = int(output(["sh", "-c", script], cwd=tmp_path))
    try:
        assert guard_of_next() != guard
        assert alive(daemon_pid(tmp_path))
    finally:
        os.kill(daemon_pid(tmp_path), signal.SIGKILL)


def test_an_idle_guard_ends_with_its_worker():
    code = (
        "from rayflow.actions.processes import GuardedProcess as G\n"
        "with G(['sh', '-c', 'echo $PPID']) as process: process.wait()"
    )
    guard = int(subprocess.check_output([sys.executable, "-c", code]))

    until(lambda: not alive(guard))
