"""Reports, warnings and approvals in a browser."""

import pytest

from tests.support.console import press, status
from tests.support.waiting import until

expect = pytest.importorskip("playwright.sync_api").expect

FLOW = """
import pandas as pd
import rayflow as rf

@rf.step
def survey(rows):
    from matplotlib.figure import Figure

    (figure := Figure(figsize=(3, 2))).subplots().plot([1, rows])
    rf.report("rows", rows)
    rf.report("notes", "**Late** <script>document.title = 'taken'</script> [a](javascript:alert(1))")
    rf.report("<i>regions</i>", pd.DataFrame({"region": ["<b>eu</b>"]}))
    rf.report("trend", figure)
    rf.check("is <u>fresh</u>", False, warn=True)

@rf.workflow
def flow(rows: int = 1, asks: bool = False):
    surveyed = survey(rows)
    return asks and rf.approval("Publish <b>it</b>?").after(surveyed)
"""


def test_reports_are_safe_text_and_numbers_are_plotted_across_runs(page, gateway):
    app = gateway.deployed({"flow.py": FLOW}, target="flow.py:flow")
    first, second = (gateway.ended(gateway.trigger(app, rows=rows))["id"] for rows in (1200, 3400))
    page.goto(f"/runs/{second}")
    expect(page.locator("#warnings")).to_contain_text("The check is <u>fresh</u> of survey failed")
    expect(page.locator(".report .value")).to_have_text("3,400")
    expect(page.locator(".markdown strong")).to_have_text("Late")
    expect(page.locator(".markdown")).to_contain_text("<script>document.title")
    expect(page.locator(".report :is(script, i, b), .markdown a")).to_have_count(0)
    expect(page.locator(".report td")).to_have_text("<b>eu</b>")
    until(lambda: page.locator(".report img").evaluate("image => image.naturalWidth"))
    page.goto(f"/runs?name={app}&param=rows%3D3400")
    expect(page.locator("tbody tr")).to_have_count(1)
    expect(page.locator(f"#run-{second}")).to_contain_text("1 warning")
    page.goto(f"/apps/{app}")
    expect(page.locator(".plot circle")).to_have_count(2)
    page.locator(".plot circle").first.click()
    expect(page.locator(".facts")).to_contain_text(first)


def test_a_question_is_found_from_the_overview_and_answered(page, gateway):
    app = gateway.deployed({"flow.py": FLOW}, target="flow.py:flow")
    run_id = gateway.trigger(app, asks=True)
    until(lambda: gateway.run(run_id)["approvals"])
    page.goto("/")
    page.locator("#approvals").get_by_role("link", name=app).click()
    expect(page.locator(".question > div > h2")).to_have_text("Publish <b>it</b>?")
    press(page, "Reject")
    page.locator("dialog[open] input[name=comment]").fill("too few rows")
    press(page, "Yes, reject")
    status(page, "SUCCEEDED")
    expect(page.locator("#answers")).to_contain_text("REJECTED")
    expect(page.locator("#answers")).to_contain_text("too few rows")
    assert gateway.run(run_id)["result"] is False


TOLERANT = """
import rayflow as rf

invert = rf.step(lambda number: 1 / number, name="invert", tolerance=1)

@rf.workflow
def inner(first):
    invert.map([first, 1])

@rf.workflow
def middle(first):
    inner(first)

@rf.workflow
def flow(first: int = 0):
    middle(first)
"""


def test_failures_that_a_sub_workflow_tolerated_show_at_the_top_until_a_rerun_mends_them(page, gateway):
    run_id = gateway.trigger(gateway.deployed({"flow.py": TOLERANT}, target="flow.py:flow"))
    assert gateway.ended(run_id)["status"] == "SUCCEEDED"
    assert "went on without 1 of invert's subtasks" in gateway.cli("status", run_id).stdout
    page.goto(f"/runs/{run_id}")
    expect(page.get_by_role("button", name="Rerun failed")).to_be_visible()
    page.locator("#tolerated").get_by_role("link", name="1 subtask of invert").click()
    expect(page.locator("main")).to_contain_text("ZeroDivisionError")
    gateway.http.post(f"/api/v1/runs/{run_id}/rerun", json={"params": {"first": 2}}).raise_for_status()
    assert gateway.ended(run_id)["tolerated_below"] == []
