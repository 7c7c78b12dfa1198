"""An app's own module that has the name of one which rayflow or Ray has imported, such as `yaml.py`.

A fresh interpreter would find the app's, so its code must get that one. All other code keeps the other.
"""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.machinery import FrozenImporter
from pathlib import Path
from types import ModuleType

from rayflow.authoring.needed_files import imported_by

_own: dict[Path, dict[str, ModuleType]] = {}
"""By the app's folder, its modules that have stepped back."""


@contextmanager
def own_modules_first(
    folder: Path, files: Iterable[Path] | None = None, *, anew: bool = False
) -> Iterator[None]:
    """`files` are the app's. Without them it is the whole folder, which must never change.

    With `anew`, the app's modules are imported again.
    """
    names = _clashing_in(folder) if files is None else _clashing(folder, files)
    others = _withdraw(names)
    earlier = _own.pop(folder, {})
    sys.modules.update({} if anew else earlier)
    try:
        yield
    finally:
        if own := _withdraw(names):
            _own[folder] = own
        sys.modules.update(others)


def _withdraw(names: frozenset[str]) -> dict[str, ModuleType]:
    inside = [name for name in list(sys.modules) if name.partition(".")[0] in names] if names else []
    return {name: sys.modules.pop(name) for name in inside}


@cache
def _clashing_in(folder: Path) -> frozenset[str]:
    return _clashing(folder, folder.rglob("*.py"))


def _clashing(folder: Path, files: Iterable[Path]) -> frozenset[str]:
    """Only those that the app imports. A file that is run, say `calendar.py`, need hide nothing."""
    sources = [file for file in files if file.suffix == ".py" and file.is_relative_to(folder)]
    modules = {_top(file, folder) for file in sources if file.parent == folder or _is_package(file, folder)}
    if not (taken := {name for name in modules if _is_taken(name, folder)}):
        return frozenset()
    imports = (
        name.partition(".")[0]
        for file in sources
        for name in imported_by(file.read_bytes(), file.parent.relative_to(folder).parts)
        if file != folder / f"{name.partition('.')[0]}.py"
    )
    return frozenset(taken.intersection(imports))


def _top(file: Path, folder: Path) -> str:
    return file.relative_to(folder).parts[0].removesuffix(".py")


def _is_package(file: Path, folder: Path) -> bool:
    return file.name == "__init__.py" and file.parent.parent == folder


def _is_taken(name: str, folder: Path) -> bool:
    """Python's built-in and frozen modules win over any file."""
    if name in ("rayflow", "__main__", *sys.builtin_module_names) or FrozenImporter.find_spec(name):
        return False
    file = getattr(sys.modules.get(name), "__file__", None)
    return bool(file and not Path(file).is_relative_to(folder / name) and Path(file) != folder / f"{name}.py")
