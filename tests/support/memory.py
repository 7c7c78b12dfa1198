"""How far the memory of some processes rises. Linux only."""

import os
import re
from contextlib import contextmanager, suppress
from pathlib import Path


def _status(pid, field):
    if found := re.search(rf"{field}:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text()):
        return int(found[1]) * 1024
    raise ProcessLookupError(pid)  # A zombie has no memory.


@contextmanager
def peak_growth(*others):
    """Bytes by process id, this one's too. It is the kernel's own high-water mark, so no peak is missed.

    A process that has ended is left out.
    """
    before, grown = {}, {}
    for pid in (os.getpid(), *others):
        with suppress(FileNotFoundError, ProcessLookupError):
            Path(f"/proc/{pid}/clear_refs").write_text("5")
            before[pid] = _status(pid, "VmRSS")
    yield grown
    for pid, size in before.items():
        with suppress(FileNotFoundError, ProcessLookupError):
            grown[pid] = _status(pid, "VmHWM") - size
