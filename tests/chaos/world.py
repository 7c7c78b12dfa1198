"""The hosts of a chaos run, and the init system that starts whatever is down.

| Host | Has |
|---|---|
| `db` | PostgreSQL, and the switch |
| `head` | Ray's head with no CPU, a gateway, and the storage |
| `side` | A node with one CPU, the second gateway, and the storage |
| `worker` | A node with one CPU and no storage, which it reaches through the runners |

With SQLite, that is on the storage's disk, and there is only the first gateway.
"""

import sys

from tests.support.hosts import CHECKOUT
from tests.support.site import Gateway, is_listening

LEASE = 8
GATEWAY = ("rayflow serve", "rayflow.driver.process")
_TOKEN = "c" * 32
_NO_TASKS = ("IDLE", "RunnerActor", "DashboardAgent", "RuntimeEnvAgent")
# `ray start`, without the dashboard and the like: a node is started many times over.
_RAY = """from rayflow.cluster.ray_internals import silence_helpers; silence_helpers()
from ray.scripts.scripts import main; main()"""


class World:
    def __init__(self, network, postgres, gateways_on=("head", "side")):
        self.postgres, self.disk, self.db = postgres, network.add_disk(256), network.add("db")
        self.storage = self.disk.outside / "storage"
        url = postgres.move_to(self.db) if postgres else f"sqlite:///{self.disk.path}/rayflow.db"
        network.env |= {
            "PYTHONPATH": str(CHECKOUT),
            "CHAOS_FOLDER": str(network.shared),
            "RAYFLOW_LEASE": f"{LEASE}s",
            "RAYFLOW_DATABASE_URL": url,
            "RAYFLOW_STORAGE_URL": f"{self.disk.path}/storage",
            "RAYFLOW_SECRET_KEY": "5" * 64,
            "RAY_idle_worker_killing_time_threshold_ms": "60000",
            "RAY_worker_niceness": "0",
            # Ray gives up a node that refuses well within a lease, and a silent one after it.
            "RAY_health_check_initial_delay_ms": "1000",
            "RAY_health_check_period_ms": "1000",
            "RAY_health_check_timeout_ms": "3500",
            "RAY_health_check_failure_threshold": "3",
        }
        self.head, self.side = network.add("head", self.disk), network.add("side", self.disk)
        self.worker = network.add("worker")
        self.nodes = [self.head, self.side, self.worker]
        self.gateway_hosts = [node for node in self.nodes if node.name in gateways_on][: 2 if postgres else 1]
        self.clients = [Gateway(host, 11000, _TOKEN) for host in self.gateway_hosts]
        self._starting = {}

    def mend(self):
        """It never waits, and may take several calls."""
        if self._lacks_ray(self.head):
            for node in self.nodes:
                node.crash(sparing=GATEWAY)
            self._start_ray(self.head, "--head", "--num-cpus=0", "--include-dashboard=false")
        if not is_listening(self.head, 6379):
            return
        for node in filter(self._lacks_ray, self.nodes[1:]):
            node.crash(sparing=GATEWAY)
            self._start_ray(node, "--address=head:6379", "--num-cpus=1")
        for host in self.gateway_hosts:
            if not (self._is_starting(host, "gateway") or host.processes("rayflow serve")):
                serve = [sys.executable, "-m", "rayflow", "serve", "--ray-address=head:6379"]
                self._starting[host, "gateway"] = host.start(
                    serve, log="gateway", env={"RAYFLOW_TOKEN": _TOKEN}
                )

    def _is_starting(self, host, what):
        return (host, what) in self._starting and self._starting[host, what].poll() is None

    def _lacks_ray(self, node):
        return not (self._is_starting(node, "ray") or node.processes("raylet/raylet"))

    def _start_ray(self, node, *flags):
        command = [sys.executable, "-c", _RAY, "start", f"--node-ip-address={node.address}", *flags]
        self._starting[node, "ray"] = node.start(command, log="ray")

    def processes(self, containing):
        return [process for node in self.nodes for process in node.processes(containing)]

    def gateways(self):
        return self.processes("rayflow serve")

    def busy_workers(self):
        return [
            process
            for process in self.processes("ray::")
            if not any(each in process.title for each in _NO_TASKS)
        ]

    def runners(self):
        return self.processes("RunnerActor")
