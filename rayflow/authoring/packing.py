"""Gathers the files that a worker needs in order to load one Python object."""

import ast
import sys
import sysconfig
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import Any

from rayflow.authoring import references
from rayflow.model.errors import InputError

_INSTALLED = (*{sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")},)
_OWN_FOLDER = Path(__file__).parent.parent


@dataclass(frozen=True, slots=True)
class Packed:
    reference: str
    """What `references.load` takes, in a folder that holds `contents`."""
    root: Path
    contents: dict[str, Path | bytes]
    target: str | None
    """A TARGET that reads it again from where it came, if one can."""


def pack_reference(reference: str) -> Packed:
    """A file or a local module comes with the local modules that it imports. An installed one comes alone."""
    place, name = references.split(reference)
    if not place.endswith(".py"):
        root = Path.cwd()
        return Packed(reference, root, {**_with_imports(root, _files_of(root, place))}, reference)
    path = Path(place).expanduser().absolute()
    if not path.is_file():
        return Packed(f"{path.name}:{name}", path.parent, {}, None)
    root = path.parent
    while (root / "__init__.py").is_file() and root != root.parent:
        root = root.parent
    return _pack_file(root, path, name)


def pack_object(thing: Any) -> Packed:
    """By name where a worker can import it, and pickled where it lives in a script, notebook or function."""
    module = sys.modules.get(thing.__module__)
    file = getattr(module, "__file__", None)
    path = Path(file).absolute() if file and Path(file).is_file() else None
    root = _root_of(thing.__module__, path) if path else Path.cwd()
    is_named = thing.__module__ != "__main__" and _lookup(module, thing.__qualname__) is thing
    if is_named and path and is_installed(path):
        reference = f"{thing.__module__}:{thing.__qualname__}"
        return Packed(reference, Path.cwd(), {}, reference)
    if is_named and path:
        return _pack_file(root, path, thing.__qualname__)
    sources = [path] if path and not is_installed(path) else _loaded_from(root)
    name = f"{thing.__name__}{references.PICKLED}"
    return Packed(f"{name}:it", root, {**_with_imports(root, sources), name: by_value(thing)}, None)


def _pack_file(root: Path, path: Path, name: str) -> Packed:
    inside = path.relative_to(root)
    packages = _files_of(root, ".".join(inside.parent.parts))
    return Packed(f"{inside}:{name}", root, {**_with_imports(root, [path, *packages])}, f"{path}:{name}")


def by_value(thing: Any) -> bytes:
    from rayflow.authoring.pickling import Pickler

    try:
        Pickler(file := BytesIO()).dump(thing)
        return file.getvalue()
    except Exception as error:
        raise InputError(
            f"{getattr(thing, '__name__', thing)} cannot be sent to a worker: {references.describe(error)}. "
            "It uses a global that cannot be pickled; open files, locks and connections inside it instead"
        ) from None


def _lookup(module: Any, name: str) -> Any:
    for part in name.split("."):
        module = getattr(module, part, None)
    return module


def _root_of(module_name: str, path: Path) -> Path:
    """The folder from which that module has that name."""
    parts, place = (
        tuple(module_name.split(".")),
        path.parent if path.stem == "__init__" else path.with_suffix(""),
    )
    return place.parents[len(parts) - 1] if place.parts[-len(parts) :] == parts else path.parent


def is_installed(path: Path) -> bool:
    return (
        any(map(path.is_relative_to, _INSTALLED))
        or path.is_relative_to(_OWN_FOLDER)
        or not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    )


def _loaded_from(root: Path) -> list[Path]:
    """A notebook has no file to read its imports from."""
    files = (
        vars(module).get("__file__") for module in list(sys.modules.values()) if hasattr(module, "__dict__")
    )
    paths = (Path(file) for file in files if isinstance(file, str) and file.endswith(".py"))
    return [path for path in paths if path.is_relative_to(root) and path.is_file() and not is_installed(path)]


def _with_imports(root: Path, sources: Iterable[Path]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    pending = list(sources)
    while pending:
        path = pending.pop()
        if (name := str(path.relative_to(root))) not in found and not path.is_relative_to(_OWN_FOLDER):
            found[name] = path
            for module in _imported_by(path.read_bytes(), path.parent.relative_to(root).parts):
                pending += (*_files_of(root, module), *_files_of(path.parent, module))
    return found


@lru_cache(256)
def _imported_by(source: bytes, package: tuple[str, ...]) -> list[str]:
    """Cached, since parsing would be most of what a repeated submit costs."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return []  # Importing it will say so, with the line.
    modules: list[str] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            modules += (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else ()
            modules += (".".join(filter(None, (*base, node.module, alias.name))) for alias in node.names)
    return modules


def _files_of(root: Path, module: str) -> list[Path]:
    """The files under `root` that importing a module runs: its own, and its packages'."""
    parts = module.split(".") if module else []
    places = [root.joinpath(*parts[: n + 1]) for n in range(len(parts))]
    candidates = (file for at in places for file in (at / "__init__.py", at.with_name(f"{at.name}.py")))
    return [file for file in candidates if file.is_file()]
