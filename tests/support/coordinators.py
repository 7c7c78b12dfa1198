"""Coordinator apps written to a folder, for tests."""

from xml.sax.saxutils import quoteattr

from rayflow.files.filesystem import Files
from rayflow.model.units import parse_time
from rayflow.oozie.apps import locate
from rayflow.oozie.coordinator.loading import load_coordinator

T = parse_time


def coordinator_xml(body="", *, configuration=None, app_path=".", after_workflow="", **attributes):
    attributes = {
        "name": "c",
        "frequency": "60",
        "start": "2021-01-10T00:00Z",
        "end": "2021-01-10T03:00Z",
        "timezone": "UTC",
        **attributes,
    }
    return (
        '<coordinator-app xmlns="uri:oozie:coordinator:0.5" xmlns:sla="uri:oozie:sla:0.2" '
        + " ".join(f"{name}={quoteattr(value)}" for name, value in attributes.items() if value is not None)
        + f">\n{body}\n<action><workflow><app-path>{app_path}</app-path>"
        + f"{_configuration(configuration or {})}</workflow>{after_workflow}</action></coordinator-app>"
    )


def dataset_xml(name, uri, *, frequency="60", initial="2021-01-01T00:00Z", zone="UTC", flag=None):
    done = "" if flag is None else f"<done-flag>{flag}</done-flag>"
    return (
        f'<dataset name="{name}" frequency="{frequency}" initial-instance="{initial}" timezone="{zone}">'
        f"<uri-template>{uri}</uri-template>{done}</dataset>"
    )


def event_xml(name, dataset, first, last=None, *, tag="data-in"):
    inner = f"<instance>{first}</instance>"
    if last:
        inner = f"<start-instance>{first}</start-instance><end-instance>{last}</end-instance>"
    return f'<{tag} name="{name}" dataset="{dataset}">{inner}</{tag}>'


def load(folder, xml, properties=None):
    (folder / "coordinator.xml").write_text(xml)
    app = locate(str(folder / "coordinator.xml"), properties or {}, Files({}), staging=folder / "staging")
    return load_coordinator(app, Files({}))[0]


def bundle_xml(members, *, path="coordinator.xml", controls=""):
    """`members` gives each coordinator's properties, by its name."""
    parts = "".join(
        f'<coordinator name="{name}"><app-path>{path}</app-path>{_configuration(properties)}</coordinator>'
        for name, properties in members.items()
    )
    return f'<bundle-app xmlns="uri:oozie:bundle:0.2" name="b">{controls}{parts}</bundle-app>'


def _configuration(properties):
    entries = "".join(
        f"<property><name>{name}</name><value>{value}</value></property>"
        for name, value in properties.items()
    )
    return f"<configuration>{entries}</configuration>"
