import asyncio

from rayflow.runner import live_worker_sets
from rayflow.runner.live_worker_sets import LiveWorkerSets


def test_a_set_ends_with_its_run_unless_ray_still_has_a_task_for_it(monkeypatch):
    monkeypatch.setattr(live_worker_sets, "_SETTLING_SECONDS", 0)

    async def scenario():
        sets, ref = LiveWorkerSets(), asyncio.get_running_loop().create_future()
        for name in ("killed", "ended"):
            sets.add(name, "code", "folder")
        sets.keep_for("killed", ref)
        killed, ended = (asyncio.create_task(sets.release(name)) for name in ("killed", "ended"))
        await ended
        assert (sets.get("killed"), sets.get("ended")) == (("code", "folder"), None)
        ref.set_exception(RuntimeError("cancelled"))
        await killed
        assert sets.get("killed") is None

    asyncio.run(scenario())
