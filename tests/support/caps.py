"""What a property test runs with: the same examples each time, and a cap on what each may cost."""

import os
import time
from contextlib import contextmanager

import psutil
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

    before = spent()
    with peak_growth(*others) as grown:
        yield
    assert spent() - before < CPU_SECONDS
    assert max(grown.values()) < BYTES
