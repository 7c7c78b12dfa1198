"""What a worker does for a gateway, which never imports users' code. `root` is the unpacked snapshot."""

from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from rayflow.authoring import manifests
from rayflow.authoring.jobs import check_processor
from rayflow.files.code import folder_contents
from rayflow.model.graph import Workflow
from rayflow.model.options import parse_job_options
from rayflow.model.package import Kind, Manifest
from rayflow.store import snapshots
from rayflow.store.storage import Storage
from rayflow.submit import targets


def check(root: Path, storage: Storage) -> None:
    """That it is called at all shows that the runtime environment can be set up."""


def describe(
    root: Path, storage: Storage, target: str, options: dict[str, Any], timing: dict[str, Any] | None = None
) -> Any:
    """A `Manifest`."""
    thing, packed = targets.load_python(target, folder=root)
    if not (found := manifests.describe(thing, **(timing or {}))).traced:
        check_processor(thing, parse_job_options(options))
    kind: Kind = "python" if found.traced else "processor"
    names, folder = tuple(each.name for each in found.parameters), _inside(root, packed.root)
    manifest = Manifest(kind, found.name, packed.reference, folder, names, found.schedule)
    return TypeAdapter(Manifest).dump_python(manifest, mode="json")


def trace(
    root: Path,
    storage: Storage,
    target: str,
    params: dict[str, Any],
    options: dict[str, Any],
    at: str,
    tz: str | None = None,
) -> Any:
    """The graph of one run, with its parameters and, if the trace has added files, another snapshot."""
    request = targets.Request(target, params, options, datetime.fromisoformat(at), tz=tz, code_folder=root)
    draft = targets.read(request, root)
    assert isinstance(draft, targets.Draft)
    folder = _inside(root, Path(draft.uri.removeprefix("file://")))
    wanted = {str(Path(folder, name)): data for name, data in draft.contents.items()}
    added = {name: data for name, data in wanted.items() if not (root / name).is_file()}
    return {
        "workflow": TypeAdapter(Workflow).dump_python(draft.workflow, mode="json"),
        "params": draft.params,
        "snapshot": snapshots.save(storage, {**folder_contents(root), **added}) if added else None,
    }


def _inside(root: Path, folder: Path) -> str:
    root, folder = root.resolve(), folder.resolve()
    return "/".join(folder.relative_to(root).parts) if folder.is_relative_to(root) else ""
