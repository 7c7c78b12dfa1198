"""The `shell` action."""

import os
import shutil
import socket
from pathlib import Path

from rayflow.actions import clients
from rayflow.actions.command_lines import warn_of_secrets
from rayflow.actions.context import ActionContext
from rayflow.actions.hadoop.conf_dirs import hadoop_variables
from rayflow.actions.hadoop.mounts import mount_properties
from rayflow.actions.hadoop.script_path import hadoop_commands
from rayflow.actions.launcher_config import action_configuration, launcher_environment, set_variable
from rayflow.actions.programs import captured_data, run_program
from rayflow.actions.staging import fix_line_endings, prepare, stage
from rayflow.files.uris import base_name, is_relative
from rayflow.model.errors import ActionError
from rayflow.model.outcome import Errored, Outcome, Succeeded
from rayflow.oozie import script_commands

_SETUP = "oozie.action.shell.setup.hadoop.conf.dir"


def run(ctx: ActionContext) -> Outcome:
    configuration = action_configuration(ctx)
    env = launcher_environment(ctx, configuration)
    env["PATH"] = f"{ctx.scratch}{os.pathsep}{env['PATH']}"
    search_path = env["PATH"]
    for pair in ctx.body.values("env-var"):
        if not set_variable(env, pair, extends=False):
            return Errored("JA010", f"<env-var> must be NAME=value, not {pair!r}", fatal=True)
    stage(ctx)
    env |= _for_hadoop(ctx, configuration, env)
    capture = ctx.body.find("capture-output") is not None
    arguments = ctx.body.values("argument")
    with hadoop_commands(ctx, env) as watch:
        # Before <prepare>, so that the old output is not deleted if the program is misspelt.
        program = _find(ctx, ctx.body.value("exec"), search_path, env["PATH"])
        prepare(ctx)
        warn_of_secrets(ctx, arguments, "pass it in an <env-var>, not in an <argument>")
        finished = run_program(ctx, [program, *arguments], env=env, capture=capture, watch=watch)
    if finished.status:
        # Oozie gives this one code, whatever the status.
        raise finished.failure("1")
    return Succeeded(captured_data(ctx, finished.output, finished.program))


def _for_hadoop(ctx: ActionContext, configuration: dict[str, str], env: dict[str, str]) -> dict[str, str]:
    """The variables by which Hadoop's clients in the script follow the run's mounts."""
    mounted = mount_properties(ctx)
    if configuration.get(_SETUP, "").lower() != "true":
        return hadoop_variables(ctx, env, mounted) if mounted else {}
    files = {}
    logging = configuration.get(f"{_SETUP}.log4j.content")
    if logging and configuration.get(f"{_SETUP}.write.log4j.properties", "").lower() != "false":
        files["log4j.properties"] = "".join(f"{line.strip()}\n" for line in logging.splitlines())
    return hadoop_variables(ctx, env, configuration | mounted, files)


def _find(ctx: ActionContext, written: str, worker_path: str, own_path: str) -> str:
    """Oozie keeps only the last part of `<exec>`, and looks in the working folder and then on the PATH."""
    name = base_name(written)
    inside = [written] if is_relative(written) and ".." not in Path(written).parts else []
    for staged in (ctx.scratch / path for path in (*inside, name)):
        if staged.is_file():
            if not staged.is_symlink():
                fix_line_endings(staged)
            return str(staged)
    if name == "python" and name in ctx.site.clients:
        return clients.require(ctx.site, name)
    search_path = own_path if name in script_commands.ALL else f"{worker_path}{os.pathsep}{own_path}"
    found = shutil.which(name, path=search_path) or shutil.which(name, path=worker_path)
    if found := (written.startswith("/") and shutil.which(written)) or found:
        if name in script_commands.OWN_CLIENT_ONLY and clients.is_supplied(str(Path(found).parent)):
            return clients.require(ctx.site, name)
        return found
    problem = (
        f"there is no program {written!r} in the action's files or on the PATH of {socket.gethostname()}"
    )
    if written and is_relative(written) and ctx.app.pinned(written):
        problem += f"; add <file>{written}</file> to the action"
    elif " " in written:
        problem += "; <exec> takes a program's name, and each argument goes in an <argument>"
    raise ActionError("JA018", problem)
