"""An owner's process on this machine, known by its pid and its start, since a pid can be reused.

It is imported where it is used: psutil takes a while to load, and a store at rest has no owner.
"""

from contextlib import suppress

import psutil


def own_start() -> float:
    return _start_of(psutil.Process())


def is_alive(pid: int, start: float) -> bool:
    return _find(pid, start) is not None


def kill(pid: int, start: float) -> None:
    if process := _find(pid, start):
        with suppress(psutil.Error):
            process.kill()


def _find(pid: int, start: float) -> psutil.Process | None:
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        if abs(_start_of(process) - start) < 1.5 and process.status() != psutil.STATUS_ZOMBIE:
            return process
    return None


def _start_of(process: psutil.Process) -> float:
    """In seconds after boot, which setting the clock does not change."""
    return process.create_time() - psutil.boot_time()
