"""What a property test runs with: the same examples each time, and a cap on what each may cost."""

import os
import signal
import time
from contextlib import contextmanager

import psutil
import pytest
from hypothesis import HealthCheck, settings

from tests.support.memory import peak_growth

CPU_SECONDS = 10
BYTES = 256 * 2**20


def seeded(examples):
    """With no deadline, which counts the time that a busy machine gives to others. `capped` stands for it.

    For a longer search, PROPERTY_EFFORT multiplies the examples.
    """
    return settings(
        max_examples=examples * int(os.environ.get("PROPERTY_EFFORT", "1")),
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


@contextmanager
def capped(*others):
    """Caps this thread and the processes with these ids. Below `given`, it caps each example."""

    def spent():
        return time.thread_time() + sum(sum(psutil.Process(pid).cpu_times()[:2]) for pid in others)

    def check(*_):
        if spent() - before >= CPU_SECONDS:
            pytest.fail(f"it took over {CPU_SECONDS} seconds of CPU")

    before = spent()
    # The timer ends a search that would go on for hours. pytest-timeout has the other one, SIGALRM.
    handler = signal.signal(signal.SIGVTALRM, check)
    signal.setitimer(signal.ITIMER_VIRTUAL, 1, 1)
    try:
        with peak_growth(*others) as grown:
            yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, handler)
    check()
    assert max(grown.values()) < BYTES
