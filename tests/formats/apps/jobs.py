import os
import time
from dataclasses import dataclass
from pathlib import Path

import rayflow as rf


@rf.step
def square(number):
    return number**2


@rf.step
def tabulate(squares):
    import pandas as pd

    print("tabulating")
    return pd.DataFrame({"square": list(squares)})


@rf.workflow
def squares(count: int):
    return {"count": count, "table": tabulate(square.map(range(count)))}


@rf.step
def sign_in(attempt, password):
    print("signing in with", password)
    return f"{attempt} {password} {rf.secret('greeting')}" * 20


@rf.workflow
def signed_in(db_password: str):
    return sign_in.map([1], password=db_password)


class Sum(rf.MapJobProcessor):
    """With STALL set, it never gets past its first hundred. With NOTES, it lists what it runs there."""

    def process(self, ctx):
        if notes := os.environ.get("NOTES"):
            with Path(notes).open("a") as file:
                print(ctx.task, file=file)
        if self.is_root_task(ctx):
            return self.map(range(200), "number")
        while ctx.task >= 100 and os.environ.get("STALL"):
            time.sleep(1)
        return rf.ProcessResult(True, ctx.task)

    def labels(self, task):
        return {"parity": "odd" if task % 2 else "even"}

    def reduce(self, ctx):
        return rf.ProcessResult(True, sum(int(each.result) for each in ctx.task_results))


@dataclass(frozen=True)
class Order:
    number: int
    customer: str


class Ship(rf.MapJobProcessor):
    """With STALL set, one order fails."""

    def process(self, ctx):
        if self.is_root_task(ctx):
            return self.map([Order(number, "Zoë") for number in range(8)], "order")
        return rf.ProcessResult(not (ctx.task.number == 5 and os.environ.get("STALL")), ctx.task.customer)


@rf.step
def stall_or_double(number):
    assert not os.environ.get("STALL")
    return 2 * number


@rf.workflow
def small():
    return stall_or_double(square(3))
