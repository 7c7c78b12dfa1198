"""What a sub-workflow's action shows of the run that it started, since it has no log of its own."""

from dataclasses import dataclass
from typing import Any

from rayflow.model.status import ActionStatus
from rayflow.queries import run_views
from rayflow.queries.logs import log_tail
from rayflow.queries.responses import ActionView, RunView
from rayflow.store import runs
from rayflow.store.store import Store

_BY_INTEREST = (ActionStatus.FAILED, ActionStatus.ERROR, ActionStatus.RUNNING, ActionStatus.KILLED)


@dataclass(frozen=True, slots=True)
class ChildRun:
    run: RunView
    log_run_id: str | None = None
    log_action: str | None = None
    """The action, at any depth, that best explains its state: one that failed, or else ran last."""
    log: dict[str, Any] | None = None


def child_of(store: Store, run_id: str, action: str) -> ChildRun | None:
    """None if the action has started no sub-workflow, or that has been purged."""
    with store.database.read() as connection:

        def called_by(parent_id: str, name: str) -> RunView | None:
            for record in runs.records_of(connection, parent_id):
                child_id = (
                    record.external_id if (record.name, record.kind) == (name, "sub-workflow") else None
                )
                if child_id and runs.ids_starting(connection, child_id):
                    return run_views.describe(connection, child_id)
            return None

        if (child := called_by(run_id, action)) is None:
            return None
        inner = child
        while (chosen := _of_most_interest(inner)) and (deeper := called_by(inner["id"], chosen["name"])):
            inner = deeper
    if chosen is None:
        return ChildRun(child)
    return ChildRun(child, inner["id"], chosen["name"], log_tail(store, inner["id"], chosen["name"]))


def _of_most_interest(run: RunView) -> ActionView | None:
    latest_first = run["actions"][::-1]
    ranked = (each for status in _BY_INTEREST for each in latest_first if each["status"] == status)
    return next(ranked, latest_first[0] if latest_first else None)
