"""`schedules`, `backfill`, `change`, `ignore` and `ready`, and the slot flags of `rerun` and `kill`."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

import typer

from rayflow.cli.options import CommonOptions, Limit, NoCache, option
from rayflow.cli.output import brief
from rayflow.cli.running import follow, print_status
from rayflow.model.errors import InputError

_TIMES_SHOWN = 50

ScheduleName = Annotated[
    str, typer.Argument(metavar="NAME", help="A deployed app's name, or a schedule's id.")
]


_option = partial(option, rich_help_panel="Coordinators and bundles")


@dataclass(frozen=True)
class SlotFlags:
    slots: Annotated[str | None, _option("LIST", "By number, such as 1,3-4.")] = None
    dates: Annotated[str | None, _option("LIST", "By nominal time or day, such as A::B,C.")] = None

    def __post_init__(self) -> None:
        if "" in (self.slots, self.dates):  # As from a script's unset variable. It must not mean all of them.
            raise InputError(f"the list after {'--slots' if self.slots == '' else '--dates'} is empty")

    def __bool__(self) -> bool:
        return bool(self.slots or self.dates)


@dataclass(frozen=True)
class RerunFlags:
    refresh: Annotated[bool, _option(None, "Redoes coord:latest and coord:future.", "--refresh")] = False
    cleanup: Annotated[bool, _option(None, "First deletes the slots' outputs.", "--cleanup")] = False
    coordinator: Annotated[list[str] | None, _option("NAME", "Only this one of a bundle.")] = None

    def __bool__(self) -> bool:
        return bool(self.refresh or self.cleanup or self.coordinator)


def schedules(common: CommonOptions, limit: Limit = 50) -> None:
    """Lists schedules, newest first, with their next times."""
    with common.client() as client:
        views = client.schedules(limit=limit)
    rows = (
        {
            "ID": view["id"],
            "STATUS": view["status"],
            "NEXT": view["next_time"] or "",
            "FREQUENCY": brief(view["schedule"]["frequency"], 40) if view["schedule"] else "",
            "NAME": brief(view["app"] or view["name"], 60),
        }
        for view in views
    )
    common.print_table(views, rows, "No schedules.")


def backfill(
    name: ScheduleName,
    start: Annotated[str, option("TIME", "The first time.", "--from")],
    end: Annotated[str, option("TIME", "The last time, or the last whole day.", "--to")],
    common: CommonOptions,
    which: Annotated[str, option("KIND", "missing, failed or all.")] = "missing",
    preview: Annotated[bool, option(None, "Lists the times, and starts nothing.", "--preview")] = False,
    no_cache: NoCache = False,
) -> None:
    """Runs past slots of a schedule, and in turn whatever their data starts."""
    with common.client() as client:
        schedule_id = client.resolve_schedule(name)
        view = client.backfill(schedule_id, start, end, which, preview=preview, no_cache=no_cache)
        if client.is_driving(schedule_id):
            follow(client, schedule_id, common)
    lines = _listed(
        f"Slots of {schedule_id} that {'would run' if preview else 'are queued'}", view["times"], preview
    )
    if which == "missing" and not view["times"]:
        lines.append("`--which all` also takes the times that have run already.")
    for each in view["downstream"]:
        when = ", once it is resumed" if each["is_suspended"] else ""
        lines += _listed(
            f"Runs of {brief(each['name'], 60)} that follow from them{when}", each["times"], preview
        )
    for stale in view["stale"]:
        lines += _listed(f"Runs of {brief(stale['name'], 60)} that are left stale", stale["times"], preview)
        lines.append(f"  Afterwards, rerun them with: {stale['command']}")
    common.print(view, *lines)


def _listed(heading: str, times: list[str], in_full: bool) -> list[str]:
    lines = [f"  {time}" for time in times]
    if not in_full and len(times) > _TIMES_SHOWN:
        lines[_TIMES_SHOWN:] = [f"  and {len(times) - _TIMES_SHOWN:,} more"]
    return [f"{heading}: {len(times):,}", *lines]


def change(
    name: ScheduleName,
    common: CommonOptions,
    end: Annotated[str | None, option("TIME", "The new end, exclusive.")] = None,
    concurrency: Annotated[int | None, option("N", "Runs at once; -1 is no limit.")] = None,
    pause_at: Annotated[str | None, option("TIME", "Makes no slot from this time.")] = None,
    unpause: Annotated[bool, option(None, "Lifts the pause.", "--unpause")] = False,
) -> None:
    """Changes a live schedule's end or concurrency, or pauses it."""
    if unpause and pause_at:
        raise InputError("give --pause-at or --unpause, not both")
    given = {"endtime": end, "concurrency": concurrency, "pausetime": "" if unpause else pause_at}
    with common.client() as client:
        schedule_id = client.resolve_schedule(name)
        client.change_schedule(schedule_id, ";".join(f"{k}={v}" for k, v in given.items() if v is not None))
        print_status(client, schedule_id, common)


def ignore(name: ScheduleName, common: CommonOptions, chosen: SlotFlags) -> None:
    """Stops slots that went wrong from counting against their coordinator."""
    with common.client() as client:
        schedule_id = client.resolve_schedule(name)
        client.ignore_slots(schedule_id, numbers=chosen.slots, dates=chosen.dates)
        print_status(client, schedule_id, common)


def ready(paths: Annotated[list[str], typer.Argument(metavar="URI...")], common: CommonOptions) -> None:
    """Says that data is ready, so that whatever waits for it or runs on it looks now."""
    with common.client() as client:
        client.path_ready(paths)
    common.print({"paths": paths})
