"""The work that `fanout.py` measures. It stands apart, so that workers import nothing else."""

import time
from dataclasses import dataclass

import rayflow as rf


@dataclass
class Order:
    number: int
    customer: str


def nothing(item):
    return None


def spin(item):
    """150 µs of this thread's own CPU time, however busy the machine is."""
    until = time.thread_time() + 150e-6
    while time.thread_time() < until:
        pass


class Integers(rf.MapJobProcessor):
    def process(self, ctx):
        if self.is_root_task(ctx):
            return self.map(self.items(ctx.params["size"]), "item")
        return rf.ProcessResult(True)

    def items(self, size):
        return range(size)


class Dataclasses(Integers):
    def items(self, size):
        return (Order(number, "customer") for number in range(size))


class Spinning(rf.MapJobProcessor):
    def process(self, ctx):
        if self.is_root_task(ctx):
            return self.map(range(ctx.params["size"]), "item")
        return rf.ProcessResult(True, spin(ctx.task))


class Skewed(rf.MapJobProcessor):
    def process(self, ctx):
        if self.is_root_task(ctx):
            self.map((n in ctx.params["slow"] for n in range(100_000)), "item")
        elif ctx.task:
            time.sleep(ctx.params["nap"])
        return rf.ProcessResult(True)


class Ledger(rf.MapJobProcessor):
    """Two levels, a result each, failures spread all through, and a reduce that reads every record."""

    def process(self, ctx):
        if self.is_root_task(ctx):
            return self.map(range(0, ctx.params["size"], 100_000), "block")
        if ctx.task_name == "block":
            return self.map(range(ctx.task, min(ctx.task + 100_000, ctx.params["size"])), "item")
        return rf.ProcessResult(ctx.task % 10_000 != 7, f"receipt {ctx.task * 2654435761 % 2**32:08x}")

    def reduce(self, ctx):
        return rf.ProcessResult(True, sum(each.name == "item" for each in ctx.task_results))
