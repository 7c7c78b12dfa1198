"""The commands that have a destination: `put`, `get`, `cp`, `mv`, `getmerge` and their kin."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain

from rayflow.actions.hadoop.fs_shell.call import EXISTS, MISSING, NOT_FOLDER, Call, Item, PathError
from rayflow.actions.hadoop.fs_shell.reading import chunks, contents
from rayflow.files import local
from rayflow.files.uris import Uri

_ALL_ATTRIBUTES = "top"
"""Times, owner and permissions, in the letters of `cp -p`."""


def put(call: Call) -> None:
    flags = call.flags("f p l d", 1, valued="t q")
    destination = call.destination()
    if call.arguments != ["-"]:
        _copy_all(call, [call.local(path) for path in call.arguments], destination, flags)
        return
    if not destination.entry and destination.shown.endswith("/"):
        raise PathError(destination, MISSING)
    _create(destination.child("-") if destination.is_dir else destination, chunks(call.stdin), "f" in flags)


def get(call: Call) -> None:
    flags = call.flags("f p crc ignoreCrc", 1, valued="t q")
    destination = call.local(call.arguments.pop() if len(call.arguments) > 1 else ".")
    _copy_all(call, call.matches(to_read=True), destination, flags)


def cp(call: Call) -> None:
    kept = next((word for word in call.arguments if re.fullmatch("-p[topax]*", word)), None)
    call.arguments = [word for word in call.arguments if word != kept]
    flags = call.flags("f d", 2, valued="t q") | ({"p": kept[2:].replace("a", "p")} if kept else {})
    destination = call.destination()
    _copy_all(call, call.matches(to_read=True), destination, flags)


def move_from_local(call: Call) -> None:
    flags = call.flags("f p l d", 1)
    destination = call.destination()

    def move(source: Item, target: Item) -> None:
        if target.is_dir:
            raise PathError(target, EXISTS)
        if source.files.translate(source.uri) == target.files.translate(target.uri):
            raise OSError(f"`{source}' to `{target}': are identical")
        before, call.status = call.status, 0
        try:
            _copy(call, flags, source, target)
            if not call.status:
                source.files.delete(source.uri)
        finally:
            call.status |= before

    _transfer(call, [call.local(path) for path in call.arguments], destination, "f" in flags, move)


def mv(call: Call) -> None:
    call.flags("", 2)
    destination = call.destination()

    def move(source: Item, target: Item) -> None:
        if not call.files.same_filesystem(source.uri, target.uri):
            raise PathError(source, "Does not match target filesystem")
        if target.entry:
            raise PathError(target, EXISTS)
        call.files.move(source.uri, target.uri)

    _transfer(call, call.matches(), destination, False, move)


def _copy_all(call: Call, sources: Sequence[Item], destination: Item, flags: dict[str, str]) -> None:
    _transfer(call, sources, destination, "f" in flags, partial(_copy, call, flags))


def _transfer(
    call: Call, sources: Sequence[Item], destination: Item, overwrite: bool, act: Callable[[Item, Item], None]
) -> None:
    """Acts on each source and its target, which is the destination or else lies in that folder."""
    if len(sources) > 1 and not destination.is_dir:
        raise PathError(destination, NOT_FOLDER if destination.entry else MISSING)
    if not destination.entry:
        destination.require_parent()
    elif not destination.is_dir and not overwrite:
        raise PathError(destination, EXISTS)

    def transfer(source: Item) -> None:
        target = destination.child(source.name) if destination.is_dir else destination
        # By the real places, since a mounted folder can be named by its local path too.
        old, new = (Uri.parse(item.files.translate(item.uri)) for item in (source, target))
        if source.is_dir and old.contains(new):
            problem = "are identical" if new.contains(old) else "is a subdirectory of itself"
            raise OSError(f"`{source}' to `{target}': {problem}")
        act(source, target)

    call.each(sources, transfer)


def _copy(call: Call, flags: dict[str, str], source: Item, target: Item) -> None:
    if not source.is_dir:
        _create(target, contents(source), "f" in flags)
    elif target.entry and not target.is_dir:
        raise PathError(target, NOT_FOLDER)
    else:
        target.files.mkdir(target.uri)
        # The flag comes last, since a coordinator may be waiting for it.
        children = sorted(source.children(), key=lambda child: child.name == "_SUCCESS")
        call.each(children, lambda child: _copy(call, flags, child, target.child(child.name)))
    if "p" in flags:
        _preserve(source, target, flags["p"] or _ALL_ATTRIBUTES)


def _preserve(source: Item, target: Item, attributes: str) -> None:
    if "t" in attributes and source.modified:
        target.files.set_modified(target.uri, source.modified)
    for mode, owner, group in source.files.access(source.uri).values():
        if "o" in attributes:
            target.files.chown(target.uri, owner)
            target.files.chgrp(target.uri, group)
        if "p" in attributes:
            target.files.chmod(target.uri, mode)


def _create(target: Item, data: Iterable[bytes], overwrite: bool) -> None:
    """The file gets its name only when it is whole, so a failure leaves the old one as it was."""
    if target.is_dir or (target.entry and not overwrite):
        raise PathError(target, EXISTS)
    unfinished = f"{target.uri}._COPYING_"
    try:
        with target.files.open(unfinished, "wb") as file:
            for chunk in data:
                file.write(chunk)
        target.files.replace(unfinished, target.uri)
    except BaseException:
        with suppress(OSError):
            # On an object store the old file goes first. If it has, this is the only copy.
            if not target.entry or target.files.exists(target.uri):
                target.files.delete(unfinished)
        raise


def getmerge(call: Call) -> None:
    flags = call.flags("nl skip-empty-file", 2)
    (target := call.local(call.arguments.pop())).require_file()
    sources: list[Item] = []
    matches = call.matches(to_read=True)
    call.each(matches, lambda item: sources.extend(item.children() if item.is_dir else [item]))
    if any(not item.entry for item in matches):
        return

    def merged() -> Iterator[bytes]:
        for source in (each for each in sources if not each.is_dir):
            yield from contents(source)
            if "nl" in flags and (source.size or "skip-empty-file" not in flags):
                yield b"\n"

    path = target.files.local_path(target.uri)
    if path and path.exists() and (path.is_symlink() or not path.is_file()):  # Such as /dev/stdout.
        with path.open("wb") as file:
            file.writelines(merged())
    else:
        _create(target, merged(), overwrite=True)


def append_to_file(call: Call) -> None:
    call.flags("n", 0)
    if len(call.arguments) < 2:
        raise OSError("missing destination argument")
    (target := call.destination()).require_file()
    if "-" in call.arguments and len(call.arguments) > 1:
        raise OSError("stdin (-) must be the sole input argument when present")
    sources = [call.local(path) for path in call.arguments if path != "-"]
    for source in sources:
        source.require_file()
        if not source.entry:
            raise PathError(source, MISSING)
        if source.files.translate(source.uri) == target.files.translate(target.uri):
            raise OSError(f"`{source}' to `{target}': are identical")
    added = chain.from_iterable(map(contents, sources)) if sources else chunks(call.stdin)
    if path := target.files.local_path(target.uri):
        with local.open_to_append(path) as file:
            file.writelines(added)
    else:  # An object cannot grow, so it is written again.
        _create(target, chain(contents(target) if target.entry else (), added), overwrite=True)
