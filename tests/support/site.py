"""A laptop, a head and two workers, started by cluster.yaml's own commands."""

import json
import shutil
import site
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import yaml

from tests.support.hosts import CHECKOUT
from tests.support.waiting import until

CONFIG = yaml.safe_load((CHECKOUT / "cluster.yaml").read_text())
ENDED = ("SUCCEEDED", "FAILED", "KILLED")
S3 = {
    "AWS_ENDPOINT_URL": "http://laptop:9000",
    "AWS_ACCESS_KEY_ID": "test",
    "AWS_SECRET_ACCESS_KEY": "test",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}
_OFFLINE = {"PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}


def is_listening(host, port):
    with suppress(OSError):
        host.call(socket.create_connection, ("127.0.0.1", port), 1).close()
        return True
    return False


class UnavailableError(AssertionError):
    """The gateway said to try again."""


class Gateway:
    def __init__(self, host, port, token):
        self.host, self.port, self.url = host, port, f"http://127.0.0.1:{port}"
        headers = {"Authorization": f"Bearer {token}"}
        self.env = {"RAYFLOW_URL": self.url, "RAYFLOW_TOKEN": token}
        self._http = httpx.Client(
            base_url=f"{self.url}/api/v1", headers=headers, timeout=120, trust_env=False
        )

    def wait_until_up(self):
        until(lambda: is_listening(self.host, self.port), f"the gateway on {self.host.name}")

    def ask(self, path, method="GET", *, headers=None, accept=(), **options):
        # A connection that is kept open would outlive a gateway that the test kills.
        headers = {"Connection": "close", **(headers or {})}
        answer = self.host.call(self._http.request, method, path, headers=headers, **options)
        if answer.status_code == 503:
            raise UnavailableError(answer.text)
        assert answer.is_success or answer.status_code in accept, f"{method} {path}: {answer.text}"
        return answer.json() if "json" in answer.headers["content-type"] else answer.text

    def cli(self, *words):
        done = self.host.run([sys.executable, "-m", "rayflow", *words, "--json"], env=self.env)
        return json.loads(done.stdout)

    def trigger(self, app, **params):
        return self.ask(f"/apps/{app}/runs", "POST", json={"params": params})["id"]

    def ended(self, run_id):
        def run():
            return self.ask(f"/runs/{run_id}")

        until(lambda: run()["status"] in ENDED, lambda: f"the end of {run()}")
        return run()


class Site:
    def __init__(self, network):
        network.env |= S3
        self.network, self.shared = network, network.shared
        self.laptop, self.head = network.add("laptop"), network.add("head")
        self.workers = [network.add("worker1"), network.add("worker2")]
        self.laptop.start(["moto_server", "--host", "0.0.0.0", "--port", "9000"], log="s3")
        self._start_head()
        with ThreadPoolExecutor() as threads:
            list(threads.map(self._start_worker, self.workers))
        until(lambda: is_listening(self.laptop, 9000), "the S3 server")
        self.s3("PUT", "lake")
        until(lambda: is_listening(self.head, 11000), "the gateway")
        token = self.head.outside(self.head.home / ".rayflow" / "token")
        self.gateway = Gateway(
            self.head, 11000, until(lambda: token.exists() and token.read_text(), token).strip()
        )

    def s3(self, method, path):
        """The server takes any key, and keeps objects from those who show none."""
        headers = {"Authorization": "AWS4-HMAC-SHA256 Credential=test/20260101/us-east-1/s3/aws4_request"}
        url = f"http://127.0.0.1:9000/{path}"
        answer = self.laptop.call(httpx.request, method, url, headers=headers, trust_env=False)
        return answer.raise_for_status().text

    def _start_head(self):
        (source := self.head.outside(self.head.home / "rayflow-source")).mkdir()
        shutil.copytree(
            CHECKOUT / "rayflow", source / "rayflow", ignore=shutil.ignore_patterns("__pycache__")
        )
        for name in ("pyproject.toml", "README.md", "cluster.yaml"):
            shutil.copy(CHECKOUT / name, source)
        self.head.run("python3 -c 'import ensurepip'")  # Or the first command would turn to apt-get.
        for command in CONFIG["setup_commands"] + CONFIG["head_setup_commands"]:
            self.head.run(command, env=_OFFLINE)
            _lend_packages(self.head)
        _start(self.head, "head_start_ray_commands", {"RAY_OVERRIDE_RESOURCES": '{"CPU": 0}'})

    def _start_worker(self, worker):
        """It skips the set-up commands: it has rayflow's dependencies, not rayflow or `ray[default]`."""
        worker.run("python3 -m venv --without-pip venv")
        _lend_packages(worker)
        hide(worker, "aiohttp_cors")
        overrides = {
            "RAY_HEAD_IP": self.head.address,
            "RAY_OVERRIDE_RESOURCES": '{"CPU": 1}',
            "RAY_OVERRIDE_LABELS": json.dumps(CONFIG["available_node_types"]["general"]["labels"]),
        }
        _start(worker, "worker_start_ray_commands", overrides)


def packages_of(host):
    return next(host.outside(host.home).glob("venv/lib/*/site-packages"), None)


def hide(host, package):
    """Until the file that is returned is deleted."""
    path = packages_of(host) / f"{package}.py"
    path.write_text("raise ModuleNotFoundError(f'No module named {__name__!r}', name=__name__)")
    return path


def _lend_packages(host):
    """In place of an index, a host's new environment sees the packages of the tests' own."""
    if packages := packages_of(host):
        (packages / "lent.pth").write_text("\n".join(site.getsitepackages()))
        (ray := host.outside(host.home / "venv/bin/ray")).write_text(
            f"#!{host.home}/venv/bin/python\nfrom ray.scripts.scripts import main\nmain()\n"
        )
        ray.chmod(0o755)


def _start(host, key, overrides):
    host.env["PATH"] = f"{host.home}/venv/bin:{host.env['PATH']}"
    for command in CONFIG[key]:
        if command != "ray stop":  # Nothing has run here yet.
            # No autoscaler, which would call on AWS; and the laptop has no SSH tunnel to the Jobs API.
            here = command.replace("--autoscaling-config=~/ray_bootstrap_config.yaml", "--no-monitor")
            here = here.replace("--dashboard-host=127.0.0.1", "--dashboard-host=0.0.0.0")
            here = here.replace("ray start", f"ray start --node-ip-address={host.address}")
            assert any(_has_started(host, here, overrides) for _ in range(3)), here


def _has_started(host, command, env):
    """On a busy machine a raylet can give up on its agents, and `ray start` then waits for ever."""
    process, has_raylet = host.start(command, log="start", env=env), False
    while process.poll() is None:
        had_raylet, has_raylet = has_raylet, bool(host.processes("raylet/raylet"))
        if had_raylet and not has_raylet:
            break
        time.sleep(0.3)
    if process.poll() != 0:
        host.crash()
    return process.wait() == 0
