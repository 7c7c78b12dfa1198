"""Runs an Oozie app's actions in order as workers would, with no engine and no Ray."""

import tempfile
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

from rayflow.actions.context import StopSignal, WorkerEnvironment
from rayflow.actions.perform import perform
from rayflow.authoring.attempt_secrets import AttemptSecrets
from rayflow.model.errors import NotFoundError
from rayflow.model.named_secret import NamedSecret
from rayflow.model.outcome import Errored, StartChild
from rayflow.model.package import Package
from rayflow.model.records import NodeRecord
from rayflow.model.run import Attempt, Code, RunSpec
from rayflow.model.site import Site
from rayflow.model.status import ActionStatus
from rayflow.queries import app_views
from rayflow.store import snapshots
from rayflow.store.column_types import JsonModel
from rayflow.submission import app_runs
from rayflow.submission.requests import Deployment
from tests.support.workflows import load


def stored(model):
    """As it comes back from the database."""
    column = JsonModel(type(model))
    return column.process_result_value(column.process_bind_param(model, None), None)


def script(text, *arguments, settings="", program="sh"):
    """A shell action's body, whose output is captured."""
    words = "".join(f"<argument>{each}</argument>" for each in ("-c", text, "sh", *arguments))
    body = f"{settings}<exec>{program}</exec>{words}<capture-output/>"
    return f'<shell xmlns="uri:oozie:shell-action:1.0">{body}</shell>'


def child(path, settings=""):
    return f"<sub-workflow><app-path>{path}</app-path>{settings}</sub-workflow>"


class Worker:
    def __init__(self, folder, storage):
        self.folder, self.storage = folder, storage
        self.secrets, self.fetched, self.specs = {}, [], []

    def spec(self, xml, overrides=None, **options):
        app = Path(tempfile.mkdtemp(dir=self.folder))
        graph, params = load(app, xml, overrides, **options)
        contents = {str(path.relative_to(app)): path for path in app.rglob("*") if path.is_file()}
        code, now = Code(snapshots.save(self.storage, contents), f"file://{app}"), datetime.now(UTC)
        return RunSpec(graph, params, code, now, now)

    def run(self, spec, records=None):
        """The first error, or else the last action's data. The nodes in `records` are not run again."""
        self.specs.append(spec := stored(spec))
        records, node = dict(records or {}), spec.workflow.start
        while node != "end":
            if node not in records:
                outcome = self._attempt(spec, node, records)
                if isinstance(outcome, Errored):
                    return outcome
                data = self.run(outcome.spec) if isinstance(outcome, StartChild) else outcome.data
                if isinstance(data, Errored):
                    return data
                records[node] = NodeRecord(node, "shell", ActionStatus.OK, data=data)
            data, node = records[node].data, spec.workflow.nodes[node].ok
        return data

    def _attempt(self, spec, node, records):
        secrets = AttemptSecrets((), self._look_up, lambda found: None)
        runner = SimpleNamespace(secrets=secrets, storage=self.storage, record=records.get, callback_url=str)
        code = snapshots.unpack(self.storage, spec.code.snapshot, self.folder / "cache")
        with (self.folder / "log").open("ab", buffering=0) as log:
            scratch = Path(tempfile.mkdtemp(dir=self.folder))
            place = WorkerEnvironment(spec, code, Site(), runner, scratch, code.parent, log, StopSignal())
            return perform(Attempt("1-W", 0, node, 1, False, None), place)

    def _look_up(self, name):
        self.fetched.append(name)
        if name not in self.secrets:
            raise NotFoundError(f"there is no secret '{name}'")
        return NamedSecret(name, "value", self.secrets[name])


def deploy(local_client, files, params=None, declares=()):
    """The version that serves."""
    snapshot = local_client.upload({name: text.encode() for name, text in files.items()})
    local_client.add_version(
        "app", Package(snapshot, params=params or {}), Deployment(declares=tuple(declares))
    )
    return app_views.serving(local_client.store, "app")


def rerun_spec(local_client, spec, params):
    """The spec that a rerun of a run of `deploy`'s app would get."""
    return app_runs.for_rerun(
        local_client.scheduler.resolver, app_views.serving(local_client.store, "app"), spec, params
    )
