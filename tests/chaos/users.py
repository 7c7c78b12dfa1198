"""The users. Each keeps one run going, and notes in the `Testimony` what the gateways have told it."""

import itertools
import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import httpx

from tests.chaos.app import formulas
from tests.support.site import ENDED, UnavailableError

_POLL = 0.4
_PATIENCE = 5
"""Seconds after which a request goes to the other gateway."""
_LONGEST_OUTAGE = 240
_KILLS_EVERY = 5
_FEWEST_RUNS = 3
"""So that even a short chaos run has a kill, both answers and a cached value."""
_DAYS = 3


class AbandonedError(Exception):
    """The chaos run is over."""


class Balancer:
    """Sends each request to the gateways in turn, until one answers it."""

    def __init__(self, gateways):
        self._gateways, self._turns = gateways, itertools.count()
        self.is_closed = False
        self.last_failure = None

    def ask(self, path, method="GET", *, patience=_PATIENCE, **options):
        began, turn = time.monotonic(), next(self._turns)
        while True:
            gateway = self._gateways[(turn := turn + 1) % len(self._gateways)]
            # More each time, or on a starved machine no answer would ever be in time.
            timeout = patience + (waited := time.monotonic() - began) / 4
            try:
                return gateway.ask(path, method, timeout=timeout, **options)
            except (httpx.TransportError, UnavailableError) as error:
                self.last_failure = f"{method} {path} on {gateway.host.name}: {error!r}"
            if self.is_closed:
                raise AbandonedError
            assert waited < _LONGEST_OUTAGE, self.last_failure
            time.sleep(0.15)

    def rerun(self, run_id):
        """Waits for the answer, or a gateway that thaws would rerun the run after it has succeeded."""
        body = {"failed": True}
        self.ask(f"/runs/{run_id}/rerun", "POST", patience=_LONGEST_OUTAGE, json=body, accept=[409])


@dataclass
class Answer:
    is_yes: bool
    sent_at: int
    contradictions: list[str] = field(default_factory=list)
    """What the gateways have said against it, after it was acknowledged."""


@dataclass
class Testimony:
    acknowledged: dict[str, str] = field(default_factory=dict)
    """How each run must end."""
    recorded: set[tuple[str, str, str]] = field(default_factory=set)
    """Each (run, work, execution) that was ever shown as succeeded."""
    answers: dict[int, Answer] = field(default_factory=dict)
    errors: set[tuple[str, str]] = field(default_factory=set)
    """Each (run, error) of an attempt, a subtask or a run."""

    def look_at(self, run_id, gateways, earlier=None):
        """Skips the subtasks if their counts are as in `earlier`, the last view that this gave."""
        run = gateways.ask(f"/runs/{run_id}")
        is_data = run["name"] == "data"
        who = f"data-{run['params']['number']}" if is_data else run_id
        for action in run["actions"]:
            self.errors |= {(run_id, each["error"]) for each in (run, action, *action["earlier_attempts"])}
            if action["status"] == "OK" and action["kind"] in ("shell", "processor"):
                self.recorded.add(
                    (who, action["name"], action["data"].get("began") or action["data"]["result"])
                )
        if run["subtasks"]["succeeded"] and run["subtasks"] != (earlier or {}).get("subtasks"):
            wanted = {"status": "SUCCEEDED", "limit": 500} | (
                {"action": "convert"} if is_data else {"name": "leaf"}
            )
            if not is_data or any(each["name"] == "convert" and each["subtasks"] for each in run["actions"]):
                for subtask in gateways.ask(f"/runs/{run_id}/subtasks", params=wanted):
                    if found := re.search(r"((?:leaf|row)-\d+) (\d+)", subtask["result"] or ""):
                        self.recorded.add((who, *found.groups()))
        self.errors.discard((run_id, None))
        return run


def is_damage(error):
    return "is damaged" in (error or "")


class User:
    app = None

    def __init__(self, gateways, testimony, folder, damage):
        self._gateways, self._testimony, self._folder, self._damage = gateways, testimony, folder, damage
        self.run = None
        """As it was last seen."""
        self.moves = 0
        """How often it was seen to have got further."""
        self.failure = None
        self.is_leaving = False
        self.thread = threading.Thread(target=self._keep_going, daemon=True)

    def _request(self, number):
        """The body of that trigger, and how its run must end."""
        return {}, "SUCCEEDED"

    def _attend(self, number):
        """Does whatever the run needs of a person now."""

    def _wants_run(self, number):
        return number < _FEWEST_RUNS or not self.is_leaving

    def _keep_going(self):
        try:
            with suppress(AbandonedError):
                for number in itertools.takewhile(self._wants_run, itertools.count()):
                    self._see_through(number)
        except BaseException as error:
            self.failure = error

    def _see_through(self, number):
        (body, ending), key = self._request(number), {"Idempotency-Key": f"{id(self)}-{number}"}
        run_id = self._gateways.ask(f"/apps/{self.app}/runs", "POST", json=body, headers=key)["id"]
        self._testimony.acknowledged[run_id] = ending
        furthest, run = (0, 0), None
        while not self._gateways.is_closed:
            self.run = run = self._testimony.look_at(run_id, self._gateways, run)
            reached = sum(each["status"] == "OK" for each in run["actions"]), run["subtasks"]["succeeded"]
            self.moves += reached != furthest
            furthest = reached
            self._attend(number)
            if run["status"] == "FAILED" and is_damage(run["error"]):
                if self._damage.is_restored:
                    self._gateways.rerun(run_id)
            elif run["status"] in ENDED:
                self.moves += 1
                return
            time.sleep(_POLL)
        raise AbandonedError


class PoolUser(User):
    app = "alone"


class WorkflowUser(User):
    """Kills some of its runs, whose first action would never end."""

    app = "mixed"
    _killed = None

    def _request(self, number):
        return (
            ({"params": {"seconds": "86400"}}, "KILLED") if number % _KILLS_EVERY == 1 else ({}, "SUCCEEDED")
        )

    def _attend(self, number):
        run_id = self.run["id"]
        has_begun = (self._folder / "locks" / f"{run_id}-first").exists()
        if self._testimony.acknowledged[run_id] == "KILLED" and has_begun and self._killed != run_id:
            self._gateways.ask(f"/runs/{run_id}/kill", "POST", accept=[409])
            self._killed = run_id


class DataUser(User):
    """Loads a few days again and again. It approves every other run, and then tries to say the opposite."""

    app = "data"
    _today = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)

    def _request(self, number):
        (self._folder / "rate").write_text(formulas.rate_of(number))
        day = self._today - timedelta(days=1 + number % _DAYS)
        return {"params": {"number": number}, "nominal_time": day.isoformat()}, "SUCCEEDED"

    def _attend(self, number):
        answers, path = self._testimony.answers, f"/runs/{self.run['id']}"
        for approval in self.run["approvals"]:
            if answer := answers.get(number):
                if approval["status"] != ("APPROVED" if answer.is_yes else "REJECTED"):
                    answer.contradictions.append(f"it was shown as {approval['status']}")
            elif approval["status"] == "WAITING":
                time.sleep(1)  # So that faults find it waiting, and a step that does not wait shows.
                answers[number] = answer = Answer(number % 2 == 0, time.time_ns())
                verb, opposite = ("approve", "reject") if answer.is_yes else ("reject", "approve")
                # A 409 is for a repeat of a request whose answer was lost.
                self._gateways.ask(f"{path}/{verb}", "POST", accept=[409])
                if "error" not in self._gateways.ask(f"{path}/{opposite}", "POST", accept=[409]):
                    answer.contradictions.append(f"`{opposite}` was taken too")
