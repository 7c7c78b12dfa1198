"""The arguments of a `distcp` action, which are those of Hadoop's DistCp."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rayflow.model.errors import ActionError, did_you_mean

_FLAGS = "-update -overwrite -delete -atomic -i -skipcrccheck"
_WITH_VALUE = "-m -bandwidth -f -filters"
# These tune how Hadoop copies, and change nothing in what is copied.
_IDLE_FLAGS = "-append -async -direct -useiterator -v"
_IDLE_WITH_VALUE = """
    -D -blocksperchunk -copybuffersize -filelimit -libjars -log -mapredSslConf -numListstatusThreads
    -sizelimit -strategy -tmp
"""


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
    at_once: int | None
    bandwidth: float | None
    """Bytes a second, for each task."""
    source_list: str | None
    filters: str | None


def parse_options(arguments: Sequence[str]) -> Options:
    given, paths, words = dict[str, str](), list[str](), iter(arguments)
    for word in words:
        if not word.startswith("-"):
            paths.append(word)
        elif word in f"{_FLAGS} {_IDLE_FLAGS}".split() or re.fullmatch(r"-D.+", word, re.DOTALL):
            given[word] = ""
        elif word in f"{_WITH_VALUE} {_IDLE_WITH_VALUE}".split():
            if (value := next(words, None)) is None:
                raise _refusal(f"{word} needs a value")
            given[word] = value
        elif re.fullmatch(r"-p[rbugpcaxte]*", word):
            given["-p"] = word[2:] or "rbugpct"
        else:
            hint = did_you_mean(word, f"{_FLAGS} {_WITH_VALUE}".split())
            raise _refusal(f"the option {word} is not supported{hint}")

    syncs = "-update" in given or "-overwrite" in given
    if "" in paths or (len(paths) != 1 if "-f" in given else len(paths) < 2):
        raise _refusal(f"expected sources (or -f and a list of them) and then a target, but got {paths}")
    if "-update" in given and "-overwrite" in given:
        raise _refusal("-update and -overwrite exclude each other")
    if "-delete" in given and not syncs:
        raise _refusal("-delete needs -update or -overwrite")
    if "-atomic" in given and syncs:
        raise _refusal("-atomic makes a new target, so it cannot go with -update or -overwrite")
    for name, pattern in {"-m": r"[0-9]{1,9}", "-bandwidth": r"[0-9]{0,9}\.?[0-9]{1,9}"}.items():
        if not re.fullmatch(pattern, given.get(name, "0")):
            raise _refusal(f"{name} takes a number, not {given[name]!r}")
    return Options(
        sources=tuple(paths[:-1]),
        target=paths[-1],
        update="-update" in given,
        overwrite="-overwrite" in given,
        delete="-delete" in given,
        atomic="-atomic" in given,
        ignore_failures="-i" in given,
        compare_contents="-skipcrccheck" not in given,
        preserve=given.get("-p", ""),
        at_once=max(int(given["-m"]), 1) if "-m" in given else None,
        bandwidth=float(given.get("-bandwidth", 0)) * 2**20 or None,
        source_list=given.get("-f"),
        filters=given.get("-filters"),
    )


def _refusal(problem: str) -> ActionError:
    return ActionError("JA018", f"distcp: {problem}")
