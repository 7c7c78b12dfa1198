"""Prints lines and tables. Rich takes a while to load, so it is left for tables that have to wrap."""

import os
import shutil
import sys
from collections.abc import Iterable, Sequence
from itertools import zip_longest

import typer
from rich.cells import cell_len

from rayflow.cli.output import Styled

_GAP = 2


Cell = str | Styled


def print_line(*parts: Cell) -> None:
    print("".join(map(_shown, map(_styled, parts))))


def print_rows(rows: Iterable[Sequence[Cell]], headings: Sequence[str] = ()) -> None:
    """Prints a table. A pipe gets whole lines, however long."""
    body = [list(map(_styled, row)) for row in rows]
    table = [[Styled(each, "dim") for each in headings], *body] if headings else body
    columns = zip_longest(*table, fillvalue=Styled(""))
    widths = [max(cell_len(cell.text) for cell in column) + _GAP for column in columns]
    is_too_wide = sys.stdout.isatty() and sum(widths) - _GAP > shutil.get_terminal_size().columns
    if is_too_wide or not all(cell.text.isprintable() for row in table for cell in row):
        from rayflow.cli.rich_layout import console, table_of

        return console().print(table_of(body, headings))
    for row in table:
        padded = (_shown(c) + " " * (width - cell_len(c.text)) for c, width in zip(row, widths, strict=False))
        print("".join(padded).rstrip(" "))
    return None


def _styled(cell: Cell) -> Styled:
    return cell if isinstance(cell, Styled) else Styled(cell)


def _shown(cell: Styled) -> str:
    text, style = cell
    if not (text and style and sys.stdout.isatty()) or os.getenv("NO_COLOR") or os.getenv("TERM") == "dumb":
        return text
    if style in ("bold", "dim"):
        return typer.style(text, bold=style == "bold" or None, dim=style == "dim" or None)
    return typer.style(text, style)
