"""The processors that the tests run. They are in one file, because each snapshot costs a fresh worker."""

import asyncio
import ctypes
import json
import logging
import os
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import rayflow as rf

OK = rf.ProcessResult(True)


def note(ctx, line, file="notes"):
    with Path(ctx.params["folder"], file).open("a") as out:
        out.write(f"{line}\n")


def exists(ctx, name):
    return Path(ctx.params["folder"], name).exists()


def wait_for(ctx, name):
    while not (exists(ctx, name) or ctx.killed):
        time.sleep(0.01)


class Hooks(rf.Processor):
    """Notes each hook's context. The one named by `fail` raises."""

    def __init__(self):
        self.seen = []

    def _see(self, hook, ctx, **more):
        self.seen.append(hook)
        names = "run_id job_name task_name task_id key attempt task_attempt shard_id shard_parameter node"
        fields = {name: getattr(ctx, name) for name in [*names.split(), "shard_count", "killed"]}
        times = {"schedule_time": str(ctx.schedule_time), "data_time": str(ctx.data_time)}
        note(ctx, json.dumps({"hook": hook, "seen": self.seen, **fields, **times, **more}))
        if ctx.params.get("fail") == hook and ctx.attempt <= ctx.params.get("attempts", 99):
            raise ValueError(f"{hook} was told to fail")

    def pre_process(self, ctx):
        self._see("pre_process", ctx)

    def process(self, ctx):
        self._see("process", ctx, upstream=dict(ctx.upstream))
        return rf.ProcessResult(True, ctx.shard_parameter or "done")

    def post_process(self, ctx):
        results = [[each.succeeded, each.result, each.node] for each in ctx.task_results]
        assert ctx.task_results.to_pandas()["succeeded"].tolist() == [each[0] for each in results]
        self._see("post_process", ctx, results=results)


class Returns(rf.Processor):
    def process(self, ctx):
        return {"text": "done", "long": rf.ProcessResult(True, "é" * 600), "swapped": rf.ProcessResult("no")}[
            ctx.params["what"]
        ]


class Stubborn(rf.Processor):
    """Never ends by itself, and starts a process. With `obeys`, its kill hook ends it."""

    def process(self, ctx):
        self.told = threading.Event()
        note(ctx, subprocess.Popen(["sleep", "600"], start_new_session=True).pid, "pids")
        (self.told if ctx.params.get("obeys") else threading.Event()).wait()
        note(ctx, "returned")
        return OK

    def kill(self, ctx):
        note(ctx, f"kill {ctx.killed}")
        self.told.set()

    def post_process(self, ctx):
        note(ctx, "post_process")


class Flat(rf.MapJobProcessor):
    """Maps `size` integers to `handle`, and sums those that succeeded."""

    def process(self, ctx):
        if self.is_root_task(ctx):
            note(ctx, "root", "roots")
            return self.map(range(int(ctx.params["size"])), "item")
        return self.handle(ctx) or rf.ProcessResult(True, ctx.task)

    def handle(self, ctx):
        return None

    def reduce(self, ctx):
        note(ctx, len(ctx.task_results), "reduces")
        return rf.ProcessResult(True, sum(int(each.result) for each in ctx.task_results if each.succeeded))


@dataclass(frozen=True, slots=True)
class Point:
    x: int
    y: str


class Sources(rf.MapJobProcessor):
    def process(self, ctx):
        if not self.is_root_task(ctx):
            return rf.ProcessResult(True, repr(ctx.task() if callable(ctx.task) else ctx.task)[:30])
        import pandas as pd
        import pyarrow as pa

        self.map([], "nothing")
        self.map([1, "é", None, 2**70], "list")
        self.map((Point(n, "a") for n in range(3)), "generator")
        self.map(range(10, -5000, -1), "range")
        self.map(range(2**64, 2**64 + 2), "huge")
        self.map(pd.DataFrame({"a": range(3000), "b": "x"}), "frame")
        self.map(pa.table({"a": [1, None]}), "table")
        self.map([lambda: 7, "x" * 1_000_000], "odd")
        return self.map([5, 6], "list")

    def reduce(self, ctx):
        table = ctx.task_results.to_arrow()
        assert table.to_pylist() == [each._asdict() for each in ctx.task_results]
        return rf.ProcessResult(True, len(table))


class Tree(rf.MapJobProcessor):
    """Splits a range unevenly, down to single numbers."""

    def process(self, ctx):
        numbers = range(ctx.params["size"]) if self.is_root_task(ctx) else ctx.task
        if len(numbers) == 1:
            return rf.ProcessResult(True, numbers[0])
        cut = max(1, len(numbers) // 4)
        return self.map([numbers[:cut], numbers[cut:]], "part")

    def reduce(self, ctx):
        return rf.ProcessResult(True, sum(int(each.result or 0) for each in ctx.task_results))


class Endless(rf.MapJobProcessor):
    def process(self, ctx):
        return self.map(range(ctx.params["width"]), "deeper")


class Doubling(Flat):
    def process(self, ctx):
        if not self.is_root_task(ctx):
            return rf.ProcessResult(True, 1)
        if ctx.attempt == ctx.task_attempt == 1:
            self.map(range(500), "item")
            raise ConnectionError("after 500")
        return self.map(range(1000), "item")


class BadMap(rf.MapJobProcessor):
    def process(self, ctx):
        return self.map({"lock": [threading.Lock()], "text": "abc"}[ctx.params["what"]], "item")


class Orders(Flat):
    """Some fail in two ways, until there is a file "fixed"."""

    def labels(self, task):
        return {"shop": f"shop-{task % 3}"} if task < 100 else None

    def handle(self, ctx):
        if ctx.task == 5:
            print("printed by five")
            logging.getLogger("orders").info("logged by five")
        if ctx.task % 10_000 in (7, 8, 9):
            note(ctx, ctx.task)
            if not exists(ctx, "fixed"):
                if ctx.task % 10_000 == 9:
                    return rf.ProcessResult(False, "=1+1")
                raise KeyError(f"customer-{ctx.task}")
        return None


class Leaky(rf.MapJobProcessor):
    def process(self, ctx):
        if self.is_root_task(ctx):
            return self.map([ctx.params["password"]], "item")
        print(ctx.task)
        raise PermissionError(ctx.task)

    def labels(self, task):
        return {"login": task}


class Flaky(rf.MapJobProcessor):
    """Each subtask changes its payload, and fails twice."""

    def process(self, ctx):
        if self.is_root_task(ctx):
            return self.map([{"same": {"a", "b", "c"}} for _ in range(3)], "item")
        was_fresh = "changed" not in ctx.task
        ctx.task["changed"] = ctx.task_attempt
        note(ctx, json.dumps([ctx.task_id, ctx.task_attempt, ctx.key, was_fresh, time.time()]))
        return rf.ProcessResult(ctx.task_attempt == 3)


class Overlap(Flat):
    """Notes when each ran. With `meet`, none ends before that many have begun."""

    def __init__(self):
        self.name = os.urandom(4).hex()
        self.connection = sqlite3.connect(":memory:")

    def handle(self, ctx):
        self.connection.execute("select 1")  # Raises on any thread but the one that made it.
        print(f"I am {ctx.task}")
        note(ctx, f"{os.getpid()}/{threading.get_ident()} {self.name}")
        while len(Path(ctx.params["folder"], "notes").read_text().splitlines()) < ctx.params.get("meet", 0):
            time.sleep(0.01)
        time.sleep(ctx.params.get("seconds", 0))


class Trouble(Flat):
    """The subtasks named in `do` misbehave."""

    is_killed = False

    def handle(self, ctx):
        assert not self.is_killed, "a processor was used again after its kill hook"
        if how := ctx.params["do"].get(str(ctx.task)):
            note(ctx, f"{how} {ctx.task_attempt}")
            note(ctx, ctx.key, f"keys-{ctx.task}")
            getattr(self, how)(ctx)

    def kill(self, ctx):
        self.is_killed = True
        note(ctx, f"kill {ctx.task}")

    def segfault(self, ctx):
        os.kill(os.getpid(), signal.SIGSEGV)

    def exit_once(self, ctx):
        if ctx.task_attempt == 1:
            os._exit(3)

    def sys_exit(self, ctx):
        sys.exit(4)

    def hang(self, ctx):
        print("about to hang")
        note(ctx, subprocess.Popen(["sleep", "600"]).pid, "pids")
        time.sleep(600)

    def hang_in_c(self, ctx):
        ctypes.PyDLL(None).sleep(600)  # PyDLL keeps the interpreter's lock.

    def doze_once(self, ctx):
        time.sleep(0.3 if ctx.task_attempt == 1 else 0)

    def gate(self, ctx):
        wait_for(ctx, "open")

    def gate_with_child(self, ctx):
        note(ctx, subprocess.Popen(["sleep", "600"]).pid, "pids")
        self.gate(ctx)


class Slow(Flat):
    """Takes a while for each, until there is a file "open"."""

    def handle(self, ctx):
        if not exists(ctx, "open"):
            time.sleep(0.02)
        note(ctx, ctx.task)


class WithHelper(Slow):
    """Each processor starts a process, and keeps it for all its subtasks."""

    helper = None

    def handle(self, ctx):
        if self.helper is None:
            self.helper = subprocess.Popen(["sleep", "600"])
            note(ctx, self.helper.pid, "pids")
        super().handle(ctx)


class Busy(rf.Processor):
    def process(self, ctx):
        note(ctx, ctx.node, "busy")
        wait_for(ctx, "open")
        return OK


class Held(Flat):
    """Notes each node that takes part. One subtask on the node `doomed` stays until that is removed."""

    def handle(self, ctx):
        if ctx.node == ctx.params["doomed"]:
            note(ctx, ctx.task, "held")
            wait_for(ctx, "never")
        elif not exists(ctx, "held"):
            time.sleep(0.01)


class HeldPart(rf.Processor):
    def process(self, ctx):
        note(ctx, ctx.node, "parts")
        if ctx.node == ctx.params["doomed"]:
            wait_for(ctx, "never")
        return OK

    def post_process(self, ctx):
        note(ctx, sorted(each.succeeded for each in ctx.task_results), "posts")


class Meddles(rf.MapJobProcessor):
    """Treats standard output as its own, as a script that was pasted in would."""

    def process(self, ctx):
        if self.is_root_task(ctx):
            return self.map(range(8), "n")
        sys.stdout.reconfigure(line_buffering=True)
        print(ctx.task, flush=True)
        sys.stdout.close()
        return rf.ProcessResult(True)


class InBatches(rf.MapJobProcessor):
    def on_open(self, ctx):
        self.thread = threading.get_ident()
        note(ctx, f"open {os.getpid()} {id(self)}")

    def on_close(self, ctx):
        assert self.thread == threading.get_ident()
        note(ctx, f"close {os.getpid()} {id(self)}")

    def process(self, ctx):
        return self.map(range(1000), "number")

    def process_batch(self, ctx, tasks):
        assert len(tasks) <= 64
        return [rf.ProcessResult(n != 9, "nine" if n == 9 else {"share": 7 / (n - 7)}) for n in tasks]

    def reduce(self, ctx):
        done = [each for each in ctx.task_results if each.succeeded]
        return rf.ProcessResult(True, (len(done), done[0].value["share"], done[0].result))


class Awaiting(rf.MapJobProcessor):
    async def on_open(self, ctx):
        self.barrier = asyncio.Barrier(20)

    async def process(self, ctx):
        if self.is_root_task(ctx):
            return self.map(range(20), "parent")
        if ctx.task_name == "parent":
            await self.barrier.wait()
            return self.map([ctx.task], "child")
        return rf.ProcessResult(True, [ctx.task, 2**70, str(ctx.task), True, None][ctx.task % 5])

    async def reduce(self, ctx):
        values = Counter(type(each.value).__name__ for each in ctx.task_results if each.name == "child")
        return rf.ProcessResult(True, sorted(values.items()))


class LargeResults(rf.MapJobProcessor):
    """Short results let the batches grow, and then come more long ones than a batch may hold."""

    def process(self, ctx):
        if self.is_root_task(ctx):
            return self.map(range(1000), "item")
        return self.result_for(ctx.task)

    def result_for(self, task):
        return rf.ProcessResult(True, f"{task:>{1 if task < 600 else 200_000}}")

    def reduce(self, ctx):
        return rf.ProcessResult(True, [int(each.result) for each in ctx.task_results] == list(range(1000)))


class LargeResultsInCalls(LargeResults):
    def process_batch(self, ctx, tasks):
        return list(map(self.result_for, tasks))


class LargeResultsAwaited(LargeResults):
    async def process(self, ctx):
        return super().process(ctx)
