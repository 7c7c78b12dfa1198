"""The console in headless Chromium, with real runs."""

import pytest

from tests.support.console import opened, press, status
from tests.support.gateway import workflow
from tests.support.runs import lines_of, sh

MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script>'
SCAN = """
    import os, time
    import rayflow as rf

    class Scan(rf.MapJobProcessor):
        def process(self, ctx):
            if self.is_root_task(ctx):
                return self.map(range(int(ctx.params["orders"])), "order")
            if ctx.task == int(ctx.params["bad"]):
                self.look_closely(ctx)
            return rf.ProcessResult(True)

        def look_closely(self, ctx):
            folder = ctx.params["folder"]
            with open(f"{folder}/looks", "a") as looks:
                print(ctx.task, file=looks)
            while os.path.exists(f"{folder}/hold") and not ctx.killed:
                time.sleep(0.02)
            print("looking closely")
            if not os.path.exists(f"{folder}/fixed"):
                raise ValueError(f"order {ctx.task} has no total")

        def labels(self, task):
            return {"order": f"o-{task}"}
"""


def test_a_triggered_run_is_watched_to_its_end_without_a_reload(page, gateway, tmp_path):
    wait = 'until [ -e "$1/{}" ]; do sleep 0.05; done'.format
    script = f'echo first; {wait("one")}; echo "$2"; {wait("two")}'
    app = gateway.deployed(workflow(sh(script, "${folder}", "${words}"), "folder", "words"))
    page.context.clear_cookies()
    page.goto(f"/apps/{app}")
    page.get_by_label("Token").fill(gateway.token)
    page.keyboard.press("Enter")
    page.get_by_label("folder").fill(str(tmp_path))
    page.get_by_label("words").fill(MARKUP)
    page.get_by_label("Other parameters").fill("no sign")
    press(page, "Trigger")
    page.get_by_text("line 1 of the other parameters is not name=value").wait_for()
    page.get_by_label("Other parameters").fill("extra = 7")
    press(page, "Trigger")

    page.locator("#graph .status-running[data-node=a]").wait_for()
    assert gateway.run(page.url.rpartition("/")[2])["params"]["extra"] == "7"
    page.evaluate("window.neverReloaded = true")
    log = page.context.new_page()
    log.goto(page.url + "/actions/a")
    log.locator("#log", has_text="first").wait_for()
    (tmp_path / "one").touch()
    log.locator("#log", has_text="first <img").wait_for()
    assert log.locator("#log").text_content().endswith(f"first\n{MARKUP}\n")
    assert MARKUP in log.locator("#configuration").inner_text()
    assert log.locator("main img, main script").count() == 0

    page.bring_to_front()
    page.locator("#timeline a").focus()
    (tmp_path / "two").touch()
    status(page, "SUCCEEDED")
    assert page.locator("#graph .status-ok[data-node=a], #graph .end.status-passed").count() == 2
    assert page.locator("#graph .edge.taken").count() == 2
    assert page.evaluate("[window.neverReloaded, document.activeElement.text, document.cookie]") == [
        True,
        "a",
        "",
    ]
    assert page.get_by_role("button", name="Kill").count() == 0


@pytest.mark.parametrize("gateway", ["sqlite"], indirect=True)
def test_one_failure_among_a_million_is_found_by_its_label_and_rerun(page, gateway, tmp_path):
    app = gateway.deployed({"scan.py": SCAN}, target="scan.py:Scan")
    run_id = gateway.trigger(app, orders=1_000_000, bad=765_432, folder=str(tmp_path))
    page.goto(f"/runs/{run_id}")
    page.locator("#status", has_text="FAILED").wait_for(timeout=200_000)
    page.locator("#timeline a").click()
    page.locator("#reading").wait_for(state="detached")
    assert "order 765432 has no total" in page.locator("#causes").inner_text()
    assert page.locator("#names td").all_inner_texts()[3:5] == ["999,999", "1"]

    page.get_by_placeholder("name=value").fill("order=o-765432")
    page.keyboard.press("Enter")
    page.locator("#subtasks a").click()  # It would refuse two.
    status(page, "FAILED")
    assert page.locator("#payload pre").inner_text() == "765432"
    assert "look_closely" in page.locator("#traceback").inner_text()
    assert "looking closely" in page.locator("#output").inner_text()

    subtask = page.url
    (tmp_path / "fixed").touch()
    press(page, "Rerun failed")
    press(page, "Start the rerun")
    status(page, "SUCCEEDED")
    assert "1,000,000 of 1,000,000 subtasks succeeded" in page.locator("#timeline").inner_text()
    assert lines_of(tmp_path / "looks") == ["765432"] * 2
    page.goto(subtask)
    status(page, "SUCCEEDED")


def test_a_stuck_subtask_shows_its_stack_and_is_stopped(page, gateway, tmp_path):
    (tmp_path / "hold").touch()
    app = gateway.deployed({"scan.py": SCAN}, target="scan.py:Scan")
    page.goto(f"/runs/{gateway.trigger(app, orders=1, bad=0, folder=str(tmp_path))}")
    page.locator("#timeline a[href*=fan-outs]").click()
    page.locator("#running a").click()
    press(page, "Show the stack")
    page.locator("#stack output", has_text="look_closely").wait_for()
    press(page, "Stop")
    fields = opened(page).locator("form").evaluate("form => Object.fromEntries(new FormData(form))")
    stop = opened(page).locator("form").get_attribute("action")
    assert page.request.post(stop, form={**fields, "seen": "7"}).status == 409  # As if from another round.
    assert fields["seen"] == "0"
    press(page, "Stop the subtask")
    status(page, "KILLED")


def test_a_schedule_is_backfilled_and_its_grid_is_walked_by_keyboard(page, gateway):
    timing = {"cron": "0 0 * * *"}
    app = gateway.deployed(workflow("<fs/>"), schedule=timing)
    page.goto(f"/schedules/{app}")
    press(page, "Backfill")
    page.get_by_label("From", exact=True).fill("2024-01-31")
    page.get_by_label("To, inclusive").fill("2024-02-02")
    page.keyboard.press("Enter")
    page.get_by_text("This would start 3 runs").wait_for()
    assert page.locator("#grid td a").count() == 0
    press(page, "Start the backfill")
    page.locator("#grid td a.good").nth(2).wait_for()

    page.locator("#grid td a").first.focus()
    page.keyboard.press("ArrowRight")
    assert page.evaluate("document.activeElement.title") == "2024-02-01 00:00 SUCCEEDED"
    press(page, "Suspend")
    status(page, "SUSPENDED")
    press(page, "Resume")
    status(page, "RUNNING")
    press(page, "Kill")
    press(page, "Kill the schedule")
    status(page, "KILLED")
