"""The cluster's nodes by group, without waiting for a Ray that is starting or away."""

import threading
import time
from collections import Counter
from typing import Any

from rayflow.driver.runner_supervisor import RunnerSupervisor

_FRESH_SECONDS = 2.0
_WAIT_SECONDS = 0.05


class ClusterStatus:
    def __init__(self, supervisor: RunnerSupervisor | None) -> None:
        self._supervisor = supervisor
        self._nodes: list[dict[str, Any]] | None = None
        self._trouble: str | None = None
        self._asked_at = -_FRESH_SECONDS
        self._asking = threading.Lock()

    def latest(self) -> dict[str, Any]:
        """Ray's latest answer. Until there is one, `groups` is None, and `trouble` may say why."""
        if time.monotonic() - self._asked_at > _FRESH_SECONDS and self._asking.acquire(blocking=False):
            thread = threading.Thread(target=self._ask, name="rayflow-cluster-status", daemon=True)
            thread.start()
            thread.join(_WAIT_SECONDS)
        nodes = self._nodes
        return {"groups": None if nodes is None else by_group(nodes), "trouble": self._trouble}

    def _ask(self) -> None:
        try:
            if supervisor := self._supervisor:
                self._trouble = supervisor.trouble
                self._nodes = None if self._trouble else supervisor.cluster.nodes()
        except Exception as error:
            self._nodes, self._trouble = None, str(error)
        finally:
            self._asked_at = time.monotonic()
            self._asking.release()


def by_group(nodes: list[dict[str, Any]]) -> list[dict[str, Any]]:
    groups = []
    for name in sorted({node["group"] or "" for node in nodes}):
        members = [node for node in nodes if (node["group"] or "") == name]
        resources = Counter[str]()
        for node in members:
            resources.update(node["resources"] if node["alive"] else {})
        groups.append(
            {
                "name": name,
                "hosts": sorted(node["host"] for node in members if node["alive"]),
                "gone": sum(not node["alive"] for node in members),
                "cpus": resources["CPU"],
                "gpus": resources["GPU"],
                "memory": resources["memory"],
            }
        )
    return groups
