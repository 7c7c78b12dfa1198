"""What must hold once the faults have stopped. Each check gives the breaches that it finds."""

import time
from collections import Counter, defaultdict
from datetime import datetime
from itertools import pairwise

from tests.chaos.load import TICK
from tests.support.runs import lines_of
from tests.support.site import ENDED
from tests.support.waiting import until


def everything(gateway, path):
    found = []
    while page := gateway.ask(path, params={"limit": 500, "offset": len(found)}):
        found += page
    return found


def settle(load):
    """Waits for the schedule to catch up and for every run to end. Returns the runs and the slots."""
    gateway, now = load.gateway, time.time()
    gateway.wait_until_up()

    def slots():
        found = everything(gateway, "/schedules/tick/slots")
        return [{**each, "at": datetime.fromisoformat(each["nominal_time"]).timestamp()} for each in found]

    def has_caught_up():
        return any(each["at"] > now - TICK and each["status"] in ENDED for each in slots())

    def workflows():
        return [run for run in everything(gateway, "/runs") if run["id"].endswith("-W")]

    def unended():
        return [run for run in workflows() if run["status"] not in ENDED]

    until(has_caught_up, lambda: f"the schedule to catch up: {slots()[-3:]}", seconds=300, every=0.5)
    gateway.ask(f"/runs/{gateway.ask('/schedules/tick')['id']}/kill", "POST")
    until(lambda: not unended(), lambda: f"these to end: {unended()}", seconds=300, every=0.5)
    return workflows(), [each for each in slots() if each["at"] <= now]


def lost(load, runs, slots):
    ended = {run["id"]: run for run in runs}
    for run_id, expected in load.acknowledged.items():
        if ended.get(run_id, {}).get("status") != expected:
            yield f"{run_id} should be {expected}: {ended.get(run_id)}"
    for run in runs:
        if run["name"] == "mixed" and run["id"] not in load.acknowledged:
            yield f"{run['id']} is a second run of one trigger"
    for earlier, later in pairwise(sorted(each["at"] for each in slots)):
        if later - earlier != TICK:
            yield f"the schedule goes from {earlier} to {later}"
    started = defaultdict(set)
    for at, run_id in map(str.split, lines_of(load.folder / "ticks")):
        started[int(at)].add(run_id)
    for slot in slots:
        if slot["status"] != "SUCCEEDED" or started[slot["at"]] != {slot["run_id"]}:
            yield f"the slot {slot} ran as {started[slot['at']]}"


def repeated(executions, recorded):
    """What was ever shown as succeeded must be the last execution of that work."""
    last = {}
    for run_id, work, began in sorted(executions, key=lambda each: int(each[2])):
        last[run_id, work] = began
    for run_id, work, began in sorted(recorded):
        if last.get((run_id, work)) != began:
            yield f"{work} of {run_id} was recorded from {began}, and last ran at {last.get((run_id, work))}"


def unrecorded(load, runs):
    done = Counter(run_id for run_id, _, _ in load.recorded)
    expected = {"mixed": 4 + 300, "child": 1, "tick": 1}
    for run in runs:
        if run["status"] == "SUCCEEDED" and done[run["id"]] != expected[run["name"]]:
            yield f"{run['id']} succeeded with {done[run['id']]} records"


def left_running(world, load):
    def leftovers():
        found = [each for node in world.nodes for each in node.processes("86400")]
        found += world.busy_workers() + world.runners()[1:] + world.head.processes("cluster.host")[1:]
        return [process.title for process in found]

    try:
        until(lambda: not leftovers(), lambda: f"these to end: {leftovers()}", seconds=45)
    except AssertionError as error:
        yield str(error)
    for line in lines_of(load.folder / "overlaps"):
        yield f"{line} began while a process of its earlier attempt was alive"


def crowded(load):
    for line in lines_of(load.folder / "too-many"):
        yield f"{line} began while its pool was full"
    try:
        until(
            lambda: not any(pool["running"] or pool["waiting"] for pool in load.gateway.ask("/pools")),
            seconds=45,
        )
    except AssertionError:
        yield f"slots were never freed: {load.gateway.ask('/pools')}"
