"""Rich's console and tables, for what wraps or is redrawn. Users' text is never read as markup."""

import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from rayflow.cli.output import Styled


class _TrimmingConsole(Console):
    def print(self, *things: Any, **options: Any) -> None:
        """Prints without the spaces that pad a table's last column."""
        if not any(isinstance(thing, Table) for thing in things):
            return super().print(*things, **options)
        with self.capture() as capture:
            super().print(*things, **options)
        self.file.write(re.sub(r" +$", "", capture.get(), flags=re.MULTILINE))
        return None


def console(*, stderr: bool = False) -> Console:
    """A pipe gets whole lines, however long."""
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else 10_000
    return _TrimmingConsole(stderr=stderr, markup=False, highlight=False, emoji=False, width=width)


def table_of(rows: Iterable[Sequence[RenderableType | Styled]], headings: Sequence[str] = ()) -> Table:
    """Only the last column wraps on a narrow terminal, so that an id is never broken."""
    table = Table(*headings, box=None, pad_edge=False, show_header=bool(headings), header_style="dim")
    for row in rows:
        table.add_row(*(Text(*cell) if isinstance(cell, Styled) else cell for cell in row))
    for column in table.columns:
        column.no_wrap, column.overflow = column is not table.columns[-1], "fold"
    return table
