"""From uploaded code to a run or a schedule. XML is read here, and Python only ever in a worker."""

import json
import re
import tempfile
import zipfile
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import Any

from pydantic import TypeAdapter

from rayflow.authoring import references
from rayflow.authoring.jobs import lone_job, plain_options
from rayflow.authoring.schedules import schedule_from_flags
from rayflow.driver import ray_connection
from rayflow.files.layer import Files
from rayflow.files.texts import decode
from rayflow.model.errors import DefinitionError, InputError, NotFoundError, did_you_mean
from rayflow.model.graph import Workflow
from rayflow.model.package import GRAPH_FILE, Manifest, Package, Traced
from rayflow.model.run import Code, RunSpec, Source
from rayflow.model.schedule import Listed
from rayflow.model.secrets import secrets_of
from rayflow.model.values import as_properties
from rayflow.oozie import apps
from rayflow.oozie.documents import read_xml
from rayflow.oozie.parameters import declared
from rayflow.oozie.workflow.loading import load_workflow, outline_workflow
from rayflow.scheduler.scheduler import Resources
from rayflow.schedules import lifecycle
from rayflow.schedules.lifecycle import ScheduleSpec
from rayflow.store import snapshots
from rayflow.submit import deploy_checks, load_in_worker, vetting

_IMPORT_SECONDS, _INSTALL_SECONDS = 120, 900
_ENVIRONMENT = ("pip", "uv", "conda", "env_vars", "image_uri", "py_executable", "config")
_STRANGER = re.compile(r"""['"]rayflow\s*(['"\[<>=!~;])""", re.IGNORECASE)
_MANIFEST, _WORKFLOW, _TRACED = TypeAdapter(Manifest), TypeAdapter(Workflow), TypeAdapter(Traced)


class Packages:
    def __init__(self, resources: Resources) -> None:
        self._resources, self._settings = resources, resources.settings

    def inspect(
        self,
        package: Package,
        *,
        user: str,
        timing: Mapping[str, Any] | None = None,
        declares: Collection[str] = (),
    ) -> tuple[Package, Manifest]:
        """Checks all that needs no parameter. The package comes back complete, to be stored.

        `timing` and `declares` are a deployment's.
        """
        timing = dict(timing or {})
        for snapshot in filter(None, (package.snapshot, package.graph)):
            if not self._resources.store.storage.keep(snapshots.key_of(snapshot)):
                raise NotFoundError(f"there is no upload {snapshot}; upload the code again")
        _check_environment(package.runtime_env)
        if package.graph:
            if package.params or package.options or package.properties:
                raise InputError("a graph has its parameters and options in it, and takes no others")
            return package, Manifest("python", "", package.target)
        place = PurePosixPath(package.target)
        if place.is_absolute() or ".." in place.parts or package.target.startswith("~"):
            raise InputError(f"the target must be a path inside the upload, not {package.target!r}")
        if references.is_reference(package.target):
            if package.properties:
                raise InputError("properties are for an Oozie app; Python takes params")
            package = replace(package, options=plain_options(package.options))
            asked: dict[str, Any] = {
                "options": package.options,
                "params": package.params,
                "declares": list(declares),
            }
            found = self._call(package, vetting.describe, target=package.target, timing=timing, **asked)
            return package, _MANIFEST.validate_python(found)
        if package.options:
            raise InputError(f"the option {next(iter(package.options))} is for a processor, not an Oozie app")
        with self.unpacked(package) as root:
            package = _located(package, root, self.mounts(package), user)
            app = _app_of(package, root, {}, ())
            if app.kind == "workflow":
                outline_workflow(app)
            definition = read_xml(app.path)
        if timing and app.kind != "workflow":
            raise InputError(f"a {app.kind} has its schedule in its XML, and takes no other")
        if declares and app.kind == "bundle":
            raise InputError("--declare is for triggers, and a bundle takes none")
        schedule = schedule_from_flags(**timing)
        if package.runtime_env:
            self._call(package, load_in_worker.check)
        name = definition.attributes.get("name", "")
        folder, names = "/".join(app.folder.relative_to(root).parts), declared(definition)
        return package, Manifest(
            app.kind, name, app.definition, folder, tuple(n.value("name") for n in names), schedule
        )

    def outline(self, package: Package, user: str, **timing: Any) -> Manifest:
        """What the code says of itself, whatever it is deployed with."""
        is_python = references.is_reference(package.target)
        bare = replace(package, params={}) if is_python else replace(package, runtime_env={})
        return self.inspect(replace(bare, options={}), user=user, timing=timing)[1]

    def spec(
        self,
        package: Package,
        manifest: Manifest,
        params: Mapping[str, Any],
        at: datetime,
        source: Source | None,
        evaluated: list[str] | None = None,
    ) -> RunSpec:
        """`params` beat the package's own, and are never expanded. For `evaluated`, see `load_workflow`."""
        code, merged = code_of(package, manifest), {**package.params, **params}
        if package.graph:
            if params:
                raise InputError("a graph has its parameters in it, and takes no others")
            given = self._graph(package.graph)
            workflow, merged, source = given.workflow, dict(given.params), given.source
        elif manifest.kind == "processor":
            workflow = lone_job(manifest.name, manifest.entry, package.options)
        elif manifest.kind == "python":
            arguments = {"params": merged, "options": package.options, "at": at.isoformat()}
            tz = manifest.schedule and manifest.schedule.zone
            traced = self._call(
                package, load_in_worker.trace, manifest, target=package.target, tz=tz, **arguments
            )
            workflow, merged = _WORKFLOW.validate_python(traced["workflow"]), traced["params"]
            code = replace(code, snapshot=traced["snapshot"] or code.snapshot)
        elif manifest.kind == "workflow":
            with self.unpacked(package) as root:
                app = _app_of(package, root, params, params)
                workflow, merged = load_workflow(app, evaluated, is_deployed=bool(source and source.app))
        else:
            raise InputError(f"{manifest.name} is a {manifest.kind}, not a workflow")
        zone = manifest.schedule.zone if manifest.schedule else None
        return RunSpec(
            workflow, merged, code, at, at, self.mounts(package), source, package.workdir, zone=zone
        )

    def blueprint(self, package: Package, manifest: Manifest, source: Source | None) -> ScheduleSpec | None:
        """None for what has no schedule."""
        if manifest.kind in ("coordinator", "bundle"):
            with self.unpacked(package) as root:
                app, storage = _app_of(package, root, {}, ()), self._resources.store.storage
                upload = root, code_of(package, manifest)
                mounts, zone = self.mounts(package), self._settings.site.processing_timezone
                read = lifecycle.read_app(storage, app, mounts, source, upload=upload, site_zone=zone)
                return _running_as(package, read)
        if manifest.schedule is None:
            return None
        now = datetime.now(UTC).replace(microsecond=0)
        # Only a limit: triggers may bring parameters that it needs.
        if manifest.schedule.timetable == Listed():
            nothing, code = Workflow(manifest.name, "", {}), code_of(package, manifest)
            spec = RunSpec(nothing, package.params, code, now, now, self.mounts(package), source)
            return lifecycle.of_run(spec, manifest.schedule, traced=True)
        spec = self.spec(package, manifest, {}, now, source)
        if manifest.kind == "python":  # Without the defaults that this trace filled in, such as today's date.
            return lifecycle.of_run(replace(spec, params=package.params), manifest.schedule, traced=True)
        return lifecycle.of_run(spec, manifest.schedule)

    def check_deployable(self, package: Package, manifest: Manifest, blueprint: ScheduleSpec | None) -> None:
        """A Python target has been imported by `inspect`."""
        if blueprint and manifest.kind != "processor":
            deploy_checks.check_data_offset(blueprint)
        if manifest.kind in ("workflow", "coordinator", "bundle"):
            with self.unpacked(package) as root:
                if blueprint and manifest.kind != "workflow":
                    deploy_checks.check_pinned(blueprint, package.snapshot, root)
                else:
                    deploy_checks.check(root / package.target, package.params)

    def check_used(self, package: Package, names: Collection[str]) -> None:
        """Of an Oozie app's former parameters. One that was renamed would fall to its default unnoticed."""
        with self.unpacked(package) as root:
            files = [path for path in root.rglob("*.xml") if path.is_file()] if names else []
            for name in names:
                word = re.compile(rf"(?<![\w.]){re.escape(name)}(?![\w.])")
                if not any(word.search(decode(path.read_bytes())) for path in files):
                    raise InputError(f"the app has no parameter {name!r} any more")

    def mounts(self, package: Package) -> dict[str, str]:
        return {**package.fallback_mounts, **package.mounts, **self._settings.mounts}

    def check_mounts(self, package: Package) -> None:
        """Of a new upload. The gateway's own would win."""
        for source, target in package.mounts.items():
            if self._settings.mounts.get(source, target) != target:
                raise InputError(
                    f"the gateway mounts {source} on another place, and an upload cannot move it; "
                    "leave that mount out, or mount a path below it"
                )

    def _graph(self, snapshot: str) -> Traced:
        with zipfile.ZipFile(
            BytesIO(self._resources.store.storage.read(snapshots.key_of(snapshot)))
        ) as archive:
            try:
                return _TRACED.validate_python(json.loads(archive.read(GRAPH_FILE)))
            except (KeyError, ValueError, RecursionError):
                raise InputError(
                    "the upload's graph cannot be read; is the client's rayflow this one?"
                ) from None

    @contextmanager
    def unpacked(self, package: Package) -> Iterator[Path]:
        """Errors name files as the uploader knows them."""
        root = snapshots.unpack(self._resources.store.storage, package.snapshot, snapshots.own_cache())
        place = re.compile(rf"^.*{package.snapshot}/")
        try:
            yield root
        except DefinitionError as error:
            raise DefinitionError(*(replace(p, path=place.sub("", p.path)) for p in error.problems)) from None
        except InputError as error:
            raise InputError(str(error).replace(f"{root}/", "").replace(str(root), "the upload")) from None

    def _call(
        self,
        package: Package,
        function: Callable[..., Any],
        manifest: Manifest | None = None,
        **arguments: Any,
    ) -> Any:
        code = code_of(package, manifest) if manifest else Code(package.snapshot, "", "", package.runtime_env)
        # A folder that was sent whole has no URI, and holds what its code reads by a relative path.
        workdir = package.workdir if package.uri else None
        store = self._resources.store
        keys = store.keys_for(code.snapshot, has_secrets=bool(secrets_of(arguments)))
        call = ray_connection.WorkerCall(partial(function, **arguments), store.id, code, workdir, keys)
        seconds = _INSTALL_SECONDS if package.runtime_env else _IMPORT_SECONDS
        return ray_connection.call_in_worker(self._resources.keeper.cluster, call, seconds)


def code_of(package: Package, manifest: Manifest) -> Code:
    uri = package.uri or f"file:///uploads/{package.snapshot}"
    return Code(package.snapshot, uri, manifest.folder, package.runtime_env)


def _located(package: Package, root: Path, mounts: Mapping[str, str], user: str) -> Package:
    """With the target a definition's path, and all of the job's properties among the params."""
    found = {name: uri for name, uri in package.properties.items() if name in apps.PATH_PROPERTIES.values()}
    given = {**package.properties, **as_properties(package.params), **found}
    package, path = replace(package, properties={}), root / package.target
    if package.uri and path.is_file() and not apps.is_properties(path):
        return replace(package, params={"user.name": user, **given})
    if path == root and len(inside := list(root.iterdir())) == 1 and inside[0].is_dir():
        path = inside[0]  # As `zip -r app.zip app` makes it.
    with tempfile.TemporaryDirectory() as staging:
        app = apps.locate(str(path), {"user.name": user, **given}, Files(mounts), staging=Path(staging))
    if not app.path.is_relative_to(root):
        raise InputError(f"{package.target} leads to {app.uri}, which is not in the upload")
    inside_path = app.path.relative_to(root)
    is_named = not app.uri.startswith("file:") and len(inside_path.parts) == 1
    return replace(
        package, target=str(inside_path), params=app.properties, uri=app.uri if is_named else package.uri
    )


def _app_of(package: Package, root: Path, params: Mapping[str, Any], literal: Collection[str]) -> apps.App:
    path = root / package.target
    kind, folder = apps.kind_of(path), "/".join(path.parent.relative_to(root).parts)
    uri = code_of(package, Manifest(kind, "", path.name, folder)).app_uri
    return apps.app_at(kind, path, uri, {**package.params, **as_properties(params)}, literal)


def _running_as(package: Package, blueprint: ScheduleSpec) -> ScheduleSpec:
    code = replace(blueprint.template.code, runtime_env=package.runtime_env)
    template = replace(blueprint.template, code=code, workdir=package.workdir)
    members = tuple(_running_as(package, member) for member in blueprint.members)
    return replace(blueprint, template=template, members=members)


def _check_environment(runtime_env: Mapping[str, Any]) -> None:
    for key, value in runtime_env.items():
        if key not in _ENVIRONMENT:
            hint = did_you_mean(key, _ENVIRONMENT)
            raise InputError(f"a runtime environment may have {', '.join(_ENVIRONMENT)}, not {key!r}{hint}")
        if key in ("pip", "uv", "conda") and _STRANGER.search(repr(value)):
            raise InputError("leave rayflow out of the runtime environment: that name is another's on PyPI")
        if key in ("pip", "uv") and isinstance(value, str):
            raise InputError(f"the runtime environment's {key} must list the packages, not name a file")
    if not isinstance(runtime_env.get("env_vars", {}), dict):
        raise InputError("the runtime environment's env_vars must map names to texts")
