"""The arguments of `hive` and `beeline`, and running what they ask for."""

import argparse
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import NoReturn

from rayflow.hive.connection import Connection, HiveError
from rayflow.hive.output import SEPARATORS, Format
from rayflow.hive.session import Caller, Session

_ONLY_DECOR = re.compile(
    r"--(silent|verbose|color|showWarnings|showNestedErrs|showElapsedTime|fastConnect|incremental|maxWidth"
    r"|maxColumnWidth|autoCommit|headerInterval)(=.*)?|-S|-s|-v"
)


@dataclass
class Invocation:
    scripts: list[tuple[str, str]] = field(default_factory=list)
    """Each one's name and text."""
    variables: dict[str, str] = field(default_factory=dict)
    settings: dict[str, str] = field(default_factory=dict)
    jars: list[Path] = field(default_factory=list)
    database: str = ""
    url: str = ""
    format: Format = Format()
    goes_on: bool = False
    is_given_a_script: bool = False

    def use_url(self, url: str) -> None:
        """`jdbc:hive2://hosts/database;for-the-server?settings#variables`. Only a server needs a login."""
        rest, _, variables = url.partition("#")
        rest, _, settings = rest.partition("?")
        self.url = url
        self.database = rest.partition("//")[2].partition(";")[0].partition("/")[2] or self.database
        self.settings = _pairs(settings.split(";")) | self.settings
        self.variables = _pairs(variables.split(";")) | self.variables

    def run(self, connection: Connection, caller: Caller) -> None:
        caller.say(f"running on Spark SQL {metadata.version('pyspark')}, in place of Hive")
        session = Session(connection, caller, self.format, dict(self.variables), goes_on=self.goes_on)
        session.configure(self.settings)
        session.add_jars(self.jars)
        if self.database not in ("", "default"):
            session.run(f"USE `{self.database}`", "database")
        for name, text in self.scripts:
            session.run(text, name)
        if session.failure:
            raise session.failure


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise HiveError(f"{self.prog} on Spark SQL: {message}")


def parse(program: str, words: Sequence[str], folder: Path) -> Invocation:
    """`program` is `hive` or `beeline`. Scripts' paths start from `folder`."""
    parser = _Parser(program, add_help=False, allow_abbrev=False)
    for flag in ("-e", "-f", "-i"):
        parser.add_argument(flag, action="append", default=[])
    defining = ("-d", "--define") if program == "hive" else ()
    parser.add_argument("--hivevar", "-hivevar", *defining, action="append", default=[])
    parser.add_argument("--hiveconf", "-hiveconf", action="append", default=[])
    parser.add_argument("--database", "-database", default="")
    if program == "beeline":
        for flag in ("-u", "-n", "-p", "-w", "-d", "-a"):
            parser.add_argument(flag, default="")
        parser.add_argument("--outputformat", "--outputFormat", default="table", choices=list(SEPARATORS)[1:])
        parser.add_argument("--showHeader", "--showheader", nargs="?", default="true", const="true")
        parser.add_argument("--force", nargs="?", default="false", const="true")
    given = parser.parse_args([word for word in words if not _ONLY_DECOR.fullmatch(word)])

    def read(paths: list[str]) -> list[tuple[str, str]]:
        return [(Path(path).name, (folder / path).read_text(errors="replace")) for path in paths]

    scripts = [*read(given.i), *(("-e", text) for text in given.e), *read(given.f)]
    call = Invocation(scripts, _pairs(given.hivevar), _pairs(given.hiveconf), database=given.database)
    call.is_given_a_script = bool(given.e or given.f)
    if program == "beeline":
        call.format = Format(given.outputformat, given.showHeader.lower() == "true")
        call.goes_on = given.force.lower() == "true"
        call.use_url(given.u)
    return call


def _pairs(words: Sequence[str]) -> dict[str, str]:
    return {name: value for name, _, value in (word.partition("=") for word in words) if name}
