"""Which properties take in a given value. The app is read with a mark in the value's place."""

import secrets
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from rayflow.model.errors import ForbiddenError, InputError
from rayflow.model.graph import WorkflowGraph
from rayflow.model.run import Triggered
from rayflow.oozie.apps import App
from rayflow.oozie.taint.sinks import WORKFLOW_NAME, is_setting
from rayflow.oozie.workflow.loading import load_workflow

MARKER = secrets.token_hex(16)


def markers_for(names: Collection[str]) -> dict[str, str]:
    return {name: f"{MARKER}x{number}x{MARKER}" for number, name in enumerate(names)}


def tainted_properties(
    workflow: WorkflowGraph, params: Mapping[str, Any], marks: Mapping[str, str]
) -> dict[str, list[str]]:
    """The properties that hold marks, each with the names that these stand for."""
    texts = {name: str(text) for name, text in {**params, WORKFLOW_NAME: workflow.name}.items()}
    return {
        taker: [name for name, mark in marks.items() if mark in text]
        for taker, text in texts.items()
        if MARKER in text
    }


def as_triggered(taken: Mapping[str, list[str]], given: Mapping[str, bool]) -> Triggered:
    return Triggered({taker: all(given[name] for name in names) for taker, names in taken.items()})


def propagate_to_child(child: App, given: Mapping[str, bool]) -> Triggered | None:
    """From the triggered properties that a sub-workflow is given to all that it has.

    Raises `ForbiddenError` if one becomes a setting. Its actions are checked as they begin.
    """
    if not given:
        return None
    marks = markers_for(given)
    try:
        taken = tainted_properties(
            *load_workflow(replace(child, properties={**child.properties, **marks})), marks
        )
    except InputError:
        raise _refusal(given, "a setting, such as retries,") from None
    for name in filter(is_setting, taken):
        raise _refusal(taken[name], f"the setting {name}")
    return as_triggered(taken, given)


def _refusal(names: Collection[str], setting: str) -> ForbiddenError:
    return ForbiddenError(
        f"a value from a trigger-only token may not choose {setting} in a sub-workflow, "
        f"and does through {' or '.join(names)}"
    )
