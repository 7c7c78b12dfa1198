"""Checks definitions without running them or knowing their parameters: one file, or a whole repository."""

import getpass
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from rayflow.files.filesystem import Files
from rayflow.model.element import Element
from rayflow.model.errors import DefinitionError, InputError, Problem, did_you_mean
from rayflow.oozie import apps, el
from rayflow.oozie.coordinator.loading import check_definition
from rayflow.oozie.coordinator.sla import check_slas
from rayflow.oozie.diagnostics import Diagnostics, in_order
from rayflow.oozie.el.evaluator import describe_misuse
from rayflow.oozie.parameters import defaults, over_defaults, read_config_default, without_parameters
from rayflow.oozie.properties import read_properties, resolve
from rayflow.oozie.requirements import Requirements, find_requirements, with_callers
from rayflow.oozie.unsupported import unsupported_launcher, without_effect
from rayflow.oozie.workflow.functions import NODE_FUNCTIONS, functions_without_run
from rayflow.oozie.workflow.graph_checks import MAX_HINTS
from rayflow.oozie.workflow.inheritance import ActionSettings, complete, credential_names, credentials
from rayflow.oozie.workflow.loading import check_workflow
from rayflow.oozie.workflow.outline import Outline
from rayflow.oozie.workflow.policies import check_policies
from rayflow.oozie.workflow.python_files import check_python_files
from rayflow.oozie.workflow.schema import NODE_TAGS
from rayflow.oozie.xml_parser import read_xml, root_tag
from rayflow.oozie.xml_schema import templates_in

_USUAL_NAMES = [f"{kind}.xml" for kind in apps.PATH_PROPERTIES]


@dataclass(frozen=True, slots=True)
class ValidationReport:
    path: str
    errors: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    needs: Requirements = Requirements()

    @property
    def valid(self) -> bool:
        return not self.errors


def validate(
    paths: Iterable[str | Path],
    overrides: Mapping[str, str] | None = None,
    *,
    alone: bool = False,
    mounts: Mapping[str, str] | None = None,
) -> list[ValidationReport]:
    """A report for each definition that is named, or lies at any depth in a folder that is.

    `alone` is for a definition that came without its app's other files. Scripts and jars are looked for in
    the folders among `mounts` too.
    """
    reports: list[ValidationReport] = []
    overrides = overrides or {}
    for path in map(Path, paths):
        try:
            found = list(_definitions(path, overrides))
        except InputError as error:
            reports.append(ValidationReport(str(path), _problems(error, path)))
        else:
            reports += [
                _report(definition, properties, overrides, alone, mounts) for definition, properties in found
            ]
    needs = with_callers({report.path: report.needs for report in reports})
    return [replace(report, needs=needs[report.path]) for report in reports]


def _definitions(path: Path, overrides: Mapping[str, str]) -> Iterator[tuple[Path, Path | None]]:
    """Yields each definition at or under `path`, with the properties file that goes with it."""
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
    with suppress(InputError):
        if above and apps.definition_beside(above, read_properties(above)) == definition:
            return above
    return None


def _report(
    path: Path,
    properties_file: Path | None,
    overrides: Mapping[str, str],
    alone: bool,
    mounts: Mapping[str, str] | None,
) -> ValidationReport:
    diagnostics = Diagnostics(str(path))
    needs, folder = Requirements(), None if alone else path.parent
    try:
        root = read_xml(path)
        kind = apps.kind_of(path)
        config_default = read_config_default(path, diagnostics, kind)
        default_values, given = defaults(root) | config_default, {"user.name": getpass.getuser()}
        try:
            given |= _read_properties(properties_file, diagnostics) if properties_file else {}
            properties = resolve(over_defaults(default_values, given | dict(overrides)))
        except InputError as error:
            diagnostics.errors += _problems(error, path)
            properties = default_values | given
        if kind == "workflow":
            root = _check_workflow(root, folder, properties, config_default, diagnostics)
        else:
            check_definition(root, diagnostics)
        needs = find_requirements(root, properties, folder, mounts)
    except InputError as error:
        diagnostics.errors += _problems(error, path)
    return ValidationReport(str(path), in_order(diagnostics.errors), in_order(diagnostics.warnings), needs)


def _read_properties(path: Path, diagnostics: Diagnostics) -> dict[str, str]:
    properties = read_properties(path)
    for name, value in properties.items():
        if re.fullmatch(r"""(["'])(\w+://|/|\$\{).*\1""", value):
            message = f"the quotes around the value of '{name}' are part of it, here as in Oozie"
            diagnostics.warnings.append(Problem(str(path), None, message))
    return properties


def _problems(error: InputError, path: Path) -> list[Problem]:
    if isinstance(error, DefinitionError):
        return list(error.problems)
    return [Problem(str(path), None, str(error))]


def _check_workflow(
    root: Element,
    folder: Path | None,
    properties: Mapping[str, str],
    config_default: Mapping[str, str],
    diagnostics: Diagnostics,
) -> Element:
    """Checks a workflow, and returns it without the nodes that no run reaches."""
    outline = check_workflow(root, properties, diagnostics)
    check_slas(root, diagnostics)
    if folder:
        check_python_files(outline, folder, diagnostics)
    shared = ActionSettings.of(root.find("global"))
    inherited = {**config_default, **properties, **shared.configuration}
    check_policies(outline, inherited, diagnostics)
    known_credentials, completed = credentials(root), []
    for action, body in outline.actions:
        completed.append(complete(body, shared, config_default))
        if refused := unsupported_launcher(completed[-1]):
            diagnostics.warn(action, f"a run that reaches this action fails: {refused}")
        for name in credential_names(action):
            if name.lower() not in known_credentials and "${" not in name:
                hint = did_you_mean(name, known_credentials)
                diagnostics.warn(action, f"there is no credential '{name}' in <credentials>{hint}")
    if ignored := without_effect(completed, properties):
        diagnostics.warn(
            None, f"these are for Hadoop or Oozie's launcher, and have no effect here: {', '.join(ignored)}"
        )
    _check_expressions(outline, diagnostics)
    reached = (
        child
        for child in root.children
        if child.tag not in NODE_TAGS or child.attributes.get("name", "").strip() in outline.nodes
    )
    return replace(root, children=tuple(reached))


def _check_expressions(outline: Outline, diagnostics: Diagnostics) -> None:
    """Warns of what cannot be evaluated. It is no error, since Oozie finds out only at run time."""
    functions = functions_without_run({}, Files({}))
    for holder, template in templates_in(without_parameters(outline.root)):
        try:
            used = el.uses(template)
        except el.ELError as error:
            diagnostics.warn(holder, str(error))
            continue
        for call in used.calls:
            if misuse := describe_misuse(call.name, len(call.operands), functions):
                diagnostics.warn(holder, misuse)
        for node in used.first_arguments(*NODE_FUNCTIONS):
            if node not in outline.elements:
                hint = did_you_mean(node, outline.elements) if len(diagnostics.warnings) < MAX_HINTS else ""
                diagnostics.warn(
                    holder, f"an expression asks about '{node}', and there is no such node{hint}"
                )
