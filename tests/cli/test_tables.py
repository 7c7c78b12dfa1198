import io
import re
import sys

import pytest
from rich.console import Console

from rayflow.cli import layout, rich_layout
from rayflow.cli.output import Styled, printable

HEADINGS = ["ID", "STATUS", "NOTE"]


class Terminal(io.StringIO):
    def isatty(self):
        return True


def on_terminal(monkeypatch, rows, **variables):
    monkeypatch.delenv("NO_COLOR", raising=False)
    for name, value in {"TERM": "xterm", "COLUMNS": 200, **variables}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setattr(sys, "stdout", out := Terminal())
    layout.print_rows(rows, HEADINGS)
    return out.getvalue()


def plain_lines(text):
    return [line.rstrip() for line in re.sub(r"\x1b\[[\d;]*m", "", text).splitlines()]


@pytest.mark.parametrize("width", [200, 28, 27, 20])
@pytest.mark.parametrize("note", ["", "[bold]two words", "two\nlines", "a\ttab"])
def test_a_list_looks_the_same_whether_or_not_rich_lays_it_out(monkeypatch, width, note):
    rows = [["名前", Styled("FAILED", "red"), note], ["12345", Styled("OK", "green"), "twelve chars"]]
    expected = Console(file=io.StringIO(), width=width, markup=False)
    expected.print(rich_layout.table_of(rows, HEADINGS))

    assert plain_lines(on_terminal(monkeypatch, rows, COLUMNS=width)) == plain_lines(expected.file.getvalue())


def test_only_a_terminal_that_wants_colours_gets_them(monkeypatch, capsys):
    layout.print_rows(rows := [["1", Styled("FAILED", "red"), "x" * 150]], HEADINGS)
    piped = capsys.readouterr().out

    assert piped == f"ID  STATUS  NOTE\n1   FAILED  {'x' * 150}\n"
    assert "\x1b[31mFAILED\x1b[0m" in on_terminal(monkeypatch, rows)
    assert on_terminal(monkeypatch, rows, NO_COLOR=1) == on_terminal(monkeypatch, rows, TERM="dumb") == piped


def test_a_carriage_return_cannot_overwrite_a_line():
    assert printable("full\rResult: fine\r\n") == "full\\rResult: fine\n"
