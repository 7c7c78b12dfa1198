"""Puts Hadoop's commands on a program's PATH, and fails its action if one cannot be supplied."""

import os
import re
import socket
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path

from rayflow.actions import clients
from rayflow.actions.context import ActionContext
from rayflow.actions.hadoop import script_bin, script_calls
from rayflow.actions.hadoop.script_env import REFUSALS_FILE, VARIABLE, ScriptEnv
from rayflow.actions.staging import private_folder
from rayflow.model.errors import ActionError
from rayflow.model.site import Smtp
from rayflow.oozie import script_commands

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
    folder = Path(tempfile.mkdtemp(f"-{clients.SUPPLIED}", dir=private_folder(ctx)))
    ScriptEnv(ctx.files, ctx.app, replace(ctx.site, smtp=Smtp())).save(folder)
    names = script_bin.to_supply(env["PATH"])
    python = clients.require(ctx.site, "python") if "python" in ctx.site.clients else None
    _set_variables(ctx, folder, env, supplies_hadoop="hadoop" in names)
    refusals: list[str] = []

    def watch(line: str) -> None:
        if found := _NOT_FOUND.match(line):
            remedy = "call it by its bare name, and keep the PATH that the action gives"
            refusals.append(f"`{found[1] or found[2]}` was not found on {socket.gethostname()}: {remedy}")

    answer = partial(_answer, ctx) if runs_jobs else _refuse_in_task
    with script_bin.placed(folder / "bin", names, python, ctx.cache), script_calls.answering(folder, answer):
        yield watch
    if (noted := folder / REFUSALS_FILE).exists():
        refusals[:0] = noted.read_text(encoding="utf-8").splitlines()
    if refusals:
        raise ActionError("JA018", "; ".join(list(dict.fromkeys(refusals))[:3]))


def _set_variables(ctx: ActionContext, folder: Path, env: dict[str, str], *, supplies_hadoop: bool) -> None:
    folders = env["PATH"].split(os.pathsep)
    folders.insert(folders[0] == str(ctx.scratch), f"{folder}/bin")  # The action's own files come first.
    env |= {"PATH": os.pathsep.join(folders), VARIABLE: str(folder)}
    if ctx.body.tag == "shell" and supplies_hadoop and not _has_hadoop(ctx, folders):
        env.setdefault("HADOOP_HOME", str(folder))


def _has_hadoop(ctx: ActionContext, searched: list[str]) -> bool:
    """Whether the worker has one, given that none is in the folders `searched`."""
    if "HADOOP_HOME" in os.environ:
        return True
    others = {*os.get_exec_path(), str(clients.OWN_SCRIPTS)}.difference(searched)
    return bool((others or "hadoop" in ctx.site.clients) and clients.locate(ctx.site, "hadoop"))


def _answer(
    ctx: ActionContext, request: script_calls.Request, folder: Path, has_gone: Callable[[], bool]
) -> script_calls.Reply:
    # By name: those modules run actions, which import this one.
    module = "spark_command" if request.kind == "spark" else "jar_command"
    answer: Callable[..., script_calls.Reply] = import_module(f"{__package__}.{module}").answer
    return answer(ctx, request, folder, has_gone)


def _refuse_in_task(*_: object) -> script_calls.Reply:
    return script_calls.Reply(refusal="a job's task cannot start another job; call it from a shell action")
