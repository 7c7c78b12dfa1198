"""A route checks its answer against the declared type, and must pass every field on unchanged."""

import pytest
from pydantic import TypeAdapter

from rayflow.queries.responses import JobView, RunSummary, TokenView
from rayflow.store.tokens import Role

_COUNTS = dict.fromkeys(("total", "succeeded", "failed", "killed", "running", "pending"), 0)
_JOB = {
    **dict.fromkeys(("result", "parent_id", "started_at", "ended_at")),
    **dict.fromkeys(("id", "name", "status", "user", "created_at", "nominal_time"), "text"),
    "error": "half a pair: \ud800",
    "waiting_for": [],
    "subtasks": _COUNTS,
    "reruns": 0,
}
_SCHEDULE = {**_JOB, **dict.fromkeys(("app", "next_time", "pause_time", "schedule")), "slots": {"READY": 1}}
_SLOT = {
    **dict.fromkeys(("run_id", "last_time", "created_at", "started_at", "ended_at", "error")),
    **dict.fromkeys(("name", "nominal_time", "status", "cause"), "text"),
    **{"number": 1, "count": 1, "elsewhere": False, "missing": ["a"], "waiting_for": ["a"]},
}
_DETAILS = {"params": {"a": [1, "\ud800"]}, "mounts": {}, "rerun_code": ""}
_SAID = {
    name: [] for name in ("reports", "checks", "approvals", "tolerated_below", "warnings", "earlier_rounds")
}
_MEMBER = {name: value for name, value in _SCHEDULE.items() if name not in ("reruns", "nominal_time")}


@pytest.mark.parametrize(
    ("kind", "view"),
    [
        (RunSummary, _SCHEDULE),
        (JobView, {**_JOB, **_DETAILS, "actions": [], "decisions": {"a": "b"}, **_SAID}),
        (JobView, {**_SCHEDULE, **_DETAILS, "actions": [_SLOT]}),
        (JobView, {**_SCHEDULE, **_DETAILS, "actions": [], "coordinators": [_MEMBER]}),
        (JobView, {**_SCHEDULE, **_DETAILS, "actions": [{"name": "a", "status": "b", "run_id": "c"}]}),
    ],
)
def test_no_field_is_dropped(kind, view):
    adapter = TypeAdapter(kind)
    assert adapter.dump_python(adapter.validate_python(view), mode="json", warnings="error") == view


def test_the_document_lists_every_role():
    assert TypeAdapter(TokenView).json_schema()["properties"]["role"]["enum"] == list(Role)
