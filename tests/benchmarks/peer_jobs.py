"""The work that `peers.py` gives every system. It stands apart, so that workers import nothing else."""

import rayflow as rf


def add_one(number):
    return number + 1


class Numbers(rf.MapJobProcessor):
    def process(self, ctx):
        if self.is_root_task(ctx):
            return self.map(range(ctx.params["size"]), "number")
        return rf.ProcessResult(True, add_one(ctx.task))


@rf.step
def step(number):
    return add_one(number)


@rf.step
def count(values):
    return sum(1 for _ in values)


@rf.workflow
def mapped(size: int):
    return count(step.map(range(size)))


@rf.workflow
def chain(size: int):
    number = 0
    for _ in range(size):
        number = step(number)
    return number
