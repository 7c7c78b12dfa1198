"""What `validate` and `plan` make of a Python target. They import it, and it may print."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from rayflow.cli.common import stdout_aside
from rayflow.model.graph import WorkflowGraph
from rayflow.model.secret_masking import Masker
from rayflow.model.units import parse_time
from rayflow.submission.requests import RunRequest


def check(request: RunRequest) -> list[str]:
    """Returns the parameters that it still needs. Without them a workflow's body cannot be traced."""
    from rayflow.authoring.manifests import describe
    from rayflow.authoring.workflows import as_workflow
    from rayflow.submission import python_targets, tracing

    with stdout_aside():
        thing, _ = python_targets.load(request.target)
        declared = describe(thing).parameters if as_workflow(thing) else ()
        needed = [each.name for each in declared if each.required and each.name not in request.params]
        if not needed:
            tracing.trace(request)
    return needed


def dry_run(request: RunRequest, limit: int) -> tuple[WorkflowGraph, list[dict[str, Any]]]:
    """The graph of a run now, and the next slots of its schedule, each with its parameters."""
    from rayflow.authoring.workflows import as_workflow
    from rayflow.model.schedule import Coordinator
    from rayflow.oozie.coordinator.slots import plan
    from rayflow.submission import python_targets, tracing

    with stdout_aside():
        thing, _ = python_targets.load(request.target)
        graph = tracing.trace(replace(request, target=thing)).graph.workflow
    if not ((workflow := as_workflow(thing)) and workflow._schedule):
        return graph, []
    slots = plan(Coordinator(graph.name, workflow._schedule), now=datetime.now(UTC), limit=limit)
    given = workflow._bind(request.params)
    for slot in slots:
        slot["properties"] = Masker(
            tracing.in_effect(workflow, given, parse_time(slot["nominal_time"]))
        ).params()
    return graph, slots
