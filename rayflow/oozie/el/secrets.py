"""Text that names secrets, as it is carried to the worker that fetches them."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Self

from rayflow.oozie.el.syntax import BODY, SECRET, Expression, parse
from rayflow.oozie.el.values import ELError

Piece = str | Expression

_CALL = re.compile(rf"(?<![\w.:]){SECRET}\s*\(")
_OTHER_THAN_A_NAME = re.compile(r"\$\{(?![\w.-]+\})")


class Reference(str):
    """It reads `a${secret('b')}`. Only its type makes it one, so no text from outside can pass for one.

    Its text is spelt so that `pieces_of` finds in it no expression but its own.
    """

    pieces: tuple[Piece, ...]

    def __str__(self) -> Self:
        return self

    def strip(self, chars: str | None = None, /) -> str:
        pieces = list(self.pieces)
        if isinstance(first := pieces[0], str):
            pieces[0] = first.lstrip(chars)
        if isinstance(last := pieces[-1], str):
            pieces[-1] = last.rstrip(chars)
        return joined(pieces)


def joined(parts: Iterable[Piece]) -> str:
    """A `Reference` if any part is one, or is an expression."""
    flat = (each for part in parts for each in (part.pieces if isinstance(part, Reference) else [part]))
    pieces: list[Piece] = []
    for is_text, group in groupby(filter(None, flat), lambda each: isinstance(each, str)):
        run = list(group)
        pieces += ["".join(map(str, run))] if is_text else run
    texts = [each if isinstance(each, str) else each.source for each in pieces]
    if all(isinstance(each, str) for each in pieces):
        return "".join(texts)
    is_ambiguous = any(isinstance(each, str) and _OTHER_THAN_A_NAME.search(each) for each in pieces)
    reference = Reference(f"${{{_concatenated(pieces)}}}" if is_ambiguous else "".join(texts))
    reference.pieces = tuple(pieces)
    return reference


def called(function: str, arguments: Iterable[str]) -> str:
    """The reference to what a function will give."""
    return joined([parse(f"{function}({', '.join(map(as_operand, arguments))})")])


def as_operand(text: str) -> str:
    if isinstance(text, Reference):
        return _concatenated(list(text.pieces))
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def _concatenated(pieces: list[Piece]) -> str:
    if len(pieces) > 1:
        half = len(pieces) // 2
        return f"concat({_concatenated(pieces[:half])}, {_concatenated(pieces[half:])})"
    return as_operand(pieces[0]) if isinstance(pieces[0], str) else pieces[0].source[2:-1]


def pieces_of(value: str) -> Iterator[Piece]:
    """A property's value, in which only what calls `secret` is an expression. Never give it outside text."""
    done = at = 0
    last = max((call.start() for call in _CALL.finditer(value)), default=0) if SECRET in value else 0
    while (start := value.find("${", at, last)) >= 0:
        at = start + 2
        if (body := BODY.match(value, at)) and _CALL.search(body[1]):
            yield from (value[done:start], parse(body[1]))
            done = at = body.end()
        elif not body and _CALL.match(value, at):
            raise ELError(f"a quote or the closing '}}' is missing after ${{{SECRET}(")
    yield value[done:]


def reference_in(value: str) -> str:
    """A `Reference` if the value names a secret. For an admin's text, and for a reference that was stored."""
    return value if isinstance(value, Reference) else joined(pieces_of(value))
