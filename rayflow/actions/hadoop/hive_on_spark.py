"""The `hive` and `hive2` actions where Spark SQL stands in for Hive."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from rayflow.actions import clients, staging
from rayflow.actions.context import ActionContext
from rayflow.actions.hadoop.launch import Launch
from rayflow.actions.hadoop.script_path import hadoop_commands
from rayflow.actions.launcher_config import action_configuration
from rayflow.actions.processes import child_environment
from rayflow.actions.programs import attempt_variables, check_stop, run_program
from rayflow.hive.connection import Connection, HiveError
from rayflow.hive.invocation import Invocation, parse
from rayflow.hive.launch import has_spark
from rayflow.hive.session import Caller, StatementError
from rayflow.model.errors import ActionError
from rayflow.model.outcome import Outcome, Succeeded
from rayflow.model.site import Site


def is_chosen(site: Site, program: str, url: str = "") -> bool:
    """Whether Spark SQL does the work of `hive`, or of `beeline` with that URL."""
    if program == "beeline" and site.hive.servers and url:
        return _address(url) in map(_address, site.hive.servers)
    if site.hive.engine != "auto":
        return site.hive.engine == "spark"
    found = clients.locate(site, program)
    # pyspark brings a beeline, which is no sign that there is a server.
    is_installed = program in site.clients or (found and Path(found).parent != clients.OWN_SCRIPTS)
    return not is_installed and has_spark()


def _address(url: str) -> str:
    hosts = url.removeprefix("jdbc:hive2://").replace(";", "/").replace("?", "/").replace("#", "/")
    return hosts.partition("/")[0].lower().removesuffix(":10000")


def run(ctx: ActionContext, program: str, refusing: str) -> Outcome:
    launch = Launch(ctx)
    # These refuse what Oozie does. Their results are not used, since the engine follows the mounts itself.
    launch.parameters("--hivevar")
    launch.arguments(refusing=refusing)
    words = [*(f"--hivevar={pair}" for pair in ctx.body.values("param")), *ctx.body.values("argument")]
    try:
        call = parse(program, [*words, "-f", str(launch.script())], ctx.scratch)
        call.use_url(ctx.body.value("jdbc-url"))
        call.settings = action_configuration(ctx) | call.settings
        call.jars = launch.staged.jars
        with hadoop_commands(ctx, launch.env):
            _perform(ctx, call, launch.env)
    except HiveError as error:
        check_stop(ctx)
        code = error.number if program == "hive" and isinstance(error, StatementError) else "JA018"
        raise ActionError(code, str(error)) from None
    check_stop(ctx)
    return Succeeded({})


def _perform(ctx: ActionContext, call: Invocation, env: dict[str, str]) -> None:
    def run_command(words: Sequence[str]) -> int:
        return run_program(ctx, words, env=env).status

    private = Path(tempfile.mkdtemp(prefix="hive-", dir=staging.private_folder(ctx)))
    whole_env = child_environment(attempt_variables(ctx) | env)
    caller = Caller(ctx.files, ctx.scratch, private, whole_env, ctx.app.fetch, run_command, ctx.say, ctx.say)
    # Before <prepare>, so that the old output is not deleted if Spark cannot start.
    with (
        Connection(ctx.site, ctx.files, marker=str(private), say=ctx.say, stop=ctx.stop) as connection,
        ctx.stop.calling(connection.cancel),
    ):
        staging.prepare(ctx)
        call.run(connection, caller)
