"""Submits, reruns and updates jobs as Oozie's clients give them: properties that name an app's path."""

import difflib
import logging
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from rayflow.files.code_files import folder_contents
from rayflow.files.errors import FilesError, UnreachableError
from rayflow.files.filesystem import Files
from rayflow.files.text_files import MAX_BYTES
from rayflow.model.errors import ConflictError, DefinitionError, InputError, NotFoundError
from rayflow.model.graph import End, Fork, Join
from rayflow.model.ids import kind_of
from rayflow.model.package import Package
from rayflow.model.run import RunSpec
from rayflow.model.secret_masking import Masker
from rayflow.model.slot import Slot, SlotRerun
from rayflow.model.values import as_properties, matches_masked
from rayflow.oozie import apps
from rayflow.oozie.apps import PATH_PROPERTIES, App, Kind
from rayflow.oozie.coordinator.loading import load_bundle, load_coordinator, load_members
from rayflow.oozie.coordinator.slots import plan
from rayflow.oozie.properties import resolve, resolve_one
from rayflow.oozie.reruns import read_rerun
from rayflow.oozie.validate import validate
from rayflow.oozie.workflow.functions import properties_of
from rayflow.oozie.workflow.inheritance import GLOBAL_PROPERTY
from rayflow.oozie.workflow.loading import load_workflow
from rayflow.queries import jobs
from rayflow.queries.oozie import xml_documents
from rayflow.schedules import lifecycle, slot_operations
from rayflow.schedules.spec import ScheduleSpec
from rayflow.store import audit, snapshots
from rayflow.store import schedules as schedule_rows
from rayflow.submission.enqueue import NewJob, enqueue
from rayflow.submission.requests import RerunRequest, Submission
from rayflow.submission.resolve import Resolver

SLOT_MARK = "action for new instance"
"""Oozie's command splits a coordinator's dry run at these words."""
_PLANNED = 12
_RERUN = "oozie.wf.rerun."
_log = logging.getLogger(__name__)


class NoAppError(NotFoundError):
    """The gateway finds nothing at the application path. `rayflow job` then uploads what it has."""


@dataclass(frozen=True, slots=True)
class JobConfig:
    """The configuration that one of Oozie's clients sends with a request."""

    properties: Mapping[str, str]
    upload: str | None = None
    """A snapshot that stands for the application path's folder."""
    mounts: Mapping[str, str] = field(default_factory=dict)

    @property
    def kinds(self) -> list[Kind]:
        return [kind for kind, name in PATH_PROPERTIES.items() if self.properties.get(name)]


class OozieJobs:
    """`user` is the name of the caller's token."""

    def __init__(self, resolver: Resolver, user: str) -> None:
        self._resolver, self._user = resolver, user
        self._store, self._settings = resolver.store, resolver.settings

    def submit(self, given: JobConfig, *, start: bool) -> str:
        """The job belongs to `user.name`, and the audit log names the token. Coordinators always start."""
        kind, given = _only_kind(given), self._completed(given)
        user, held = given.properties["user.name"], not start and kind != "coordinator"
        with self._app(kind, given) as app:
            spec = self._resolver.resolve_job(self._submission(app, given), user)
        with self._store.database.write() as connection:
            [row] = enqueue(connection, [NewJob(spec, user, held=held)])
            audit.record(connection, self._user, "submit", row.id)
        for warning in spec.warnings if isinstance(spec, ScheduleSpec) else ():
            _log.warning("%s: %s", row.id, warning)
        return row.id

    def dry_run(self, given: JobConfig) -> str:
        """Returns OK for a workflow, the XML of a bundle, or the XML and first slots of a coordinator."""
        kind, given = _only_kind(given), self._completed(given)
        with self._app(kind, given) as app, tempfile.TemporaryDirectory() as staging:
            if kind == "workflow":
                load_workflow(app)
                return "OK"
            files, shown = Files(given.mounts), xml_documents.definition(app.path, app.properties)
            zone = self._settings.site.processing_timezone
            if kind == "bundle":
                load_members(app, load_bundle(app)[0], files, Path(staging), zone)
                return shown
            loaded, _ = load_coordinator(app, files, zone)
            slots = plan(loaded, now=datetime.now(UTC), limit=_PLANNED)
            planned = (SLOT_MARK + xml_documents.planned_slot(slot, loaded.properties) for slot in slots)
            return f"{shown}\n***actions for instance***{''.join(planned)}"

    def validate(self, name: str, content: bytes) -> None:
        """With no content, `name` is the definition's URI."""
        if not content:
            try:
                with Files(self._settings.mounts).open(name) as file:
                    content = file.read(MAX_BYTES + 1)
            except FilesError as error:
                raise NoAppError(f"{error} [E0505]") from None
        with tempfile.TemporaryDirectory() as staging:
            (path := Path(staging, "definition.xml")).write_bytes(content)
            with _renaming(path, name):
                apps.kind_of(path)
                if errors := validate([path], alone=True)[0].errors:
                    raise DefinitionError(*errors)

    def rerun_request(self, run_id: str, given: JobConfig) -> RerunRequest:
        """Reads the workflow's definition again, as Oozie does. If it is gone, the run keeps its code."""
        spec = jobs.spec(self._store, run_id)
        # What the first job.properties said about reruns holds, unless this request says otherwise.
        asked = {name: value for name, value in given.properties.items() if name.startswith(_RERUN)}
        before = {name: value for name, value in spec.params.items() if name.startswith(_RERUN)}
        failed, listed, changed = read_rerun(False, (), _changes(given, spec) | (asked or before))
        # Scripts list every node that was OK, and these have no outcome to keep.
        skip = [name for name in listed if not isinstance(spec.workflow.nodes.get(name), Fork | Join | End)]
        upload = None
        is_deployed = spec.source and spec.source.app
        if PATH_PROPERTIES["workflow"] in spec.params and not (spec.depth or is_deployed):
            kept = {name: value for name, value in spec.params.items() if name != GLOBAL_PROPERTY}
            again = self._completed(replace(given, properties={**kept, **changed}), spec)
            try:
                with self._app("workflow", again) as app:
                    upload = replace(self._submission(app, again), source=spec.source, root=None)
            except NoAppError:
                if "workflow" in given.kinds:
                    raise
                if changed:  # From the snapshot, so that the new values shape the graph as well.
                    path = xml_documents.pinned_definition(self._store.storage, run_id, spec)
                    app = apps.app_at("workflow", path, spec.code.app_uri, again.properties)
                    upload = replace(self._submission(app, again), source=spec.source, root=None)
        if not upload:
            self._refuse_mounts(given, spec, "submit the job anew")
        params = {} if upload else _resolved(changed, spec)
        return RerunRequest(failed, skip=skip, params=params, code=upload, is_resolved=True)

    def rerun_slots(self, schedule_id: str, asked: JobConfig, choice: SlotRerun) -> Sequence[Slot]:
        """Reruns them with the files that are at the application path now, if the gateway can read them."""
        spec, code = jobs.spec(self._store, schedule_id), None
        _refuse_changes(asked, spec)
        self._refuse_mounts(asked, spec, "give it to -update first")
        kind: Kind = kind_of(schedule_id).value
        if PATH_PROPERTIES[kind] in spec.params and not self._app_of(schedule_id):
            given = self._completed(JobConfig(spec.params), spec)
            with suppress(NoAppError), self._app(kind, given) as app:
                submission = self._submission(app, given)
                code = self._resolver.resolve_again(submission, self._user).named(spec.workflow.name)
        reopened = slot_operations.rerun(
            self._store, schedule_id, choice, user=self._user, code=code, site=self._settings.site
        )
        return reopened.get(schedule_id, [])

    def update(self, schedule_id: str, given: JobConfig, *, dry_run: bool) -> tuple[str, str]:
        """Returns the differences and the warnings.

        A configuration that names an application path replaces the old properties. Any other adds to them.
        """
        kind: Kind = kind_of(schedule_id).value
        spec = jobs.spec(self._store, schedule_id)
        if name := self._app_of(schedule_id):
            raise ConflictError(f"{schedule_id} belongs to the app {name}; update it with `rayflow deploy`")
        before = xml_documents.pinned_definition(self._store.storage, schedule_id, spec)
        changed = _changes(given, spec)
        kept = given.properties.keys() if kind in given.kinds else spec.params.keys()
        properties = {name: spec.params[name] for name in {*kept, "user.name"} & spec.params.keys()}
        given = self._completed(replace(given, properties=properties | changed), spec)
        with self._app(kind, given) as app:
            updated = self._resolver.resolve_again(self._submission(app, given), self._user)
            after = xml_documents.definition(app.path, updated.template.params)
        with self._store.database.read() as connection:
            warnings = lifecycle.describe_update(connection, schedule_id, updated)
        if not dry_run:
            with self._store.database.write() as connection:
                schedule_rows.lock(connection)
                if schedule_rows.get(connection, schedule_id).parent_id:  # Its bundle knows it by its name.
                    updated = updated.named(spec.workflow.name)
                lifecycle.update(connection, schedule_id, updated, user=self._user)
        definitions = _diff("Job definition changes", xml_documents.definition(before, spec.params), after)
        conf = _diff("Job conf changes", _shown_properties(spec), _shown_properties(updated.template))
        return definitions + conf, "".join(f"Warning: {each}\n" for each in warnings)

    def _refuse_mounts(self, given: JobConfig, earlier: RunSpec, remedy: str) -> None:
        """Refuses mounts that differ from the job's, for a rerun that cannot change them."""
        new, old = (self._completed(each, earlier).mounts for each in (given, JobConfig({})))
        if changed := sorted(source for source in new if new[source] != old.get(source)):
            raise InputError(
                f"this rerun keeps the job's mounts, and {changed[0]} would change; {remedy} [E0302]"
            )

    def _completed(self, given: JobConfig, earlier: RunSpec | None = None) -> JobConfig:
        """Adds `user.name` and the mounts. The gateway's mounts win, as they do for any upload."""
        brought = {**(earlier.mounts if earlier else {}), **given.mounts}
        mounts = self._resolver.mounts(Package("", fallback_mounts=brought))
        user = given.properties.get("user.name") or self._user
        if not user.isprintable() or len(user) > 256:
            raise InputError(f"user.name must be one short line, not {user!r:.100} [E0303]")
        return JobConfig({**given.properties, "user.name": user}, given.upload, mounts)

    @contextmanager
    def _app(self, kind: Kind, given: JobConfig) -> Iterator[App]:
        properties = given.properties
        uri = resolve_one(PATH_PROPERTIES[kind], properties).strip()
        name_node = resolve_one("nameNode", properties).strip() if "nameNode" in properties else None
        files = Files(given.mounts, name_node, user=properties["user.name"])
        with tempfile.TemporaryDirectory() as staging:
            if given.upload:
                app = self._uploaded(kind, files.resolve(uri), given.upload, properties)
            else:
                try:
                    app = apps.locate_uri(uri, properties, files, Path(staging), kind=kind)
                except NotFoundError as error:
                    if not _is_absent(files, uri, kind):  # No other copy may be run in its place.
                        raise InputError(f"{error} [E0507]") from None
                    raise NoAppError(
                        f"{error}. Put the app there, give `rayflow serve` a --mount FROM=TO for that path, "
                        "or name a folder of the gateway's host as file:///... [E0504]"
                    ) from None
            with _renaming(app.folder, app.uri):
                yield app

    def _uploaded(self, kind: Kind, uri: str, snapshot: str, properties: Mapping[str, str]) -> App:
        if not snapshots.keep(self._store.storage, snapshot):
            raise InputError(f"there is no upload {snapshot}; upload the code again [E0303]")
        root = snapshots.unpack(self._store.storage, snapshot, snapshots.process_cache())
        folder, _, name = uri.rpartition("/") if uri.lower().endswith(".xml") else (uri, "", f"{kind}.xml")
        if not (root / name).is_file() or apps.kind_of(root / name) != kind:
            raise InputError(f"the upload has no {kind} named {name} [E0505]")
        return apps.app_at(kind, root / name, folder, properties)

    def _submission(self, app: App, given: JobConfig) -> Submission:
        contents = folder_contents(app.folder, without=self._settings.data_folders(given.mounts))
        snapshot = snapshots.save(self._store.storage, contents)
        package = Package(snapshot, app.definition, app.properties, uri=app.uri, fallback_mounts=given.mounts)
        return Submission(package, root=app.folder)

    def _app_of(self, schedule_id: str) -> str | None:
        with self._store.database.read() as connection:
            return schedule_rows.get(connection, schedule_rows.get(connection, schedule_id).scope).app


def _is_absent(files: Files, uri: str, kind: Kind) -> bool:
    """Whether the gateway has no definition there, rather than one that it fails to read."""
    try:
        files.translate(uri)
    except FilesError:
        return True
    try:
        return not files.exists(f"{uri}/{kind}.xml" if files.is_dir(uri) else uri)
    except FilesError as error:
        return isinstance(error, UnreachableError)


def _only_kind(given: JobConfig) -> Kind:
    names = ", ".join(reversed(list(PATH_PROPERTIES.values())))
    if not given.kinds:
        raise InputError(f"the configuration must set one of {names} [E0302]")
    if len(given.kinds) > 1:
        raise InputError(f"the configuration may set only one of {names} [E0302]")
    return given.kinds[0]


def _changes(given: JobConfig, earlier: RunSpec) -> dict[str, str]:
    """Clients send back the configuration that they were shown, and its *** must not replace a secret."""
    real = as_properties(earlier.params)
    return {
        name: value
        for name, value in given.properties.items()
        if name != "user.name" and not (name in real and matches_masked(value, real[name]))
    }


def _resolved(changed: Mapping[str, str], earlier: RunSpec) -> dict[str, str]:
    """Expands `${...}` in the changed values, as in a job.properties. A rerun itself does not."""
    properties = {**as_properties(properties_of(earlier)), **changed}
    resolved = resolve(properties, earlier.params.keys() - changed.keys())
    return {name: resolved[name] for name in changed}


def _refuse_changes(given: JobConfig, schedule: RunSpec) -> None:
    """Refuses new property values for a rerun of slots. Scripts send the job's own, which is fine."""
    own, unused = as_properties(schedule.params), (_RERUN, *PATH_PROPERTIES.values())
    wanted = _resolved(_changes(given, schedule), schedule)
    differing = {name: value for name, value in wanted.items() if value != own.get(name)}
    failed, skipped, _ = read_rerun(False, (), differing)
    if failed or skipped:
        raise InputError(
            f"{_RERUN}* is for a workflow's rerun; -failed keeps what succeeded in a schedule's [E0302]"
        )
    if names := [name for name in differing if not name.startswith(unused)]:
        raise InputError(
            f"a schedule's actions are rerun with its own properties, and this would change "
            f"{', '.join(sorted(names)):.500}; give the new values to -update first [E0301]"
        )


@contextmanager
def _renaming(place: Path, name: str) -> Iterator[None]:
    """Replaces `place` with `name` in problems' paths, since the client knows the files by that name."""

    def renamed(path: str) -> str:
        full = Path.cwd() / path
        return name + str(full).removeprefix(str(place)) if full.is_relative_to(place) else path

    try:
        yield
    except DefinitionError as error:
        raise DefinitionError(*(replace(each, path=renamed(each.path)) for each in error.problems)) from None


def _shown_properties(spec: RunSpec) -> str:
    return xml_documents.configuration(as_properties(Masker(spec.params).params()))


def _diff(title: str, old: str, new: str) -> str:
    lines = list(difflib.unified_diff(old.splitlines(), new.splitlines(), lineterm=""))[2:]
    return "\n".join([f"{'*' * 10}{title}".ljust(42, "*"), *lines, "*" * 42, ""])
