"""The `hive2` action, through beeline."""

import re

from rayflow.actions import clients
from rayflow.actions.context import ActionContext
from rayflow.actions.hadoop.launch import Launch, oozie_properties, options
from rayflow.model.outcome import Outcome

_REFUSED = "-u -n -p -d -e -f -a --help"


def run(ctx: ActionContext) -> Outcome:
    beeline = clients.require(ctx.site, "beeline")
    launch = Launch(ctx)
    url = _with_principal(ctx.body.value("jdbc-url"), launch.configuration.get("hive2.server.principal"))
    # In a file, where the process list does not show it. Like Oozie, it never lets beeline ask for one.
    password = launch.private_file("password", ctx.body.value("password") or "DUMMY")
    finished = launch.run(
        [
            *(beeline, "-u", url, "-n", ctx.files.user, "-w", str(password)),
            *("-d", "org.apache.hive.jdbc.HiveDriver", "-f", str(launch.script())),
            *launch.parameters("--hivevar"),
            *launch.arguments(refusing=_REFUSED),
            *("--hiveconf", f"mapreduce.job.tags={launch.configuration['mapreduce.job.tags']}"),
            *options("--hiveconf", oozie_properties(launch)),
        ]
    )
    if finished.status:
        raise launch.failure(finished, "JA018")
    return launch.success()


def _with_principal(url: str, principal: str | None) -> str:
    """Oozie turns a hive2 credential into a token. Here beeline uses the worker's Kerberos ticket."""
    if not principal or "principal=" in url:
        return url
    address = re.split("[?#]", url)[0]
    database = "" if "/" in address.partition("//")[2] else "/"
    return f"{address}{database};principal={principal}{url[len(address) :]}"
