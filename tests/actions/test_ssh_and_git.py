"""Against a real sshd on loopback, and a real git repository."""

import base64
import getpass
import os
import shlex
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import quote

import psutil
import pytest

from rayflow.actions.processes import GuardedProcess
from rayflow.model.site import Site
from tests.support.actions import AWKWARD, alive, free_port, listening, write
from tests.support.waiting import until

SSHD = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
HOST = f"{getpass.getuser()}@127.0.0.1"


@pytest.fixture(scope="module")
def sshd(tmp_path_factory):
    if not SSHD:
        pytest.skip("needs sshd, from openssh-server")
    folder, port = tmp_path_factory.mktemp("sshd"), free_port()
    for name in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name], check=True)
    config = write(
        folder / "config",
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\n"
        f"StrictModes no\nPidFile none\nPasswordAuthentication no\nSetEnv HOME={folder}\n",
    )
    with (
        (folder / "log").open("wb") as log,
        GuardedProcess([SSHD, "-D", "-e", "-f", str(config)], stderr=log) as server,
    ):
        until(lambda: listening(port) or server.poll() is not None)
        if "privilege separation directory" in (folder / "log").read_text():
            pytest.skip("as root, sshd needs the folder /run/sshd")
        assert server.poll() is None, (folder / "log").read_text()
        options = (f"Port={port}", f"UserKnownHostsFile={folder}/known", "IdentitiesOnly=yes")
        yield SimpleNamespace(home=folder, key=folder / "user", options=options)


@pytest.fixture
def remote(bench, sshd):
    bench.site = Site(ssh_options=(*sshd.options, f"IdentityFile={sshd.key}"))
    return bench


def ssh(command, rest="", host=HOST):
    return f"<ssh><host>{host}</host><command>{command}</command>{rest}<capture-output/></ssh>"


def test_ssh_keeps_an_arg_whole_and_splits_args(remote, sshd):
    write(sshd.home / "show", '#!/bin/sh\nIFS="|"; echo "got=$*"; echo "run=$RAYFLOW_RUN_ID"\n').chmod(0o755)
    data = remote.run(ssh("~/show a", "<arg>two words</arg><arg>$(id); `id` *</arg>")).data
    assert data == {"got": "a|two words|$(id); `id` *", "run": "0000001-W"}
    assert remote.run(ssh("$HOME/show", "<args>b c</args><args>d</args>")).data["got"] == "b|c|d"


def test_ssh_errors_have_oozies_codes(remote, sshd):
    failed = remote.error(ssh("sh -c", "<arg>echo no disk >&amp;2; exit 3</arg>"))
    assert (failed.code, failed.message.endswith("no disk")) == ("E1111", True)
    assert remote.error(ssh("true", host="-oProxyCommand=x")).code == "COULD_NOT_RESOLVE_HOST"
    assert "no shell reads it" in remote.error(ssh("ls | wc")).message
    remote.site = Site(ssh_options=(*sshd.options, f"IdentityFile={sshd.home}/host"))
    assert remote.error(ssh("true")).code == "AUTH_FAILED"
    remote.site = Site(ssh_options=(f"Port={free_port()}",))
    assert remote.error(ssh("true")).code == "COULD_NOT_CONNECT"


@pytest.mark.parametrize("line", ["job 2>/dev/null", "a;b", 'echo "$(id)"', "echo `date`", "echo ${A:-b}"])
def test_what_only_a_shell_would_understand_is_refused(remote, line):
    assert "no shell reads it" in remote.error(ssh(line)).message


def test_globs_and_variables_are_the_hosts(remote, sshd):
    write(sshd.home / "list", '#!/bin/sh\nIFS="|"; echo "got=$*"\n').chmod(0o755)
    for name in ("a 1.csv", "b.csv"):
        write(sshd.home / "in" / name)
    folder, user = f"{sshd.home}/in", getpass.getuser()
    both = f"{folder}/a 1.csv|{folder}/b.csv"
    for command, rest, expected in [
        (
            r"""~/list ~/in/*.csv "$USER x" $USER.y '' \* "\$a" (b) #c""",
            "",
            f"{both}|{user} x|{user}.y||*|$a|(b)|#c",
        ),
        ("~/list", '<args>$HOME/in/[!a].cs? "x y" none*</args>', f"{folder}/b.csv|x|y|none*"),
        ("~/list", "<arg>~/in/*.csv</arg><arg/><arg>'/*'</arg><arg>$USER *</arg>", f"{both}||/*|$USER *"),
    ]:
        assert remote.run(ssh(command, rest)).data == {"got": expected}
    assert "sword" in remote.error(ssh("~/list pa$sword")).message


def test_quoted_text_needs_no_shell(remote, sshd):
    line = """printf 'got=%s|%s|%s' '$USER' "a;*" $HOME/x"""
    assert remote.run(ssh(line)).data == {"got": f"$USER|a;*|{sshd.home}/x"}


def command_lines():
    """As `ps` shows them to every user."""
    return "\n".join(" ".join(each.info["cmdline"] or ()) for each in psutil.process_iter(["cmdline"]))


def test_a_secret_reaches_the_host_whole(remote, sshd):
    secret, got = f"{AWKWARD}\nend", remote.folder / "got"
    write(sshd.home / "keep", f'#!/bin/sh\nprintf "%s|" "$V" "$RAYFLOW_ACTION" "$@" >{got}\n').chmod(0o755)
    remote.run(ssh(f"V={shlex.quote(secret)} ~/keep a=b"), params={"password": secret})
    assert (got.read_text(), "warning" in remote.log) == (f"{secret}|work|a=b|", False)
    remote.run(ssh("~/keep", f"<arg>{secret}</arg>"), params={"password": secret})
    assert (got.read_text(), remote.log.count("warning: a secret")) == (f"|work|{secret}|", 1)
    assert AWKWARD[:8] not in remote.log


@pytest.mark.parametrize("command", ["sh -c", f"PASSWORD={AWKWARD[:8]} sh -c"], ids=["plain", "secret"])
def test_a_stop_ends_the_remote_command(remote, command):
    note = remote.folder / "pid"
    with ThreadPoolExecutor() as pool:
        error = pool.submit(remote.error, ssh(command, f"<arg>echo $$ >{note}; exec sleep 600</arg>"))
        pid = int(until(lambda: note.exists() and note.read_text()))
        running = command_lines()
        remote.stop.set()
        assert f"PASSWORD={AWKWARD[:8]}" not in running
        assert error.result().code == "KILLED"
    until(lambda: not alive(pid))


@pytest.fixture
def repository(tmp_path):
    if not shutil.which("git"):
        pytest.skip("needs git")
    folder = write(tmp_path / "origin/version", "main").parent
    (folder / "link").symlink_to("version")

    def git(*words):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        subprocess.run(["git", *identity, *words], cwd=folder, check=True, capture_output=True)

    git("init", "-b", "main")
    git("add", ".")
    git("commit", "-m", "one")
    git("switch", "-c", "next")
    write(folder / "version", "next")
    git("commit", "-am", "two")
    for branch, target in {"outside": write(tmp_path / "private"), "endless": "."}.items():
        git("switch", "-c", branch, "main")
        (folder / branch).symlink_to(target)
        git("add", ".")
        git("commit", "-m", branch)
    git("switch", "main")
    return folder


def clone(uri, rest=""):
    prepare = '<prepare><delete path="/code"/></prepare>'
    return f"<git>{prepare}<git-uri>{uri}</git-uri>{rest}<destination-uri>/code</destination-uri></git>"


def test_git_clones_a_branch_to_the_name_node(bench, repository):
    bench.run(clone(f"file://{repository}"))
    assert (bench.lake / "code/version").read_text() == "main"
    bench.run(clone(f"file://{repository}", "<branch>next</branch>"))
    assert (bench.lake / "code/version").read_text() == "next"
    assert (bench.lake / "code/link").read_text() == "next"


def test_a_failed_clone_keeps_the_last_copy(bench, repository):
    kept = write(bench.lake / "code/version", "old")
    assert "absent" in bench.error(clone(f"file://{repository}", "<branch>absent</branch>")).message
    assert "not allowed" in bench.error(clone("ext::true")).message
    for branch in ("outside", "endless"):
        error = bench.error(clone(f"file://{repository}", f"<branch>{branch}</branch>"))
        assert f"the link {branch} cannot be copied" in error.message
    assert kept.read_text() == "old"


def test_git_signs_in_with_a_key_from_the_name_node(bench, repository, sshd):
    bench.site = Site(ssh_options=sshd.options)
    write(bench.lake / "keys/deploy", sshd.key.read_bytes().replace(b"\n", b"\r\n"))
    bench.run(clone(f"ssh://{HOST}{repository}", "<key-path>/keys/deploy</key-path>"))
    assert (bench.lake / "code/version").read_text() == "main"


@pytest.mark.parametrize("login", [("ada", AWKWARD), (AWKWARD[:8],)], ids=["password", "token"])
def test_git_signs_in_with_the_login_of_a_url_that_no_process_shows(bench, repository, login, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    subprocess.run(["git", "update-server-info"], cwd=repository, check=True)
    expected, seen = base64.b64encode(":".join([*login, ""][:2]).encode()).decode(), []

    class Guarded(SimpleHTTPRequestHandler):
        def do_GET(self):
            if self.headers["Authorization"] == f"Basic {expected}":
                return super().do_GET()
            seen.append(command_lines())
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="code"')
            return self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Guarded, directory=repository)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        address = f"127.0.0.1:{server.server_port}/.git"
        try:
            written = ":".join(quote(part, safe="") for part in login)
            bench.run(clone(f"http://{written}@{address}"), params={"token": login[-1]})
        finally:
            server.shutdown()
    assert (bench.lake / "code/version").read_text() == "main"
    lines = [line for line in seen[0].splitlines() if address in line]
    assert lines
    assert AWKWARD[:8] not in str([lines, bench.log, (bench.lake / "code/.git/config").read_text()])
