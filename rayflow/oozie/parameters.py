"""The `<parameters>` that a workflow, coordinator or bundle declares."""

from collections.abc import Mapping
from dataclasses import replace

from rayflow.model.element import Element
from rayflow.oozie.findings import Findings


def declared(root: Element) -> list[Element]:
    return [entry for block in root.all("parameters") for entry in block.all("property")]


def defaults(root: Element) -> dict[str, str]:
    """The first default of each name."""
    return {
        each.value("name"): each.value("value") for each in reversed(declared(root)) if each.find("value")
    }


def without_parameters(root: Element) -> Element:
    """What is EL in a definition: the defaults of its parameters are substituted, not evaluated."""
    return replace(root, children=tuple(child for child in root.children if child.tag != "parameters"))


def check_parameters(root: Element, findings: Findings) -> None:
    for entry in declared(root):
        if entry.find("name") and not entry.value("name"):
            findings.error(entry, "a parameter's name is empty", "E0739")


def with_parameters(root: Element, properties: Mapping[str, str], findings: Findings) -> dict[str, str]:
    """Adds the defaults. A parameter with no value is an error, and is left empty so that it is only one."""
    complete = {**defaults(root), **properties}
    for entry in declared(root):
        if (name := entry.value("name")) and name not in complete:
            findings.error(entry, f"the parameter '{name}' has no value; set it with -D {name}=...", "E0738")
            complete[name] = ""
    return complete
