"""How the rest of rayflow reaches a cluster. Importing this does not import Ray."""

import json
import os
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
from dataclasses import dataclass
from multiprocessing.connection import Pipe
from pathlib import Path
from typing import Any, Protocol

from rayflow.model.errors import InputError, RayflowError
from rayflow.model.run import Code
from rayflow.protocol.messages import Variables
from rayflow.settings import Settings
from rayflow.store.ciphers import Key
from rayflow.store.master_key import SETTING

_LONGEST_TEMP = 24
"""Ray puts sockets deep in its folder, and a socket's path has about a hundred bytes."""


class ClusterLostError(RayflowError):
    """The connection to Ray is gone. A new one may succeed."""


@dataclass(frozen=True, slots=True)
class Call:
    """Of `module:function`, one of rayflow's, with the unpacked snapshot, storage and these JSON values."""

    function: str
    store_id: str
    code: Code
    arguments: Mapping[str, Any]
    workdir: str | None = None
    """Its working folder, if this node has it. Otherwise that is the snapshot."""
    keys: tuple[Key, ...] = ()
    """For what is encrypted in storage, the newest first."""


class Cluster(Protocol):
    """See `driver.Driver`."""

    def is_standing(self) -> bool: ...

    def attend(self, run_ids: Mapping[str, Variables], holder: str | None, serves_queue: bool) -> None: ...

    def changes_to(self, environ: Mapping[str, str]) -> Variables: ...

    def nodes(self) -> list[dict[str, Any]]: ...

    def start_call(self, call: Call) -> int: ...

    def end_call(self, number: int, give_up: bool) -> str | None: ...

    def close(self) -> None: ...


def call(cluster: Cluster, call: Call, seconds: float) -> Any:
    """Makes it in a worker. It asks and asks again, since a wait would hold up all else that needs Ray."""
    number, began = cluster.start_call(call), time.monotonic()
    while (text := cluster.end_call(number, (waited := time.monotonic() - began) > seconds)) is None:
        if waited > seconds:
            raise InputError(
                f"the code was not read within {seconds:g} s; does its import do the job's work?"
            )
        time.sleep(min(0.002 + waited / 20, 0.2))
    if "error" in (answer := json.loads(text)):
        raise InputError(answer["error"])
    return answer["value"]


def has_own_ray() -> bool:
    return (ray := sys.modules.get("ray")) is not None and bool(ray.is_initialized())


def is_jobs_api(address: str | None) -> bool:
    return bool(address and address.startswith(("http://", "https://")))


def connect(settings: Settings) -> Cluster:
    """The caller's Ray if it has one; else the cluster in the settings, or a private one."""
    if has_own_ray():
        from rayflow.driver.ray_driver import Driver

        return Driver(settings)
    if (address := settings.ray_address) and not re.fullmatch(r"auto|local|[^/\s]+:\d{1,5}", address):
        # Ray Client (ray://) would put the runner on a node that may not reach this host's store.
        raise InputError(
            f"cannot join a Ray cluster at {address}. On one of its nodes, write HOST:6379 or auto. "
            "From elsewhere, runs are sent to http://HOST:8265, and a gateway cannot serve"
        )
    return Hosted(settings)


class Hosted:
    """A `Driver` in a process of its own: see `host.py`."""

    def __init__(self, settings: Settings) -> None:
        self._is_standing = settings.ray_address not in (None, "local")
        short = None if len(tempfile.gettempdir()) <= _LONGEST_TEMP else "/tmp"
        self._folder = Path(tempfile.mkdtemp(prefix="rayflow-", dir=short))
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 (lives as long as the process)
        self._environ = dict(os.environ)
        self._pipe, theirs = Pipe()
        address = settings.ray_address if self._is_standing else ""
        arguments = [theirs.fileno(), self._folder, address, settings.cpus or 0]
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "rayflow.driver.process", *map(str, arguments)],
                cwd=self._folder,  # Ray puts its driver's folder on every worker's import path.
                env=_environment(),
                stdin=subprocess.PIPE,
                stdout=self._errors,
                stderr=self._errors,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C is for rayflow to handle.
            )
        self._pipe.send(settings)
        self._is_ready = False
        self._turn = threading.Lock()

    def is_standing(self) -> bool:
        return self._is_standing

    def attend(self, run_ids: Mapping[str, Variables], holder: str | None, serves_queue: bool) -> None:
        self._call("attend", run_ids, holder, serves_queue)

    def changes_to(self, environ: Mapping[str, str]) -> Variables:
        """A private Ray's workers have this process's environment as it was when that Ray started."""
        changed = () if self._is_standing else environ.items() ^ self._environ.items()
        return {name: environ.get(name) for name, _ in changed}

    def nodes(self) -> list[dict[str, Any]]:
        return list(self._call("nodes"))

    def start_call(self, call: Call) -> int:
        return int(self._call("start_call", call))

    def end_call(self, number: int, give_up: bool) -> str | None:
        text: str | None = self._call("end_call", number, give_up)
        return text

    def close(self) -> None:
        if self._is_standing and self._is_ready:
            with suppress(RayflowError):
                self._call("close")
        assert self._process.stdin
        with suppress(OSError, ValueError), self._process.stdin as lifeline:
            lifeline.write(b".")
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(10)
        if self._process.returncode != 0:  # It was killed, or hangs, and has not cleared up.
            with suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
            shutil.rmtree(self._folder, ignore_errors=True)

    def _call(self, method: str, *args: Any) -> Any:
        with self._turn:
            try:
                if not self._is_ready:
                    self._answer()
                    self._is_ready = True
                self._pipe.send((method, args))
                return self._answer()
            except (EOFError, OSError):
                self._errors.seek(0)
                last_words = self._errors.read().decode(errors="replace").strip()[-1500:]
                what = "the connection to Ray was lost" if self._is_ready else "Ray did not start"
                raise ClusterLostError(f"{what}:\n{last_words}" if last_words else what) from None

    def _answer(self) -> Any:
        if isinstance(answer := self._pipe.recv(), RayflowError):
            raise answer
        return answer


def _environment() -> dict[str, str]:
    """With an import path that means the same from another folder, and leads to this rayflow."""
    paths = [os.path.abspath(each) for each in os.environ.get("PYTHONPATH", "").split(os.pathsep) if each]  # noqa: PTH100
    if (home := Path(__file__).parents[2]).name not in ("site-packages", "dist-packages"):
        paths.append(str(home))
    own = {name: value for name, value in os.environ.items() if name != SETTING}  # The runner is sent it.
    return {**own, "PYTHONPATH": os.pathsep.join(paths)} if paths else own
