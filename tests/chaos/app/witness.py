"""What the jobs write down outside rayflow, for the audit."""

import fcntl
import time
from contextlib import contextmanager, suppress
from pathlib import Path


def note(folder, name, *lines):
    with Path(folder, name).open("ab", buffering=0) as file:  # One write, so that no other comes between.
        file.write("".join(f"{line}\n" for line in lines).encode())


def execute(folder, who, *works):
    """Returns the time that it has noted for them."""
    began = str(time.time_ns())
    note(folder, "executions", *(f"{who} {work} {began}" for work in works))
    return began


@contextmanager
def slot_of_pool(folder, who):
    """Each of the pool's two slots is a lock, which a process that dies gives up."""
    # More than once round, since the other holder can move from one lock to the other between two tries.
    for number in (0, 1) * 3:
        with (folder / f"locks/slot-{number}").open("w") as file, suppress(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            yield
            return
    note(folder, "too-many", who)
    yield
