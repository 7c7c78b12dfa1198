"""The work of the fan-outs that are measured. It stands apart, so that workers import nothing else."""

import os
import time
from dataclasses import dataclass

import rayflow as rf

ITEM_BYTES = 100_000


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


@rf.step
def large_items(count):
    return [os.urandom(ITEM_BYTES) for _ in range(count)]


@rf.step
def reverse(item):
    return item[::-1]


@rf.step
def total_size(items):
    return sum(map(len, items))


@rf.workflow
def large_map(count: int):
    """A step makes the whole list, a map gives as much again, and a last step reads that."""
    return total_size(reverse.map(large_items(count)))


@rf.workflow
def large_result(count: int):
    return reverse.map(large_items(count))


class LargeItems(rf.MapJobProcessor):
    """The same in a processor, with texts."""

    def process(self, ctx):
        if self.is_root_task(ctx):
            return self.map([os.urandom(ITEM_BYTES // 2).hex() for _ in range(ctx.params["count"])], "item")
        return rf.ProcessResult(True, ctx.task[::-1])

    def reduce(self, ctx):
        return rf.ProcessResult(True, sum(len(each.result) for each in ctx.task_results))
