"""Workers that serve one run, so that nothing its Python leaves in a process reaches another.

Ray gives a worker only tasks with the runtime environment that it was started in. So a run's tasks carry a
variable whose value no other run has, and that value names its set of workers.
"""

import json
import secrets
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from rayflow.cluster import ray_internals
from rayflow.model.run import WORKER_SET_VARIABLE

_THREADS_VARIABLE = "RAYFLOW_WORKER_THREADS"
_SPARE_ENVIRONMENTS = 2
_FIRST_START, _RENEWAL = 1.0, 5.0
"""Seconds until a spare is started, so as not to slow the run that took the last one, and then between
renewals, since Ray may end an idle worker."""
_PRELOADED = (
    "pyarrow",
    *ray_internals.FIRST_TASK_IMPORTS,
    "rayflow.worker.tasks",
    "rayflow.worker.app_code",
    "rayflow.actions.perform",
    "rayflow.actions.processor",
    "rayflow.actions.shell",
    "rayflow.actions.fanout_tasks",
    "rayflow.actions.fanout.results",
    "rayflow.actions.steps.control",
    "rayflow.actions.steps.map_step",
    "rayflow.actions.steps.nested",
    "rayflow.authoring.direct_call",
    "rayflow.submission.load_in_worker",
)
"""What Ray imports for a worker's first task, and what rayflow does for most runs."""


def environment(runtime_env: Mapping[str, Any], name: str, cpus: float = 0) -> dict[str, Any]:
    """The runtime environment for a task of the named set."""
    variables = {**runtime_env.get("env_vars", {}), WORKER_SET_VARIABLE: name}
    if owner_of(name):
        variables[ray_internals.SETUP_HOOK_VARIABLE] = "rayflow.worker.app_code.prepare"
    if cpus >= 2:  # NumPy's threads are counted as it is imported, for the first task of its worker.
        variables[_THREADS_VARIABLE] = str(int(cpus))
    return {**runtime_env, "env_vars": variables}


def new_name(owner: str) -> str:
    return f"{owner}-{secrets.token_hex(8)}"


def owner_of(name: str) -> str:
    """The runner that a set belongs to. Empty for one that serves no run."""
    return name.rpartition("-")[0]


def name_in(options: Mapping[str, Any]) -> str | None:
    """The name of the set that a task with these Ray options runs in."""
    name: str | None = options.get("runtime_env", {}).get("env_vars", {}).get(WORKER_SET_VARIABLE)
    return name


def preload() -> None:
    for module in _PRELOADED:
        with suppress(ImportError):  # The task that needs it says what is missing.
            import_module(module)


_PRELOAD: Any = ray.remote(max_retries=0, num_cpus=0)(preload)


@dataclass
class _Spare:
    runtime_env: Mapping[str, Any]
    name: str
    due: float = field(default_factory=lambda: time.monotonic() + _FIRST_START)
    start: Future[None] | None = None


class Spares:
    """Worker sets with one worker started ahead, for the most recently used runtime environments."""

    def __init__(self, base: Mapping[str, Any], new_name: Callable[[], str]) -> None:
        self._new_name = new_name
        self._spares: dict[str, _Spare] = {}
        self.take(base)

    def take(self, runtime_env: Mapping[str, Any]) -> str:
        """Returns the name of a set whose workers have run no user code, and queues a new spare."""
        spare = self._spares.pop(key := json.dumps(runtime_env, sort_keys=True), None)
        self._spares = dict(list(self._spares.items())[1 - _SPARE_ENVIRONMENTS :])
        self._spares[key] = _Spare(runtime_env, self._new_name())
        return spare.name if spare else self._new_name()

    def start_due(self, node: str) -> None:
        # Softly, so that a node which has gone leaves no task behind that an autoscaler would serve.
        where = NodeAffinitySchedulingStrategy(node, soft=True)
        for spare in self._spares.values():
            is_startable = not spare.start or (spare.start.done() and not spare.start.exception())
            if is_startable and spare.due <= time.monotonic():
                runtime_env = environment(spare.runtime_env, spare.name)
                spare.due = time.monotonic() + _RENEWAL
                with suppress(TypeError, ValueError):  # Whoever asked for that environment was told.
                    task = _PRELOAD.options(scheduling_strategy=where, runtime_env=runtime_env)
                    spare.start = task.remote().future()
