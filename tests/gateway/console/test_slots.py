"""A schedule's page: no failure is hidden, every wait has its reason, and times are the schedule's."""

import json
import time
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from rayflow.model.units import format_time
from tests.support.console import opened, press, shows
from tests.support.coordinators import bundle_xml, coordinator_xml, dataset_xml, event_xml
from tests.support.gateway import workflow
from tests.support.runs import sh

PHONE = {"width": 390, "height": 844}


def backfill(page, start, end):
    """Gives the times that the preview listed."""
    press(page, "Backfill")
    opened(page).get_by_label("From").fill(start)
    opened(page).get_by_label("To, inclusive").fill(end)
    shows(opened(page), "This would start")
    times = opened(page).locator("li").all_inner_texts()
    with page.expect_navigation():
        press(page, "Start the backfill")
    return times


def cells(page):
    """The title of each cell that has slots, by the names of its row and its column."""
    found = page.locator("#grid td a").evaluate_all(
        """links => links.map(link => [
            link.closest("tr").cells[0].textContent,
            link.closest("table").rows[0].cells[link.parentNode.cellIndex].textContent,
            link.title])"""
    )
    return {f"{row} {column}": title for row, column, title in found}


def waiting_for_days(folder, **attributes):
    """The files of a daily coordinator that waits for its day's folder."""
    dataset = dataset_xml("d", f"file://{folder}/${{MONTH}}-${{DAY}}", frequency="1440")
    event = event_xml("in", "d", "${coord:current(0)}")
    body = f"<datasets>{dataset}</datasets><input-events>{event}</input-events>"
    xml = coordinator_xml(body, frequency="1440", app_path="wf", **attributes)
    return {"coordinator.xml": xml, "wf/workflow.xml": workflow("<fs/>")["workflow.xml"]}


def test_a_cell_shows_its_worst_status_and_opens_its_slots(page, gateway, tmp_path):
    app = gateway.deployed(workflow(sh('[ -e "$1" ]', tmp_path / "fixed")), schedule={"cron": "0 0 * * *"})
    page.goto(f"/schedules/{app}")
    backfill(page, "2024-05-29", "2024-05-29")
    shows(page.locator("#slot-1"), "KILLED")
    (tmp_path / "fixed").touch()
    for hour in range(1, 6):
        gateway.post(f"/apps/{app}/runs", nominal_time=f"2024-05-29T0{hour}:00")
    shows(page.locator("#grid .legend"), "SUCCEEDED 5")
    assert cells(page) == {"2024-05 29": "From 2024-05-29 00:00: 1 KILLED, 5 SUCCEEDED"}

    page.set_viewport_size(PHONE)
    page.reload()
    cell = page.locator("#grid td a.killed", has_text="1/6")
    assert 100 < cell.bounding_box()["x"] < PHONE["width"] - 30
    assert page.locator("#grid tbody th").first.bounding_box()["x"] >= 0
    cell.click()
    shows(page.locator("#slots h2"), "worst first")
    assert page.locator("#slots td .status").all_inner_texts() == ["KILLED", *["SUCCEEDED"] * 5]

    assert page.locator("#slots .scroll").evaluate("box => box.scrollWidth == box.clientWidth")
    page.locator("#slot-1").get_by_role("button", name="Rerun").click()
    press(page, "Start the rerun")
    shows(page.locator("#slot-1"), "SUCCEEDED")
    page.locator("#slot-2 a").click()
    press(page, "Rerun all")
    with page.expect_navigation():
        press(page, "Start the rerun")
    page.goto(f"/schedules/{app}")
    assert page.locator("#slots td.rest").all_inner_texts() == ["By a trigger"] * 4 + ["By a rerun"] * 2


@pytest.mark.parametrize(
    ("cron", "tz", "days"),
    [
        ("30 1 * * *", "Europe/Berlin", ["2020-10-24", "2020-10-25", "2020-10-26"]),
        ("30 0 * * *", "Europe/London", ["2020-03-28", "2020-03-29", "2020-03-30"]),
    ],
)
def test_around_a_clock_change_each_day_has_its_one_run(page, gateway, cron, tz, days):
    app = gateway.deployed(workflow("<fs/>"), schedule={"cron": cron, "tz": tz})
    page.goto(f"/schedules/{app}")
    times = [f"{day} 0{cron[3]}:30" for day in days]
    assert page.locator("#zone").inner_text() == f"Times in {tz}"
    assert backfill(page, days[0], days[-1]) == times
    assert {at: title[:16] for at, title in cells(page).items()} == {f"{t[:7]} {t[8:10]}": t for t in times}
    assert page.locator("#slots td:nth-child(3)").all_inner_texts() == times[::-1]
    assert page.locator("#next td").first.inner_text().startswith(times[0][10:], 10)


def test_an_hour_that_the_clock_repeats_is_told_apart(page, gateway):
    app = gateway.deployed(workflow("<fs/>"), schedule={"cron": "0 * * * *", "tz": "Europe/Berlin"})
    page.goto(f"/schedules/{app}")
    times = backfill(page, "2020-10-25T02:00", "2020-10-25T03:00")
    assert times == ["2020-10-25 02:00 CEST", "2020-10-25 02:00 CET", "2020-10-25 03:00"]
    page.locator("#grid td a", has_text="2").click()
    shows(page.locator("#slots h2"), "worst first")
    assert sorted(page.locator("#slots td:nth-child(3)").all_inner_texts()) == times[:2]
    gateway.http.delete(f"/api/v1/apps/{app}").raise_for_status()


def test_skipped_hours_have_a_cell_each_and_a_backfill_takes_its_own_from_the_count(page, gateway):
    first = datetime.fromtimestamp(time.time() // 3600 * 3600, UTC) - timedelta(hours=100)
    timing = {"cron": "0 * * * *", "catch_up": "none", "start": format_time(first)}
    app = gateway.deployed(
        workflow("<fs/>"), schedule={**timing, "end": format_time(first + timedelta(hours=65))}
    )
    page.goto(f"/schedules/{app}")
    shows(legend := page.locator("#grid .legend"), "SKIPPED 65")
    assert page.locator("#grid td a.skipped").count() == 65
    backfill(page, *(format_time(first + timedelta(hours=hours)) for hours in (10, 15)))
    shows(legend, "SUCCEEDED 6")
    assert "SKIPPED 59" in " ".join(legend.inner_text().split())
    looks = [title.split()[-1] for title in cells(page).values()]
    assert looks == ["SKIPPED"] * 10 + ["SUCCEEDED"] * 6 + ["SKIPPED"] * 49


def test_slots_say_why_they_wait_let_a_ready_one_pass_and_can_be_killed(page, gateway, tmp_path):
    (tmp_path / "06-30").mkdir()
    (tmp_path / "06-30" / "_SUCCESS").touch()
    app = gateway.deployed(waiting_for_days(tmp_path, start="2099-01-01T00:00Z", end="2099-02-01T00:00Z"))
    page.goto(f"/schedules/{app}")
    assert len(backfill(page, "2024-06-01", "2024-06-30")) == 30
    shows(page.locator("#slot-30"), "SUCCEEDED")
    for day in range(11, 30):
        shows(page.locator(f"#slot-{day}"), f"Waits for file://{tmp_path}/06-{day}/_SUCCESS")

    page.locator("#slot-29").get_by_role("button", name="Kill slot").click()
    press(page, "Kill the slot")
    shows(page.locator("#slot-29"), "KILLED")
    press(page, "Kill waiting")
    shows(opened(page), "This kills 28 slots")
    gateway.post(f"/schedules/{app}/backfill", start="2024-07-01", end="2024-07-01")
    press(page, "Kill the slots")
    shows(page.locator("#grid .legend"), "KILLED 29")
    shows(page.locator("#slot-31"), "WAITING")
    press(page, "Kill")
    press(page, "Kill the schedule")
    shows(page.locator("#slot-31"), "KILLED")


def test_a_slot_that_timed_out_lists_every_path(page, gateway, tmp_path):
    flow = f"""
        import rayflow as rf

        days = rf.Dataset("file://{tmp_path}/${{MONTH}}-${{DAY}}")

        @rf.workflow(schedule=rf.Once("2024-06-30", wait_timeout="1s"), wait_for=[days.current(-29, 0)])
        def flow(): ...
    """
    page.goto(f"/schedules/{gateway.deployed({'f.py': flow}, target='f.py:flow')}")
    shows(page.locator("#slot-1"), "TIMEDOUT")
    paths = page.locator("#slot-1 .rest div").all_inner_texts()
    assert sorted(paths) == [f"file://{tmp_path}/06-{day:02}/_SUCCESS" for day in range(1, 31)]


def test_a_slot_that_timed_out_is_on_the_overview_and_says_what_could_not_be_reached(page, gateway):
    now = format_time(datetime.now(UTC).replace(microsecond=0))
    flow = f"""
        import rayflow as rf

        days = rf.Dataset("viewfs://unmounted/${{MONTH}}-${{DAY}}")

        @rf.workflow(schedule=rf.Once("{now}", wait_timeout="1s"), wait_for=[days.current(0)])
        def flow(): ...
    """
    app = gateway.deployed({"f.py": flow}, target="f.py:flow")
    schedule_id = gateway.http.get(f"/api/v1/schedules/{app}").json()["id"]
    page.goto("/")
    shows(row := page.locator(f"#late tr:has([href*='{schedule_id}'])"), "TIMEDOUT")
    row.get_by_role("link").click()
    shows(page.locator("#slot-1 .rest"), "cannot reach")


def test_a_bundles_row_counts_the_failures_of_its_coordinators(page, gateway):
    files = {
        "bundle.xml": bundle_xml({"east": {}, "west": {}}),
        "coordinator.xml": coordinator_xml(end="2021-01-10T01:00Z", app_path="wf"),
        "wf/workflow.xml": workflow(sh("false"))["workflow.xml"],
    }
    page.goto(f"/schedules?search={gateway.deployed(files, target='bundle.xml')}")
    shows((row := page.locator("tbody tr", has_text="a bundle")).locator("td.bad"), "2")
    row.get_by_role("link").click()
    press(page, "Rerun failed")
    shows(opened(page), "2 slots")


def test_a_place_that_cannot_be_looked_at_is_no_missing_path(page, gateway, tmp_path):
    files = waiting_for_days(tmp_path, start="2024-06-30T00:00Z", end="2024-06-30T01:00Z")
    files["coordinator.xml"] = files["coordinator.xml"].replace(f"file://{tmp_path}", "viewfs://unmounted")
    page.goto(f"/schedules/{gateway.deployed(files)}")
    shows(page.locator("#slot-1"), "a filesystem that answers: cannot reach")
    assert "Lacks" not in page.locator("main").inner_text()
    press(page, "Kill")
    press(page, "Kill the schedule")
    shows(page.locator("#slot-1"), "KILLED")


@pytest.mark.parametrize("gateway", ["postgresql"], indirect=True)
def test_a_failure_is_mailed_and_posted_once_and_the_page_says_so(page, gateway):
    posted = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            posted.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Hook) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        contacts = ["ops@example.org", f"http://127.0.0.1:{server.server_port}/s3cret"]
        app = gateway.deployed(workflow(sh("exit 3")), schedule={"cron": "0 0 1 1 *", "alert": contacts})
        page.goto(f"/schedules/{app}")
        backfill(page, "2024-01-01", "2024-01-01")
        page.locator("#alerts .status", has_text="DELIVERED").nth(1).wait_for()
        server.shutdown()
    [mail] = (each for each in gateway.inbox if app in each["Subject"])
    assert (mail["To"], mail["Subject"]) == (contacts[0], f"[rayflow] FAILURE: {app} at 2024-01-01T00:00Z")
    assert [alert["kind"] for alert in posted] == ["FAILURE"]
    assert contacts[0] in (said := page.locator("#alerts").inner_text()) and "s3cret" not in said
