"""Code that travels by value, as a script's or a notebook's does. Running it fills the store."""

import os
import signal
import time
from datetime import date

import flows

import rayflow as rf

PUBLIC = [getattr(rf, name) for name in rf.__all__]
SALES = rf.Dataset("/data/sales/${YEAR}${MONTH}${DAY}")
# With `rf` in the same function, these names make cloudpickle store the module `rayflow.service.local`.
service, local = "a service", "a place"


class Point:
    def __init__(self, x):
        self.x = x


class Shards(rf.Processor):
    def process(self, ctx: rf.JobContext) -> rf.ProcessResult:
        return rf.ProcessResult(True, flows.key_unless_broken(ctx.key))


class Tree(rf.MapJobProcessor):
    def process(self, ctx):
        if self.is_root_task(ctx):
            return self.map([Point(1), *flows.samples()], "leaf")
        return rf.ProcessResult(True, flows.key_unless_broken(ctx.key))

    def reduce(self, ctx):
        return rf.ProcessResult(True, sum(each.name == "leaf" for each in ctx.task_results))


class Greet(rf.Processor):
    def process(self, ctx):
        return rf.ProcessResult(True, f"Hello, {ctx.params['who']}")


greet = rf.job(Greet)
elsewhere = rf.external(lambda url: rf.ProcessResult(True, "done"), lambda handle: handle, "1s")
UNUSED = [rf.job("/apps/greeting")]
for timing in (rf.Every("1d"), rf.FixedDelay("5m"), rf.Once("2031-01-01")):
    UNUSED.append(rf.workflow(schedule=timing, name="unused")(lambda: None))


@rf.step
def place(x):
    return Point(x)


@rf.step(retries=0)
def describe(point, text, day: date = rf.nominal_date(-1)):
    flows.key_unless_broken(rf.key())
    names = [each.__name__ for each in PUBLIC]
    return point.x, len(text), day, f"{service} in {local}", len(UNUSED), names


@rf.step
def explain(failure: rf.Failure):
    return failure.error


@rf.workflow(
    schedule=rf.Cron("30 2 * * *", tz="Europe/Berlin", should_end="1h", alert="ops@example.com"),
    wait_for=[SALES.current(-1)],
    on_failure=explain,
)
def child(x):
    return greet(who="script"), elsewhere(), place(x)


@rf.workflow
def by_value():
    # A call of over 64 KB is a file in the snapshot.
    described = describe(place(3), "long " * 20_000)
    return described, child(4).after(described)


if __name__ == "__main__":
    rf.run(flows.values)
    rf.run(flows.mended, {"given": flows.samples()}, check=False)
    rf.run(by_value, check=False, nominal_time="2026-03-02T12:00Z")
    rf.run(Shards, check=False, shards="0=east,1=west")
    rf.run(Tree, check=False)
    run = rf.submit(flows.unfinished)
    while len(run.subtasks("SUCCEEDED")) < 2 or not any("poll" in each for each in run.waiting_for):
        print(run.status, run.waiting_for, flush=True)
        assert not run.status.ended, run.error
        time.sleep(1)
    os.kill(os.getpid(), signal.SIGKILL)
