"""The `fs` action. Its commands run in order, with no rollback, and its error codes are Oozie's."""

import re
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from rayflow.actions.context import ActionContext
from rayflow.actions.programs import check_stop
from rayflow.files.errors import DeniedError, FilesError, TooManyMatchesError
from rayflow.files.layer import Entry
from rayflow.files.uris import Uri, has_scheme, is_relative
from rayflow.model.element import Element
from rayflow.model.errors import ActionError
from rayflow.model.outcome import Outcome, Succeeded


def run(ctx: ActionContext) -> Outcome:
    if (name_node := ctx.body.value("name-node")) and not has_scheme(name_node):
        raise ActionError("FS001", f"the name node {name_node!r} has no scheme, such as hdfs://")
    commands = [child for child in ctx.body.children if child.tag in _COMMANDS]
    for command in commands[_already_done(ctx, commands) if ctx.recovering else 0 :]:
        check_stop(ctx)
        perform, code = _COMMANDS[command.tag]
        try:
            perform(ctx, command)
        except FilesError as error:
            special: dict[type, str] = {DeniedError: "FS014", TooManyMatchesError: "FS013"}
            raise ActionError(special.get(type(error), code), f"{command.tag}: {error}") from error
    return Succeeded()


def _already_done(ctx: ActionContext, commands: list[Element]) -> int:
    """How many commands a lost attempt is known to have finished: up to the last move that has happened.

    Oozie starts again from the top, and so `delete live; move new live` deletes the only copy.
    """
    made: list[Uri] = []
    done = 0
    for number, command in enumerate(commands, 1):
        try:
            if command.tag == "move":
                source, target = _move_ends(ctx, command)
                # A source that an earlier command makes may be missing only because that has not run.
                origin = Uri.parse(source)
                fresh = any(origin.contains(path) or path.contains(origin) for path in made)
                if not fresh and not ctx.files.glob(source) and ctx.files.exists(target):
                    done = number
                made.append(Uri.parse(target))
            elif command.tag in ("mkdir", "touchz"):
                made.append(Uri.parse(_path(ctx, command)))
        except (ActionError, FilesError):
            break  # The command reports it when its turn comes.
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
    return ctx.files.with_default(name_node).resolve(path)


def _mkdir(ctx: ActionContext, command: Element) -> None:
    if not ctx.files.exists(path := _path(ctx, command)):
        ctx.files.mkdir(path)
        ctx.say(f"made {path}")


def _delete(ctx: ActionContext, command: Element) -> None:
    matches = ctx.files.glob(_path(ctx, command))
    for entry in matches:
        ctx.files.check_removable(entry.uri, "delete")
    for entry in matches:
        check_stop(ctx)
        if command.attributes.get("skip-trash", "").strip() == "false":
            uri = Uri.parse(entry.uri)
            trash = str(replace(uri, parts=("user", ctx.files.user, ".Trash", "Current", *uri.parts)))
            if ctx.files.exists(trash):
                trash += str(time.time_ns() // 10**6)
            ctx.files.move(entry.uri, trash)
            ctx.say(f"moved {entry.uri} to {trash}")
        else:
            ctx.files.delete(entry.uri)
            ctx.say(f"deleted {entry.uri}")


def _move_ends(ctx: ActionContext, command: Element) -> tuple[str, str]:
    source = _path(ctx, command, "source")
    home = str(replace(Uri.parse(source), parts=()))
    target = ctx.files.with_default(home).resolve(command.attributes.get("target", "").strip())
    if not ctx.files.same_filesystem(source, target):
        raise ActionError("FS007", f"move: {target} is not on the filesystem of {source}; use distcp")
    return source, target


def _move(ctx: ActionContext, command: Element) -> None:
    def refuse(code: str, reason: str) -> None:
        if not ctx.recovering:
            raise ActionError(code, f"move: {reason}")
        ctx.say(f"move: {reason}; passed over, since an earlier attempt may have done it")

    files = ctx.files
    source, target = _move_ends(ctx, command)
    matches = files.glob(source)
    into_folder = files.is_dir(target)
    if not matches:
        refuse("FS006", f"the source {files.describe(source)} does not exist")
    elif len(matches) > 1 and not into_folder:
        refuse("FS012", f"{source} matches {len(matches)} paths, so {target} must be an existing folder")
    elif not into_folder and not files.is_dir(str(Uri.parse(target).parent)):
        refuse("FS008", f"the folder of the target {files.describe(target)} does not exist")
    else:
        for entry in matches:
            check_stop(ctx)
            place = files.resolve(f"{target}/{entry.name}") if into_folder else target
            if place == entry.uri:
                continue
            if files.exists(place):
                refuse("FS008", f"cannot move {entry.uri} to {place}, which exists already")
            else:
                files.move(entry.uri, place)
                ctx.say(f"moved {entry.uri} to {place}")


def _touchz(ctx: ActionContext, command: Element) -> None:
    path = _path(ctx, command)
    if (entry := ctx.files.stat(path)) and (entry.is_dir or entry.size):
        raise FilesError(f"{path} is {'a folder' if entry.is_dir else 'a file that is not empty'}")
    ctx.files.write_bytes(path, b"")
    ctx.say(f"touched {path}")


def _affected(ctx: ActionContext, command: Element) -> Iterator[Entry]:
    """Children come before their folder, which may be about to lose the right to list them."""
    matches = ctx.files.glob(path := _path(ctx, command))
    if not matches:
        raise ActionError("FS009", f"{command.tag}: nothing matches {ctx.files.describe(path)}")
    for entry in matches:
        if entry.is_dir and command.attributes.get("dir-files", "true").strip().lower() == "true":
            below = ctx.files.walk if command.find("recursive") else ctx.files.listdir
            # A link can lead anywhere, so it is passed over, as chmod -R does.
            yield from reversed([child for child in below(entry.uri) if not child.is_link])
        yield entry


def _chmod(ctx: ActionContext, command: Element) -> None:
    text = command.attributes.get("permissions", "").strip()
    for entry in _affected(ctx, command):
        ctx.files.chmod(entry.uri, _mode(text))
    ctx.say(f"set the permissions of {_path(ctx, command)} to {text}")


def _mode(text: str) -> int:
    if re.fullmatch("[0-7]{3}", text):
        return int(text, 8)
    if re.fullmatch(".[r-][w-][x-][r-][w-][x-][r-][w-][xtT-]", text):
        bits = int("".join("0" if letter in "-T" else "1" for letter in text[1:]), 2)
        return bits | (0o1000 if text[-1] in "tT" else 0)
    raise ActionError("FS010", f"chmod: {text!r} is not a permission; write it like 755 or -rwxr-xr-x")


def _chgrp(ctx: ActionContext, command: Element) -> None:
    group = command.attributes.get("group", "").strip()
    for entry in _affected(ctx, command):
        ctx.files.chgrp(entry.uri, group)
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
