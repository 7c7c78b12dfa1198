"""How the rest of rayflow reaches a cluster. Importing this does not import Ray."""

import json
import os
import pickle
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from multiprocessing.connection import Pipe
from pathlib import Path
from typing import Any, Protocol

from rayflow.driver.messages import DriverRequest, ListNodes, PollCall, StartCall, WorkerCall
from rayflow.driver.which_ray import has_own_ray
from rayflow.model.errors import InputError, RayflowError
from rayflow.protocol.messages import Retire, Variables
from rayflow.settings import Settings
from rayflow.store.master_key import SETTING

_LONGEST_TEMP = 24
"""Ray puts sockets deep in its folder, and a socket's path has about a hundred bytes."""


class ClusterLostError(RayflowError):
    """The connection to Ray is gone. A new one may succeed."""


class Cluster(Protocol):
    """A connection to Ray. `ray_driver.Driver` implements and documents it."""

    def is_standing(self) -> bool: ...

    def changes_to(self, environ: Mapping[str, str]) -> Variables: ...

    def nodes(self) -> list[dict[str, Any]]: ...

    def handle(self, request: DriverRequest) -> Any: ...

    def close(self) -> None: ...


def call_in_worker(cluster: Cluster, call: WorkerCall, seconds: float) -> Any:
    """Returns the call's value. It polls, since a blocking wait would hold up all else that needs Ray."""
    number = cluster.handle(StartCall(call.code.runtime_env, pickle.dumps(call)))
    began = time.monotonic()
    while True:
        waited = time.monotonic() - began
        if (text := cluster.handle(PollCall(number, give_up=waited > seconds))) is not None:
            break
        if waited > seconds:
            raise InputError(
                f"the code was not read within {seconds:g} s; does its import do the job's work?"
            )
        time.sleep(min(0.002 + waited / 20, 0.2))
    if "error" in (answer := json.loads(text)):
        raise InputError(answer["error"])
    return answer["value"]


def connect(settings: Settings) -> Cluster:
    """Uses the caller's Ray if there is one, else the cluster in the settings, else a private one."""
    if has_own_ray():
        from rayflow.driver.ray_driver import Driver

        return Driver(settings)
    if (address := settings.ray_address) and not re.fullmatch(r"auto|local|[^/\s]+:\d{1,5}", address):
        # Ray Client (ray://) would put the runner on a node that may not reach this host's store.
        raise InputError(
            f"cannot join a Ray cluster at {address}. On one of its nodes, write HOST:6379 or auto. "
            "From elsewhere, runs are sent to http://HOST:8265, and a gateway cannot serve"
        )
    return DriverProcess(settings)


class DriverProcess:
    """Passes each call to a `Driver` in a child process. `process.py` says why."""

    def __init__(self, settings: Settings) -> None:
        self._is_standing = settings.ray_address not in (None, "local")
        short = None if len(tempfile.gettempdir()) <= _LONGEST_TEMP else "/tmp"
        self._folder = Path(tempfile.mkdtemp(prefix="rayflow-", dir=short))
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 (lives as long as the process)
        self._environ = dict(os.environ)
        self._pipe, child_end = Pipe()
        address = settings.ray_address if self._is_standing else ""
        arguments = [child_end.fileno(), self._folder, address, settings.cpus or 0]
        with child_end:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "rayflow.driver.process", *map(str, arguments)],
                cwd=self._folder,  # Ray puts its driver's folder on every worker's import path.
                env=_environment(),
                stdin=subprocess.PIPE,
                stdout=self._errors,
                stderr=self._errors,
                pass_fds=[child_end.fileno()],
                start_new_session=True,  # Ctrl-C is for rayflow to handle.
            )
        self._pipe.send(settings)
        self._is_ready = False
        self._lock = threading.Lock()

    def is_standing(self) -> bool:
        return self._is_standing

    def changes_to(self, environ: Mapping[str, str]) -> Variables:
        """How `environ` differs from the environment that the private Ray was started with."""
        changed = () if self._is_standing else environ.items() ^ self._environ.items()
        return {name: environ.get(name) for name, _ in changed}

    def nodes(self) -> list[dict[str, Any]]:
        return list(self.handle(ListNodes()))

    def close(self) -> None:
        if self._is_standing and self._is_ready:
            with suppress(RayflowError):
                self.handle(Retire())
        assert self._process.stdin
        with suppress(OSError, ValueError), self._process.stdin as stdin:
            stdin.write(b".")
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(10)
        if self._process.returncode != 0:  # Killed or hung, so it has not cleaned up.
            with suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
            shutil.rmtree(self._folder, ignore_errors=True)

    def handle(self, request: DriverRequest) -> Any:
        with self._lock:
            try:
                if not self._is_ready:
                    self._receive()
                    self._is_ready = True
                self._pipe.send(request)
                return self._receive()
            except (EOFError, OSError):
                self._errors.seek(0)
                stderr = self._errors.read().decode(errors="replace").strip()[-1500:]
                what = "the connection to Ray was lost" if self._is_ready else "Ray did not start"
                raise ClusterLostError(f"{what}:\n{stderr}" if stderr else what) from None

    def _receive(self) -> Any:
        if isinstance(answer := self._pipe.recv(), RayflowError):
            raise answer
        return answer


def _environment() -> dict[str, str]:
    """The child's environment. Its import path works from another folder, and leads to this rayflow."""
    paths = [os.path.abspath(each) for each in os.environ.get("PYTHONPATH", "").split(os.pathsep) if each]  # noqa: PTH100
    if (home := Path(__file__).parents[2]).name not in ("site-packages", "dist-packages"):
        paths.append(str(home))
    # The master key goes to the runner with its settings, and into no process's environment.
    own = {name: value for name, value in os.environ.items() if name != SETTING}
    return {**own, "PYTHONPATH": os.pathsep.join(paths)} if paths else own
