import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.console import Visitor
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
    assert lines_of(out) == [f"<{text}>" for text in [*texts, "true", "none", '[1, "a"]']]


def test_a_known_caller_is_held_to_the_same_rules_as_a_new_one(gateway, tmp_path):
    app = gateway.deployed(workflow(sh(WRITE, tmp_path / "out", "${word}"), "word"))
    gateway.ended(gateway.trigger(app, word="first"))
    path, body = f"/api/v1/apps/{app}/runs", b'{"params": {"word": "in pieces"}}'
    refused = {
        422: [{"content": body[:-1]}, {"json": {"parms": {}}}, {"content": body, "params": {"word": "x"}}],
        413: [{"content": iter([body, b" " * 2**20])}],
        400: [{"content": body, "headers": {"Idempotency-Key": "k" * 256}}],
        401: [{"content": body, "headers": {"Authorization": ""}}],
    }
    for status, requests in refused.items():
        for request in requests:
            answer = gateway.http.post(path, **request)
            assert (answer.status_code, list(answer.json())) == (status, ["error"])
    gateway.ended(gateway.http.post(path, content=iter([body[:9], body[9:]])).raise_for_status().json()["id"])
    assert lines_of(tmp_path / "out") == ["first", "in pieces"]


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


def test_a_key_that_comes_with_another_request_is_a_conflict(gateway):
    app = gateway.deployed(workflow("<fs/>", "day"))
    first = post(gateway.http, app, "k", day="1", n="2").json()["id"]
    assert post(gateway.http, app, "k", n="2", day="1", unset=None).json()["id"] == first
    for params in ({"day": "3", "n": "2"}, {"day": "1"}):  # The first of these takes the short way.
        assert first in error_of(post(gateway.http, app, "k", **params), 409)
    later = {"params": {"day": "1", "n": "2"}, "nominal_time": "2026-01-05"}
    url, key = f"/api/v1/apps/{app}/runs", {"Idempotency-Key": "k"}
    assert "nominal time" in error_of(gateway.http.post(url, json=later, headers=key), 409)
    assert "at least one" in gateway.cli("trigger", app, "--key", "", status=2).stderr
    assert [run["id"] for run in gateway.cli_json("runs", "--name", app)] == [first]

    code, key = {"snapshot": gateway.upload(workflow("<fs/>"))}, {"Idempotency-Key": app}
    bodies = [
        code,
        code,
        {**code, "params": {"day": "1"}},
        {"snapshot": gateway.upload(workflow(sh("true")))},
    ]
    answers = [gateway.http.post("/api/v1/runs", json={"code": each}, headers=key) for each in bodies]
    assert [answer.status_code for answer in answers] == [201, 200, 409, 409]


PYTHON = """
    import rayflow as rf

    class Job(rf.Processor):
        def process(self, ctx):
            return rf.ProcessResult(True)

    @rf.step
    def echo(value):
        return value

    @rf.workflow(schedule=rf.Cron("0 0 * * *", tz="America/New_York", start="2099-01-01"))
    def flow(db: str, day: str = "default"):
        return echo(day)
"""


@pytest.mark.parametrize(
    ("files", "target", "default"),
    [
        (workflow("<fs/>", "day"), ".", "none"),
        (
            {"coordinator.xml": COORDINATOR, "flow/workflow.xml": workflow("<fs/>", "day")["workflow.xml"]},
            ".",
            "none",
        ),
        ({"jobs.py": PYTHON}, "jobs.py:Job", None),
        ({"jobs.py": PYTHON}, "jobs.py:flow", "default"),
    ],
)
def test_a_null_leaves_the_deployed_value_or_the_default(gateway, files, target, default):
    app = gateway.deployed(files, target=target, params={"db": "prod"})
    given = gateway.ended(gateway.trigger(app, db="test", day="1"))["id"]
    rerun = f"/api/v1/runs/{given}/rerun"
    nulls = {"params": {"db": None, "day": None}}
    assert "null unsets" in error_of(gateway.http.post(rerun, json={**nulls, "same_code": True}), 400)
    gateway.http.post(rerun, json=nulls).raise_for_status()
    for run_id in (given, gateway.trigger(app, db=None, day=None), gateway.trigger(app, db=None, day=None)):
        params = gateway.run(run_id)["params"]
        assert (params["db"], params.get("day"), "day" in params) == ("prod", default, default is not None)


@pytest.mark.parametrize(
    ("files", "options", "midnight"),
    [
        (workflow("<fs/>"), {}, "2026-01-05T00:00Z"),
        (workflow("<fs/>"), {"schedule": {"at": "2099-01-01", "tz": "Asia/Tokyo"}}, "2026-01-04T15:00Z"),
        (
            {
                "coordinator.xml": COORDINATOR.replace('"UTC"', '"Europe/Berlin"'),
                "flow/workflow.xml": workflow("<fs/>")["workflow.xml"],
            },
            {},
            "2026-01-04T23:00Z",
        ),
        ({"jobs.py": PYTHON}, {"target": "jobs.py:flow", "params": {"db": "x"}}, "2026-01-05T05:00Z"),
    ],
)
def test_a_nominal_time_without_an_offset_is_on_the_schedules_clock(gateway, files, options, midnight):
    app, visitor = gateway.deployed(files, **options), Visitor(gateway, gateway.token)
    for given, meant in [("2026-01-05", midnight), ("2026-01-05T07:00+01:00", "2026-01-05T06:00Z")]:
        answer = gateway.http.post(f"/api/v1/apps/{app}/runs", json={"nominal_time": given})
        assert answer.json()["nominal_time"] == meant
    assert gateway.cli_json("trigger", app, "--nominal-time", "20260105")["nominal_time"] == midnight
    page = visitor.send(f"/apps/{app}/runs", nominal_time="2026-01-05T00:00").headers["location"]
    assert gateway.run(page.rpartition("/")[2])["nominal_time"] == midnight


def test_a_submitted_workflow_reads_a_date_on_its_own_schedules_clock(gateway, tmp_path):
    (file := tmp_path / "zoned.py").write_text(textwrap.dedent(PYTHON))
    traced_here = gateway.cli_json("submit", f"{file}:flow", "-Ddb=x", "--nominal-time", "2026-01-05")
    code = {"snapshot": gateway.upload({"jobs.py": PYTHON}), "target": "jobs.py:flow", "params": {"db": "x"}}
    traced_there = gateway.http.post("/api/v1/runs", json={"code": code, "nominal_time": "2026-01-05"}).json()
    assert traced_here["nominal_time"] == traced_there["nominal_time"] == "2026-01-05T05:00Z"
