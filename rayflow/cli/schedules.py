"""`schedules`, `backfill`, `change`, `ignore` and `ready`, and what `plan`, `rerun` and `kill` do for one."""

import sys
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rayflow.cli.common import Shared, print_json
from rayflow.cli.running import follow
from rayflow.model.errors import InputError
from rayflow.model.secret_detection import secrets_of
from rayflow.model.secret_masking import Masker

if TYPE_CHECKING:
    from rayflow.client.protocol import Client
    from rayflow.oozie.apps import App

_PANEL = "Coordinators and bundles"
_TIMES_SHOWN = 50

ScheduleName = Annotated[
    str, typer.Argument(metavar="NAME", help="A deployed app's name, or a schedule's id.")
]


def _option(text: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel=_PANEL)


@dataclass(frozen=True)
class SlotFlags:
    slots: Annotated[str | None, _option("By number, such as 1,3-4.", metavar="LIST")] = None
    dates: Annotated[str | None, _option("By nominal time or day, such as A::B,C.", metavar="LIST")] = None

    def __post_init__(self) -> None:
        if "" in (self.slots, self.dates):  # As from a script's unset variable. It must not mean all of them.
            raise InputError(f"the list after {'--slots' if self.slots == '' else '--dates'} is empty")

    def __bool__(self) -> bool:
        return bool(self.slots or self.dates)


@dataclass(frozen=True)
class RerunFlags:
    refresh: Annotated[bool, _option("Resolves coord:latest and coord:future anew.", "--refresh")] = False
    cleanup: Annotated[bool, _option("First deletes the slots' outputs.", "--cleanup")] = False
    coordinator: Annotated[list[str] | None, _option("Only this one of a bundle.", metavar="NAME")] = None

    def __bool__(self) -> bool:
        return bool(self.refresh or self.cleanup or self.coordinator)


def listing(
    shared: Shared, limit: Annotated[int, typer.Option(min=1, max=100_000, metavar="N")] = 50
) -> None:
    """Lists schedules, newest first, with their next times."""
    from rayflow.cli.display import brief, console, status_text, table_of

    with shared.client() as client:
        views = client.schedules(limit=limit)
    rows = (
        (
            view["id"],
            status_text(view["status"]),
            view["next_time"] or "",
            brief(view["schedule"]["frequency"], 40) if view["schedule"] else "",
            brief(view["app"] or view["name"], 60),
        )
        for view in views
    )
    table = table_of(("ID", "STATUS", "NEXT", "FREQUENCY", "NAME"), rows)
    print_json(views) if shared.json else console().print(table if views else "No schedules.")


def backfill(
    name: ScheduleName,
    start: Annotated[str, typer.Option("--from", metavar="TIME", help="The first time.")],
    end: Annotated[str, typer.Option("--to", metavar="TIME", help="The last time, or the last whole day.")],
    shared: Shared,
    which: Annotated[str, typer.Option(metavar="KIND", help="missing, failed or all.")] = "missing",
    preview: Annotated[bool, typer.Option("--preview", help="Lists the times, and starts nothing.")] = False,
) -> None:
    """Runs past slots of a schedule, within its concurrency limit."""
    with shared.client() as client:
        schedule_id = client.resolve_schedule(name)
        times = client.backfill(schedule_id, start, end, which, preview=preview)
        if client.is_driving(schedule_id):
            follow(client, schedule_id, shared)
    if shared.json:
        print_json({"id": schedule_id, "preview": preview, "times": times})
        return
    print(f"Slots of {schedule_id} that {'would run' if preview else 'are queued'}: {len(times):,}")
    shown = times if preview else times[:_TIMES_SHOWN]
    for line in [*shown, *([f"and {len(times) - len(shown):,} more"] if len(times) > len(shown) else [])]:
        print(f"  {line}")


def change(
    name: ScheduleName,
    shared: Shared,
    end: Annotated[str | None, typer.Option(metavar="TIME", help="The new end, exclusive.")] = None,
    concurrency: Annotated[
        int | None, typer.Option(metavar="N", help="Runs at once; -1 is no limit.")
    ] = None,
    pause_at: Annotated[
        str | None, typer.Option(metavar="TIME", help="Makes no slot from this time.")
    ] = None,
    unpause: Annotated[bool, typer.Option("--unpause", help="Lifts the pause.")] = False,
) -> None:
    """Changes a live schedule's end or concurrency, or pauses it."""
    if unpause and pause_at:
        raise InputError("give --pause-at or --unpause, not both")
    given = {"endtime": end, "concurrency": concurrency, "pausetime": "" if unpause else pause_at}
    with shared.client() as client:
        schedule_id = client.resolve_schedule(name)
        client.change_schedule(schedule_id, ";".join(f"{k}={v}" for k, v in given.items() if v is not None))
        _report(client, schedule_id, shared)


def ignore(name: ScheduleName, shared: Shared, chosen: SlotFlags) -> None:
    """Stops slots that went wrong from counting against their coordinator."""
    with shared.client() as client:
        schedule_id = client.resolve_schedule(name)
        client.ignore_slots(schedule_id, numbers=chosen.slots, dates=chosen.dates)
        _report(client, schedule_id, shared)


def ready(paths: Annotated[list[str], typer.Argument(metavar="URI...")], shared: Shared) -> None:
    """Has the slots that wait for data at or under these paths look for it now."""
    with shared.client() as client:
        client.path_ready(paths)
    if shared.json:
        print_json({"paths": paths})


def plan_app(app: "App", staging: Path, shared: Shared, limit: int) -> None:
    """A bundle's slots are in order of time, and each names its coordinator."""
    from rayflow.cli.display import printable
    from rayflow.files.filesystem import Files
    from rayflow.oozie.coordinator.loading import files_of, load_bundle, load_coordinator, load_members
    from rayflow.oozie.coordinator.slots import plan

    files, actions = Files(shared.settings.mounts), []
    site_zone = shared.settings.site.processing_timezone
    if app.kind == "bundle":
        bundle, warnings = load_bundle(app)
        members, of_members = load_members(app, bundle, files, staging, site_zone)
        warnings += of_members
    else:
        coordinator, warnings = load_coordinator(app, files, site_zone)
        members = [(app, coordinator)]
    known = secrets_of([app.properties, *(coordinator for _, coordinator in members)])
    for warning in warnings:
        print(printable(Masker(known=known).text(f"warning: {warning}")), file=sys.stderr)
    for member, coordinator in members:
        exists = files_of(member.uri, coordinator.properties, files).exists
        named = {"coordinator": coordinator.name} if app.kind == "bundle" else {}
        slots = plan(coordinator, now=datetime.now(UTC), limit=limit, exists=exists)
        for slot in slots:
            masker = Masker(slot["properties"], known)
            paths = {
                side: {name: masker.value(uris) for name, uris in slot[side].items()}
                for side in ("inputs", "outputs")
            }
            actions.append({**named, **slot, **paths, "properties": masker.params()})
    show_plan(sorted(actions, key=lambda action: action["nominal_time"])[:limit], shared)


def show_plan(actions: list[dict[str, Any]], shared: Shared) -> None:
    from rayflow.cli.display import printable

    if shared.json:
        print_json({"actions": actions})
        return
    for action in actions:
        print(
            printable(
                f"{action['number']}  {action['nominal_time']}  {action.get('coordinator', '')}".strip()
            )
        )
        lines = [
            *(f"{name} ← {uri}" for name, uris in action["inputs"].items() for uri in uris),
            *(f"{name} → {uri}" for name, uris in action["outputs"].items() for uri in uris),
            *(f"{name} = {value}" for name, value in action["properties"].items()),
        ]
        for line in lines:
            print(f"     {printable(line)}")


def _report(client: "Client", schedule_id: str, shared: Shared) -> None:
    view = client.describe(schedule_id)
    print_json(view) if shared.json else print(schedule_id, view["status"])
