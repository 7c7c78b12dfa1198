"""From a TARGET on this host to what is sent to a gateway."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from os import fspath
from os.path import lexists
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from rayflow.authoring import references
from rayflow.authoring.jobs import plain_options, plain_params
from rayflow.authoring.packing import pack_reference
from rayflow.client.app_client import AppClient, Deployment
from rayflow.files.code import folder_contents
from rayflow.model.errors import InputError, NotFoundError
from rayflow.model.package import GRAPH_FILE, Package, Traced
from rayflow.model.run import RunSpec, Source
from rayflow.oozie.apps import PATH_PROPERTIES, App, is_properties, job_properties
from rayflow.oozie.documents import read_xml
from rayflow.oozie.properties import read_properties
from rayflow.queries.responses import OriginView
from rayflow.settings import Settings
from rayflow.store import snapshots
from rayflow.submit import targets, uploads

_ARCHIVES = (".zip", ".whl")
_TARS = (".tar", ".tar.gz", ".tgz")


@dataclass(frozen=True, slots=True)
class Shipment:
    contents: snapshots.Contents
    package: Package
    """Without its snapshot's name."""
    source: Source | None
    traced: Traced | None = None
    nominal_time: datetime | None = None
    """What it was traced for."""

    def send(self, upload: Callable[[snapshots.Contents], str]) -> Package:
        package = replace(self.package, snapshot=upload(self.contents))
        if self.traced is None:
            return package
        # Apart from the code, so that runs of the same code share a snapshot, and with it their workers.
        text = json.dumps(TypeAdapter(Traced).dump_python(self.traced), default=str)
        return replace(package, graph=upload({GRAPH_FILE: text.encode()}))


def gather(
    request: targets.Request,
    settings: Settings,
    staging: Path,
    entry: str | None = None,
    *,
    imports: bool = False,
) -> Shipment:
    """With `entry`, the target is a folder, a zip or a wheel that goes whole, and that is what to run in it.

    With `imports`, a Python target is traced here, for one run. Otherwise it is only read.
    """
    if entry == "":
        raise InputError("--entry is empty; say what to run, as in --entry jobs.py:Name")
    package = _mounted(Package("", workdir=str(Path.cwd())), request, settings)
    request = replace(request, mounts={**settings.mounts, **request.mounts})
    without = settings.data_folders(request.mounts)
    if imports and not entry and targets.is_python(request.target):
        draft = targets.read(request, staging, without=without)
        assert isinstance(draft, targets.Draft)
        traced = Traced(draft.workflow, draft.params, draft.source)
        return Shipment(draft.contents, replace(package, uri=draft.uri), None, traced, draft.nominal_time)
    package = replace(package, params=plain_params(request.params))
    if fspath(request.target).lower().endswith(_TARS):
        raise InputError(f"{request.target} is a tar archive; send a folder, a zip or a wheel")
    if entry and entry.endswith(".py"):
        raise InputError(f"say what to run in that file, as in --entry {entry}:Name")
    if entry or fspath(request.target).lower().endswith(_ARCHIVES):
        folder = _folder_of(Path(request.target), entry, staging)
        whole = replace(package, target=entry or ".", options=plain_options(request.options))
        options = {**whole.options, targets.SENT_WHOLE: entry}
        sent_from = Source(str(Path(request.target).absolute()), package.params, options)
        return Shipment(folder_contents(folder, without=without), whole, sent_from)
    if targets.is_python(request.target):
        packed = pack_reference(fspath(request.target), without)
        if not (packed.contents or packed.target):
            raise NotFoundError(f"{references.split(fspath(request.target))[0]} does not exist")
        options = plain_options(request.options)
        package = replace(package, target=packed.reference, options=options, uri=f"file://{packed.root}")
        source = Source(packed.target, package.params, options) if packed.target else None
        return Shipment(packed.contents, package, source)
    app = targets.locate(request, staging)
    package = replace(package, target=app.definition, properties=_from_files(request, app), uri=app.uri)
    return Shipment(folder_contents(app.folder, without=without), package, targets.source_of(request))


def origin_of(spec: RunSpec) -> OriginView | None:
    """What its submitter's host needs to read a run's code again. None for a run of a deployed app."""
    if spec.source is None or spec.source.app:
        return None
    return {
        "target": spec.source.target,
        "params": dict(spec.source.params),
        "options": dict(spec.source.options),
        "runtime_env": dict(spec.code.runtime_env),
        "mounts": dict(spec.mounts),
        "nominal_time": spec.nominal_time.isoformat(),
    }


def gather_again(
    origin: Mapping[str, Any],
    params: Mapping[str, Any],
    mounts: Mapping[str, str],
    settings: Settings,
    staging: Path,
) -> Shipment:
    """For a rerun, with its new `params` and `mounts`. The run's own mounts beat the settings'."""
    options, environment = dict(origin["options"]), origin["runtime_env"]
    entry, at = options.pop(targets.SENT_WHOLE, None), datetime.fromisoformat(origin["nominal_time"])
    request = targets.Request(origin["target"], {**origin["params"], **params}, options, at, mounts)
    settings = settings.model_copy(update={"mounts": {**settings.mounts, **origin["mounts"]}})
    try:
        shipment = gather(request, settings, staging, entry, imports=not environment)
    except NotFoundError as error:
        raise NotFoundError(f"{error}; --same-code reruns the code that it ran before") from None
    return replace(shipment, package=replace(shipment.package, runtime_env=environment))


def gather_version(
    request: targets.Request,
    settings: Settings,
    staging: Path,
    entry: str | None,
    apps: AppClient,
    name: str | None,
    deployment: Deployment,
) -> Shipment:
    """What earlier deployments have left can say where the app stands, and which folders hold data."""
    is_whole = entry or fspath(request.target).lower().endswith((*_ARCHIVES, *_TARS))
    is_found_here = not (is_whole or targets.is_python(request.target))
    if name is None and is_found_here:
        app = targets.locate(replace(request, mounts={**settings.mounts, **request.mounts}), staging)
        name = read_xml(app.path).attributes.get("name")
    kept: Mapping[str, Any] = {"params": {}, "mounts": {}}
    with suppress(NotFoundError):  # What cannot name an app has no route. `deploy` says so.
        kept = apps.kept(name) if name else kept
    params = {key: value for key, value in kept["params"].items() if key not in deployment.unset}
    mounts = {} if "mount" in deployment.reset else kept["mounts"]
    complete = replace(request, params={**params, **request.params}, mounts={**mounts, **request.mounts})
    shipment = gather(complete, settings, staging, entry)
    own = replace(shipment.package, params=plain_params(request.params))
    return replace(shipment, package=_mounted(own, request, settings))


def _mounted(package: Package, request: targets.Request, settings: Settings) -> Package:
    fallback = {source: to for source, to in settings.mounts.items() if source not in request.mounts}
    return replace(package, mounts=request.mounts, fallback_mounts=fallback)


def _from_files(request: targets.Request, app: App) -> dict[str, str]:
    """Its properties as they would be without the request's, and the application path as it was found."""
    path, own_path = Path(request.target), PATH_PROPERTIES[app.kind]
    file = path if is_properties(path) else job_properties(path if path.is_dir() else path.parent)
    beaten = {k: v for k, v in (read_properties(file) if file else {}).items() if k in request.params}
    others = {name: value for name, value in app.properties.items() if name not in request.params}
    return {**others, **beaten, own_path: app.properties[own_path]}


def _folder_of(path: Path, entry: str | None, staging: Path) -> Path:
    if path.is_dir():
        return path
    if not path.exists():
        raise NotFoundError(f"{path} does not exist")
    if path.suffix.lower() == ".whl" and not entry:
        raise InputError("say what to run in that wheel, as in --entry package.module:Name")
    (folder := staging / "archive").mkdir()
    with path.open("rb") as file:
        uploads.extract(file, folder)
    # `zip -r app.zip app` puts everything one folder down, where an entry need not say so.
    inside = list(folder.iterdir())
    if entry and len(inside) == 1 and inside[0].is_dir():
        return folder if _holds(folder, entry) and not _holds(inside[0], entry) else inside[0]
    return folder


def _holds(folder: Path, entry: str) -> bool:
    place = references.split(entry)[0] if references.is_reference(entry) else entry
    module = place.replace(".", "/")
    return any(lexists(f"{folder}/{name}") for name in (place, module, f"{module}.py"))
