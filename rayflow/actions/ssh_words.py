"""An `ssh` action's command as words for the remote `sh`, which may expand globs and variables in them.

Oozie hands the whole text to that shell. Here all else is quoted, so that no value can start a command.
"""

import re
import shlex
from collections.abc import Callable

from rayflow.model.element import Element
from rayflow.model.errors import ActionError

_PIECE = re.compile(
    r"""\\(?P<escaped>.)|'(?P<single>[^']*)'|"(?P<double>(?:\\.|[^"\\])*)"|(?P<bare>[^\s\\'"]+)|\s+""",
    re.DOTALL,
)
_IN_DOUBLE_QUOTES = re.compile(r"""\\(["\\$`])""")
_VARIABLE = re.compile(r"\$([A-Za-z_]\w*|\{[A-Za-z_]\w*\})", re.ASCII)
_OPERATOR = re.compile(r"[;&|<>]")
_SUBSTITUTION = re.compile(r"`|\$[({]")
_NOT_OF_A_GLOB = re.compile(r"[^\w*?\[\]!^/.-]+", re.ASCII)
_HOME = re.compile(r"(?:~|\$HOME)(?=/|$)")

_Quote = Callable[[str], str]


def remote_words(body: Element) -> str:
    """`<command>` and `<args>` are split into words, as in Oozie. An `<arg>` is never split."""
    if not (command := _line(body.value("command"), "command", shlex.quote).strip()):
        raise ActionError("EXECUTION_FAILED", "<command> is empty")
    flattened = (_line(text, "args", _quote_each_word) for text in body.values("args"))
    return " ".join([command, *flattened, *map(_argument, body.values("arg"))])


def _argument(text: str) -> str:
    quoted = re.fullmatch(r"""(["'])(.*)\1""", text, re.DOTALL)
    text, quote = (quoted[2], shlex.quote) if quoted else (text, _quote_but_globs)
    home = _HOME.match(text)
    return f'"$HOME"{quote(text[home.end() :])}' if home else quote(text) or "''"


def _line(text: str, tag: str, quote: _Quote) -> str:
    """`quote` is for what stands in quotes."""
    try:
        shlex.split(text)
    except ValueError as error:
        raise ActionError("EXECUTION_FAILED", f"<{tag}> cannot be split into words: {error}") from None
    line = " "
    for piece in _PIECE.finditer(text):
        match piece.lastgroup:
            case "bare":
                _refuse(_OPERATOR, piece[0], tag)
                is_home = line.endswith(" ") and _HOME.match(piece[0])
                line += _expanding(
                    re.sub("^~", "$HOME", piece[0]) if is_home else piece[0], tag, _quote_but_globs
                )
            case "double":
                for at, part in enumerate(_IN_DOUBLE_QUOTES.split(piece["double"])):
                    line += quote(part) if at % 2 else _expanding(part, tag, quote)
            case None:
                line += " "
            case group:
                line += quote(piece[group])
    return line


def _expanding(text: str, tag: str, quote: _Quote) -> str:
    """Quotes all but variables. One that the host lacks is an error: it may be a `$` in a password."""
    parts = _VARIABLE.split(text)
    for part in parts[::2]:
        _refuse(_SUBSTITUTION, part, tag)
    return "".join(f'"${{{part.strip("{}")}?}}"' if at % 2 else quote(part) for at, part in enumerate(parts))


def _refuse(syntax: re.Pattern[str], text: str, tag: str) -> None:
    if found := syntax.search(text):
        raise ActionError(
            "EXECUTION_FAILED",
            f"<{tag}> has {found[0]!r}, but no shell reads it; put it in single quotes to pass it as "
            "text, or write <command>sh -c</command> and put the whole line in one <arg>",
        )


def _quote_but_globs(text: str) -> str:
    return _NOT_OF_A_GLOB.sub(lambda found: shlex.quote(found[0]), text)


def _quote_each_word(text: str) -> str:
    """Oozie splits `<args>` a second time, so quotes do not keep words together there."""
    return " ".join(word and shlex.quote(word) for word in re.split(r"\s+", text))
