"""The JSON that rayflow answers with, declared once.

Queries build these dicts, routes check them and list them on the OpenAPI page, and clients return them.
Times are ISO 8601 text, and statuses are plain text, exactly as they come out of a JSON parser.
"""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, NotRequired, final

from pydantic import ConfigDict, Field, with_config
from typing_extensions import TypedDict  # Pydantic needs this one before Python 3.12.

from rayflow.model.package import Kind
from rayflow.model.sla import AlertKind
from rayflow.model.slot import SlotCause, SlotStatus
from rayflow.model.status import ActionStatus, RunStatus, SubtaskStatus


def _doc(text: str) -> Any:
    return Field(description=text)


def _one_of(values: Iterable[str]) -> Any:
    return Field(json_schema_extra={"enum": [str(each) for each in values]})


# Runs


class SubtaskCounts(TypedDict):
    total: int
    succeeded: int
    failed: int
    killed: int
    running: int
    pending: int


class AttemptView(TypedDict):
    number: int
    host: str | None
    started_at: str | None
    ended_at: str | None
    error: str | None


class ProgressView(TypedDict):
    done: float
    total: float | None


class CheckView(TypedDict):
    run_id: str
    action: str
    name: str
    status: Literal["PASSED", "FAILED", "WARNING"]
    passed: Annotated[int, _doc("How often. Each item of a map can make the same check.")]
    failed: int


class ReportSummary(TypedDict):
    action: str
    name: str
    kind: Literal["markdown", "table", "number", "figure"]
    number: int | float | None
    made_at: str


class TableView(TypedDict):
    """The first rows and columns of a DataFrame, as text."""

    columns: list[str]
    rows: list[list[str]]
    is_numeric: list[bool]
    row_count: int
    column_count: int


class NumberPoint(TypedDict):
    run_id: str
    nominal_time: str
    number: int | float


class ReportView(ReportSummary):
    markdown: Annotated[str | None, _doc("As the step gave it. Any HTML in it is to be shown as text.")]
    table: TableView | None
    png: Annotated[str | None, _doc("A figure, in base 64.")]
    history: Annotated[list[NumberPoint], _doc("A number in the latest runs of this name, up to this one.")]


ApprovalStatus = Literal["WAITING", "APPROVED", "REJECTED", "UNANSWERED"]


class ApprovalView(TypedDict):
    run_id: str
    name: Annotated[str, _doc("The run's.")]
    action: str
    attempt: int
    question: str
    status: ApprovalStatus
    asked_at: str
    expires_at: str | None
    user: Annotated[str | None, _doc("Who answered.")]
    answered_at: str | None
    comment: str | None


class ToleratedFailures(TypedDict):
    """The subtasks of one fan-out that did not succeed, in a sub-workflow that did."""

    run_id: str
    name: str
    action: str
    count: int


class RoundView(TypedDict):
    """How a run had ended when it was rerun."""

    round: Annotated[int, _doc("The first is 0.")]
    status: Annotated[str, _one_of(RunStatus)]
    error: str | None
    started_at: str | None
    ended_at: str | None
    failed_actions: Annotated[dict[str, str], _doc("The error of each.")]


@final
class ActionView(TypedDict):
    name: str
    status: Annotated[str, _one_of(ActionStatus)]
    attempts: int
    data: dict[str, Any]
    error: str | None
    error_code: str | None
    traceback: str | None
    kind: str
    host: str | None
    external_id: str | None
    transition: str | None
    started_at: str | None
    ended_at: str | None
    earlier_attempts: list[AttemptView]
    subtasks: SubtaskCounts | None
    progress: Annotated[ProgressView | None, _doc("What it last gave to `rf.progress`.")]
    cached_from: Annotated[str | None, _doc("The run that a cached value came from; for a map, most items'.")]
    cached_items: Annotated[int, _doc("How many of a map's items had a cached value.")]


class JobStatus(TypedDict):
    id: str
    status: Annotated[str, _one_of(RunStatus)]


class _Job(JobStatus):
    name: str
    user: Annotated[str, _doc("The name of the token that started it, or of a local user.")]
    parent_id: Annotated[str | None, _doc("The workflow, coordinator or bundle that started it.")]
    waiting_for: list[str]


class _Outcome(TypedDict):
    result: Any
    error: str | None
    subtasks: SubtaskCounts
    created_at: str
    started_at: str | None
    ended_at: str | None


@with_config(ConfigDict(extra="allow"))
class RunSummary(_Job, _Outcome):
    """A row in the list of runs. A coordinator or a bundle also has the fields of `ScheduleState`."""

    reruns: int
    nominal_time: str
    earlier_rounds: NotRequired[list[RoundView]]
    warnings: NotRequired[Annotated[list[CheckView], _doc("Also those of its sub-workflows.")]]


class ListedRun(RunSummary):
    params: Annotated[dict[str, Any], _doc("Secrets are hidden.")]


@final
class RunView(RunSummary):
    params: Annotated[dict[str, Any] | None, _doc("Secrets are hidden. Null in the answer to a trigger.")]
    mounts: Annotated[dict[str, str] | None, _doc("Null in the answer to a trigger.")]
    rerun_code: Annotated[str, _doc("Which code a rerun would take, if it brings none of its own.")]
    actions: list[ActionView]
    decisions: Annotated[dict[str, str], _doc("The node that each decision chose.")]
    reports: list[ReportSummary]
    checks: list[CheckView]
    tolerated_below: list[ToleratedFailures]
    approvals: Annotated[list[ApprovalView], _doc("Also those of its sub-workflows.")]


class OriginView(TypedDict):
    """What the submitter's host needs in order to read a run's code again."""

    target: str
    params: dict[str, Any]
    options: dict[str, Any]
    runtime_env: dict[str, Any]
    mounts: dict[str, str]
    nominal_time: str
    workdir: str | None


class LogPiece(TypedDict):
    action: Annotated[str, _doc("In a sub-workflow, a path such as `parent-action/action`.")]
    text: str
    offset: Annotated[int, _doc("Where this action's next piece begins.")]
    earlier: Annotated[bool, _doc("Whether the run was rerun, and the action has not run since.")]


# Subtasks


class SubtaskView(TypedDict):
    id: int
    parent_id: int | None
    action: str
    name: str
    status: Annotated[str, _one_of(SubtaskStatus)]
    task: str | None
    labels: dict[str, str]
    result: str | None
    error: str | None
    traceback: str | None
    log: str | None
    attempts: int
    node: str | None
    host: str | None
    started_at: str | None
    duration_ms: float | None
    cached_from: Annotated[str | None, _doc("The run that a cached value came from.")]


class SubtaskExample(TypedDict):
    id: int
    task: str


class FailureCause(TypedDict):
    """Failed or killed subtasks with the same error, or with errors that differ only in marked parts."""

    id: Annotated[str, _doc("As the filter `cause`, it lists exactly these subtasks.")]
    action: str
    name: str
    cause: Annotated[str, _doc("The error, with `<*>` for each part that varies.")]
    count: int
    example: SubtaskExample


class StackView(TypedDict):
    stack: str


# Schedules


class TimetableView(TypedDict):
    frequency: str
    timezone: str
    clock: Annotated[str, _doc("The zone in which dates and times without an offset are read.")]
    start: str | None
    end: str | None
    concurrency: int | None
    execution: str
    timeout: Annotated[float | None, _doc("Seconds that a slot waits for its data.")]


@final
class SlotView(TypedDict):
    name: str
    number: int
    nominal_time: str
    status: Annotated[str, _one_of(SlotStatus)]
    run_id: str | None
    cause: Annotated[str, _one_of(SlotCause)]
    missing: Annotated[list[str], _doc("The input paths that do not exist yet.")]
    waiting_for: Annotated[list[str], _doc("Why it has not started. Each phrase follows `waits for`.")]
    count: Annotated[int, _doc("More than one for a range of skipped times, up to `last_time`.")]
    elsewhere: Annotated[bool, _doc("Whether its end was adopted, and it had no run here.")]
    last_time: str | None
    created_at: str | None
    started_at: str | None
    ended_at: str | None
    error: str | None


@final
class BundleMember(TypedDict):
    """A coordinator, as one of its bundle's actions."""

    name: str
    status: Annotated[str, _one_of(RunStatus)]
    run_id: str


class _Timing(TypedDict):
    app: str | None
    next_time: str | None
    pause_time: str | None
    schedule: Annotated[TimetableView | None, _doc("Null for a bundle.")]
    slots: Annotated[dict[str, int], _doc("How many slots have each status.")]


class ScheduleState(_Job, _Timing):
    """A coordinator or a bundle, as the routes under `/schedules` show it."""


class ScheduleSummary(ScheduleState, _Outcome):
    """A coordinator or a bundle, with the fields that a run has too."""


class ScheduleAsRun(RunSummary, _Timing):
    """A schedule's row in the list of runs."""


@final
class ScheduleView(ScheduleAsRun):
    """A coordinator with its slots as `actions`, or a bundle with its coordinators."""

    params: Annotated[dict[str, Any] | None, _doc("Secrets are hidden. Null in the answer to a trigger.")]
    mounts: Annotated[dict[str, str] | None, _doc("Null in the answer to a trigger.")]
    rerun_code: Annotated[str, _doc("Which code a rerun would take, if it brings none of its own.")]
    actions: list[SlotView | BundleMember]
    coordinators: NotRequired[list[ScheduleSummary]]


JobView = RunView | ScheduleView
"""`"decisions" in view` tells a run from a schedule, for mypy too."""


class DownstreamRuns(TypedDict):
    id: str
    name: str
    times: list[str]
    is_suspended: bool


class StaleRuns(TypedDict):
    id: str
    name: str
    times: list[str]
    command: Annotated[str, _doc("Reruns them. It is for when the backfill has ended.")]


class BackfillView(TypedDict):
    id: str
    preview: bool
    times: list[str]
    downstream: Annotated[list[DownstreamRuns], _doc("What their data starts in turn, in order of flow.")]
    stale: Annotated[list[StaleRuns], _doc("What has waited for that data and run, and is not run again.")]


class DatasetJob(TypedDict):
    id: Annotated[str, _doc("A schedule's, or a run's if that had none.")]
    name: str
    status: Annotated[str, _one_of(RunStatus)]
    is_triggered: Annotated[bool, _doc("For a consumer: whether each version starts a run, as with `rf.On`.")]


class InstanceView(TypedDict):
    time: str
    label: Annotated[str, _doc("The values in its URI, such as `2026-01-05`.")]
    uri: str
    status: Literal["DONE", "WRITING", "HOLE", "ABSENT", "UNKNOWN"]
    version: Annotated[int, _doc("0 if none was recorded.")]
    run_id: Annotated[str | None, _doc("The run that is writing it, or that wrote its latest version.")]
    updated_at: str | None


class DatasetView(TypedDict):
    id: str
    name: str
    uri: str
    frequency: str
    producers: list[DatasetJob]
    consumers: list[DatasetJob]
    latest: Annotated[str | None, _doc("The time of the newest instance that is done.")]
    instances: Annotated[list[InstanceView], _doc("The latest periods, newest first.")]
    holes: Annotated[list[str], _doc("Those of them that are absent between two that are done.")]
    error: Annotated[str | None, _doc("Why some are UNKNOWN.")]


class SlaView(TypedDict):
    subject: str
    name: str
    nominal_time: str | None
    should_start: Annotated[float | None, _doc("In seconds, as are `should_end` and `max_duration`.")]
    should_end: float | None
    max_duration: float | None
    started_at: str | None
    ended_at: str | None
    missed: list[Annotated[str, _one_of(AlertKind)]]


class AlertView(TypedDict):
    id: int
    kind: Annotated[str, _one_of([*AlertKind, "NOTIFICATION", "LINEAGE"])]
    subject: str
    to: Annotated[str, _doc("A mail address, or a webhook's host.")]
    status: Literal["PENDING", "DELIVERED", "FAILED"]
    attempts: int
    error: str | None
    created_at: str


# Apps


class UploadView(TypedDict):
    snapshot: str


class VersionView(TypedDict):
    name: str
    version: int
    serving: Annotated[bool, _doc("Whether new runs take this version.")]
    kind: Kind
    target: str
    snapshot: str
    parameters: Annotated[list[str], _doc("The parameters that a trigger-only token may set.")]
    params: Annotated[dict[str, Any], _doc("What it was deployed with. Secrets are hidden.")]
    schedule_id: str | None
    user: str
    created_at: str


class PastView(TypedDict):
    """What a deployment does with a coordinator's past times."""

    name: str
    adopted: Annotated[dict[str, int], _doc("How many slots are recorded with each status, and do not run.")]
    holes: Annotated[int, _doc("How many run.")]
    first_holes: list[str]


class DeploymentPreview(TypedDict):
    past: list[PastView]
    warnings: list[str]


class DeploymentView(VersionView, DeploymentPreview):
    flags: Annotated[dict[str, str], _doc("Its other settings, by the flags of `rayflow deploy`.")]
    kept: Annotated[dict[str, list[str]], _doc("The `params` and `flags` kept from an earlier version.")]


class KeptValues(TypedDict):
    """What an app's next deployment starts from. No secret is hidden."""

    params: dict[str, Any]
    mounts: dict[str, str]


# Administration


class TokenView(TypedDict):
    name: str
    role: Annotated[str, _one_of(["admin", "read", "trigger"])]
    app: str | None
    created_by: str
    created_at: str
    revoked_at: str | None


class CreatedToken(TokenView):
    token: Annotated[str, _doc("Shown only this once.")]


class SecretView(TypedDict):
    name: str
    kind: Literal["value", "variable", "file"]
    user: Annotated[str, _doc("Who set it last.")]
    updated_at: str


class PoolView(TypedDict):
    name: str
    slots: Annotated[int | None, _doc("The most that run at once.")]
    rate: Annotated[float | None, _doc("The most that start in a second.")]
    is_overridden: Annotated[bool, _doc("Whether an operator has set limits, which beat those in code.")]
    running: Annotated[int, _doc("The slots in use.")]
    waiting: Annotated[int, _doc("The slots that are asked for. A `map` asks for only a few at a time.")]


class KeyRotation(TypedDict):
    file: Annotated[str | None, _doc("Where the new key is. Null if it is in RAYFLOW_SECRET_KEY.")]


class AuditEntry(TypedDict):
    at: str
    user: str
    verb: str
    subject: Annotated[str, _doc("A run's id, or the name of an app, a token or a secret.")]


class PurgeResult(TypedDict):
    before: str
    preview: bool
    runs: int
    snapshots: int
