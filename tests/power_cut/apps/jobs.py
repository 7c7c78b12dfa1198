"""Each piece of work prints, so that it has a log, and notes itself in the file that NOTES names."""

import os
from pathlib import Path

import pyarrow as pa

import rayflow as rf

totals = rf.Dataset("viewfs://lake/totals/${YEAR}-${MONTH}-${DAY}")


def note(work):
    print(work)
    with Path(os.environ["NOTES"]).open("a") as file:
        print(work, file=file)


@rf.step
def count(db_password):
    note("count")
    return 20 if db_password == "made-up-password" else 0


@rf.step
def table(size):
    note("table")
    return pa.table({"n": range(size)}), list(range(size))


@rf.step(cache=True)
def widen(number):
    return f"{number:01000}"


@rf.step(batch=8)
def square(numbers: list):
    return [number**2 for number in numbers]


@rf.step
def publish(numbers, texts, squares: rf.Results):
    note("publish")
    squares.to_parquet("viewfs://lake/squares")
    total = sum(numbers["n"].to_pylist()) + sum(map(int, texts)) + sum(squares)
    rf.report("total", total)
    # As a step's own code would, with no sync.
    (folder := Path(os.environ["LAKE"], "totals/2021-01-05")).mkdir(parents=True, exist_ok=True)
    (folder / "total").write_text(str(total))
    return total


@rf.workflow(produces=[totals.current()])
def make(db_password: str):
    made = table(count(db_password))
    return publish(made[0], widen.map(made[1]), square.map(made[1]))


@rf.workflow(schedule=rf.On(totals))
def release():
    return rf.approval("Publish?")


class Tree(rf.MapJobProcessor):
    def process(self, ctx):
        if self.is_root_task(ctx):
            note("root")
            return self.map(range(3), "branch")
        note(ctx.task)
        if ctx.task_name == "branch":
            return self.map(range(100 * ctx.task + 100, 100 * ctx.task + 200), "leaf")
        return rf.ProcessResult(True, ctx.task)

    def reduce(self, ctx):
        return rf.ProcessResult(
            True, sum(int(each.result) for each in ctx.task_results if each.name == "leaf")
        )
