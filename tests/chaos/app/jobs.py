"""Each execution adds a line to a file outside rayflow, and gives the time in that line as its result."""

import fcntl
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import rayflow as rf

BRANCHES, LEAVES = 6, 50


def execute(folder, run_id, work):
    began = str(time.time_ns())
    with Path(folder, "executions").open("a") as file:
        file.write(f"{run_id} {work} {began}\n")
    return began


@contextmanager
def slot_of_pool(folder, who):
    """Each of the pool's two slots is a lock, which a process that dies gives up."""
    # More than once round, since the other holder can move from one lock to the other between two tries.
    for number in (0, 1) * 3:
        with (folder / f"locks/slot-{number}").open("w") as file, suppress(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            yield
            return
    with (folder / "too-many").open("a") as file:
        file.write(f"{who}\n")
    yield


class Tree(rf.MapJobProcessor):
    def process(self, ctx):
        if self.is_root_task(ctx):
            return self.map(range(BRANCHES), "branch")
        if ctx.task_name == "branch":
            return self.map(range(ctx.task * LEAVES, (ctx.task + 1) * LEAVES), "leaf")
        began = execute(ctx.params["folder"], ctx.run_id, f"leaf-{ctx.task}")
        with slot_of_pool(Path(ctx.params["folder"]), f"{ctx.run_id} leaf-{ctx.task}"):
            time.sleep(0.01)
        return rf.ProcessResult(True, f"leaf-{ctx.task} {began}")

    def reduce(self, ctx):
        leaves = sorted(each.result.split()[0] for each in ctx.task_results if each.name == "leaf")
        assert leaves == sorted(f"leaf-{number}" for number in range(BRANCHES * LEAVES))
        return rf.ProcessResult(True, execute(ctx.params["folder"], ctx.run_id, "Tree"))


class Tick(rf.Processor):
    def process(self, ctx):
        with Path(ctx.params["folder"], "ticks").open("a") as file:
            file.write(f"{ctx.schedule_time.timestamp():.0f} {ctx.run_id}\n")
        return rf.ProcessResult(True, execute(ctx.params["folder"], ctx.run_id, "Tick"))
