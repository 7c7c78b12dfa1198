"""How an action is run: its retries, its timeout, and what it needs of a node."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from rayflow.model.pool import Pool

_LONGEST_RETRY_DELAY = 7 * 86400.0


@dataclass(frozen=True, slots=True)
class Retry:
    times: int = 0
    delay: float = 0.0
    backoff: float = 1.0

    def wait(self, spent: int) -> float:
        """Seconds before the next attempt, when `spent` retries have been used already."""
        return min(self.delay * self.backoff ** min(spent, 64), max(self.delay, _LONGEST_RETRY_DELAY))


@dataclass(frozen=True, slots=True)
class Placement:
    """What a task needs of a node. Tasks that need no CPU share a limited number of slots per node."""

    cpus: float = 0.0
    gpus: float = 0.0
    memory: int = 0
    resources: Mapping[str, float] = field(default_factory=dict)
    group: str | None = None


@dataclass(frozen=True, slots=True)
class Policy:
    """How an action is run, whatever it does. It is fixed when the run is submitted."""

    retry: Retry = Retry()
    timeout: float | None = None
    grace: float = 5.0
    """Seconds between asking an attempt to stop and forcing it."""
    placement: Placement = field(default_factory=Placement)
    pool: Pool | None = None
    runtime_env: Mapping[str, Any] = field(default_factory=dict)
    """Laid over the app's."""
