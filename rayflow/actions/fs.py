"""The `fs` action. Its commands run in order, with no rollback, and its error codes are Oozie's."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from rayflow.actions.context import ActionContext
from rayflow.actions.fs_moves import Move
from rayflow.actions.fs_settings import apply_umask, check_s3, missing_folders, umask_of
from rayflow.actions.programs import check_stop
from rayflow.files.errors import DeniedError, FilesError, TooManyMatchesError
from rayflow.files.uris import Uri, has_scheme, is_relative, parent_of
from rayflow.model.element import Element
from rayflow.model.errors import ActionError
from rayflow.model.outcome import Outcome, Succeeded


def run(ctx: ActionContext) -> Outcome:
    if (name_node := ctx.body.value("name-node")) and not has_scheme(name_node):
        raise ActionError("FS001", f"the name node {name_node!r} has no scheme, such as hdfs://")
    commands = _commands(ctx)
    for command in commands[_already_done(ctx, commands) if ctx.recovering else 0 :]:
        check_stop(ctx)
        perform, code = _COMMANDS[command.tag]
        try:
            perform(ctx, command)
        except FilesError as error:
            special: dict[type, str] = {DeniedError: "FS014", TooManyMatchesError: "FS013"}
            raise ActionError(special.get(type(error), code), f"{command.tag}: {error}") from error
    return Succeeded()


def _commands(ctx: ActionContext) -> list[Element]:
    return [child for child in ctx.body.children if child.tag in _COMMANDS]


def _already_done(ctx: ActionContext, commands: list[Element]) -> int:
    """How many commands a lost attempt is known to have finished: up to the last move that has begun.

    Oozie starts again from the top, and so `delete live; move new live` deletes the only copy.
    """
    done = 0
    for number, command in enumerate(commands, 1):
        if command.tag != "move":
            continue
        try:
            move = _move_of(ctx, command)
        except (ActionError, FilesError):
            break  # The command reports it when its turn comes.
        try:
            if move.was_cut_short():
                done = number - 1
                break
            if move.seems_done():
                done = number
        except FilesError as error:
            # To start from the top without knowing could delete what has been moved.
            raise ActionError("FS008", f"move: {error}") from error
    if done:
        ctx.say(f"an earlier attempt finished the first {done} of {len(commands)} commands")
    return done


def _path(ctx: ActionContext, command: Element, attribute: str = "path") -> str:
    path = command.attributes.get(attribute, "").strip()
    name_node = ctx.body.value("name-node")
    if not has_scheme(path) and not name_node:
        raise ActionError(
            "FS001", f"{command.tag}: the path {path!r} has no scheme; write it in full, or add a <name-node>"
        )
    if is_relative(path):
        raise ActionError("FS011", f"{command.tag}: the path {path!r} cannot be relative")
    full = ctx.files.with_default(name_node).resolve(path)
    check_s3(ctx.files, ctx.body.properties(), full)
    return full


def _mkdir(ctx: ActionContext, command: Element) -> None:
    if not ctx.files.exists(path := _path(ctx, command)):
        with _under_umask(ctx, path):
            ctx.files.mkdir(path)
        ctx.say(f"made {path}")


@contextmanager
def _under_umask(ctx: ActionContext, folder: str, *made_files: str) -> Iterator[None]:
    umask = umask_of(ctx.body.properties())
    made_folders = [] if umask is None else missing_folders(ctx.files, folder)
    yield
    if umask is not None:
        apply_umask(ctx.files, umask, made_files=made_files, made_folders=made_folders)


def _delete(ctx: ActionContext, command: Element) -> None:
    skips_trash = command.attributes.get("skip-trash", "true").strip().lower()
    if skips_trash not in ("true", "1", "false", "0"):
        raise FilesError(f"skip-trash is true or false, not {skips_trash!r}")
    for entry in ctx.files.glob_to_delete(_path(ctx, command)):
        check_stop(ctx)
        if skips_trash in ("true", "1"):
            ctx.files.delete(entry.uri)
            ctx.say(f"deleted {entry.uri}")
        else:
            ctx.files.move(entry.uri, place := _place_in_trash(ctx, Uri.parse(entry.uri)))
            ctx.say(f"moved {entry.uri} to {place}")


def _place_in_trash(ctx: ActionContext, uri: Uri) -> str:
    is_local = uri.scheme == "file" and not ctx.files.is_mounted(str(uri))
    home = Path.home().parts[1:] if is_local else ("user", ctx.files.user)
    trash = replace(uri, parts=(*home, ".Trash"))
    if trash.contains(uri):
        raise FilesError(f"{uri} is in the trash already; delete it without skip-trash")
    place = str(trash.child("Current", *uri.parts))
    return f"{place}{time.time_ns() // 10**6}" if ctx.files.exists(place) else place


def _move_ends(ctx: ActionContext, command: Element) -> tuple[str, str]:
    source = _path(ctx, command, "source")
    home = str(Uri.parse(source).root)
    target = ctx.files.with_default(home).resolve(command.attributes.get("target", "").strip())
    if not ctx.files.same_filesystem(source, target):
        raise ActionError("FS007", f"move: {target} is not on the filesystem of {source}; use distcp")
    return source, target


def _move_of(ctx: ActionContext, command: Element) -> Move:
    source, target = _move_ends(ctx, command)
    made = []
    for earlier in takewhile(lambda each: each is not command, _commands(ctx) if ctx.recovering else ()):
        if earlier.tag == "move":
            made.append(Uri.parse(_move_ends(ctx, earlier)[1]))
        elif earlier.tag in ("mkdir", "touchz"):
            made.append(Uri.parse(_path(ctx, earlier)))
    origin = Uri.parse(source)
    return Move(ctx, source, target, any(origin.contains(path) or path.contains(origin) for path in made))


def _move(ctx: ActionContext, command: Element) -> None:
    _move_of(ctx, command).perform()


def _touchz(ctx: ActionContext, command: Element) -> None:
    path = _path(ctx, command)
    if (entry := ctx.files.stat(path)) and (entry.is_dir or entry.size):
        raise FilesError(f"{path} is {'a folder' if entry.is_dir else 'a file that is not empty'}")
    with _under_umask(ctx, parent_of(path), path):
        ctx.files.write_bytes(path, b"")
    ctx.say(f"touched {path}")


def _affected(ctx: ActionContext, command: Element) -> list[str]:
    """Children come before their folder, which may be about to lose the right to list them."""
    matches, affected = ctx.files.glob(path := _path(ctx, command)), list[str]()
    if not matches:
        raise ActionError("FS009", f"{command.tag}: nothing matches {ctx.files.describe(path)}")
    for entry in matches:
        if entry.is_dir and command.attributes.get("dir-files", "true").strip().lower() == "true":
            below = ctx.files.walk if command.find("recursive") else ctx.files.listdir
            # A link can lead anywhere, so it is passed over, as chmod -R does.
            affected += reversed([child.uri for child in below(entry.uri) if not child.is_link])
        affected += [] if entry.is_dangling else [entry.uri]
    return affected


def _chmod(ctx: ActionContext, command: Element) -> None:
    text = command.attributes.get("permissions", "").strip()
    ctx.files.chmod(_affected(ctx, command), _mode(text))
    ctx.say(f"set the permissions of {_path(ctx, command)} to {text}")


def _mode(text: str) -> int:
    if re.fullmatch("[0-7]{3}", text):
        return int(text, 8)
    if re.fullmatch(".[r-][w-][xsS-][r-][w-][xsS-][r-][w-][xtT-]", text):
        bits = int("".join("0" if letter in "-ST" else "1" for letter in text[1:]), 2)
        return bits | (0o1000 if text[-1] in "tT" else 0)
    raise ActionError("FS010", f"chmod: {text!r} is not a permission; write it like 755 or -rwxr-xr-x")


def _chgrp(ctx: ActionContext, command: Element) -> None:
    group = command.attributes.get("group", "").strip()
    ctx.files.chgrp(_affected(ctx, command), group)
    ctx.say(f"set the group of {_path(ctx, command)} to {group}")


def _setrep(ctx: ActionContext, command: Element) -> None:
    copies = command.attributes.get("replication-factor", "").strip()
    if copies and not re.fullmatch("[0-9]{1,4}", copies):
        raise ActionError("NumberFormatException", f"setrep: {copies!r} is not a number of copies")
    if copies and (entry := ctx.files.stat(_path(ctx, command))) and not entry.is_dir:
        ctx.files.set_replication(entry.uri, int(copies))


# Where Oozie has no code of its own for a failure, it gives the name of Java's exception.
_COMMANDS: dict[str, tuple[Callable[[ActionContext, Element], None], str]] = {
    "mkdir": (_mkdir, "FS004"),
    "delete": (_delete, "FS005"),
    "move": (_move, "FS008"),
    "touchz": (_touchz, "Exception"),
    "chmod": (_chmod, "IOException"),
    "chgrp": (_chgrp, "IOException"),
    "setrep": (_setrep, "IOException"),
}
