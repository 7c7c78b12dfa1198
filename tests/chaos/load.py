"""The users: they keep a few runs going, kill some, and note what the gateway says is recorded."""

import itertools
import threading
import time
from contextlib import suppress
from pathlib import Path

import httpx

from tests.support.runs import lines_of
from tests.support.site import ENDED, UnavailableError

APP = Path(__file__).parent / "app"
TICK = 10
_AT_ONCE = 2
_KILLS_EVERY = 5


class Load:
    def __init__(self, gateway, folder):
        self.gateway, self.folder = gateway, folder
        self.acknowledged = {}
        """How each run must end."""
        self.recorded = set()
        """Each (run, work, execution) that the gateway has ever shown as succeeded."""
        self._live, self._unkilled = set(), set()
        self._stopping = threading.Event()
        self._failure = None
        self._thread = threading.Thread(target=self._keep_up, daemon=True)

    def start(self):
        (self.folder / "locks").mkdir()
        self.gateway.wait_until_up()
        self.gateway.cli("pools", "set", "chaos", "--slots=2")
        self.gateway.cli("deploy", APP, "--name=mixed", f"-Dfolder={self.folder}", "-Dseconds=0.4")
        schedule = ["--name=tick", f"--cron=*/{TICK} * * * * *", f"-Dfolder={self.folder}"]
        schedule += ["--retries=20", "--retry-delay=1s"]
        self.gateway.cli("deploy", f"{APP}/jobs.py:Tick", *schedule)
        self._thread.start()

    def stop(self):
        self._stopping.set()
        self._thread.join()
        self.check()

    def check(self):
        if self._failure:
            raise self._failure

    def executions(self):
        return [tuple(line.split()) for line in lines_of(self.folder / "executions")]

    def _keep_up(self):
        try:
            for number in itertools.count():
                while len(self._live) >= _AT_ONCE or (self._stopping.is_set() and self._unkilled):
                    self._insist(self._look)
                    if self._stopping.is_set() and not self._unkilled:
                        return
                    time.sleep(0.5)
                if self._stopping.is_set():
                    return
                self._insist(self._trigger, number)
        except BaseException as error:
            self._failure = error

    def _insist(self, request, *args):
        while True:
            with suppress(httpx.TransportError, UnavailableError):
                return request(*args)
            time.sleep(0.3)

    def _trigger(self, number):
        is_doomed = number % _KILLS_EVERY == 1
        body, key = {"params": {"seconds": "86400"} if is_doomed else {}}, {"Idempotency-Key": str(number)}
        run_id = self.gateway.ask("/apps/mixed/runs", "POST", json=body, headers=key)["id"]
        self.acknowledged[run_id] = "KILLED" if is_doomed else "SUCCEEDED"
        self._live.add(run_id)
        if is_doomed:
            self._unkilled.add(run_id)

    def _look(self):
        for run_id in sorted(self._live):
            run = self.note(run_id)
            if run["status"] in ENDED:
                self._live.remove(run_id)
                self._unkilled.discard(run_id)
            elif run_id in self._unkilled and (self.folder / "locks" / f"{run_id}-first").exists():
                self.gateway.ask(f"/runs/{run_id}/kill", "POST", accept=[409])
                self._unkilled.remove(run_id)

    def note(self, run_id):
        run = self.gateway.ask(f"/runs/{run_id}")
        for action in run["actions"]:
            if action["status"] == "OK" and action["name"] != "child":
                data = action["data"]
                self.recorded.add((run_id, action["name"], data.get("began") or data["result"]))
        if run["subtasks"]["succeeded"]:
            wanted = {"status": "SUCCEEDED", "name": "leaf", "limit": 500}
            for leaf in self.gateway.ask(f"/runs/{run_id}/subtasks", params=wanted):
                self.recorded.add((run_id, *leaf["result"].split()))
        return run
