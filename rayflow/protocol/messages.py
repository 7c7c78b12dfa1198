"""The messages between a runner, its workers and its driver."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from rayflow.model.batch import Batch, BatchProgress, EncodedSegment, Suspect
from rayflow.model.fanout import FanOutJob, FanOutState, Pin, Segment
from rayflow.model.limits import Limits
from rayflow.model.outcome import AwaitOutside, Ending, Outcome
from rayflow.model.reports import Content, Entry
from rayflow.model.run import Attempt, RunSpec
from rayflow.model.site import Site

NAMESPACE = "rayflow"
GAVE_UP = "The runner exits, since "
"""Begins the last words of a runner whose end is no fault of its runs."""

Variables = Mapping[str, str | None]
"""How a caller's environment has changed since it started its private Ray. None stands for a removal."""


def runner_name(owner: str) -> str:
    return f"runner-{owner}"


# Requests, which `Runner.handle` answers


@dataclass(frozen=True, slots=True)
class Claim:
    """A driver's heartbeat. The runner claims these runs if they have no owner, or `holder` is the owner."""

    run_ids: Mapping[str, Variables]
    holder: str | None
    claims_queue: bool
    """Whether the runner also claims every other run that has no owner, as a gateway's does."""
    runner: str = ""
    """Which of the driver's runners it is for. There are others only for runs that keep crashing theirs."""
    notice_port: int | None = None
    """Where to send `end_notices` of these runs."""


@dataclass(frozen=True, slots=True)
class Retire:
    """Tells the runner to claim no more runs, and to exit when its last has ended."""

    runner: str | None = None
    """As in `Claim`. None is all of them."""


@dataclass(frozen=True, slots=True)
class ClientCall:
    """What a step asks about runs. `function` is rayflow's own, pickled, and takes the runner's settings."""

    function: bytes
    reopens: str | None = None
    """A run that the call leaves without an owner, for this runner to claim."""


class GetRunnerInfo:
    """A worker's first request."""


@dataclass(frozen=True, slots=True)
class GetWorkerSet:
    """For the `Code` and the working folder of the set's run. The answer is None unless that is going."""

    name: str


@dataclass(frozen=True, slots=True)
class GetKey:
    key_id: str | None
    """None for the newest data key."""


@dataclass(frozen=True, slots=True)
class WaitForEnd:
    """Returns when the attempt has ended. Its ref stands for an action that waits without a worker."""

    run_id: str
    ticket: int


@dataclass(frozen=True, slots=True)
class BeginTask:
    """Asks leave to begin. The answer is a `TaskSetup`, or None if the task is no longer wanted."""

    task_id: int
    at: Pin
    cached_specs: tuple[str, ...]
    """The run specs that the worker has already. A wide graph's is too large to send with every action."""


@dataclass(frozen=True, slots=True)
class WaitForOrders:
    """A long poll. It also returns with no orders, often enough to show that the runner holds its lease."""

    task_id: int


@dataclass(frozen=True, slots=True)
class FromTask:
    """Carries a running task's message to its `TaskHandle`. The answer is None if that is closed."""

    task_id: int
    message: object


@dataclass(frozen=True, slots=True)
class AskIfCleanupIsDue:
    """A long poll, which also shows that the worker lives."""

    run_id: str
    holder: int


@dataclass(frozen=True, slots=True)
class CleanupEnded:
    run_id: str
    holder: int
    output: str = field(repr=False)
    """It is not masked, and nor is `error`."""
    error: str | None = field(repr=False)


# What a runner tells a worker


@dataclass(frozen=True, slots=True)
class RunnerInfo:
    store_id: str
    storage: str
    site: Site
    limits: Limits
    lease: float
    at: Pin
    socket_path: str
    """Where workers on the runner's node reach it."""


@dataclass(frozen=True, slots=True)
class RunNode:
    """Run an action, a decision or a kill node."""

    small_values: Mapping[str, str] = field(default_factory=dict, repr=False)
    """By step, the `NodeRecord.value` of those that it is known to read."""
    returns_value: bool = False
    """Whether a later step reads its value."""


@dataclass(frozen=True, slots=True)
class RunBatch:
    job: FanOutJob
    batch: Batch
    round: int


@dataclass(frozen=True, slots=True)
class FinishFanOut:
    """Run `reduce`, or gather the values of a `map`."""

    state: FanOutState
    segments: list[Segment]


@dataclass(frozen=True, slots=True)
class CallExternalJob:
    job: AwaitOutside
    function: str
    """A reference to the job's poll or cancel function."""


Assignment = RunNode | RunBatch | FinishFanOut | CallExternalJob


@dataclass(frozen=True, slots=True)
class TaskSetup:
    attempt: Attempt
    assignment: Assignment
    mark: str
    """Names the task's folder on its node, and is in the environment of every process that it starts."""
    spec_key: str
    spec: bytes | None
    """The `RunSpec` as `spec_pickles` writes it, unless the worker has it."""
    worker_set: str | None
    """The set that the worker belongs to, if the task runs users' Python."""
    variables: Variables
    secrets: frozenset[str] = field(repr=False)
    """The run's secrets so far."""


@dataclass(frozen=True, slots=True)
class GoOn:
    """An answer to `TaskEnded`: the next action has begun, and is to run in the same Ray task."""

    task_id: int
    setup: TaskSetup


class StopTask:
    """An order to stop within the grace period."""


# What a task tells or asks its runner


@dataclass(frozen=True, slots=True)
class TaskEnded:
    outcome: Outcome
    has_value: bool = False
    """Whether the Ray task is to return a step's value, and so cannot go on to the next action."""


@dataclass(frozen=True, slots=True)
class ExternalJobStatus:
    result: Ending | str | None
    """None if the job is still running, and a text if the call failed."""


@dataclass(frozen=True, slots=True)
class AskRecord:
    node: str


@dataclass(frozen=True, slots=True)
class AskValue:
    step: str


@dataclass(frozen=True, slots=True)
class AskSecret:
    name: str


@dataclass(frozen=True, slots=True, repr=False)
class FoundSecrets:
    secrets: frozenset[str]


@dataclass(frozen=True, slots=True)
class SaveReports:
    """The answer is None, or the error that refuses one of them."""

    entries: tuple[tuple[Entry, Content], ...]


class StopMe:
    """The task has begun to stop itself, and is to be forced after the grace period."""


class WaitForClose:
    """Returns when the task has ended."""


@dataclass(frozen=True, slots=True)
class HasNestedTasks:
    """Whether Ray tasks that users' code has started are still open."""

    has_any: bool


@dataclass(frozen=True, slots=True)
class StartChildRun:
    """For `rf.run` in a step. The answer is the run's id."""

    spec: RunSpec


@dataclass(frozen=True, slots=True)
class RerunChildRun:
    """`function` is as in `ClientCall`. It also takes the owner that the reopened run is to have."""

    run_id: str
    function: bytes


@dataclass(frozen=True, slots=True)
class WaitForChildRun:
    """Returns when the run has ended, or at once if the task has not started it. None is all that it has."""

    run_id: str | None


class AskUpstream:
    """For the results of the actions that led to this one."""


@dataclass(frozen=True, slots=True)
class AskFanOut:
    """For a saved fan-out's state and unfinished chunks."""

    node: str


@dataclass(frozen=True, slots=True)
class AskSegments:
    """For the files of a fan-out's ledger that hold successes between two ids."""

    node: str
    first_id: int
    last_id: int


class HoldsCleanups:
    """The worker has something to undo when the run ends. The answer is a run's id and a holder's number."""


class AskNodes:
    """For the live nodes of the action's group."""


class AskCallback:
    """For the attempt's callback URL."""


@dataclass(frozen=True, slots=True)
class BeginPoolTask:
    """A task of the action's pool asks leave to begin."""

    at: Pin


@dataclass(slots=True)
class SweepResult:
    """What a sweep found in the folders of tasks that died."""

    suspects: dict[int, Suspect] = field(default_factory=dict)
    """Each call that was running, by its index in the batch."""
    log: bytes = field(default=b"", repr=False)
    """Output that never reached storage. It is not masked."""


# Between a runner and a batch of subtasks


class HandBack:
    """An order to start no more subtasks, and to return those that have not begun."""


@dataclass(frozen=True, slots=True)
class StopSubtask:
    id: int


@dataclass(frozen=True, slots=True)
class ShowStack:
    id: int


Order = HandBack | StopSubtask | ShowStack


@dataclass(frozen=True, slots=True)
class SubtaskStack:
    id: int
    text: str | None
    """None if the subtask is not running."""


class BatchStarted:
    """The batch has loaded its code, so its silence counts against the subtasks' timeout from now on."""


class AskStartDelay:
    """Under a rate limit, asks how many seconds to wait before the batch's first subtask."""


@dataclass(frozen=True, slots=True)
class BatchReport:
    progress: BatchProgress
    rows: bytes | None = None
    """The ledger rows of the subtasks that have ended for good, as an Arrow stream."""
    is_last: bool = False
    spans: bytes | None = None
    """The same for the successes of a map in batches, as `store.spans` has them."""
    segment: EncodedSegment | None = None
    """Successes that are enough for a ledger file of their own. They are not in `rows`."""
