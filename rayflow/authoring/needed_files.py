"""Gathers the files that a worker needs in order to load one Python object."""

import ast
import sys
import sysconfig
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import Any

from rayflow.authoring import data_files, references
from rayflow.files.code_files import folder_contents, is_secret
from rayflow.model.errors import InputError

_INSTALLED = (*{sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")},)
_OWN_FOLDER = Path(__file__).parent.parent
_RESOURCE_READERS = ("importlib.resources", "importlib_resources", "pkgutil")
_ROOT_MARK = "/./"
"""In a target's path, it follows the folder that the module is imported from, where no `__init__.py` shows
that. A rerun must import it under the same name, or the values that it keeps would be of other classes."""


@dataclass(frozen=True, slots=True)
class Packed:
    reference: str
    """What `references.load` takes, in a folder that holds `contents`."""
    root: Path
    contents: dict[str, Path | bytes]
    target: str | None
    """A TARGET that reads it again from where it came, if one can."""


def pack_reference(reference: str, without: Collection[Path] = (), folder: Path | None = None) -> Packed:
    """A file or a local module comes with what it needs of its folder. An installed one comes alone.

    It is looked for in `folder`, or else the working folder. The folders in `without` are left out.
    """
    place, name = references.split(reference)
    if not place.endswith(".py"):
        root = folder or Path.cwd()
        return Packed(reference, root, {**_needed(root, _files_of(root, place), without)}, reference)
    path = (folder or Path.cwd()) / Path(place).expanduser()
    if not path.is_file():
        return Packed(f"{path.name}:{name}", path.parent, {}, None)
    given, is_marked, _ = place.partition(_ROOT_MARK)
    return _pack_file(
        Path(given) if is_marked and path.is_relative_to(given) else _above_packages(path),
        path,
        name,
        without,
    )


def _above_packages(path: Path) -> Path:
    root = path.parent
    while (root / "__init__.py").is_file() and root != root.parent:
        root = root.parent
    return root


def pack_object(thing: Any, without: Collection[Path] = ()) -> Packed:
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
        return _pack_file(root, path, thing.__qualname__, without)
    sources = [path] if path and not is_installed(path) else _loaded_from(root)
    contents = _needed(root, sources, without, script=path if thing.__module__ == "__main__" else None)
    name = f"{thing.__name__}{references.PICKLED}"
    return Packed(f"{name}:it", root, {**contents, name: by_value(thing)}, None)


def _pack_file(root: Path, path: Path, name: str, without: Collection[Path]) -> Packed:
    inside = path.relative_to(root)
    packages = _files_of(root, ".".join(inside.parent.parts))
    place = path if root == _above_packages(path) else f"{root}{_ROOT_MARK}{inside}"
    return Packed(f"{inside}:{name}", root, {**_needed(root, [path, *packages], without)}, f"{place}:{name}")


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


def _needed(
    root: Path, sources: Iterable[Path], without: Collection[Path], script: Path | None = None
) -> dict[str, Path]:
    """The sources, the local modules that they import, their packages whole, and the files that they name.

    A script's `__file__` goes with its functions as it is, so the files that it names stay where they are.
    """
    found: dict[str, Path] = {}
    pending, read, entered = list(sources), set[Path](), set[Path]()

    def take_folder(folder: Path) -> list[Path]:
        if not entered.isdisjoint((folder, *folder.parents)) or folder.resolve() in map(
            Path.resolve, without
        ):
            return []
        entered.add(folder)
        files = folder_contents(folder, without=without).values()
        found.update({str(file.relative_to(root)): file for file in files})
        return [file for file in files if file.suffix == ".py"]

    while pending:
        if (path := pending.pop()) in read or path.is_relative_to(_OWN_FOLDER):
            continue
        read.add(path)
        found[str(path.relative_to(root))] = path
        pending += _local_imports(path, root)
        if references.is_in_snapshot(root):  # It has all that it will get.
            continue
        if package := _package_of(path, root):
            # Any of its modules may be imported by a name that is worked out, and needs its own imports then.
            others = (each for file in take_folder(package) for each in _local_imports(file, root))
            pending += (each for each in others if not each.is_relative_to(package))
    if references.is_in_snapshot(root):
        return found
    texts = {path: path.read_bytes() for path in {*read, *found.values()} if path.suffix == ".py"}
    for path in sorted(read - {script}):
        for place in _found_by(path, root, texts):
            if not place.is_relative_to(root):
                _check_not_needed(path, place, root)
            elif place.is_dir():
                take_folder(place)
            elif not is_secret(place):
                found[str(place.relative_to(root))] = place
    return found


def _found_by(path: Path, root: Path, texts: Mapping[Path, bytes]) -> list[Path]:
    """The files and folders that a module reads. `texts` has the source of all the app's modules."""

    def is_imported(variable: str) -> bool:
        return any(data_files.takes(text, variable) for other, text in texts.items() if other != path)

    source = path.read_bytes()
    places = data_files.named_by(source, path, is_imported)
    imports = imported_by(source, path.parent.relative_to(root).parts)
    if path.parent != root and any(name.startswith(_RESOURCE_READERS) for name in imports):
        places.add(path.parent)  # A package needs no `__init__.py`.
    return sorted(filter(Path.exists, places))


def _local_imports(path: Path, root: Path) -> list[Path]:
    modules = imported_by(path.read_bytes(), path.parent.relative_to(root).parts)
    return [
        file for module in modules for file in (*_files_of(root, module), *_files_of(path.parent, module))
    ]


def _package_of(path: Path, root: Path) -> Path | None:
    """The outermost."""
    folders = (root / folder for folder in reversed(path.relative_to(root).parents[:-1]))
    return next((folder for folder in folders if (folder / "__init__.py").is_file()), None)


def _check_not_needed(module: Path, place: Path, root: Path) -> None:
    if not root.is_relative_to(place):  # A folder above the code is there in a run too, if another one.
        raise InputError(
            f"{module.name} finds {place} from its __file__, and a run has only what is under {root}; "
            "move it there, pass its path as a parameter, or deploy the folder of both with --entry"
        )


@lru_cache(256)
def imported_by(source: bytes, package: tuple[str, ...]) -> list[str]:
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
