"""The `sqoop` action."""

import re
import shlex
from collections import Counter

from rayflow.actions import clients
from rayflow.actions.context import ActionContext
from rayflow.actions.hadoop.launch import Launch
from rayflow.actions.launcher import write_configuration
from rayflow.actions.staging import private_folder
from rayflow.model.errors import ActionError
from rayflow.model.outcome import Outcome, Succeeded

_TASK_COUNTERS = "org.apache.hadoop.mapreduce.TaskCounter"
_COUNTER_LINE = re.compile(r"\s+((?:Map|Combine|Reduce) (?:input|output) (?:records|groups|bytes))=(\d+)\s*")


def run(ctx: ActionContext) -> Outcome:
    sqoop = clients.require(ctx.site, "sqoop")
    launch = Launch(ctx)
    arguments = launch.translate(_arguments(ctx))
    site = write_configuration(private_folder(ctx) / "conf/sqoop-site.xml", launch.configuration)
    launch.extend_path("HADOOP_CLASSPATH", [str(site.parent)])
    if arguments and not arguments[0].startswith("-"):
        # Hadoop's own options go straight after the tool's name.
        arguments[1:1] = ["-conf", str(site)]
    counts: Counter[str] = Counter()

    def count(line: str) -> None:
        if found := _COUNTER_LINE.fullmatch(line):
            counts[found[1].upper().replace(" ", "_")] += int(found[2])

    finished = launch.run([sqoop, *arguments], watch=count)
    if finished.status:
        raise launch.failure(finished)
    return Succeeded(
        external_id=launch.external_id, counters={_TASK_COUNTERS: dict(counts)} if counts else {}
    )


def _arguments(ctx: ActionContext) -> list[str]:
    command = ctx.body.value("command")
    if not command:
        words = ctx.body.values("arg")
    elif ctx.body.properties().get("oozie.action.sqoop.shellsplitter", "").lower() == "true":
        try:
            words = shlex.split(command)
        except ValueError as error:
            raise ActionError("SQOOP002", f"<command> cannot be split into words: {error}") from None
    else:
        # Oozie knows no quotes here, and a tab can be a field separator.
        words = re.split(r"\s*\n\s*| +", command)
    redundant = len(words) > 1 and words[0].lower() == "sqoop" and not words[1].startswith("-")
    return words[1:] if redundant else words
