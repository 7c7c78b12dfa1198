"""The overview and the lists: their figures lead to what they count, and their times say whose they are."""

from dataclasses import replace
from datetime import UTC, datetime

from rayflow.store import run_writes
from tests.support import history
from tests.support.console import press, shows
from tests.support.gateway import unique, workflow
from tests.support.runs import sh


def listed(page):
    return page.locator("tbody tr").evaluate_all("rows => rows.map(row => row.id.replace('run-', ''))")


def test_times_are_local_or_utc_and_a_phone_says_which(page, store):
    noon, name = datetime(2024, 7, 1, 12, tzinfo=UTC), unique("noon")
    spec = replace(history.spec_of(history.chain(name, 1)), nominal_time=noon)
    with store.database.write() as connection:
        run_id = history.ended_run(connection, spec)
        run_writes.update(connection, run_id, created_at=noon.timestamp())
    page.set_viewport_size({"width": 390, "height": 844})
    other = page.context.new_page()
    other.goto(f"/runs?name={name}")
    page.goto(f"/runs/{run_id}")
    shows(page.locator(".facts"), "2024-07-01 12:00")
    press(page, "Times in UTC")
    shows(page.locator(".facts"), "2024-07-01 08:00")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    shows(other.locator("body:has-text('2024-07-01 08:00') #zone"), "Times in America/New_York")

    page.goto(f"/runs?name={name}&since=2024-07-01T08:00&until=2024-07-01T08:01")
    assert listed(page) == [run_id]
    assert page.get_by_label("Created from").input_value() == "2024-07-01T08:00"
    press(page, "Times in America/New_York")
    shows(page.locator("main"), "No run fits")

    page.context.add_cookies(
        [{"name": "rayflow_zone", "value": "../Nowhere", "url": page.url.partition("runs")[0]}]
    )
    page.reload()
    assert page.locator("#zone").inner_text() == "Times in UTC"


def test_the_days_tiles_lead_to_the_runs_that_ended_in_that_day(page, store):
    spec, hour = history.spec_of(history.chain(name := unique("tile"), 1)), 3600
    for tile, error in [("Failed or killed, 24 h", "no disk"), ("Succeeded, 24 h", None)]:
        with store.database.write() as connection:
            history.ended_run(connection, spec, error=error, ago=24.1 * hour)
            begun_earlier = history.ended_run(
                connection, spec, error=error, ago=23.9 * hour, seconds=9 * hour
            )
        page.goto("/")
        page.get_by_role("link", name=tile).click()
        assert page.get_by_label("Ended within").input_value() == "24h"
        page.get_by_label("Name or id", exact=True).fill(name)
        with page.expect_navigation():
            press(page, "Filter")
        assert listed(page) == [begun_earlier]


def test_a_run_is_found_by_its_number_and_by_a_parameter(page, store):
    spec = history.spec_of(history.chain("numbered", 1), shop=(shop := unique("New York")))
    with store.database.write() as connection:
        run_id = history.ended_run(connection, spec)
    for field, typed in [("Find a run by name or id", run_id[:7].lstrip("0")), ("Parameter", f"shop={shop}")]:
        page.goto("/runs")
        page.get_by_label(field).fill(typed)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        assert run_id in listed(page)
    assert listed(page) == [run_id]


def test_after_a_long_rollback_the_version_that_serves_is_still_on_its_card(page, gateway):
    app = unique("app")
    for number in range(12):
        gateway.deployed(workflow("<fs/>", f"p{number}"), app, schedule={"at": "2099-01-01T00:00Z"})
    gateway.post(f"/apps/{app}/rollback", version=1)
    for path in (f"/apps/{app}", f"/schedules/{app}"):
        page.goto(path)
        assert page.locator("#versions td:has(.tag)").all_inner_texts() == ["1 serving"]


def test_the_overview_shows_what_a_pool_runs_and_holds_back(page, gateway):
    pool = unique("db")
    gateway.http.put(f"/api/v1/pools/{pool}/limits", json={"slots": 1}).raise_for_status()
    app = gateway.deployed(workflow(sh("sleep 600", options={"pool": pool})))
    started = [gateway.trigger(app) for _ in range(2)]
    page.goto("/")
    shows((row := page.locator(f"#pool-{pool}")).locator("td.warning"), "1")
    shows(row, "1 of 1")
    for run_id in started:
        gateway.post(f"/runs/{run_id}/kill")
    shows(row, "0 of 1")
