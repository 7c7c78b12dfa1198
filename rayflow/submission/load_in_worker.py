"""What a worker does for a gateway, which never imports users' code. `root` is the unpacked snapshot."""

import inspect
from collections.abc import Collection, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from rayflow.authoring import arguments, manifests
from rayflow.authoring.datasets import with_outputs
from rayflow.authoring.workflows import as_workflow
from rayflow.files.code_files import folder_contents
from rayflow.model.errors import InputError, did_you_mean
from rayflow.model.graph import WorkflowGraph
from rayflow.model.package import Kind, Manifest
from rayflow.store import snapshots
from rayflow.store.storage import Storage
from rayflow.submission import python_targets, tracing
from rayflow.submission.requests import RunRequest


def do_nothing(root: Path, storage: Storage) -> None:
    """A call that returns shows that the runtime environment can be set up."""


def describe(
    root: Path, storage: Storage, request: RunRequest, timing: Mapping[str, Any], declares: Collection[str]
) -> Any:
    """Returns a `Manifest` as JSON. Raises if every run of this code would be refused."""
    thing, packed = python_targets.load(request.target, folder=root)
    found = manifests.describe(thing, **timing)
    names = tuple(each.name for each in found.parameters)
    if workflow := as_workflow(thing):
        tracing.refuse_job_options(request.options)
        _check_parameters(workflow, names, request.params, declares)
    else:
        tracing.check_job_options(thing, request.options)
    schedule = with_outputs(found.schedule, workflow._produces if workflow else ())
    kind: Kind = "python" if workflow else "processor"
    folder = _inside(root, packed.root)
    manifest = Manifest(kind, found.name, packed.reference, folder, names, schedule, found.parameters)
    return TypeAdapter(Manifest).dump_python(manifest, mode="json")


def trace(root: Path, storage: Storage, request: RunRequest, tz: str | None) -> Any:
    """Returns the graph of one run, its parameters and, if the trace has added files, a new snapshot."""
    traced = tracing.trace(request, tz=tz, folder=root)
    wanted = {str(Path(_inside(root, traced.root), name)): data for name, data in traced.contents.items()}
    added = {name: data for name, data in wanted.items() if not (root / name).is_file()}
    return {
        "workflow": TypeAdapter(WorkflowGraph).dump_python(traced.graph.workflow, mode="json"),
        "params": traced.graph.params,
        "snapshot": snapshots.save(storage, {**folder_contents(root), **added}) if added else None,
    }


def _check_parameters(
    workflow: Any, names: tuple[str, ...], params: Mapping[str, Any], declares: Collection[str]
) -> None:
    """Checks those that are given. Others may be missing, since triggers can bring them."""
    declared = inspect.signature(workflow.function).parameters.values()
    if not any(each.kind is each.VAR_KEYWORD for each in declared):
        for name in (each for each in declares if each not in names):
            hint = did_you_mean(name, names)
            raise InputError(f"--declare: {workflow.__name__} has no parameter {name!r}{hint}")
    by_name = (each.name for each in declared if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY))
    lenient: Any = partial(workflow.function, **{name: None for name in by_name if name not in params})
    lenient.__name__ = workflow.__name__
    arguments.bind(lenient, params)


def _inside(root: Path, folder: Path) -> str:
    root, folder = root.resolve(), folder.resolve()
    return "/".join(folder.relative_to(root).parts) if folder.is_relative_to(root) else ""
