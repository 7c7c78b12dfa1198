from contextlib import closing

import pytest

import rayflow as rf
from rayflow.client import protocol
from rayflow.client.local import LocalClient
from rayflow.driver.runner_supervisor import RunnerSupervisor
from rayflow.protocol import end_notices
from tests.support.waiting import until


def test_a_notice_wakes_only_those_who_wait_for_that_run():
    with closing(end_notices.EndListener()) as listener:
        for run_id in "ab":
            listener.expect(run_id)
        one, other = map(listener.event_of, "ab")

        for run_id in ("unknown", "a"):
            end_notices.send(listener.port, run_id)

        until(one.is_set)
        assert not other.is_set() and listener.event_of("a") is None


@pytest.mark.ray
def test_a_script_hears_of_its_runs_end_without_polling(monkeypatch):
    monkeypatch.setattr(RunnerSupervisor, "_forget_ended", lambda _: None)
    monkeypatch.setattr(protocol, "_LONGEST_PAUSE", 600)
    run, seen, status = rf.submit(rf.step(lambda: 7)), [], LocalClient.status
    monkeypatch.setattr(LocalClient, "status", lambda *args: seen.append(status(*args)) or seen[-1])

    run.wait(timeout=60)

    assert seen[-1] == "SUCCEEDED" and len(seen) <= 2
    until(lambda: run._client.scheduler.supervisor.end_of(run.id) is None)
