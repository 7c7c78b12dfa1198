"""Each execution adds a line to a file outside rayflow, and gives the time in that line as its result."""

import time
from pathlib import Path

from witness import execute, note, slot_of_pool

import rayflow as rf

BRANCHES, LEAVES = 6, 50


class Tree(rf.MapJobProcessor):
    def process(self, ctx):
        if self.is_root_task(ctx):
            return self.map(range(BRANCHES), "branch")
        if ctx.task_name == "branch":
            return self.map(range(ctx.task * LEAVES, (ctx.task + 1) * LEAVES), "leaf")
        began = execute(ctx.params["folder"], ctx.run_id, f"leaf-{ctx.task}")
        with slot_of_pool(Path(ctx.params["folder"]), f"{ctx.run_id} leaf-{ctx.task}"):
            time.sleep(0.02)
        return rf.ProcessResult(True, f"leaf-{ctx.task} {began}")

    def reduce(self, ctx):
        leaves = sorted(each.result.split()[0] for each in ctx.task_results if each.name == "leaf")
        assert leaves == sorted(f"leaf-{number}" for number in range(BRANCHES * LEAVES))
        return rf.ProcessResult(True, execute(ctx.params["folder"], ctx.run_id, "Tree"))


class Tick(rf.Processor):
    def process(self, ctx):
        note(ctx.params["folder"], "ticks", f"{ctx.schedule_time.timestamp():.0f} {ctx.run_id}")
        return rf.ProcessResult(True, execute(ctx.params["folder"], ctx.run_id, "Tick"))
