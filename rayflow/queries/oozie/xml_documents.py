"""A job's definition, configuration and dry run as the XML that Oozie shows. Secrets are hidden here."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from lxml import etree

from rayflow.files.text_files import read_bytes
from rayflow.files.uris import base_name
from rayflow.model.element import Element
from rayflow.model.errors import InputError
from rayflow.model.ids import kind_of
from rayflow.model.run import RunSpec
from rayflow.model.secret_detection import is_secret, secrets_of
from rayflow.model.secret_masking import HIDDEN, Masker
from rayflow.oozie.apps import PATH_PROPERTIES, Kind
from rayflow.oozie.properties import configuration_element
from rayflow.oozie.xml_parser import parse_xml
from rayflow.store import snapshots
from rayflow.store.storage import Storage

NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def pinned_definition(storage: Storage, job_id: str, spec: RunSpec) -> Path:
    """The job's XML file in its code snapshot, whatever has become of the original."""
    kind: Kind = kind_of(job_id).value
    if named := spec.params.get(PATH_PROPERTIES[kind]):
        folder = snapshots.unpack(storage, spec.code.snapshot, snapshots.process_cache()) / spec.code.folder
        for name in (base_name(str(named)), f"{kind}.xml"):
            if (folder / name).is_file():
                return folder / name
    raise InputError(f"{job_id} was not made from a {kind}.xml, and has no definition to show [E0710]")


def definition(path: Path, params: Mapping[str, Any], known: Collection[str] = ()) -> str:
    data = read_bytes(path)
    masker = _masker(parse_xml(data, path.name), params, known)
    parser = etree.XMLParser(resolve_entities=False, no_network=True, recover=True)
    encoding = etree.fromstring(data.lstrip(), parser).getroottree().docinfo.encoding
    return masker.text(data.decode(encoding or "utf-8", "replace").removeprefix("\ufeff"))


def configuration(properties: Mapping[str, str]) -> str:
    """Properties as Hadoop's XML. This hides no secret, so mask the properties before showing it."""
    return _written(configuration_element(dict(sorted(properties.items()))))


def action_body(body: Element, params: Mapping[str, Any], known: Collection[str] = ()) -> str:
    return _written(_without_secrets(body).map_text(_masker(body, params, known).text))


def planned_slot(slot: Mapping[str, Any], params: Mapping[str, Any]) -> str:
    """A slot from `oozie.coordinator.plan`, as Oozie's dry run prints it."""

    def events(tag: str, each: str, uris: Mapping[str, list[str]]) -> Element:
        named = (Element(each, "", {"name": n}, (Element("uris", "#".join(u)),)) for n, u in uris.items())
        return Element(tag, children=tuple(named))

    workflow = Element("workflow", children=(configuration_element(slot["properties"]),))
    children = (
        events("input-events", "data-in", slot["inputs"]),
        events("output-events", "data-out", slot["outputs"]),
        Element("action", children=(workflow,)),
    )
    attributes = {"instance-number": str(slot["number"]), "action-nominal-time": slot["nominal_time"]}
    return action_body(Element("coordinator-app", "", attributes, children), params)


def _masker(root: Element, params: Mapping[str, Any], known: Collection[str]) -> Masker:
    """A secret can be written in the XML itself, also as the argument after its flag."""
    pairs = [(each.value("name"), each.value("value")) for each in root.walk() if each.tag == "property"]
    pairs += [(each.attributes.get("name", each.tag), each.text.strip()) for each in root.walk()]
    words = " ".join("-" if "${" in text else text for _, text in pairs if text)
    named = [{name: text} for name, text in pairs if "${" not in text]
    return Masker({"values": [params, named, words]}, secrets_of(root).union(known))


def _without_secrets(element: Element) -> Element:
    """Hides secret properties by their names, since a masker leaves very short values alone."""
    if element.tag == "property" and is_secret(element.value("name")) and element.value("value"):
        return configuration_element({element.value("name"): HIDDEN}).children[0]
    children = tuple(map(_without_secrets, element.children))
    return Element(element.tag, element.text, element.attributes, children, element.namespace)


def _written(root: Element) -> str:
    def node(element: Element) -> etree._Element:
        made = etree.Element(element.tag, dict(element.attributes))
        made.text = element.text if element.text.strip() or not element.children else None
        made.extend([node(child) for child in element.children])
        return made

    clean = root.map_text(lambda text: NOT_XML.sub("\ufffd", text))
    return etree.tostring(node(clean), encoding="unicode", pretty_print=True).rstrip()
