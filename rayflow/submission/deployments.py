"""Deployed apps. Each deployment is a new version. New runs take the one that serves; others keep theirs."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import sqlalchemy as sa

from rayflow.model.errors import ConflictError, DefinitionError, InputError, NotFoundError
from rayflow.model.package import DeployOptions, Manifest, Package
from rayflow.model.run import Source
from rayflow.queries import app_views
from rayflow.queries.responses import DeploymentPreview, DeploymentView, KeptValues
from rayflow.schedules import cycles, lifecycle
from rayflow.schedules.spec import ScheduleSpec
from rayflow.store import apps, audit, schedules
from rayflow.store.apps import Version
from rayflow.store.tokens import check_name
from rayflow.submission import app_runs, deploy_checks, deploy_options, inferred_deploy_options
from rayflow.submission.deploy_start import StartPlanner
from rayflow.submission.requests import Deployment, Submission
from rayflow.submission.resolve import Resolver


@dataclass(frozen=True, slots=True)
class _Prepared:
    """A version that has passed every check."""

    replaces: int
    package: Package
    manifest: Manifest
    chosen: DeployOptions
    kept: DeployOptions
    schedule: ScheduleSpec | None
    preview: DeploymentPreview


@dataclass(frozen=True, slots=True)
class Deployer:
    resolver: Resolver
    user: str

    def deploy(self, name: str | None, package: Package, deployment: Deployment) -> DeploymentView:
        """All that can fail comes before the one commit, so a bad version never serves."""
        name = self._name(name, package)
        while True:
            new = self._prepare(name, package, deployment)
            with self.resolver.store.database.write() as connection:
                schedules.lock(connection)
                # If another deployment came in meanwhile, start over, or its values would be lost.
                if apps.numbers_serving(connection, [name]).get(name, 0) == new.replaces:
                    version = apps.add(
                        connection, name, new.package, new.manifest, new.chosen, user=self.user
                    )
                    view = self._serve(connection, version, new.schedule, "deploy", new.kept)
                    view["past"] = new.preview["past"]
                    view["warnings"] += new.preview["warnings"]
                    return view

    def preview(self, name: str | None, package: Package, deployment: Deployment) -> DeploymentPreview:
        new = self._prepare(name := self._name(name, package), package, deployment)
        if new.schedule:
            with self.resolver.store.database.read() as connection:
                cycles.refuse(connection, new.schedule, schedules.of_app(connection, name), datetime.now(UTC))
        own = [str(each) for each in new.schedule.warnings] if new.schedule else []
        return {"past": new.preview["past"], "warnings": own + new.preview["warnings"]}

    def _name(self, name: str | None, package: Package) -> str:
        if package.graph:
            raise InputError("a graph is one run's, and cannot be deployed")
        self.resolver.check_mounts(package.mounts)
        name = self._name_in_code(package) if name is None else name
        try:
            check_name(name, "an app")
        except InputError as error:
            raise InputError(f"{error}; --name gives it another") from None
        return name

    def _prepare(self, name: str, package: Package, deployment: Deployment) -> _Prepared:
        former, earlier = self._serving_options(name, package, deployment)
        number, kept = former.number if former else 0, deploy_options.kept(earlier, package, deployment)
        chosen = deploy_options.together(kept, deploy_options.given_in(package, deployment))
        with _naming_kept_values(kept, number):
            given = Submission(deploy_options.applied(chosen, package), Source(name, app=name))
            submission, manifest = self.resolver.inspect(given, self.user, chosen.timing, chosen.declares)
            parameters = tuple(dict.fromkeys((*manifest.parameters, *chosen.declares)))
            manifest = replace(manifest, parameters=parameters)
            schedule = self._schedule(name, submission.package, manifest)
            gone = set(former.manifest.parameters if former else ()) - {*earlier.declares, *parameters}
            deploy_checks.check(self.resolver, submission, manifest, schedule, gone & kept.params.keys())
        planner = StartPlanner(self.resolver.store, name, deployment, chosen.timing.get("start"))
        schedule = planner.plan(schedule)
        preview = DeploymentPreview(past=planner.past, warnings=planner.warnings)
        return _Prepared(number, submission.package, manifest, chosen, kept, schedule, preview)

    def kept(self, name: str) -> KeptValues:
        _, earlier = self._serving_options(name, Package(""), Deployment(reset=("schedule",)))
        return {"params": dict(earlier.params), "mounts": {**earlier.fallback_mounts, **earlier.mounts}}

    def rollback(self, name: str, number: int | None) -> DeploymentView:
        with self.resolver.store.database.read() as connection:
            serving = apps.serving(connection, name)
            wanted = (
                _replaced_by(connection, serving) if number is None else apps.get(connection, name, number)
            )
        schedule = self._schedule(name, wanted.package, wanted.manifest)
        with self.resolver.store.database.write() as connection:
            schedules.lock(connection)
            apps.serve(connection, apps.get(connection, name, wanted.number))
            return self._serve(connection, wanted, schedule, "rollback", DeployOptions())

    def undeploy(self, name: str) -> None:
        with self.resolver.store.database.write() as connection:
            schedules.lock(connection)
            apps.serving(connection, name)
            apps.withdraw(connection, name)
            lifecycle.deploy(connection, name, None, user=self.user)
            audit.record(connection, self.user, "undeploy", name)

    def _schedule(self, name: str, package: Package, manifest: Manifest) -> ScheduleSpec | None:
        if not (manifest.has_slots or manifest.schedule):
            return None
        return self.resolver.resolve_schedule(Submission(package, Source(name, app=name)), manifest)

    def _name_in_code(self, package: Package) -> str:
        """The name that the code gives itself. Importing it may need an earlier deployment's environment."""
        try:
            return self.resolver.describe(package, self.user).name
        except InputError:
            with self.resolver.store.database.read() as connection:
                deployed = [each.package for each in apps.listing(connection, limit=None, offset=0)]
            alike = [each for each in deployed if each.target == package.target and each.runtime_env]
            if package.runtime_env or not alike:
                raise
        return self.resolver.describe(replace(package, runtime_env=alike[0].runtime_env), self.user).name

    def _serving_options(
        self, name: str, package: Package, deployment: Deployment
    ) -> tuple[Version | None, DeployOptions]:
        """The version that serves, and what it was deployed with."""
        try:
            with self.resolver.store.database.read() as connection:
                version = apps.serving(connection, name)
        except NotFoundError:
            return None, DeployOptions()
        given = version.choices or inferred_deploy_options.infer(version, self.resolver, package, deployment)
        return version, given

    def _serve(
        self,
        connection: sa.Connection,
        version: Version,
        schedule: ScheduleSpec | None,
        verb: str,
        kept: DeployOptions,
    ) -> DeploymentView:
        warnings = [str(each) for each in schedule.warnings] if schedule else []
        if schedule:
            template = replace(schedule.template, source=app_runs.source_of(version))
            schedule = replace(schedule, template=template)
            if stored := schedules.of_app(connection, version.app):
                warnings += lifecycle.describe_update(connection, stored, schedule)
        elif retired := lifecycle.of_app(connection, version.app):
            warnings.append(f"this version has no schedule, so {retired} makes no more slots")
        lifecycle.deploy(connection, version.app, schedule, user=self.user)
        audit.record(connection, self.user, f"{verb} {version.number}", version.app)
        chosen, in_effect = version.choices or DeployOptions(), self.resolver.mounts(version.package)
        mounts = {source: in_effect[source] for source in (*chosen.fallback_mounts, *chosen.mounts)}
        flags, masker = deploy_options.flags_of(replace(chosen, mounts=mounts)), app_views.masker_of(version)
        return {
            **app_views.view(connection, version, version.number),
            "flags": {name: masker.text(text) for name, text in flags.items()},
            "kept": {"params": list(kept.params), "flags": list(deploy_options.flags_of(kept))},
            "past": [],
            "warnings": warnings,
        }


@contextmanager
def _naming_kept_values(kept: DeployOptions, number: int) -> Iterator[None]:
    """Adds the kept values to a refusal's message, since one of them may be its cause."""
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
    """The version that served until this one was deployed. The next lower one may have been rolled back."""
    verb = audit.verb_before(connection, version.app, f"deploy {version.number}", ("deploy ", "rollback "))
    below = int(verb.split()[1]) + 1 if verb else version.number
    if earlier := apps.versions(connection, version.app, below=below, limit=1):
        return earlier[0]
    raise ConflictError(f"{version.app} has no version before {version.number}")
