"""The workflows that the tests run. In one module, they share one snapshot and its workers."""

import asyncio
import logging
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import rayflow as rf


def note(folder, name, line=""):
    """Executions are counted from outside."""
    with Path(folder, name).open("a") as file:
        file.write(f"{line}\n")


def wait_for(path):
    while not Path(path).exists():
        time.sleep(0.01)


@dataclass
class Pair:
    left: object
    right: object


@rf.step
def same(value):
    return value


@rf.step
def add(*numbers):
    return sum(numbers)


@rf.step
def mark(folder, name, value=None):
    note(folder, "order", name)
    return value


@rf.step
def fail(message="boom"):
    raise ValueError(message)


@rf.step
def unless(folder, value):
    """Fails until the folder has the file `fixed`."""
    note(folder, "order", "unless")
    if not Path(folder, "fixed").exists():
        raise OSError("not yet")
    return value


@rf.workflow
def lattice(n: int):
    """No nesting of forks and joins gives these edges."""
    a, b = same(n), same(10)
    c, d = add(a, b), add(b, 100)
    parts = same({"pair": (1, 2)})
    return {"sum": add(c, d, a), "pair": Pair(parts["pair"][1], [d]), "n": n}


@rf.step(num_cpus=0)
def meet(folder, me, other):
    Path(folder, me).touch()
    wait_for(Path(folder, other))


@rf.workflow
def ordered(folder):
    last = mark(folder, "last")
    met = [meet(folder, "a", "b"), meet(folder, "b", "a")]
    last.after(mark(folder, "first").after(met))


@rf.workflow
def branching(folder, key):
    outer = mark(folder, "outer", 5)
    nested = {True: lambda: mark(folder, "inner", add(outer, 1)), False: lambda: mark(folder, "never")}
    cases = {"plain": lambda: 0, "outer": lambda: outer, "nested": lambda: rf.switch(same(True), nested)}
    return same(rf.switch(same(key), cases, default=lambda: (mark(folder, "default", 7), None)))


@rf.workflow
def no_such_branch():
    return rf.switch(same(3), {1: lambda: 1, 2: lambda: 2})


@rf.step(retries=2)
def flaky(folder):
    note(folder, "order", "flaky")
    raise KeyError("gone")


@rf.step(timeout="300ms")
def slow(seconds):
    time.sleep(seconds)
    return seconds


@rf.workflow
def handled(folder):
    spare = same("spare")
    return same(
        [
            flaky(folder).on_error(same),
            same("fine").on_error(fail),
            fail().on_error(lambda failure: 1 / 0).on_error(lambda failure: (failure.type, spare)),
            slow(60).on_error(lambda failure: failure.type),
        ]
    )


def page_me(failure):
    note(failure.error.split()[-1], "paged", failure.step)


@rf.step
def fail_in(folder):
    raise ValueError(f"in {folder}")


@rf.workflow(on_failure=page_me)
def mourned(folder):
    first = fail_in(folder)
    mark(folder, "never", first)
    fail_in.options(name="second")(folder).after(mark(folder, "beside"))


@rf.step
async def chatty(text):
    await asyncio.sleep(0)
    print("printed", text)
    logging.getLogger("orders").info("logged %s", text)
    if text == "bad":
        raise LookupError(text)
    return text


@rf.workflow
def talking():
    return chatty.options(name="second")("bad").after(chatty("good"))


@rf.step
def lock():
    return threading.Lock()


@rf.step
def frames():
    import pandas as pd
    import pyarrow as pa

    typed = pd.DataFrame(
        {
            "n": [1, 2],
            "text": ["a", None],
            "kind": pd.Categorical(["x", "y"]),
            "at": pd.to_datetime(["2026-01-01", "2026-01-02"], utc=True),
            "day": [date(2026, 1, 1)] * 2,
        },
        index=pd.Index([7, 9], name="id"),
    )
    return {"typed": typed, "odd": pd.DataFrame({0: [[1], "a"]}), "table": pa.table({"x": [1.5]})}


@rf.step
def edited(values):
    values["typed"].iloc[0] = values["typed"].iloc[1]
    return values


@rf.workflow
def tables(folder):
    made = mark(folder, "made", frames())
    return unless(folder, made), edited(made)


@rf.step(retries=1)
def square(folder, n):
    note(folder, "items", n)
    print("item", n)
    if n in (3, 5, 8) and not Path(folder, "fixed").exists():
        raise ValueError(f"page {n} is torn")
    return n * n


@rf.step
def kinds(lazy, eager: list[int]):
    return isinstance(lazy, list), type(eager), len(lazy), lazy[-1], lazy[1:3], lazy == eager


@rf.workflow
def squares(folder, count: int = 10):
    results = square.map(mark(folder, "listed", range(count)), folder=folder)
    return results, kinds(results, results) if count else None


@rf.workflow
def tolerant(folder):
    tolerated = square.options(tolerance=3, retries=0).map(range(7), folder=folder)
    handled = square.map([3, 4, 5], folder=folder).on_error(lambda failure: failure.items)
    return tolerated, handled, slow.map([0, 60]).on_error(lambda failure: failure.items)


@rf.step
async def sized(size):
    import pandas as pd

    return pd.DataFrame({"n": range(-size)}) if size < 0 else "x" * size


@rf.step
def count(value):
    return len(value)


@rf.workflow
def any_size(sizes):
    return count.options(threads=3).map(sized.map(sizes))


@rf.step
def double(n):
    return 2 * n


@rf.step
def in_order(values):
    return len(values), all(value == 2 * at for at, value in enumerate(values))


@rf.workflow
def many(count: int):
    return in_order(double.map(list(range(count))))


@rf.workflow
def countdown(folder, n, ballast=None):
    return add(n, countdown(folder, add(n, -1), ballast)) if n else unless(folder, len(ballast))


@rf.workflow
def nesting(folder):
    return countdown(folder, mark(folder, "top", 2), same(bytes(200_000)))


class Sum(rf.MapJobProcessor):
    def process(self, ctx):
        if self.is_root_task(ctx):
            return self.map(ctx.params["numbers"], "number")
        return rf.ProcessResult(True, ctx.task * ctx.params["times"])

    def reduce(self, ctx):
        return rf.ProcessResult(True, sum(int(each.result) for each in ctx.task_results))


summing = rf.job(Sum, params={"times": 2})


def launch(callback_url, path):
    Path(path).write_text("done")
    return path


def check(handle):
    return rf.ProcessResult(True, Path(handle).read_text())


@rf.workflow
def jobs(folder):
    numbers = double.map([1, 2])
    return [
        rf.job(Sum, params={"numbers": numbers, "times": 10}),
        summing(numbers=numbers),
        rf.external(launch, poll=check, every="100ms")(path=same(f"{folder}/outside")),
    ]


@rf.workflow
def with_app(app):
    return rf.job(app, params={"word": same("${not el}")})


@rf.workflow(schedule=rf.Cron("30 2 * * *", tz="America/New_York"))
def dated(day: date = rf.nominal_date(-1), n=1, tags: tuple[str, ...] = (), extra=None):
    return same((day, n, tags, extra, rf.nominal_time().hour))


@rf.step
def spoil(value, home):
    """Afterwards only the object store has the value of `same`."""
    for path in Path(home).glob("storage/runs/*/only-in-memory/values/value"):
        path.unlink()


@rf.workflow
def by_reference(home):
    value = same.options(name="only-in-memory")(bytes(300_000))
    return count(value).after(spoil(value, home))


@rf.step
def never_returned(folder):
    """Its worker dies after the step is recorded, as Ray serialises the object that it returns."""
    from rayflow.authoring.serialization import Serialized

    Serialized.__reduce_ex__ = lambda *_: (note(folder, "order", "died"), os._exit(1))
    return mark(folder, "made", "kept" * 2000)  # Too large for its record.


@rf.workflow
def losing(folder):
    return same(never_returned(folder))


def runners_pid():
    import ray

    from rayflow.cluster.worker_sets import owner_of
    from rayflow.protocol.messages import NAMESPACE, runner_name

    runner = ray.get_actor(runner_name(owner_of(os.environ["RAYFLOW_WORKERS"])), NAMESPACE)
    return ray.get(runner.__ray_call__.remote(lambda _: os.getpid()))


@rf.step(num_cpus=0)
def die_once(folder, value):
    """Ends the runner, which owns every object of the run."""
    if not Path(folder, "died").exists():
        Path(folder, "died").touch()
        os.kill(runners_pid(), 9)
        time.sleep(60)
    return len(value)


@rf.workflow
def recovering(folder):
    return die_once(folder, mark(folder, "made", bytes(300_000)))


@rf.step
def big_frame(megabytes):
    import numpy as np
    import pandas as pd

    return pd.DataFrame(np.ones((megabytes * 2**20 // 32, 4)), columns=list("abcd"))


@rf.step
def scaled(frame, factor):
    return frame * factor


@rf.step
def joined(left, right):
    return float(left["a"].sum() + right["d"].sum())


@rf.workflow
def diamond(megabytes: int):
    frame = big_frame(megabytes)
    return joined(scaled(frame, 2), scaled(frame, 3))


@rf.step
def family():
    """The ids of Ray's driver and of the runner, found from a worker of the same private Ray."""
    import psutil

    return [psutil.Process(int(os.environ["RAY_RAYLET_PID"])).ppid(), runners_pid()]


@rf.workflow
def standing_in(folder):
    used = unless(folder, [7, 8]).on_error(lambda failure: [2, 3])
    unused = unless(folder, "real").on_error(lambda failure: "stand-in")
    return used, square.map(used, folder=folder), unused


@rf.step(retries=1)
async def keyed(folder, name):
    """Its first attempt kills its worker, or for an item raises."""
    is_first = not Path(folder, name).exists()
    note(folder, name, rf.key())
    if is_first:
        os._exit(1) if name == "step" else 1 / 0


@rf.step
def key_on_a_thread():
    with ThreadPoolExecutor() as pool:
        return str(pool.submit(rf.key).exception())


@rf.workflow
def keys(folder):
    keyed(folder, "step")
    keyed.options(threads=2).map(["a", "b"], folder=folder)
    return key_on_a_thread()
