"""The nodes of a workflow as written, before any property is known."""

import re
from dataclasses import dataclass

from rayflow.model.element import Element
from rayflow.model.graph import Action, Case, Decision, End, Fork, Join, Kill, Node
from rayflow.oozie.diagnostics import Diagnostics
from rayflow.oozie.el.values import brief
from rayflow.oozie.workflow.schema import NODE_TAGS, bodies, runs_users_python

MAX_NODES = 50_000

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]*")


@dataclass(frozen=True, slots=True)
class Outline:
    root: Element
    start: str
    nodes: dict[str, Node]
    """A missing transition is an empty name here, and has been reported as an error."""
    elements: dict[str, Element]

    @property
    def actions(self) -> list[tuple[Element, Element]]:
        """Each `<action>` that has a body, with that body."""
        actions = (node for node in self.nodes.values() if isinstance(node, Action) and node.body.tag)
        return [(self.elements[action.name], action.body) for action in actions]

    def transition(self, name: str | None, target: str) -> Element | None:
        """The element in which the node `name`, or the start for None, names `target`."""
        owner = self.root.find("start") if name is None else self.elements[name]
        candidates = _transitions(owner) if owner else []
        return next((each for each in candidates if target in (_to(each), _to(each, "start"))), owner)


def read_outline(root: Element, diagnostics: Diagnostics) -> Outline:
    written = [child for child in root.children if child.tag in NODE_TAGS]
    if len(written) > MAX_NODES:
        diagnostics.error(root, f"the workflow has {len(written):,} nodes, over the limit of {MAX_NODES:,}")
        diagnostics.raise_errors()
    elements: dict[str, Element] = {}
    for element in written:
        if "name" not in element.attributes:
            continue
        name = _to(element, "name")
        if not _NAME.fullmatch(name):
            rule = "it takes letters, digits, '_' and '-', and begins with a letter or '_'"
            diagnostics.error(element, f"'{brief(name)}' is not a node's name: {rule}", "E0724")
        if (first := elements.setdefault(name, element)) is not element:
            diagnostics.error(element, f"the name '{name}' is already taken, on line {first.line}", "E0705")
    for transition in (each for element in (*root.all("start"), *written) for each in _transitions(element)):
        for attribute in ("to", "start"):
            if attribute in transition.attributes and not _to(transition, attribute):
                diagnostics.error(transition, f"the '{attribute}' of <{transition.tag}> is empty", "E0701")
    nodes = {name: _node(name, element) for name, element in elements.items()}
    return Outline(root, _to(root.find("start")), nodes, elements)


def _transitions(node: Element) -> list[Element]:
    return [node, *(node.find("switch") or node).children]


def _to(element: Element | None, attribute: str = "to") -> str:
    return element.attributes.get(attribute, "").strip() if element else ""


def _node(name: str, element: Element) -> Node:
    match element.tag:
        case "action":
            body = next(iter(bodies(element)), Element(""))
            return Action(
                name,
                body,
                ok=_to(element.find("ok")),
                error=_to(element.find("error")),
                waits=body.tag in ("sub-workflow", "processor", "external", "approval"),
                imports_code=runs_users_python(body.tag),
                sla=element.find("info"),
            )
        case "decision":
            switch = element.find("switch") or element
            cases = tuple(Case(case.text.strip(), _to(case)) for case in switch.all("case"))
            return Decision(name, cases, _to(switch.find("default")))
        case "fork":
            return Fork(name, tuple(_to(path, "start") for path in element.all("path")))
        case "join":
            return Join(name, _to(element))
        case "kill":
            return Kill(name, element.value("message"))
        case _:
            return End(name)
