"""Loads a workflow app, with its properties, into the graph that a run follows."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from rayflow.files.text_files import read_bytes
from rayflow.model.element import Element
from rayflow.model.errors import InputError
from rayflow.model.graph import Action, Decision, Fork, Node, WorkflowGraph
from rayflow.oozie import el
from rayflow.oozie.apps import App
from rayflow.oozie.diagnostics import Diagnostics
from rayflow.oozie.el.evaluator import describe_unset
from rayflow.oozie.parameters import check_parameters, over_defaults, read_config_default, with_parameters
from rayflow.oozie.properties import circular, derived_from, naming_secrets, resolve, resolve_as_hadoop
from rayflow.oozie.unsupported import UNKNOWN_CREDENTIAL, check_job_properties
from rayflow.oozie.workflow.functions import property_functions
from rayflow.oozie.workflow.graph_checks import FORK_JOIN_SWITCH, check_routes
from rayflow.oozie.workflow.inheritance import (
    GLOBAL_PROPERTY,
    ActionSettings,
    complete,
    credential_names,
    credentials,
)
from rayflow.oozie.workflow.outline import Outline, read_outline
from rayflow.oozie.workflow.policies import OPTION_PROPERTIES, check_property_names, read_policy
from rayflow.oozie.workflow.schema import check_schema
from rayflow.oozie.xml_parser import parse_xml
from rayflow.oozie.xml_schema import templates_in

_SKIP_CREDENTIALS = "oozie.credentials.skip"


def load_workflow(
    app: App, evaluated: list[str] | None = None, *, is_deployed: bool = False
) -> tuple[WorkflowGraph, dict[str, str]]:
    """The graph, without the nodes that no route leads to, and the run's resolved properties.

    Raises one `DefinitionError` with every problem. `evaluated` collects the templates that shaped the graph.
    """
    diagnostics = Diagnostics(app.label, is_deployed=is_deployed)
    root = parse_xml(read_bytes(app.path), app.label)
    config_default = read_config_default(Path(app.label), diagnostics)
    given = with_parameters(root, over_defaults(config_default, app.properties), diagnostics)
    outline = check_workflow(root, given, diagnostics)
    literal = {*app.literal, GLOBAL_PROPERTY}
    try:
        properties = resolve(given, literal)
        inherited = _default_templates(config_default, properties, derived_from(given, literal))
        shared = ActionSettings.of(root.find("global")).over(ActionSettings.from_parent(properties))
    except InputError as error:
        diagnostics.error(None, str(error))
        raise diagnostics.failure() from None
    for name in el.CONSTANTS.keys() & properties.keys():
        diagnostics.error(
            None, f"'{name}' is a constant of the expression language, and cannot name a property", "E0808"
        )

    functions = property_functions(properties)

    def evaluate(template: str) -> str:
        if evaluated is not None:
            evaluated.append(template)
        return el.render(template, properties, functions)

    known = credentials(root)
    options = {name: _escaped(properties[name]) for name in OPTION_PROPERTIES if name in properties}
    configuration = {**inherited, **options, **shared.configuration}
    nodes = dict(outline.nodes)
    for name, node in nodes.items():
        if isinstance(node, Action):
            element = outline.elements[name]
            body = complete(node.body, shared, inherited)
            skips = body.properties().get(_SKIP_CREDENTIALS) or properties.get(_SKIP_CREDENTIALS, "")
            names = credential_names(element) if known and skips.lower() != "true" else []
            wanted = [known.get(each.lower()) or Element(UNKNOWN_CREDENTIAL, each) for each in names]
            nodes[name] = replace(
                node,
                body=replace(body, children=(*body.children, *wanted)),
                policy=read_policy(element, node.body, configuration, evaluate, diagnostics),
            )
            if shared != ActionSettings() and body.find("propagate-configuration"):
                properties[GLOBAL_PROPERTY] = shared.for_children()
    _check_first_nodes(replace(outline, nodes=nodes), properties, diagnostics)
    try:
        title = evaluate(root.attributes.get("name", "")).strip()
    except el.ELError as error:
        diagnostics.error(root, f"the workflow's name: {error}")
    diagnostics.raise_errors()
    sla, secrets = root.find("info"), naming_secrets(properties)
    return WorkflowGraph(title, outline.start, nodes, sla=sla, secret_properties=secrets), properties


def outline_workflow(app: App) -> WorkflowGraph:
    """The graph alone, to be drawn: it needs no parameter, and its actions are as written."""
    diagnostics = Diagnostics(app.label)
    root = parse_xml(read_bytes(app.path), app.label)
    properties = {**read_config_default(Path(app.label), diagnostics), **app.properties}
    outline = check_workflow(root, properties, diagnostics)
    diagnostics.raise_errors()
    return WorkflowGraph(root.attributes["name"], outline.start, outline.nodes)


def check_workflow(root: Element, properties: Mapping[str, str], diagnostics: Diagnostics) -> Outline:
    """Checks the elements and the graph, and keeps the nodes that a run can reach."""
    check_schema(root, diagnostics)
    check_parameters(root, diagnostics)
    check_property_names(root, properties, diagnostics)
    check_job_properties(properties, diagnostics)
    outline = read_outline(root, diagnostics)
    pair_forks = properties.get(FORK_JOIN_SWITCH, "").strip().lower() != "false"
    reached = check_routes(outline, diagnostics, pair_forks=pair_forks)
    return replace(outline, nodes={name: node for name, node in outline.nodes.items() if name in reached})


def _default_templates(
    config_default: Mapping[str, str], properties: Mapping[str, str], literal: frozenset[str]
) -> dict[str, str]:
    """config-default.xml as each action inherits it. Values it cannot resolve come from the job."""
    templates, left_to_job = {}, circular(config_default)
    alone = resolve_as_hadoop(
        {name: value for name, value in config_default.items() if name not in left_to_job}
    )
    for name in config_default:
        if name in alone and "$" not in alone[name]:
            templates[name] = alone[name]
        elif isinstance(properties.get(name), el.Reference):
            templates[name] = f"${{wf:conf({el.as_operand(name)})}}"
        elif name in properties:
            templates[name] = _escaped(properties[name]) if name in literal else properties[name]
    return {name: template for name, template in templates.items() if template}


def _escaped(value: str) -> str:
    return value.replace("${", "\\${")


def _check_first_nodes(outline: Outline, properties: Mapping[str, str], diagnostics: Diagnostics) -> None:
    """Reports unset variables in the first nodes, which every run is sure to evaluate."""
    named: set[str] = set()
    for node in _first_nodes(outline):
        element = node.body if isinstance(node, Action) else outline.elements[node.name]
        for holder, template in templates_in(element):
            try:
                unset = [name for name in el.uses(template).certain if name not in properties]
            except el.ELError:
                continue
            for name in unset:
                if name not in named:
                    named.add(name)
                    diagnostics.error(holder if holder.line else element, describe_unset(name, properties))


def _first_nodes(outline: Outline) -> Iterator[Node]:
    pending, seen = [outline.start], set()
    while pending:
        node = outline.nodes.get(pending.pop())
        if node and node.name not in seen:
            seen.add(node.name)
            if isinstance(node, Fork):
                pending += reversed(node.paths)
            elif isinstance(node, Action | Decision):
                yield node
