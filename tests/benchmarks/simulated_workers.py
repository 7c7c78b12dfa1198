"""One Ray actor that plays many workers to a real runner. It sends all that they would, and does no work."""

import asyncio
import gc
import time
from contextlib import contextmanager
from functools import cache

import numpy as np
import pyarrow as pa
import ray

from rayflow.cluster import placement
from rayflow.model.batch import BatchProgress
from rayflow.model.fanout import CHUNK_SIZE, REPORT_SECONDS, Pin
from rayflow.protocol import messages
from rayflow.store import ledger, payloads
from rayflow.store.arrow_io import LABELS, MOMENT, numbers, texts

NODE_CORES = 50
_LISTENS_AFTER = 0.1


def _pin(number):
    return Pin(f"{number:056x}", f"node-{number}")


def _nodes(cores):
    return [_pin(number) for number in range(cores // NODE_CORES)]


class Workers:
    def __init__(self, cores, seconds_each):
        self._seconds_each, self._free = seconds_each, asyncio.Queue()
        for pin in _nodes(cores) * NODE_CORES:
            self._free.put_nowait(pin)
        self._begun, self._worked, self._done, self._calls = {}, 0.0, 0, 0
        ids = np.arange(CHUNK_SIZE)
        self._payloads = pa.table(
            {"parent_id": ids * 0, "task": texts(list(map(str, ids))), "labels": pa.nulls(len(ids), LABELS)}
        )
        self._results = texts([f"receipt {each * 2654435761 % 2**32:08x}" for each in ids.tolist()])

    async def figures(self):
        under_way = sum(min(time.time(), end) - start for start, end in self._begun.values())
        return {
            "worked": self._worked + under_way,
            "done": self._done,
            "calls": self._calls,
            "simulator": time.process_time(),
        }

    async def run(self, owner, task_id):
        """Stands for the Ray task of one batch."""
        pin = await self._free.get()
        try:
            setup = await self._call(owner, messages.BeginTask(task_id, pin, ()))
            if setup:
                return await self._work(owner, task_id, pin, setup.assignment.batch)
        finally:
            self._free.put_nowait(pin)

    async def _work(self, owner, task_id, pin, batch):
        positions, start, told = payloads.positions_in(batch.mask), time.time(), 0
        end = start + len(positions) * self._seconds_each
        self._begun[task_id] = start, end
        listening = asyncio.create_task(self._listen(owner, task_id))
        while True:
            await asyncio.wait([listening], timeout=min(end - time.time(), REPORT_SECONDS * batch.stretch))
            is_last = (now := time.time()) >= end or listening.done()
            count = len(positions) if now >= end else int((now - start) / self._seconds_each)
            running = {} if is_last else {int(positions[count]): now}
            report = self._report(batch, pin, positions[told:count], running, is_last)
            self._done, told = self._done + count - told, count
            if is_last:
                listening.cancel()
                del self._begun[task_id]
                self._worked += min(now, end) - start
                return report
            await self._call(owner, messages.FromTask(task_id, report))

    async def _listen(self, owner, task_id):
        await asyncio.sleep(_LISTENS_AFTER)
        while not await self._call(owner, messages.WaitForOrders(task_id)):
            pass

    def _call(self, owner, request):
        """An actor call, as from another node. A worker on the runner's own has a cheaper way."""
        self._calls += 1
        return _runner(owner).handle.remote(request)

    def _report(self, batch, pin, ended, running, is_last):
        progress = BatchProgress(payloads.mask_of(ended), running=running, seconds_each=self._seconds_each)
        if not len(ended):
            return messages.BatchReport(progress, is_last=is_last)
        duration = int(self._seconds_each * 1e6)
        columns = {
            "status": "SUCCEEDED",
            "node": pin.node,
            "host": pin.host,
            "result": self._results.slice(ended[0], len(ended)),
            "started_at": numbers(int(time.time() * 1e6) - (ended[-1] - ended) * duration, MOMENT),
            "duration_us": numbers(duration + ended % 97),
        }
        rows = ledger.rows(batch.chunk, self._payloads, ended, 1, columns)
        stream, segment = ledger.for_runner(rows, np.ones(len(ended), np.bool_))
        return messages.BatchReport(progress, stream, is_last, segment=segment)


@cache
def _runner(owner):
    return ray.get_actor(messages.runner_name(owner), messages.NAMESPACE)


# These run in the runner.


def _context():
    from rayflow.runner.context import RunnerContext

    gc.unfreeze()  # The runner froze what it made at its start, and `get_objects` leaves that out.
    [context] = (each for each in gc.get_objects() if type(each) is RunnerContext)
    gc.freeze()
    return context


_SPENT = {"committing": 0.0}


def join(name, cores, settings):
    """Gives the runner simulated nodes, and sends their batches to the actor of that name."""
    from rayflow.runner.context import RunnerContext

    context, workers = _context(), ray.get_actor(name, messages.NAMESPACE)
    nodes = [placement.NodeInfo(pin.node, pin.host, True, None, {"CPU": NODE_CORES}) for pin in _nodes(cores)]
    placement.list_nodes = lambda: nodes

    def submit(task_id, options, after):
        batch = getattr(context.tasks[task_id], "batch", None)
        if batch and batch.chunk.depth:
            return workers.run.remote(context.owner, task_id)
        return RunnerContext.submit(context, task_id, options, after)

    @contextmanager
    def write():
        with type(database).write(database) as connection:
            began = time.perf_counter()
            yield connection
        _SPENT["committing"] += time.perf_counter() - began

    database = context.store.database
    context.submit, context.nodes, database.write = submit, nodes, write


def runners_figures(settings):
    return {"runner": time.process_time(), **_SPENT}
