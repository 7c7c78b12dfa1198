"""The schedule that command-line flags give, alone or on top of a workflow's own."""

from collections.abc import Iterable
from typing import Any

from rayflow.authoring.datasets import Dataset, Instances
from rayflow.authoring.schedules import Cron, Every, FixedDelay, Once, Timing, build_schedule
from rayflow.model.errors import InputError
from rayflow.model.schedule import Schedule

_OF_ANY_TIMETABLE = (
    *("tz", "concurrency", "data_offset", "wait_timeout"),
    *("alert", "should_start", "should_end", "max_duration"),
)


def schedule_from_flags(
    own: Timing | None = None,
    wait_for: Iterable[Instances | Dataset] = (),
    /,
    *,
    cron: str | None = None,
    every: str | None = None,
    fixed_delay: str | None = None,
    at: str | None = None,
    **options: Any,
) -> Schedule | None:
    """`options` are `Timing`'s. What they leave unsaid stays as a workflow's `own` schedule has it."""
    options = {name: value for name, value in options.items() if value is not None}
    kept = {name: getattr(own, name) for name in _OF_ANY_TIMETABLE if own}
    pairs = ((Cron, cron), (Every, every), (FixedDelay, fixed_delay), (Once, at))
    given = [kind(value, **(kept | options)) for kind, value in pairs if value is not None]
    flags = "--cron, --every, --fixed-delay or --at"
    if len(given) > 1:
        raise InputError(f"give only one of {flags}")
    if given or own:
        schedule = build_schedule(given[0] if given else own and own._with(**options), wait_for)
        assert schedule
        # Not refused on import, because a deployed workflow's code is imported again for each of its runs.
        schedule.check_unambiguous()
        if schedule.timeout is not None and not (schedule.inputs or schedule.on_data):
            raise InputError("wait_timeout limits the wait for data, and there is no wait_for; remove it")
        return schedule
    for name in (each for each in options if each not in ("concurrency", "alert")):
        raise InputError(f"--{name.replace('_', '-')} needs one of {flags}")
    if not options:
        return None
    # What is only triggered has no limit unless it is given one.
    return build_schedule(Timing(concurrency=options.get("concurrency"), alert=options.get("alert", ())))
