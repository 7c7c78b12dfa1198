"""The peak memory of the processes that a benchmark's runs use. Linux only."""

import os
import re
import threading
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import psutil


def _own_and_rays():
    for process in [psutil.Process(), *psutil.Process().children(recursive=True)]:
        with suppress(psutil.Error):
            name = " ".join(process.cmdline())[:40].strip()
            if name.startswith("ray::") or process.pid == os.getpid():
                yield process.pid, name


@contextmanager
def peak_memory():
    """The largest resident size of any one worker or runner, or of this process.

    It is the kernel's own high-water mark, so a peak between two samples counts too.
    """
    peak, done = SimpleNamespace(size=0, name=""), threading.Event()

    def sample():
        for pid, name in _own_and_rays():
            with suppress(OSError):
                found = re.search(r"VmHWM:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text())
                if found and (size := int(found[1]) * 1024) > peak.size:
                    peak.size, peak.name = size, name

    def keep_sampling():
        while not done.wait(0.1):
            sample()

    for pid, _ in _own_and_rays():
        with suppress(OSError):
            Path(f"/proc/{pid}/clear_refs").write_text("5")
    (thread := threading.Thread(target=keep_sampling)).start()
    try:
        yield peak
    finally:
        done.set()
        thread.join()
        sample()
