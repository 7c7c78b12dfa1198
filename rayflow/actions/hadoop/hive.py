"""The `hive` action, through Hive's own command line."""

from rayflow.actions import clients
from rayflow.actions.context import ActionContext
from rayflow.actions.hadoop.launch import Launch, options
from rayflow.model.outcome import Outcome, Succeeded

_REFUSED = "-d --define -e -f -H --help --hiveconf --hivevar -s --silent -D"


def run(ctx: ActionContext) -> Outcome:
    hive = clients.require(ctx.site, "hive")
    launch = Launch(ctx)
    # Oozie writes a hive-site.xml, which here would hide the installation's own.
    configuration = {"hive.log.trace.id": f"oozie:{ctx.run_id}", **launch.configuration}
    if jars := launch.staged.jars:
        configuration.setdefault("hive.aux.jars.path", ",".join(jar.as_uri() for jar in jars))
    command = [hive, *options("--hiveconf", configuration), "-f", str(launch.script())]
    finished = launch.run([*command, *launch.parameters("--hivevar"), *launch.arguments(refusing=_REFUSED)])
    if finished.status:
        raise launch.failure(finished)
    return Succeeded(external_id=launch.external_id)
