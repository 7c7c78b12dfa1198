"""The API as curl sees it."""

import re
from email.utils import parsedate_to_datetime

import pytest
from lxml import etree

from tests.support.gateway import LAKE, workflow
from tests.support.oozie_jobs import configuration
from tests.support.runs import action, sh, write_app
from tests.support.waiting import until


class Api:
    def __init__(self, http):
        self.http = http

    def ask(self, method, path, properties=None, **params):
        body = configuration(properties) if isinstance(properties, dict) else properties
        return self.http.request(method, f"/oozie/v2/{path}", params=params, content=body)

    def ok(self, *args, **params):
        answer = self.ask(*args, **params)
        assert answer.is_success, answer.text
        return answer.json() if "json" in answer.headers.get("content-type", "") else answer.text

    def submit(self, properties, **params):
        return self.ok("POST", "jobs", properties, **params)["id"]

    def get(self, job, **params):
        return self.ok("GET", f"job/{job}", **params)

    def put(self, job, action, properties=None, **params):
        return self.ok("PUT", f"job/{job}", properties, action=action, **params)

    def reaches(self, job, status):
        until(lambda: self.ask("GET", f"job/{job}", show="status").json().get("status") == status)
        return self.get(job)


@pytest.fixture
def api(gateway):
    return Api(gateway.http)


def refusal(answer, status=400):
    assert answer.status_code == status, answer.text
    assert answer.headers["oozie-error-message"].startswith(f"{answer.headers['oozie-error-code']}: ")
    return answer.headers["oozie-error-message"]


def test_tokens_are_needed_and_roles_hold(gateway, api, app):
    job = api.submit(app.properties())
    with gateway.client() as stranger:
        assert refusal(stranger.get("/oozie/versions"), 401).startswith("E0501")
        assert stranger.get("/oozie/versions", auth=("anyone", gateway.token)).json() == [1, 2]
    with gateway.client(gateway.new_token("read")) as http:
        reader = Api(http)
        assert http.get(f"/oozie/v1/job/{job}").json()["status"] == "PREP"
        refusal(reader.ask("POST", "jobs", app.properties(), action="dryrun"), 403)
        refusal(reader.ask("PUT", f"job/{job}", action="kill"), 403)
        refusal(reader.ask("PUT", "jobs", action="kill", filter=f"id={job}"), 403)
        refusal(reader.ask("POST", "validate", file=f"{app.uri}/workflow.xml"), 403)
    with gateway.client(gateway.new_token("trigger", gateway.deployed(workflow(sh("true"))))) as http:
        refusal(Api(http).ask("GET", "jobs"), 403)
        refusal(Api(http).ask("GET", f"job/{job}"), 403)
    (entry,) = gateway.http.get("/api/v1/audit", params={"subject": job}).json()
    assert entry["user"] != "etl" == api.get(job)["user"]


def test_each_refusal_has_oozies_code_and_names_its_cause(api, app):
    job, path = api.submit(app.properties()), "oozie.wf.application.path"
    (app.folder / "loop").symlink_to("loop")
    for method, url, properties, params, expected in [
        ("GET", "job/nothing-W", None, {}, "E0604: there is no job 'nothing-W'"),
        ("GET", f"job/{job}@frist", None, {}, "E0605: .* 'frist'"),
        ("GET", f"job/{job}", None, {"show": "jmstopic"}, "E0303: rayflow offers show=info, "),
        ("GET", f"job/{job}", None, {"show": "graph", "format": "png"}, "E0301: .* only as svg"),
        ("GET", f"job/{job}", None, {"len": "many"}, "E0304: len is a whole number"),
        ("GET", f"job/{job}", None, {"timezone": "Mars"}, "E0307: 'Mars' is not a time zone"),
        ("GET", "admin/os-env", None, {}, "E0301: rayflow does not offer GET /oozie/v2/admin/os-env"),
        ("GET", "jobs", None, {"filter": "staus=PREP"}, "E0420: .* did you mean 'status'"),
        ("GET", "jobs", None, {"filter": "status=ASLEEP"}, "E0420: .* not 'ASLEEP'"),
        ("GET", "jobs", None, {"jobtype": "pig"}, "E0303: jobtype is"),
        ("GET", "jobs", None, {"status": "PREP"}, "E0302: the parameter 'status' has no effect here"),
        ("GET", "jobs", None, {"filter": ["name=a", "name=b"]}, "E0302: .* filter is given more than once"),
        ("GET", "jobs", None, {"filter": "endcreatedtime=-1d;endcreatedtime=-2d"}, "E0420: .* only once"),
        ("GET", f"job/{job}", None, {"filter": "status=OK"}, "E0302: the parameter 'filter'"),
        ("GET", f"job/{job}", None, {"show": "log", "scope": "1"}, "E0302: the parameter 'scope'"),
        ("GET", f"job/{job}", None, {"show": "graph", "show-kill": "no"}, "E0301: .* without its kill"),
        ("GET", "admin/status", None, {"systemmode": "SAFEMODE"}, "E0302: .* this takes none"),
        ("PUT", f"job/{job}", None, {"action": "kill", "dryrun": "true"}, "E0302: the parameter 'dryrun'"),
        ("PUT", f"job/{job}", None, {"action": "kill", "scpoe": "1"}, "E0302: .* did you mean 'scope'"),
        ("PUT", f"job/{job}", None, {"action": "kill", "timezone": "Mars"}, "E0307: 'Mars' is not a time"),
        ("PUT", f"job/{job}", None, {"action": "rerun", "failed": "true"}, "E0302: the parameter 'failed'"),
        ("PUT", "jobs", None, {"action": "kill", "filter": f"id={job}", "bulk": "x"}, "E0302: .* 'bulk'"),
        ("POST", "jobs", app.properties(), {"dryrun": "true"}, "E0302: the parameter 'dryrun'"),
        ("POST", "jobs", app.properties(), {"mount": "lake"}, "E0307: the mount 'lake' is not FROM=TO"),
        ("PUT", f"job/{job}", None, {}, "E0305: the parameter action is missing"),
        ("PUT", f"job/{job}", None, {"action": "rerun"}, "E0805: .* only a run that has ended"),
        ("PUT", f"job/{job}", None, {"action": "change"}, "E0303: change is for a coordinator or a bundle"),
        ("PUT", f"job/{job}@first", None, {"action": "kill"}, "E0303: name the job"),
        ("PUT", "jobs", None, {"action": "kill", "filter": ";"}, "E0305: the filter is empty"),
        ("PUT", "jobs", None, {"action": "kill", "filter": ";\t;sortby=createdtime"}, "E0305: the filter is"),
        ("POST", "jobs", "a=b", {}, "E0700: the configuration:1: malformed XML"),
        ("POST", "jobs", {"a": "b"}, {}, f"E0302: the configuration must set one of {path}"),
        ("POST", "jobs", app.properties("coord", **{path: app.uri}), {}, "E0302: .* only one of"),
        ("POST", "jobs", {path: f"{LAKE}/absent"}, {}, "E0504: there is no workflow at .* --mount"),
        ("POST", "jobs", {path: f"{app.uri}/loop"}, {}, "E0507: .* cannot be read: .*Too many levels"),
        ("POST", "jobs", {path: f"{LAKE}/../x"}, {}, "E0504: .* climbs out"),
        ("POST", "jobs", {path: f"{app.uri}/bundle.xml"}, {}, "E0307: .* should be a workflow"),
        ("POST", "jobs", app.properties(), {"upload": "../x"}, "E0303: '../x' is not the name of an upload"),
        ("POST", "jobs", app.properties(), {"jobtype": "hive"}, "E0301: .* lone 'hive' job"),
    ]:
        assert re.match(expected, message := refusal(api.ask(method, url, properties, **params))), message
    (app.folder / "loop").unlink()
    assert api.get(job, **{"user.name": "hue", "doAs": "ann", "order": ""})["status"] == "PREP"
    assert "limit of 1 MB" in refusal(api.ask("POST", "jobs", {"a": "b" * 2**20}), 413)
    assert "only v1 and v2" in refusal(api.http.get("/oozie/v0/jobs"))


def test_a_running_job_has_its_actions_cred_and_the_time_of_its_last_change(api, app):
    app.edit("workflow.xml", '<action name="work"', '<action cred="hcat" name="work"')
    app.edit(
        "workflow.xml", "<start ", '<credentials><credential name="hcat" type="hcat"/></credentials><start '
    )
    app.edit("workflow.xml", "echo rows=7", "sleep 1")  # Oozie's times are whole seconds.
    app.set("hold")
    job = api.submit(app.properties(), action="start")
    until(lambda: "work one" in app.ran)
    info = api.get(job)
    app.set("hold", False)
    assert [each["cred"] for each in info["actions"][-2:]] == [None, "hcat"]
    assert parsedate_to_datetime(info["lastModTime"]) > parsedate_to_datetime(info["startTime"])


def test_a_command_that_has_nothing_to_do_succeeds_and_changes_nothing(api, app):
    held, done = api.submit(app.properties()), api.submit(app.properties(), action="start")
    api.put(killed := api.submit(app.properties("coord")), "kill")
    for job, status, verbs in [
        (held, "PREP", ["suspend", "resume"]),
        (done, "SUCCEEDED", ["kill", "suspend", "resume"]),
        (killed, "KILLED", ["kill", "suspend", "resume"]),
    ]:
        api.reaches(job, status)
        for verb in verbs:
            api.put(job, verb)
            assert api.get(job, show="status") == {"status": status}


def test_a_users_text_stays_one_header(api):
    answer = api.ask(
        "POST", "jobs", {"oozie.wf.application.path": f"{LAKE}/a\nSet-Cookie: b=日本" + "/x" * 1500}
    )
    assert "Set-Cookie: b=\\u65e5\\u672c" in (message := refusal(answer))
    assert "set-cookie" not in answer.headers and len(message) <= 2000
    assert "日本" in answer.json()["error"]["message"]


def test_a_dry_run_and_a_validation_start_nothing(api, app):
    assert api.submit(app.properties(), action="dryrun") == "OK"
    definition, *slots = api.submit(app.properties("coord"), action="dryrun").split("action for new instance")
    assert definition.startswith("<coordinator-app")
    assert [etree.fromstring(slot).findtext(".//value") for slot in slots] == [
        f"at {app.time(number)}" for number in (1, 2, 3)
    ]
    assert api.submit(app.properties("bundle"), action="dryrun").startswith("<bundle-app")
    valid = {"validate": "Valid workflow-app"}
    assert (
        api.ok("POST", "validate", (app.folder / "coordinator.xml").read_bytes(), file="/my/c.xml") == valid
    )
    assert api.ok("POST", "validate", file=f"{app.uri}/workflow.xml") == valid

    app.edit("workflow.xml", '<ok to="work"/>', '<ok to="wrok"/>')
    broken = refusal(
        api.ask("POST", "validate", (app.folder / "workflow.xml").read_bytes(), file="/my/w.xml")
    )
    assert re.match(r"E0708: /my/w.xml:1: .*'wrok'", broken), broken
    assert f"E0708: {app.uri}/workflow.xml:1: " in refusal(api.ask("POST", "jobs", app.properties()))
    for kind in ("wf", "coord", "bundle"):
        assert api.ok("GET", "jobs", jobtype=kind, filter=f"name={app.name}")["total"] == 0


def test_lists_are_filtered_and_paged_newest_first(api, app):
    jobs = [api.submit(app.properties(), doAs=user) for user in ("ann", "bob", "bob")]
    api.put(jobs[1], "kill")

    def found(more, **params):
        answer = api.ok("GET", "jobs", filter=f"name={app.name};{more}", **params)
        return [jobs.index(job["id"]) for job in answer["workflows"]], answer["total"]

    assert found("") == ([2, 1, 0], 3)
    assert found("", offset=2, len=1) == ([1], 3)
    assert found("", offset=0, len=0) == ([2, 1, 0], 3)
    assert found("user=bob") == ([2, 1], 2)
    assert found("user=bob;Status=prep") == ([2], 1)
    assert found("status=KILLED;status=PREP") == ([2, 1, 0], 3)
    assert found("status=RUNNING") == found("text=%") == found("endcreatedtime=-1d") == ([], 0)
    assert found("text=an;startcreatedtime=-1h") == found(f"id={jobs[0]}") == ([0], 1)
    assert found("sortby=lastmodifiedtime") == ([1, 2, 0], 3)
    killed = api.ok("PUT", "jobs", action="kill", filter=f"name={app.name};user=bob")["workflows"]
    assert [(job["id"], job["status"]) for job in killed] == [(jobs[2], "KILLED")]

    created = api.get(jobs[0])["createdTime"]
    assert re.fullmatch(r"[A-Z][a-z]{2}, \d\d [A-Z][a-z]{2} \d{4} \d\d:\d\d:\d\d GMT", created)
    eastern = api.get(jobs[0], timezone="America/New_York")["createdTime"]
    assert eastern.endswith(("EST", "EDT")) and parsedate_to_datetime(eastern) == parsedate_to_datetime(
        created
    )


def test_a_run_shows_its_route_definition_log_and_graph_without_its_secrets(api, app):
    nodes = (
        '<decision name="if"><switch><case to="split">${1 lt 2}</case><default to="end"/></switch></decision>'
        '<fork name="split"><path start="a"/><path start="b"/></fork>'
        + action(
            "a",
            sh('echo "using $1," $(echo "$1" | wc -c)', "${db_password}", "--password=written-here"),
            ok="both",
        )
        + action("b", "<fs/>", ok="both")
        + '<join name="both" to="fail"/><!-- é -->'
    )
    original = (write_app(app.folder, nodes, start="if", name=app.name) / "workflow.xml").read_text()
    job = api.submit(app.properties(db_password="hunter2-long"), action="start")
    assert api.get(job, show="status")["status"] != "PREP"
    info = api.reaches(job, "KILLED")
    types = [each["type"] for each in info["actions"]]
    assert types[:3] + sorted(types[3:5]) + types[5:] == [
        *(":START:", "switch", ":FORK:", "fs", "shell", ":JOIN:", ":KILL:")
    ]
    for node in (info["actions"][0], info["actions"][1]):
        assert [node[key] for key in ("externalId", "trackerUri", "consoleUrl", "cred")] == [
            "-",
            "-",
            "-",
            None,
        ]
    assert [each["name"] for each in api.get(job, offset=2, len=2)["actions"]] == ["if", "split"]
    (app.folder / "workflow.xml").unlink()
    definition = api.ask("GET", f"job/{job}", show="definition")
    assert definition.text == original.replace("written-here", "***")
    assert definition.headers["content-security-policy"].startswith("sandbox")
    assert f"\nusing ***, 13\n==> {job} KILLED <==\n" in api.get(job, show="log")
    assert "<argument>***</argument>" in (body := api.get(f"{job}@a")["conf"])
    assert not re.search("hunter2|written-here", f"{info} {body}")
    graph = etree.fromstring(api.get(job, show="graph"))
    assert {"if", "a", "b"} <= {text.strip() for text in graph.itertext()}

    # What a client was shown, sent back: the secret stays, and so does the code that is gone from the lake.
    shown = etree.fromstring(info["conf"])
    shown.remove(shown.find("property[name='oozie.wf.application.path']"))
    shown.find("property[name='label']/value").text = "${user.name}-2"
    api.put(job, "rerun", etree.tostring(shown))
    assert "<value>etl-2</value>" in api.reaches(job, "KILLED")["conf"]
    assert api.get(job, show="log").count("using ***, 13") == 2
    api.put(job, "rerun", {"oozie.wf.rerun.skip.nodes": ":start:,if,split,a,b,both"})
    assert api.reaches(job, "KILLED")["run"] == 2
    assert api.get(job, show="log").count("using ***, 13") == 2


def test_a_rerun_keeps_what_succeeded_if_the_jobs_own_properties_said_so(api, app):
    app.set("fail")
    job = api.submit(properties := app.properties(**{"oozie.wf.rerun.failnodes": "true"}), action="start")
    for again in (properties, None):
        api.reaches(job, "KILLED")
        api.put(job, "rerun", again)
    api.reaches(job, "KILLED")
    assert app.ran == ["first", "work one", "work one", "work one"]


def test_a_coordinators_actions_are_listed_rerun_changed_and_updated(api, app):
    app.deliver(1)
    job = api.submit(app.properties("coord"))
    api.reaches(f"{job}@1", "SUCCEEDED")

    def numbers(**params):
        answer = api.get(job, **params)
        return [each["actionNumber"] for each in answer["actions"]], answer["total"]

    assert numbers() == numbers(offset=-1, len=-1) == ([1, 2, 3], 3)
    assert numbers(len=0) == ([], 3)
    assert numbers(order="desc", offset=2) == ([2, 1], 3)
    assert numbers(filter=f"status!=SUCCEEDED;nominaltime<{app.time(3)}") == ([2], 1)
    for more, total in (("frequency=1;unit=days", 1), ("frequency=1", 0)):
        assert api.ok("GET", "jobs", jobtype="coord", filter=f"name={app.name};{more}")["total"] == total
    log = api.get(job, show="log", type="action", scope="1-2")
    assert "==> 1/work <==" in log and f"\nworking on at {app.time(1)}" in log
    assert api.get(job, show="log", type="date", scope=app.time(2)) == ""

    (output := app.data / "out" / f"{app.day(1):%Y%m%d}").mkdir(parents=True)
    for flags, is_kept in (({"failed": "true"}, True), ({"nocleanup": "true"}, True), ({}, False)):
        (slot,) = api.put(job, "coord-rerun", type="date", scope=app.time(1), **flags)["actions"]
        assert slot["id"] == f"{job}@1" and output.exists() == is_kept
        api.reaches(f"{job}@1", "SUCCEEDED")
    assert len(api.get(f"{job}@1", show="allruns")["workflows"]) == 3

    app.edit("coordinator.xml", "<value>at ", "<value>now ")
    diff = api.put(job, "update", {"region": "north"}, dryrun="true")["update"]["diff"]
    assert re.search(r"^\+.*<value>now ", diff, re.MULTILINE) and "+    <value>north</value>" in diff
    assert "<value>at " in api.get(job, show="definition")
    assert api.put(job, "update", {"region": "north"})["update"]["diff"] == diff
    assert "<value>now " in api.get(job, show="definition")

    api.put(job, "change", value=f"concurrency=3;pausetime={app.time(9)}")
    info = api.get(job)
    assert (info["concurrency"], parsedate_to_datetime(info["pauseTime"])) == (3, app.day(9))
    refusal(api.ask("PUT", f"job/{job}", action="kill", type="action", scope=""))
    refusal(api.ask("PUT", f"job/{job}", action="kill", scope=""))
    assert refusal(api.ask("PUT", f"job/{job}", action="change", value="speed=2")).startswith("E1015")
    assert refusal(api.ask("PUT", f"job/{job}", action="ignore", type="action", scope="1")).startswith(
        "E1024"
    )
    rerun = {"action": "coord-rerun", "type": "action", "scope": "1"}
    assert refusal(api.ask("PUT", f"job/{job}", **rerun | {"scope": "x"})).startswith("E1018")
    assert "-failed keeps" in refusal(
        api.ask("PUT", f"job/{job}", {"oozie.wf.rerun.failnodes": "true"}, **rerun)
    )
    assert "keeps the job's mounts" in refusal(api.ask("PUT", f"job/{job}", mount="s3://b=/tmp", **rerun))
    assert api.put(job, "kill", type="action", scope="2")["actions"][0]["status"] == "KILLED"
    assert api.put(job, "ignore", type="action", scope="2")["actions"][0]["status"] == "IGNORED"
    assert api.get(job, show="status") == {"status": "RUNNING"}


def test_a_bundle_waits_for_its_start_and_is_rerun_by_coordinator_and_date(api, app):
    app.deliver(1)
    job = api.submit(app.properties("bundle"))
    info = api.get(job)
    (member,) = info["bundleCoordJobs"]
    assert (info["status"], member["coordJobName"], member["bundleId"]) == ("PREP", "daily", job)
    api.put(job, "start")
    first = api.reaches(slot := f"{member['coordJobId']}@1", "SUCCEEDED")["externalId"]
    assert "only a job in PREP" in refusal(api.ask("PUT", f"job/{job}", action="start"))
    assert "'type' has no effect" in refusal(
        api.ask("PUT", f"job/{job}", action="rerun", type="action", scope="1")
    )
    api.put(job, "bundle-rerun", **{"coord-scope": "daily", "date-scope": f"{app.time(1)}::{app.time(1)}"})
    assert api.reaches(slot, "SUCCEEDED")["externalId"] != first
    api.put(member["coordJobId"], "update")
    assert api.get(member["coordJobId"])["coordJobName"] == "daily"
    assert api.get(member["coordJobId"], show="definition").startswith("<coordinator-app")
    api.put(job, "kill")
    (listed,) = api.ok("GET", "jobs", jobtype="bundle", filter=f"name={app.name}")["bundlejobs"]
    assert (listed["bundleJobId"], listed["status"]) == (job, "KILLED")
    assert listed["timeUnit"] == "NONE" and listed["conf"].startswith("<configuration>")


def test_fields_have_the_values_that_oozies_beans_give(api, app):
    api.submit(app.properties(**{"oozie.job.acl": "ops", "oozie.wf.external.id": "ticket-7"}))
    (listed,) = api.ok("GET", "jobs", filter=f"name={app.name}")["workflows"]
    assert [listed[key] for key in ("group", "acl", "externalId", "conf")] == ["ops", "ops", "ticket-7", None]

    daily = api.submit(app.properties("coord"))
    until(lambda: api.get(daily)["total"] == 3)
    info = api.get(daily)
    assert {parsedate_to_datetime(info[key]) for key in ("lastAction", "nextMaterializedTime")} == {
        app.day(4)
    }

    # Oozie's client has no END_OF_WEEK among its units.
    app.edit("coordinator.xml", '"${coord:days(1)}" start', '"${coord:endOfWeeks(1)}" start')
    app.edit("coordinator.xml", app.time(4), app.time(30))
    info = api.get(api.submit(app.properties("coord")))
    assert (info["frequency"], info["timeUnit"]) == ("1", "WEEK")


def test_a_deployed_apps_run_is_a_job_too(gateway, api):
    job = gateway.trigger(gateway.deployed(workflow(sh('echo "$1"', "${word}"), "word")), word="${raw}\x01")
    assert etree.fromstring(api.reaches(job, "SUCCEEDED")["conf"]).findtext(
        "property[name='word']/value"
    ) == ("${raw}\ufffd")
    api.put(job, "rerun", {"raw": "expanded"})
    api.reaches(job, "SUCCEEDED")
    assert api.get(job, show="log").count("\n${raw}\n") == 2
