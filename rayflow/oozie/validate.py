"""Checks definitions without running them or knowing their parameters: one file, or a whole repository."""

import getpass
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from rayflow.files.layer import Files
from rayflow.model.element import Element
from rayflow.model.errors import DefinitionError, InputError, Problem, did_you_mean
from rayflow.oozie import apps
from rayflow.oozie.callers import with_callers
from rayflow.oozie.documents import read_xml, root_tag
from rayflow.oozie.effects import refusal, without_effect
from rayflow.oozie.findings import Findings, in_order
from rayflow.oozie.needs import Needs, find_needs
from rayflow.oozie.parameters import defaults, over_defaults, read_config_default, without_parameters
from rayflow.oozie.properties import read_properties, resolve
from rayflow.oozie.scope import NODE_FUNCTIONS, functions_without_run
from rayflow.oozie.shapes import check_template, templates_in
from rayflow.oozie.workflow.inheritance import Settings, complete, credential_names, credentials
from rayflow.oozie.workflow.loading import check_workflow
from rayflow.oozie.workflow.policies import check_policies
from rayflow.oozie.workflow.python_files import check_python_files
from rayflow.oozie.workflow.routes import HINTS
from rayflow.oozie.workflow.schema import NODE_TAGS, bodies

_USUAL_NAMES = [f"{kind}.xml" for kind in apps.PATH_PROPERTIES]


@dataclass(frozen=True, slots=True)
class Report:
    path: str
    errors: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    needs: Needs = Needs()

    @property
    def valid(self) -> bool:
        return not self.errors


def validate(
    paths: Iterable[str | Path], overrides: Mapping[str, str] | None = None, *, alone: bool = False
) -> list[Report]:
    """A report for each definition that is named, or lies at any depth in a folder that is.

    `alone` is for a definition that came without its app's other files.
    """
    reports: list[Report] = []
    for path in map(Path, paths):
        try:
            found = list(_definitions(path, overrides or {}))
        except InputError as error:
            reports.append(Report(str(path), _problems(error, path)))
        else:
            reports += [
                _report(definition, properties, overrides or {}, alone) for definition, properties in found
            ]
    needs = with_callers({report.path: report.needs for report in reports})
    return [replace(report, needs=needs[report.path]) for report in reports]


def _definitions(path: Path, overrides: Mapping[str, str]) -> Iterator[tuple[Path, Path | None]]:
    """Each with the properties file that goes with it."""
    if path.is_dir():
        if not (found := list(_search(path))):
            raise InputError("there is no workflow, coordinator or bundle in this folder")
        yield from ((definition, _properties_for(definition)) for definition in found)
    elif apps.is_properties(path):
        properties = {**read_properties(path), **overrides}
        if not (definition := apps.definition_beside(path, properties)):
            raise InputError(apps.explain_absence(path, properties))
        yield definition, path
    else:
        yield path, _properties_for(path)


def _search(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in (Path(parent, name) for name in sorted(names) if name.lower().endswith(".xml")):
            # One that is too broken to show its root is still known by its name.
            if path.is_file() and (
                (tag := root_tag(path)) in apps.KINDS or (path.name in _USUAL_NAMES and not tag)
            ):
                yield path


def _properties_for(definition: Path) -> Path | None:
    if beside := apps.job_properties(definition.parent):
        return beside
    above = apps.job_properties(definition.parent.parent)
    try:
        return (
            above if above and apps.definition_beside(above, read_properties(above)) == definition else None
        )
    except InputError:
        return None


def _report(path: Path, properties_file: Path | None, overrides: Mapping[str, str], alone: bool) -> Report:
    findings = Findings(str(path))
    needs = Needs()
    try:
        root = read_xml(path)
        kind = apps.kind_of(path)
        config_default = read_config_default(path, findings, kind)
        default_values, given = defaults(root) | config_default, {"user.name": getpass.getuser()}
        try:
            given |= _read_properties(properties_file, findings) if properties_file else {}
            properties = resolve(over_defaults(default_values, given | dict(overrides)))
        except InputError as error:
            findings.errors += _problems(error, path)
            properties = default_values | given
        if kind == "workflow":
            root = _check_workflow(root, None if alone else path.parent, properties, config_default, findings)
        else:
            from rayflow.oozie import coordinator

            coordinator.check(root, path, findings)
        needs = find_needs(root, properties, None if alone else path.parent)
    except InputError as error:
        findings.errors += _problems(error, path)
    return Report(str(path), in_order(findings.errors), in_order(findings.warnings), needs)


def _read_properties(path: Path, findings: Findings) -> dict[str, str]:
    properties = read_properties(path)
    for name, value in properties.items():
        if re.fullmatch(r"""(["'])(\w+://|/|\$\{).*\1""", value):
            message = f"the quotes around the value of '{name}' are part of it, here as in Oozie"
            findings.warnings.append(Problem(str(path), None, message))
    return properties


def _problems(error: InputError, path: Path) -> list[Problem]:
    return (
        list(error.problems) if isinstance(error, DefinitionError) else [Problem(str(path), None, str(error))]
    )


def _check_workflow(
    root: Element,
    folder: Path | None,
    properties: Mapping[str, str],
    config_default: Mapping[str, str],
    findings: Findings,
) -> Element:
    """Gives the definition without the nodes that no run reaches."""
    from rayflow.oozie.coordinator.sla import check_slas

    outline = check_workflow(root, properties, findings)
    check_slas(root, findings)
    if folder:
        check_python_files(outline, folder, findings)
    shared = Settings.of(root.find("global"))
    inherited = {**config_default, **properties, **shared.configuration}
    check_policies((outline.elements[name] for name in outline.nodes), inherited, findings)
    known_credentials, completed = credentials(root), []
    for action in (outline.elements[name] for name in outline.nodes):
        for body in bodies(action)[:1] if action.tag == "action" else ():
            completed.append(complete(body, shared, config_default))
            if refused := refusal(completed[-1]):
                findings.warn(action, f"a run that reaches this action fails: {refused}")
        for name in credential_names(action):
            if name.lower() not in known_credentials and "${" not in name:
                hint = did_you_mean(name, known_credentials)
                findings.warn(action, f"there is no credential '{name}' in <credentials>{hint}")
    if idle := without_effect(completed, properties):
        findings.warn(
            None, f"these are for Hadoop or Oozie's launcher, and have no effect here: {', '.join(idle)}"
        )
    functions = functions_without_run({}, Files({}))
    for holder, template in templates_in(without_parameters(root)):
        for node in check_template(holder, template, functions, findings).first_arguments(*NODE_FUNCTIONS):
            if node not in outline.elements:
                hint = did_you_mean(node, outline.elements) if len(findings.warnings) < HINTS else ""
                findings.warn(holder, f"an expression asks about '{node}', and there is no such node{hint}")
    reached = (
        child
        for child in root.children
        if child.tag not in NODE_TAGS or child.attributes.get("name", "").strip() in outline.nodes
    )
    return replace(root, children=tuple(reached))
