"""Mounts: a URI prefix that stands for another place."""

import socket
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from rayflow.files.errors import FilesError
from rayflow.files.uris import Uri, has_scheme
from rayflow.model.errors import InputError

_EXAMPLE = "write it like hdfs://namenode:8020=./lake, or hdfs://=./lake for every name node"


def parse_mounts(specs: Iterable[str]) -> dict[str, str]:
    """Reads `FROM=TO` pairs. Local targets are made absolute, and a later mount of a prefix wins."""
    mounts = {}
    for spec in filter(str.strip, specs):
        source, _, target = (part.strip() for part in spec.partition("="))
        if not target:
            raise InputError(f"the mount {spec!r} is not FROM=TO; {_EXAMPLE}")
        if not has_scheme(source):
            raise InputError(f"the mount {spec!r} does not start with a URI; {_EXAMPLE}")
        if ".." in Uri.parse(source).parts:
            raise InputError(f"the mount {spec!r} has '..' in the URI that it stands for; write that in full")
        if Uri.parse(target).lacks_a_slash:
            raise InputError(f"the mount {spec!r} has a host after file://; {_EXAMPLE}")
        mounts[source] = target if has_scheme(target) else str(Path(target).expanduser().resolve())
    return mounts


@dataclass(frozen=True, slots=True)
class Mount:
    source: Uri
    """Without an authority, it stands for every host of its scheme."""
    target: Uri

    def serves(self, uri: Uri) -> bool:
        """Whether this mount is on the URI's filesystem."""
        return self.source.store == uri.store and self.source.host in ("", uri.host)

    def covers(self, uri: Uri) -> bool:
        return self.serves(uri) and uri.parts[: len(self.source.parts)] == self.source.parts

    def lies_under(self, uri: Uri) -> bool:
        return self.serves(uri) and self.source.parts[: len(uri.parts)] == uri.parts

    def apply(self, uri: Uri) -> Uri:
        return self.target.child(*uri.parts[len(self.source.parts) :])

    def check_folder(self) -> None:
        """Raises unless the mount's folder exists, or can be made in a parent that exists.

        A disk that is not attached must not look like an empty one.
        """
        folder = Path(self.target.path)
        if self.target.scheme != "file" or folder.exists():
            return
        if folder.is_symlink() or not folder.parent.is_dir():
            raise FilesError(
                f"{self.source} is mounted on {folder}, which {socket.gethostname()} does not have. "
                "Attach its disk, make the folder, or correct the mount"
            )


def mount_table(mounts: Mapping[str, str]) -> list[Mount]:
    """The longest prefix comes first, and a named host before any host."""
    targets = {key: to if has_scheme(to) else f"file://{Path(to).resolve()}" for key, to in mounts.items()}
    table = [Mount(Uri.parse(source), Uri.parse(target)) for source, target in reversed(targets.items())]
    return sorted(table, key=lambda mount: (-len(mount.source.parts), not mount.source.host))
