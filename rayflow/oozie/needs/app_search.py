"""Looks for the files and classes that an action names, in its app's folder and in mounted folders."""

import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rayflow.files import text_files
from rayflow.files.filesystem import Files
from rayflow.files.uris import base_name, has_scheme, is_relative
from rayflow.model.errors import InputError


@dataclass(frozen=True)
class AppSearch:
    """Never asks a server, so that `validate` works anywhere."""

    folder: Path
    files: Files
    inside_app: Callable[[str], str | None]
    """The rest of a URI that begins with the app's own folder."""

    def find(self, path: str) -> Path | None:
        """The file or folder that a run would get."""
        with suppress(OSError, ValueError):
            inside = path if is_relative(path) else self.inside_app(path)
            if inside is None and path.startswith("/"):
                inside = self.inside_app(self.files.resolve(path))
            if inside is not None and (own := self.folder / inside.lstrip("/")).exists():
                return own
            if not is_relative(path) and (mounted := self.files.local_path(path)) and mounted.exists():
                return mounted
        return None

    def is_unseen(self, path: str) -> bool:
        """Whether the path is on a store that a run can reach, but that is not asked here."""
        with suppress(OSError):
            return has_scheme(path) and self.files.translate(path).startswith("s3")
        return False

    def likeliest(self, path: str) -> Path | None:
        """A script that is not where the action says is most often the app's own of that name."""
        return self.find(path) or self._by_name.get(base_name(path))

    @cached_property
    def _by_name(self) -> dict[str, Path]:
        levels = ("*/*/*", "*/*", "*")
        return {path.name: path for pattern in levels for path in sorted(self.folder.glob(pattern))}


def read_script(path: Path) -> str:
    """Empty for what is not text."""
    with suppress(InputError):
        if path.is_file() and b"\0" not in (data := text_files.read_bytes(path, 2**20)):
            return data.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    return ""


def has_class(jar: Path, name: str) -> bool:
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(jar) as archive:
        return f"{name.replace('.', '/')}.class" in archive.namelist()
    return False
