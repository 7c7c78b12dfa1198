import asyncio
from concurrent.futures import Future, ThreadPoolExecutor

import pytest

from rayflow.gateway.futures import result_of


def test_each_waiter_gets_its_own_result_or_error_from_any_thread():
    async def divide_all(pool):
        waits = (result_of(pool.submit(divmod, 1000, number)) for number in range(1000))
        return await asyncio.gather(*waits, return_exceptions=True)

    with ThreadPoolExecutor(4) as pool:
        error, *results = asyncio.run(divide_all(pool))

    assert isinstance(error, ZeroDivisionError)
    assert results == [divmod(1000, number) for number in range(1, 1000)]


@pytest.mark.parametrize("has_begun", [False, True])
def test_a_cancelled_wait_cancels_only_work_that_has_not_begun_and_holds_up_no_other(has_begun):
    given_up, other = Future(), Future()

    async def wait_for_both():
        waits = [asyncio.create_task(result_of(each)) for each in (given_up, other)]
        await asyncio.sleep(0)
        if has_begun:
            given_up.set_running_or_notify_cancel()
        waits[0].cancel()
        await asyncio.wait(waits[:1])
        if has_begun:
            given_up.set_result("late")
        other.set_result("done")
        return await waits[1]

    assert asyncio.run(wait_for_both()) == "done"
    assert given_up.cancelled() is not has_begun
