"""Runs one action as a worker would, with no engine and no Ray."""

import itertools
import socket
from contextlib import nullcontext
from datetime import UTC, datetime
from types import SimpleNamespace

import psutil
from lxml import etree

from rayflow.actions import kinds
from rayflow.actions.context import ActionContext, StopSignal
from rayflow.authoring.attempt_secrets import AttemptSecrets
from rayflow.files.app_files import AppFiles
from rayflow.files.filesystem import Files
from rayflow.model.element import Element
from rayflow.model.errors import ActionError
from rayflow.model.graph import Action, WorkflowGraph
from rayflow.model.policy import Policy
from rayflow.model.run import Code, RunSpec
from rayflow.model.secret_detection import secrets_of
from rayflow.model.site import Site

NAME_NODE = "hdfs://localhost:8020"
AWKWARD = "Zq7wXk2v 'a' \"b\" \\n; $HOME #é=@:/%41\\"
"""A secret with the characters that some file format or shell gives a meaning to."""


def element(xml):
    def convert(node):
        return Element(node.tag, node.text or "", dict(node.attrib), tuple(map(convert, node)))

    return convert(etree.fromstring(xml))


def configuration(properties):
    entries = (f"<property><name>{n}</name><value>{v}</value></property>" for n, v in properties.items())
    return f"<configuration>{''.join(entries)}</configuration>"


def write(path, content=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def after(words, flag):
    return [words[at + 1] for at, word in enumerate(words) if word == flag]


def tree(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Bench:
    """An app's snapshot in `app`, and a name node mounted on `lake`."""

    def __init__(self, folder):
        self.folder = folder
        self.app = folder / "snapshot"
        self.lake = folder / "lake"
        self.app.mkdir()
        self.lake.mkdir()
        self.mounts = {NAME_NODE: str(self.lake)}
        self.site = Site()
        self.stop = StopSignal()
        self.scratch = None
        self._attempts = itertools.count(1)

    @property
    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    def context(self, body, *, params=None, recovering=False, grace=5.0):
        body = element(body) if isinstance(body, str) else body
        attempt = next(self._attempts)
        self.scratch = self.folder / f"scratch-{attempt}"
        self.scratch.mkdir()
        action = Action("work", body, "end", None, Policy(grace=grace))
        code = Code("0", f"{NAME_NODE}/apps/demo")
        now = datetime(2026, 1, 1, tzinfo=UTC)
        files = Files(self.mounts, body.value("name-node") or NAME_NODE, user="ada")
        return ActionContext(
            run_id="0000001-W",
            spec=RunSpec(
                WorkflowGraph("demo", "work", {"work": action}), params or {}, code, now, now, self.mounts
            ),
            action=action,
            attempt=attempt,
            recovering=recovering,
            body=body,
            files=files,
            app=AppFiles(self.app, code, files),
            site=self.site,
            runner=SimpleNamespace(
                secrets=AttemptSecrets(secrets_of([params, body]), {}.get, lambda found: None),
                running_nested_work=nullcontext,
                wait_for_child_run=lambda run_id: None,
            ),
            scratch=self.scratch,
            cache=self.folder / "cache",
            log=(self.folder / "log").open("ab", buffering=0),
            stop=self.stop,
        )

    def run(self, body, **options):
        ctx = self.context(body, **options)
        with ctx.log:
            return kinds.find(ctx.body.tag)(ctx)

    def error(self, body, **options):
        try:
            outcome = self.run(body, **options)
        except ActionError as error:
            return error
        raise AssertionError(f"expected an error, and got {outcome}")
