"""The pages of actions, decisions and sub-workflows in the browser."""

import re

from tests.support.console import press, status
from tests.support.runs import action, sh

SECRET = "hunter2-secret-phrase"


def app_xml(start, *nodes):
    return (
        f'<workflow-app xmlns="uri:oozie:workflow:1.0" name="{start}"><start to="{start}"/>{"".join(nodes)}'
        '<kill name="fail"><message>it went wrong</message></kill><end name="end"/></workflow-app>'
    )


def test_a_decision_shows_its_route_and_a_failed_sub_workflow_its_child(page, gateway):
    decision = (
        '<decision name="how-much"><switch><case to="load">${rows gt 10}</case>'
        '<default to="end"/></switch></decision>'
    )
    call = action("load", "<sub-workflow><app-path>${wf:appPath()}/child</app-path></sub-workflow>")
    files = {
        "workflow.xml": app_xml("how-much", decision, call),
        "child/workflow.xml": app_xml("copy", action("copy", sh("echo the table is locked; exit 3"))),
    }
    run_id = gateway.trigger(gateway.deployed(files), rows=20)
    page.goto(f"/runs/{run_id}/actions/how-much")
    route = page.locator("#cases tr", has_text="went here")
    assert "${rows gt 10}" in route.inner_text()
    route.get_by_role("link", name="load").click()
    page.locator("#child-log", has_text="sh the table is locked").wait_for()
    page.locator("#child td", has_text="ERROR").wait_for()
    assert page.locator("#log").count() == 0
    child = gateway.ended(run_id)["actions"][0]["external_id"]
    page.locator("#child h2 a").click()
    page.wait_for_url(f"**/runs/{child}")
    page.goto(f"/runs/{run_id}/logs/load")
    assert re.match("==> load/copy <==\n.*\nthe table is locked", page.inner_text("body"))
    page.goto(f"/runs/{run_id}/actions/fail")
    assert "it went wrong" in page.locator("#kill-message").inner_text()


def test_part_of_a_line_is_shown_live_and_a_log_from_before_a_rerun_says_so(page, gateway, tmp_path):
    wait = 'until [ -e "$1/{}" ]; do sleep 0.05; done'.format
    steps = ['printf "30%% as %.6s" "$2"', wait("more"), r'printf "%s\r60%%" "${2#??????}"', wait("end")]
    script = "; ".join([*steps, "exit 1"])
    (tmp_path / "script").write_text(script)
    nodes = (
        action("check", sh('[ ! -e "$1/broken" ]', "${folder}"), ok="load"),
        action("load", sh('. "$1/script"', "${folder}", "${db_password}")),
    )
    app = gateway.deployed({"workflow.xml": app_xml("check", *nodes)})
    run_id = gateway.trigger(app, folder=str(tmp_path), db_password=SECRET)
    page.goto(f"/runs/{run_id}/actions/load")
    page.locator("#log", has_text="30% as").wait_for()
    assert page.locator("#log").text_content().endswith("\n30% as ")
    (tmp_path / "more").touch()
    page.locator("#log", has_text="30% as *** 60%").wait_for()
    assert page.locator("#log").text_content().endswith("***\n60%")
    for name in ("end", "broken"):
        (tmp_path / name).touch()
    gateway.ended(run_id)
    page.reload()
    assert page.locator("#earlier").count() == 0

    press(page, "Rerun failed")
    page.get_by_label("Everything").check()
    press(page, "Start the rerun")
    page.get_by_text("Reruns").wait_for()
    status(page, "KILLED")
    page.goto(f"/runs/{run_id}/actions/load")
    assert "from an earlier round. Since the rerun, this action was not run" in page.inner_text("#earlier")
    assert gateway.cli("logs", run_id, "load").stdout.startswith("==> load (from an earlier round) <==\n")
