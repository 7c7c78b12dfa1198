"""Showing the run's mounts to a client, which knows nothing of rayflow."""

import re
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

from rayflow.files.layer import Files
from rayflow.files.mounts import mount_table
from rayflow.files.uris import Uri

_URI_IN_TEXT = re.compile(r"(?<![A-Za-z0-9+.-])[A-Za-z][A-Za-z0-9+.-]*://[^\s,;'\"#]*")


def translate(files: Files, text: str, own_copy: Callable[[str], Path | None]) -> str:
    """The text with each mounted URI in it replaced by the real one, or by a local copy if there is one."""

    def real(found: re.Match[str]) -> str:
        if not files.is_mounted(uri := found[0]):
            return uri
        if copy := own_copy(uri):
            return f"file://{copy}"
        return _for_hadoop(files.translate(uri)).rstrip("/") + ("/" if uri.endswith("/") else "")

    return _URI_IN_TEXT.sub(real, text)


def mount_properties(files: Files) -> dict[str, str]:
    """The name node's mounts as a ViewFs table, for the paths that `translate` cannot see.

    Those are bare paths, which would otherwise mean the local root, and URIs inside scripts and jars.
    """
    home = Uri.parse(files.resolve("/"))
    mounts = [mount for mount in mount_table(files.mounts) if mount.serves(home)]
    if not mounts or home.scheme == "file":
        return {}
    authority = home.authority or "localhost"
    table = f"fs.viewfs.mounttable.{authority.partition(':')[0]}"
    links = {
        f"{table}.link.{mount.source.path}" if mount.source.parts else f"{table}.linkFallback": quote(
            _for_hadoop(str(mount.target)), safe=":/@"
        )
        for mount in reversed(mounts)
    }
    return {
        "fs.defaultFS": f"{home.scheme}://{authority}",
        f"fs.{home.scheme}.impl": "org.apache.hadoop.fs.viewfs.ViewFileSystemOverloadScheme",
        "fs.viewfs.ignore.port.in.mount.table.name": "true",
        **links,
    }


def _for_hadoop(uri: str) -> str:
    """Hadoop 3 knows S3 only as s3a."""
    return re.sub(r"^s3n?://", "s3a://", uri)
