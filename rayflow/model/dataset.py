"""Data that arrives in periods, and what a schedule reads and writes of it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from rayflow.model.clock import Grid, Period, from_wall, grid, zone


@dataclass(frozen=True, slots=True)
class Dataset:
    name: str
    uri: str
    """An EL template over YEAR, MONTH, DAY, HOUR and MINUTE."""
    period: Period
    initial: datetime | None
    """The first instance. With None, instances go back for ever, on the round times of the zone."""
    zone: str = "UTC"
    uri_zone: str = "UTC"
    """The clock that fills in the template. Oozie's is the processing zone, whatever the dataset's zone."""
    done_flag: str = "_SUCCESS"
    """The file that marks an instance as complete. If empty, the path only has to exist."""

    @property
    def grid(self) -> Grid:
        # A Monday and a New Year's Day, so that weeks, quarters and years begin where people expect.
        origin = self.initial or from_wall(datetime(2001, 1, 1), zone(self.zone))  # noqa: DTZ001
        return grid(origin, self.period, self.zone)

    def has(self, index: int) -> bool:
        return index >= 0 or self.initial is None

    def flag(self, uri: str) -> str:
        """The path whose existence says that the instance at `uri` is complete."""
        return f"{uri.rstrip('/')}/{self.done_flag}" if self.done_flag else uri


@dataclass(frozen=True, slots=True)
class Selection:
    """Some instances of a dataset, relative to a nominal time: Oozie's data-in and data-out."""

    name: str
    dataset: Dataset
    instances: tuple[str, ...]
    """EL, such as `${coord:current(-1)}`."""
    is_range: bool = False
    """Whether `instances` are the two ends of a range."""
    cleanup: bool = True
    """Whether a rerun that is asked to delete its outputs deletes this one."""


@dataclass(frozen=True, slots=True)
class Enough:
    """A condition that one input's instances exist. With several inputs, any may supply each instance."""

    inputs: tuple[str, ...]
    name: str | None = None
    at_least: int | None = None
    """How many instances are needed. None means all."""
    patience: float = 0.0
    """Seconds to wait for all instances before accepting `at_least`, or trying the rest of an `or`."""
    type: Literal["enough"] = "enough"


@dataclass(frozen=True, slots=True)
class Junction:
    type: Literal["and", "or"]
    parts: tuple["Enough | Junction", ...]
    name: str | None = None


Logic = Enough | Junction
"""Oozie's input-logic: which inputs suffice."""
