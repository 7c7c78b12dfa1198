"""How far the memory of some processes rises. Linux only."""

import os
import re
from contextlib import contextmanager
from pathlib import Path


def _status(pid, field):
    return int(re.search(rf"{field}:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text())[1]) * 1024


@contextmanager
def peak_growth(*others):
    """Bytes by process id, this one's too. It is the kernel's own high-water mark, so no peak is missed."""
    before, grown = {}, {}
    for pid in (os.getpid(), *others):
        Path(f"/proc/{pid}/clear_refs").write_text("5")
        before[pid] = _status(pid, "VmRSS")
    yield grown
    grown |= {pid: _status(pid, "VmHWM") - size for pid, size in before.items()}
