"""The defaults of a workflow, coordinator or bundle: its `<parameters>`, and the file beside it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from rayflow.model.element import Element
from rayflow.model.errors import DefinitionError
from rayflow.model.parameter import Parameter, shown_default
from rayflow.oozie.apps import Kind
from rayflow.oozie.diagnostics import Diagnostics
from rayflow.oozie.properties import circular, read_properties

_DEFAULTS_FILES: Mapping[Kind, str] = {
    "workflow": "config-default.xml",
    "coordinator": "coord-config-default.xml",
    "bundle": "bundle-config-default.xml",
}


def read_config_default(
    definition: Path, diagnostics: Diagnostics, kind: Kind = "workflow"
) -> dict[str, str]:
    """Reads the defaults file beside a definition. Each kind of app has a file of its own."""
    path = definition.with_name(_DEFAULTS_FILES[kind])
    try:
        entries = read_properties(path) if path.is_file() else {}
    except DefinitionError as error:
        diagnostics.errors += error.problems
        return {}
    if "user.name" in entries:
        diagnostics.error(None, f"{path.name} may not set user.name", "E0808")
    return entries


def over_defaults(default_values: Mapping[str, str], given: Mapping[str, str]) -> dict[str, str]:
    """Lays `given` over the defaults. A default such as `stage=${stage}` sets nothing, and is left out."""
    merged = {**default_values, **given}
    wanted = circular(merged) - given.keys()
    return {name: value for name, value in merged.items() if name not in wanted}


def declared(root: Element) -> list[Element]:
    return [entry for block in root.all("parameters") for entry in block.all("property")]


def defaults(root: Element) -> dict[str, str]:
    """The first default of each name."""
    return {
        each.value("name"): each.value("value") for each in reversed(declared(root)) if each.find("value")
    }


def described(root: Element, definition: Path, kind: Kind) -> tuple[Parameter, ...]:
    """The declared parameters, each with the default that applies. Loading the app reports any fault."""
    values = defaults(root) | read_config_default(definition, Diagnostics(definition.name), kind)
    names = (each.value("name") for each in declared(root))
    return tuple(
        Parameter(name, name not in values, shown_default(name, values[name]) if name in values else None)
        for name in names
    )


def without_parameters(root: Element) -> Element:
    """The definition without `<parameters>`, whose defaults are substituted and are not EL."""
    return replace(root, children=tuple(child for child in root.children if child.tag != "parameters"))


def check_parameters(root: Element, diagnostics: Diagnostics) -> None:
    for entry in declared(root):
        if entry.find("name") and not entry.value("name"):
            diagnostics.error(entry, "a parameter's name is empty", "E0739")


def with_parameters(root: Element, properties: Mapping[str, str], diagnostics: Diagnostics) -> dict[str, str]:
    """Adds the defaults. A parameter without a value is reported once, and then counts as empty."""
    complete = over_defaults(defaults(root), properties)
    for entry in declared(root):
        if (name := entry.value("name")) and name not in complete:
            diagnostics.error(
                entry, f"the parameter '{name}' has no value; set it with -D {name}=...", "E0738"
            )
            complete[name] = ""
    return complete
