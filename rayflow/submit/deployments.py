"""Deployed apps. Each upload is a new version: new runs take the one that serves, and others keep theirs."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from rayflow.client.app_client import AppClient, Deployment
from rayflow.model.errors import (
    ConflictError,
    DefinitionError,
    ForbiddenError,
    InputError,
    NotFoundError,
    did_you_mean,
)
from rayflow.model.masking import Masker
from rayflow.model.package import Choices, Manifest, Package
from rayflow.model.run import RunSpec, Source, Triggered
from rayflow.model.secrets import secrets_of
from rayflow.model.units import format_epoch
from rayflow.model.values import as_properties, without_nulls
from rayflow.oozie.marks import marks_for
from rayflow.oozie.properties import with_references
from rayflow.oozie.triggered import texts_in
from rayflow.queries.responses import DeploymentView, KeptValues, VersionView
from rayflow.scheduler.scheduler import Resources
from rayflow.schedules import lifecycle
from rayflow.schedules.lifecycle import ScheduleSpec
from rayflow.store import apps, audit, runs, snapshots
from rayflow.store import schedules as schedule_rows
from rayflow.store.apps import Version
from rayflow.store.runs import RunRow
from rayflow.store.tokens import check_name
from rayflow.submit import deploy_options, inferred_deploy_options, slots
from rayflow.submit.resolve import Packages
from rayflow.submit.run_spec_template import RunSpecTemplate
from rayflow.submit.slots import spec_of_slot


class Apps(AppClient):
    def __init__(self, resources: Resources, user: str) -> None:
        self._resources, self._user, self._store = resources, user, resources.store
        self.packages = Packages(resources)

    def upload(self, contents: snapshots.Contents) -> str:
        return snapshots.save(self._store.storage, contents)

    def deploy(self, name: str | None, package: Package, deployment: Deployment) -> DeploymentView:
        """All that can fail comes before the one commit, so a bad version never serves."""
        if package.graph:
            raise InputError("a graph is one run's, and cannot be deployed")
        self.packages.check_mounts(package)
        name = self._own_name(package) if name is None else name
        try:
            check_name(name, "an app")
        except InputError as error:
            raise InputError(f"{error}; --name gives it another") from None
        while True:
            former, earlier = self._choices(name, package, deployment)
            number, kept = former.number if former else 0, deploy_options.kept(earlier, package, deployment)
            chosen = deploy_options.together(kept, deploy_options.given_in(package, deployment))
            with _naming(kept, number):
                complete, manifest, blueprint = self._prepare(
                    name, deploy_options.applied(chosen, package), chosen
                )
                if former and manifest.kind not in ("python", "processor"):
                    gone = set(former.manifest.parameters) - set(earlier.declares) - set(manifest.parameters)
                    self.packages.check_used(complete, gone & kept.params.keys())
            with self._store.database.write() as connection:
                schedule_rows.lock(connection)
                # Or what another deployment has set meanwhile would be lost.
                if apps.numbers_serving(connection, [name]).get(name, 0) == number:
                    version = apps.add(connection, name, complete, manifest, chosen, user=self._user)
                    return self._serve(connection, version, blueprint, "deploy", kept)

    def _prepare(
        self, name: str, package: Package, chosen: Choices
    ) -> tuple[Package, Manifest, ScheduleSpec | None]:
        package, manifest = self.packages.inspect(
            package, user=self._user, timing=chosen.timing, declares=chosen.declares
        )
        parameters = tuple(dict.fromkeys((*manifest.parameters, *chosen.declares)))
        manifest = replace(manifest, parameters=parameters)
        blueprint = self.packages.blueprint(package, manifest, Source(name, app=name))
        self.packages.check_deployable(package, manifest, blueprint)
        return package, manifest, blueprint

    def _own_name(self, package: Package) -> str:
        """Python may import only in the runtime environment that its app has kept."""
        try:
            return self.packages.outline(package, self._user).name
        except InputError:
            with self._store.database.read() as connection:
                deployed = [each.package for each in apps.listing(connection, limit=None, offset=0)]
            alike = [each for each in deployed if each.target == package.target and each.runtime_env]
            if package.runtime_env or not alike:
                raise
        return self.packages.outline(replace(package, runtime_env=alike[0].runtime_env), self._user).name

    def _choices(self, name: str, package: Package, deployment: Deployment) -> tuple[Version | None, Choices]:
        """The version that serves, and what it was deployed with."""
        try:
            version = self.serving(name)
        except NotFoundError:
            return None, Choices()
        return version, version.choices or inferred_deploy_options.choices_of(
            version, self.packages, package, deployment
        )

    def kept(self, name: str) -> KeptValues:
        _, earlier = self._choices(name, Package(""), Deployment(reset=("schedule",)))
        return {"params": dict(earlier.params), "mounts": {**earlier.fallback_mounts, **earlier.mounts}}

    def rollback(self, name: str, version: int | None = None) -> DeploymentView:
        with self._store.database.read() as connection:
            serving = apps.serving(connection, name)
            wanted = (
                _replaced_by(connection, serving) if version is None else apps.get(connection, name, version)
            )
        blueprint = self.packages.blueprint(wanted.package, wanted.manifest, Source(name, app=name))
        with self._store.database.write() as connection:
            schedule_rows.lock(connection)
            apps.serve(connection, apps.get(connection, name, wanted.number))
            return self._serve(connection, wanted, blueprint, "rollback", Choices())

    def undeploy(self, name: str) -> None:
        with self._store.database.write() as connection:
            schedule_rows.lock(connection)
            apps.serving(connection, name)
            apps.withdraw(connection, name)
            lifecycle.deploy(connection, name, None, user=self._user)
            audit.note(connection, self._user, "undeploy", name)

    def _serve(
        self,
        connection: sa.Connection,
        version: Version,
        blueprint: ScheduleSpec | None,
        verb: str,
        kept: Choices,
    ) -> DeploymentView:
        warnings = [str(each) for each in blueprint.warnings] if blueprint else []
        if blueprint:
            blueprint = replace(blueprint, template=replace(blueprint.template, source=source_of(version)))
            if stored := schedule_rows.of_app(connection, version.app):
                warnings += lifecycle.describe_update(connection, stored, blueprint)
        elif retired := lifecycle.of_app(connection, version.app):
            warnings.append(f"this version has no schedule, so {retired} makes no more slots")
        lifecycle.deploy(connection, version.app, blueprint, user=self._user)
        audit.note(connection, self._user, f"{verb} {version.number}", version.app)
        return {
            **_view(connection, version, version.number),
            "flags": self._flags(version),
            "kept": {"params": list(kept.params), "flags": list(deploy_options.flags_of(kept))},
            "warnings": warnings,
        }

    def _flags(self, version: Version) -> dict[str, str]:
        chosen, hide = version.choices or Choices(), _masker(version).text
        in_effect = self.packages.mounts(version.package)
        mounts = {source: in_effect[source] for source in (*chosen.fallback_mounts, *chosen.mounts)}
        return {
            name: hide(text) for name, text in deploy_options.flags_of(replace(chosen, mounts=mounts)).items()
        }

    def describe(self, name: str) -> VersionView:
        with self._store.database.read() as connection:
            version = apps.serving(connection, name)
            return _view(connection, version, version.number)

    def listing(self, *, limit: int = 50, offset: int = 0) -> list[VersionView]:
        with self._store.database.read() as connection:
            found = apps.listing(connection, limit=limit, offset=offset)
            return [_view(connection, version, version.number) for version in found]

    def versions(self, name: str, *, limit: int = 50, offset: int = 0) -> list[VersionView]:
        with self._store.database.read() as connection:
            serving = apps.serving(connection, name).number
            found = apps.versions(connection, name, limit=limit, offset=offset)
            return [_view(connection, version, serving) for version in found]

    def serving(self, name: str) -> Version:
        with self._store.database.read() as connection:
            return apps.serving(connection, name)

    def clock(self, version: Version) -> str:
        """The zone of a nominal time that is given without an offset."""
        if version.manifest.kind != "coordinator":
            return version.manifest.clock
        with self._store.database.read() as connection:
            schedule_id = schedule_rows.of_app(connection, version.app)
            return schedule_rows.get(connection, schedule_id).clock if schedule_id else "UTC"

    # Runs

    def spec(self, version: Version, params: Mapping[str, Any], at: datetime, *, restricted: bool) -> RunSpec:
        """`restricted` is for the values of a trigger-only token."""
        triggered = self._admit(version, params) if restricted else None
        spec = self._spec(version, params, at, source_of(version, params, restricted=restricted))
        return replace(spec, triggered=triggered)

    def spec_for_rerun(self, earlier: RunSpec, params: Mapping[str, Any]) -> RunSpec:
        """On the version that serves now. What a trigger-only token had set is judged again for that."""
        source = earlier.source
        assert source and source.app
        try:
            version = self.serving(source.app)
        except NotFoundError as error:
            raise NotFoundError(f"{error}. --same-code reruns the code that it ran before") from None
        restricted = {name: source.params[name] for name in source.restricted if name not in params}
        restricted = without_nulls(restricted)
        triggered = self._admit(version, restricted)
        # An earlier rerun's -D may have named a secret.
        named = [n for n in earlier.workflow.secret_properties if source.params.get(n) == earlier.params[n]]
        merged = without_nulls({**with_references(source.params, named), **params})
        fresh = replace(source_of(version, merged), restricted=tuple(restricted))
        spec = self._spec(version, merged, earlier.nominal_time, fresh)
        return replace(spec, data_time=earlier.data_time, triggered=triggered)

    def spec_for_slot_rerun(self, run: RunRow, params: Mapping[str, Any]) -> RunSpec | None:
        """As the coordinator.xml that is deployed now would make it. None for any other run."""
        if not (run.parent_id or "").endswith("-C"):
            return None
        with self._store.database.read() as connection:
            row = schedule_rows.get(connection, str(run.parent_id))
            slots = schedule_rows.find_slots(connection, row.id, run_ids=[run.id])
            if not (slots and row.definition and schedule_rows.get(connection, row.scope).app):
                return None
            template = runs.spec_of(connection, row.id)
        settings, given = self._resources.settings, as_properties(params)
        return spec_of_slot(self._store, settings, row.id, row.definition, template, slots[0], given)

    def spec_for_upload(
        self, earlier: RunSpec, package: Package, source: Source | None, params: Mapping[str, Any]
    ) -> RunSpec:
        self.packages.check_mounts(package)
        package, manifest = self.packages.inspect(package, user=self._user)
        spec = self.packages.spec(package, manifest, params, earlier.nominal_time, source)
        mounts = {**earlier.mounts, **spec.mounts}
        return replace(spec, data_time=earlier.data_time, workdir=earlier.workdir, mounts=mounts)

    def spec_for_slot(self, template: RunSpec) -> RunSpec:
        """A Python workflow is traced anew for each."""
        source = template.source
        assert source and source.app and source.version
        with self._store.database.read() as connection:
            version = apps.get(connection, source.app, source.version)
        return replace(self._spec(version, {}, template.nominal_time, source), data_time=template.data_time)

    def mould(self, version: Version, names: tuple[str, ...]) -> RunSpecTemplate:
        """Raises if the app cannot be read with just any values for these parameters."""
        marks, evaluated = marks_for(names), list[str]()
        if version.manifest.kind == "coordinator":
            return RunSpecTemplate(self._spec(version, marks, datetime.now(UTC), None), marks, None)
        spec = self.packages.spec(
            version.package, version.manifest, marks, datetime.now(UTC), None, evaluated
        )
        return RunSpecTemplate(spec, marks, evaluated)

    def _spec(
        self, version: Version, params: Mapping[str, Any], at: datetime, source: Source | None
    ) -> RunSpec:
        if version.manifest.kind not in ("coordinator", "bundle"):
            return self.packages.spec(version.package, version.manifest, params, at, source)
        with self._store.database.read() as connection:
            schedule_id = schedule_rows.of_app(connection, version.app)
        assert schedule_id, "a purge keeps the schedule of a deployed app"
        spec = slots.spec_for_trigger(self._store, self._resources.settings, schedule_id, params, at)
        return replace(spec, source=source)

    def _admit(self, version: Version, params: Mapping[str, Any]) -> Triggered | None:
        """Refuses what a trigger-only token can be seen not to be allowed, and marks the rest."""
        allowed = version.manifest.parameters
        for name in (each for each in params if each not in allowed):
            raise ForbiddenError(
                f"a trigger-only token may set only the parameters that {version.app} declares "
                f"({', '.join(allowed) or 'none'}), not {name!r:.100}{did_you_mean(name[:100], allowed)}"
            )
        if params and version.manifest.kind in ("workflow", "coordinator"):
            try:
                mould = self.mould(version, tuple(params))
            except InputError:
                self._spec(version, params, datetime.now(UTC), None)  # The fault may be another.
                raise ForbiddenError(
                    f"a trigger-only token may not set rayflow's own settings, such as retries, "
                    f"and {version.app} takes one from {' or '.join(params)}"
                ) from None
            if objection := mould.objection(params):
                raise ForbiddenError(objection)
            return mould.triggered(params)
        texts = (
            tuple(dict.fromkeys(texts_in(list(params.values())))) if version.manifest.kind == "python" else ()
        )
        return Triggered(texts=texts) if texts else None


def source_of(
    version: Version, params: Mapping[str, Any] | None = None, *, restricted: bool = False
) -> Source:
    names = tuple(params) if params and restricted else ()
    return Source(version.app, params or {}, app=version.app, version=version.number, restricted=names)


@contextmanager
def _naming(kept: Choices, number: int) -> Iterator[None]:
    """The cause of a refusal may be a value that the command did not give."""
    try:
        yield
    except (DefinitionError, NotFoundError):
        raise
    except InputError as error:
        remedies = [f"--unset {name}" for name in kept.params]
        remedies += (f"--reset {flag}" for flag in deploy_options.flags_of(kept))
        if not remedies:
            raise
        raise InputError(
            f"{error}\nWhat version {number} was given is kept, unless you drop it: {', '.join(remedies)}"
        ) from None


def _replaced_by(connection: sa.Connection, version: Version) -> Version:
    """What served until it was deployed. The number below may be one that was rolled back as bad."""
    verb = audit.verb_before(connection, version.app, f"deploy {version.number}", ("deploy ", "rollback "))
    below = int(verb.split()[1]) + 1 if verb else version.number
    if earlier := apps.versions(connection, version.app, below=below, limit=1):
        return earlier[0]
    raise ConflictError(f"{version.app} has no version before {version.number}")


def _masker(version: Version) -> Masker:
    return Masker(version.package.params, secrets_of([version.package, version.choices]))


def _view(connection: sa.Connection, version: Version, serving: int) -> VersionView:
    manifest: Manifest = version.manifest
    is_serving, masker = version.number == serving, _masker(version)
    return {
        "name": version.app,
        "version": version.number,
        "serving": is_serving,
        "kind": manifest.kind,
        "target": masker.text(version.package.target),
        "snapshot": version.package.snapshot,
        "parameters": list(manifest.parameters),
        "params": masker.params(),
        "schedule_id": lifecycle.of_app(connection, version.app) if is_serving else None,
        "user": version.user,
        "created_at": format_epoch(version.created_at),
    }
