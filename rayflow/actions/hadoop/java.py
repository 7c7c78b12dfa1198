"""The `java` action."""

import os
import re
import time
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path

from rayflow.actions import clients
from rayflow.actions.command_lines import warn_of_secrets, which_are_secret
from rayflow.actions.context import ActionContext
from rayflow.actions.hadoop.conf_dirs import hadoop_folder
from rayflow.actions.hadoop.launch import Launch, query_client
from rayflow.actions.launcher_config import java_options, write_configuration
from rayflow.actions.programs import captured_data, check_capture_size
from rayflow.actions.staging import private_folder
from rayflow.model.errors import ActionError
from rayflow.model.outcome import Outcome

_IN_PYSPARK = ("hadoop-client-*", "slf4j-api-*", "jcl-over-slf4j-*", "log4j-*", "snappy-java-*", "lz4-java-*")
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n", "\r": r"\r", "\t": r"\t", "\f": r"\f"})


def run(ctx: ActionContext) -> Outcome:
    java = clients.require(ctx.site, "java")
    main_class = ctx.body.value("main-class")
    if not re.fullmatch(r"[\w$.]+", main_class):
        raise ActionError("JA018", f"<main-class> {main_class!r} is not the name of a class")
    launch = Launch(ctx)
    output = private_folder(ctx) / "output.properties"
    threw = False

    def on_line(line: str) -> None:
        nonlocal threw
        threw |= line.startswith(('Exception in thread "main"', "Error: Could not find or", "Error: Main m"))

    command = java_command(launch, java, hadoop_classpath(ctx))
    command.append(f"-Doozie.action.output.properties={output}")
    call = [main_class, *launch.translate(ctx.body.values("arg"))]
    finished = launch.run(without_secrets(launch, command, call), watch=on_line)
    if finished.status:
        # The JVM exits with 1 after an exception too, and with 255 after System.exit(-1).
        code = "JA018" if threw and finished.status == 1 else "JA019" if finished.status == 255 else None
        raise launch.failure(finished, code)
    if ctx.body.find("capture-output") is None or not output.exists():
        return launch.success()
    check_capture_size(output.stat().st_size, main_class)
    return launch.success(captured_data(ctx, output.read_bytes(), main_class))


def java_command(launch: Launch, java: str, libraries: list[str]) -> list[str]:
    """The command up to the main class: options, class path, and the system properties that Oozie sets."""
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


def without_secrets(launch: Launch, command: list[str], call: list[str]) -> list[str]:
    """The whole command line, with argument files for secrets. `call` is the main class and its arguments."""
    java, *options = command
    marked = list(zip(options, which_are_secret(launch.ctx, options), strict=True))
    if _is_java_8(java):
        moved = [word for word, is_secret in marked if is_secret and word.startswith("-D")]
        launch.add_tool_options(moved)
        words = [*(word for word in options if word not in moved), *call]
        warn_of_secrets(launch.ctx, words, "use Java 9 or later, or pass it in the <configuration>")
        return [java, *words]

    line = [java]

    def in_file(words: list[str]) -> list[str]:
        path = launch.words_file(
            f"java-{len(line)}.args", words, lambda word: f'"{word.translate(_ESCAPES)}"'
        )
        return [f"@{path}"]

    # An argument file cannot name another.
    for is_moved, group in groupby(marked, lambda each: each[1] and not each[0].startswith("@")):
        words = [word for word, _ in group]
        line += in_file(words) if is_moved else words
    # The JVM reads no argument file that comes after the main class, so the class goes in the file too.
    return line + (in_file(call) if any(which_are_secret(launch.ctx, call)) else call)


def _is_java_8(java: str) -> bool:
    """Java 8 has no argument files. The JDK's `release` file is above its `bin` or `jre/bin`."""
    releases = (folder / "release" for folder in Path(java).resolve().parents[1:3])
    return any(path.is_file() and b'JAVA_VERSION="1.' in path.read_bytes() for path in releases)


def hadoop_classpath(ctx: ActionContext) -> list[str]:
    """Hadoop's own jars: the installed client's, else those that come with pyspark, else none."""
    if "hadoop" in ctx.site.clients or clients.locate(ctx.site, "hadoop"):
        hadoop = clients.require(ctx.site, "hadoop")
        if answer := query_client(ctx, [hadoop, "classpath"]).strip():
            return answer.splitlines()[-1].split(os.pathsep)
        raise ActionError("JA018", f"`{hadoop} classpath` failed; its message is in the action's log")
    if (pyspark := find_spec("pyspark")) and pyspark.origin:
        folder = Path(pyspark.origin).with_name("jars")
        jars = [str(jar) for pattern in _IN_PYSPARK for jar in sorted(folder.glob(pattern))]
        return [*filter(None, [os.environ.get("HADOOP_CONF_DIR")]), *jars]
    return []
