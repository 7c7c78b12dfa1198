"""Which instances one run of a workflow produces."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime
from typing import Any

from rayflow.authoring.nominal import Nominal
from rayflow.model.clock import TICK, Unit, add, from_wall, zone
from rayflow.model.dataset import Instance, Selection
from rayflow.model.errors import InputError


def instances_of_run(
    outputs: Sequence[Selection], nominal_time: datetime, tz: str, given: Mapping[str, tuple[Nominal, Any]]
) -> tuple[Instance, ...]:
    """`given` has the default and the value of each parameter that would have come from the nominal time.

    `-D day=2026-01-05` makes a run write that day. Its flag must go there, and not mark yesterday as done.
    """

    def at(time: datetime) -> tuple[Instance, ...]:
        return tuple(dict.fromkeys(instance for each in outputs for instance in each.at(time)))

    usual = at(nominal_time)
    meant = {at(time): name for name, time in _times_meant(usual, nominal_time, tz, given)}
    if len(meant) > 1:
        names = " and ".join(meant.values())
        raise InputError(f"{names} disagree on which instances the run produces; give --nominal-time instead")
    return next(iter(meant), usual)


def _times_meant(
    usual: Sequence[Instance], nominal_time: datetime, tz: str, given: Mapping[str, tuple[Nominal, Any]]
) -> Iterator[tuple[str, datetime]]:
    """The nominal time that would give each value by default, for the parameters that name an instance."""
    clock = zone(tz)
    spans = [
        (each.time.astimezone(clock).date(), (each.end - TICK).astimezone(clock).date()) for each in usual
    ]
    for name, (default, value) in given.items():
        if default.days is None:
            if isinstance(value, datetime):
                yield name, value if value.tzinfo else from_wall(value, clock)
        elif day := _as_date(value):
            usual_day = default.at(nominal_time.astimezone(clock))
            if any(first <= usual_day <= last for first, last in spans):
                yield name, add(nominal_time, (day - usual_day).days, Unit.DAY, clock)


def _as_date(value: Any) -> date | None:
    """A parameter with no annotation gets the text that was typed."""
    try:
        return date.fromisoformat(str(value)[:10]) if isinstance(value, date | str) else None
    except ValueError:
        return None
