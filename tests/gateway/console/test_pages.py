"""What the pages say, and the forms behind their buttons."""

import time
from datetime import UTC, datetime, timedelta

import pytest

from rayflow.model.units import format_time
from rayflow.store.storage import log_key
from tests.support import history
from tests.support.console import words
from tests.support.coordinators import coordinator_xml, dataset_xml, event_xml
from tests.support.gateway import unique, workflow
from tests.support.runs import sh
from tests.support.waiting import until


def listed(page):
    return [each.removeprefix("run-") for each in page.xpath("//tbody/tr/@id")]


def test_the_run_list_filters_and_its_pages_hold_still(admin, store):
    spec = history.spec_of(history.chain(name := unique("100%_Sure"), 1))
    with store.database.write() as connection:
        ids = [history.ended_run(connection, spec, error="no" * (at == 3), ago=9000 - at) for at in range(53)]
    first = admin.page("/runs", search=name.lower())
    with store.database.write() as connection:
        latest = history.ended_run(connection, spec)
    assert listed(first) + listed(admin.page(first.xpath("//a[@rel='next']/@href")[0])) == ids[::-1]
    assert listed(admin.page("/runs", name=name, status="failed,killed")) == [ids[3]]
    an_hour_ago = format_time(datetime.now(UTC) - timedelta(hours=1))
    assert listed(admin.page("/runs", name=name, since=an_hour_ago)) == [latest]
    assert listed(admin.page("/runs", search=ids[0][:12])) == [ids[0]]
    assert "No run fits" in admin.text("/runs", search=name.replace("Sure", "%"))
    assert admin.http.get(f"/runs/{latest[:7]}").headers["location"] == f"/runs/{latest}"


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/runs/1/subtasks/x", 400, "subtask"),
        ("/runs/nothing", 404, "there is no run"),
        ("/schedules/nothing", 404, "nothing"),
        ("/apps/nothing", 404, "there is no app"),
        ("/static/pages.py", 404, "there is no file"),
    ],
)
def test_a_bad_address_gets_a_page_that_names_the_cause(admin, path, status, cause):
    assert cause in admin.text(path, "message", status)


def test_a_wrong_value_that_has_no_field_gets_a_message_on_its_list(admin, gateway, store):
    run = f"/runs/{history.ended_fan_out(store, 10)}"
    schedule = f"/schedules/{gateway.deployed(workflow('<fs/>'), schedule={'at': '2099-01-01T00:00Z'})}"
    lists = ("/apps", "/schedules", schedule, f"{run}/subtasks", f"{run}/reports")
    for path, cause in [
        *((f"{each}?offset=-1", "offset takes a whole number") for each in lists),
        ("/runs?before=99999999999999999999", "before takes a whole number"),
        (f"{schedule}?slot=x", "slot takes a whole number"),
        (f"{schedule}?slot=1&status=FAILED", "no other filter"),
        (f"{run}/subtasks?round=last", "round takes a whole number"),
        (f"{run}/subtasks?round=7", "has no round 7"),
        (f"{run}/subtasks?cause=x", "a cause is named by"),
        (f"{run}/subtasks?action=scam", "did you mean 'scan'"),
    ]:
        page = admin.page(path, 400)
        assert cause in page.xpath("string(//*[@class='fault'])"), path
        # Sending the filter again must not bring the fault back.
        assert not any(page.xpath("//form[@class='filters']/input[@type='hidden']/@value")), path


def test_an_uploaded_app_shows_no_folder_that_its_runs_lack(admin, gateway):
    app = gateway.deployed(workflow("<fs/>", "day"), params={"day": "monday"})
    shown = admin.text(f"/apps/{app}", "parameters")
    assert "day monday" in shown and "application.path" not in shown


def test_an_alert_that_was_not_delivered_says_why(admin, gateway):
    timing = {"at": "2024-01-05T00:00Z", "alert": ["ops@example.org"]}
    app = gateway.deployed(workflow(sh("false")), schedule=timing)
    alerts = f"/api/v1/runs/{gateway.http.get(f'/api/v1/schedules/{app}').json()['id']}/alerts"
    [error] = until(lambda: [each["error"] for each in gateway.http.get(alerts).json() if each["error"]])
    assert error[:30] in admin.text(f"/schedules/{app}", "alerts")


def test_a_command_in_an_error_is_code_and_a_users_backticks_stay(admin, store):
    error = "no column `<b>total</b>`; see `rayflow logs <i>`"
    with store.database.write() as connection:
        run_id = history.ended_run(connection, history.spec_of(history.chain("quoting", 1)), error=error)
    [notice] = admin.page(f"/runs/{run_id}").xpath("//*[contains(@class, 'notice')]/pre")
    assert notice.text == "no column `<b>total</b>`; see "
    assert [(each.tag, each.text) for each in notice] == [("code", "rayflow logs <i>")]


def test_a_browser_is_never_left_with_json(admin, store):
    with store.database.write() as connection:
        run_id = history.ended_run(connection, history.spec_of(history.chain("bookmarked", 1)))
    for path in ("/oozie", "/oozie/"):
        assert admin.http.get(path).headers["location"] == "/"
        assert run_id in admin.text(path, job=f"{run_id}@step-0")
    page, api = (admin.http.get(path, headers={"Accept": "text/html"}) for path in ("/run/7", "/api/v1/run"))
    assert (page.status_code, "content-security-policy" in page.headers) == (404, True)
    assert "there is no page" in page.text and api.json()["error"]["code"] == "not_found"


def test_an_action_shows_its_attempts_data_and_resolved_configuration(gateway, admin, tmp_path):
    script = '[ -e "$1" ] || { touch "$1"; exit 3; }; echo rows=42'
    body = sh(script, "${marker}", "${db_password}", "--api-key", "in-the-body", capture=True)
    app = gateway.deployed(workflow(body, attributes='retry-max="1" retry-interval="0"'))
    form = {"param.marker": tmp_path / "tried", "others": "db_password=hunter2-secret\r\n", "once": "1"}
    path, again = (admin.send(f"/apps/{app}/runs", **form).headers["location"] for _ in range(2))
    assert path == again
    assert gateway.ended(path.rpartition("/")[2])["status"] == "SUCCEEDED"
    page = admin.page(f"{path}/actions/a")
    first, second = map(words, page.xpath("//*[@id='attempts']//td[last()]"))
    assert "3" in first and second == "OK"
    assert words(page.get_element_by_id("data")) == "Captured data rows 42"
    settings = words(page.get_element_by_id("configuration"))
    assert f"argument {tmp_path / 'tried'} argument *** argument --api-key argument ***" in settings
    assert "Configuration Resolved exec sh" in settings
    assert "has no action 'b'" in admin.text(f"{path}/actions/b", "message", 404)
    assert f"{app}, version 1" in admin.text(path)
    until(lambda: "No group" in admin.text("/", "cluster"))


def test_a_python_step_shows_its_settings_and_never_its_pickled_arguments(gateway, admin):
    flow = """
        import rayflow as rf

        @rf.step(retries=2, retry_delay="5s")
        def log_in(password):
            return True

        @rf.workflow
        def flow(password: str):
            return rf.switch(log_in(password), {True: lambda: 1, False: lambda: 0})
    """
    run_id = gateway.trigger(gateway.deployed({"f.py": flow}, target="f.py:flow"), password="hunter2-secret")
    assert gateway.ended(run_id)["result"] == 1
    settings = admin.text(f"/runs/{run_id}/actions/log_in", "configuration")
    assert settings == "Configuration Resolved source f.py:flow retries 2, after 5s CPUs 1"
    assert "switch OK" in admin.text(f"/runs/{run_id}/actions/switch")


def test_a_long_log_opens_at_its_end_and_all_of_it_can_be_had(admin, store):
    with store.database.write() as connection:
        run_id = history.ended_run(connection, history.spec_of(history.chain("long", 1)))
    log = "".join(f"line {number} é\n" for number in range(200_000))
    store.storage.append(log_key(run_id, "step-0"), log.encode())
    shown = admin.page(f"/runs/{run_id}/actions/step-0").get_element_by_id("log").text.lstrip("\n")
    assert shown.startswith("line ") and log.endswith(shown) and len(shown) < 70_000
    assert admin.http.get(f"/runs/{run_id}/logs/step-0").text == log


def test_a_run_is_suspended_resumed_and_killed(gateway, admin):
    run_id = gateway.trigger(gateway.deployed(workflow(sh("sleep 600"))))
    until(lambda: "RUNNING" in admin.text(f"/runs/{run_id}", "timeline"))
    assert admin.page("/").get_element_by_id(f"run-{run_id}") is not None
    for verb, status in [("suspend", "SUSPENDED"), ("resume", "RUNNING"), ("kill", "KILLED")]:
        [form] = admin.page(f"/runs/{run_id}").xpath(f"//form[@action='/runs/{run_id}/{verb}']")
        assert admin.send(form.action).status_code == 303
        until(lambda status=status: admin.text(f"/runs/{run_id}", "status") == status)
    assert "kill by admin" in admin.text(f"/runs/{run_id}", "history")
    answer = admin.send(f"/runs/{run_id}/suspend")
    assert (answer.status_code, "it has ended KILLED" in answer.text) == (409, True)


def test_a_waiting_slot_shows_its_missing_path_and_is_late(gateway, admin, tmp_path):
    hour = datetime.fromtimestamp(time.time() // 3600 * 3600 - 3600, UTC)
    body = (
        f"<datasets>{dataset_xml('d', f'file://{tmp_path}/${{HOUR}}')}</datasets>"
        f"<input-events>{event_xml('in', 'd', '${coord:current(0)}')}</input-events>"
    )
    xml = coordinator_xml(body, start=format_time(hour), end="2099-01-01T00:00Z", app_path="wf")
    files = {"coordinator.xml": xml, "wf/workflow.xml": workflow("<fs/>")["workflow.xml"]}
    app, missing = gateway.deployed(files), f"file://{tmp_path}/{hour:%H}/_SUCCESS"
    gateway.deployed(files, app)
    until(lambda: admin.page(f"/schedules/{app}").xpath("//*[@id='missing']"))
    page = admin.page(f"/schedules/{app}")
    assert f"{hour:%Y-%m-%d %H:%M} {missing}" in words(page.get_element_by_id("missing"))
    assert page.xpath("//*[@id='grid']//td/a/@title")[0] == f"{hour:%Y-%m-%d %H:%M} WAITING"
    assert f"{hour + timedelta(hours=3):%Y-%m-%d %H:%M}" in words(page.get_element_by_id("next"))
    assert "2 serving" in words(page.get_element_by_id("versions"))
    assert app in admin.text("/schedules", search=app) and app in admin.text("/apps", search=app)
    assert missing in admin.text("/", "late")

    gateway.http.delete(f"/api/v1/apps/{app}").raise_for_status()
    [job_id] = admin.page("/schedules", search=app).xpath("//tbody/tr/@id")
    assert "Versions" not in admin.text(f"/schedules/{job_id.removeprefix('job-')}")
    admin.send(f"/runs/{job_id.removeprefix('job-')}/kill")


def test_one_failed_slot_is_rerun_and_then_the_rest(gateway, admin, tmp_path):
    app = gateway.deployed(workflow(sh('[ -e "$1" ]', tmp_path / "fixed")), schedule={"cron": "0 0 1 1 *"})
    path = f"/schedules/{app}"

    def statuses():
        return [title.split()[-1] for title in admin.page(path).xpath("//*[@id='grid']//td/a/@title")]

    assert admin.send(f"{path}/backfill", **{"from": "2020-01-01", "to": "2021-01-01"}).status_code == 303
    until(lambda: statuses() == ["KILLED", "KILLED"])
    (tmp_path / "fixed").touch()
    admin.send(admin.page(path).xpath("//*[@id='slot-2']//form/@action")[0])
    until(lambda: statuses() == ["KILLED", "SUCCEEDED"])
    admin.send(admin.page(path).xpath("//*[@id='rerun']/form/@action")[0])
    until(lambda: statuses() == ["SUCCEEDED", "SUCCEEDED"])
    assert not admin.page(path).xpath("//*[@id='rerun']")


def test_a_graph_of_a_hundred_nodes_is_drawn_with_a_link_for_each_action(admin, store):
    with store.database.write() as connection:
        run_id = history.ended_run(connection, history.spec_of(history.fork("wide", 96)), error="locked")
    page = admin.page(f"/runs/{run_id}")
    assert page.xpath("//*[@id='graph']//a/@href") == [f"/runs/{run_id}/actions/table-{n}" for n in range(96)]
    assert "table-95 shell · ERROR" in words(page.get_element_by_id("graph"))
