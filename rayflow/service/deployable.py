"""What is sure to fail in an Oozie app, found before it takes the place of a version that works."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from rayflow.files.app import AppFiles
from rayflow.model.errors import DefinitionError, Problem
from rayflow.oozie.coordinator.sla import check_slas
from rayflow.oozie.documents import read_xml
from rayflow.oozie.findings import Findings
from rayflow.oozie.parameters import read_config_default
from rayflow.oozie.workflow.loading import check_workflow
from rayflow.oozie.workflow.python_files import check_python_files
from rayflow.service.schedules import Blueprint
from rayflow.service.schedules.book import files_for


def check(path: Path, properties: Mapping[str, str]) -> None:
    """Of a workflow.xml. Its Python is not imported, since only other nodes may have what that needs."""
    findings, root = Findings(str(path)), read_xml(path)
    outline = check_workflow(root, {**read_config_default(path, findings), **properties}, findings)
    check_slas(root, findings)
    check_python_files(outline, path.parent, findings)
    findings.raise_errors()


def check_pinned(blueprint: Blueprint, snapshot: str, root: Path) -> None:
    """The workflows that a coordinator or a bundle brings along. Any other may still change."""
    problems: list[Problem] = []
    for path, properties in _pinned(blueprint, snapshot, root):
        try:
            check(path, properties)
        except DefinitionError as error:
            problems += error.problems
    if problems:
        raise DefinitionError(*dict.fromkeys(problems))


def _pinned(blueprint: Blueprint, snapshot: str, root: Path) -> Iterator[tuple[Path, Mapping[str, str]]]:
    for each in blueprint.members or (blueprint,):
        definition, code = each.definition, each.template.code
        if definition and code.snapshot == snapshot:
            files = AppFiles(root, code, files_for(definition, each.template))
            if copy := files.pinned(definition.app_path):
                path = copy / "workflow.xml" if copy.is_dir() else copy
                yield path, {**definition.properties, **definition.configuration}
