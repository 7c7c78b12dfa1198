"""Lets all work end once the faults have stopped, and collects what the audit needs."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from tests.chaos.load import TICK
from tests.chaos.users import Testimony, is_damage
from tests.support.runs import lines_of
from tests.support.site import ENDED


class StuckError(Exception):
    """Something has not happened, though no fault holds it up."""


@dataclass
class Outcome:
    """Plain data, so that the audit needs no cluster."""

    testimony: Testimony = field(default_factory=Testimony)
    runs: list[dict] = field(default_factory=list)
    """As the gateways show them at the end, like the slots and the versions."""
    tick_slots: list[dict] = field(default_factory=list)
    consumer_slots: list[dict] = field(default_factory=list)
    versions: dict[str, int] = field(default_factory=dict)
    """By day."""
    damaged: set[str] = field(default_factory=set)
    leftovers: list[str] = field(default_factory=list)
    # What the jobs themselves have written down.
    executions: list[tuple[str, str, str]] = field(default_factory=list)
    ticks: list[tuple[str, str]] = field(default_factory=list)
    consumed: list[tuple[str, str]] = field(default_factory=list)
    values: list[tuple[int, dict]] = field(default_factory=list)
    overlaps: list[tuple[str, str]] = field(default_factory=list)
    too_many: list[tuple[str, str]] = field(default_factory=list)


class Settling:
    def __init__(self, world, load, wait):
        """`wait(what, unfinished)` returns once that function finds nothing, or raises `StuckError`."""
        self._world, self._load, self._wait, self._ask = world, load, wait, load.gateways.ask
        self._began, self._leftovers = time.time(), []

    def settle(self):
        load = self._load
        load.leave()
        self._wait(
            "the users' last runs", lambda: [each.run for each in load.users if each.thread.is_alive()]
        )
        self._wait("the schedule to catch up", lambda: self._unended(self._tick_slots(), self._began - TICK))
        self._ask(f"/runs/{self._ask('/schedules/tick')['id']}/kill", "POST", accept=[409])
        self._wait("the consumer", lambda: self._unended(self._slots("consumer")))
        self._wait("every run", lambda: self._unended(self._runs()))
        with suppress(StuckError):  # The audit reports them, beside whatever else it finds.
            self._wait("nothing to be left", self._look_for_leftovers, seconds=60)

    def outcome(self, damaged):
        load = self._load
        instances = [each for dataset in self._ask("/datasets") for each in dataset["instances"]]
        return Outcome(
            load.testimony,
            [load.testimony.look_at(run["id"], load.gateways) for run in self._runs()],
            self._tick_slots(),
            self._slots("consumer"),
            {each["label"]: each["version"] for each in instances if each["version"]},
            damaged,
            self._leftovers,
            *map(load.lines, ("executions", "ticks", "consumed")),
            [json.loads(line) for line in lines_of(load.folder / "values")],
            *map(load.lines, ("overlaps", "too-many")),
        )

    def _everything(self, path):
        found = []
        while page := self._ask(path, params={"limit": 500, "offset": len(found)}):
            found += page
        return found

    def _runs(self):
        return [run for run in self._everything("/runs") if run["id"].endswith("-W")]

    def _slots(self, name):
        found = self._everything(f"/schedules/{name}/slots")
        return [{**each, "at": datetime.fromisoformat(each["nominal_time"]).timestamp()} for each in found]

    def _tick_slots(self):
        return [each for each in self._slots("tick") if each["at"] <= self._began]

    def _unended(self, jobs, reaching=None):
        """A slot that damage has failed is run again, as its operator would."""
        for slot in jobs:
            if slot["status"] == "FAILED" and (run_id := slot.get("run_id")):
                run = self._ask(f"/runs/{run_id}")
                if has_met_damage := run["status"] == "FAILED" and is_damage(run["error"]):
                    self._load.gateways.rerun(run_id)
                if has_met_damage or run["status"] != "FAILED":  # The slot follows its run a little later.
                    slot["status"] = "RUNNING"
        is_behind = reaching and not any(each["at"] > reaching for each in jobs)
        return ["a slot for now"] if is_behind else [each for each in jobs if each["status"] not in ENDED]

    def _look_for_leftovers(self):
        world = self._world
        processes = world.processes("86400") + world.busy_workers()
        for host in world.nodes:
            own = host in world.gateway_hosts
            processes += host.processes("RunnerActor")[own:] + host.processes("rayflow.driver.process")[own:]
        found = [f"{process.title} on {process.host.name}" for process in processes]
        found += [f"slots of {pool}" for pool in self._ask("/pools") if pool["running"] or pool["waiting"]]
        if world.postgres:
            held = {each for host in world.gateway_hosts for each, _ in _connections(host, "dport")}
            found += [
                f"the session of {each}" for _, each in _connections(world.db, "sport") if each not in held
            ]
        self._leftovers = found
        return found


def _connections(host, end):
    """The local and the remote address of each of its connections that has PostgreSQL at that end."""
    listing = host.run(["ss", "-Htn", "state", "established", end, "5432"]).stdout
    return [line.split()[-2:] for line in listing.splitlines()]
