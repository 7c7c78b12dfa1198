"""The second step of the way in: a `Submission` becomes a `RunSpec` or a `ScheduleSpec`.

Parameters, options and mounts are merged here and nowhere else. XML is read in this process. Python that
the submitter has not traced is imported only in a worker.
"""

import json
import tempfile
import zipfile
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import Any

from pydantic import TypeAdapter

from rayflow.authoring import references
from rayflow.authoring.processor_action import lone_job, plain_options
from rayflow.authoring.schedule_flags import schedule_from_flags
from rayflow.driver.messages import WorkerCall
from rayflow.driver.ray_connection import Cluster, call_in_worker
from rayflow.files.filesystem import Files
from rayflow.model import runtime_env
from rayflow.model.errors import DefinitionError, InputError, NotFoundError
from rayflow.model.graph import WorkflowGraph
from rayflow.model.package import GRAPH_FILE, Manifest, Package, TracedRun
from rayflow.model.run import Code, RunSpec
from rayflow.model.schedule import Listed
from rayflow.model.secret_detection import secrets_of
from rayflow.model.values import as_properties
from rayflow.oozie import apps
from rayflow.oozie.parameters import described
from rayflow.oozie.workflow.loading import load_workflow
from rayflow.oozie.xml_parser import read_xml
from rayflow.schedules.spec import ScheduleSpec
from rayflow.settings import Settings
from rayflow.store import snapshots
from rayflow.store.store import Store
from rayflow.submission import coordinator_apps, load_in_worker
from rayflow.submission.requests import RunRequest, Submission, nominal_time

_IMPORT_SECONDS, _INSTALL_SECONDS = 120, 900
_MANIFEST, _WORKFLOW, _TRACED = TypeAdapter(Manifest), TypeAdapter(WorkflowGraph), TypeAdapter(TracedRun)


@dataclass(frozen=True, slots=True)
class Resolver:
    store: Store
    settings: Settings
    connect: Callable[[], Cluster]
    """Called only when users' Python has to be imported, since it may start Ray."""

    def resolve_job(self, submission: Submission, user: str) -> RunSpec | ScheduleSpec:
        """For code that is not deployed: one run or, for a coordinator or bundle, its schedule."""
        self.check_mounts(submission.package.mounts)
        submission, manifest = self.inspect(submission, user)
        if not manifest.has_slots:
            return self.resolve(submission, manifest)
        if submission.nominal_time is not None:
            raise InputError(
                f"this is a {manifest.kind}, not a workflow, and takes no nominal time: its slots have their "
                "own. Set its start and end, or deploy it and use backfill or trigger"
            )
        return self.resolve_schedule(submission, manifest)

    def resolve_again(self, submission: Submission, user: str) -> ScheduleSpec:
        """For new files of a coordinator or a bundle that is stored already."""
        submission, manifest = self.inspect(submission, user)
        if not manifest.has_slots:
            raise InputError(f"{manifest.name} is a {manifest.kind} now, not a coordinator or a bundle")
        return self.resolve_schedule(submission, manifest)

    def resolve(
        self,
        submission: Submission,
        manifest: Manifest,
        params: Mapping[str, Any] = {},
        evaluated: list[str] | None = None,
    ) -> RunSpec:
        """Makes the spec of one run. Every run that is not a sub-workflow starts from here.

        `params` beat the package's own, and a `${...}` in them is never expanded.
        For `evaluated`, see `load_workflow`.
        """
        package, source = submission.package, submission.source
        at = nominal_time(submission.nominal_time, manifest.clock)
        code, merged = _code_of(package, manifest.folder), {**package.params, **params}
        zone = manifest.schedule.zone if manifest.schedule else None
        if traced := submission.traced:
            if params:
                raise InputError("a graph has its parameters in it, and takes no others")
            workflow, merged, source = traced.workflow, dict(traced.params), traced.source
        elif manifest.kind == "processor":
            workflow = lone_job(manifest.name, manifest.entry, package.options)
        elif manifest.kind == "python":
            request = RunRequest(package.target, merged, package.options, at)
            answer = self._call(package, partial(load_in_worker.trace, request=request, tz=zone), code)
            workflow, merged = _WORKFLOW.validate_python(answer["workflow"]), answer["params"]
            code = replace(code, snapshot=answer["snapshot"] or code.snapshot)
        elif manifest.kind == "workflow":
            with self.unpacked(submission) as root:
                app = app_in(package, root, params)
                workflow, merged = load_workflow(app, evaluated, is_deployed=bool(source and source.app))
        else:
            raise InputError(f"{manifest.name} is a {manifest.kind}, not a workflow")
        return RunSpec(
            workflow,
            merged,
            code,
            at,
            at,
            self.mounts(package),
            source,
            package.workdir,
            zone=zone,
            priority=package.priority or 0,
            no_cache=package.no_cache,
        )

    def resolve_schedule(self, submission: Submission, manifest: Manifest) -> ScheduleSpec:
        """For a coordinator, a bundle, or anything else whose manifest has a schedule."""
        package, schedule = submission.package, manifest.schedule
        code, mounts = _code_of(package, manifest.folder), self.mounts(package)
        template = ScheduleSpec.template_of(
            manifest.name, package.params, code, mounts, submission.source, package.workdir
        )
        template = replace(template, priority=package.priority or 0)
        if schedule is None:
            with self.unpacked(submission) as root:
                return coordinator_apps.read(self.store, self.settings, app_in(package, root), root, template)
        if schedule.timetable == Listed():  # No times, only a limit. Only triggers may have its parameters.
            return ScheduleSpec.of_run(template, schedule, traced=True)
        spec = self.resolve(submission, manifest)
        if manifest.kind == "python":  # Without the defaults that this trace filled in, such as today's date.
            return ScheduleSpec.of_run(replace(spec, params=package.params), schedule, traced=True)
        return ScheduleSpec.of_run(spec, schedule)

    def mounts(self, package: Package) -> dict[str, str]:
        """This installation's mounts beat `--mount`, which beats the submitter's settings."""
        return {**package.fallback_mounts, **package.mounts, **self.settings.mounts}

    def check_mounts(self, asked: Mapping[str, str]) -> None:
        """Refuses a `--mount` that would lose to one of this installation's."""
        for source, target in asked.items():
            if self.settings.mounts.get(source, target) != target:
                raise InputError(
                    f"the gateway or cluster mounts {source} on another place, and an upload cannot move it; "
                    "leave that mount out, or mount a path below it"
                )

    def inspect(
        self,
        submission: Submission,
        user: str,
        timing: Mapping[str, Any] = {},
        declares: Collection[str] = (),
    ) -> tuple[Submission, Manifest]:
        """Finds out what the package holds, and completes it. `timing` and `declares` are a deployment's."""
        package = submission.package
        for snapshot in filter(None, (package.snapshot, package.graph)):
            if not snapshots.keep(self.store.storage, snapshot):
                raise NotFoundError(f"there is no upload {snapshot}; upload the code again")
        runtime_env.checked(package.runtime_env)
        if package.graph:
            if package.params or package.options or package.properties:
                raise InputError("a graph has its parameters and options in it, and takes no others")
            submission = replace(submission, traced=self._read_graph(package.graph))
        if submission.traced:
            return submission, Manifest("python", "", package.target)
        place = PurePosixPath(package.target)
        if place.is_absolute() or ".." in place.parts or package.target.startswith("~"):
            raise InputError(f"the target must be a path inside the upload, not {package.target!r}")
        if references.is_reference(package.target):
            if package.properties:
                raise InputError("properties are for an Oozie app; Python takes params")
            package = replace(package, options=plain_options(package.options))
            request = RunRequest(package.target, package.params, package.options)
            describe = partial(load_in_worker.describe, request=request, timing=timing, declares=declares)
            manifest = _MANIFEST.validate_python(self._call(package, describe))
            return replace(submission, package=package), manifest
        for name in package.options:
            raise InputError(f"the option {name} is for a processor, not an Oozie app")
        with self.unpacked(submission) as root:
            package = _with_definition(package, root, self.mounts(package), user)
            definition = read_xml(path := root / package.target)
            kind, folder = apps.kind_of(path), "/".join(path.parent.relative_to(root).parts)
            declared = described(definition, path, kind)
        if kind != "workflow":
            if timing.keys() - {"start"}:
                raise InputError(f"a {kind} has its schedule in its XML, and takes no other, only --start")
            timing = {}  # The start is where it is taken up, and does not move its times.
        if declares and kind == "bundle":
            raise InputError("--declare is for triggers, and a bundle takes none")
        name, names = definition.attributes.get("name", ""), tuple(each.name for each in declared)
        manifest = Manifest(kind, name, path.name, folder, names, schedule_from_flags(**timing), declared)
        if package.runtime_env:
            self._call(package, partial(load_in_worker.do_nothing))
        return replace(submission, package=package), manifest

    def describe(self, package: Package, user: str, **timing: Any) -> Manifest:
        """What the code says of itself, whatever it is deployed with."""
        is_python = references.is_reference(package.target)
        bare = replace(package, params={}) if is_python else replace(package, runtime_env={})
        return self.inspect(Submission(replace(bare, options={})), user, timing)[1]

    @contextmanager
    def unpacked(self, submission: Submission) -> Iterator[Path]:
        """The package's files on this host. Errors name them as the submitter knows them."""
        if submission.root:
            yield submission.root
            return
        snapshot = submission.package.snapshot
        root = snapshots.unpack(self.store.storage, snapshot, snapshots.process_cache())
        try:
            yield root
        except DefinitionError as error:
            renamed = (replace(p, path=p.path.rpartition(f"{snapshot}/")[2]) for p in error.problems)
            raise DefinitionError(*renamed) from None
        except InputError as error:
            raise InputError(str(error).replace(f"{root}/", "").replace(str(root), "the upload")) from None

    def _read_graph(self, snapshot: str) -> TracedRun:
        with zipfile.ZipFile(BytesIO(self.store.storage.read(snapshots.key_of(snapshot)))) as archive:
            try:
                return _TRACED.validate_python(json.loads(archive.read(GRAPH_FILE)))
            except (KeyError, ValueError, RecursionError):
                raise InputError(
                    "the upload's graph cannot be read; is the client's rayflow this one?"
                ) from None

    def _call(self, package: Package, function: partial[Any], code: Code | None = None) -> Any:
        code = code or _code_of(package, "")
        # A folder that was sent whole has no URI, and holds what its code reads by a relative path.
        workdir = package.workdir if package.uri else None
        keys = self.store.keys_for(code.snapshot, has_secrets=bool(secrets_of(function.keywords)))
        seconds = _INSTALL_SECONDS if package.runtime_env else _IMPORT_SECONDS
        call = WorkerCall(function, self.store.id, code, workdir, keys)
        return call_in_worker(self.connect(), call, seconds)


def app_in(package: Package, root: Path, params: Mapping[str, Any] = {}) -> apps.App:
    """The Oozie app of an inspected package, with more parameters that are never expanded."""
    path = root / package.target
    uri = _code_of(package, "/".join(path.parent.relative_to(root).parts)).app_uri
    return apps.app_at(apps.kind_of(path), path, uri, {**package.params, **as_properties(params)}, params)


def _code_of(package: Package, folder: str) -> Code:
    uri = package.uri or f"file:///uploads/{package.snapshot}"
    return Code(package.snapshot, uri, folder, package.runtime_env)


def _with_definition(package: Package, root: Path, mounts: Mapping[str, str], user: str) -> Package:
    """Makes the target a definition's path, and moves all of the job's properties into the params."""
    paths = {name: uri for name, uri in package.properties.items() if name in apps.PATH_PROPERTIES.values()}
    given = {"user.name": user, **package.properties, **as_properties(package.params), **paths}
    package, path = replace(package, properties={}), root / package.target
    if package.uri and path.is_file() and not apps.is_properties(path):
        return replace(package, params=given)
    if path == root and len(inside := list(root.iterdir())) == 1 and inside[0].is_dir():
        path = inside[0]  # As `zip -r app.zip app` makes it.
    with tempfile.TemporaryDirectory() as staging:
        app = apps.locate(str(path), given, Files(mounts), staging=Path(staging))
    if not app.path.is_relative_to(root):
        raise InputError(f"{package.target} leads to {app.uri}, which is not in the upload")
    target = app.path.relative_to(root)
    is_named = not app.uri.startswith("file:") and len(target.parts) == 1
    uri = app.uri if is_named else package.uri
    return replace(package, target=str(target), params=app.properties, uri=uri)
