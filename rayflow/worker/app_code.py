"""Lets the Ray tasks and actors that a step starts import the app's code, and work in the run's folder.

They inherit the step's runtime environment, and so run in workers of the run's own set.
"""

import os
import sys
from contextlib import suppress
from functools import cache

import ray

from rayflow.cluster import ray_internals, worker_sets
from rayflow.model.run import WORKER_SET_VARIABLE
from rayflow.protocol.messages import GetWorkerSet
from rayflow.store import snapshots
from rayflow.worker.task_context import connect


def prepare() -> None:
    """Ray calls this as a worker of a run's set starts. Until its first task, it can call nobody."""
    ray_internals.silence_progress_bars()
    ray_internals.before_each_load(_on_load)


def _on_load(module: str) -> None:
    _run_jobs_own_hook()
    if not module.startswith("rayflow."):  # Those load the app by their own rules.
        _enter_app()


@cache
def _run_jobs_own_hook() -> None:
    if key := ray.get_runtime_context().runtime_env.get("worker_process_setup_hook"):
        ray_internals.run_setup_hook(key)


@cache
def _enter_app() -> None:
    name = os.environ[WORKER_SET_VARIABLE]
    with suppress(ValueError, ray.exceptions.RayError):  # A detached actor has outlived the runner.
        runner = connect(worker_sets.owner_of(name))
        if found := runner.call(GetWorkerSet(name)):
            code, workdir = found
            root = snapshots.unpack(runner.storage, code.snapshot, runner.cache)
            sys.path.insert(0, str(root / code.folder))
            with suppress(OSError, TypeError):  # The run has no working folder, or this node lacks it.
                os.chdir(workdir)
