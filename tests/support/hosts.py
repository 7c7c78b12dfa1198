"""Several hosts on one machine, on a network that has no way out.

Each host has its own network, process ids, name, home and temporary folder. Only `Network.shared` is common
to all. A host ends, with everything on it, when the process that made it does.
"""

import ctypes
import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

CHECKOUT = Path(__file__).parents[2]
_UNSHARE = ["unshare", "--net", "--mount", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"]
_CLONE_NEWNET = 0x40000000


def why_no_namespaces():
    for program in ("unshare", "nsenter", "ip"):
        if not shutil.which(program):
            return f"{program} is not installed (apt-get install util-linux iproute2)"
    trial = subprocess.run([*_UNSHARE, "ip", "link", "add", "type", "veth"], capture_output=True, text=True)
    return (
        f"namespaces cannot be made here; it takes root: {trial.stderr.strip()}" if trial.returncode else None
    )


def _hold(command, setup):
    """A process that keeps its namespaces until its input closes."""
    script = f"set -e; {setup}; echo ready; read"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    holder = subprocess.Popen([*command, "bash", "-c", script], **pipes, process_group=0)
    with holder.stdout:
        assert holder.stdout.readline() == b"ready\n"
    return holder


class Disk:
    """A small disk at `path`, which only the hosts that are given it can see."""

    def __init__(self, path, megabytes):
        path.mkdir()
        self._holder = _hold(["unshare", "--mount"], f"mount -t tmpfs -o size={megabytes}m none {path}")
        self.path, self.outside = path, Path(f"/proc/{self._holder.pid}/root{path}")
        self.enter = ["nsenter", f"--target={self._holder.pid}", "--mount"]

    def close(self):
        self._holder.stdin.close()
        self._holder.wait()


class Host:
    def __init__(self, network, name, address, disk=None):
        self.network, self.name, self.address = network, name, address
        # Every host has a folder at this one path, and each sees only its own there.
        self.local, self.home = network.root / "l", network.root / "l" / "home"
        own = network.root / "hosts" / name
        (own / "home").mkdir(parents=True)
        self.env = {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "HOME": str(self.home),
            "TMPDIR": str(self.local),
            "RAY_TMPDIR": str(self.local),
            "LANG": "C.UTF-8",
            **network.env,
        }
        setup = f"""echo {name} > /proc/sys/kernel/hostname; ip link set lo up
            mount --bind {own} {self.local}; mount -t tmpfs none {own.parent}
            mount --bind {network.root}/names /etc/hosts"""
        self._holder = _hold([*(disk.enter if disk else ()), *_UNSHARE], setup)
        self.pid = psutil.Process(self._holder.pid).children()[0].pid
        self._namespace = str(Path(f"/proc/{self.pid}/ns/pid").readlink())
        self._started = []

    def outside(self, path):
        """How the test itself reaches a path on this host."""
        return Path(f"/proc/{self.pid}/root{path}")

    def _command(self, command):
        words = ["bash", "-c", command] if isinstance(command, str) else list(map(str, command))
        enter = ["nsenter", f"--target={self.pid}", "--net", "--mount", "--uts", "--pid"]
        return [*enter, "env", f"--chdir={self.home}", *words]

    def run(self, command, *, status=0, env=None):
        """A text is for bash. `status` None accepts any."""
        done = subprocess.run(
            self._command(command),
            env={**self.env, **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=240,
        )
        assert status in (None, done.returncode), f"{command} on {self.name}:\n{done.stdout}{done.stderr}"
        return done

    def start(self, command, *, log, env=None):
        """In the background, with its output in a file of that name."""
        with (self.network.logs / f"{self.name}-{log}.log").open("ab") as file:
            options = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file, "process_group": 0}
            process = subprocess.Popen(self._command(command), env={**self.env, **(env or {})}, **options)
        self._started.append(process)
        return process

    def call(self, function, *args, **kwargs):
        """On a thread whose sockets are this host's."""

        def inside():
            with Path(f"/proc/{self.pid}/ns/net").open() as namespace:
                assert ctypes.CDLL(None).setns(namespace.fileno(), _CLONE_NEWNET) == 0
            return function(*args, **kwargs)

        with ThreadPoolExecutor(1) as thread:
            return thread.submit(inside).result()

    def processes(self, containing=""):
        """Those that are alive on this host. Each has its `host`, and its command line as `title`."""
        found = []
        for pid in psutil.pids():
            with suppress(psutil.Error, OSError):
                if pid != self.pid and os.readlink(f"/proc/{pid}/ns/pid") == self._namespace:  # noqa: PTH115
                    process = psutil.Process(pid)
                    process.title, process.host = " ".join(process.cmdline()).strip(), self
                    if process.title and containing in process.title:
                        found.append(process)
        return found

    def crash(self, *, sparing=()):
        """Its processes die, but for those with such words in their titles. Its files stay."""
        while alive := [each for each in self.processes() if not any(word in each.title for word in sparing)]:
            for process in alive:
                with suppress(psutil.Error):
                    process.kill()

    def close(self):
        self._holder.stdin.close()
        for process in [*self._started, self._holder]:
            process.send_signal(signal.SIGCONT)  # `nsenter` stops when its child does, and stays so.
            process.wait()


class Network:
    def __init__(self, root):
        self.root, self.shared, self.logs = root, root / "shared", root / "logs"
        for folder in (self.shared, self.logs, root / "l"):
            folder.mkdir()
        (root / "names").write_text("127.0.0.1 localhost\n")
        self.hosts, self.disks = [], []
        self.env = {
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_DEFAULT_OBJECT_STORE_MAX_MEMORY_BYTES": str(200 * 2**20),
            "RAY_enable_metrics_collection": "0",
            "RAY_task_events_report_interval_ms": "0",
            # On a busy machine, a slow start is not a failed one.
            "RAY_DASHBOARD_SUBPROCESS_MODULE_WAIT_READY_TIMEOUT": "180",
            "RAY_DASHBOARD_STARTUP_TIMEOUT_S": "180",
        }

    def add_disk(self, megabytes):
        self.disks.append(Disk(self.root / f"disk{len(self.disks)}", megabytes))
        return self.disks[-1]

    def add(self, name, disk=None):
        """The first host has the switch."""
        host = Host(self, name, f"10.77.0.{len(self.hosts) + 1}", disk)
        self.hosts.append(host)
        with (self.root / "names").open("a") as names:
            names.write(f"{host.address} {name}\n")
        if host is self.hosts[0]:
            host.run("ip link add eth0 type bridge")
        else:
            ends = [["name", name, "netns", self.hosts[0].pid], ["name", "eth0", "netns", host.pid]]
            # Made in a passing namespace, so that nothing appears in the machine's own.
            cable = ["unshare", "--net", "ip", "link", "add", *ends[0], "type", "veth", "peer", *ends[1]]
            subprocess.run(list(map(str, cable)), check=True)
            self.hosts[0].run(f"ip link set dev {name} master eth0 up")
        host.run(f"ip address add {host.address}/24 dev eth0 && ip link set eth0 up")
        assert "default" not in host.run("ip route").stdout
        return host


@contextmanager
def private_network():
    # Not under pytest's folder, which is too long a path for Ray's sockets.
    with tempfile.TemporaryDirectory(prefix="rf", dir="/tmp") as root:
        network = Network(Path(root))
        try:
            yield network
        except BaseException:
            for log in [*network.logs.iterdir(), *network.root.glob("hosts/*/home/.rayflow/*.log")]:
                print(f"--- {log.name}\n{log.read_text(errors='replace')[-3000:]}")
            raise
        finally:
            for each in [*reversed(network.hosts), *network.disks]:
                each.close()
