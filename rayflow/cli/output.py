"""Printing that is safe for users' text. Rich takes a while to load, so only a table loads it."""

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import Any

_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """Escapes control characters, which a terminal would obey."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def brief(value: Any, length: int = 100) -> str:
    """The value on one line of at most `length` characters."""
    text = " ".join(printable(value if isinstance(value, str) else json.dumps(value, default=str)).split())
    return text if len(text) <= length else f"{text[: length - 1]}…"


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2 if sys.stdout.isatty() else None, default=str))


def print_table(rows: Iterable[Mapping[str, str]], empty: str) -> None:
    """Prints rows that map headings to cells, or `empty` if there are none. A STATUS column is coloured."""
    from rayflow.cli.display import console, status_text, table_of

    table = list(rows)
    headings: Sequence[str] = list(table[0]) if table else ()
    cells = ([status_text(row[h]) if h == "STATUS" else row[h] for h in headings] for row in table)
    console().print(table_of(cells, headings) if table else empty)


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
