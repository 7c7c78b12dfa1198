"""The status that people are shown for an action."""

from collections.abc import Mapping
from typing import Any

from rayflow.model.status import ActionStatus, RunStatus


def status_in(run: Mapping[str, Any], action: Mapping[str, Any]) -> str:
    """A suspension lets an action finish, but holds a fan-out or a sub-workflow where it is."""
    can_be_held = action.get("subtasks") or action.get("kind") == "sub-workflow"
    is_held = can_be_held and (run["status"], action["status"]) == (RunStatus.SUSPENDED, ActionStatus.RUNNING)
    return str(RunStatus.SUSPENDED if is_held else action["status"])
