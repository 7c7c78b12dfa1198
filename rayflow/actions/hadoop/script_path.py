"""Puts Hadoop's commands on a program's PATH, and fails its action if one cannot be supplied."""

import os
import re
import shlex
import shutil
import socket
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path

from rayflow.actions import clients
from rayflow.actions.context import ActionContext
from rayflow.actions.hadoop import script_calls
from rayflow.actions.hadoop.script_env import REFUSALS_FILE, VARIABLE, ScriptEnv
from rayflow.actions.staging import private_folder
from rayflow.model.errors import ActionError
from rayflow.model.site import Smtp
from rayflow.oozie import script_commands

_ALWAYS = (*script_commands.HIVE, *script_commands.SPARK)
"""These need the site's settings even where they are installed."""
_NAMES = "|".join(script_commands.ALL)
_NOT_FOUND = re.compile(
    rf"\S+: (?:(?:line )?\d+: )?(?:exec: )?((?:\S*/)?(?:{_NAMES})): (?:command )?not found$"
    rf"|\S+: line \d+: (\S*/bin/(?:{_NAMES})): No such file or directory$"
)


@contextmanager
def hadoop_commands(
    ctx: ActionContext, env: dict[str, str], *, runs_jobs: bool = True
) -> Iterator[Callable[[str], None]]:
    """Changes `env` for a program that the block runs, and raises `ActionError` after it if one was refused.

    Yields a function to show the program's lines to. It notices a shell's complaint about a command that
    was called by its full path, or with another PATH.
    """
    folder = Path(tempfile.mkdtemp(dir=private_folder(ctx))) / clients.SUPPLIED
    _install(ctx, folder, env)
    refusals: list[str] = []

    def watch(line: str) -> None:
        if found := _NOT_FOUND.match(line):
            remedy = "call it by its bare name, and keep the PATH that the action gives"
            refusals.append(f"`{found[1] or found[2]}` was not found on {socket.gethostname()}: {remedy}")

    with script_calls.answering(folder, partial(_answer, ctx) if runs_jobs else _refuse_in_task):
        yield watch
    if (noted := folder / REFUSALS_FILE).exists():
        refusals[:0] = noted.read_text(encoding="utf-8").splitlines()
    if refusals:
        raise ActionError("JA018", "; ".join(list(dict.fromkeys(refusals))[:3]))


def _install(ctx: ActionContext, folder: Path, env: dict[str, str]) -> None:
    (folder / "bin").mkdir(parents=True)
    site = replace(ctx.site, smtp=Smtp())
    ScriptEnv(ctx.files, ctx.app, site).save(folder)
    # A script may set PYTHONPATH or PYTHONHOME for a Python of its own, so the worker's are written in.
    path = [
        str(Path(clients.__file__).parents[2]),
        *filter(None, os.environ.get("PYTHONPATH", "").split(":")),
    ]
    code = (
        f"import sys; sys.path[:0] = {path!r}; from {__package__}.script_main import main; sys.exit(main())"
    )
    start = folder / "start"
    # The variable is written in too, for a caller that passes on nothing but PATH.
    export = f"export {VARIABLE}={shlex.quote(str(folder))}"
    program = shlex.join([sys.executable, "-EPc", code])
    start.write_text(f'#!/bin/sh\n{export}\nexec {program} "${{0##*/}}" "$@"\n')
    start.chmod(0o700)
    missing = [name for name in script_commands.ALL if name in _ALWAYS or not _is_on(env["PATH"], name)]
    for name in missing:
        os.link(start, f"{folder}/bin/{name}")  # A symbolic link is a new inode, and costs far more.
    if "python" in ctx.site.clients:
        # Not a link, by which an environment's Python would not find its packages.
        python = shlex.quote(clients.require(ctx.site, "python"))
        (folder / "bin/python").write_text(f'#!/bin/sh\nexec {python} "$@"\n')
        (folder / "bin/python").chmod(0o700)

    folders = env["PATH"].split(os.pathsep)
    folders.insert(folders[0] == str(ctx.scratch), str(folder / "bin"))  # The action's own files come first.
    env |= {"PATH": os.pathsep.join(folders), VARIABLE: str(folder)}
    has_hadoop = "hadoop" not in missing or "HADOOP_HOME" in os.environ or clients.locate(ctx.site, "hadoop")
    if ctx.body.tag == "shell" and not has_hadoop:
        env.setdefault("HADOOP_HOME", str(folder))


def _is_on(path: str, program: str) -> bool:
    """Every action asks this of a dozen programs that are seldom there, and `which` is slow to say so."""
    places = (f"{folder or '.'}/{program}" for folder in path.split(os.pathsep))
    return any(os.access(each, os.X_OK) for each in places) and bool(shutil.which(program, path=path))


def _answer(
    ctx: ActionContext, request: script_calls.Request, folder: Path, has_gone: Callable[[], bool]
) -> script_calls.Reply:
    # By name: those modules run actions, which import this one.
    module = "spark_command" if request.kind == "spark" else "jar_command"
    answer: Callable[..., script_calls.Reply] = import_module(f"{__package__}.{module}").answer
    return answer(ctx, request, folder, has_gone)


def _refuse_in_task(*_: object) -> script_calls.Reply:
    return script_calls.Reply(refusal="a job's task cannot start another job; call it from a shell action")
