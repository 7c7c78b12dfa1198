"""A script's text: its statements, and its variables."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from rayflow.hive.connection import HiveError

_QUOTED = r"""'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+"|`[^`]*+`|/\*\+.*?\*/"""
"""A string, a name in backticks or a hint: what is passed on as it was written."""
_UNCLOSED = r"""(?:['"`]|/\*).*"""
"""What a quote or comment takes when it has no end. Trying again from each later one would be quadratic."""
VARIABLE = re.compile(r"\$\{([^}$ ]+)\}")

_COMMENT = r"--[^\n]*|/\*(?!\+).*?\*/"
_BETWEEN = re.compile(rf"(?:[\s;]|{_COMMENT})*+", re.DOTALL)
_SQL = re.compile(rf"(?:{_QUOTED}|{_COMMENT}|{_UNCLOSED}|[^;])*+", re.DOTALL)
# These are not SQL, so /* is a glob, and an apostrophe need not have a partner.
_COMMAND = re.compile(
    r"""!(?:\\;|[^;\n])*+|(?:set|dfs|add|source)\s(?:\\;|'[^'\n]*'|"[^"\n]*"|[^;])*+""", re.IGNORECASE
)
_QUOTED_OR_COMMENT = re.compile(rf"{_QUOTED}|({_COMMENT})|({_UNCLOSED})", re.DOTALL)
_DEEPEST = 40
_MOST_VARIABLES = 2**20
_MOST_CHARACTERS = 2**25


@dataclass(frozen=True, slots=True)
class Statement:
    line: int
    text: str


def statements(script: str) -> Iterator[Statement]:
    """Each statement, without its comments."""
    at, line = 0, 1
    while (gap := _BETWEEN.match(script, at)) and gap.end() < len(script):
        line += gap[0].count("\n")
        if found := _COMMAND.match(script, gap.end()):
            text = found[0].replace("\\;", ";")
        else:
            found = _SQL.match(script, gap.end())
            assert found
            text = _QUOTED_OR_COMMENT.sub(lambda each: " " if each[1] else each[0], found[0])
        yield Statement(line, text.strip())
        at, line = found.end(), line + found[0].count("\n")


def with_blank_strings(statement: str) -> str:
    """The same text, with an underscore for each character inside a string."""

    def blank(found: re.Match[str]) -> str:
        if found[2]:
            raise HiveError(f"the quote or comment at {found[2][:30]!r} is never closed")
        quote = found[0][0]
        return quote + "_" * (len(found[0]) - 2) + quote if quote in "'\"" else found[0]

    return _QUOTED_OR_COMMENT.sub(blank, statement)


def substitute(text: str, value_of: Callable[[str], str | None]) -> str:
    """As in Hive, a value may name other variables, and one that is not set stays as it was written."""
    variables = characters = 0

    def value(found: re.Match[str]) -> str:
        nonlocal variables, characters
        given = value_of(found[1])
        variables, characters = variables + 1, characters + len(given or "")
        # Checked within a round, since one round can multiply the text by thousands.
        if variables > _MOST_VARIABLES or characters > _MOST_CHARACTERS:
            raise HiveError(f"{found[0]} makes the statement too long, as when a value names that variable")
        return found[0] if given is None else given

    for _ in range(_DEEPEST):
        before, text = text, VARIABLE.sub(value, text)
        if text == before:
            return text
    raise HiveError("a variable's value names that variable")
