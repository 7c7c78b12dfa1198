"""What an action takes from `<global>`, config-default.xml and `<credentials>`."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace

from rayflow.model.element import Element
from rayflow.model.errors import InputError
from rayflow.oozie.properties import configuration_element
from rayflow.oozie.workflow.schema import LAUNCHER_PROPERTIES, OWN_KINDS

GLOBAL_PROPERTY = "oozie.wf.globalconf"
"""Carries a `<global>` to the sub-workflows that `<propagate-configuration/>`, as in Oozie."""

_SELF_CONTAINED = ("email", "ssh", *OWN_KINDS)


@dataclass(frozen=True, slots=True)
class ActionSettings:
    """What `<global>` and an action can both give. Everything is still a template."""

    name_node: str = ""
    resource_manager: str = ""
    job_xmls: list[str] = field(default_factory=list)
    configuration: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, element: Element | None) -> "ActionSettings":
        if element is None:
            return cls()
        launcher = element.find("launcher") or Element("launcher")
        from_launcher = {name: launcher.value(tag) for tag, name in LAUNCHER_PROPERTIES.items()}
        layers = [from_launcher, element.properties()]
        if element.tag == "global":
            layers.reverse()
        return cls(
            element.value("name-node"),
            element.value("resource-manager") or element.value("job-tracker"),
            element.values("job-xml"),
            # Oozie's reader passes over a property with an empty value.
            {name: value for layer in layers for name, value in layer.items() if value},
        )

    @classmethod
    def from_parent(cls, properties: Mapping[str, str]) -> "ActionSettings":
        try:
            given = cls(**json.loads(properties.get(GLOBAL_PROPERTY, "{}")))
            return cls(
                str(given.name_node),
                str(given.resource_manager),
                [str(path) for path in given.job_xmls],
                {name: str(value) for name, value in given.configuration.items()},
            )
        except (ValueError, TypeError, AttributeError, RecursionError):
            raise InputError(f"the property {GLOBAL_PROPERTY} is for a parent workflow to set") from None

    def for_children(self) -> str:
        return json.dumps(asdict(self))

    def over(self, lower: "ActionSettings") -> "ActionSettings":
        return ActionSettings(
            self.name_node or lower.name_node,
            self.resource_manager or lower.resource_manager,
            # The later file wins, and Oozie up to 5.1 puts the inherited ones last.
            [*self.job_xmls, *(path for path in lower.job_xmls if path not in self.job_xmls)],
            {**lower.configuration, **self.configuration},
        )


def complete(body: Element, shared: ActionSettings, config_default: Mapping[str, str]) -> Element:
    """Returns the action's body with everything that it inherits written into it."""
    if body.tag in _SELF_CONTAINED:
        return body
    settings = ActionSettings.of(body).over(shared)
    if body.tag == "sub-workflow":
        # Its configuration becomes the child's properties, and the child has a config-default.xml of its own.
        settings = replace(settings, job_xmls=[])
    else:
        settings = settings.over(ActionSettings(configuration=dict(config_default)))
    added = [Element("job-xml", path) for path in settings.job_xmls]
    if settings.name_node and not body.value("name-node"):
        added.append(Element("name-node", settings.name_node))
    own_manager = body.find("resource-manager") or body.find("job-tracker")
    if settings.resource_manager and not own_manager and body.tag not in ("fs", "sub-workflow"):
        added.append(Element("resource-manager", settings.resource_manager))
    if settings.configuration:
        added.append(configuration_element(settings.configuration))
    replaced = {"configuration", "launcher", *(child.tag for child in added)}
    return replace(body, children=(*added, *(child for child in body.children if child.tag not in replaced)))


def credential_names(action: Element) -> list[str]:
    return [name.strip() for name in action.attributes.get("cred", "").split(",") if name.strip()]


def credentials(root: Element) -> dict[str, Element]:
    """The workflow's credentials by lower-case name, which is how Oozie looks them up."""
    return {
        each.attributes.get("name", "").lower(): each
        for block in root.all("credentials")
        for each in block.all("credential")
    }
