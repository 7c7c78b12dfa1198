"""The `hive2` action, through beeline."""

import re
from pathlib import Path

import javaproperties

from rayflow.actions import clients
from rayflow.actions.command_lines import take_values, warn_of_secrets, which_are_secret
from rayflow.actions.context import ActionContext
from rayflow.actions.hadoop import hive_on_spark
from rayflow.actions.hadoop.launch import Launch, hiveconf_options, oozie_properties
from rayflow.model.outcome import Outcome

_REFUSED = "-u -n -p -d -e -f -a --help"
_DRIVER = "org.apache.hive.jdbc.HiveDriver"


def run(ctx: ActionContext) -> Outcome:
    if hive_on_spark.is_chosen(ctx.site, "beeline", ctx.body.value("jdbc-url")):
        return hive_on_spark.run(ctx, "beeline", _REFUSED)
    beeline = clients.require(ctx.site, "beeline")
    launch = Launch(ctx)
    url = _with_principal(ctx.body.value("jdbc-url"), launch.configuration.get("hive2.server.principal"))
    password = ctx.body.value("password") or "DUMMY"  # Like Oozie, it never lets beeline ask for one.
    script = launch.script()
    words = [
        *launch.parameters("--hivevar"),
        *launch.arguments(refusing=_REFUSED),
        *("--hiveconf", f"mapreduce.job.tags={launch.configuration['mapreduce.job.tags']}"),
        *hiveconf_options(oozie_properties(launch)),
    ]
    taken, others = take_values(words, "--hivevar", "--hiveconf")
    warn_of_secrets(ctx, others, "pass it in a <param>")
    if any(which_are_secret(ctx, [url, *(pair for _, pair in taken)])):
        connection = {"url": url, "user": ctx.files.user, "password": password, "driver": _DRIVER}
        words = ["-f", str(_script_with_login(launch, script, connection | _variables(taken))), *others]
    else:
        login = ["-n", ctx.files.user, "-w", str(launch.private_file("password", password))]
        words = ["-u", url, *login, "-d", _DRIVER, "-f", str(script), *words]
    finished = launch.run([beeline, *words])
    if finished.status:
        raise launch.failure(finished, "JA018")
    return launch.success()


def _variables(taken: list[tuple[str, str]]) -> dict[str, str]:
    """The `--hivevar` and `--hiveconf` pairs, under the names that beeline gives them for its driver."""
    parts = ((flag.removeprefix("--"), *pair.partition("=")) for flag, pair in taken)
    return {f"{kind}:{name}": value if equals else "true" for kind, name, equals, value in parts}


def _script_with_login(launch: Launch, script: Path, connection: dict[str, str]) -> Path:
    """The script, after a line that connects by a file of properties.

    After `--property-file`, beeline would go on to the installation's default server, and run it there.
    """
    path = launch.private_file("hive2.properties", javaproperties.dumps(connection, timestamp=False))
    launch.log_moved(path.name, [f"{k}={v}" for k, v in connection.items() if k != "password"])
    text = script.read_bytes().decode(errors="surrogateescape")
    return launch.private_file("hive2.hql", f"!properties {path.relative_to(launch.ctx.scratch)}\n{text}")


def _with_principal(url: str, principal: str | None) -> str:
    """Oozie turns a hive2 credential into a token. Here beeline uses the worker's Kerberos ticket."""
    if not principal or "principal=" in url:
        return url
    address = re.split("[?#]", url)[0]
    database = "" if "/" in address.partition("//")[2] else "/"
    return f"{address}{database};principal={principal}{url[len(address) :]}"
