"""Follows an action into its scripts and queries, and gathers what they need."""

import ast
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from rayflow.files.uris import base_name, has_scheme, is_relative
from rayflow.model.element import Element
from rayflow.oozie import script_commands
from rayflow.oozie.needs.app_search import AppSearch, has_class, read_script
from rayflow.oozie.needs.queries import parse_query
from rayflow.oozie.needs.shell_syntax import Command, parse_script

PYTHON_2 = "Python 2"
YARN = "YARN"

_EVERYWHERE = """
    : [ alias bg break builtin caller cd command compgen continue declare dirs disown echo eval exit export
    false fg getopts hash jobs kill let local mapfile popd printf pushd pwd read readarray readonly return
    set shift shopt test trap true type typeset ulimit umask unalias unset wait awk basename cat chmod cp
    cut date dirname expr grep head ln ls mkdir mv rm rmdir sed sleep sort tail tee touch tr uniq wc
"""
_WRAPPERS = ("env", "exec", "nice", "nohup", "sudo", "time", "timeout", "xargs")
_SHELLS = ("sh", "bash", "dash", "ksh", "zsh")
_PROGRAM = re.compile(r"[\w./+-]*[A-Za-z][\w./+-]*")
_CLASS = re.compile(r"([a-z]\w*\.)+[A-Z][\w$]*")
_IN_HADOOP = (
    "org.apache.hadoop.",
    "org.apache.spark.",
    "org.apache.hive.hcatalog.data.JsonSerDe",
    "parquet.",
)
_STARTED_BY_PYTHON = re.compile(
    r"""(?m)^[^#\n]*?(?:(?:system|[Pp]open|call|run|check_output|getoutput|getstatusoutput)\(|=)\s*\[?\s*[rf]?"""
    rf"""["']((?:\S*/)?(?:{"|".join(script_commands.ALL)})(?:["']\s*,| ).*)"""
)
_ONLY_PYTHON_2 = re.compile(r"""(?m)^\s*(print\s+[^\s(=]|except\s+[\w.]+\s*,|exec\s+["'\w])""")


@dataclass(slots=True)
class Found:
    clients: set[str] = field(default_factory=set)
    commands: set[str] = field(default_factory=set)
    servers: set[str] = field(default_factory=set)
    files: set[str] = field(default_factory=set)
    classes: set[str] = field(default_factory=set)
    tables: set[str] = field(default_factory=set)
    created: set[str] = field(default_factory=set)
    paths: set[str] = field(default_factory=set)
    """Paths on Hadoop's filesystems. A bare one is on the name node."""


class ActionReader:
    """Adds to `found`. What a variable hides until the run is passed over, and so is never a false alarm."""

    def __init__(self, found: Found, search: AppSearch, libraries: Sequence[str]) -> None:
        self.found, self.search = found, search
        self.staged: dict[str, Path | None] = {}
        """What will be in the working folder, by name. None if it could not be found."""
        self.functions: set[str] = set()
        self.classes: set[str] = set()
        self.seen: set[Path] = set()
        for folder in filter(None, map(search.find, ["lib", *libraries])):
            self.staged |= {path.name: path for path in (folder.glob("*") if folder.is_dir() else [folder])}

    def read(self, body: Element) -> None:
        """`body` has its known parameters filled in."""
        for text in (*body.values("file"), *body.values("archive")):
            for entry in filter(None, map(str.strip, text.split(","))):
                path, _, name = entry.partition("#")
                self.staged[name or base_name(path)] = self.require(path)
        if body.tag == "shell":
            variables = dict(pair.partition("=")[::2] for pair in body.values("env-var"))
            arguments = body.values("argument")
            variables |= {str(number): word for number, word in enumerate(arguments, 1)}
            program = body.value("exec")
            # Oozie keeps only the last part of <exec>.
            self.command(
                Command([program if program in self.staged else base_name(program), *arguments]), variables
            )
        elif body.tag in ("hive", "hive2"):
            self.server(body.value("jdbc-url"))
            script = body.value("script") and self.require(body.value("script"))
            variables = body.properties() | dict(pair.partition("=")[::2] for pair in body.values("param"))
            self.query(read_script(script) if script else body.value("query"), variables)
        elif body.tag == "pig":
            self.require(body.value("script"))
        elif body.tag == "spark":
            self.spark_master(body.value("master"))
            for path in map(str.strip, body.value("jar").split(",")):
                own = self.staged.get(base_name(path)) or self.require(path)
                self.staged[base_name(path)] = own
                if own and path.endswith(".py"):
                    self.once(own, self.python)
        for streaming in body.all("streaming"):
            for text in (streaming.value("mapper"), streaming.value("reducer")):
                if text != "NONE" and "%" not in text:
                    self.command(Command(text.split()), {})
        self.classes |= {body.value("main-class"), body.value("class"), body.value("config-class")}
        if body.tag == "map-reduce":
            self.classes |= {value for name, value in body.properties().items() if name.endswith(".class")}
        self._look_for_classes()

    def _look_for_classes(self) -> None:
        jars = [path for name, path in self.staged.items() if name.endswith(".jar")]
        if None in jars:  # That jar is the need, and may have any of them.
            return
        for name in self.classes:
            is_own = _CLASS.fullmatch(name) and not name.startswith(_IN_HADOOP)
            if is_own and not any(jar and has_class(jar, name) for jar in jars):
                self.found.classes.add(name)

    def require(self, path: str) -> Path | None:
        if (
            path
            and "$" not in base_name(path)
            and not self.search.find(path)
            and not self.search.is_unseen(path)
        ):
            is_known = "$" not in path.replace("${wf:appPath()}", "")
            if is_known or not self.search.likeliest(path):
                self.found.files.add(path)
        return self.search.likeliest(path) if path else None

    def local(self, path: str) -> Path | None:
        """A file that a script names. It may make that itself, so one that is not there is no need."""
        return self.staged.get(base_name(path))

    def once(self, path: Path, read: Callable[[str], None]) -> None:
        if path not in self.seen:
            self.seen.add(path)
            read(read_script(path))

    def spark_master(self, master: str) -> None:
        if master.startswith("yarn"):
            self.found.clients.add(YARN)

    def server(self, url: str) -> None:
        if url:
            self.found.servers.add(re.sub(r"(//[^/;?#]*).*", r"\1", url))  # The rest can hold a password.

    def shell(self, text: str, variables: dict[str, str]) -> None:
        script = parse_script(text, variables)
        self.functions |= script.functions
        inherited = {name: value for name, value in variables.items() if not name.isdecimal()}
        for command in script.commands:
            self.command(command, inherited)

    def command(self, command: Command, variables: dict[str, str]) -> None:
        words = command.words
        while words and base_name(words[0]) in _WRAPPERS:
            takes_value = {at + 1 for at, word in enumerate(words) if word in ("-u", "-n", "-I", "-P", "-s")}
            plain = (
                at
                for at, w in enumerate(words)
                if at and at not in takes_value and not re.match(r"-|\d|\w+=", w)
            )
            words = words[next(plain, len(words)) :]
        if not words or words[0] in self.functions:
            return
        program, *rest = words
        name, operands = base_name(program), [word for word in rest if not word.startswith("-")]
        if name in self.staged:
            if own := self.staged[name]:
                self.once(own, lambda text: self.program(text, variables))
        elif name in (*_SHELLS, "source", "."):
            if rest[:1] == ["-c"]:
                self.shell(" ".join(rest[1:2]), variables)
            elif operands and (own := self.local(operands[0])):
                self.once(own, lambda text: self.shell(text, variables))
            elif (
                operands
                and name in ("source", ".")
                and operands[0].startswith("/")
                and "$" not in operands[0]
            ):
                self.require(f"file://{operands[0]}")
        elif name in script_commands.ALL:
            if program.startswith("/") and "$" not in program:
                self.found.commands.add(program)
            self.hadoop(name, rest, command.input)
        elif (
            _PROGRAM.fullmatch(program) and program not in _EVERYWHERE.split() and not program.startswith("-")
        ):
            if is_relative(program) and name.endswith((".sh", ".py")) and name == program:
                if not any("$" in each for each in self.staged):
                    self.found.files.add(program)
            elif program.startswith("/") or name == program:  # Any other may be unpacked or made by then.
                self.found.commands.add(program)
            if name.startswith("python") and operands and (own := self.local(operands[0])):
                self.once(own, self.python)

    def program(self, text: str, variables: dict[str, str]) -> None:
        """One of the app's files, run by its `#!` line, or else by the shell."""
        words = text.partition("\n")[0].removeprefix("#!").split() if text.startswith("#!") else ["sh"]
        if words and base_name(words[0]) == "env":
            words = [word for word in words[1:] if not word.startswith("-")]
        interpreter = words[0] if words else "sh"
        if interpreter not in ("sh", "/bin/sh"):
            self.found.commands.add(interpreter)
        if base_name(interpreter) in _SHELLS:
            self.shell(text, variables)
        elif base_name(interpreter).startswith("python"):
            self.python(text)

    def python(self, text: str) -> None:
        try:
            with warnings.catch_warnings(action="ignore"):
                ast.parse(text)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            if _ONLY_PYTHON_2.search(text):
                self.found.commands.add(PYTHON_2)
        for line in _STARTED_BY_PYTHON.findall(text):
            program, *words = re.sub(r"""["',\[\]()]""", " ", line).split()
            # Any sentence can begin with such a name, so only what looks like a command line counts.
            if any(word.startswith("-") or word == "jar" for word in words[:2]):
                self.hadoop(base_name(program), [re.sub("[%{+]", "$", word) for word in words], "")

    def hadoop(self, name: str, words: list[str], stdin: str) -> None:
        def after(*flags: str) -> list[str]:
            return [word for flag, word in pairwise(words) if flag in flags]

        if name in script_commands.HIVE:
            self.found.clients.add(name)
            for url in after("-u"):
                self.server(url)
            pairs = after("--hivevar", "-hivevar", "--hiveconf", "-hiveconf", "-d", "--define")
            scripts = filter(None, map(self.local, after("-f", "-i")))
            for text in (*after("-e"), *map(read_script, scripts), stdin):
                self.query(text, dict(pair.partition("=")[::2] for pair in pairs))
        elif name in script_commands.SPARK:
            self.found.clients.add("spark-submit")
            self.spark_master(
                "".join([*after("--master"), *(w[9:] for w in words if w.startswith("--master="))])
            )
            for own in filter(None, (self.local(word) for word in words if word.endswith(".py"))):
                self.once(own, self.python)
        elif name in script_commands.OWN_CLIENT_ONLY:
            self.found.clients.add(name)
        elif (words := script_commands.after_launcher_options(words)) and "$" not in words[0]:
            self.hadoop_itself(name, words[0], words[1:])
        self.found.paths.update(word for word in words if has_scheme(word))

    def hadoop_itself(self, name: str, subcommand: str, words: list[str]) -> None:
        kind, first = script_commands.supplied_as(name, subcommand), "".join(words[:1])
        if kind is None:
            self.found.clients.add(f"`{name} {subcommand}`")
        elif kind == "fs" and first[1:] in script_commands.ONLY_HADOOP_FS:
            self.found.clients.add(f"`{name} {subcommand} {first}`")
        elif kind == "jar" and not script_commands.is_streaming_jar(first):
            self.found.clients.add("hadoop")
            if first.startswith("/") and "$" not in first:
                self.require(f"file://{first}")
        elif kind in ("jar", "streaming"):
            for flag, text in pairwise(words):
                if flag in ("-mapper", "-combiner", "-reducer") and text.lower() == "aggregate":
                    self.found.clients.add("hadoop-streaming")
                elif (
                    flag in ("-mapper", "-combiner", "-reducer")
                    and text != "NONE"
                    and not _CLASS.fullmatch(text)
                ):
                    self.command(Command(text.split()), {})
        if kind in ("fs", "jar", "streaming", "distcp") and not any(map(has_scheme, words)):
            self.found.paths.add("/")

    def query(self, text: str, variables: dict[str, str]) -> None:
        query = parse_query(text, variables)
        self.found.tables |= query.used
        self.found.created |= query.created
        self.found.paths.update(path for path in query.paths if not path.startswith("$"))
        self.classes.update(query.classes)
        for path in query.files:
            if base_name(path) not in self.staged:
                is_local = path.startswith("/")
                self.staged[base_name(path)] = self.require(f"file://{path}" if is_local else path)
        for own in filter(None, map(self.local, query.sourced)):
            self.once(own, lambda text: self.query(text, variables))
        for line in query.commands:
            self.shell(line, {})
