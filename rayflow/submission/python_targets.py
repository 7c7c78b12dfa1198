"""Imports the Python object that a TARGET names. A gateway never does this itself: see `load_in_worker`."""

import importlib
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from os import PathLike, fspath
from pathlib import Path
from types import ModuleType
from typing import Any

from rayflow.authoring import references
from rayflow.authoring.needed_files import Packed, pack_object, pack_reference
from rayflow.authoring.shadowed_modules import own_modules_first
from rayflow.authoring.workflows import Workflow, as_workflow
from rayflow.model.errors import InputError

_imported: dict[str, ModuleType] = {}
"""The modules that were imported for a target, and not by this process's own code."""


def is_python(target: Any) -> bool:
    if isinstance(target, str | PathLike):
        return references.is_reference(text := fspath(target)) and not Path(text).exists()
    return True


def load(target: Any, without: Collection[Path] = (), folder: Path | None = None) -> tuple[Any, Packed]:
    """Returns the object, and the files that a worker needs for it, leaving out the folders in `without`.

    A relative target is looked for in `folder`, or else in the working folder.
    """
    if not isinstance(target, str | PathLike):
        if not hasattr(target, "__qualname__"):
            kind = type(target).__name__
            raise InputError(f"run a processor's class, a workflow or a path, not an instance of {kind}")
        packed = pack_object(target, without)
        is_stale = packed.target and (flow := as_workflow(target)) and flow._is_stale()
        # Workers import its steps from the file as it is now, so its body must come from there too.
        return _load_afresh(packed) if is_stale else target, packed
    if (own := _find_in_main(fspath(target))) is not None:
        return own, pack_object(own, without)
    packed = pack_reference(fspath(target), without, folder)
    return _load_afresh(packed), packed


def can_load(target: str) -> bool:
    """A workflow that a notebook defined can be loaded again only in that notebook."""
    return not target.startswith("__main__:") or _find_in_main(target) is not None


def source_files(packed: Packed) -> list[Path]:
    return [file for file in packed.contents.values() if isinstance(file, Path) and file.suffix == ".py"]


def _load_afresh(packed: Packed) -> Any:
    """Imports the files as they are now, with no module left over from an earlier run."""
    with _forgetting_earlier_targets(packed), own_modules_first(packed.root, source_files(packed), anew=True):
        return _load(packed)


@contextmanager
def _forgetting_earlier_targets(packed: Packed) -> Iterator[None]:
    """Two targets can each have a `helpers.py`. Only what was imported for a target is ever forgotten."""
    tops = {file.relative_to(packed.root).parts[0].removesuffix(".py") for file in source_files(packed)}

    def is_own(name: str) -> bool:
        return name.partition(".")[0] in tops or name.startswith(references.ALIAS)

    for name in [name for name in _imported if is_own(name)]:
        if _imported.pop(name) is sys.modules.get(name):
            del sys.modules[name]
    if tops:
        sys.path[:] = dict.fromkeys([str(packed.root), *sys.path])
        importlib.invalidate_caches()
    before = set(sys.modules)
    try:
        yield
    finally:
        _imported.update({name: sys.modules[name] for name in set(sys.modules) - before if is_own(name)})


def _load(packed: Packed) -> Any:
    thing = references.load(packed.reference, packed.root)
    if isinstance(thing, Workflow) and thing._is_stale():
        files = {str(file) for file in packed.contents.values() if isinstance(file, Path)}
        for name, module in list(sys.modules.items()):
            if name != "__main__" and getattr(module, "__dict__", {}).get("__file__") in files:
                del sys.modules[name]
        return references.load(packed.reference, packed.root)
    return thing


def _find_in_main(target: str) -> Any:
    """The workflow of that name in this process's script or notebook, if the target names one of those."""
    (place, name), main = references.split(target), sys.modules["__main__"]
    file = getattr(main, "__file__", None)
    is_own = place == "__main__" or (file and Path(place) == Path(file).absolute())
    return found if is_own and isinstance(found := getattr(main, name, None), Workflow) else None
