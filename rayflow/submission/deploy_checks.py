"""Refuses an Oozie app that is sure to fail, before it replaces a version that works."""

import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from rayflow.files.app_files import AppFiles
from rayflow.files.text_files import decode
from rayflow.model.errors import DefinitionError, InputError, Problem
from rayflow.model.graph import action_of
from rayflow.model.package import Manifest
from rayflow.oozie.coordinator.sla import check_slas
from rayflow.oozie.diagnostics import Diagnostics
from rayflow.oozie.parameters import read_config_default
from rayflow.oozie.workflow.inheritance import ActionSettings
from rayflow.oozie.workflow.loading import check_workflow, outline_workflow
from rayflow.oozie.workflow.policies import check_policies
from rayflow.oozie.workflow.python_files import check_python_files
from rayflow.oozie.xml_parser import read_xml
from rayflow.schedules.spec import ScheduleSpec, files_for
from rayflow.submission.requests import Submission
from rayflow.submission.resolve import Resolver, app_in

_READERS = ("processor", "sub-workflow", "workflow", "app")


def check(
    resolver: Resolver,
    submission: Submission,
    manifest: Manifest,
    schedule: ScheduleSpec | None,
    undeclared: Collection[str],
) -> None:
    """`undeclared` are kept parameters that the former version declared, and this one does not."""
    if schedule and manifest.kind != "processor":
        _check_data_offset(schedule)
    if manifest.kind in ("python", "processor"):
        return  # `Resolver.inspect` has imported and checked it.
    package = submission.package
    with resolver.unpacked(submission) as root:
        if schedule and manifest.has_slots:
            _check_pinned(schedule, package.snapshot, root)
        else:
            outline_workflow(app_in(package, root))
            _check_workflow(root / package.target, package.params)
        _check_used(root, undeclared)


def _check_used(root: Path, names: Collection[str]) -> None:
    """Refuses a kept parameter that no XML mentions. If it was renamed, its value would be lost."""
    texts = [decode(path.read_bytes()) for path in root.rglob("*.xml") if path.is_file()] if names else []
    for name in names:
        if not any(re.search(rf"(?<![\w.]){re.escape(name)}(?![\w.])", text) for text in texts):
            raise InputError(f"the app has no parameter {name!r} any more")


def _check_workflow(path: Path, properties: Mapping[str, str]) -> None:
    """Its Python is not imported, since only other nodes may have what that needs."""
    diagnostics, root = Diagnostics(str(path)), read_xml(path)
    properties = {**read_config_default(path, diagnostics), **properties}
    outline = check_workflow(root, properties, diagnostics)
    inherited = properties | dict(ActionSettings.of(root.find("global")).configuration)
    check_policies(outline, inherited, diagnostics)
    check_slas(root, diagnostics)
    check_python_files(outline, path.parent, diagnostics)
    diagnostics.raise_errors()


def _check_pinned(schedule: ScheduleSpec, snapshot: str, root: Path) -> None:
    """Checks the workflows in the app's own snapshot. One that lies elsewhere may still change."""
    problems: list[Problem] = []
    for path, properties in _pinned(schedule, snapshot, root):
        try:
            _check_workflow(path, properties)
        except DefinitionError as error:
            problems += error.problems
    if problems:
        raise DefinitionError(*dict.fromkeys(problems))


def _check_data_offset(schedule: ScheduleSpec) -> None:
    """Refuses a data offset unless there is a processor to read it, or a sub-workflow that may have one."""
    actions = filter(None, map(action_of, schedule.template.workflow.nodes.values()))
    kinds = {action.body.attributes.get("does", action.kind) for action in actions}
    if schedule.definition and schedule.definition.schedule.data_offset and kinds.isdisjoint(_READERS):
        raise InputError(
            "data_offset would have no effect: it moves only a processor's ctx.data_time, and "
            f"{schedule.name} runs no processor. Remove it, and work the day out from the nominal time"
        )


def _pinned(schedule: ScheduleSpec, snapshot: str, root: Path) -> Iterator[tuple[Path, Mapping[str, str]]]:
    for each in schedule.members or (schedule,):
        definition, code = each.definition, each.template.code
        if definition and code.snapshot == snapshot:
            files = AppFiles(root, code, files_for(definition, each.template))
            if copy := files.pinned(definition.app_path):
                path = copy / "workflow.xml" if copy.is_dir() else copy
                yield path, {**definition.properties, **definition.configuration}
