"""The arguments of a `distcp` action, which are those of Hadoop's DistCp."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rayflow.model.errors import ActionError, did_you_mean

_FLAGS = "-update -overwrite -delete -atomic -i -skipcrccheck -v"
_WITH_VALUE = "-m -bandwidth -f -filters -log"
# These tune how Hadoop copies, and change nothing in what is copied. It ignores the two limits itself.
_IDLE_FLAGS = "-append -async -direct -useiterator"
_IDLE_WITH_VALUE = """
    -blocksperchunk -copybuffersize -filelimit -libjars -mapredSslConf -numListstatusThreads -sizelimit
    -strategy -tmp
"""
_FILTER_CLASS = "distcp.filters.class"


@dataclass(frozen=True, slots=True)
class Options:
    sources: tuple[str, ...]
    target: str
    update: bool
    overwrite: bool
    delete: bool
    atomic: bool
    ignore_failures: bool
    compare_contents: bool
    preserve: str
    """The letters of `-p`."""
    names_preserved: bool
    """Whether the letters were given, as opposed to a bare `-p`."""
    at_once: int | None
    bandwidth: float | None
    """Bytes a second, for each task."""
    source_list: str | None
    filters: str | None
    excluded: str | None
    """A pattern that stands in place of the file of filters."""
    log: str | None
    is_verbose: bool
    name_node: str | None
    """In place of the action's, for paths without a scheme."""
    properties: Mapping[str, str]
    """The action's configuration, with each `-D` over it."""


def parse_options(arguments: Sequence[str], configuration: Mapping[str, str] | None = None) -> Options:
    given, paths, words = dict[str, str](), list[str](), iter(arguments)
    defined = dict[str, str]()
    for word in words:
        if not word.startswith("-"):
            paths.append(word)
        elif word in f"{_FLAGS} {_IDLE_FLAGS}".split():
            given[word] = ""
        elif word.startswith("-D"):
            name, _, setting = (word[2:] or next(words, "")).partition("=")
            if not name.strip():
                raise distcp_error("-D needs a value, like name=value")
            defined[name.strip()] = setting.strip()
        elif word in f"{_WITH_VALUE} {_IDLE_WITH_VALUE}".split():
            if (value := next(words, None)) is None:
                raise distcp_error(f"{word} needs a value")
            given[word] = value
        elif re.fullmatch(r"-p[rbugpcaxte]*", word):
            given["-p"] = word[2:]
        else:
            hint = did_you_mean(word, f"{_FLAGS} {_WITH_VALUE}".split())
            raise distcp_error(f"the option {word} is not supported{hint}")

    syncs = "-update" in given or "-overwrite" in given
    if "" in paths or (len(paths) != 1 if "-f" in given else len(paths) < 2):
        raise distcp_error(f"expected sources (or -f and a list of them) and then a target, but got {paths}")
    if "-update" in given and "-overwrite" in given:
        raise distcp_error("-update and -overwrite exclude each other")
    if "-delete" in given and not syncs:
        raise distcp_error("-delete needs -update or -overwrite")
    if "-atomic" in given and syncs:
        raise distcp_error("-atomic makes a new target, so it cannot go with -update or -overwrite")
    for name, pattern in {"-m": r"[0-9]{1,9}", "-bandwidth": r"[0-9]{0,9}\.?[0-9]{1,9}"}.items():
        if not re.fullmatch(pattern, given.get(name, "0")):
            raise distcp_error(f"{name} takes a number, not {given[name]!r}")
    if "-v" in given and "-log" not in given:
        raise distcp_error("-v needs -log")
    properties = {**(configuration or {}), **defined}
    filters, excluded = _filters(given.get("-filters"), properties)
    return Options(
        sources=tuple(paths[:-1]),
        target=paths[-1],
        update="-update" in given,
        overwrite="-overwrite" in given,
        delete="-delete" in given,
        atomic="-atomic" in given,
        ignore_failures="-i" in given,
        compare_contents="-skipcrccheck" not in given,
        preserve=(given["-p"] or "rbugpct") if "-p" in given else "",
        names_preserved=bool(given.get("-p")),
        at_once=max(int(given["-m"]), 1) if "-m" in given else None,
        bandwidth=float(given.get("-bandwidth", 0)) * 2**20 or None,
        source_list=given.get("-f"),
        filters=filters,
        excluded=excluded,
        log=given.get("-log"),
        is_verbose="-v" in given,
        name_node=defined.get("fs.defaultFS") or defined.get("fs.default.name"),
        properties=properties,
    )


def _filters(file: str | None, properties: Mapping[str, str]) -> tuple[str | None, str | None]:
    """A file of patterns, or one pattern. DistCp's other properties give way to its options."""
    match properties.get(_FILTER_CLASS, "").removeprefix("org.apache.hadoop.tools."):
        case "" | "RegexCopyFilter":
            return file or properties.get("distcp.filters.file") or None, None
        case "RegexpInConfigurationFilter":
            return None, properties.get("distcp.exclude-file-regex") or None
        case "TrueCopyFilter":
            return None, None
        case other:
            raise distcp_error(
                f"{_FILTER_CLASS} names the Java class {other}; list its patterns for -filters"
            )


def distcp_error(problem: str) -> ActionError:
    return ActionError("JA018", f"distcp: {problem}")
