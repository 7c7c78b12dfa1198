from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.gateway import error_of, workflow
from tests.support.runs import lines_of, sh
from tests.support.waiting import until

WRITE = 'printf "%s\\n" "$2" >> "$1"'
COORDINATOR = """
    <coordinator-app xmlns="uri:oozie:coordinator:0.5" name="c" frequency="60" timezone="UTC"
        start="2099-01-01T00:00Z" end="2099-02-01T00:00Z">
      <parameters><property><name>word</name><value>none</value></property></parameters>
      <action><workflow><app-path>flow</app-path></workflow></action>
    </coordinator-app>"""


def post(client, app, key=None, **params):
    return client.post(
        f"/api/v1/apps/{app}/runs", json={"params": params}, headers=key and {"Idempotency-Key": key}
    )


def test_a_trigger_answers_with_the_run_and_its_values_are_never_expanded(gateway, tmp_path):
    out = tmp_path / "out"
    app = gateway.deployed(
        workflow(sh(WRITE, out, "${line}"), "word"), params={"line": "<${word}>", "db.password": "hunter2"}
    )
    texts = ["${db.password}", "${wf:id()} & $(id) é", "${db.password}"]
    # The first reads the app, and the others take what that has left.
    for value in [*texts, True, None, [1, "a"]]:
        answer = post(gateway.http, app, word=value)
        assert answer.status_code == 201 and "hunter2" not in answer.text
        assert answer.json().keys() == gateway.http.get(answer.headers["location"]).json().keys()
        assert gateway.ended(answer.json()["id"])["status"] == "SUCCEEDED"
    assert lines_of(out) == [f"<{text}>" for text in [*texts, "true", "None", '[1, "a"]']]


def test_a_value_that_shapes_the_graph_is_read_anew_each_time(gateway):
    attributes = """retry-max="${mode eq 'twice' ? 1 : 0}" retry-interval="0" """
    app = gateway.deployed(workflow(sh("exit 1"), "mode", attributes=attributes))
    run_ids = [gateway.trigger(app, mode=mode) for mode in ("once", "twice", "once")]
    assert [gateway.ended(each)["actions"][0]["attempts"] for each in run_ids] == [1, 2, 1]


def test_one_key_starts_one_run_however_many_race_for_it(gateway, tmp_path):
    app, other = (gateway.deployed(workflow(sh(WRITE, tmp_path / name, "x"))) for name in ("one", "other"))
    with ThreadPoolExecutor(12) as pool:
        answers = list(pool.map(lambda n: post(gateway.http, app, f"key-{n % 2}"), range(24)))
    assert sorted(answer.status_code for answer in answers) == [200] * 22 + [201] * 2
    [first], [second] = ({answer.json()["id"] for answer in answers[n::2]} for n in (0, 1))
    assert gateway.ended(first)["status"] == gateway.ended(second)["status"] == "SUCCEEDED"
    assert lines_of(tmp_path / "one") == ["x", "x"]
    assert post(gateway.http, app, "key-0").json()["status"] == "SUCCEEDED"
    assert post(gateway.http, other, "key-0").status_code == 201


def test_triggers_keep_to_the_apps_limit(gateway, tmp_path):
    out = tmp_path / "out"
    script = 'echo begin >> "$1"; sleep 0.1; echo end >> "$1"'
    app = gateway.deployed(workflow(sh(script, out)), schedule={"concurrency": 1})
    for run_id in [gateway.trigger(app) for _ in range(3)]:
        gateway.ended(run_id)
    assert lines_of(out) == ["begin", "end"] * 3


def test_runs_are_paged_and_filtered(gateway):
    app = gateway.deployed(workflow("<fs/>"))
    run_ids = [gateway.trigger(app) for _ in range(5)]
    query = {"name": app, "status": "SUCCEEDED"}
    until(lambda: len(gateway.http.get("/api/v1/runs", params=query).json()) == 5)
    pages = [gateway.http.get("/api/v1/runs", params={**query, "limit": 2})]
    while "next" in pages[-1].links:
        pages.append(gateway.http.get(pages[-1].url.join(pages[-1].links["next"]["url"])))
    assert [run["id"] for page in pages for run in page.json()] == run_ids[::-1]
    assert len(pages) == 3


def test_a_trigger_only_token_sets_only_what_is_declared_and_adds_no_words(gateway, tmp_path):
    body = sh('echo ${day} "$2" >> "$1"', tmp_path / "out", "${note}").replace(
        ">sh</exec>", ">${shell}</exec>"
    )
    app = gateway.deployed(workflow(body.replace("${shell}", "sh"), "day", "note"), params={"hidden": "1"})
    with gateway.client(gateway.new_token("trigger", app)) as client:
        for _ in range(2):
            gateway.ended(
                post(client, app, day="2026-01-05", note="any; text").raise_for_status().json()["id"]
            )
            assert "add words" in error_of(post(client, app, day="1; echo more", note=""), 403)
            for name in ("hidden", "oozie.wf.application.path", "rayflow.timeout", "user.name"):
                assert "declares (day, note)" in error_of(post(client, app, **{name: "1"}), 403)
            at = {"params": {"day": "1", "note": ""}, "nominal_time": "2020-01-01"}
            assert "nominal time" in error_of(client.post(f"/api/v1/apps/{app}/runs", json=at), 403)
        assert lines_of(tmp_path / "out") == ["2026-01-05 any; text"] * 2

        gateway.deployed(workflow(body, "day", "note"), app, params={"shell": "/bin/${day}"})
        assert "chooses what runs" in error_of(post(client, app, day="sh", note=""), 403)
        gateway.deployed(workflow("<fs/>", "n", attributes='retry-max="${n}"'), app, params={"n": "1"})
        assert "own settings" in error_of(post(client, app, n="9"), 403)


def test_a_rerun_judges_a_trigger_only_tokens_values_again(gateway):
    app = gateway.deployed(workflow(sh("true", "${note}"), "note"))
    with gateway.client(gateway.new_token("trigger", app)) as client:
        run_id = gateway.ended(post(client, app, note="two words").json()["id"])["id"]
    gateway.deployed(workflow(sh("echo ${note}"), "note"), app)
    assert "add words" in error_of(gateway.http.post(f"/api/v1/runs/{run_id}/rerun"), 403)


@pytest.mark.parametrize("as_admin", [True, False])
def test_a_coordinators_workflow_is_triggered_without_its_data(gateway, tmp_path, as_admin):
    flow = workflow(sh('echo ${word} > "$1"', tmp_path / "out"))["workflow.xml"]
    app = gateway.deployed({"c/coordinator.xml": COORDINATOR, "c/flow/workflow.xml": flow})
    with gateway.client(gateway.token if as_admin else gateway.new_token("trigger", app)) as client:
        run = gateway.ended(post(client, app, word="given").raise_for_status().json()["id"])
        assert run["parent_id"] == gateway.http.get(f"/api/v1/apps/{app}").json()["schedule_id"]
        assert lines_of(tmp_path / "out") == ["given"]
        assert post(client, app, word="two words").status_code == (201 if as_admin else 403)


def test_a_rerun_of_a_slots_run_takes_the_coordinator_that_is_deployed_now(gateway):
    once = COORDINATOR.replace("2099-01-01T00", "2020-01-01T00").replace("2099-02-01T00", "2020-01-01T01")

    def deploy(script, name=None):
        files = {"coordinator.xml": once, "flow/workflow.xml": workflow(sh(script))["workflow.xml"]}
        return gateway.deploy(files, name).json()

    app = deploy("exit 1")
    [slot] = gateway.ended(app["schedule_id"])["actions"]
    assert slot["status"] == "KILLED"
    deploy("exit 0", app["name"])
    gateway.http.post(f"/api/v1/runs/{slot['run_id']}/rerun", json={"failed": True}).raise_for_status()
    assert gateway.ended(slot["run_id"])["status"] == "SUCCEEDED"
