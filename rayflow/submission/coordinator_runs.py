"""Packages and resolves the workflow that a coordinator.xml starts. This reads files, and may be slow."""

import math
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from rayflow.files.app_files import AppFiles
from rayflow.files.code_files import folder_contents
from rayflow.hive import partitions
from rayflow.model.clock import PROCESSING_ZONE
from rayflow.model.errors import ConflictError, InputError
from rayflow.model.package import Manifest, Package
from rayflow.model.run import Code, RunSpec
from rayflow.model.schedule import Coordinator
from rayflow.model.slot import PARENT_SLOT, Slot
from rayflow.model.values import as_properties
from rayflow.oozie.apps import PATH_PROPERTIES, app_at, locate_uri
from rayflow.oozie.coordinator.functions import UNRESOLVED_INPUT
from rayflow.oozie.coordinator.input_readiness import SlotInputs
from rayflow.oozie.coordinator.slots import configuration_of, without_waiting
from rayflow.schedules.data_flow import Flow
from rayflow.schedules.spec import files_for, timed
from rayflow.store import runs, schedules, snapshots
from rayflow.submission.requests import Submission
from rayflow.submission.resolve import Resolver


def spec_of_slot(
    resolver: Resolver,
    schedule_id: str,
    definition: Coordinator,
    template: RunSpec,
    slot: Slot,
    given: Mapping[str, str] | None = None,
) -> RunSpec:
    """A workflow in the coordinator's folder is pinned with it. One elsewhere is read anew for each slot."""
    # Oozie passes over an empty value, so that the job's or the workflow's default applies.
    own = {name: value for name, value in configuration_of(definition, slot, schedule_id).items() if value}
    own["oozie.coord.action.nominal_time"] = str(int(slot.nominal_time.timestamp()) * 1000)
    if slot.number:  # A trigger has no slot yet.
        own[PARENT_SLOT] = f"{schedule_id}@{slot.number}"
    properties = {**definition.properties, **own, **(given or {})}
    properties.pop(PATH_PROPERTIES["workflow"], None)
    if {definition.schedule.processing_zone, resolver.settings.site.processing_timezone} != {"UTC"}:
        properties[PROCESSING_ZONE] = definition.schedule.processing_zone  # For the workflow's `timestamp()`.
    literal = {*definition.literal, *(given or ())}
    if any("$" in properties[name] for name in definition.literal if name in properties):
        literal.update(own)  # Any of them may have taken in such a value.
    files, code, store = files_for(definition, template), template.code, resolver.store
    pinned = AppFiles(snapshots.unpack(store.storage, code.snapshot, snapshots.process_cache()), code, files)
    copy, uri = pinned.pinned(definition.app_path), pinned.uri(definition.app_path)
    if not copy:
        files.stat(uri)  # Raises for a filesystem that is down, so that the slot is tried again.
    with tempfile.TemporaryDirectory() as staging:
        app = locate_uri(f"file://{copy}" if copy else uri, properties, files, Path(staging), literal=literal)
        if copy:
            root = pinned.root
            code = replace(code, folder="/".join(app.folder.relative_to(root).parts))
        else:
            root = app.folder
            contents = folder_contents(root, without=resolver.settings.data_folders(template.mounts))
            code = Code(snapshots.save(store.storage, contents), app.uri, "", code.runtime_env)
        located = app_at("workflow", app.path, code.app_uri, properties, literal, given=definition.app_path)
        properties = located.properties
        target = str(app.path.relative_to(root))
        package = Package(
            code.snapshot,
            target,
            properties,
            uri=code.uri,
            workdir=template.workdir,
            runtime_env=code.runtime_env,
            priority=template.priority,
        )
        spec = resolver.resolve(
            Submission(package, template.source, slot.nominal_time, root=root),
            Manifest("workflow", "", app.definition, code.folder),
            {name: properties[name] for name in literal if name in properties},
        )
    outputs = dict.fromkeys(each for _, each in Flow(definition, files).written_at(slot.nominal_time))
    workflow = replace(spec.workflow, outputs=tuple(outputs))
    # It keeps the mounts through which its coordinator has found the data.
    spec = replace(spec, workflow=workflow, mounts=template.mounts, source=None)
    return timed(spec, definition, slot.nominal_time)


def spec_for_trigger(
    resolver: Resolver, schedule_id: str, params: Mapping[str, Any], nominal_time: datetime | None = None
) -> RunSpec:
    """The run of a coordinator.xml at any time, with the inputs that it names, whether or not they exist."""
    with resolver.store.database.read() as connection:
        definition = schedules.get(connection, schedule_id).definition
        template = runs.spec_of(connection, schedule_id)
    if definition is None:
        raise InputError(f"{template.workflow.name} is a bundle, which has no one workflow to trigger")
    now = datetime.now(UTC).replace(microsecond=0)
    slot = Slot(0, nominal_time or now, created_at=now)
    exists = partial(partitions.exists, resolver.settings.site, files_for(definition, template))
    slot = without_waiting(definition, slot, exists)
    for name, value in configuration_of(definition, slot, schedule_id).items():
        unfound = UNRESOLVED_INPUT.search(value) if name not in params else None
        # With input logic that is met, that text stands for a branch that was not needed.
        if unfound and not SlotInputs(definition, slot).assess(exists, waited=math.inf).ready:
            raise ConflictError(
                f"the property '{name}' names the input '{unfound[1]}', which is chosen among the data "
                f"that exists, and too little does; wait for it, or set it with -D {name}=..."
            )
    return spec_of_slot(resolver, schedule_id, definition, template, slot, as_properties(params))
