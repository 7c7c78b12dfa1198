"""From an app to a schedule in the store, and from a new version of it to the same schedule."""

import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import sqlalchemy as sa

from rayflow.files.app import AppFiles
from rayflow.files.code import folder_contents
from rayflow.files.errors import FilesError
from rayflow.files.layer import Files
from rayflow.model.errors import ConflictError, DefinitionError, InputError, Problem
from rayflow.model.graph import Workflow
from rayflow.model.ids import JobKind
from rayflow.model.processing_zone import PROCESSING_ZONE
from rayflow.model.run import Code, RunSpec, Source
from rayflow.model.schedule import Coordinator, Schedule
from rayflow.model.slot import Progress
from rayflow.oozie.apps import App
from rayflow.oozie.coordinator import load_bundle, load_coordinator, load_members
from rayflow.schedules.transaction import CoordinatorTransaction, files_for, roll_up
from rayflow.store import commands, runs, schedules, snapshots
from rayflow.store.commands import Verb
from rayflow.store.schedules import ScheduleRow
from rayflow.store.storage import Storage


@dataclass(frozen=True, slots=True)
class ScheduleSpec:
    """A coordinator or a bundle that is read and pinned, and not yet started."""

    template: RunSpec
    definition: Coordinator | None
    """None for a bundle."""
    members: tuple["ScheduleSpec", ...] = ()
    kick_off: datetime | None = None
    warnings: tuple[Problem, ...] = ()

    @property
    def name(self) -> str:
        return self.template.workflow.name


def of_run(spec: RunSpec, schedule: Schedule, *, traced: bool = False) -> ScheduleSpec:
    """Each slot runs `spec` at its own time. With `traced`, it first goes to the timekeeper's `prepare`."""
    properties = {name: value for name, value in spec.params.items() if isinstance(value, str)}
    return ScheduleSpec(spec, Coordinator(spec.workflow.name, schedule, properties, traced=traced))


def read_app(
    storage: Storage,
    app: App,
    mounts: Mapping[str, str],
    source: Source | None = None,
    *,
    without: tuple[Path, ...] = (),
    workdir: str | None = None,
    upload: tuple[Path, Code] | None = None,
    site_zone: str = "UTC",
) -> ScheduleSpec:
    """A coordinator.xml or a bundle.xml. The folders in `without` are left out of its snapshot.

    `upload` is the snapshot that it lies in already, and the folder that this is unpacked to.
    """

    def pin(each: App, outer: tuple[Path, Code] | None) -> tuple[Path, Code]:
        """Also gives the folder that the snapshot's root stands for."""
        if outer and (folder := each.folder.resolve()).is_relative_to(root := outer[0].resolve()):
            return outer[0], replace(outer[1], folder="/".join(folder.relative_to(root).parts))
        contents = folder_contents(each.folder, without=without)
        return each.folder, Code(snapshots.save(storage, contents), each.uri)

    def template(name: str, properties: Mapping[str, str], code: Code) -> RunSpec:
        now = datetime.now(UTC).replace(microsecond=0)
        return RunSpec(Workflow(name, "", {}), properties, code, now, now, mounts, source, workdir)

    files = Files(mounts)
    if app.kind == "coordinator":
        definition, warnings = load_coordinator(app, files, site_zone)
        root, code = pin(app, upload)
        spec = template(definition.name, definition.properties, code)
        return ScheduleSpec(
            spec, definition, warnings=(*warnings, *_check_workflow(app, spec, definition, root))
        )
    bundle, warnings = load_bundle(app)
    with tempfile.TemporaryDirectory() as staging:
        loaded, doubts = load_members(app, bundle, files, Path(staging), site_zone)
        shared, members = pin(app, upload), []
        for child, definition in loaded:
            root, code = pin(child, shared)
            spec = replace(template(definition.name, definition.properties, code), source=None)
            members.append(ScheduleSpec(spec, definition))
            doubts += _check_workflow(child, spec, definition, root)
    spec = template(bundle.name, app.properties, shared[1])
    return ScheduleSpec(spec, None, tuple(members), bundle.kick_off, (*warnings, *doubts))


def _check_workflow(app: App, template: RunSpec, definition: Coordinator, root: Path) -> list[Problem]:
    """A workflow may be put in place later, but a store that cannot be reached would fail every slot."""
    files = AppFiles(root, template.code, files_for(definition, template))
    try:
        if files.exists(definition.app_path):
            return []
    except FilesError as error:
        raise DefinitionError(Problem(app.label, None, f"<app-path>: {error}")) from None
    where = files.files.describe(files.uri(definition.app_path))
    return [Problem(app.label, None, f"<app-path>: there is no workflow at {where} yet")]


def start(
    connection: sa.Connection,
    blueprint: ScheduleSpec,
    *,
    user: str,
    owner: str | None = None,
    held: bool = False,
    now: datetime | None = None,
) -> str:
    """Gives the new id. With no owner it is the gateways' to keep. One that is held waits for `resume`."""
    progress = Progress(None, held=held, kick_off=blueprint.kick_off)
    return _create(connection, blueprint, progress, now or datetime.now(UTC), user=user, owner=owner)


def deploy(
    connection: sa.Connection,
    app: str,
    blueprint: ScheduleSpec | None,
    *,
    user: str,
    now: datetime | None = None,
) -> str | None:
    """Starts, updates or, with None, retires the one schedule of an app. It keeps its id and its slots."""
    schedules.lock(connection)
    now, known = now or datetime.now(UTC), schedules.of_app(connection, app)
    if known and blueprint and is_bundle(known) == (blueprint.definition is None):
        update(connection, known, blueprint, user=user, now=now, revive=True)
        return known
    if known:
        _retire(connection, known, user, now)
    if blueprint is None:
        return None
    if known:
        schedules.update(connection, known, app=None)
    schedule_id = start(connection, blueprint, user=user, now=now)
    schedules.update(connection, schedule_id, app=app)
    return schedule_id


def update(
    connection: sa.Connection,
    schedule_id: str,
    blueprint: ScheduleSpec,
    *,
    user: str,
    now: datetime | None = None,
    revive: bool = False,
) -> None:
    """Slots that have not started take the new definition. Running ones keep the old."""
    schedules.lock(connection)
    now, row = now or datetime.now(UTC), schedules.get(connection, schedule_id)
    if is_bundle(row.id) != (blueprint.definition is None):
        raise InputError(f"{row.id} cannot change between a coordinator and a bundle")
    if row.progress.killed and not revive:
        raise ConflictError(f"{row.id} was killed, and cannot be updated; submit or deploy it again")
    commands.add(connection, row.id, Verb.UPDATE, user=user, done=True)
    runs.replace_spec(connection, row.id, blueprint.template)
    if blueprint.definition:
        book = CoordinatorTransaction(connection, row.id, now, user=user)
        book.redefine(blueprint.definition, revived=row.retired or row.progress.killed)
        book.close()
        return
    progress = replace(row.progress, killed=False, kick_off=blueprint.kick_off)
    schedules.update(connection, row.id, progress=progress, retired=False)
    known = {member.name: member.id for member in schedules.members(connection, row.id)}
    for member in blueprint.members:
        if member.name in known:
            update(connection, known.pop(member.name), member, user=user, now=now, revive=True)
        else:
            _create(connection, member, progress, now, user=user, owner=row.owner, parent_id=row.id)
    for dropped in known.values():
        _retire(connection, dropped, user, now)
    roll_up(connection, row.id, now)


def describe_update(connection: sa.Connection, schedule_id: str, blueprint: ScheduleSpec) -> list[str]:
    """What a user must hear before a stored schedule takes this version."""
    row = schedules.get(connection, schedule_id)
    if row.definition and blueprint.definition:
        return list(_surprises(row, row.definition.schedule, blueprint.definition.schedule))
    known = (
        {each.name: each.id for each in schedules.members(connection, row.id)} if blueprint.members else {}
    )
    kept = (member for member in blueprint.members if member.name in known)
    return [text for member in kept for text in describe_update(connection, known[member.name], member)]


def _surprises(row: ScheduleRow, old: Schedule, new: Schedule) -> Iterator[str]:
    if old.processing_zone != new.processing_zone:
        yield (
            f"{row.name} now formats times and dataset paths, and matches cron, in {new.processing_zone} "
            f"and no longer in {old.processing_zone}, so a day may be passed over or done twice; "
            f"-D {PROCESSING_ZONE}={old.processing_zone} keeps it as it was"
        )
    if row.progress.numbers and old.start and new.start and new.start < old.start:
        yield f"{row.name} has run already, so its earlier start makes no slots; backfill runs those times"


def of_app(connection: sa.Connection, app: str) -> str | None:
    """The app's schedule, unless it is retired or killed. Then a trigger starts a run like any other."""
    if schedule_id := schedules.of_app(connection, app):
        row = schedules.get(connection, schedule_id)
        return None if row.retired or row.progress.killed else schedule_id
    return None


def is_bundle(run_id: str) -> bool:
    return run_id.endswith("-B")


def _create(
    connection: sa.Connection,
    blueprint: ScheduleSpec,
    progress: Progress,
    now: datetime,
    *,
    user: str,
    owner: str | None,
    parent_id: str | None = None,
) -> str:
    definition = blueprint.definition
    schedule_id = runs.new_id(connection, JobKind.COORDINATOR if definition else JobKind.BUNDLE)
    # Held, so that no runner takes it for a workflow.
    runs.create(
        connection, schedule_id, blueprint.template, user=user, owner=owner, parent_id=parent_id, held=True
    )
    schedule = definition.schedule.starting(now) if definition else None
    schedules.create(connection, schedule_id, replace(progress, cursor=schedule.start if schedule else None))
    if definition and schedule:
        schedules.define(connection, schedule_id, replace(definition, schedule=schedule))
        schedules.update(connection, schedule_id, wake_at=now.timestamp())
    for member in blueprint.members:
        _create(connection, member, progress, now, user=user, owner=owner, parent_id=schedule_id)
    return schedule_id


def _retire(connection: sa.Connection, schedule_id: str, user: str, now: datetime) -> None:
    """It makes no more slots. Those that it has made run to their end."""
    row = schedules.get(connection, schedule_id)
    for member in schedules.members(connection, schedule_id) if is_bundle(schedule_id) else ():
        _retire(connection, member.id, user, now)
    if row.definition and not row.retired and not row.progress.killed:
        book = CoordinatorTransaction(connection, schedule_id, now, user=user)
        ended = replace(row.definition.schedule, end=row.progress.cursor or now)
        book.redefine(replace(row.definition, schedule=ended), retired=True)
        book.close()
    schedules.update(connection, schedule_id, retired=True)
