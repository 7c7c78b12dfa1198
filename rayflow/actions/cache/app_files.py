"""Digests of what a step depends on apart from the objects that it names: files of the app, and packages."""

import ast
import hashlib
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from rayflow.actions.cache.contents import digest
from rayflow.authoring import data_files

_FROM_TRACING = re.compile(r"\.call-[0-9a-f]+|\.[0-9a-f]+\.pickle")


@cache
def of_data(root: Path) -> bytes:
    """The snapshot's files that are not Python."""
    return _of_files(root, (path for path in _files_in(root) if path.suffix != ".py"))


@cache
def of_extensions(root: Path) -> bytes:
    """Compiled modules, whose functions cannot be followed."""
    return _of_files(root, (path for path in _files_in(root) if path.suffix == ".so"))


@cache
def of_sources(root: Path) -> bytes:
    return _of_files(root, (path for path in _files_in(root) if path.suffix == ".py"))


def _files_in(root: Path) -> Iterator[Path]:
    for path in sorted(root.rglob("*")):
        if path.is_file() and "__pycache__" not in path.parts and not _is_from_tracing(path, root):
            yield path


def _is_from_tracing(path: Path, root: Path) -> bool:
    """A large argument, or a script's functions. These count for the steps that use them."""
    return path.parent == root and _FROM_TRACING.fullmatch(path.name) is not None


def _of_files(root: Path, paths: Iterable[Path]) -> bytes:
    return digest(b"".join(digest(os.fsencode(path.relative_to(root))) + of_file(path) for path in paths))


def of_file(path: Path | str) -> bytes:
    # Closing a file drops every POSIX lock that this process has on it, such as an open SQLite database's.
    if _is_open_here(found := Path(path).stat()):
        return hashlib.sha256(f"{found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}".encode()).digest()
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _is_open_here(file: os.stat_result) -> bool:
    for descriptor in os.listdir("/dev/fd"):  # noqa: PTH208
        with suppress(OSError):
            if os.path.samestat(file, os.fstat(int(descriptor))):
                return True
    return False


@cache
def of_effects(module: Path) -> bytes:
    """What importing it does beyond its own globals, such as `getcontext().prec = 4`. Empty if nothing."""
    if module.suffix != ".py":
        return of_file(module)
    return "".join(map(ast.dump, _effects_in(ast.parse(module.read_bytes()).body))).encode()


def _effects_in(statements: list[ast.stmt]) -> Iterator[ast.stmt]:
    for each in statements:
        match each:
            case (
                ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() | ast.Import() | ast.ImportFrom()
            ):
                pass
            case (
                ast.Assign([ast.Name() | ast.Tuple()]) | ast.AnnAssign(ast.Name()) | ast.Expr(ast.Constant())
            ):
                pass
            case ast.If(test) if ast.unparse(test) == "__name__ == '__main__'":
                pass
            case _:
                yield each


def found_by_script(script: Path | None) -> list[str]:
    """The files that it finds from `__file__`. Unlike a module's, they are not in the snapshot."""
    found: list[Path] = []
    with suppress(OSError):
        places = data_files.named_by(script.read_bytes(), script, lambda _: False) if script else ()
        for place in (each for each in places if script and not script.is_relative_to(each)):
            found += place.rglob("*") if place.is_dir() else [place]
    return list(map(str, found))


@cache
def of_packages() -> bytes:
    """The version of Python, and of each package that is installed."""
    names: set[str] = set()
    for folder in sys.path:
        with suppress(OSError):
            names.update(name for name in os.listdir(folder) if name.endswith((".dist-info", ".egg-info")))  # noqa: PTH208
    return digest(repr((sys.version_info[:3], sorted(names))).encode())
