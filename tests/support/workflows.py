"""Small workflow.xml files, written from their parts."""

from xml.sax.saxutils import escape

import pytest

from rayflow.files.filesystem import Files
from rayflow.model.errors import DefinitionError
from rayflow.oozie.apps import locate
from rayflow.oozie.workflow.loading import load_workflow


def workflow(*nodes, start="a", head="", name="test"):
    """The root is on line 1, the start on line 2, and each node on a line of its own from line 3."""
    return "\n".join(
        [
            f'<workflow-app xmlns="uri:oozie:workflow:1.0" name="{name}">{head}',
            f'<start to="{start}"/>',
            *nodes,
            '<kill name="fail"><message>failed</message></kill>',
            '<end name="end"/></workflow-app>',
        ]
    )


def action(name="a", body="<fs/>", ok="end", error="fail", attributes=""):
    return f'<action name="{name}" {attributes}>{body}<ok to="{ok}"/><error to="{error}"/></action>'


def fork(name, *paths):
    return f'<fork name="{name}">' + "".join(f'<path start="{path}"/>' for path in paths) + "</fork>"


def decision(name, cases, default):
    written = "".join(f'<case to="{to}">{escape(when)}</case>' for to, when in cases)
    return f'<decision name="{name}"><switch>{written}<default to="{default}"/></switch></decision>'


def shell(*arguments, settings=""):
    listed = "".join(f"<argument>{argument}</argument>" for argument in arguments)
    return f'<shell xmlns="uri:oozie:shell-action:1.0">{settings}<exec>echo</exec>{listed}</shell>'


def own(kind, children):
    return f'<{kind} xmlns="uri:rayflow:action:1.0">{children}</{kind}>'


def configuration(entries, tag="configuration"):
    written = "".join(
        f"<property><name>{name}</name>{'' if value is None else f'<value>{value}</value>'}</property>"
        for name, value in entries.items()
    )
    return f"<{tag}>{written}</{tag}>"


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def load(folder, xml, overrides=None, *, files=None, literal=()):
    write(folder, {"workflow.xml": xml, **(files or {})})
    return load_workflow(locate(str(folder), overrides or {}, Files({}), staging=folder, literal=literal))


def problems(folder, xml, overrides=None, **options):
    with pytest.raises(DefinitionError) as refusal:
        load(folder, xml, overrides, **options)
    return list(refusal.value.problems)
