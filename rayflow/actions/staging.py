"""What Oozie's launcher does before a program starts: fill its working folder, and run `<prepare>`."""

import codecs
import os
import re
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from rayflow.actions.context import ActionContext
from rayflow.actions.programs import check_stop
from rayflow.files.errors import FilesError, MissingPathError, UnreachableError
from rayflow.files.uris import base_name
from rayflow.hive import partitions
from rayflow.model.errors import ActionError

_ZIPS = (".zip", ".jar")
_TARS = (".tar", ".tar.gz", ".tgz")
_PYTHON_BY_PATH = re.compile(rb"#!\s*/(usr/(local/)?)?bin/python(?=\s)")
_SHARE_LIBRARY = re.compile(r"/share/?lib(/|$)")


@dataclass(frozen=True, slots=True)
class Staged:
    """What was put in the working folder."""

    files: tuple[Path, ...]
    """Each `<file>`, and everything in `lib/` and `oozie.libpath`."""
    archives: dict[str, Path]
    """Each `<archive>`, still packed, by the name of the folder that it was unpacked to."""

    @property
    def jars(self) -> list[Path]:
        return [path for path in self.files if path.suffix == ".jar"]


@contextmanager
def file_errors(code: str, what: str, *, missing: str | None = None) -> Iterator[None]:
    """Turns the filesystem's errors into the action's."""
    try:
        yield
    except OSError as error:
        if missing and isinstance(error, FileNotFoundError):
            code = missing
        # Most errors begin with the path already.
        subject, _, path = what.partition(" ")
        told = subject if path and str(error).startswith(path) else what
        raise ActionError(code, f"{told}: {error}") from error


def private_folder(ctx: ActionContext) -> Path:
    """A folder for the launcher's own files, where no name of the user's can clash with them."""
    folder = ctx.scratch / ".launcher"
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def write_private(path: Path, text: str) -> Path:
    """A file that only the worker's user can read, from its first byte on."""
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(text.encode(errors="surrogateescape"))
    return path


def stage(ctx: ActionContext) -> Staged:
    """Puts the action's files, archives and libraries in its scratch folder."""
    files = {name: stage_file(ctx, path, ctx.scratch / name) for path, name in _listed(ctx, "file")}
    archives = {}
    for path, name in _listed(ctx, "archive"):
        packed = private_folder(ctx) / "archives" / name / base_name(path)
        with file_errors("JA009", f"<archive> {path}", missing="JA008"):
            ctx.app.fetch(path, packed)
            _unpack(packed, ctx.scratch / name)
        archives[name] = packed
    for path in _libraries(ctx):
        if (name := base_name(path)) not in files and name not in archives:
            files[name] = _stage_library(ctx, path, ctx.scratch / name)
    return Staged(tuple(files.values()), archives)


def stage_file(ctx: ActionContext, path: str, destination: Path, *, tag: str = "file") -> Path:
    """Copies one of the app's files, ready to run: YARN makes every file that it localises executable."""
    check_stop(ctx)
    with file_errors("JA009", f"<{tag}> {path}", missing="JA008"):
        if destination.is_symlink():
            destination.unlink()
        ctx.app.fetch(path, destination)
        _make_runnable(destination)
        if "python" in ctx.site.clients and destination.is_file():
            _use_sites_python(destination)
    return destination


def _use_sites_python(script: Path) -> None:
    """A `#!` line with a full path would pass by the `python` on the PATH."""
    with script.open("rb") as file:
        found = _PYTHON_BY_PATH.match(file.readline(256))
    if found:
        script.write_bytes(b"#!/usr/bin/env -S python" + script.read_bytes()[found.end() :])


def prepare(ctx: ActionContext) -> None:
    for block in ctx.body.all("prepare"):
        for command in block.children:
            path = command.attributes.get("path", "").strip()
            with file_errors("JA018", f"<prepare> could not {command.tag} {path}"):
                if command.tag == "delete" and partitions.is_partition(path):
                    partitions.drop(ctx.site, ctx.files, path)
                elif command.tag == "delete":
                    for entry in ctx.files.glob_to_delete(path):
                        ctx.files.delete(entry.uri)
                        ctx.say(f"deleted {entry.uri}")
                elif command.tag == "mkdir" and not ctx.files.exists(path):
                    ctx.files.mkdir(path)


def fix_line_endings(path: Path) -> None:
    """Removes a byte-order mark and Windows line endings from a script, since interpreters fail on them."""
    with path.open("rb") as file:
        first = file.readline(4096)
    if b"\0" not in first and (first.startswith(codecs.BOM_UTF8) or first.endswith(b"\r\n")):
        path.write_bytes(path.read_bytes().removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n"))


def split_link(entry: str) -> tuple[str, str]:
    """The path and the name in `path#name`."""
    path, _, name = (part.strip() for part in entry.partition("#"))
    name = name or base_name(path)
    if not Path(name).parts or name.startswith("/") or ".." in Path(name).parts:
        raise ActionError("JA009", f"{entry!r} does not give a name inside the action's working folder")
    return path, name


def _listed(ctx: ActionContext, tag: str) -> list[tuple[str, str]]:
    texts, own = ctx.body.values(tag), ctx.spec.code.app_uri
    # Hadoop's own way to say the same, for the launcher or for a streaming job's tasks.
    properties, prefix = ctx.body.properties(), "" if ctx.body.find("streaming") else "oozie.launcher."
    texts += [properties.get(f"{prefix}{api}.cache.{tag}s", "") for api in ("mapred", "mapreduce.job")]
    if "#" in own or "," in own:  # In the name of the app's folder, they are not separators.
        texts = [text.replace(f"{own}/", "./") for text in texts]
    return [split_link(entry) for text in texts for entry in text.split(",") if entry.strip()]


def _libraries(ctx: ActionContext) -> Iterator[str]:
    """The first of a name wins: the app's own, then the job's library path, then the action's."""
    listed = f"{ctx.spec.params.get('oozie.libpath', '')},"
    listed += ctx.body.properties().get("oozie.launcher.oozie.libpath", "")
    for folder in ["lib", *filter(None, map(str.strip, listed.split(",")))]:
        try:
            if copy := ctx.app.pinned(folder):
                names = sorted(child.name for child in copy.iterdir()) if copy.is_dir() else None
            elif folder == "lib":
                continue
            # A relative path that is not in the app starts from the user's home folder.
            elif ctx.files.require(folder := ctx.files.resolve(folder)).is_dir:
                names = [entry.name for entry in ctx.files.listdir(folder)]
            else:
                names = None
        except FilesError as error:
            # Oozie too goes on without a missing one. The installed clients stand in for its share library.
            # The snapshot stands in for the app's own folder, so what it lacks there is missing.
            is_replaced = isinstance(error, UnreachableError) and (
                _SHARE_LIBRARY.search(folder) or ctx.app.is_own(folder)
            )
            if not (isinstance(error, MissingPathError) or is_replaced):
                raise ActionError("JA009", f"oozie.libpath: {error}") from error
            ctx.say(f"passing over oozie.libpath: {error}")
            continue
        yield from [folder] if names is None else [f"{folder}/{name}" for name in names]


def _stage_library(ctx: ActionContext, path: str, destination: Path) -> Path:
    """A shared library folder can hold gigabytes of jars, so those on this disk are linked."""
    is_shared_jar = path.endswith(".jar") and not ctx.app.pinned(path)
    if is_shared_jar and (jar := ctx.files.local_path(ctx.app.uri(path))):
        destination.symlink_to(jar)
        return destination
    return stage_file(ctx, path, destination, tag="lib")


def _unpack(packed: Path, folder: Path) -> None:
    name = packed.name.lower()
    try:
        if packed.is_file() and name.endswith(_ZIPS):
            with zipfile.ZipFile(packed) as archive:
                archive.extractall(folder)
        elif packed.is_file() and name.endswith(_TARS):
            with tarfile.open(packed) as tar:
                # Not "data": a packed virtual environment links to its interpreter outside.
                tar.extractall(folder, filter="tar")
        else:
            folder.parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if packed.is_dir() else shutil.copy)(packed, folder)
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, RuntimeError) as error:
        raise OSError(f"it cannot be unpacked: {error}") from error
    _make_runnable(folder)


def _make_runnable(top: Path) -> None:
    for path in top.rglob("*") if top.is_dir() else [top]:
        if path.is_file() and not path.is_symlink():
            path.chmod(path.stat().st_mode | 0o700)
            with path.open("rb") as file:
                start = file.read(5).removeprefix(codecs.BOM_UTF8)
            if start.startswith(b"#!") or path.suffix in (".sh", ".bash"):
                fix_line_endings(path)
