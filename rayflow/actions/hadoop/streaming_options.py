"""The command line of Hadoop's streaming jar, as the parts of a `map-reduce` action."""

import re
from collections import defaultdict
from dataclasses import dataclass
from urllib.parse import quote_plus

from rayflow.files.uris import base_name
from rayflow.model.element import Element
from rayflow.model.errors import InputError

_SETTING_OF = {
    "output": "mapreduce.output.fileoutputformat.outputdir",
    "numReduceTasks": "mapreduce.job.reduces",
    "inputformat": "mapred.input.format.class",
    "outputformat": "mapred.output.format.class",
    "partitioner": "mapred.partitioner.class",
    "inputreader": "stream.recordreader.class",
}
_ROLES = {"mapper": "map", "combiner": "combine", "reducer": "reduce"}
_REPEATED = ("input", "file", "cmdenv", "jobconf", "cacheFile", "cacheArchive")
_KNOWN = (*_SETTING_OF, *_ROLES, *_REPEATED, "io", "lazyOutput", "verbose")
_CLASS = re.compile(r"([a-z]\w*\.){2,}[A-Z][\w$]*")
_LIBRARY = "org.apache.hadoop.mapred.lib"


@dataclass(frozen=True, slots=True)
class StreamingCall:
    properties: dict[str, str]
    streaming: Element
    shipped: list[tuple[str, str]]
    """Each is `file` or `archive`, and a path that may end in `#name`."""

    @property
    def output(self) -> str:
        return self.properties[_SETTING_OF["output"]]


def parse_streaming(words: list[str], generic: dict[str, str]) -> StreamingCall:
    """`generic` has what the options before these have set."""
    given = _options(words)
    properties = dict(pair.partition("=")[::2] for pair in given.get("jobconf", ())) | generic
    properties["mapreduce.input.fileinputformat.inputdir"] = ",".join(given["input"])
    properties |= {name: given[option][0] for option, name in _SETTING_OF.items() if option in given}
    if re.fullmatch(r"\w+", name := properties.get(_SETTING_OF["inputformat"], "")):
        properties[_SETTING_OF["inputformat"]] = f"org.apache.hadoop.mapred.{name}"
    if "lazyOutput" in given:
        properties["mapred.output.format.class"] = f"{_LIBRARY}.LazyOutputFormat"
    io = [
        *given.get("io", ()),
        *(v for k, v in generic.items() if re.fullmatch(r"stream\.\w+\.(in|out)put", k)),
    ]
    if other := next((each for each in io if each != "text"), None):
        properties["stream.map.input.writer.class"] = other

    files = given.get("file", [])
    for option, role in _ROLES.items():
        if not (command := given.get(option, [""])[0]):
            continue
        if option == "reducer" and command == "NONE":
            properties["mapreduce.job.reduces"] = "0"
        elif option == "reducer" and command.lower() == "aggregate":
            properties["mapred.reducer.class"] = f"{_LIBRARY}.aggregate.ValueAggregatorReducer"
        elif _CLASS.fullmatch(command):
            properties[f"mapred.{option}.class"] = command
        else:
            program, space, rest = command.partition(" ")
            command = base_name(program) + space + rest if program in files else command
            properties[f"stream.{role}.streamprocessor"] = quote_plus(command)

    lists = {
        "file": [
            *files,
            *given.get("cacheFile", ()),
            properties.pop("tmpfiles", ""),
            properties.pop("tmpjars", ""),
        ],
        "archive": [*given.get("cacheArchive", ()), properties.pop("tmparchives", "")],
    }
    shipped = [
        (tag, each) for tag, texts in lists.items() for text in texts for each in text.split(",") if each
    ]
    variables = tuple(Element("env", pair) for pair in given.get("cmdenv", ()))
    return StreamingCall(properties, Element("streaming", children=variables), shipped)


def _options(words: list[str]) -> dict[str, list[str]]:
    """An option takes every word up to the next, since a shell expands `-input` and `-file` to several."""
    given: dict[str, list[str]] = defaultdict(list)
    option = ""
    for word in words:
        if word.startswith("-") and (option := word.lstrip("-")) not in _KNOWN:
            raise InputError(f"{word} is not an option of a streaming job; those such as -D must come first")
        if word.startswith("-"):
            given.setdefault(option, [])
        elif not option or (given[option] and option not in _REPEATED):
            raise InputError(f"unexpected argument {word!r}; put a command with arguments in quotes")
        else:
            given[option].append(word)
    for option in ("input", "output", *given):
        if not given[option] and option not in ("lazyOutput", "verbose"):
            raise InputError(f"a streaming job needs a value for -{option}")
    return dict(given)
