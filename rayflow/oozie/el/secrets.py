"""Text that refers to named secrets, which stays unevaluated until a worker fetches them."""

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
    """A text such as `a${secret('b')}`. Only this type is evaluated, so a plain text never is.

    Its text is written so that `pieces_of` finds exactly the same expressions in it again.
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
    """Concatenates the parts. The result is a `Reference` if any part is one, or is an expression."""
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
    """Returns a reference to the result of a call that is made later."""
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
    """Splits a property's value into text and the expressions that call `secret`. Only for trusted text."""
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
    """Returns a `Reference` if the value names a secret. Only for an admin's text or a stored reference."""
    return value if isinstance(value, Reference) else joined(pieces_of(value))
