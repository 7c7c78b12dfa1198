from collections import Counter
from contextlib import closing

import pytest

from rayflow.runner.admission import Admission
from rayflow.settings import Settings
from rayflow.store import run_queue, run_writes
from rayflow.store.store import Store
from tests.support import history

LONG, SHORT = ("long", 0), ("short", 0)


@pytest.fixture
def connection(tmp_path):
    """Twenty runs of one app are queued, and then one of another."""
    specs = [history.spec_of(history.chain(name, 1)) for name in ["long"] * 20 + ["short"]]
    with closing(Store.of(Settings(home=tmp_path))) as store, store.database.write() as connection:
        run_writes.create_all(connection, [(spec, "ada", None, False) for spec in specs])
        yield connection


def test_it_looks_again_once_a_lane_with_more_to_come_is_down_to_half(connection):
    admission = Admission(backlog=10)

    taken = admission.choose(connection, Counter({LONG: 1}), recount=True)

    assert Counter(taken.values()) == {LONG: 8, SHORT: 1}
    assert not admission.is_running_low({LONG: 5, SHORT: 0})
    assert admission.is_running_low({LONG: 4, SHORT: 1})


def test_a_refill_takes_what_the_last_count_left_and_the_next_count_finds_a_new_app(connection):
    admission = Admission(backlog=10)
    run_queue.claim(connection, admission.choose(connection, Counter(), recount=True), "runner", None)
    run_writes.create_all(connection, [(history.spec_of(history.chain("new", 1)), "ada", None, False)])

    refill = admission.choose(connection, Counter(), recount=False)
    run_queue.claim(connection, refill, "runner", None)

    assert Counter(refill.values()) == {LONG: 10}
    assert list(admission.choose(connection, Counter({LONG: 10}), recount=True).values()) == [("new", 0)]


def test_runs_that_wait_for_something_else_do_not_keep_it_from_looking(connection):
    admission, stuck = Admission(backlog=9), Counter({("stuck", 0): 9})

    admission.choose(connection, stuck, recount=True)

    assert admission.is_running_low(stuck)


def test_with_nothing_left_in_the_queue_the_end_of_a_run_is_no_reason_to_look(connection):
    admission = Admission(backlog=32)

    assert len(admission.choose(connection, Counter(), recount=True)) == 21
    assert not admission.has_left_some
    assert not admission.is_running_low({})
