"""`hadoop jar`, `distcp` and `classpath` in a script. They run as the actions of those kinds do."""

import os
import re
import threading
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from rayflow.actions import clients, kinds
from rayflow.actions.context import ActionContext, StopSignal
from rayflow.actions.hadoop import mounts
from rayflow.actions.hadoop.conf_dirs import hadoop_variables
from rayflow.actions.hadoop.generic_options import split_generic
from rayflow.actions.hadoop.java import hadoop_classpath
from rayflow.actions.hadoop.script_calls import Reply, Request
from rayflow.actions.hadoop.streaming_options import StreamingCall, parse_streaming
from rayflow.actions.staging import split_link
from rayflow.files.errors import UnreachableError
from rayflow.files.uris import base_name, has_scheme, parent_of
from rayflow.model.element import Element
from rayflow.model.errors import RayflowError
from rayflow.oozie.script_commands import is_streaming_jar
from rayflow.oozie.streaming import needs_hadoop_for

_ONE_JOB = threading.Lock()
"""The tasks of an action's pools share one series of marks, so its jobs take turns."""


def answer(ctx: ActionContext, request: Request, folder: Path, has_gone: Callable[[], bool]) -> Reply:
    kind, words = request.kind, request.words
    try:
        if kind == "classpath":
            return Reply(text=os.pathsep.join(_classpath(ctx, request)))
        if kind == "jar" and not (words and is_streaming_jar(words[0])):
            return _java(ctx, request)
        properties, words = split_generic(words[kind == "jar" :], request.folder)
        (scratch := folder / "work").mkdir()
        with _stop_signal(ctx, has_gone) as stop, _ONE_JOB:
            # A script starts again from its first line, so none of its jobs continues an earlier one.
            job = replace(ctx, scratch=scratch, stop=stop, recovering=False)
            if kind == "distcp":
                arguments = (Element("arg", word) for word in words)
                kinds.find("distcp")(replace(job, body=_body(ctx, "distcp", properties, *arguments)))
                return Reply()
            return _streaming(job, request, parse_streaming(words, properties))
    except (RayflowError, OSError) as error:
        if isinstance(error, UnreachableError) or isinstance(error.__cause__, UnreachableError):
            return Reply(refusal=str(error))
        return Reply(1, f"{kind}: {error}")


def _classpath(ctx: ActionContext, request: Request) -> list[str]:
    own = request.variables.get
    return [*filter(None, [own("HADOOP_CONF_DIR"), *hadoop_classpath(ctx), own("HADOOP_CLASSPATH")])]


def _java(ctx: ActionContext, request: Request) -> Reply:
    if not (java := clients.locate(ctx.site, "java")):
        return Reply(refusal=clients.missing(ctx.site, "java").message)
    if not hadoop_classpath(ctx):
        return Reply(refusal="it needs Hadoop's jars; install hadoop, or pyspark, which has them")
    if not request.words:
        return Reply(255, "RunJar jarFile [mainClass] args...")
    jar, *words = request.words
    if base_name(jar).startswith("hadoop-") and not (request.folder / jar).is_file():
        return Reply(refusal=f"{jar} comes with Hadoop; put it among the app's files, or install hadoop")
    # The script may have pointed HADOOP_CONF_DIR at a folder that only its old cluster had.
    with _ONE_JOB:
        variables = {"HADOOP_CONF_DIR": request.variables.get("HADOOP_CONF_DIR", "")}
        if not (request.folder / variables["HADOOP_CONF_DIR"] / "core-site.xml").is_file():
            variables = hadoop_variables(ctx, {}, mounts.mount_properties(ctx))
    classpath = _classpath(ctx, replace(request, variables={**request.variables, **variables}))
    options = " ".join(request.variables.get(name, "") for name in ("HADOOP_OPTS", "HADOOP_CLIENT_OPTS"))
    start = [java, "-Dlog4j2.level=WARN", *options.split(), "-cp", os.pathsep.join(classpath)]
    call = ["org.apache.hadoop.util.RunJar", jar, *(mounts.translate(ctx, word) for word in words)]
    return Reply(argv=(*start, *call), variables=variables)


def _streaming(ctx: ActionContext, request: Request, call: StreamingCall) -> Reply:
    obstacle = needs_hadoop_for(_body(ctx, "map-reduce", call.properties, call.streaming))
    if obstacle and "hadoop-streaming" not in ctx.site.clients:
        remedy = "set site.clients.hadoop-streaming in rayflow.toml to its streaming jar"
        return Reply(refusal=f"only Hadoop can run a streaming job with {obstacle}; {remedy}")
    # Beside the output is the one place that every node is known to reach.
    shipped = f"{parent_of(ctx.files.resolve(call.output)).rstrip('/')}/_{uuid.uuid4().hex}.files"
    try:
        files = [
            Element(tag, _ship(ctx, request.folder, entry, f"{shipped}/{number}"))
            for number, (tag, entry) in enumerate(call.shipped)
        ]
        body = _body(ctx, "map-reduce", call.properties, call.streaming, *files)
        kinds.find(body.tag)(replace(ctx, body=body))
    finally:
        with suppress(OSError):
            ctx.files.delete(shipped)
    return Reply()


def _ship(ctx: ActionContext, folder: Path, entry: str, place: str) -> str:
    """Copies a local file to where the tasks can read it. Returns what a `<file>` would say."""
    path, name = split_link(entry)
    if has_scheme(path) and not path.startswith("file:"):
        return entry
    source = folder / re.sub("^file:(//[^/]*)?", "", path)
    ctx.files.upload(source, uri := f"{place}/{source.name}")
    return f"{uri}#{name}"


def _body(ctx: ActionContext, tag: str, properties: Mapping[str, str], *children: Element) -> Element:
    entries = (
        Element("property", children=(Element("name", name), Element("value", value)))
        for name, value in properties.items()
    )
    configuration = Element("configuration", children=tuple(entries))
    return Element(tag, children=(Element("name-node", ctx.files.default_fs or ""), configuration, *children))


@contextmanager
def _stop_signal(ctx: ActionContext, has_gone: Callable[[], bool]) -> Iterator[StopSignal]:
    """A job stops with its action, and also when its command is killed."""
    stop, done = StopSignal(), threading.Event()

    def watch() -> None:
        while not done.wait(0.05):
            if ctx.stop.is_set() or has_gone():
                stop.set()
                return

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield stop
    finally:
        done.set()
        watcher.join()
