"""The process in which rayflow is a Ray driver, so that a command, a script or a gateway need not be one.

Ray takes over a process's signals, logging and exit, cannot be restarted in it cleanly, and leaves agents
behind after a `kill -9`. This process takes all that on, and ends whatever it started when its parent goes.
"""

import ctypes
import os
import select
import shutil
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NoReturn

import psutil

from rayflow.cluster import embedded, standing
from rayflow.model.errors import RayflowError
from rayflow.model.run import SHARED_VARIABLE

_PR_SET_CHILD_SUBREAPER = 36


def main(descriptor: int, folder: Path, address: str, cpus: int | None) -> NoReturn:
    if sys.platform == "linux":  # Orphans become this process's children, so that they can be found.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    threading.Thread(target=_exit_with_parent, args=[os.getppid(), folder], daemon=True).start()
    try:
        _serve(Connection(descriptor), folder, address, cpus)
    except EOFError:
        pass
    except BaseException:
        sys.excepthook(*sys.exc_info())
    _tear_down(folder)


def _serve(parent: Connection, folder: Path, address: str, cpus: int | None) -> None:
    # Under `uv run`, Ray would upload the working folder and build a second environment.
    os.environ["RAY_ENABLE_UV_RUN_RUNTIME_ENV"] = "0"
    if not address:
        embedded.prepare_environment()
        embedded.start(folder, cpus)
    else:
        standing.prepare_environment()
    from rayflow.driver import ray_driver  # Imports Ray, so the environment must be prepared first.

    settings = parent.recv()
    try:
        if address:
            standing.join(address)
            threading.Thread(target=_exit_with_node, args=[folder], daemon=True).start()
    except RayflowError as error:
        return parent.send(error)
    signal.signal(signal.SIGTERM, lambda *_: _tear_down(folder))
    driver = ray_driver.Driver(settings)
    parent.send(None)
    while True:
        try:
            parent.send(driver.handle(parent.recv()))
        except RayflowError as error:
            parent.send(error)


def _exit_with_parent(parent: int, folder: Path) -> None:
    # A fork of the parent can keep the pipe open, so its id is watched as well.
    while os.getppid() == parent and not select.select([0], [], [], 0.5)[0]:
        pass
    _tear_down(folder)


def _exit_with_node(folder: Path) -> None:
    standing.wait_for_node_exit()
    print("this host's Ray node has ended", file=sys.stderr, flush=True)
    _tear_down(folder)


def _tear_down(folder: Path) -> NoReturn:
    """Kills every descendant and exits. Ray needs no orderly shutdown, since the state is in the store."""
    while alive := [each for each in _own_descendants() if _is_running(each)]:
        for process in alive:
            with suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(alive, timeout=0.05)
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)


def _own_descendants() -> Iterator[psutil.Process]:
    """Not the Hive engine, which an action of this Ray's may have started and another's may be using."""
    for child in psutil.Process().children():
        with suppress(psutil.Error, OSError):
            if SHARED_VARIABLE in child.environ():
                continue
        yield child
        with suppress(psutil.Error):
            yield from child.children(recursive=True)


def _is_running(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]), sys.argv[3], int(sys.argv[4]) or None)
