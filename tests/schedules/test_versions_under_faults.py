"""Every version is answered for by exactly one slot, through crashes, deployments and two gateways."""

import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

import rayflow as rf
from rayflow.schedules import lifecycle, operations
from rayflow.store import datasets, schedules
from rayflow.store.database import StoreUnavailableError
from tests.support.waiting import until


def versions_answered(data, schedule_id):
    slots = data.read(schedules.find_slots, schedule_id)
    return Counter((each.label, each.number) for slot in slots for each in slot.versions)


def versions_expected(days):
    """Each once, if those days were completed that often."""
    return Counter((f"2021-01-{day:02}", n + 1) for day, count in Counter(days).items() for n in range(count))


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(n, marks=pytest.mark.slow) for n in range(2, 8))])
def test_a_random_history_loses_and_doubles_no_version(data, seed, monkeypatch):
    chance, (orders, totals) = random.Random(seed), map(data.dataset, ("orders", "totals"))
    load = data.app("load", None, [orders])
    mart, report = data.app("mart", rf.On(orders), [totals]), data.app("report", rf.On(totals))
    completed = {"load": [], "mart": [], "report": []}

    def end_a_run(status):
        """No loop looks before the next step, which may be a crash."""
        for row in chance.sample(going := data.going(), min(len(going), 1)):
            data.move(row.id, status)
            completed[row.name] += [data.spec(row).nominal_time.day] * (status == "SUCCEEDED")

    def write_flags_only():
        for row in data.going()[:1]:
            data.write_flags(row)
            flagged.add(row.id)
            data.restart()
            data.look()

    def crash_before_a_commit():
        def drop_and_crash(*arguments):
            drop(*arguments)
            raise StoreUnavailableError("the gateway has died")

        drop = datasets.drop_arrivals
        with monkeypatch.context() as patch, suppress(StoreUnavailableError):
            patch.setattr(datasets, "drop_arrivals", drop_and_crash)
            data.write(operations.resume, mart, user="ada", now=data.now)
        data.restart()

    def redeploy():
        spec = data.spec_of_app("mart", rf.On(orders, concurrency=chance.randint(1, 3)), [totals])
        data.write(lifecycle.deploy, "mart", spec, user="ada", now=data.now)

    def fail_a_run():
        if not flagged & {row.id for row in data.going()}:  # Its flag would count, as one that is there.
            end_a_run("FAILED")

    flagged = set()
    steps = [
        *[lambda: data.trigger(load, chance.randint(1, 3))] * 3,
        *[lambda: end_a_run("SUCCEEDED")] * 6,
        lambda: data.ask(chance.choice([operations.suspend, operations.resume]), report),
        lambda: data.ready(data.lake / f"orders/2021/01/0{chance.randint(1, 3)}"),
        *(fail_a_run, write_flags_only, crash_before_a_commit, redeploy, data.restart, data.look),
    ]
    for _ in range(60):
        chance.choice(steps)()
        assert len(going := data.days(data.going())) == len(set(going)), "two refreshes of one instance"
    data.ask(operations.resume, report)
    while data.going():
        end_a_run("SUCCEEDED")
        data.look()

    started = Counter(row.name for row in data.runs())
    for consumer, name, producer in ((mart, "mart", "load"), (report, "report", "mart")):
        assert versions_answered(data, consumer) == versions_expected(completed[producer])
        assert started[name] == len(completed[producer]) > 0


def test_runners_deployments_and_two_loops_at_once_give_each_version_one_run(each_data, monkeypatch):
    data, orders = each_data, each_data.dataset("orders")
    load, mart = data.app("load", None, [orders]), data.app("mart", rf.On(orders, concurrency=None))
    days = [*range(1, 11)] * 3
    loads = [data.trigger(load, day) for day in days]
    # As while one gateway still believes that it has the lease which the other has taken.
    monkeypatch.setattr(schedules, "become_leader", lambda *_: True)
    loops, stop = [data.loop, data.new_loop()], threading.Event()

    def play_runner(parity):
        while not stop.wait(0.01):
            for row in data.going():
                if row.serial % 2 == parity:
                    data.move(row.id, "SUCCEEDED")

    def deploy_and_announce():
        while not stop.wait(0.3):
            spec = data.spec_of_app("mart", rf.On(orders, concurrency=None))
            data.write(lifecycle.deploy, "mart", spec, user="ada", now=data.now)
            data.write(operations.path_ready, [str(data.lake)])

    def is_over():
        return all(data.describe(each)["slots"] == {"SUCCEEDED": len(loads)} for each in (load, mart))

    for loop in loops:
        loop.start()
    with ThreadPoolExecutor() as threads:
        players = [*(threads.submit(play_runner, n) for n in (0, 1)), threads.submit(deploy_and_announce)]
        try:
            until(lambda: is_over() or any(each.done() for each in players))
        finally:
            stop.set()
            for loop in loops:
                loop.stop()
    assert [each.exception() for each in players] == [None] * 3
    data.restart()
    data.look()
    assert versions_answered(data, mart) == versions_expected(days)
    assert Counter(data.days()) == {f"{name} {day}": 3 for name in ("load", "mart") for day in days}
