"""The `hive` action, through Hive's own command line."""

import os
import re

from rayflow.actions import clients
from rayflow.actions.context import ActionContext
from rayflow.actions.hadoop.folders import installed, linked_copy
from rayflow.actions.hadoop.launch import Launch, options
from rayflow.model.outcome import Outcome

_REFUSED = "-d --define -e -f -H --help --hiveconf --hivevar -s --silent -D"
_SITE_FILE = "hive-site.xml"
_UNNUMBERED_ERROR = "40000"


def run(ctx: ActionContext) -> Outcome:
    hive = clients.require(ctx.site, "hive")
    launch = Launch(ctx)
    # Oozie writes a hive-site.xml, which here would hide the installation's own.
    configuration = {"hive.log.trace.id": f"oozie:{ctx.run_id}", **launch.configuration}
    # Hive names each job after its query, unless it is given a name.
    if configuration.get("mapreduce.job.name", "").startswith("oozie:action:"):
        del configuration["mapreduce.job.name"]
    if (own := ctx.scratch / _SITE_FILE).is_file():
        # An app's own file takes the place of the installation's, which comes first on the class path.
        usual = installed({**os.environ, **launch.env}.get("HIVE_CONF_DIR"), hive, "conf")
        folder = linked_copy(ctx, "hive-conf", usual, without=[_SITE_FILE])
        (folder / _SITE_FILE).symlink_to(own)
        launch.env["HIVE_CONF_DIR"] = str(folder)
    if jars := launch.staged.jars:
        configuration.setdefault("hive.aux.jars.path", ",".join(jar.as_uri() for jar in jars))
    command = [hive, *options("--hiveconf", configuration), "-f", str(launch.script())]
    finished = launch.run([*command, *launch.parameters("--hivevar"), *launch.arguments(refusing=_REFUSED)])
    if finished.status:
        # Oozie gives Hive's number for the error, of which an exit status holds only the last byte.
        numbers = [_UNNUMBERED_ERROR, *re.findall(r"\[Error (\d{5})\]", finished.errors)]
        whole = (number for number in reversed(numbers) if int(number) % 256 == finished.status)
        raise launch.failure(finished, next(whole, None))
    return launch.success()
