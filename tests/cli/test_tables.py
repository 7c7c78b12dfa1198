import io

import pytest
from rich.console import Console

from rayflow.cli import display


@pytest.mark.parametrize("width", [200, 28, 27, 20])
@pytest.mark.parametrize("note", ["", "[bold]two words", "two\nlines", "a\ttab"])
def test_a_list_looks_the_same_whether_or_not_rich_lays_it_out(monkeypatch, width, note):
    rows = [
        {"ID": "名前", "STATUS": "FAILED", "NOTE": note},
        {"ID": "12345", "STATUS": "OK", "NOTE": "twelve chars"},
    ]
    out, expected = (Console(file=io.StringIO(), width=width, markup=False) for _ in range(2))
    monkeypatch.setattr(display, "console", lambda: out)

    display.print_table(rows, "")

    expected.print(display.table_of((row.values() for row in rows), list(rows[0])))
    lines, expected_lines = (
        [*map(str.rstrip, each.file.getvalue().splitlines())] for each in (out, expected)
    )
    assert lines == expected_lines
