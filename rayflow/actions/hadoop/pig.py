"""The `pig` action."""

import javaproperties

from rayflow.actions import clients
from rayflow.actions.context import ActionContext
from rayflow.actions.hadoop.launch import Launch
from rayflow.model.outcome import Outcome

_REFUSED = "-4 -log4jconf -e -execute -f -file -l -logfile -r -dryrun -P -propertyFile"


def run(ctx: ActionContext) -> Outcome:
    pig = clients.require(ctx.site, "pig")
    launch = Launch(ctx)
    launch.extend_path("PIG_CLASSPATH", launch.classpath)
    configuration = {"pig.log.trace.id": f"oozie:{ctx.run_id}", **launch.configuration}
    if jars := launch.staged.jars:
        configuration.setdefault("pig.additional.jars.uris", ",".join(jar.as_uri() for jar in jars))
    properties = launch.private_file("pig.properties", javaproperties.dumps(configuration, timestamp=False))
    details = launch.private_file("pig.log", "")
    finished = launch.run(
        [
            *(pig, "-propertyFile", str(properties), "-file", str(launch.script())),
            *launch.parameters("-param"),
            *("-logfile", str(details)),
            *launch.arguments(refusing=_REFUSED),
        ]
    )
    if finished.status:
        # Pig keeps its stack traces in this file, which goes with the working folder.
        ctx.log.write(details.read_bytes())
        raise launch.failure(finished, "2")  # Oozie gives this one code, whatever the status.
    return launch.success()
