"""The work that goes on under the faults: the apps, their schedules, and their users."""

import time
from contextlib import contextmanager
from pathlib import Path

from tests.chaos.users import Balancer, DataUser, PoolUser, Testimony, WorkflowUser
from tests.support.runs import lines_of

APP = Path(__file__).parent / "app"
TICK = 20
_LONGEST_TICKLESS = 3 * TICK


class Load:
    def __init__(self, clients, folder, damage):
        self.folder, self._client = folder, clients[0]
        self.gateways, self.testimony = Balancer(clients), Testimony()
        self.users = [
            kind(self.gateways, self.testimony, folder, damage)
            for kind in (WorkflowUser, DataUser, PoolUser, PoolUser)
        ]

    def deploy(self):
        (self.folder / "locks").mkdir()
        cli, folder = self._client.cli, f"-Dfolder={self.folder}"
        for pool, slots in (("chaos", 2), ("single", 1)):
            self.gateways.ask(f"/pools/{pool}/limits", "PUT", json={"slots": slots})
        cli("deploy", APP / "alone.xml", "--name=alone", folder, "-Dseconds=1.5")
        cli("deploy", APP, "--name=mixed", folder, "-Dseconds=0.4")
        for name in ("data", "consumer"):
            cli("deploy", f"{APP}/data.py:{name}")
        schedule = ["--name=tick", f"--cron=*/{TICK} * * * * *", "--retries=100", "--retry-delay=1s"]
        cli("deploy", f"{APP}/jobs.py:Tick", folder, *schedule)
        for user in self.users:
            user.thread.start()

    @contextmanager
    def holding(self):
        """Meanwhile the holder of the pool `single` does not end by itself."""
        (hold := self.folder / "hold").touch()
        try:
            yield
        finally:
            hold.unlink()

    def leave(self):
        """The users start no more runs."""
        for user in self.users:
            user.is_leaving = True

    def close(self):
        self.gateways.is_closed = True
        for user in self.users:
            if user.thread.is_alive():
                user.thread.join()

    def check(self):
        for user in self.users:
            if user.failure:
                raise user.failure

    def watch(self):
        """Returns a function that lists whatever has got no further since this call.

        It takes two moves, since the first that a user sees may have been made earlier.
        """
        moves, ticks = {user: user.moves for user in self.users}, self.folder / "ticks"

        def stalled():
            found = [_describe(user) for user in self.users if user.moves < moves[user] + 2]
            is_ticking = not ticks.exists() or time.time() - ticks.stat().st_mtime < _LONGEST_TICKLESS
            return found if is_ticking else [*found, "the schedule"]

        return stalled

    def lines(self, name):
        return [tuple(line.split()) for line in lines_of(self.folder / name)]


def _describe(user):
    if not (run := user.run):
        return f"the first run of {user.app}"
    going = {
        each["name"]: (each["status"], each["host"]) for each in run["actions"] if each["status"] != "OK"
    }
    return f"{run['id']} ({user.app}, {run['status']}, waiting for {run['waiting_for']}, {going})"
