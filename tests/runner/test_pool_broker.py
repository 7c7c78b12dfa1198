"""A slot that is lent down a chain of runs, with a real store and no Ray."""

import asyncio

import pytest

from rayflow.model.pool import Pool
from rayflow.runner.group_commit import GroupCommitter
from rayflow.runner.pool_broker import PoolBroker
from rayflow.store import owners
from rayflow.store.store import Store
from tests.support.stores import new_run, write

ONE = Pool("one", slots=1)


@pytest.mark.parametrize("top_leaves", [True, False])
def test_a_slot_stays_taken_until_the_last_borrower_of_a_chain_has_left(tmp_path, top_leaves):
    store = Store.open(f"sqlite:///{tmp_path}/db", str(tmp_path / "storage"))
    run, owner = new_run(store.database), write(store.database, owners.register, 60, is_runner=False)

    async def story():
        broker = PoolBroker(committer := GroupCommitter(store.database), owner, 60)
        loop = asyncio.create_task(broker.keep_in_step())

        async def entered(pool, parent=None):
            await (ticket := broker.request(pool, run, "app", "node", of_parent=parent)).is_granted.wait()
            return ticket

        top = await entered(ONE)
        middle = await entered(ONE, top)
        bottom = await entered(ONE, middle)
        other = broker.request(ONE, run, "app", "node", of_parent=top)
        for ticket in (top, middle) if top_leaves else (middle,):
            broker.shrink(ticket, 0)
        for _ in range(2):  # Each takes a whole exchange with the store.
            await entered(Pool("wide", slots=9))
        assert not other.is_granted.is_set()
        broker.shrink(bottom, 0)
        await other.is_granted.wait()
        loop.cancel()
        await committer.commit(None, None)

    asyncio.run(asyncio.wait_for(story(), 60))
    store.close()
