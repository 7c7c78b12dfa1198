"""An app's own files: scripts, jars and configuration, as they were when the run was submitted."""

import posixpath
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from rayflow.files.errors import UnreachableError
from rayflow.files.filesystem import Files
from rayflow.files.text_files import MAX_BYTES, read_bytes
from rayflow.files.uris import Uri, has_scheme, is_relative
from rayflow.model.run import Code


@dataclass(frozen=True, slots=True)
class AppFiles:
    root: Path
    """The unpacked snapshot. Runs share it, so it is only ever read."""
    code: Code
    files: Files

    @property
    def folder(self) -> Path:
        return self.root / self.code.folder

    def uri(self, path: str) -> str:
        """The full URI of a path, which if relative starts from the app's folder."""
        return self.files.resolve(f"{_with_scheme(self.code.app_uri)}/{path}" if is_relative(path) else path)

    def pinned(self, path: str) -> Path | None:
        """Returns the snapshot's copy of a path, or None if the snapshot has none."""
        if is_relative(path):
            inside = posixpath.normpath(posixpath.join(self.code.folder, path))
            if inside.partition("/")[0] != "..":
                return self._existing(inside)
        origin, uri = _with_scheme(self.code.uri), self.uri(path)
        # Through a mount, two URIs can name one folder.
        for spell in (self.files.resolve, self.files.translate):
            top, wanted = Uri.parse(spell(origin)), Uri.parse(spell(uri))
            if top.contains(wanted):
                return self._existing(*wanted.parts[len(top.parts) :])
        return None

    def is_own(self, path: str) -> bool:
        """Whether the path lies in the folder that the snapshot was taken of."""
        return Uri.parse(self.files.resolve(_with_scheme(self.code.uri))).contains(Uri.parse(self.uri(path)))

    def exists(self, path: str) -> bool:
        return self.pinned(path) is not None or self.files.exists(self.uri(path))

    def files_for(self, uri: str, finds: Callable[[Files, str], object]) -> Files:
        """Returns the `Files` to look `uri` up in: the snapshot, if the app was never uploaded to its path.

        An app that was uploaded is looked up in place, since a file that is gone there has been moved or
        deleted.
        """
        own = Files({_with_scheme(self.code.uri): str(self.root)}, user=self.files.user)
        if not (own.is_mounted(uri) and finds(own, uri)):
            return self.files
        with suppress(UnreachableError):
            definitions = (self.uri(each.name) for each in self.folder.glob("*.xml"))
            if finds(self.files, uri) or any(map(self.files.exists, definitions)):
                return self.files
        return own

    def read(self, path: str) -> bytes:
        """Reads a definition or a configuration file, up to `MAX_BYTES`."""
        copy = self.pinned(path)
        if copy and copy.is_file():
            return read_bytes(copy)
        return self.files.read_bytes(self.uri(path), MAX_BYTES)

    def fetch(self, path: str, destination: Path) -> None:
        """Copies a file or folder to exactly `destination`, where the caller is free to change it."""
        copy = self.pinned(path)
        if copy is None:
            self.files.download(self.uri(path), destination)
        elif copy.is_dir():
            shutil.copytree(copy, destination, copy_function=_copy_writable, dirs_exist_ok=True)
            for folder in (destination, *destination.rglob("*/")):
                folder.chmod(folder.stat().st_mode | 0o200)
        else:
            destination.parent.mkdir(parents=True, exist_ok=True)
            _copy_writable(copy, destination)

    def _existing(self, *parts: str) -> Path | None:
        copy = self.root.joinpath(*parts)
        return copy if copy.exists() else None


def _with_scheme(uri: str) -> str:
    return uri if has_scheme(uri) else f"file://{uri}"


def _copy_writable(source: str | Path, destination: str | Path) -> None:
    shutil.copyfile(source, destination)
    Path(destination).chmod(Path(source).stat().st_mode | 0o200)
