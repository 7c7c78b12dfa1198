"""Java's `replaceAll` and `split`, by translating its patterns for the `regex` package."""

import re
import time
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from rayflow.oozie.el.values import ELError, brief, check_size

if TYPE_CHECKING:
    import regex

MAX_SECONDS = 5
"""The time limit of one call, since a pattern can backtrack for years."""
MAX_REPEATS = 100_000
"""The limit on the product of nested `{n}` counts, which the `regex` package unrolls in memory."""

_BREAKS = r"\n\r\x85\u2028\u2029"
_SHORTHANDS = {
    "d": "0-9",
    "w": "a-zA-Z0-9_",
    "s": r" \t-\r",
    "h": r" \t\xa0\u1680\u180e\u2000-\u200a\u202f\u205f\u3000",
    "v": r"\n-\r\x85\u2028\u2029",
}
_POSIX = {
    "Lower": "a-z",
    "Upper": "A-Z",
    "ASCII": r"\x00-\x7f",
    "Alpha": "a-zA-Z",
    "Digit": "0-9",
    "Alnum": "a-zA-Z0-9",
    "Punct": r"\x21-\x2f\x3a-\x40\x5b-\x60\x7b-\x7e",
    "Graph": r"\x21-\x7e",
    "Print": r"\x20-\x7e",
    "Blank": r" \t",
    "Cntrl": r"\x00-\x1f\x7f",
    "XDigit": "0-9a-fA-F",
    "Space": r" \t-\r",
}
_PROPERTIES = {"javaLetterOrDigit": r"\p{L}\p{Nd}", "javaDigit": r"\p{Nd}", "javaSpaceChar": r"\p{Z}"}
_LAST_BREAK = r"(?=(?:\r\n|(?<!\r)\n|[\r\x85\u2028\u2029])?\Z)"
_ESCAPES = {"z": r"\Z", "Z": _LAST_BREAK, "R": rf"(?:\r\n|[{_SHORTHANDS['v']}])", "e": r"\x1b"}
_TOKEN = re.compile(
    r"""\\Q(?P<quoted>.*?)(?:\\E|\Z)
    | \\(?P<p>[pP])(?:\{(?P<property>[^}]*)\}|(?P<letter>[A-Z]))
    | \\(?:x\{(?P<hex>[0-9a-fA-F]{1,6})\}|0(?P<octal>[0-3][0-7]{2}|[0-7]{1,2})|c(?P<control>.))
    | \\k<(?P<reference>\w+)>
    | \\(?P<escaped>.)
    | .""",
    re.VERBOSE | re.DOTALL,
)
_FLAGS = re.compile(r"\?([idmsuxU]*)(?:-([idmsuxU]*))?([:)])")
_GROUP = re.compile(r"(?!\?)|\?(?:[=!>]|<[=!]|<[a-zA-Z][a-zA-Z0-9]*>)")
_COUNT = re.compile(r"([0-9]{1,9})(?:,[0-9]{0,9})?\}")
_REPLACEMENT = re.compile(r"\\(.)|\$([0-9]+)|\$\{([a-zA-Z][a-zA-Z0-9]*)\}|([^\\$]+)|.", re.DOTALL)


def replace_all(text: str, pattern: str, replacement: str) -> str:
    pieces: list[str] = []
    position = size = 0
    for match in _matches(text, pattern):
        pieces += [text[position : match.start()], _expand(replacement, match)]
        check_size(size := size + len(pieces[-1]))
        position = match.end()
    return "".join(pieces) + text[position:]


def split(text: str, pattern: str) -> list[str]:
    parts: list[str] = []
    position = 0
    for match in _matches(text, pattern):
        if match.end() > 0:
            parts.append(text[position : match.start()])
            position = match.end()
    if not parts:
        return [text]
    parts.append(text[position:])
    while parts and not parts[-1]:
        parts.pop()
    return parts


def _matches(text: str, pattern: str) -> Iterator["regex.Match[str]"]:
    """Unlike `finditer`, Java never tries the place of an empty match again."""
    compiled, position, deadline = _compile(pattern), 0, time.monotonic() + MAX_SECONDS
    while position <= len(text):
        try:
            if (left := deadline - time.monotonic()) <= 0:
                raise TimeoutError
            match = compiled.search(text, position, timeout=left)
        except (TimeoutError, MemoryError):
            raise ELError(
                f"matching '{brief(pattern)}' took over the limit of {MAX_SECONDS} seconds"
            ) from None
        if not match:
            return
        yield match
        position = match.end() + (match.end() == match.start())


def _expand(replacement: str, match: "regex.Match[str]") -> str:
    pieces, size = [], 0
    for token in _REPLACEMENT.finditer(replacement):
        escaped, digits, name, plain = token.groups()
        if escaped or plain:
            pieces.append(escaped or plain)
        elif digits and int(digits[0]) <= match.re.groups:
            # Java takes as many digits as still name a group.
            taken = max(n for n in range(1, 10) if int(digits[:n]) <= match.re.groups)
            pieces.append((match[int(digits[:taken])] or "") + digits[taken:])
        elif name in match.re.groupindex:
            pieces.append(match[name] or "")
        elif digits or name:
            raise ELError(f"the replacement uses {token[0]}, and the pattern has no such group")
        else:
            raise ELError(f"the replacement has a lone {token[0]}; put \\\\ before it to mean the character")
        check_size(size := size + len(pieces[-1]))
    return "".join(pieces)


@lru_cache(maxsize=256)
def _compile(pattern: str) -> "regex.Pattern[str]":
    import regex  # Most workers never need it.

    try:
        return regex.compile("(?-f)" + _Translation(pattern).run(), regex.VERSION1)
    except (regex.error, ValueError, OverflowError, RecursionError) as error:
        cause = str(error).partition(" at position")[0]
        raise ELError(f"'{brief(pattern)}' is not a regular expression: {cause}") from None


class _Translation:
    def __init__(self, pattern: str) -> None:
        self.pattern = pattern
        self.position = 0
        self.flags: list[set[str]] = [set()]
        """The flags of each open group."""
        self.repeats = [1]
        """The largest product of counts inside each open group."""
        self.last_repeats = 1
        self.class_depth = 0

    def run(self) -> str:
        pieces = []
        while token := self._take(_TOKEN):
            if "x" in self.flags[-1] and (token[0].isspace() or token[0] == "#"):
                if token[0] == "#":
                    self._take(re.compile(".*"))
            elif len(token[0]) > 1:
                self.last_repeats = 1
                pieces.append(self._escape(token))
            else:
                pieces.append(self._in_class(token[0]) if self.class_depth else self._outside(token[0]))
        return "".join(pieces)

    def _take(self, expected: re.Pattern[str]) -> re.Match[str] | None:
        if match := expected.match(self.pattern, self.position):
            self.position = match.end()
        return match

    def _escape(self, token: re.Match[str]) -> str:
        if token["quoted"] is not None:
            return "".join(map(self._literal, token["quoted"]))
        if token["p"]:
            members = self._property(token["property"] or token["letter"] or "")
            return f"[^{members}]" if token["p"] == "P" else f"[{members}]"
        if token["hex"] or token["octal"]:
            return self._literal(chr(int(token["hex"], 16) if token["hex"] else int(token["octal"], 8)))
        if token["control"]:
            return self._literal(chr(ord(token["control"]) ^ 64))
        if token["reference"]:
            return f"(?P={token['reference']})"
        letter = token["escaped"]
        if not (letter.isascii() and letter.isalnum()):
            return self._literal(letter)
        if letter in "dwsDWS" and "U" in self.flags[-1]:
            return token[0]
        if letter.lower() in _SHORTHANDS:
            return f"[{'^' if letter.isupper() else ''}{_SHORTHANDS[letter.lower()]}]"
        if letter in ("tnrfaxue" if self.class_depth else "tnrfaxuezZRbBAGX123456789"):
            return _ESCAPES.get(letter, token[0])
        raise ValueError(f"{token[0]} is not an escape")

    def _property(self, name: str) -> str:
        if name in _POSIX and "U" not in self.flags[-1]:
            return _POSIX[name]
        return _PROPERTIES.get(name) or rf"\p{{{name.removeprefix('java')}}}"

    def _literal(self, character: str) -> str:
        code = rf"\U{ord(character):08x}"
        # Without the flag u, Java ignores case in ASCII only.
        exact = not (character.isascii() or self.class_depth or self.flags[-1] & {"u", "U"})
        return f"(?-i:{code})" if exact else code

    def _in_class(self, character: str) -> str:
        if character == "[":
            return self._open_class()
        if character == "]":
            self.class_depth -= 1
            return character
        if character == "&" and self._take(re.compile("&")):
            return "&&"
        # The `regex` package reads a doubled dash as a difference of sets.
        if character == "-" and not self.pattern.startswith(("-", "["), self.position):
            return character
        return self._literal(character)

    def _open_class(self) -> str:
        self.class_depth += 1
        opening = "[^" if self._take(re.compile(r"\^")) else "["
        return opening + (r"\]" if self._take(re.compile(r"\]")) else "")

    def _outside(self, character: str) -> str:
        flags = self.flags[-1]
        breaks = r"\n" if "d" in flags else _BREAKS
        inside_crlf = "" if "d" in flags else r"(?!(?<=\r)\n)"
        repeats, self.last_repeats = self.last_repeats, 1
        match character:
            case "[":
                return self._open_class()
            case "(":
                return self._open_group()
            case ")" if len(self.flags) > 1:
                self.flags.pop()
                self.last_repeats = self.repeats.pop()
                self.repeats[-1] = max(self.repeats[-1], self.last_repeats)
                return character
            case "{":
                return self._count(repeats)
            case ".":
                return "(?s:.)" if "s" in flags else f"[^{breaks}]"
            case "^" if "m" in flags:
                return rf"(?:(?<![^{breaks}]){inside_crlf}(?!\Z))"
            case "$" if "m" in flags:
                return f"(?:(?![^{breaks}]){inside_crlf})"
            case "$":
                return character if "d" in flags else _LAST_BREAK
        is_kept = character in "^)|*+?\\" or (character.isascii() and character.isalnum())
        return character if is_kept else self._literal(character)

    def _count(self, repeats: int) -> str:
        if not (count := self._take(_COUNT)):
            raise ValueError("a '{' must begin a count such as {2,5}")
        self.last_repeats = repeats * max(int(count[1]), 1)
        self.repeats[-1] = max(self.repeats[-1], self.last_repeats)
        if self.last_repeats > MAX_REPEATS:
            raise ValueError(f"its counts multiply to over the limit of {MAX_REPEATS:,}")
        return "{" + count[0]

    def _open_group(self) -> str:
        flags = self.flags[-1]
        if change := self._take(_FLAGS):
            flags = (flags | set(change[1])) - set(change[2] or "")
            opening = f"(?{'i' if 'i' in flags else '-i'}{change[3]}"
            if change[3] == ")":
                self.flags[-1] = flags
                return opening
        elif kind := self._take(_GROUP):
            opening = "(" + kind[0]
        else:
            raise ValueError("Java has no such kind of group")
        self.flags.append(flags)
        self.repeats.append(1)
        return opening
