"""DistCp's `-p`: what a copy keeps of its source besides the contents.

Replication, block size, checksum type and erasure coding are left to the target's filesystem.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from rayflow.actions.context import ActionContext
from rayflow.actions.distcp_options import Options
from rayflow.actions.programs import check_stop
from rayflow.files.errors import FilesError
from rayflow.files.filesystem import Entry, Files
from rayflow.files.uris import Uri

_XATTR_PREFIXES = {"a": "system.posix_acl_", "x": "user."}


def check_preservable(files: Files, options: Options, sources: Sequence[str], target: str) -> None:
    if {*options.preserve} & {*_XATTR_PREFIXES} and not all(map(files.local_path, (*sources, target))):
        raise FilesError("-pa and -px keep ACLs and extended attributes only between local disks")
    if options.names_preserved and "t" in options.preserve and not _takes_times(files, target):
        raise FilesError(f"-pt cannot set times on {files.describe(target)}; name it by webhdfs://")


def preserve(ctx: ActionContext, options: Options, copies: Sequence[tuple[Entry, str]]) -> None:
    """`copies` are sources and their targets, children before their folders."""
    files, letters = ctx.files, options.preserve
    prefixes = tuple(prefix for letter, prefix in _XATTR_PREFIXES.items() if letter in letters)
    keeps_times = "t" in letters and all(_takes_times(files, target) for _, target in copies)
    if "t" in letters and not keeps_times:
        ctx.say("-p does not keep times on hdfs://; it does on webhdfs://")
    for source, target in copies:
        check_stop(ctx)
        if prefixes and (old := files.local_path(source.uri)) and (new := files.local_path(target)):
            _copy_xattrs(old, new, prefixes)
        if keeps_times and source.modified:  # A folder of an object store has no time.
            files.set_modified(target, source.modified)
    if not {*letters} & {*"ugp"}:
        return
    wanted = files.access(source.uri for source, _ in copies)
    found = files.access(target for source, target in copies if source.uri in wanted)
    pairs = {target: (wanted[source.uri], found[target]) for source, target in copies if target in found}
    changes: dict[str, tuple[Callable[[list[str], Any], None], str]] = {
        "g": (files.chgrp, "group"),
        "p": (files.chmod, "mode"),
        "u": (files.chown, "owner"),  # Last, since to give a file away is to lose the right to change it.
    }
    for letter, (change, attribute) in changes.items():
        alike: dict[object, list[str]] = defaultdict(list)
        for uri, (was, now) in pairs.items() if letter in letters else ():
            if getattr(was, attribute) != getattr(now, attribute):
                alike[getattr(was, attribute)].append(uri)
        try:
            for value, uris in alike.items():
                change(uris, value)
        except FilesError as error:
            raise FilesError(f"{error}; to go without, write -p{letters.replace(letter, '')}") from error


def _takes_times(files: Files, uri: str) -> bool:
    return Uri.parse(files.translate(uri)).scheme not in ("hdfs", "viewfs")


def _copy_xattrs(old: Path, new: Path, prefixes: tuple[str, ...]) -> None:
    for name in os.listxattr(old):
        if name.startswith(prefixes):
            os.setxattr(new, name, os.getxattr(old, name))
