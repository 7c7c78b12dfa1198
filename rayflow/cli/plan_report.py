"""What `plan` prints: a workflow's graph, or a schedule's next slots."""

import sys
import tempfile
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from rayflow.authoring.workflows import as_workflow
from rayflow.cli.options import LISTED, CommonOptions, masker
from rayflow.cli.output import printable, stdout_aside
from rayflow.files.filesystem import Files
from rayflow.hive import partitions
from rayflow.model.errors import InputError
from rayflow.model.graph import WorkflowGraph
from rayflow.model.schedule import Coordinator
from rayflow.model.secret_detection import secrets_of
from rayflow.model.secret_masking import Masker
from rayflow.model.units import parse_time
from rayflow.oozie.apps import App
from rayflow.oozie.coordinator.loading import files_of, load_bundle, load_coordinator, load_members
from rayflow.oozie.coordinator.slots import plan
from rayflow.oozie.workflow.loading import outline_workflow
from rayflow.render.drawing import as_svg, as_text, masked_graph
from rayflow.submission import packaging, python_targets, tracing
from rayflow.submission.requests import RunRequest

PlannedSlots = list[dict[str, Any]]


def show_plan(request: RunRequest, common: CommonOptions, limit: int | None, svg: Path | None) -> None:
    target = request.target
    with tempfile.TemporaryDirectory() as staging:
        if python_targets.is_python(target):
            workflow, slots = _plan_python(request, limit or LISTED)
        elif (app := packaging.locate(request, common.settings.mounts, Path(staging))).kind == "workflow":
            workflow, slots = outline_workflow(app), []
        elif svg:
            raise InputError(f"--svg draws a workflow, and {target} is a {app.kind}; name its workflow.xml")
        else:
            slots = _plan_oozie_schedule(app, Path(staging), common, limit or LISTED)
            common.print({"actions": slots}, *_slot_lines(slots))
            return
    workflow = masked_graph(workflow, Masker(known=masker().secrets | secrets_of(workflow)))
    if limit and not slots:
        raise InputError(f"--limit is for a schedule's actions, and {workflow.name} has none")
    if svg:
        try:
            svg.write_text(as_svg(workflow, standalone=True), encoding="utf-8")
        except OSError as error:
            raise InputError(f"cannot write {svg}: {error.strerror}") from None
    common.print({"actions": slots, "graph": (graph := as_text(workflow))}, graph, *_slot_lines(slots))


def _plan_python(request: RunRequest, limit: int) -> tuple[WorkflowGraph, PlannedSlots]:
    """The graph that a run would have now, and the next slots of its schedule with their parameters."""
    with stdout_aside():
        thing, _ = python_targets.load(request.target)
        graph = tracing.trace(replace(request, target=thing)).graph.workflow
    if not ((workflow := as_workflow(thing)) and workflow._schedule):
        return graph, []
    slots = plan(Coordinator(graph.name, workflow._schedule), now=datetime.now(UTC), limit=limit)
    given = workflow._bind(request.params)
    for slot in slots:
        params = tracing.in_effect(workflow, given, parse_time(slot["nominal_time"]))
        slot["properties"] = Masker(params).params()
    return graph, slots


def _plan_oozie_schedule(app: App, staging: Path, common: CommonOptions, limit: int) -> PlannedSlots:
    """The first slots in order of time. In a bundle, each names its coordinator."""
    files, slots = Files(common.settings.mounts), []
    site_zone = common.settings.site.processing_timezone
    if app.kind == "bundle":
        bundle, warnings = load_bundle(app)
        members, of_members = load_members(app, bundle, files, staging, site_zone)
        warnings += of_members
    else:
        coordinator, warnings = load_coordinator(app, files, site_zone)
        members = [(app, coordinator)]
    known = secrets_of([app.properties, *(coordinator for _, coordinator in members)])
    for warning in warnings:
        print(printable(Masker(known=known).text(f"warning: {warning}")), file=sys.stderr)
    for member, coordinator in members:
        own = files_of(member.uri, coordinator.properties, files)
        exists = partial(partitions.exists, common.settings.site, own)
        named = {"coordinator": coordinator.name} if app.kind == "bundle" else {}
        for slot in plan(coordinator, now=datetime.now(UTC), limit=limit, exists=exists):
            hide = Masker(slot["properties"], known)
            for side in ("inputs", "outputs"):
                slot[side] = {name: hide.value(uris) for name, uris in slot[side].items()}
            slots.append({**named, **slot, "properties": hide.params()})
    return sorted(slots, key=lambda slot: slot["nominal_time"])[:limit]


def _slot_lines(slots: PlannedSlots) -> list[str]:
    lines = []
    for slot in slots:
        lines.append(f"{slot['number']}  {slot['nominal_time']}  {slot.get('coordinator', '')}".strip())
        lines += (f"     {name} ← {uri}" for name, uris in slot["inputs"].items() for uri in uris)
        lines += (f"     {name} → {uri}" for name, uris in slot["outputs"].items() for uri in uris)
        lines += (f"     {name} = {value}" for name, value in slot["properties"].items())
    return list(map(printable, lines))
