"""Printing that is safe for users' text."""

import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any, NamedTuple

_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]")


class Styled(NamedTuple):
    text: str
    style: str = ""
    """A colour, "bold" or "dim"."""


def printable(text: str, *, keeps_returns: bool = False) -> str:
    """Escapes control characters, which a terminal would obey. A log's progress bars need their returns."""
    if not keeps_returns:
        text = text.replace("\r\n", "\n").replace("\r", "\\r")
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def brief(value: Any, length: int = 100) -> str:
    """The value on one line of at most `length` characters."""
    text = value if isinstance(value, str) else json.dumps(value, default=str)
    text = " ".join(printable(text, keeps_returns=True).split())
    return text if len(text) <= length else f"{text[: length - 1]}…"


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2 if sys.stdout.isatty() else None, default=str))


@contextmanager
def stdout_aside() -> Iterator[None]:
    """Sends standard output, child processes' too, to standard error while a user's Python is imported."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)
