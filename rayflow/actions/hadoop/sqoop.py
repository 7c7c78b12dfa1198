"""The `sqoop` action."""

import re
from collections import Counter
from dataclasses import replace
from itertools import groupby

from rayflow.actions import clients
from rayflow.actions.command_lines import warn_of_secrets, which_are_secret
from rayflow.actions.context import ActionContext
from rayflow.actions.hadoop.launch import Launch
from rayflow.actions.launcher_config import write_configuration
from rayflow.actions.staging import private_folder
from rayflow.model.errors import ActionError
from rayflow.model.outcome import Outcome

_TASK_COUNTERS = "org.apache.hadoop.mapreduce.TaskCounter"
_OPTIONS_FILE = "--options-file"
_COUNTER_LINE = re.compile(r"\s+((?:Map|Combine|Reduce) (?:input|output) (?:records|groups|bytes))=(\d+)\s*")
_PIECE = re.compile(r"""'([^']*)'|("(?:\\.|[^"\\])*")|\\(.)|([^\s'"\\])""", re.DOTALL)
_WORD = re.compile(f"(?:{_PIECE.pattern})+", re.DOTALL)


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

    finished = launch.run([sqoop, *_without_secrets(launch, arguments)], watch=count)
    if finished.status:
        raise launch.failure(finished)
    return replace(launch.success(), counters={_TASK_COUNTERS: dict(counts)} if counts else {})


def _without_secrets(launch: Launch, words: list[str]) -> list[str]:
    """Sqoop puts an options file's lines where the file is named, less the outer quotes of each."""
    secret = [*which_are_secret(launch.ctx, words), False]

    def moves(at: int) -> bool:
        fits = not re.search("[\r\n]", words[at]) and _OPTIONS_FILE not in words[max(at - 1, 0) : at + 1]
        return fits and (secret[at] or (secret[at + 1] and words[at].startswith("-")))

    line = list[str]()
    for is_moved, places in groupby(range(len(words)), moves):
        some = [words[at] for at in places]
        if is_moved:
            some = [_OPTIONS_FILE, str(launch.words_file(f"sqoop-{len(line)}.options", some, '"{}"'.format))]
        line += some
    left = [word for at, word in enumerate(words) if secret[at] and not moves(at)]
    warn_of_secrets(launch.ctx, left, "write that argument on one line, or use --password-file")
    return line


def _arguments(ctx: ActionContext) -> list[str]:
    command = ctx.body.value("command")
    if not command:
        words = ctx.body.values("arg")
    elif ctx.body.properties().get("oozie.action.sqoop.shellsplitter", "").lower() == "true":
        words = _split_quoted(command)
    else:
        # Oozie knows no quotes here, and a tab can be a field separator.
        words = re.split(r"\s*\n\s*| +", command)
    redundant = len(words) > 1 and words[0].lower() == "sqoop" and not words[1].startswith("-")
    return words[1:] if redundant else words


def _split_quoted(command: str) -> list[str]:
    """As a shell does, except that between double quotes a backslash escapes any character, as in `\\$x`."""
    if _WORD.sub("", command).strip():
        raise ActionError("SQOOP002", "<command> has a quote that is not closed, or ends with a backslash")

    def unquoted(piece: re.Match[str]) -> str:
        if piece[2]:
            return re.sub(r"\\(.)", r"\1", piece[2][1:-1], flags=re.DOTALL)
        return "".join(piece.groups(""))

    return [_PIECE.sub(unquoted, word[0]) for word in _WORD.finditer(command)]
