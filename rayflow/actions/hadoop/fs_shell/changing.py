"""The commands that change paths in place: `mkdir`, `rm`, `touchz`, `chmod` and their kin."""

import re
import time
from collections.abc import Callable

from rayflow.actions.hadoop.fs_shell.call import (
    EXISTS,
    MISSING,
    NOT_FOLDER,
    Call,
    Item,
    PathError,
    UsageError,
)
from rayflow.actions.hadoop.fs_shell.listing import permissions
from rayflow.files import globs

_CLAUSE = re.compile(r"\s*([ugoa]*)([-+=])([rwxXt]+)\s*")
_NAME = r"[-_./@a-zA-Z0-9]*"
_BITS = {
    "u": {"r": 0o400, "w": 0o200, "x": 0o100},
    "g": {"r": 0o040, "w": 0o020, "x": 0o010},
    "o": {"r": 0o004, "w": 0o002, "x": 0o001, "t": 0o1000},
}


def mkdir(call: Call) -> None:
    makes_parents = "p" in call.flags("p", 1)
    for item in call.matches():
        with call.carrying_on():
            if item.entry and not item.is_dir:
                raise PathError(item, NOT_FOLDER)
            if item.entry and not makes_parents and not item.is_implied:
                raise PathError(item, EXISTS)
            if not makes_parents:
                Item(item.uri.rstrip("/"), item.uri, item.files, None).require_parent()
            item.files.mkdir(item.uri)


def rm(call: Call) -> None:
    flags = call.flags("f r R skipTrash safely", 1)

    def delete(item: Item) -> None:
        if "r" not in flags and "R" not in flags:
            item.require_file()
        if not item.files.glob_to_delete(globs.escape(item.uri)):  # An earlier argument held it.
            raise PathError(item, MISSING)
        item.files.delete(item.uri)
        call.print(f"Deleted {item}")

    matches = call.matches(missing_ok="f" in flags)
    call.each([item for item in matches if item.entry or "f" not in flags], delete)


def rmdir(call: Call) -> None:
    is_lenient = bool(call.flags("-ignore-fail-on-non-empty", 1))

    def delete(item: Item) -> None:
        if not item.is_dir:
            raise PathError(item, NOT_FOLDER)
        if not item.children():
            item.files.delete(item.uri)
        elif not is_lenient:
            raise PathError(item, "Directory is not empty")

    call.each(call.matches(), delete)


def touchz(call: Call) -> None:
    call.flags("", 1)
    for item in call.matches():
        with call.carrying_on():
            item.require_file()
            if item.size:
                raise PathError(item, "Not a zero-length file")
            item.require_parent()
            item.files.write_bytes(item.uri, b"")


def touch(call: Call) -> None:
    flags = call.flags("a m c", 1, valued="t")
    try:
        when = time.mktime(time.strptime(flags["t"], "%Y%m%d:%H%M%S")) if "t" in flags else time.time()
    except ValueError:
        raise UsageError(f"Unable to parse the timestamp {flags['t']}; write it as yyyyMMdd:HHmmss") from None
    for item in call.matches():
        with call.carrying_on():
            item.require_parent()
            if not item.entry and "c" in flags:
                continue
            if not item.entry:
                item.files.write_bytes(item.uri, b"")
            if "m" in flags or "a" not in flags:
                item.files.set_modified(item.uri, when)


def _change(call: Call, is_recursive: bool, change: Callable[[Item], None]) -> None:
    def change_all(top: Item) -> None:
        if top.is_implied:
            top.files.mkdir(top.uri)
        change(top)
        if is_recursive and top.is_dir:
            # What a link points to may lie outside the folder.
            call.each([each for each in top.children() if each.entry and not each.entry.is_link], change_all)

    call.each(call.matches(), change_all)


def chmod(call: Call) -> None:
    is_recursive = "R" in call.flags("R", 2, is_open=True)  # A mode such as -w is not a flag.
    mode = call.arguments.pop(0)
    clauses = [_CLAUSE.fullmatch(clause) for clause in mode.split(",")]
    if not (octal := re.fullmatch(r"\s*\+?([01]?[0-7]{3})\s*", mode)) and not all(clauses):
        raise UsageError(f"chmod : mode '{mode}' does not match the expected pattern.")

    # Unlike the shell's chmod, Hadoop's keeps only the last clause for each of user, group and others.
    last = {
        who: (clause[2], clause[3])
        for clause in filter(None, clauses)
        for who in clause[1].replace("a", "ugo") or "ugo"
    }

    def change(item: Item) -> None:
        bits = before = int(octal[1], 8) if octal else permissions(item).mode
        for who, (how, rights) in last.items():
            rights = rights.replace("X", "x" if item.is_dir or before & 0o111 else "")
            given = sum(bit for right, bit in _BITS[who].items() if right in rights)
            kept = bits & ~sum(_BITS[who].values()) if how == "=" else bits
            bits = kept & ~given if how == "-" else kept | given
        item.files.chmod(item.uri, bits)

    _change(call, is_recursive, change)


def chown(call: Call) -> None:
    is_recursive = "R" in call.flags("R", 2)
    given = call.arguments.pop(0)
    names = re.fullmatch(f"({_NAME})(?::({_NAME}))?", f":{given}" if call.name == "chgrp" else given)
    if not names or not any(names.groups()):
        raise UsageError(f"'{given}' does not match the expected pattern for [owner][:group].")

    def change(item: Item) -> None:
        if names[1]:
            item.files.chown(item.uri, names[1])
        if names[2]:
            item.files.chgrp(item.uri, names[2])

    _change(call, is_recursive, change)


def setrep(call: Call) -> None:
    waits = "w" in call.flags("R w", 2)
    if not re.fullmatch("[0-9]{1,4}", copies := call.arguments.pop(0)) or not int(copies):
        raise UsageError("replication must be a positive integer")
    changed = []

    def change(item: Item) -> None:
        if not item.is_dir:
            item.files.set_replication(item.uri, int(copies))
            call.print(f"Replication {int(copies)} set: {item}")
            changed.append(item)

    _change(call, True, change)
    for item in changed if waits else ():
        call.print(f"Waiting for {item} ... done")
