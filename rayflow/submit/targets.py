"""From a TARGET, a class or a function to what a run is made of. Nothing here needs a store or Ray."""

import inspect
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rayflow.authoring import references
from rayflow.authoring.jobs import check_processor, lone_job, plain_options, plain_params
from rayflow.authoring.packing import Packed, pack_object, pack_reference
from rayflow.authoring.processor import MapJobProcessor
from rayflow.authoring.workflows import as_workflow
from rayflow.files.code import folder_contents
from rayflow.files.layer import Files
from rayflow.model.errors import InputError
from rayflow.model.graph import Workflow
from rayflow.model.moments import Moment, read_moment
from rayflow.model.options import check_effect, parse_job_options
from rayflow.model.run import Code, RunSpec, Source
from rayflow.model.values import as_properties
from rayflow.store import snapshots
from rayflow.store.storage import Storage
from rayflow.submit import tracing

if TYPE_CHECKING:
    from rayflow.oozie.apps import App


SENT_WHOLE = "sent-whole"
"""In a source's options: its target went to a gateway as a folder or an archive. The value is the entry."""


@dataclass(frozen=True, slots=True)
class Request:
    """A run as it was asked for."""

    target: Any
    params: Mapping[str, Any] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)
    nominal_time: Moment | None = None
    """As it was given, since it may be on a clock that is not known yet. None is now."""
    mounts: Mapping[str, str] = field(default_factory=dict)
    tz: str | None = None
    """The zone of the schedule that a Python workflow was deployed with."""
    code_folder: Path | None = None
    """Where a relative Python target is, if not in the working folder."""


@dataclass(frozen=True, slots=True)
class Draft:
    """A run that has been read and checked, and whose code is not pinned yet."""

    request: Request
    workflow: Workflow
    params: Mapping[str, Any]
    uri: str
    contents: snapshots.Contents
    source: Source | None
    nominal_time: datetime

    def pin(self, storage: Storage) -> RunSpec:
        code, at = Code(snapshots.save(storage, self.contents), self.uri), self.nominal_time
        workdir = str(Path.cwd())
        return RunSpec(self.workflow, self.params, code, at, at, self.request.mounts, self.source, workdir)


def nominal_time(given: Moment | None, clock: str | None = None) -> datetime:
    """A date, or a time with no offset, is in the zone `clock`: that of the schedule, if there is one."""
    if given is None:
        return datetime.now(UTC).replace(microsecond=0)
    if isinstance(given, datetime) and given.tzinfo:
        return given.astimezone(UTC)
    return read_moment(given, clock or "UTC")


def refuse_nominal_time(given: Moment | None, kind: str) -> None:
    if given is not None:
        raise InputError(
            f"this is a {kind}, not a workflow, and takes no nominal time: its slots have their own. "
            "Set its start and end, or deploy it and use backfill or trigger"
        )


def is_python(target: Any) -> bool:
    if isinstance(target, str | PathLike):
        return references.is_reference(text := fspath(target)) and not Path(text).exists()
    return True


def read(request: Request, staging: Path, *, without: Collection[Path] = ()) -> "Draft | App":
    """An `App` is a coordinator or a bundle. One that is not on this host is downloaded into `staging`.

    A snapshot leaves out the folders in `without`.
    """
    if SENT_WHOLE in request.options:
        raise InputError("only a gateway reads that code again; name it with --url, or use --same-code")
    if is_python(request.target):
        return _read_python(request, without)
    from rayflow.oozie.workflow.loading import load_workflow

    app = locate(request, staging)
    if app.kind != "workflow":
        refuse_nominal_time(request.nominal_time, app.kind)
        return app
    at = nominal_time(request.nominal_time)
    workflow, properties = load_workflow(app)
    contents = folder_contents(app.folder, without=without)
    return Draft(request, workflow, properties, app.uri, contents, source_of(request), at)


def locate(request: Request, staging: Path) -> "App":
    from rayflow.oozie import apps

    if given := [name for name, value in request.options.items() if value is not None]:
        raise InputError(f"the option {given[0]} is for a processor; an Oozie app sets it on each action")
    target = fspath(request.target)
    if target.endswith(".py"):
        raise InputError(f"say what to run in that file, as in {target}:Name")
    return apps.locate(target, as_properties(request.params), Files(request.mounts), staging=staging)


def source_of(request: Request) -> Source:
    return Source(str(Path(request.target).absolute()), as_properties(request.params))


def load_python(
    target: Any, without: Collection[Path] = (), folder: Path | None = None
) -> tuple[Any, Packed]:
    """Imports it into this process, so a gateway must leave this to a worker."""
    if not isinstance(target, str | PathLike):
        if not hasattr(target, "__qualname__"):
            kind = type(target).__name__
            raise InputError(f"run a processor's class, a workflow or a path, not an instance of {kind}")
        packed = pack_object(target, without)
        is_stale = packed.target and (flow := as_workflow(target)) and flow._is_stale()
        # Its steps will come from the file as it is now, and so must its body.
        return tracing.load_afresh(packed) if is_stale else target, packed
    if (own := tracing.live_in_main(fspath(target))) is not None:
        return own, pack_object(own, without)
    packed = pack_reference(fspath(target), without, folder)
    return tracing.load_afresh(packed), packed


def can_read_again(source: Source) -> bool:
    """What a notebook defined is to be had only in that notebook."""
    return not source.target.startswith("__main__:") or tracing.live_in_main(source.target) is not None


def _read_python(request: Request, without: Collection[Path]) -> Draft:
    thing, packed = load_python(request.target, without, request.code_folder)
    uri = f"file://{packed.root}"
    if flow := as_workflow(thing):
        at = nominal_time(request.nominal_time, flow._zone(request.tz))
        made = tracing.trace(flow, packed, request.params, request.options, at, without, request.tz)
        return Draft(request, made.workflow, made.params, uri, made.contents, made.source, at)
    if inspect.isfunction(thing):
        raise InputError(f"{thing.__name__} is a plain function; put @rf.workflow or @rf.step above it")
    options = plain_options(request.options)
    check_job(thing, options)
    params = plain_params(request.params)
    workflow = lone_job(thing.__name__, packed.reference, options)
    source = Source(packed.target, params, options) if packed.target else None
    return Draft(request, workflow, params, uri, packed.contents, source, nominal_time(request.nominal_time))


def check_job(processor: Any, options: Mapping[str, Any]) -> None:
    mode = check_processor(processor, parse_job_options(options))
    check_effect(options, mode, can_map=issubclass(processor, MapJobProcessor))
