"""The ways in which the world is broken."""

import random
import time
from contextlib import contextmanager, suppress

import psutil

from tests.chaos.world import GATEWAY, LEASE
from tests.support import links

_SEARCH_SECONDS = 5


class NoTargetError(Exception):
    """There was nothing of that kind to strike, and the fault does not count."""


class Strike:
    """One fault. The method of its kind returns when the fault is over, and `World.mend` may begin."""

    def __init__(self, fault, world, damage, say):
        self._fault, self._world, self._damage, self._say = fault, world, damage, say
        self._random = random.Random(fault.seed)
        self._seconds = self._random.uniform(*((LEASE + 2, 2 * LEASE) if fault.is_long else (0.5, 3)))

    def __call__(self):
        getattr(self, self._fault.kind.replace("-", "_"))()

    def _find(self, search):
        deadline = time.monotonic() + _SEARCH_SECONDS
        while not (found := search()):
            if time.monotonic() > deadline:
                raise NoTargetError
            time.sleep(0.1)
        return found

    def _pick(self, search):
        process = self._random.choice(self._find(search))
        return process, f"{process.title[-40:]} on {process.host.name}"

    # Crashes

    def _kill(self, search):
        process, name = self._pick(search)
        self._say(name)
        with suppress(psutil.NoSuchProcess):
            process.kill()

    def worker(self):
        self._kill(self._world.busy_workers)

    def runner(self):
        self._kill(self._world.runners)

    def gateway(self):
        self._kill(self._world.gateways)

    def node(self):
        self._say((node := self._random.choice(self._world.nodes[1:])).name)
        node.crash()

    def cluster(self):
        sparing = self._random.choice([(), GATEWAY])
        self._say("Ray alone, under gateways that live on" if sparing else "every node")
        for node in reversed(self._world.nodes):
            node.crash(sparing=sparing)

    def postgres(self):
        world, mode = self._world, self._random.choice(["fast", "immediate"])
        self._say(f"{mode} stop for {(seconds := self._random.choice([0, 1, 3, LEASE]))} s")
        world.postgres.stop(mode)
        time.sleep(seconds)
        world.db.call(world.postgres.start, world.db.address)

    # Freezes

    def _freeze(self, search):
        process, name = self._pick(search)
        self._say(f"{name} for {self._seconds:.1f} s")
        with suppress(psutil.NoSuchProcess), _frozen(process), suppress(psutil.TimeoutExpired):
            process.wait(self._seconds)

    def frozen_worker(self):
        self._freeze(self._world.busy_workers)

    def frozen_runner(self):
        self._freeze(self._world.runners)

    def frozen_gateway(self):
        self._freeze(self._world.gateways)

    # The network

    def _cut(self, these, those):
        is_silent = self._fault.is_silent
        how = "dropped" if is_silent else "refused"
        self._say(f"{_names(these)} | {_names(those)}, {how} for {self._seconds:.1f} s")
        with links.cut(these, those, is_silent=is_silent):
            time.sleep(self._seconds)

    def node_cut(self):
        """Between Ray's nodes: one from both others, or from one of them. The database stays in reach."""
        one, *others = self._random.sample(self._world.nodes, 3)
        self._cut([one], others[: self._random.choice([1, 2, 2])])

    def host_cut(self):
        """A gateway's host, from everything."""
        host = self._random.choice(self._world.gateway_hosts)
        self._cut([host], [each for each in (self._world.db, *self._world.nodes) if each is not host])

    def database_cut(self):
        hosts = self._random.sample(self._world.gateway_hosts, self._random.choice([1, 1, 2]))
        self._cut(hosts, [self._world.db])

    def delay(self):
        one, *others = self._random.sample([self._world.db, *self._world.nodes], 4)
        delay, seconds = self._random.choice([0.02, 0.1, 0.4, 1]), self._random.uniform(3, LEASE)
        self._say(f"{delay} s to and from {one.name}, for {seconds:.1f} s")
        with links.delayed([one], others, delay):
            time.sleep(seconds)

    # Files

    def disk(self):
        ballast, seconds = self._world.disk.outside / "ballast", self._random.uniform(2, 6)
        self._say(f"full for {seconds:.1f} s")
        deadline = time.monotonic() + seconds
        with ballast.open("wb", buffering=0) as file:
            while time.monotonic() < deadline:  # It also takes whatever is freed meanwhile.
                try:
                    file.write(bytes(2**20))
                except OSError:
                    time.sleep(0.02)
        ballast.unlink()

    def damage(self):
        self._find(self._damage.targets)
        self._say(f"for {(seconds := self._random.uniform(3, LEASE)):.1f} s")
        deadline = time.monotonic() + seconds
        with self._damage.spreading(self._random) as spread:
            while time.monotonic() < deadline:  # Most files are read soon after they were written, or never.
                spread()
                time.sleep(0.05)


@contextmanager
def _frozen(process):
    parent = process.parent()
    process.suspend()
    try:
        yield
    finally:
        for each in filter(None, (process, parent)):  # `nsenter` stops when its child does.
            with suppress(psutil.NoSuchProcess):
                each.resume()


def _names(hosts):
    return " ".join(host.name for host in hosts)
