"""What a dialog or a form shows is what will happen."""

import pytest

from tests.support import history
from tests.support.console import opened, press, shows, status
from tests.support.gateway import unique, workflow
from tests.support.runs import sh

TYPED = """
    import enum
    from datetime import date
    import rayflow as rf

    class Region(enum.Enum):
        EUROPE = "eu"
        ASIA = "as"

    @rf.workflow
    def flow(day: date, limit: int, region: Region = Region.EUROPE, full: bool = False, api_token="secret"):
        return [str(day), limit, region.name, full]
"""


def run_shown(page):
    page.wait_for_url("**/runs/*-W")
    return page.url.rpartition("/")[2]


def runs_of(gateway, app):
    return [run["id"] for run in gateway.http.get("/api/v1/runs", params={"name": app}).json()]


def test_a_backfills_preview_follows_the_fields_and_only_what_it_lists_is_started(page, gateway):
    app = gateway.deployed(workflow("<fs/>"), schedule={"cron": "0 0 * * *"})
    page.goto(f"/schedules/{app}")
    press(page, "Backfill")
    dialog, start = opened(page), page.get_by_role("button", name="Start the backfill")
    assert start.is_disabled()
    dialog.get_by_label("From").fill("2024-01-01")
    (end := dialog.get_by_label("To, inclusive")).fill("2024-01-02")
    shows(dialog, "This would start 2 runs")
    assert dialog.locator("li").all_inner_texts() == ["2024-01-01 00:00", "2024-01-02 00:00"]

    held = []
    page.route("**/backfill", lambda route: held.append(route), times=1)
    with page.expect_request("**/backfill"):
        end.fill("2024-01-05")
    assert start.is_disabled() and "2 runs" not in dialog.inner_text()
    end.fill("2025-01-01")
    shows(dialog, "This would start 367 runs")
    with page.expect_event("requestfinished", lambda request: request == held[0].request):
        held[0].continue_()  # The answer for the earlier range comes last.
    assert dialog.locator("li").count() == 367
    end.fill("2023")
    shows(dialog, "is not a time")
    assert start.is_disabled()

    end.fill("2024-01-02")
    shows(dialog, "This would start 2 runs")
    gateway.post(f"/schedules/{app}/backfill", start="2024-01-01", end="2024-01-01")
    start.click()
    shows(dialog, "Nothing was done: what this backfill would start has changed")
    assert start.is_disabled() and page.locator("#slot-2").count() == 0
    press(page, "Preview")
    shows(dialog, "This would start 1 run,")
    start.click()
    shows(page.locator("#slot-2"), "2024-01-02 00:00")


def test_a_rerun_is_offered_and_taken_only_for_the_state_that_the_run_is_in(page, gateway, tmp_path):
    (fine := tmp_path / "fine").touch()
    run_id = gateway.trigger(gateway.deployed(workflow(sh('[ -e "$1" ]', fine))))

    def rerun_elsewhere():
        gateway.post(f"/runs/{run_id}/rerun")
        return gateway.ended(run_id)

    gateway.ended(run_id)
    page.clock.install()
    page.goto(f"/runs/{run_id}")
    press(page, "Live")
    fine.unlink()
    rerun_elsewhere()
    press(page, "Rerun all")
    press(page, "Start the rerun")
    shows(opened(page), "Nothing was done: the run")
    shows(opened(page), "Close it")
    assert gateway.run(run_id)["reruns"] == 1
    press(page, "Cancel")
    press(page, "Rerun failed")
    assert page.get_by_label("Only the actions").is_checked()
    page.get_by_label("Everything").check()
    (start := opened(page).locator(".primary")).hover()
    colours = start.evaluate("it => [getComputedStyle(it).backgroundColor, getComputedStyle(it).borderColor]")
    assert len(set(colours)) == 1
    press(page, "Cancel")

    press(page, "Paused")
    press(page, "Rerun failed")
    assert page.get_by_label("Only the actions").is_checked()
    press(page, "Cancel")
    fine.touch()
    rerun_elsewhere()
    page.clock.fast_forward(10_000)
    press(page, "Rerun all")
    assert opened(page).get_by_role("radio").count() == 1


def test_an_open_dialog_is_disabled_when_a_deployment_changes_the_code_that_it_names(page, gateway):
    app = gateway.deployed(workflow(sh("false")), schedule={"at": "2024-01-05T00:00Z"})
    page.goto(f"/schedules/{app}")
    page.locator("#slot-1").get_by_role("button", name="Rerun").click()
    shows(opened(page), "version 1")
    forms = page.locator("form[action$=rerun]").evaluate_all(
        "forms => forms.map(form => [form.getAttribute('action'), Object.fromEntries(new FormData(form))])"
    )
    gateway.deployed(workflow(sh("true")), app)
    shows(opened(page), "This has changed since it was opened")
    assert page.get_by_role("button", name="Start the rerun", exact=True).is_disabled()
    assert [page.request.post(action, form=fields).status for action, fields in forms] == [409, 409]
    press(page, "Cancel")
    press(page, "Rerun failed")
    shows(opened(page), "version 2")
    press(page, "Start the reruns")
    shows(page.locator("#slot-1"), "SUCCEEDED")


@pytest.mark.parametrize(("again", "runs"), [("monday", 1), ("tuesday", 2)])
def test_after_a_lost_answer_the_same_values_start_nothing_and_others_start_a_run(page, gateway, again, runs):
    app = gateway.deployed(workflow("<fs/>", "day"))
    page.goto(f"/apps/{app}")
    page.route("**/runs", lambda route: (route.fetch(max_redirects=0), route.abort()), times=1)
    page.get_by_label("day").fill("monday")
    press(page, "Trigger")
    shows(page.locator("#trigger output"), "may or may not")
    page.get_by_label("day").fill(again)
    press(page, "Trigger")
    assert gateway.run(run_shown(page))["params"]["day"] == again
    assert len(runs_of(gateway, app)) == runs


def test_a_triggers_form_follows_a_deployment_and_never_starts_a_version_that_it_did_not_show(page, gateway):
    app = gateway.deployed(workflow("<fs/>", "day", "old"))
    page.goto(f"/apps/{app}")
    page.get_by_label("day").fill("monday")
    page.get_by_label("old").fill("value")
    gateway.deployed(workflow("<fs/>", "day", "new"), app)
    shows(said := page.locator("#trigger output"), "Version 2 serves now")
    assert "What you gave for old" in said.inner_text() and page.get_by_label("old").count() == 0
    page.get_by_label("new").fill("thing")

    press(page, "Live")
    gateway.deployed(workflow("<fs/>", "day", "new", "third"), app)
    press(page, "Trigger")
    shows(said, "Nothing was started")
    page.get_by_label("third").wait_for()
    assert not runs_of(gateway, app)
    press(page, "Trigger")
    assert gateway.run(run_shown(page))["params"].items() >= {"day": "monday", "new": "thing"}.items()


def test_a_triggers_fields_have_types_defaults_choices_and_required_marks(page, gateway):
    app = gateway.deployed({"f.py": TYPED}, target="f.py:flow", params={"limit": 5})
    page.goto(f"/apps/{app}")
    assert [each.split() for each in page.locator("#trigger label > span").all_inner_texts()] == [
        ["day", "date", "required"],
        *(["limit", "int"], ["Default:", "5"]),
        *(["region", "Region"], ["Default:", "eu"]),
        *(["full", "bool"], ["Default:", "false"]),
        *(["api_token"], ["Default:", "***"]),
    ]
    kinds = page.locator("[name^=param]").evaluate_all("all => all.map(each => [each.type, each.required])")
    assert [kind for kind, _ in kinds] == ["date", "number", "select-one", "select-one", "password"]
    assert [is_required for _, is_required in kinds] == [True, False, False, False, False]
    page.locator("[name='param.day']").fill("2024-02-29")
    page.locator("[name='param.region']").select_option("as")
    page.locator("[name='param.full']").select_option("true")
    press(page, "Trigger")
    assert gateway.ended(run_shown(page))["result"] == ["2024-02-29", 5, "ASIA", True]

    files = workflow("<fs/>", "day", "hour")
    files["workflow.xml"] = files["workflow.xml"].replace("<value>none</value>", "", 1)
    page.goto(f"/apps/{gateway.deployed(files)}")
    told = [each.split() for each in page.locator("#trigger label > span").all_inner_texts()]
    assert told == [["day", "required"], ["hour"], ["Default:", "none"]]


def test_a_trigger_on_a_suspended_schedule_says_so_before_and_after(page, gateway):
    deployed = gateway.deploy(workflow("<fs/>"), schedule={"at": "2099-01-01T00:00Z"}).json()
    page.goto(f"/apps/{deployed['name']}")
    gateway.post(f"/runs/{deployed['schedule_id']}/suspend")
    shows(page.locator("#trigger"), "Its schedule is suspended")
    press(page, "Trigger")
    run_id = run_shown(page)
    shows(page.locator(".notice"), "its schedule is suspended")
    assert page.locator(".notice code").inner_text() == f"rayflow resume {deployed['schedule_id']}"
    assert page.get_by_role("button", name="Resume").count() == 0  # It is not the run that is suspended.
    for path in (f"/runs/{run_id}", "/runs", "/", "/schedules", f"/schedules/{deployed['name']}"):
        page.goto(path)
        assert "`rayflow" not in page.locator("main").inner_html(), path
    press(page, "Resume")
    page.goto(f"/runs/{run_id}")
    status(page, "SUCCEEDED")


def test_a_wrong_filter_gets_a_message_beside_its_field(page, gateway, store):
    run_id = history.ended_fan_out(store, 10)
    app = gateway.deployed(workflow("<fs/>"), unique("app"), schedule={"at": "2099-01-01T00:00Z"})
    for path, field, typed, cause in [
        (f"/runs/{run_id}/subtasks", "label", "order", "="),
        ("/runs", "param", "day", "NAME=VALUE"),
        (f"/schedules/{app}", "from", "yesterday", "is not a time"),
    ]:
        page.goto(path)
        (box := page.locator(f".filters [name={field}]")).fill(typed)
        box.press("Enter")
        shows(page.locator(f"label:has([name={field}]) .fault"), cause)
        assert box.input_value() == typed
    for path, field, cause in [
        (f"/runs/{run_id}/subtasks?status=FAILD", "status", "FAILED"),
        ("/runs?status=FAILD", "status", "did you mean 'FAILED'"),
        ("/runs?since=yesterday", "since", "is not a time"),
        ("/runs?since=2024-02-01&until=2024-01-01", "until", "not after the start"),
        ("/runs?ended=lately", "ended", "lately"),
        (f"/schedules/{app}?status=FAILD", "status", "did you mean 'FAILED'"),
        (f"/schedules/{app}?from=2024-02-01&to=2024-01-01", "to", "before the start"),
    ]:
        assert page.goto(path).status == 400
        assert cause in page.locator(f"label:has([name={field}]) .fault").inner_text(), path
