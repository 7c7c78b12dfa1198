"""Reads a coordinator.xml or a bundle.xml into a `ScheduleSpec`, and pins the code of a bundle's members."""

import tempfile
from dataclasses import replace
from pathlib import Path

from rayflow.files.app_files import AppFiles
from rayflow.files.code_files import folder_contents
from rayflow.files.errors import FilesError
from rayflow.files.filesystem import Files
from rayflow.model.errors import DefinitionError, Problem
from rayflow.model.run import Code, RunSpec
from rayflow.model.schedule import Coordinator
from rayflow.oozie.apps import App
from rayflow.oozie.coordinator.loading import load_bundle, load_coordinator, load_members
from rayflow.schedules.spec import ScheduleSpec, files_for
from rayflow.settings import Settings
from rayflow.store import snapshots
from rayflow.store.store import Store


def read(store: Store, settings: Settings, app: App, root: Path, template: RunSpec) -> ScheduleSpec:
    """`root` is the folder that holds the template's snapshot, and the app lies in it."""
    files, zone = Files(template.mounts), settings.site.processing_timezone
    if app.kind == "coordinator":
        return _coordinator(app, root, template, *load_coordinator(app, files, zone))
    bundle, warnings = load_bundle(app)
    members = []
    with tempfile.TemporaryDirectory() as staging:
        loaded, member_warnings = load_members(app, bundle, files, Path(staging), zone)
        for member, definition in loaded:
            if (folder := member.folder.resolve()).is_relative_to(root.resolve()):
                own_root = root
                code = replace(template.code, folder="/".join(folder.relative_to(root.resolve()).parts))
            else:
                own_root = member.folder
                contents = folder_contents(own_root, without=settings.data_folders(template.mounts))
                snapshot = snapshots.save(store.storage, contents)
                code = Code(snapshot, member.uri, "", template.code.runtime_env)
            own_template = replace(template, code=code, source=None)
            members.append(_coordinator(member, own_root, own_template, definition, []))
    warnings = [*warnings, *member_warnings, *(each for member in members for each in member.warnings)]
    spec = ScheduleSpec(replace(template, params=app.properties), None, tuple(members), bundle.kick_off)
    return replace(spec.named(bundle.name), warnings=tuple(warnings))


def _coordinator(
    app: App, root: Path, template: RunSpec, definition: Coordinator, warnings: list[Problem]
) -> ScheduleSpec:
    """A missing workflow may come later, so it is a warning. An unreachable filesystem is an error."""
    files = AppFiles(root, template.code, files_for(definition, template))
    try:
        is_there = files.exists(definition.app_path)
    except FilesError as error:
        raise DefinitionError(Problem(app.label, None, f"<app-path>: {error}")) from None
    if not is_there:
        where = files.files.describe(files.uri(definition.app_path))
        warnings = [*warnings, Problem(app.label, None, f"<app-path>: there is no workflow at {where} yet")]
    spec = ScheduleSpec(replace(template, params=definition.properties), definition, warnings=tuple(warnings))
    return spec.named(definition.name)
