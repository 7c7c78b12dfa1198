"""`import-oozie`, against replies shaped as Oozie's V1JobsServlet and CoordinatorJobBean write them."""

import json
import threading
from email.utils import format_datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest
import typer

from rayflow.cli.importing import import_oozie
from rayflow.cli.options import CommonOptions
from rayflow.queries.oozie.xml_documents import configuration
from tests.support.takeover import daily_xml, day

JOB = "0000007-210304050607089-oozie-oozi-C"
PROPERTIES = {
    "oozie.coord.application.path": "hdfs://nn/app",
    "oozie.bundle.application.path": "hdfs://nn/bundle",
    "user.name": "etl",
    "db_password": "hunter2hunter2",
    "to": "out",
}


class Oozie(BaseHTTPRequestHandler):
    """It answers only GET, and with two items to a page."""

    def do_GET(self):
        url, state = urlsplit(self.path), self.server
        query = dict(parse_qsl(url.query))
        first = int(query.get("offset", 1)) - 1
        job = {"coordJobId": JOB, "coordJobName": "daily load", "status": "RUNNING", "conf": None}
        if url.path == "/oozie/v2/jobs":
            assert "status=RUNNING" in query["filter"].split(";")
            body = json.dumps({"total": 1, "coordinatorjobs": [job][first:]})
        elif query["show"] == "definition":
            body = state.xml
        else:
            actions = [
                {
                    "actionNumber": int(n),
                    "nominalTime": format_datetime(day(n), usegmt=True),
                    "status": status,
                }
                for n, status in state.slots.items()
            ]
            job |= {"conf": configuration(PROPERTIES), "concurrency": 1, "pauseTime": None}
            job |= {"endTime": format_datetime(day(40), usegmt=True), "total": len(actions)}
            body = json.dumps({**job, "actions": actions[first : first + 2]})
        self.send_response(200 if self.headers["Cookie"] == "hadoop.auth=x" else 401)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def oozie(daily, rig, capsys):
    with HTTPServer(("127.0.0.1", 0), Oozie) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        server.xml = daily_xml("hdfs://nn/${to}/${YEAR}${MONTH}${DAY}")
        daily.define(server.xml)
        (headers := rig.folder / "headers").write_text("Cookie: hadoop.auth=x\n")

        def imported(**flags):
            common = CommonOptions(rig.settings.home, mount=[f"hdfs://={rig.lake}"])
            with pytest.raises(typer.Exit) as ended:
                import_oozie(f"http://127.0.0.1:{server.server_port}/oozie", common, headers=headers, **flags)
            shown = capsys.readouterr().out
            assert ended.value.exit_code == ("cannot be imported" in shown)
            assert "hunter2" not in shown
            return shown

        server.imported = imported
        yield server
        server.shutdown()


def test_it_previews_deploys_suspended_and_catches_up_at_the_cut_over(oozie, daily, rig):
    oozie.slots = {2: "FAILED", 4: "KILLED", 5: "RUNNING", 6: "WAITING"}
    shown = oozie.imported()
    assert "adopted 1 FAILED, 1 KILLED, 1 SKIPPED; to run 1" in shown
    assert "still running 1" in shown
    assert "has changed since" not in shown
    assert daily.client.apps() == []

    oozie.imported(deploy=True)
    job = daily.client.resolve_schedule("daily-load")
    assert (daily.ran(), rig.slots(job, "number")) == ([], [2, 3, 4])
    assert rig.describe(job)["schedule"]["end"].startswith(f"{day(40):%F}")

    oozie.slots |= {2: "SUCCEEDED", 5: "WAITING"}
    oozie.imported(deploy=True)
    daily.client.resume(job)
    assert daily.ran() == [5]
    assert rig.slots(job) == ["SUCCEEDED", "SKIPPED", "KILLED", "SUCCEEDED"]
    assert "runs here already" in oozie.imported(deploy=True)


def test_it_refuses_other_times_and_the_name_of_another_app(oozie, daily):
    oozie.slots = {1: "SUCCEEDED", 2.25: "SUCCEEDED"}
    assert "not one of its times" in oozie.imported(deploy=True)
    oozie.slots, oozie.xml = {1: "SUCCEEDED"}, daily_xml()
    assert "has changed since" in oozie.imported()
    daily.define(daily_xml())
    daily.deploy()
    assert "another app has this name" in oozie.imported(deploy=True, name="c")


def test_times_that_a_skipping_coordinator_has_missed_do_not_run(oozie, daily, rig):
    daily.define(daily_xml(controls="<controls><execution>LAST_ONLY</execution></controls>"))
    oozie.slots = {1: "SUCCEEDED"}
    daily.wrote(4)
    oozie.imported(deploy=True)
    daily.client.resume(job := daily.client.resolve_schedule("daily-load"))
    assert (daily.ran(), rig.slots(job, "number")) == ([5], [1, 2, 4, 5])
