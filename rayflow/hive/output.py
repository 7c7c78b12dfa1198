"""A query's rows, as Hive's two command lines print them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

SEPARATORS = {"hive": "\t", "tsv2": "\t", "csv2": ",", "dsv": "|", "table": " | "}


@dataclass(frozen=True, slots=True)
class Format:
    name: str = "hive"
    """`hive`, or one of beeline's."""
    has_header: bool = False

    def lines(self, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
        if self.name == "table":
            yield from self._table(columns, list(rows))
            return
        if self.has_header:
            yield SEPARATORS[self.name].join(columns)
        yield from map(SEPARATORS[self.name].join, rows)

    def _table(self, columns: Sequence[str], rows: list[Sequence[str]]) -> Iterator[str]:
        widths = [max(map(len, cells)) for cells in zip(columns, *rows, strict=False)]
        rule = "+-" + "-+-".join("-" * width for width in widths) + "-+"

        def line(cells: Sequence[str]) -> str:
            return "| " + " | ".join(map(str.ljust, cells, widths)) + " |"

        yield from [rule, line(columns), rule] if self.has_header else [rule]
        yield from map(line, rows)
        yield rule
