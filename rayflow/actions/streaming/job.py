"""A streaming job's configuration, read and checked once."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import unquote_plus

from rayflow.actions.context import ActionContext
from rayflow.actions.launcher_config import action_configuration
from rayflow.actions.streaming.keys import KeyFields
from rayflow.actions.streaming.lines import KeyRule
from rayflow.model.errors import ActionError
from rayflow.oozie.properties import REFERENCE
from rayflow.oozie.streaming import FORMER_NAMES, expanded, hadoop_class

MOST_TASKS = 100_000

_WORD = re.compile(r"""'([^']*)'?|"([^"]*)"?|([^\s'"]+)""")
_ENCODED = re.compile(r"(?:[^%]|%[0-9A-Fa-f]{2})*")
_SUFFIXES = {"GzipCodec": ".gz", "BZip2Codec": ".bz2"}


class Configuration(dict[str, str]):
    """Properties by their current names."""

    def required(self, name: str) -> str:
        if name not in self:
            raise ActionError("JA018", f"a streaming job needs the property {name}, or {FORMER_NAMES[name]}")
        if unset := REFERENCE.search(self[name]):
            remedy = "Hadoop's variables are the action's own properties, so add it to its <configuration>"
            raise ActionError("JA018", f"the variable '{unset[1]}' in {name} is not set; {remedy}")
        return self[name]

    def number(self, name: str, default: int, least: int = 0, most: int = 2**63) -> int:
        text = self.get(name, str(default))
        if not re.fullmatch(r"-?[0-9]{1,19}", text) or not least <= int(text) <= most:
            bounds = f"of at least {least}" if most == 2**63 else f"from {least} to {most:,}"
            raise ActionError("JA018", f"{name} must be a whole number {bounds}, not {text!r}")
        return int(text)

    def flag(self, name: str, default: bool = False) -> bool:
        return {"true": True, "false": False}.get(self.get(name, "").lower(), default)

    def separator(self, name: str) -> bytes:
        return self.get(name, "").encode() or b"\t"

    def hadoop_class(self, name: str) -> str:
        return hadoop_class(self.get(name, ""))


@dataclass(frozen=True, slots=True)
class Program:
    argv: tuple[str, ...]
    """Empty for one that passes its input on."""
    keys: KeyRule
    task_variables: tuple[str, ...]
    """Each is `NAME=value`. Those of `mapreduce.map.env` and its kin can extend a search path."""
    variables: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class StreamingJob:
    id: str
    configuration: Configuration
    output: str
    mapper: Program
    combiner: Program
    reducer: Program
    reducers: int
    partitioner: KeyFields | None
    comparator: KeyFields | None
    sort_bytes: int
    fan_in: int
    timeout: float
    """Seconds that a program may go without reading or printing. Zero for no limit."""
    longest_variable: int
    suffix: str
    """That of the output's compression, if it has any."""

    @property
    def workspace(self) -> str:
        """A hidden folder beside the output, from which the finished output is moved into place."""
        parent, _, name = self.output.rpartition("/")
        return f"{parent}/_{name[:40]}.{self.id}.temporary"

    @property
    def finished(self) -> str:
        return f"{self.workspace}/finished"

    @property
    def output_joiner(self) -> bytes:
        return self.configuration.separator("mapreduce.output.textoutputformat.separator")

    @property
    def reduce_joiner(self) -> bytes:
        return self.configuration.separator("stream.reduce.input.field.separator")


def read_job(ctx: ActionContext) -> StreamingJob:
    streaming = ctx.body.all("streaming")[0]
    given = {
        "stream.map.streamprocessor": streaming.value("mapper"),
        "stream.reduce.streamprocessor": streaming.value("reducer"),
        "mapreduce.job.reduces": "1",
        **action_configuration(ctx),
        "mapreduce.job.id": f"job_{int(ctx.key[:10], 16):013}_0001",
    }
    settings = Configuration({name: value for name, value in expanded(given).items() if value})
    added = [settings.get("stream.addenvironment", ""), *streaming.values("env")]
    variables = [pair for text in added for pair in re.split(r"\s+(?=[^\s=]+=)", text)]

    def program(role: str, java_class: str, like: str) -> Program:
        command = settings.get(f"stream.{role}.streamprocessor", "NONE")
        is_identity = command == "NONE" or settings.hadoop_class(java_class).startswith("Identity")
        fields = settings.number(f"stream.num.{like}.output.key.fields", 1, least=1)
        own = settings.get(f"mapreduce.{like}.env", settings.get("mapred.child.env", ""))
        return Program(
            () if is_identity else split_command(command),
            KeyRule(settings.separator(f"stream.{like}.output.field.separator"), fields),
            tuple(re.split(r",\s*(?=\w+=)", own)),
            tuple(variables),
        )

    codec = settings.hadoop_class("mapreduce.output.fileoutputformat.compress.codec")
    is_compressed = settings.flag("mapreduce.output.fileoutputformat.compress")
    return StreamingJob(
        id=settings["mapreduce.job.id"],
        configuration=settings,
        output=ctx.files.resolve(settings.required("mapreduce.output.fileoutputformat.outputdir")),
        mapper=program("map", "mapred.mapper.class", like="map"),
        combiner=program("combine", "mapred.combiner.class", like="reduce"),
        reducer=program("reduce", "mapred.reducer.class", like="reduce"),
        reducers=settings.number("mapreduce.job.reduces", 1, most=MOST_TASKS),
        partitioner=_key_fields(settings, "mapreduce.job.partitioner.class", "keypartitioner"),
        comparator=_key_fields(settings, "mapreduce.job.output.key.comparator.class", "keycomparator"),
        sort_bytes=min(settings.number("mapreduce.task.io.sort.mb", 16, least=1), 16) * 2**20,
        fan_in=min(settings.number("mapreduce.task.io.sort.factor", 128, least=2), 128),
        timeout=settings.number("mapreduce.task.timeout", 600_000) / 1000,
        longest_variable=settings.number("stream.jobconf.truncate.limit", -1, least=-1),
        suffix=_SUFFIXES.get(codec, ".deflate") if is_compressed else "",
    )


def split_command(command: str) -> tuple[str, ...]:
    """Splits a command as Hadoop does, with no shell: a quote ends a word, and nothing is escaped.

    Hadoop URL-decodes every command, so apps write a plus as `%2B`. Here one that was plainly never encoded,
    such as `awk '{n+=$2}'`, stays as it is.
    """
    if _ENCODED.fullmatch(command) and ("%" in command or " " not in command):
        command = unquote_plus(command)
    return tuple(filter(None, map("".join, _WORD.findall(command))))


def _key_fields(settings: Configuration, java_class: str, kind: str) -> KeyFields | None:
    if not settings.hadoop_class(java_class).startswith("KeyFieldBased"):
        return None
    name = f"mapreduce.partition.{kind}.options"
    options = settings.get(name, "")
    if kind == "keypartitioner" and (fields := settings.number("num.key.fields.for.partition", 0)):
        options = f"-k1,{fields}"
    try:
        return KeyFields.parse(options, settings.separator("mapreduce.map.output.key.field.separator"))
    except ValueError as error:
        raise ActionError("JA018", f"{name} is {options!r}: {error}") from None


def as_variables(properties: Mapping[str, str], longest: int) -> dict[str, str]:
    """The configuration as a program sees it, under both the current and the former names."""
    former = {FORMER_NAMES[name]: value for name, value in properties.items() if name in FORMER_NAMES}
    return {
        re.sub("[^0-9A-Za-z]", "_", name): value if longest < 0 else value[:longest]
        for name, value in {**properties, **former}.items()
    }
