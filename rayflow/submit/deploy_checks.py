"""What is sure to fail in an app, found before it takes the place of a version that works."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from rayflow.files.app import AppFiles
from rayflow.model.errors import DefinitionError, InputError, Problem
from rayflow.model.graph import action_of
from rayflow.oozie.coordinator.sla import check_slas
from rayflow.oozie.documents import read_xml
from rayflow.oozie.findings import Findings
from rayflow.oozie.parameters import read_config_default
from rayflow.oozie.workflow.inheritance import Settings
from rayflow.oozie.workflow.loading import check_workflow
from rayflow.oozie.workflow.policies import check_policies
from rayflow.oozie.workflow.python_files import check_python_files
from rayflow.schedules.lifecycle import ScheduleSpec
from rayflow.schedules.transaction import files_for

_READERS = ("processor", "sub-workflow", "workflow", "app")


def check(path: Path, properties: Mapping[str, str]) -> None:
    """Of a workflow.xml. Its Python is not imported, since only other nodes may have what that needs."""
    findings, root = Findings(str(path)), read_xml(path)
    properties = {**read_config_default(path, findings), **properties}
    outline = check_workflow(root, properties, findings)
    inherited = properties | dict(Settings.of(root.find("global")).configuration)
    check_policies((outline.elements[name] for name in outline.nodes), inherited, findings)
    check_slas(root, findings)
    check_python_files(outline, path.parent, findings)
    findings.raise_errors()


def check_pinned(blueprint: ScheduleSpec, snapshot: str, root: Path) -> None:
    """The workflows that a coordinator or a bundle brings along. Any other may still change."""
    problems: list[Problem] = []
    for path, properties in _pinned(blueprint, snapshot, root):
        try:
            check(path, properties)
        except DefinitionError as error:
            problems += error.problems
    if problems:
        raise DefinitionError(*dict.fromkeys(problems))


def check_data_offset(blueprint: ScheduleSpec) -> None:
    """Only a processor has a data time. Another workflow that this one starts may hold one."""
    actions = filter(None, map(action_of, blueprint.template.workflow.nodes.values()))
    kinds = {action.body.attributes.get("does", action.kind) for action in actions}
    if blueprint.definition and blueprint.definition.schedule.data_offset and kinds.isdisjoint(_READERS):
        raise InputError(
            "data_offset would have no effect: it moves only a processor's ctx.data_time, and "
            f"{blueprint.name} runs no processor. Remove it, and work the day out from the nominal time"
        )


def _pinned(blueprint: ScheduleSpec, snapshot: str, root: Path) -> Iterator[tuple[Path, Mapping[str, str]]]:
    for each in blueprint.members or (blueprint,):
        definition, code = each.definition, each.template.code
        if definition and code.snapshot == snapshot:
            files = AppFiles(root, code, files_for(definition, each.template))
            if copy := files.pinned(definition.app_path):
                path = copy / "workflow.xml" if copy.is_dir() else copy
                yield path, {**definition.properties, **definition.configuration}
