"""Jobs print their secrets, fail with them and map over them, and no eight characters of any get out."""

import io
import itertools
import re
import threading
import zipfile
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import quote

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from fastapi.routing import iter_route_contexts

from rayflow.gateway.app import create_app
from tests.gateway import planted_secrets
from tests.gateway.planted_secrets import SECRETS
from tests.support import command
from tests.support.gateway import Gateway, zipped
from tests.support.runs import lines_of
from tests.support.waiting import until

FRAGMENTS = {value[at : at + 8]: way for way, value in SECRETS.items() for at in range(len(value) - 7)}
ANY_FRAGMENT = re.compile("|".join(FRAGMENTS).encode())
QUERIES = {
    "oozie_show_job": [{"show": each} for each in ("info", "definition", "log", "graph", "allruns")],
    "console_figure": [{"action": "gather", "name": "figure"}],
    "oozie_list_jobs": [{"jobtype": each} for each in ("wf", "coordinator", "bundle")],
}


def opened(data):
    """The bytes, and whatever is packed in them."""
    yield data
    if data.startswith(b"PAR1"):
        yield repr(pq.read_table(pa.BufferReader(data)).to_pydict()).encode()
    elif data.startswith(b"\xff\xff\xff\xff"):
        yield repr(pa.ipc.open_stream(data).read_all().to_pydict()).encode()
    elif data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for name in archive.namelist():
                yield from opened(archive.read(name))


def leaks(places):
    """For each place and way in, the text around the first fragment that got there."""
    found = {}
    for place, data in places:
        for part in opened(data):
            for match in ANY_FRAGMENT.finditer(part):
                around = part[max(0, match.start() - 60) : match.end() + 30]
                found.setdefault(f"{place}: {FRAGMENTS[match[0].decode()]}", around)
    return found


def files_in(folder):
    found = [(path, path.read_bytes()) for path in folder.rglob("*") if path.is_file()]
    assert found, folder
    return found


@dataclass
class Scene:
    gateway: Gateway
    outside: Path
    runs: dict = field(default_factory=dict)
    alerts: list = field(default_factory=list)
    command_lines: set = field(default_factory=set)

    def note_command_lines(self):
        for process in psutil.Process(self.gateway.process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                self.command_lines.add(" ".join(process.cmdline()))

    def until(self, condition):
        return until(lambda: self.note_command_lines() or condition())


pytestmark = [pytest.mark.ray, pytest.mark.slow]


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside")
    (outside / "issued").write_text(SECRETS["captured"])
    (outside / "late").write_text(SECRETS["late"])
    (outside / "mounted").write_text(f"{SECRETS['file']}\n")
    scene = Scene(Gateway(tmp_path_factory.mktemp("leaks"), env={"DELIVERED": SECRETS["variable"]}), outside)

    class Webhook(BaseHTTPRequestHandler):
        def do_POST(self):
            scene.alerts.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Webhook) as webhook:
        threading.Thread(target=webhook.serve_forever, daemon=True).start()
        scene.gateway.start()
        try:
            _play(scene, f"http://127.0.0.1:{webhook.server_port}/alerts")
            yield scene
        finally:
            scene.gateway.stop()
            webhook.shutdown()


def _play(scene, webhook):
    gateway, given = scene.gateway, {"outside": str(scene.outside)}
    for name, body in {
        "warehouse": {"value": SECRETS["named"]},
        "hook": {"value": SECRETS["named_in_hook"]},
        "step": {"value": SECRETS["named_in_step"]},
        "late": {"value": SECRETS["late"]},
        "variable": {"variable": "DELIVERED"},
        "file": {"file": str(scene.outside / "mounted")},
    }.items():
        gateway.http.put(f"/api/v1/secrets/{name}", json=body).raise_for_status()
    timing = {"at": "2099-01-01", "alert": [webhook]}
    gateway.deployed(
        planted_secrets.OOZIE, "xml", params={**given, "api_secret": SECRETS["deployed"]}, schedule=timing
    )
    gateway.deployed(planted_secrets.PYTHON, "python", target="flow.py:flow", params=given)
    gateway.deployed({"jobs.py": planted_secrets.JOBS}, "processor", target="jobs.py:Spill", params=given)
    gateway.deployed(
        planted_secrets.COORDINATOR, "waits", params={**given, "lake_token": SECRETS["coordinator"]}
    )
    # These runs begin with no secret.
    gateway.deployed(planted_secrets.CAPTURE_ONLY, "capture_only", params=given)
    for name in ("named_only", "late"):
        gateway.deployed(planted_secrets.PYTHON, name, target=f"flow.py:{name}", params=given)
    started = {
        **{name: gateway.trigger(name) for name in ("capture_only", "named_only", "late")},
        "xml": gateway.trigger("xml", db_password=SECRETS["parameter"]),
        "succeeds": gateway.trigger("python", password=SECRETS["argument"], fails=False),
        "fails": gateway.trigger("python", password=SECRETS["argument"], fails=True),
        "processor": gateway.trigger("processor", api_key=SECRETS["processor"], **{"rayflow.alert": webhook}),
    }
    # The shell action goes on only once its command line has been seen.
    scene.until(lambda: any("sleep 0.2" in line for line in scene.command_lines) or _ended(gateway, started))
    (scene.outside / "go").touch()
    scene.until(lambda: _ended(gateway, started))
    until(lambda: len(scene.alerts) == 2, lambda: scene.alerts, seconds=60)
    until(
        lambda: any(
            "slot 1" in each for each in gateway.http.get("/api/v1/schedules/waits").json()["waiting_for"]
        )
    )
    names = {run_id: name for name, run_id in started.items()}
    for run in gateway.http.get("/api/v1/runs").json():
        scene.runs[names.get(run["id"], run["id"])] = gateway.run(run["id"])


def _ended(gateway, started):
    return all(gateway.run(run_id)["ended_at"] for run_id in started.values())


@pytest.fixture(scope="module")
def token(scene):
    return scene.gateway.new_token("read")


def test_the_jobs_got_the_real_values_and_did_their_worst(scene):
    seen = "\n".join(lines_of(scene.outside / "seen"))
    errors = {
        name: [run["error"], *(each.get("error") for each in run["actions"])]
        for name, run in scene.runs.items()
    }
    assert [way for way, value in SECRETS.items() if value not in seen] == ["coordinator", "slot"], errors
    oozie = {each["name"]: each for each in scene.runs["xml"]["actions"]}
    assert [each["status"] for each in oozie.values()] == ["OK"] * 2 + ["ERROR"] * 4
    assert oozie["early"]["data"] == {"note": "***"}
    assert oozie["login"]["data"] == {"access_token": "***"}
    assert oozie["fan"]["subtasks"]["failed"] > 5 < oozie["fan"]["subtasks"]["succeeded"]
    assert "job-*** was refused" in oozie["outside"]["error"]
    assert "cannot use ['***!', '***!'" in scene.runs["fails"]["error"]
    assert scene.runs["succeeds"]["result"] == ["***!"] * 5
    assert scene.runs["late"]["result"] == ["***!"] * 2
    real = scene.gateway.http.get(f"/api/v1/runs/{scene.runs['succeeds']['id']}/result").json()
    assert real[0] == f"{SECRETS['argument']}!"


def test_the_search_finds_a_secret_that_is_cut_or_packed(scene):
    assert len(leaks([("seen", (scene.outside / "seen").read_bytes())])) == len(SECRETS) - 2
    piece = SECRETS["xml"][5:13]
    pq.write_table(pa.table({"task": [f"{piece} " * 9]}), parquet := io.BytesIO(), compression="gzip")
    for data in (piece.encode(), parquet.getvalue(), zipped({"a.zip": zipped({"a": f"{piece} " * 9})})):
        assert list(leaks([("here", data)])) == ["here: xml"]


def test_none_is_in_the_database_or_the_storage(scene):
    home = scene.gateway.home
    assert (home / "rayflow.db").exists()
    assert list((home / "storage").rglob("*.parquet"))
    # A value that a run stored before anything showed it to be a secret is only masked.
    assert {
        place: text for place, text in leaks(files_in(home)).items() if not place.endswith(": late")
    } == {}


def test_none_is_in_rays_logs(scene):
    (folder,) = {found[1] for line in scene.command_lines if (found := re.search(r"--log_dir=(\S+)", line))}
    assert leaks(files_in(Path(folder))) == {}


def test_none_is_on_a_command_line(scene):
    assert any("spill.sh" in line for line in scene.command_lines)
    assert leaks((line[:80], line.encode()) for line in scene.command_lines) == {}


def test_none_is_in_an_alert(scene):
    assert any(b"with ***" in alert for alert in scene.alerts)
    assert leaks(enumerate(scene.alerts)) == {}


def _paths(template, runs):
    """With every value that could stand in each of its places. A new kind of place fails here."""
    places = re.findall(r"\{(\w+)", template)
    for run in runs:
        parts = [str(each.get("number", each["name"])) for each in run["actions"]]
        names = [run["name"], run["id"], *parts, *(f"{run['id']}@{part}" for part in parts), "d"]
        values = {"run_id": [run["id"]], "prefix": [run["id"]], "name": names, "version": ["v2"]}
        values |= {"subtask": ["1", "2"], "number": ["1"], "verb": ["kill"], "secret": ["x"], "path": ["x"]}
        values["verdict"] = ["approve"]
        for chosen in itertools.product(*(values[place] for place in places)):
            yield re.sub(r"\{[^}]*\}", "{}", template).format(*(quote(each, safe="@") for each in chosen))


def test_none_is_on_a_page_or_a_route_that_a_read_token_reaches(scene, token):
    answers, unreached = [], set()
    with scene.gateway.client(token) as http:
        for route in iter_route_contexts(create_app(object()).routes):
            for method in route.methods:
                paths = sorted(set(_paths(route.path, scene.runs.values())))
                if method != "GET" and http.request(method, paths[0], json={}).status_code in (401, 403):
                    continue
                body = None if method == "GET" else {}
                own = [
                    http.request(method, path, params=query, json=body)
                    for path in paths
                    for query in QUERIES.get(route.name, [{}])
                ]
                assert [each.url for each in own if each.status_code >= 500] == []
                if method == "GET" and not any(
                    each.status_code < 400 or each.status_code == 403 for each in own
                ):
                    unreached.add(route.path)
                answers += own
    # These have nothing to do with any run, or need a callback's URL.
    assert unreached == {"/static/{name}", "/docs/{name}", "/api/v1/callbacks/{secret}", "/oozie/{path:path}"}
    assert sum(b"***" in each.content for each in answers) > 50
    assert [each.url for each in answers if re.search(rb"v1/callbacks/[\w-]{16}", each.content)] == []
    assert leaks((each.url, repr(each.headers).encode()) for each in answers) == {}
    assert leaks((each.url, each.content) for each in answers) == {}


def test_none_is_in_what_a_command_prints_or_exports(scene, token, tmp_path):
    xml, python = scene.runs["xml"]["id"], scene.runs["fails"]["id"]
    lines = [
        *("runs", "runs --json", "schedules --json", "apps --json", "versions xml --json", "audit", "jobs"),
        *(f"{verb} {run}" for verb in ("status", "logs", "subtasks") for run in (xml, python)),
        *(f"status {run['id']}" for run in scene.runs.values() if run["name"] == "waits"),
        *(f"subtasks {xml} --output {tmp_path}/all.{kind}" for kind in ("csv", "parquet")),
        *(f"job -{flag} {xml}" for flag in ("info", "log", "definition", "configcontent")),
        f"job -info {xml}@spill -verbose",
    ]
    env = {**scene.gateway.environment, "RAYFLOW_TOKEN": token}
    done = {line: command.run(line.split(), env=env) for line in lines}
    assert {
        line: each.stderr for line, each in done.items() if each.returncode > 1 or "rayflow:" in each.stderr
    } == {}
    assert leaks((line, (each.stdout + each.stderr).encode()) for line, each in done.items()) == {}
    assert leaks(files_in(tmp_path)) == {}


def test_a_search_cannot_confirm_a_guess(scene, token):
    with scene.gateway.client(token) as http:

        def found(run, **query):
            path = f"/api/v1/runs/{scene.runs[run]['id']}/subtasks"
            return http.get(path, params=query).raise_for_status().json()

        for run in ("xml", "succeeds", "processor", "late"):
            assert found(run, search="***")
            for way, value in SECRETS.items():
                assert found(run, search=value[:6]) == found(run, label=f"word={value}") == [], way
        assert found("xml", label="word=***")
        assert found("xml", search="cannot use")
