"""What Oozie's launcher tells a program: the action's configuration, as a file, and its environment."""

import os
import re
import shlex
from collections.abc import Mapping
from html import escape
from pathlib import Path
from xml.etree import ElementTree

from rayflow.actions.clients import OWN_SCRIPTS
from rayflow.actions.context import ActionContext
from rayflow.actions.staging import private_folder, write_private
from rayflow.model.errors import ActionError

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def action_configuration(ctx: ActionContext) -> dict[str, str]:
    """The action's `<configuration>` and credentials, with what Oozie adds to them."""
    body = ctx.body
    added = {
        "user.name": ctx.files.user,
        "fs.defaultFS": body.value("name-node"),
        "yarn.resourcemanager.address": body.value("resource-manager") or body.value("job-tracker"),
        "oozie.job.id": ctx.run_id,
        "oozie.action.id": f"{ctx.run_id}@{ctx.action.name}",
    }
    own = body.properties() | body.properties("credential")
    if not own.get("mapred.job.name"):
        added["mapreduce.job.name"] = (
            f"oozie:action:T={body.tag}:W={ctx.spec.workflow.name}:A={ctx.action.name}:ID={ctx.run_id}"
        )
    return {name: value for name, value in added.items() if value} | own


def write_configuration(path: Path, properties: Mapping[str, str], *, over: Path | None = None) -> Path:
    """Writes properties as Hadoop's XML, on top of those in the file `over`."""
    entries: list[str] = []
    if over and over.is_file():
        try:
            earlier = ElementTree.parse(over).getroot()
        except ElementTree.ParseError as error:
            raise ActionError("JA009", f"the worker's {over} cannot be read: {error}") from None
        # Those that are replaced are left out, since a later entry cannot override a <final> one.
        kept = (each for each in earlier if each.findtext("name", "").strip() not in properties)
        entries += (ElementTree.tostring(each, "unicode") for each in kept)
    entries += (
        f"<property><name>{escape(name, False)}</name><value>{escape(value, False)}</value></property>\n"
        for name, value in properties.items()
    )
    text = f"<configuration>{''.join(entries)}</configuration>"
    # A control character, such as the delimiter \x01, can be written only as a reference, in XML 1.1.
    text = _NOT_IN_XML.sub(lambda found: f"&#{ord(found[0])};", text)
    version = "1.1" if "&#" in text.replace("&amp;#", "") else "1.0"
    path.parent.mkdir(parents=True, exist_ok=True)
    # An XML parser reads a plain carriage return as a line feed.
    text = text.replace("\r", "&#13;")
    return write_private(path, f'<?xml version="{version}" encoding="UTF-8"?>\n{text}\n')


def java_options(ctx: ActionContext) -> list[str]:
    """The JVM's options, split into words as YARN's shell would. Nothing in them is expanded."""
    properties = ctx.body.properties()
    older = ("mapred.child.java.opts", "mapreduce.map.java.opts", "yarn.app.mapreduce.am.command-opts")
    given = [*ctx.body.values("java-opt"), *ctx.body.values("java-opts")]
    texts = given or [properties.get(f"oozie.launcher.{name}", "") for name in (*older, "javaopts")]
    try:
        return [word for text in texts for word in shlex.split(text)]
    except ValueError as error:
        raise ActionError("JA018", f"the Java options cannot be split into words: {error}") from None


def launcher_environment(ctx: ActionContext, configuration: Mapping[str, str]) -> dict[str, str]:
    """Writes the configuration, and gives the variables that every launched program gets."""
    # The worker's own scripts folder comes last, for a `python` or a client installed beside rayflow.
    env = {"PATH": os.pathsep.join([*os.get_exec_path(), str(OWN_SCRIPTS)])}
    older = [
        configuration.get(f"oozie.launcher.{name}", "")
        for name in ("mapred.child.env", "mapreduce.map.env", "yarn.app.mapreduce.am.env")
    ]
    for text in (*older, ctx.body.properties().get("oozie.launcher.env", "")):
        for pair in re.split(r"[:,]\s*(?=[A-Za-z_]\w*=)", text):
            set_variable(env, pair)
    env["OOZIE_ACTION_CONF_XML"] = str(write_configuration(private_folder(ctx) / "action.xml", configuration))
    return env


def set_variable(env: dict[str, str], pair: str, *, extends: bool = True) -> bool:
    """Sets `NAME=value` without expanding the value. Returns False if the pair is malformed.

    With `extends`, which is for the variables that YARN would set, a search path can name its own value.
    """
    name, equals, value = pair.partition("=")
    if not (name := name.strip()) or not equals:
        return False
    if extends and name.endswith("PATH"):
        before = env.get(name, os.environ.get(name, ""))
        parts = (before if part == f"${name}" else part for part in value.split(os.pathsep))
        value = os.pathsep.join(filter(None, parts))
    env[name] = value
    return True
