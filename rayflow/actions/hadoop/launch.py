"""What every Hadoop client's launch has in common."""

import os
import re
import shlex
import subprocess
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path

from rayflow.actions import clients, staging
from rayflow.actions.command_lines import shown
from rayflow.actions.context import ActionContext
from rayflow.actions.hadoop import mounts
from rayflow.actions.hadoop.script_path import hadoop_commands
from rayflow.actions.launcher_config import action_configuration, java_options, launcher_environment
from rayflow.actions.processes import GuardedProcess
from rayflow.actions.programs import Finished, run_program
from rayflow.files.uris import base_name
from rayflow.model.errors import ActionError
from rayflow.model.outcome import Succeeded

_SUBMITTED = re.compile(r"(?:Submitted application|YARN Application =|with App id) (application_\d+_\d+)")
_APPLICATION = re.compile(r"^\s*(application_\d+_\d+)", re.MULTILINE)
_CAUSE = re.compile(r'(Exception in thread "main"|FAILED:|Error:|[\w.]+(Error|Exception):) ')


class Launch:
    """One attempt's working folder, configuration and environment. Making one stages the action's files."""

    def __init__(self, ctx: ActionContext) -> None:
        self.ctx = ctx
        self.tag = f"oozie-{ctx.key}"
        """Marks the attempt's YARN applications."""
        self.applications: list[str] = []
        self.staged = staging.stage(ctx)
        given = action_configuration(ctx)
        given["mapreduce.job.tags"] = ",".join(filter(None, [given.get("mapreduce.job.tags"), self.tag]))
        self.mount_properties = mounts.mount_properties(ctx)
        if self.mount_properties:
            given.pop("fs.default.name", None)
        self.configuration = dict(zip(given, self.translate(given.values()), strict=True))
        self.configuration |= self.mount_properties
        self.env = launcher_environment(ctx, self.configuration)
        self.extend_path("HADOOP_CLASSPATH", self.classpath)
        if ctx.body.tag not in ("java", "map-reduce"):  # Those two start the JVM themselves.
            # Only the `-D` options are passed on. The others size Oozie's launcher JVM, which is not here.
            self.add_tool_options(self.translate(word for word in java_options(ctx) if word.startswith("-D")))
        self._cause = self._root_cause = ""

    def variable(self, name: str) -> str:
        """An environment variable as the client will see it."""
        return self.env.get(name, os.environ.get(name, ""))

    def add_tool_options(self, words: Sequence[str]) -> None:
        """Adds to JAVA_TOOL_OPTIONS, which every JVM reads."""
        if words:
            before = self.variable("JAVA_TOOL_OPTIONS")
            self.env["JAVA_TOOL_OPTIONS"] = f"{before} {shlex.join(words)}".strip()

    @property
    def classpath(self) -> list[str]:
        unpacked = [self.ctx.scratch / name for name in self.staged.archives if name.endswith(".jar")]
        return [str(path) for path in (self.ctx.scratch, *self.staged.jars, *unpacked)]

    @property
    def archive_uris(self) -> list[str]:
        return [f"{packed.as_uri()}#{name}" for name, packed in self.staged.archives.items()]

    @property
    def file_uris(self) -> list[str]:
        """Those of the staged files that are not jars."""
        return [path.as_uri() for path in self.staged.files if path.is_file() and path.suffix != ".jar"]

    def translate(self, texts: Iterable[str]) -> list[str]:
        with staging.file_errors("JA009", "cannot follow a mount"):
            return [mounts.translate(self.ctx, text) for text in texts]

    def extend_path(self, name: str, entries: Iterable[str]) -> None:
        self.env[name] = os.pathsep.join(filter(None, [*entries, self.variable(name)]))

    def script(self) -> Path:
        """The action's `<script>`, or its `<query>`, as a file."""
        body = self.ctx.body
        if path := body.value("script"):
            script = staging.stage_file(self.ctx, path, self.ctx.scratch / base_name(path), tag="script")
            staging.fix_line_endings(script)
            return script
        if query := body.find("query"):
            return self.private_file("query.hql", f"{query.text}\n")
        raise ActionError("INVALID_ARGUMENTS", f"a {body.tag} action needs a <script> or a <query>")

    def private_file(self, name: str, text: str) -> Path:
        return staging.write_private(staging.private_folder(self.ctx) / name, text)

    def log_moved(self, name: str, words: Sequence[str]) -> None:
        """Logs the arguments that were moved to a file because they hold a secret."""
        self.ctx.say(f"in {name}: {shown(self.ctx, words)}")

    def words_file(self, name: str, words: Sequence[str], as_line: Callable[[str], str]) -> Path:
        """A private file that takes the place of some arguments."""
        self.log_moved(name, words)
        return self.private_file(name, "".join(f"{as_line(word)}\n" for word in words))

    def parameters(self, flag: str) -> list[str]:
        """Each `<param>`, after the client's flag for one."""
        pairs = self.translate(self.ctx.body.values("param"))
        for pair in pairs:
            if pair.find("=") < 1:
                raise ActionError("JA018", f"<param> must be NAME=value, not {pair!r}")
        return [word for pair in pairs for word in (flag, pair)]

    def arguments(self, *, refusing: str) -> list[str]:
        """Each `<argument>`. Oozie refuses the options that it sets itself."""
        given = self.ctx.body.values("argument")
        for word in given:
            if word in refusing.split():
                raise ActionError("JA018", f"a {self.ctx.body.tag} action cannot take the argument {word}")
        return self.translate(given)

    def run(self, argv: Sequence[str], *, watch: Callable[[str], None] | None = None) -> Finished:
        """Runs `<prepare>` and then the client, and tries to cancel what a stopped client left on YARN."""

        def on_line(line: str) -> None:
            self.applications += _SUBMITTED.findall(line)
            if _CAUSE.match(line):
                self._cause, self._root_cause = line.strip(), ""
            elif line.startswith("Caused by: "):
                self._root_cause = line.removeprefix("Caused by: ").strip()
            if watch:
                watch(line)

        if Path(argv[0]).parent == clients.OWN_SCRIPTS:
            # pyspark's scripts look for Spark, and run Python jobs, with the first python3 on the PATH.
            self.extend_path("PATH", [str(clients.OWN_SCRIPTS)])
        if self.ctx.recovering:
            listed = self._yarn("-list", "-appTags", self.tag)
            self._cancel(_APPLICATION.findall(listed))
        staging.prepare(self.ctx)
        # Users' own programs call `hadoop`. A real client that did would take rayflow's for its Hadoop.
        is_users = self.ctx.body.tag in ("java", "spark")
        try:
            with hadoop_commands(self.ctx, self.env) if is_users else nullcontext():
                return run_program(self.ctx, argv, env=self.env, watch=on_line)
        except ActionError:
            self._cancel(self.applications)
            raise

    def failure(self, finished: Finished, code: str | None = None) -> ActionError:
        """The action's error. It quotes the last error line, since a JVM ends with stack frames."""
        cause = self._cause
        if self._root_cause not in cause:
            cause = f"{cause}; caused by {self._root_cause}".lstrip("; ")
        if re.search("ClassNotFoundException|NoClassDefFoundError|Failed to load class", cause):
            cause = cause.rstrip(".") + "; put its jar in the app's lib/ folder, or on oozie.libpath"
        return finished.failure(code or str(finished.status), cause)

    def success(self, captured: Mapping[str, str] | None = None) -> Succeeded:
        """`wf:actionData` lists the jobs that the client started, as `hadoopJobs`."""
        jobs = ",".join(dict.fromkeys(each.replace("application_", "job_") for each in self.applications))
        data = {**({"hadoopJobs": jobs} if jobs else {}), **(captured or {})}
        return Succeeded(data, external_id=self.applications[-1] if jobs else None)

    def _cancel(self, applications: list[str]) -> None:
        if applications:
            self.ctx.say(f"cancelling {', '.join(applications)}")
            self._yarn("-kill", *applications)

    def _yarn(self, *arguments: str) -> str:
        yarn = clients.locate(self.ctx.site, "yarn")
        return query_client(self.ctx, [yarn, "application", *arguments]) if yarn else ""


def query_client(ctx: ActionContext, argv: Sequence[str]) -> str:
    """Runs a short command, even after a stop, and returns its output, or nothing if it fails."""
    try:
        with GuardedProcess(argv, cwd=ctx.scratch, stdout=subprocess.PIPE, stderr=ctx.log) as process:
            assert process.stdout
            # Hadoop's clients try an absent server for a quarter of an hour.
            return process.stdout.read().decode(errors="replace") if process.poll(60) == 0 else ""
    except OSError as error:
        ctx.say(f"cannot run {argv[0]}: {error}")
        return ""


def hiveconf_options(properties: Mapping[str, str]) -> list[str]:
    return [word for name, value in properties.items() for word in ("--hiveconf", f"{name}={value}")]


def oozie_properties(launch: Launch) -> dict[str, str]:
    """The properties by which Oozie tells a Spark job or a Hive server who started it."""
    wanted = re.compile(rf"oozie\.(?!launcher|{launch.ctx.body.tag})")
    return {name: value for name, value in launch.configuration.items() if wanted.match(name)}
