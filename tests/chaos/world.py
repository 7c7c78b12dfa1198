"""A head, two workers, a gateway and PostgreSQL, and the ways in which they are broken and mended."""

import sys
import time
from contextlib import suppress

import psutil

from tests.support.hosts import CHECKOUT
from tests.support.site import Gateway, is_listening
from tests.support.waiting import until

LEASE = 8
_TOKEN = "c" * 32
_GATEWAY = ("rayflow serve", "rayflow.driver.process")
_NO_TASKS = ("ray::IDLE", "ray::Runner", "ray::DashboardAgent", "ray::RuntimeEnvAgent")
# `ray start`, without the dashboard and the like: a node is started many times over.
_RAY = """from rayflow.cluster.ray_internals import silence_helpers; silence_helpers()
from ray.scripts.scripts import main; main()"""


def kill(processes):
    for process in processes:
        with suppress(psutil.Error):
            process.kill()


def is_gone(process):
    with suppress(psutil.Error):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


class World:
    """With no `postgres`, the database is SQLite, on the disk that fills."""

    def __init__(self, network, postgres, database_url):
        network.env |= {
            "PYTHONPATH": str(CHECKOUT),
            "RAYFLOW_LEASE": f"{LEASE}s",
            "RAYFLOW_DATABASE_URL": database_url or "",
            "RAY_idle_worker_killing_time_threshold_ms": "60000",
            "RAY_health_check_initial_delay_ms": "1000",
            "RAY_health_check_period_ms": "1000",
            "RAY_health_check_failure_threshold": "3",
        }
        self.postgres = postgres
        self.head, self.workers = network.add("head"), [network.add("worker1"), network.add("worker2")]
        self.nodes = [self.head, *self.workers]
        self.head.run("mkdir .rayflow && mount -t tmpfs -o size=128m none .rayflow")
        self.gateway = Gateway(self.head, 11000, _TOKEN)
        self._starting = {}
        self.mend()

    def mend(self):
        """Starts whatever is down, as an init system and an autoscaler would."""
        if self._needs(self.head, "raylet/raylet"):
            for node in self.nodes:
                node.crash(sparing=_GATEWAY)
            self._start_ray(self.head, "--head", "--num-cpus=0", "--include-dashboard=false")
            until(lambda: is_listening(self.head, 6379), "the head")
        for worker in self.workers:
            if self._needs(worker, "raylet/raylet"):
                worker.crash()
                self._start_ray(worker, "--address=head:6379", "--num-cpus=1")
        if not self.gateways():
            serve = [sys.executable, "-m", "rayflow", "serve", "--ray-address=head:6379"]
            self.head.start(serve, log="gateway", env={"RAYFLOW_TOKEN": _TOKEN})
            until(self.gateways, "the gateway's process")

    def _needs(self, node, program):
        is_starting = node in self._starting and self._starting[node].poll() is None
        return not (is_starting or node.processes(program))

    def _start_ray(self, node, *flags):
        command = [sys.executable, "-c", _RAY, "start", f"--node-ip-address={node.address}", *flags]
        self._starting[node] = node.start(command, log="ray")

    def gateways(self):
        return self.head.processes("rayflow serve")

    def runners(self):
        return self.head.processes("ray::Runner")

    def busy_workers(self):
        titled = [(process, process.title) for node in self.nodes for process in node.processes("ray::")]
        return [process for process, title in titled if not title.startswith(_NO_TASKS)]


class Faults:
    """Each waits for something to strike, and returns once the fault itself is over."""

    def __init__(self, world, random):
        self._world, self._random = world, random

    def _pick(self, find):
        def mended():
            self._world.mend()
            return find()

        return self._random.choice(until(mended, f"{find.__name__} to strike", every=0.05))

    def worker(self):
        kill([self._pick(self._world.busy_workers)])

    def node(self):
        self._random.choice(self._world.workers).crash()

    def cluster(self):
        """Either the hosts go down, or Ray alone does, under a gateway that lives on."""
        sparing = self._random.choice([(), _GATEWAY])
        for node in self._world.nodes:
            node.crash(sparing=sparing)

    def runner(self):
        kill([self._pick(self._world.runners)])

    def gateway(self):
        kill([self._pick(self._world.gateways)])
        time.sleep(self._random.uniform(0, 2))

    def pause(self):
        """A runner that is about to end holds no lease, and so nobody has a reason to end it."""
        runner = self._pick(self._world.runners)
        with suppress(psutil.NoSuchProcess):
            runner.suspend()
            deadline = time.monotonic() + 2 * LEASE

            def is_replaced():
                others = set(self._world.runners()) - {runner}
                return is_gone(runner) or (others and time.monotonic() > deadline)

            until(is_replaced, "a paused runner to be replaced")
            runner.resume()

    def postgres(self):
        self._world.postgres.stop(self._random.choice(["fast", "immediate"]))
        time.sleep(self._random.choice([0, 1, 3, LEASE]))
        self._world.postgres.start()

    def disk(self):
        head = self._world.head
        ballast = head.outside(head.home / ".rayflow" / "ballast")
        deadline = time.monotonic() + self._random.uniform(2, 6)
        with ballast.open("wb", buffering=0) as file:
            while time.monotonic() < deadline:  # It also takes whatever is freed meanwhile.
                try:
                    file.write(bytes(2**20))
                except OSError:
                    time.sleep(0.02)
        ballast.unlink()
