"""Hadoop's glob syntax: `*`, `?`, `[a-z]`, `[^a]`, `{a,b}` and `\\` to escape."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise, product

from rayflow.files.errors import FilesError, TooManyMatchesError

GLOB_LIMIT = 50_000

_MOST_CHARACTERS = 2**26
_TOKEN_COST = 32
"""Looking at a brace, or making a choice, counts as this many characters."""
_ESCAPE_OR_SET = r"\\.|\[[!^]?+\]?+(?:\\.|[^\[\]\\/])*\]"
_TOKEN = re.compile(rf"{_ESCAPE_OR_SET}|.", re.DOTALL)
_BRACE_TOKEN = re.compile(rf"{_ESCAPE_OR_SET}|[{{,}}]", re.DOTALL)
# Hadoop hands what is escaped to a regular expression, so `part-\d*` asks for a digit.
_CLASSES = {f"\\{letter}" for letter in "dDsSwW"}


def escape(path: str) -> str:
    """The pattern that matches exactly this path."""
    return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", path)


def alternatives(pattern: str) -> list[str]:
    """The pattern with each choice of its braces written out. They may nest, and may hold slashes."""
    return _Braces(pattern).alternatives()


class _Braces:
    def __init__(self, pattern: str) -> None:
        self._pattern, self._characters = pattern, 0

    def alternatives(self) -> list[str]:
        choices = (
            self._counted("/".join(names))
            for flat in self._expand(self._pattern, only_slashes=True)
            for names in product(*map(self._names, flat.split("/")))
        )
        if len(found := list(islice(choices, GLOB_LIMIT + 1))) > GLOB_LIMIT:
            raise self._too_many(f"{GLOB_LIMIT:,} paths")
        return found

    def _names(self, part: str) -> list[str]:
        """Braces without a slash choose among names, so `/data/{,a}` does not stand for `/data` itself."""
        names = list(self._expand(part, only_slashes=False))
        return names if names == [part] else [name for name in names if name not in ("", ".", "..")]

    def _expand(self, text: str, *, only_slashes: bool) -> Iterator[str]:
        pending, seen = [text], 0
        while pending:
            choices = self._first_group(current := pending.pop(), only_slashes)
            if choices is None:
                yield current
            else:
                pending += choices
                if (seen := seen + len(choices)) > GLOB_LIMIT:
                    raise self._too_many(f"{GLOB_LIMIT:,} paths")

    def _first_group(self, text: str, only_slashes: bool) -> list[str] | None:
        depth, cuts = 0, []
        for token in _BRACE_TOKEN.finditer(text):
            self._characters += _TOKEN_COST
            depth += token[0] == "{"
            if depth == 1 and token[0] in ("{", ",", "}"):
                cuts.append(token.start())
            if depth and token[0] == "}" and not (depth := depth - 1):
                if "/" in text[cuts[0] : cuts[-1]] or not only_slashes:
                    before, after = text[: cuts[0]], text[token.end() :]
                    return [self._counted(before + text[a + 1 : b] + after) for a, b in pairwise(cuts)]
                cuts = []
        if depth:
            remedy = "write \\{ for the character"
            raise FilesError(f"the glob {self._pattern} has a '{{' that is never closed; {remedy}")
        return None

    def _counted(self, text: str) -> str:
        """Few paths can still take long to write out, if each is long or its braces nest deeply."""
        self._characters += _TOKEN_COST + len(text)
        if self._characters > _MOST_CHARACTERS:
            raise self._too_many("can be written out")
        return text

    def _too_many(self, limit: str) -> TooManyMatchesError:
        return TooManyMatchesError(f"the braces of {self._pattern} give more than {limit}")


def matcher(part: str) -> re.Pattern[str] | str:
    """What one part of a path, without braces, matches: a plain name if it has no wildcard."""
    tokens = _TOKEN.findall(part)
    if "[" in tokens:
        raise FilesError(f"the glob {part} has a '[' that is never closed; write \\[ for the character")
    if "\\" in tokens:
        raise FilesError(f"the glob {part} ends in a '\\' that escapes nothing; write \\\\ for the character")
    if not any(token[0] in "*?[" for token in tokens):
        return "".join(token[-1] for token in tokens)
    runs = [""]
    for token in tokens:
        if token == "*":
            runs.append("")
        else:
            runs[-1] += "." if token == "?" else _set(token) if token[0] == "[" else _character(token)
    # Between two stars the first match will do, so that many stars cannot take exponential time.
    first, *rest = runs
    text = first + "".join(f"(?>.*?{run})" for run in rest[:-1]) + "".join(f".*{run}" for run in rest[-1:])
    try:
        return re.compile(rf"{text}\Z", re.DOTALL | re.ASCII)
    except re.error as error:
        raise FilesError(f"the glob {part} has a {error.msg}") from None


def _character(token: str) -> str:
    return token if token in _CLASSES else re.escape(token[-1])


def _set(token: str) -> str:
    is_negated = token[1] in "!^"
    members = re.findall(r"(\\.|.)(?:-(\\.|.))?", token[1 + is_negated : -1], re.DOTALL)
    ranges = ("-".join(map(_character, filter(None, ends))) for ends in members)
    return f"[{'^' * is_negated}{''.join(ranges)}]"
