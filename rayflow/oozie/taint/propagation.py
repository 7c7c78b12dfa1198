"""Finds which properties include a given value, by loading the app with a marker in the value's place."""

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
    workflow: WorkflowGraph, params: Mapping[str, Any], markers: Mapping[str, str]
) -> dict[str, list[str]]:
    """Maps each property that holds markers to the names that those markers stand for."""
    texts = {name: str(text) for name, text in {**params, WORKFLOW_NAME: workflow.name}.items()}
    return {
        tainted: [name for name, marker in markers.items() if marker in text]
        for tainted, text in texts.items()
        if MARKER in text
    }


def as_triggered(sources: Mapping[str, list[str]], given: Mapping[str, bool]) -> Triggered:
    return Triggered({tainted: all(given[name] for name in names) for tainted, names in sources.items()})


def propagate_to_child(child: App, given: Mapping[str, bool]) -> Triggered | None:
    """Finds a sub-workflow's tainted properties, from the tainted ones that it is given.

    Raises `ForbiddenError` if one becomes a setting. Its actions are checked as they begin.
    """
    if not given:
        return None
    markers = markers_for(given)
    try:
        sources = tainted_properties(
            *load_workflow(replace(child, properties={**child.properties, **markers})), markers
        )
    except InputError:
        raise _refusal(given, "a setting, such as retries,") from None
    for name in filter(is_setting, sources):
        raise _refusal(sources[name], f"the setting {name}")
    return as_triggered(sources, given)


def _refusal(names: Collection[str], setting: str) -> ForbiddenError:
    return ForbiddenError(
        f"a value from a trigger-only token may not choose {setting} in a sub-workflow, "
        f"but {' or '.join(names)} would"
    )
