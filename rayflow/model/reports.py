"""What a step says about its work while it runs: how far it is, what it found, and what it checked."""

from dataclasses import dataclass
from typing import Literal

MOST_PER_ACTION = 1000
"""Differently named reports and checks."""


@dataclass(frozen=True, slots=True)
class Progress:
    done: float
    total: float | None
    kind: Literal["progress"] = "progress"

    def __str__(self) -> str:
        of = "" if self.total is None else f" of {format_number(self.total)}"
        return f"{format_number(self.done)}{of}"


@dataclass(frozen=True, slots=True)
class Report:
    name: str
    kind: Literal["markdown", "table", "number", "figure"]
    number: int | float | None = None
    made_at: float = 0.0


@dataclass(frozen=True, slots=True)
class Table:
    """The top left of a DataFrame, as text."""

    columns: list[str]
    rows: list[list[str]]
    is_numeric: list[bool]
    row_count: int
    column_count: int


@dataclass(frozen=True, slots=True)
class Check:
    """Counts calls, since each item of a map can make the same check."""

    name: str
    passed: int
    failed: int
    warn: bool
    kind: Literal["check"] = "check"

    def __add__(self, more: "Check") -> "Check":
        return Check(self.name, self.passed + more.passed, self.failed + more.failed, self.warn)

    @property
    def is_warning(self) -> bool:
        return self.warn and self.failed > 0


Entry = Progress | Report | Check
Content = str | Table | None
"""What a `Report` holds apart from a number: Markdown, a table, or a PNG in base 64."""


def format_number(number: float) -> str:
    return f"{int(number):,}" if abs(number) < 1e18 and number == int(number) else f"{number:,.10g}"
