"""Hadoop's glob syntax: `*`, `?`, `[a-z]`, `[^a]`, `{a,b}` and `\\` to escape."""

import re
from collections.abc import Iterator
from fnmatch import translate
from itertools import pairwise

from rayflow.files.errors import FilesError, TooManyMatchesError

GLOB_LIMIT = 50_000

_TOKEN = re.compile(r"\\.|\[[!^]?(?:\\.|[^\]\\/])+\]|.", re.DOTALL)


def escape(path: str) -> str:
    """The pattern that matches exactly this path."""
    return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", path)


def alternatives(pattern: str) -> Iterator[str]:
    """The pattern with each choice of its braces written out. They may nest, and may hold slashes."""
    pending, seen = [pattern], 0
    while pending:
        choices = _first_group(current := pending.pop(), pattern)
        if choices is None:
            yield current
        else:
            pending += choices
            if (seen := seen + len(choices)) > GLOB_LIMIT:
                raise TooManyMatchesError(f"the braces of {pattern} give more than {GLOB_LIMIT:,} paths")


def _first_group(text: str, pattern: str) -> list[str] | None:
    depth, cuts = 0, []
    for token in _TOKEN.finditer(text):
        depth += token[0] == "{"
        if depth == 1 and token[0] in ("{", ",", "}"):
            cuts.append(token.start())
        if depth and token[0] == "}" and not (depth := depth - 1):
            before, after = text[: cuts[0]], text[token.end() :]
            return [before + text[a + 1 : b] + after for a, b in pairwise(cuts)]
    if depth:
        raise FilesError(f"the glob {pattern} has a '{{' that is never closed; write \\{{ for the character")
    return None


def matcher(part: str) -> re.Pattern[str] | str:
    """What one part of a path, without braces, matches: a plain name if it has no wildcard."""
    tokens = _TOKEN.findall(part)
    if "[" in tokens:
        raise FilesError(f"the glob {part} has a '[' that is never closed; write \\[ for the character")
    if not any(token[0] in "*?[" for token in tokens):
        return "".join(token[-1] for token in tokens)
    return re.compile(translate("".join(map(_as_fnmatch, tokens))))


def _as_fnmatch(token: str) -> str:
    if token[0] == "\\":
        return f"[{token[-1]}]" if token[-1] in "*?[" else token[-1]
    return re.sub(r"\\(.)", r"\1", re.sub(r"^\[\^", "[!", token))
