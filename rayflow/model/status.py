"""Statuses, in Oozie's words."""

from enum import StrEnum


class RunStatus(StrEnum):
    PREP = "PREP"
    RUNNING = "RUNNING"
    SUSPENDED = "SUSPENDED"
    SUCCEEDED = "SUCCEEDED"
    KILLED = "KILLED"
    FAILED = "FAILED"
    # Coordinators and bundles only.
    PAUSED = "PAUSED"
    DONEWITHERROR = "DONEWITHERROR"

    @property
    def ended(self) -> bool:
        return self in (self.SUCCEEDED, self.KILLED, self.FAILED, self.DONEWITHERROR)


class ActionStatus(StrEnum):
    PREP = "PREP"
    """Reached, and waiting for its first or next attempt."""
    RUNNING = "RUNNING"
    OK = "OK"
    ERROR = "ERROR"
    """It went wrong, and the error transition was taken."""
    KILLED = "KILLED"
    FAILED = "FAILED"
    """It could not be run at all. No transition is taken and the run fails."""

    @property
    def ended(self) -> bool:
        return self not in (self.PREP, self.RUNNING)


class SubtaskStatus(StrEnum):
    PENDING = "PENDING"
    RUNNING = "RUNNING"
    SUCCEEDED = "SUCCEEDED"
    FAILED = "FAILED"
    KILLED = "KILLED"
