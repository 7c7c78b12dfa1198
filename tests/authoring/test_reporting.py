"""What `rf.progress`, `rf.report` and `rf.check` take, and what they do outside a run."""

import base64
import math
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import rayflow as rf
from rayflow.authoring.report_values import as_report
from rayflow.gateway.console.markdown import as_html
from rayflow.model.reports import Report, Table


@pytest.mark.parametrize(
    ("value", "number"), [(3, 3), (np.int64(2**60), 2**60), (np.float32(0.5), 0.5), (Decimal("1.25"), 1.25)]
)
def test_a_number_of_any_kind_is_a_plain_one(value, number):
    report, content = as_report("n", value)
    assert (report, type(report.number), content) == (Report("n", "number", number), type(number), None)


def test_a_number_that_has_no_plot_is_shown_as_text():
    assert [as_report("n", each)[1] for each in (math.nan, -math.inf)] == ["nan", "-inf"]


def test_odd_numbers_and_columns_are_shown_as_they_are():
    assert [as_report("n", each)[1] for each in (10**400, pd.NA)] == [str(10**400), "<NA>"]
    assert [as_report("n", each)[0].number for each in (np.float32(0.1), np.True_, np.array(3))] == [
        0.1,
        1,
        3,
    ]
    assert as_report("t", pd.Series([0.1], index=[2026], dtype="float32"))[1].rows == [["2026", "0.1"]]
    assert as_report("t", pa.table({"n": [1]})["n"])[1].rows == [["1"]]


def test_a_table_keeps_a_named_index_and_shows_nulls_as_nothing():
    frame = pd.DataFrame(
        {"region": ["eu", "us", "eu"], "total": [0.1, None, 0.2], "note": ["<b>", None, "x"]}
    )
    assert as_report("t", frame)[1].rows == [["eu", "0.1", "<b>"], ["us", "", ""], ["eu", "0.2", "x"]]
    summed = as_report("t", frame.groupby("region")["total"].sum())[1]
    assert summed == Table(["region", "total"], [["eu", "0.3"], ["us", "0"]], [False, True], 2, 2)
    assert as_report("t", pa.table({"id": [2**60 + 1, None]}))[1].rows == [[str(2**60 + 1)], [""]]
    assert as_report("t", frame[:0])[1] == Table(list(frame), [], [False, True, False], 0, 3)


def test_a_large_table_is_cut_and_says_its_size():
    table = as_report("t", pd.DataFrame(np.zeros((5000, 70))))[1]
    assert (len(table.rows), len(table.columns), table.row_count, table.column_count) == (200, 50, 5000, 70)


def test_a_figure_and_its_axes_are_a_png():
    figure = pytest.importorskip("matplotlib.figure").Figure()
    (axes := figure.subplots()).plot([1, 2])
    for value in (figure, axes):
        report, content = as_report("f", value)
        assert (report.kind, base64.b64decode(content)[:4]) == ("figure", b"\x89PNG")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rf.report("r", {"a": 1}), "is a dict; give Markdown"),
        (lambda: rf.report("r", "x" * 100_001), "the limit is 100,000"),
        (lambda: rf.report(12, "rows"), "the name comes first"),
        (lambda: rf.check(True, "has rows"), "the name comes first"),
        (lambda: rf.check("c", pd.Series([False])), "needs True or False, not a Series"),
        (lambda: rf.check("c", [False]), "not a list"),
        (lambda: rf.check("c", (each for each in [False])), "not a generator"),
        (lambda: rf.check("c", pd.Series([False]).all), "not a method"),
        (lambda: rf.check("c", np.False_), "the check 'c' failed"),
        (lambda: rf.check("c", None), "the check 'c' failed"),
        (lambda: rf.check("c", pd.Series([], dtype=bool).mean()), "the check 'c' failed"),
        (lambda: rf.check("c", pd.Series([None], dtype="Int64").max() > 0), "the check 'c' failed"),
        (lambda: rf.progress(10**400), "numbers from zero up"),
        (lambda: rf.progress(-1, 5), "numbers from zero up"),
        (lambda: rf.progress("3 of 5"), "numbers from zero up"),
        (lambda: rf.progress(1, math.nan), "numbers from zero up"),
        (rf.workflow(lambda: rf.check("c", True)), "belongs inside a step"),
    ],
)
def test_what_is_wrong_is_refused_outside_a_run_too(call, message):
    with pytest.raises(rf.RayflowError, match=message):
        call()


def test_a_direct_call_goes_on_after_a_warning():
    @rf.step
    def count():
        rf.progress(1, 2)
        rf.report("rows", 0)
        rf.check("is there", np.True_)
        rf.check("has rows", 0, warn=True)
        return "done"

    with pytest.warns(UserWarning, match="the check 'has rows' failed"):
        assert rf.workflow(lambda: count())() == "done"


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script>",
        "<img src=x onerror=alert(1)>",
        "[a](javascript:alert(1))",
        "[a]( JAVASCRIPT:alert(1))",
        "[a](data:text/html,x)",
        "[a](/sign-out)",
        "<vbscript:x>",
    ],
)
def test_markdown_makes_no_tag_of_anything_unsafe(text):
    assert "<" not in as_html(text).removeprefix("<p>").removesuffix("</p>\n")


def test_markdown_has_headings_tables_and_links_but_fetches_nothing():
    html = as_html("# Top\n\n|n|\n|-:|\n|**1**|\n\n![i](https://example.org/i.png)")
    assert "<h3>Top</h3>" in html and '<td class="num"><strong>1</strong></td>' in html
    assert '<a href="https://example.org/i.png">' in html and "<img" not in html
