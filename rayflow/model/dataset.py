"""Data that arrives in periods, and what a schedule reads and writes of it."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from typing import Literal

from rayflow.model.clock import TICK, Grid, Period, Unit, from_wall, grid, in_zone, zone

URI_VARIABLES = ("YEAR", "MONTH", "DAY", "HOUR", "MINUTE")

_remembered = lru_cache(maxsize=32_768)
"""A schedule asks for the same instances of all its waiting slots each time that it is woken."""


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

    def current(self, moment: datetime, offset: int = 0) -> "Instance | None":
        """The instance `offset` periods from the newest at that moment. None before the first."""
        # In a local zone, the two moments that share a time when the clocks go back are equal.
        return self._current(moment.astimezone(UTC), offset)

    @_remembered
    def _current(self, moment: datetime, offset: int) -> "Instance | None":
        index = self.grid.index(moment)
        if self.period.unit is not Unit.SECOND:
            # When the clocks go back, cron fires at the first of two equal times, and a grid at the last.
            following, tz = self.grid.first_from(moment + TICK), zone(self.zone)
            if following and in_zone(following, tz) <= in_zone(moment, tz):  # By their local times.
                index += 1
        return Instance(self, self.grid.at(index + offset)) if self.has(min(index, index + offset)) else None

    def labelled(self, label: str, near: datetime) -> "Instance | None":
        """The instance with that `Instance.label`. Of several that share a path, the one at `near`."""
        if (nearest := self.current(near)) and nearest.label == label:
            return nearest
        try:
            values = dict(zip(self.variables, map(int, label.split("-")), strict=True))
            day = (values["YEAR"], values.get("MONTH", 1), values.get("DAY", 1))
            wall = datetime(*day, values.get("HOUR", 0), values.get("MINUTE", 0))  # noqa: DTZ001
            time = self.grid.first_from(from_wall(wall, zone(self.uri_zone)))
        except (KeyError, ValueError, OverflowError):
            return None
        return found if time and (found := self.current(time)) and found.label == label else None

    @property
    def variables(self) -> list[str]:
        return [name for name in URI_VARIABLES if f"${{{name}}}" in self.uri]


@dataclass(frozen=True, slots=True)
class Instance:
    """One period of a dataset whose URI is absolute, and has no EL but the five variables."""

    dataset: Dataset
    time: datetime

    @property
    def values(self) -> dict[str, str]:
        """Those of the variables that the URI has, the year first."""
        local = self.time.astimezone(zone(self.dataset.uri_zone))
        every = dict(zip(URI_VARIABLES, f"{local:%Y %m %d %H %M}".split(), strict=True))
        return {name: every[name] for name in self.dataset.variables}

    @property
    @_remembered
    def label(self) -> str:
        """Such as `2026-01-05`. Apps that disagree on its time agree on this, as they do on its path."""
        return "-".join(self.values.values())

    @property
    @_remembered
    def uri(self) -> str:
        values = self.values
        return re.sub(r"\$\{(\w+)\}", lambda found: values.get(found[1], found[0]), self.dataset.uri)

    @property
    def flag(self) -> str:
        return self.dataset.flag(self.uri)

    @property
    def end(self) -> datetime:
        """The time of the next instance."""
        return self.dataset.grid.at(self.dataset.grid.index(self.time) + 1)


@dataclass(frozen=True, slots=True)
class InstanceVersion:
    """One time that an instance was completed."""

    dataset: str
    """The key of its dataset. See `store/datasets.py`."""
    label: str
    number: int
    """From 1, for each instance."""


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

    @property
    def offsets(self) -> range:
        """Its instances, counted from the current one. Only for what Python's `Dataset.current` has made."""
        ends = [int(each.removeprefix("${coord:current(").removesuffix(")}")) for each in self.instances]
        return range(ends[0], ends[-1] + 1)

    def at(self, nominal_time: datetime) -> list[Instance]:
        """The instances that `offsets` name, oldest first."""
        return list(filter(None, (self.dataset.current(nominal_time, each) for each in self.offsets)))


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
