"""The state that a form was drawn for. A request that was made for another state is refused."""

import hashlib
import json
from typing import Any

from rayflow.model.errors import ConflictError
from rayflow.model.slot import SlotStatus
from rayflow.queries.responses import SlotView


def state(*facts: Any) -> str:
    """A short text that changes whenever one of the facts does."""
    return hashlib.sha256(json.dumps(facts, default=str).encode()).hexdigest()[:16]


def check(seen: str | None, now: str, what: str) -> None:
    """A request that names no state is good for any."""
    if seen is not None and seen != now:
        raise ConflictError(f"Nothing was done: {what} has changed since this form was shown.")


def of_run(reruns: int, code: str) -> str:
    """What the rerun of a run that has ended depends on. `code` is what `rerun_code` says."""
    return state(reruns, code)


def of_slot(slot: SlotView, code: str) -> str:
    """What a slot's rerun or kill depends on."""
    return state(slot["run_id"], slot["ended_at"], slot["status"] == SlotStatus.RUNNING, code)
