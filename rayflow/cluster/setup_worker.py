"""Starts a worker of the private Ray, for the script `start_worker.py`.

Ray's own script imports all of Ray to set a few variables, so a worker with a runtime environment takes half
as long again to start.

Every run has workers of its own, a burst of light actions needs many at once, and most of a worker's start is
imports. So on Linux they are forked from a server that has made those imports, and that never joins Ray or
runs users' code itself.
"""

import json
import os
import signal
import socket
import sys
from typing import Any

_CONTEXT = "--serialized-runtime-env-context="
_TEMP = "--temp-dir="
_NO_JOB = "ffffffff"
_SET_VARIABLE = "RAYFLOW_WORKERS"
"""As in `model/run.py`. Importing rayflow for it would double the time that this script takes."""


def main(arguments: list[str]) -> None:
    del sys.path[0]  # This script's folder, whose modules would hide others of their names.
    context = json.loads(_value(arguments, _CONTEXT) or "{}")
    variables = context.pop("env_vars", {})
    python = context.pop("py_executable", sys.executable)
    # Packages, a folder or a variable to expand: those are Ray's to set up.
    if python != sys.executable or any(context.values()) or any("$" in each for each in variables.values()):
        from rayflow.cluster.ray_internals import SETUP_WORKER_MODULE

        os.execv(sys.executable, [sys.executable, "-P", "-m", SETUP_WORKER_MODULE, *arguments])
    own = [each for each in arguments if not each.startswith((_CONTEXT, "--language="))]
    # A user's variable may be one that counts only as a process starts, such as LD_LIBRARY_PATH.
    is_plain = _SET_VARIABLE in variables and all(
        name.startswith((_SET_VARIABLE, "__RAY")) for name in variables
    )
    # Ray starts its first workers before there is a job, and a fork server belongs to one.
    is_plain |= not variables and os.environ.get("RAY_JOB_ID", _NO_JOB) != _NO_JOB
    if sys.platform == "linux" and is_plain and _ask_for_fork(own, variables):
        return
    os.execve(python, [python, *own], os.environ | variables)


def _value(arguments: list[str], flag: str) -> str:
    return next((each for each in arguments if each.startswith(flag)), "").removeprefix(flag)


def _ask_for_fork(arguments: list[str], variables: dict[str, str]) -> bool:
    """Asks the fork server for a worker, starting the server if need be. False if it has died."""
    # Only this user can enter Ray's folder. A worker belongs to one job, which Ray reads as it is imported.
    path = f"{_value(arguments, _TEMP)}/fork-{os.environ['RAY_RAYLET_PID']}-{os.environ['RAY_JOB_ID']}"
    with socket.socket(socket.AF_UNIX) as server:
        try:
            server.bind(path)
        except OSError:
            pass
        else:
            server.listen(128)
            if not os.fork():
                _run_worker(*_serve(server))
    try:
        with socket.socket(socket.AF_UNIX) as line:
            line.connect(path)
            line.sendall(json.dumps([arguments, variables]).encode() + b"\n")
            return bool(line.recv(1))
    except OSError:
        return False


def _serve(server: socket.socket) -> Any:
    """Returns only in a fork, with its request."""
    os.setsid()  # Ray kills the process group of a worker that has ended.
    _preload()
    earlier = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    server.settimeout(1)
    while os.path.exists(f"/proc/{os.environ['RAY_RAYLET_PID']}"):  # noqa: PTH110 (pathlib is slow to import)
        try:
            with (line := server.accept()[0]), line.makefile("rb") as file:
                request = json.loads(file.readline())
                if not os.fork():
                    server.close()
                    signal.signal(signal.SIGCHLD, earlier)
                    return request
                line.sendall(b".")
        except (OSError, ValueError):  # Nobody asked, or whoever did will start its worker the slow way.
            pass
    sys.exit()


def _preload() -> None:
    import gc

    # Ray sets this for each task, too late for NumPy here. A task with more CPUs gets no forked worker.
    is_set, os.environ["OMP_NUM_THREADS"] = "OMP_NUM_THREADS" in os.environ, os.getenv("OMP_NUM_THREADS", "1")
    from rayflow.cluster import worker_sets

    worker_sets.preload()
    if not is_set:
        del os.environ["OMP_NUM_THREADS"]
    gc.freeze()  # A collection in a fork would write to every page, and so copy it.


def _run_worker(arguments: list[str], variables: dict[str, str]) -> None:
    import runpy

    os.setpgid(0, 0)
    os.environ.update(variables)
    sys.argv = arguments
    runpy.run_path(arguments[0], run_name="__main__")
    sys.exit()
