from contextlib import closing

import pytest

import rayflow as rf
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
def test_a_runner_sends_one_for_a_run_that_was_handed_to_it(monkeypatch):
    monkeypatch.setattr(RunnerSupervisor, "_forget_ended", lambda _: None)  # That would find it by polling.
    run = rf.submit(rf.step(lambda: 7))

    until(lambda: run._client.scheduler.supervisor.end_of(run.id) is None)

    assert run.status == "SUCCEEDED"
