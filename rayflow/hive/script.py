"""A script's text: its statements, and its variables."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from rayflow.hive.connection import HiveError

STRING = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
VARIABLE = re.compile(r"\$\{([^}$ ]+)\}")

_COMMENT = r"--[^\n]*|/\*(?!\+).*?\*/"
_BETWEEN = re.compile(rf"(?:[\s;]|{_COMMENT})*", re.DOTALL)
_SQL = re.compile(rf"(?:{STRING}|`[^`]*`|{_COMMENT}|[^;])*", re.DOTALL)
# These are not SQL, so /* is a glob, and an apostrophe need not have a partner.
_COMMAND = re.compile(
    r"""!(?:\\;|[^;\n])*|(?:set|dfs|add|source)\s(?:\\;|'[^'\n]*'|"[^"\n]*"|[^;])*""", re.IGNORECASE
)
_QUOTED_OR_COMMENT = re.compile(rf"({STRING}|`[^`]*`)|{_COMMENT}", re.DOTALL)
_DEEPEST = 40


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
            text = _QUOTED_OR_COMMENT.sub(lambda each: each[1] or " ", found[0])
        yield Statement(line, text.strip())
        at, line = found.end(), line + found[0].count("\n")


def substitute(text: str, value_of: Callable[[str], str | None]) -> str:
    """As in Hive, a value may name other variables, and one that is not set stays as it was written."""

    def value(found: re.Match[str]) -> str:
        return found[0] if (given := value_of(found[1])) is None else given

    for _ in range(_DEEPEST):
        before, text = text, VARIABLE.sub(value, text)
        if text == before:
            return text
        if len(text) > 2**26:
            break
    raise HiveError("a variable's value names that variable")
