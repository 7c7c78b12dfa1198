"""Runs a script as Hive's command line does: variables and commands here, and SQL in the engine."""

import re
import shlex
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from rayflow.files.filesystem import Files
from rayflow.files.uris import base_name, has_scheme
from rayflow.hive.connection import Connection, HiveError, OnlyHiveError, location
from rayflow.hive.dialect import Places, requests_for
from rayflow.hive.output import Format
from rayflow.hive.script import VARIABLE, statements, substitute
from rayflow.model.errors import RayflowError

_NOT_FOR_SPARK = re.compile(
    r"(spark|yarn|tez|oozie|javax\.jdo|datanucleus|hadoop\.security|dfs|ipc|hive\.(metastore|server2))\..*"
    r"|fs\.(default.*|.*\.impl.*|viewfs.*)|io\.compression\.codecs|mapreduce\.framework\.name"
    r"|mapred\.job\.tracker|hive\.exec\.(.*scratchdir|stagingdir|.*hooks)|hive\.execution\.engine"
    r"|mapreduce\.fileoutputcommitter\..*"
)
"""These describe the cluster that the script was written for."""
_REDUCERS = ("mapred.reduce.tasks", "mapreduce.job.reduces")
_BUILT_IN_JAR = re.compile(r"(hive-)?(hcatalog-core|contrib)[-.\w]*\.jar")
_MOST_NESTED = 20
_NUMBERS = {"TABLE_OR_VIEW_NOT_FOUND": "10001", "UNRESOLVED_COLUMN": "10004", "UNRESOLVED_ROUTINE": "10011"}
_ONLY_HIVES = re.compile(
    r"\[(PARSE_SYNTAX_ERROR|INVALID_STATEMENT_OR_CLAUSE|\w*UNSUPPORTED)"
    r"|(is|are) not supported|preserved property"
)


class StatementError(HiveError):
    is_sparks_lack = False
    """Whether Hive might have run it. A script that passes over Hive's errors was not written for those."""

    @property
    def number(self) -> str:
        """Hive's number for the error."""
        return next((number for name, number in _NUMBERS.items() if f"[{name}" in str(self)), "40000")


@dataclass(frozen=True, slots=True)
class Caller:
    """What a script has of the action or the command that runs it."""

    files: Files
    folder: Path
    """The working folder."""
    private: Path
    """An empty folder that lasts as long as the session."""
    env: Mapping[str, str]
    fetch: Callable[[str, Path], object]
    """Copies what a URI names to this disk."""
    run: Callable[[Sequence[str]], int]
    """Runs a program, and returns its status."""
    print: Callable[[str], None]
    say: Callable[[str], None]


@dataclass
class Session:
    connection: Connection
    caller: Caller
    format: Format = Format()
    variables: dict[str, str] = field(default_factory=dict)
    settings: dict[str, str] = field(default_factory=dict)
    goes_on: bool = False
    """Whether a statement that fails leaves the rest to run."""
    failure: StatementError | None = None
    """What decides the status where errors are passed over: any for beeline, and the last for hive."""
    _has_quit: bool = False
    _depth: int = 0

    def configure(self, settings: Mapping[str, str]) -> None:
        self.settings |= settings
        passed = {name: value for name, value in settings.items() if not _NOT_FOR_SPARK.fullmatch(name)}
        for name, value in settings.items():
            if name in _REDUCERS and re.fullmatch("0*[1-9][0-9]*", value):
                passed["spark.sql.shuffle.partitions"] = value
            elif name == "hive.support.quoted.identifiers":
                passed["spark.sql.parser.quotedRegexColumnNames"] = str(value.lower() == "none")
            elif name == "hive.cli.print.header" and self.format.name == "hive":
                self.format = replace(self.format, has_header=value.lower() == "true")
            elif name.startswith("spark.sql."):
                passed[name] = value
        self.connection.do(set=passed)

    def add_jars(self, jars: Sequence[Path]) -> None:
        self.connection.do(jars=list(map(str, jars)))

    def run(self, script: str, name: str) -> None:
        """Raises `StatementError` for the first statement that fails."""
        for statement in statements(script.removeprefix("\ufeff")):
            if self._has_quit:
                return
            brief = " ".join(statement.text.split())
            brief = brief if len(brief) <= 200 else f"{brief[:200]}..."
            self.caller.say(f"{name}:{statement.line}: {brief}")
            try:
                self._perform(self._substituted(statement.text))
                self.failure = self.failure if self.goes_on else None
            except (RayflowError, OSError) as error:
                failure = StatementError(
                    f"{name}:{statement.line}: Spark SQL could not run `{brief}`: {error}"
                )
                failure.is_sparks_lack = isinstance(error, OnlyHiveError) or bool(
                    _ONLY_HIVES.search(str(error))
                )
                goes_on = self.goes_on or self.settings.get("hive.cli.errors.ignore") == "true"
                if failure.is_sparks_lack or not goes_on:
                    raise failure from None
                self.failure = failure
                self.caller.say(f"FAILED: {failure}")

    def _substituted(self, text: str) -> str:
        if self.settings.get("hive.variable.substitute", "").lower() == "false":
            return text
        text = substitute(text, self._value)
        for name in dict.fromkeys(VARIABLE.findall(text)):
            self.caller.say(f"warning: the variable {name} is not set, so ${{{name}}} stays as it is")
        return text

    def _value(self, name: str) -> str | None:
        kind, _, key = name.partition(":")
        system = {"user.name": self.caller.files.user, "user.dir": str(self.caller.folder)}
        kinds = {"hivevar": self.variables, "hiveconf": self.settings, "env": self.caller.env}
        if kind == "system":
            return self.settings.get(name, system.get(key))
        return kinds[kind].get(key) if kind in kinds and key else self.variables.get(name)

    def _perform(self, text: str) -> None:
        word, rest = [*text.split(None, 1), "", ""][:2]
        if "\0" in text:
            raise HiveError("it has a NUL character; save the script as UTF-8")
        match word.lower():
            case "":
                pass
            case "quit" | "exit" | "!quit" | "!q" | "!exit":
                self._has_quit = True
            case "set":
                self._set(rest)
            case "add":
                self._add(*rest.split())
            case "source" | "!run":
                self._source(rest)
            case "dfs":
                self._program(["hadoop", "fs", *_words(rest)])
            case "!sh":
                self._program(_words(rest))
            case command if command.startswith("!") and self.format.name == "hive":
                self._program(_words(text[1:]))
            case command if command.startswith("!") or command == "reset":
                raise OnlyHiveError("rayflow does not have this command")
            case _:
                self._sql(text)

    def _source(self, path: str) -> None:
        if self._depth == _MOST_NESTED:
            raise HiveError(f"scripts source one another over {_MOST_NESTED} deep")
        self._depth += 1
        try:
            self.run((self.caller.folder / path).read_text(errors="replace"), path)
        finally:
            self._depth -= 1

    def _set(self, assignment: str) -> None:
        name, equals, value = (part.strip() for part in assignment.partition("="))
        key = name.removeprefix("hiveconf:")
        if not equals:
            known = self.settings.get(key, self._value(name))
            if name in ("", "-v"):
                self.caller.say("the list of all settings is not shown")
            else:
                self.caller.print(f"{name} is undefined" if known is None else f"{name}={known}")
        elif name.startswith("hivevar:"):
            self.variables[name.removeprefix("hivevar:")] = value
        elif name.startswith("env:"):
            raise HiveError("env: variables cannot be set")
        else:
            self.configure({key: value})

    def _add(self, kind: str = "", *paths: str) -> None:
        kind = kind.lower().removesuffix("s")
        if kind not in ("jar", "file", "archive") or not paths:
            raise HiveError("ADD takes JAR, FILE or ARCHIVE, and then paths")
        for path in (each.strip("'\"") for each in paths):
            name = base_name(path)
            if kind == "jar" and _BUILT_IN_JAR.fullmatch(name):
                self.caller.say(f"passing over {name}: JsonSerDe and RegexSerDe are built in")
                continue
            source = self.caller.folder / path
            if has_scheme(path):
                self.caller.fetch(path, source := Path(tempfile.mkdtemp(dir=self.caller.private), name))
            if not source.exists():
                raise HiveError(f"{path} does not exist")
            if kind == "jar":
                self.add_jars([source])
            elif kind == "archive":
                shutil.unpack_archive(source, self._added() / name, "zip" if name.endswith(".jar") else None)
            elif source.is_dir():
                shutil.copytree(source, self._added() / name, dirs_exist_ok=True)
            else:
                shutil.copyfile(source, self._added() / name).chmod(0o700)

    def _added(self) -> Path:
        """The folder with what was added, where TRANSFORM scripts run."""
        (folder := self.caller.private / "added").mkdir(exist_ok=True)
        return folder

    def _command(self, command: str) -> str:
        """A TRANSFORM script is the engine's child, so it is given its caller's environment in a file."""
        env = {**self.caller.env, "PATH": f"{self._added()}:{self.caller.env.get('PATH', '')}"}
        env["PWD"] = str(self._added())
        lines = [f"export {name}={shlex.quote(value)}" for name, value in env.items() if name.isidentifier()]
        # Hive splits the command into words itself, and gives it to no shell.
        lines += [f"cd {shlex.quote(env['PWD'])} || exit", shlex.join(_words(command)), "exit"]
        with tempfile.NamedTemporaryFile(
            "w", errors="surrogateescape", prefix="transform-", dir=self.caller.private, delete=False
        ) as file:
            file.write("\n".join(lines))
        return f"env -i /bin/sh {shlex.quote(file.name)}"

    def _program(self, words: Sequence[str]) -> None:
        if status := self.caller.run(words):
            raise HiveError(f"{words[0]} exited with status {status}")

    def _sql(self, text: str) -> None:
        files, folder = self.caller.files, self.caller.folder
        places = Places(
            shared=lambda path: location(files, path),
            local=lambda path: path if has_scheme(path) else f"file://{folder / path}",
            command=self._command,
        )
        for request in requests_for(text, places):
            replies = self.connection.ask(**request)
            kind, columns = next(replies)
            if kind == "columns":
                rows: Iterator[list[str]] = (row for kind, row in replies if kind == "row")
                for line in self.format.lines(columns, rows):
                    self.caller.print(line)


def _words(command: str) -> list[str]:
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""
    try:
        if words := list(lexer):
            return words
    except ValueError as error:
        raise HiveError(f"the command cannot be split into words: {error}") from None
    raise HiveError("the command is empty")
