"""One chaos run, from starting its hosts to its report."""

import random
import shutil
import time
from collections import Counter
from itertools import takewhile
from pathlib import Path

from tests.chaos import audit
from tests.chaos.load import Load
from tests.chaos.world import Faults, World
from tests.support.hosts import private_network
from tests.support.waiting import until

WEIGHTS = {
    "worker": 28,
    "runner": 18,
    "gateway": 15,
    "node": 10,
    "postgres": 10,
    "disk": 10,
    "pause": 6,
    "cluster": 3,
}
_SHORTEST_LINE = 55


def plan(faults, seed, *, has_postgres):
    """Every kind comes once, the commonest first, before any comes twice."""
    kinds = [kind for kind in WEIGHTS if has_postgres or kind != "postgres"]
    chance, first = random.Random(seed), kinds[:faults]
    chance.shuffle(first)
    return first + chance.choices(kinds, [WEIGHTS[kind] for kind in kinds], k=faults - len(first))


def run(faults, seed, postgres=None, database_url=None, *, minutes=1e6, keep=None):
    """Returns its figures, and the breaches. A seed fixes the order of the faults, but not their timing."""
    kinds, began = plan(faults, seed, has_postgres=bool(postgres)), time.monotonic()
    with private_network() as network:
        try:
            world = World(network, postgres, database_url)
            load = Load(world.gateway, network.shared)
            load.start()
            in_time = takewhile(lambda _: time.monotonic() - began < 60 * minutes, kinds)
            struck = _strike(world, load, in_time, random.Random(seed))
            load.stop()
            runs, slots = audit.settle(load)
            for each in runs:
                load.note(each["id"])
            executions = load.executions()
            breaches = [
                *audit.lost(load, runs, slots),
                *audit.repeated(executions, load.recorded),
                *audit.unrecorded(load, runs),
                *audit.left_running(world, load),
                *audit.crowded(load),
            ]
        finally:
            if keep:
                shutil.copytree(network.root, keep, symlinks=True, ignore=_unwanted, dirs_exist_ok=True)
    figures = {
        "faults": dict(struck),
        "runs": dict(Counter(f"{each['name']} {each['status']}" for each in runs)),
        "slots": len(slots),
        "recorded actions and subtasks": len(load.recorded),
        "executions": len(executions),
        "executions cut off by a fault or a kill": len(set(executions) - load.recorded),
        "seconds": round(time.monotonic() - began),
    }
    return figures, breaches


def _unwanted(folder, names):
    return [name for name in names if name == "runtime_resources" or Path(folder, name).is_socket()]


def _strike(world, load, kinds, chance):
    faults, log = Faults(world, chance), load.folder / "executions"

    def size():
        return log.stat().st_size if log.exists() else 0

    def has_reached(wanted):
        load.check()
        world.mend()
        return size() >= wanted

    def await_executions(count):
        wanted = size() + count * _SHORTEST_LINE
        until(lambda: has_reached(wanted), "work to go on", seconds=300)

    await_executions(20)
    struck = Counter()
    for number, kind in enumerate(kinds, 1):
        time.sleep(chance.uniform(0, 1))
        print(f"{time.strftime('%H:%M:%S')} fault {number}: {kind}", flush=True)
        getattr(faults, kind)()
        struck[kind] += 1
        # Some faults fall on the recovery from the one before, some just after it, and some in a fan-out.
        await_executions(chance.choice([0, 0, 1, 1, 3, 20]))
    await_executions(1)
    return struck
