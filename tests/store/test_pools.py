"""Pools in the store, on both databases."""

import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from rayflow.model.errors import InputError
from rayflow.model.pool import Pool
from rayflow.store import owners, pools
from rayflow.store.store import Store
from tests.support.waiting import until

NUMBERS = count()


@pytest.fixture
def store(database_url, tmp_path):
    store = Store.open(database_url, str(tmp_path / "storage"))
    yield store
    store.database.close()


def owner(store):
    with store.database.write() as connection:
        return owners.register(connection, 60, is_runner=True)


def ask(store, who, pool, app="a", *, rank=0, slots=1, starts=1, serial=1):
    name = f"{app}{next(NUMBERS)}"
    row = pools.TicketRow(name, pool.name, who, "run", "node", app, rank, slots, starts, False, time.time())
    with store.database.write() as connection:
        pools.declare(connection, pool, serial)
        pools.add_tickets(connection, [row, row])
    return name


def granted(store, who, pool, linger=0):
    with store.database.write() as connection:
        pools.grant(connection, pool.name, linger)
        return pools.granted_to(connection, who)


def release(store, ticket):
    with store.database.write() as connection:
        pools.resize_ticket(connection, ticket, 0)


def test_runners_that_race_never_let_one_too_many_in(store):
    pool, inside, most = Pool("p", slots=3), set(), []

    def work(_):
        who = owner(store)
        for _ in range(5):
            ticket = ask(store, who, pool)
            until(lambda who=who: granted(store, who, pool), every=0.01)
            inside.add(ticket)
            with store.database.read() as connection:
                most.append(max(len(inside), pools.states(connection)[0].running))
            inside.remove(ticket)
            release(store, ticket)

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(work, range(6)))
    assert len(most) == 30 and max(most) <= 3


def test_apps_take_turns_and_a_better_rank_goes_first(store):
    pool, who, order = Pool("p", slots=1), owner(store), []
    for app, rank in [("a", 0)] * 3 + [("b", 0)] * 2 + [("z", 1), ("c", -1)]:
        ask(store, who, pool, app, rank=rank)
    while inside := list(granted(store, who, pool)):
        order.append(inside[0][0])
        release(store, *inside)
    assert "".join(order) == "cababaz"


def test_a_batch_gets_the_slots_that_are_left(store):
    pool, who = Pool("p", slots=5), owner(store)
    first, second, _ = (ask(store, who, pool, slots=4) for _ in range(3))
    assert granted(store, who, pool) == {first: 4, second: 1}


def test_a_dead_owners_slot_is_freed_only_after_its_work_must_have_ended(store):
    pool, dead, alive = Pool("p", slots=1), owner(store), owner(store)
    ask(store, dead, pool), ask(store, dead, pool)
    assert len(granted(store, dead, pool)) == 1
    waiting = ask(store, alive, pool)
    with store.database.write() as connection:
        owners.unregister(connection, dead)
    began = time.monotonic()
    assert list(until(lambda: granted(store, alive, pool, linger=0.3), every=0.01)) == [waiting]
    assert time.monotonic() - began >= 0.29


def test_a_runs_new_owner_frees_its_slots_at_once(store):
    pool, dead, alive = Pool("p", slots=1), owner(store), owner(store)
    ask(store, dead, pool)
    assert len(granted(store, dead, pool)) == 1
    waiting = ask(store, alive, pool)
    with store.database.write() as connection:
        owners.unregister(connection, dead)
        pools.take_over(connection, "another run", [], alive)
    assert not granted(store, alive, pool, linger=3600)
    with store.database.write() as connection:
        assert pools.take_over(connection, "run", [], alive) == {}
    assert list(granted(store, alive, pool, linger=3600)) == [waiting]


def test_a_rate_spaces_tickets_and_starts(store):
    pool, who = Pool("p", rate=0.01), owner(store)
    first, _ = ask(store, who, pool), ask(store, who, pool)
    assert list(granted(store, who, pool)) == [first]
    with store.database.write() as connection:
        delays = [pools.reserve_starts(connection, "p", starts) for starts in (2, 1, 1)]
    assert delays == pytest.approx([0, 200, 300], abs=30)


def test_the_newest_runs_limits_hold_unless_an_operator_has_set_others(store):
    who = owner(store)

    def limits():
        with store.database.read() as connection:
            return pools.states(connection)[0].limits

    ask(store, who, Pool("p"))
    assert granted(store, who, Pool("p")) == {}, "nothing enters a pool that is not defined"
    for serial, pool in [(5, Pool("p", slots=2, rate=9)), (4, Pool("p", slots=7)), (6, Pool("p"))]:
        ask(store, who, pool, serial=serial)
    assert limits() == Pool("p", slots=2, rate=9)
    with store.database.write() as connection:
        pools.override(connection, Pool("p", slots=0))
    ask(store, who, Pool("p", slots=3, rate=9), serial=7)
    assert (limits(), granted(store, who, Pool("p"))) == (Pool("p", slots=0, rate=9), {})
    with store.database.write() as connection:
        pools.reset(connection, "p")
    assert limits() == Pool("p", slots=3, rate=9)


@pytest.mark.parametrize(
    "given", [{"slots": -1}, {"slots": 1.5}, {"slots": True}, {"rate": 0}, {"rate": "9"}]
)
def test_a_wrong_limit_is_refused(given):
    with pytest.raises(InputError, match=next(iter(given))):
        Pool("p", **given)


@pytest.mark.parametrize("how", ["reset", "newer code"])
def test_a_low_rate_holds_nothing_up_once_it_is_lifted(store, how):
    slow, fast, who = Pool("p", rate=1e-5), Pool("p", rate=1000), owner(store)
    with store.database.write() as connection:
        if how == "reset":
            pools.override(connection, slow)
        pools.declare(connection, slow, 1)
        pools.reserve_starts(connection, "p", 1)
    ask(store, who, fast if how == "reset" else slow)
    assert len(granted(store, who, slow)) == 1
    ticket = ask(store, who, fast, serial=2)
    with store.database.write() as connection:
        if how == "reset":
            pools.reset(connection, "p")
        assert pools.reserve_starts(connection, "p", 1) == 0
    assert ticket in granted(store, who, fast)
