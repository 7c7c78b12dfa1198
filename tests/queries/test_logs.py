"""Reading logs a piece at a time, from a store with no Ray."""

from dataclasses import replace

import pytest

from rayflow.control import reruns
from rayflow.model.records import RunState
from rayflow.model.secret_masking import Masker
from rayflow.model.status import ActionStatus, RunStatus
from rayflow.queries.logs import log_from, log_tail, read_logs, with_headings
from rayflow.store import run_secrets, run_writes, runs
from rayflow.store.storage import log_key
from rayflow.worker.attempt_log import AttemptLog, unsent
from tests.support import history
from tests.support.runs import cli
from tests.support.schedule_rig import Rig

SECRET = "hunter2-secret-phrase"
SPEC = history.spec_of(history.chain("two", 2))


@pytest.fixture
def rig(tmp_path):
    yield (rig := Rig(tmp_path))
    rig.close()


@pytest.fixture
def run_id(rig):
    return rig.write(history.ended_run, SPEC)


def set_status(rig, run_id, run, action):
    rig.write(run_writes.save_state, run_id, RunState(run))
    rig.write(run_writes.save_records, run_id, [replace(rig.read(runs.records_of, run_id)[0], status=action)])


def test_a_running_actions_last_line_is_shown_but_for_what_may_become_a_secret(rig, run_id):
    rig.write(run_secrets.add, run_id, [SECRET])
    set_status(rig, run_id, RunStatus.RUNNING, ActionStatus.RUNNING)
    shown, offset = [], 0
    for data in (b"30%", b" as hunt", b"er2-secret-p", b"hrase, \xc3", b"\xa9 ***\0\0 hun\0"):
        rig.store.storage.append(log_key(run_id, "step-0"), data)
        text, offset = log_from(rig.store, run_id, "step-0", offset)
        shown.append(text)
    assert shown == ["30%", " as ", "", "***, ", "é *** "]
    set_status(rig, run_id, RunStatus.KILLED, ActionStatus.KILLED)
    assert log_from(rig.store, run_id, "step-0", offset)[0] == "hun"


def test_a_worker_stores_part_of_a_line_and_never_part_of_a_secret(rig, tmp_path):
    log = AttemptLog(storage := rig.store.storage, "log", tmp_path, lambda: Masker(known=[SECRET]))
    file = log.open()
    for data, stored in [(b"30% as hunter2-se", b"30% as "), (b"cret-phrase!", b"30% as ***!")]:
        file.write(data)
        log.send()
        assert storage.read_log("log", 0, 99) == stored
    file.write(b" hunter2-secret")
    log.send()
    assert unsent(tmp_path) == b"hunter2-secret"
    log.close()
    assert storage.read_log("log", 0, 99) == b"30% as ***! ***"


def test_a_line_of_several_megabytes_comes_whole_with_a_secret_across_its_pieces(rig, run_id):
    rig.write(run_secrets.add, run_id, [SECRET])
    line = "x" * (2**20 - 4) + SECRET + "é" * 2**20
    rig.store.storage.append(log_key(run_id, "step-0"), line.encode())
    rig.store.storage.append(log_key(run_id, "step-1"), b"next")
    expected = f"==> step-0 <==\n{line.replace(SECRET, '***')}\n==> step-1 <==\nnext\n"
    is_whole = cli("logs", run_id, "--home", rig.settings.home).stdout == expected
    assert is_whole
    assert set(log_tail(rig.store, run_id, "step-0")["text"]) == {"é"}


def test_a_log_from_before_a_rerun_says_so_until_its_action_runs_again(rig, run_id):
    for name in ("step-0", "step-1"):
        rig.store.storage.append(log_key(run_id, name), b"old\n")

    def text(action=None):
        return "".join(with_headings(read_logs(rig.store, run_id, action, {}), action))

    assert text("step-1") == "old\n"
    rig.write(reruns.reopen, run_id, SPEC, failed_only=False)
    first = next(each for each in rig.read(runs.records_of, run_id) if each.name == "step-0")
    rig.write(run_writes.save_records, run_id, [replace(first, reached=True, started_at=1.0)])
    assert text("step-1") == "==> step-1 (from an earlier round) <==\nold\n"
    assert "==> step-0 <==\nold\n" in text()
