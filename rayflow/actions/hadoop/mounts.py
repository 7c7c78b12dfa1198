"""Makes a Hadoop client follow the run's mounts."""

import re
from dataclasses import replace
from urllib.parse import quote

from rayflow.actions.context import ActionContext
from rayflow.actions.hadoop.conf_dirs import hadoop_folder
from rayflow.actions.staging import private_folder, stage_file
from rayflow.files.mounts import Mount, mount_table
from rayflow.files.uris import Uri

_URI_IN_TEXT = re.compile(r"(?<![A-Za-z0-9+.-])[A-Za-z][A-Za-z0-9+.-]*://[^\s,;'\"#]*")


def translate(ctx: ActionContext, text: str) -> str:
    """The text with each mounted URI in it replaced by the real one, or by a local copy if there is one."""

    def real(found: re.Match[str]) -> str:
        if not ctx.files.is_mounted(uri := found[0]):
            return uri
        # An app that runs from a local folder was never put there, so the snapshot's file stands in.
        if (pinned := ctx.app.pinned(uri)) and pinned.is_file() and not ctx.files.exists(uri):
            copy = private_folder(ctx) / "app" / pinned.relative_to(ctx.app.root)
            return f"file://{stage_file(ctx, uri, copy)}"
        return _for_hadoop(ctx.files.translate(uri)).rstrip("/") + ("/" if uri.endswith("/") else "")

    return _URI_IN_TEXT.sub(real, text)


def mount_properties(ctx: ActionContext) -> dict[str, str]:
    """The mounts as ViewFs tables, for the paths that `translate` cannot see.

    Those are bare paths, which would otherwise mean the local root, and URIs inside scripts and jars.
    """
    home, mounts = Uri.parse(ctx.files.resolve("/")), mount_table(ctx.files.mounts)
    if not mounts or home.scheme == "file":
        return {}
    # ViewFs has a table for each host, so a mount of every name node covers those that the action names.
    named = [Uri.parse(uri) for each in ctx.body.walk() for uri in _URI_IN_TEXT.findall(each.text)]
    others = [uri for uri in (*named, *(mount.source for mount in mounts)) if uri.authority]
    has_cluster = hadoop_folder(ctx) is not None
    tables: dict[str, str] = {}
    authorities = [uri.authority for uri in others if uri.scheme == home.scheme]
    for authority in dict.fromkeys([*authorities, home.authority]):
        tables |= _table(replace(home, authority=authority), mounts, has_cluster)
    if not tables:
        return {}
    return {
        "fs.defaultFS": f"{home.scheme}://{home.authority or 'localhost'}",
        f"fs.{home.scheme}.impl": "org.apache.hadoop.fs.viewfs.ViewFileSystemOverloadScheme",
        "fs.viewfs.ignore.port.in.mount.table.name": "true",
        # A script that changes a file in a mounted folder leaves its `.crc` behind.
        "fs.file.checksum.verify": "false",
        **tables,
    }


def _table(root: Uri, mounts: list[Mount], has_cluster: bool) -> dict[str, str]:
    table = f"fs.viewfs.mounttable.{root.authority.partition(':')[0] or 'localhost'}"
    links = {}
    for mount in reversed(mounts):
        if mount.serves(root):
            link = f"link.{mount.source.path}" if mount.source.parts else "linkFallback"
            links[f"{table}.{link}"] = quote(_for_hadoop(str(mount.target)), safe=":/@")
    if links and has_cluster and root.authority:  # What no mount covers is still on the name node.
        links.setdefault(f"{table}.linkFallback", str(root))
    return links


def _for_hadoop(uri: str) -> str:
    """Hadoop 3 knows S3 only as s3a."""
    return re.sub(r"^s3n?://", "s3a://", uri)
