"""The `java` action."""

import os
import re
import time
from importlib.util import find_spec
from pathlib import Path

from rayflow.actions import clients
from rayflow.actions.context import ActionContext
from rayflow.actions.hadoop.folders import hadoop_folder
from rayflow.actions.hadoop.launch import Launch, ask
from rayflow.actions.launcher import java_options, write_configuration
from rayflow.actions.programs import captured_data, check_capture_size
from rayflow.actions.staging import private_folder
from rayflow.model.errors import ActionError
from rayflow.model.outcome import Outcome

_IN_PYSPARK = ("hadoop-client-*", "slf4j-api-*", "jcl-over-slf4j-*", "log4j-*", "snappy-java-*", "lz4-java-*")


def run(ctx: ActionContext) -> Outcome:
    java = clients.require(ctx.site, "java")
    main_class = ctx.body.value("main-class")
    if not re.fullmatch(r"[\w$.]+", main_class):
        raise ActionError("JA018", f"<main-class> {main_class!r} is not the name of a class")
    launch = Launch(ctx)
    output = private_folder(ctx) / "output.properties"
    threw = False

    def note(line: str) -> None:
        nonlocal threw
        threw |= line.startswith(('Exception in thread "main"', "Error: Could not find or", "Error: Main m"))

    command = java_command(launch, java, hadoop_classpath(ctx))
    command += [f"-Doozie.action.output.properties={output}", main_class]
    finished = launch.run([*command, *launch.translate(ctx.body.values("arg"))], watch=note)
    if finished.status:
        # The JVM exits with 1 after an exception too, and with 255 after System.exit(-1).
        code = "JA018" if threw and finished.status == 1 else "JA019" if finished.status == 255 else None
        raise launch.failure(finished, code)
    if ctx.body.find("capture-output") is None or not output.exists():
        return launch.success()
    check_capture_size(output.stat().st_size, main_class)
    return launch.success(captured_data(ctx, output.read_bytes(), main_class))


def java_command(launch: Launch, java: str, libraries: list[str]) -> list[str]:
    """Up to the main class: the options, the class path, and the system properties that Oozie sets."""
    ctx = launch.ctx
    classpath = [*launch.classpath, *libraries]
    if launch.mount_properties:
        # A plain `new Configuration()` reads this, and so sees the mounts.
        site, own = private_folder(ctx) / "conf/core-site.xml", hadoop_folder(ctx)
        write_configuration(site, launch.mount_properties, over=own and own / site.name)
        classpath.insert(0, str(site.parent))
    properties = {
        "oozie.action.conf.xml": launch.env["OOZIE_ACTION_CONF_XML"],
        "oozie.job.id": ctx.run_id,
        "oozie.launcher.job.id": ctx.run_id,
        "oozie.action.id": launch.configuration["oozie.action.id"],
        "oozie.job.launch.time": time.time_ns() // 10**6,
    }
    defined = [f"-D{name}={value}" for name, value in properties.items()]
    return [java, *launch.translate(java_options(ctx)), "-cp", os.pathsep.join(classpath), *defined]


def hadoop_classpath(ctx: ActionContext) -> list[str]:
    """Hadoop's own jars: the installed client's, else those that come with pyspark, else none."""
    if "hadoop" in ctx.site.clients or clients.locate(ctx.site, "hadoop"):
        hadoop = clients.require(ctx.site, "hadoop")
        if answer := ask(ctx, [hadoop, "classpath"]).strip():
            return answer.splitlines()[-1].split(os.pathsep)
        raise ActionError("JA018", f"`{hadoop} classpath` failed; its message is in the action's log")
    if (pyspark := find_spec("pyspark")) and pyspark.origin:
        folder = Path(pyspark.origin).with_name("jars")
        jars = [str(jar) for pattern in _IN_PYSPARK for jar in sorted(folder.glob(pattern))]
        return [*filter(None, [os.environ.get("HADOOP_CONF_DIR")]), *jars]
    return []
