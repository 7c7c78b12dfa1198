"""Real gateways. The whole session shares one, which has a home folder and a Ray of its own."""

import io
import os
import subprocess
import textwrap
import uuid
import zipfile

import httpx
import pytest

from tests.support.runs import RAYFLOW, action, cli, cli_json
from tests.support.waiting import until

ENDED = ("SUCCEEDED", "FAILED", "KILLED", "DONEWITHERROR")
LAKE = "viewfs://lake"


def unique(name):
    """Tests share a gateway, so each names its apps and tokens apart."""
    return f"{name}-{uuid.uuid4().hex[:8]}"


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, textwrap.dedent(content) if isinstance(content, str) else content)
    return buffer.getvalue()


def workflow(body, *declared, attributes=""):
    """The files of an app with the one action "a". Its declared parameters default to "none"."""
    entries = "".join(f"<property><name>{name}</name><value>none</value></property>" for name in declared)
    return {
        "workflow.xml": '<workflow-app xmlns="uri:oozie:workflow:1.0" name="one">'
        f'<parameters>{entries}</parameters><start to="a"/>{action("a", body, attributes=attributes)}'
        '<kill name="fail"><message>${wf:errorMessage("a")}</message></kill><end name="end"/></workflow-app>'
    }


def error_of(answer, status):
    assert answer.status_code == status, answer.text
    return answer.json()["error"]["message"]


class Gateway:
    """A `rayflow serve` process. Started again, it has the same port and home."""

    def __init__(self, home, *flags, env=None, verify=True):
        self.home, self.flags, self.env, self.verify = home, flags, env or {}, verify
        self.log = home / "serve.log"
        self.port = 0
        self.peer = self
        """The other gateway on the same store, if there is one."""

    def start(self):
        self.home.mkdir(parents=True, exist_ok=True)
        (address := self.home / "gateway.url").unlink(missing_ok=True)
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [*RAYFLOW, "serve", "--home", self.home, "--port", str(self.port), *self.flags],
                stdout=log,
                stderr=log,
                cwd=self.home,
                env={**os.environ, **self.env},
            )
        until(lambda: self.process.poll() is not None or (address.exists() and address.read_text()))
        assert self.process.poll() is None, self.log.read_text()
        self.url = address.read_text().strip()
        self.port = httpx.URL(self.url).port
        self.token = self.env.get("RAYFLOW_TOKEN") or (self.home / "token").read_text().strip()
        self.http = self.client(self.token)
        self.http.get("/healthz").raise_for_status()
        return self

    def stop(self, *, kill=False):
        self.http.close()
        self.process.kill() if kill else self.process.terminate()
        self.process.wait(30)

    def client(self, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return httpx.Client(
            base_url=self.url, headers=headers, timeout=60, verify=self.verify, trust_env=False
        )

    def new_token(self, role, app=None):
        made = self.http.post("/api/v1/tokens", json={"name": unique(role), "role": role, "app": app})
        return made.raise_for_status().json()["token"]

    @property
    def environment(self):
        trust = {name: value for name, value in self.env.items() if name == "SSL_CERT_FILE"}
        return {**os.environ, **trust, "RAYFLOW_URL": self.url, "RAYFLOW_TOKEN": self.token}

    def cli(self, *args, **options):
        return cli(*args, env=self.environment, **options)

    def cli_json(self, *args, **options):
        return cli_json(*args, env=self.environment, **options)

    def upload(self, files):
        return self.http.post("/api/v1/uploads", content=zipped(files)).raise_for_status().json()["snapshot"]

    def deploy(self, files, name=None, *, schedule=None, declares=(), **code):
        """Gives the answer, whatever its status."""
        body = {"name": name or unique("app"), "schedule": schedule, "declares": declares}
        return self.http.post("/api/v1/apps", json={**body, "code": {"snapshot": self.upload(files), **code}})

    def deployed(self, files, name=None, **options):
        answer = self.deploy(files, name, **options)
        assert answer.status_code == 201, answer.text
        return answer.json()["name"]

    def trigger(self, app, **params):
        answer = self.http.post(f"/api/v1/apps/{app}/runs", json={"params": params})
        assert answer.status_code == 201, answer.text
        return answer.json()["id"]

    def post(self, path, **body):
        """For a step that is not a test's subject, since a command takes a second to start."""
        return self.http.post(f"/api/v1{path}", json=body).raise_for_status()

    def run(self, run_id):
        return self.http.get(f"/api/v1/runs/{run_id}").raise_for_status().json()

    def is_waiting_for(self, run_id, text):
        return any(text in each for each in self.run(run_id)["waiting_for"])

    def ended(self, run_id):
        return until(lambda: (run := self.run(run_id))["status"] in ENDED and run)


@pytest.fixture(scope="session")
def shared_gateway(tmp_path_factory, home):
    """Its `lake` is the folder that it has behind `LAKE`."""
    lake = tmp_path_factory.mktemp("lake")
    gateway = Gateway(tmp_path_factory.mktemp("gateway"), "--mount", f"{LAKE}={lake}").start()
    gateway.lake = lake
    yield gateway
    gateway.stop()
    assert "Traceback" not in gateway.log.read_text(), gateway.log.read_text()


@pytest.fixture(scope="session")
def gateway(shared_gateway):
    """A name of its own, since the console's tests give it parameters, and pytest would start it for each."""
    return shared_gateway
