"""The first step of the way in, on the caller's host: a `RunRequest` becomes a snapshot and a `Package`."""

import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import chdir, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from os import PathLike, fspath
from os.path import lexists
from pathlib import Path
from typing import Any

from rayflow.authoring import references
from rayflow.authoring.needed_files import pack_reference
from rayflow.authoring.processor_action import plain_options, plain_params
from rayflow.files.code_files import folder_contents
from rayflow.files.filesystem import Files
from rayflow.model.errors import InputError, NotFoundError
from rayflow.model.package import Package
from rayflow.model.run import Source
from rayflow.model.values import as_properties, without_nulls
from rayflow.oozie import apps
from rayflow.oozie.properties import read_properties
from rayflow.oozie.workflow.loading import load_workflow
from rayflow.oozie.xml_parser import read_xml
from rayflow.queries.responses import KeptValues, OriginView
from rayflow.settings import Settings
from rayflow.store.snapshots import Contents
from rayflow.submission import python_targets, tracing, uploads
from rayflow.submission.requests import Deployment, RunRequest, Submission

_SENT_WHOLE = "sent-whole"
"""In a source's options: its target is a folder or an archive that was sent whole. The value is the entry."""
_ARCHIVES = (".zip", ".whl")
_TARS = (".tar", ".tar.gz", ".tgz")


@dataclass(frozen=True, slots=True)
class Packager:
    settings: Settings
    upload: Callable[[Contents], str]
    """Stores the files, and returns their snapshot's name."""

    @contextmanager
    def for_run(self, request: RunRequest) -> Iterator[Submission]:
        """The submission's `root` may be a temporary folder, which lasts until the block ends."""
        with tempfile.TemporaryDirectory() as staging:
            yield self._package(request, self.settings.mounts, Path(staging), is_one_run=True)

    @contextmanager
    def for_rerun(
        self, origin: OriginView, params: Mapping[str, Any], mounts: Mapping[str, str]
    ) -> Iterator[Submission]:
        """Reads a job's code again from where it came. The job's mounts beat those of the settings."""
        options, at = dict(origin["options"]), datetime.fromisoformat(origin["nominal_time"])
        entry, target = options.pop(_SENT_WHOLE, None), origin["target"]
        request = RunRequest(
            target, {**origin["params"], **params}, options, at, mounts, entry, origin["runtime_env"]
        )
        # A local module, and an app that a body names, are found from the folder that the run started in.
        folder = origin["workdir"] if python_targets.is_python(target) else None
        with tempfile.TemporaryDirectory() as staging:
            try:
                with chdir(folder) if folder and Path(folder).is_dir() else nullcontext():
                    fallback = {**self.settings.mounts, **origin["mounts"]}
                    submission = self._package(request, fallback, Path(staging), is_one_run=True)
            except NotFoundError as error:
                raise NotFoundError(f"{error}; --same-code reruns the code that it ran before") from None
            yield submission

    def for_deployment(
        self, request: RunRequest, name: str | None, deployment: Deployment, kept: Callable[[str], KeptValues]
    ) -> Package:
        """Finds the code with the values that earlier deployments have left, and sends only the new ones."""
        with tempfile.TemporaryDirectory() as staging:
            if name is None and not (_is_sent_whole(request) or python_targets.is_python(request.target)):
                app = locate(request, self.settings.mounts, Path(staging))
                name = read_xml(app.path).attributes.get("name")
            earlier: KeptValues = {"params": {}, "mounts": {}}
            with suppress(NotFoundError):  # The app is new, or its name is one that `deploy` will refuse.
                earlier = kept(name) if name else earlier
            params = _without(earlier["params"], deployment.unset)
            mounts = {**self.settings.mounts, **({} if "mount" in deployment.reset else earlier["mounts"])}
            complete = replace(request, params={**params, **request.params})
            package = self._package(complete, mounts, Path(staging), is_one_run=False).package
        own_mounts = _without(self.settings.mounts, request.mounts)
        return replace(package, params=plain_params(request.params), fallback_mounts=own_mounts)

    def _package(
        self, request: RunRequest, fallback: Mapping[str, str], staging: Path, *, is_one_run: bool
    ) -> Submission:
        without = self.settings.data_folders({**fallback, **request.mounts})
        traced = source = root = None
        at = request.nominal_time
        if _is_sent_whole(request):
            folder = _whole_folder(Path(request.target), request.entry, staging)
            contents: Contents = folder_contents(folder, without=without)
            package = Package(
                "", request.entry or ".", plain_params(request.params), plain_options(request.options)
            )
            options = {**package.options, _SENT_WHOLE: request.entry}
            source = Source(str(Path(request.target).absolute()), package.params, options)
        elif not python_targets.is_python(request.target):
            app = locate(request, fallback, staging)
            if is_one_run and app.kind == "workflow":
                load_workflow(app)  # So that a mistake is reported before anything is stored or started.
            contents, root = folder_contents(app.folder, without=without), app.folder
            params, in_files = as_properties(request.params), _properties_in_files(request, app)
            package = Package("", app.definition, params, uri=app.uri, properties=in_files)
            source = Source(str(Path(request.target).absolute()), params)
        elif is_one_run and not request.runtime_env:
            target = tracing.trace(request, without)
            contents, traced, at = target.contents, target.graph, target.nominal_time
            package = Package("", uri=f"file://{target.root}")
        else:  # A worker imports it: this host may lack its packages, and each run is traced anew.
            packed = pack_reference(fspath(request.target), without)
            if not (packed.contents or packed.target):
                raise NotFoundError(f"{references.split(fspath(request.target))[0]} does not exist")
            contents, uri = packed.contents, f"file://{packed.root}"
            package = Package(
                "", packed.reference, plain_params(request.params), plain_options(request.options), uri
            )
            source = Source(packed.target, package.params, package.options) if packed.target else None
        package = replace(
            package,
            snapshot=self.upload(contents),
            mounts=request.mounts,
            fallback_mounts=_without(fallback, request.mounts),
            workdir=str(Path.cwd()),
            runtime_env=request.runtime_env,
            priority=request.priority,
            no_cache=request.no_cache,
        )
        return Submission(package, source, at, traced, root)


def locate(request: RunRequest, fallback_mounts: Mapping[str, str], staging: Path) -> apps.App:
    """Finds the Oozie app that a request names. One that is not on this host is downloaded to `staging`."""
    for name in without_nulls(request.options):
        raise InputError(f"the option {name} is for a processor; an Oozie app sets it on each action")
    if (target := fspath(request.target)).endswith(".py"):
        raise InputError(f"say what to run in that file, as in {target}:Name")
    files = Files({**fallback_mounts, **request.mounts})
    return apps.locate(target, as_properties(request.params), files, staging=staging)


def _without(values: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name not in names}


def _properties_in_files(request: RunRequest, app: apps.App) -> dict[str, str]:
    """The app's properties as they would be without the request's, and its application path as found."""
    path, own_path = Path(request.target), apps.PATH_PROPERTIES[app.kind]
    file = path if apps.is_properties(path) else apps.job_properties(path if path.is_dir() else path.parent)
    beaten = {k: v for k, v in (read_properties(file) if file else {}).items() if k in request.params}
    others = _without(app.properties, as_properties(request.params))
    return {**others, **beaten, own_path: app.properties[own_path]}


def _is_sent_whole(request: RunRequest) -> bool:
    is_path = isinstance(request.target, str | PathLike)
    is_archive = is_path and fspath(request.target).lower().endswith((*_ARCHIVES, *_TARS))
    return request.entry is not None or is_archive


def _whole_folder(path: Path, entry: str | None, staging: Path) -> Path:
    """The folder itself, or the archive unpacked into `staging`."""
    if entry == "":
        raise InputError("--entry is empty; say what to run, as in --entry jobs.py:Name")
    if path.name.lower().endswith(_TARS):
        raise InputError(f"{path} is a tar archive; send a folder, a zip or a wheel")
    if entry and entry.endswith(".py"):
        raise InputError(f"say what to run in that file, as in --entry {entry}:Name")
    if path.is_dir():
        return path
    if not path.exists():
        raise NotFoundError(f"{path} does not exist")
    if path.suffix.lower() == ".whl" and not entry:
        raise InputError("say what to run in that wheel, as in --entry package.module:Name")
    (folder := staging / "archive").mkdir()
    with path.open("rb") as file:
        uploads.extract(file, folder)
    # `zip -r app.zip app` puts everything one folder down, and an entry need not say so.
    inside = list(folder.iterdir())
    if entry and len(inside) == 1 and inside[0].is_dir():
        return folder if _holds(folder, entry) and not _holds(inside[0], entry) else inside[0]
    return folder


def _holds(folder: Path, entry: str) -> bool:
    place = references.split(entry)[0] if references.is_reference(entry) else entry
    module = place.replace(".", "/")
    return any(lexists(f"{folder}/{name}") for name in (place, module, f"{module}.py"))
