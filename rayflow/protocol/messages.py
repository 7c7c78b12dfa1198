"""What a runner and its workers say to each other."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from rayflow.model.fanout import Batch, FanOutJob, FanOutState, Pin, Segment
from rayflow.model.outcome import AwaitOutside, Ending, Outcome
from rayflow.model.run import Attempt
from rayflow.model.site import Site

NAMESPACE = "rayflow"

Variables = Mapping[str, str | None]
"""How a caller's environment has changed since it started its private Ray. None stands for a removal."""


def runner_name(owner: str) -> str:
    return f"runner-{owner}"


@dataclass(frozen=True, slots=True)
class Claim:
    """A driver's heartbeat. The runner claims these runs if they have no owner, or `holder` is the owner."""

    run_ids: Mapping[str, Variables]
    holder: str | None
    claims_queue: bool
    """Whether the runner also claims every other run that has no owner, as a gateway's does."""


class Retire:
    """The runner is to claim no more runs, and to end with its last."""


class GetRunnerInfo:
    pass


@dataclass(frozen=True, slots=True)
class IsWorkerSetInUse:
    name: str


@dataclass(frozen=True, slots=True)
class GetKey:
    key_id: str | None


@dataclass(frozen=True, slots=True)
class WaitForEnd:
    run_id: str
    ticket: int


@dataclass(frozen=True, slots=True)
class WaitForOrders:
    task_id: int


@dataclass(frozen=True, slots=True)
class FromTask:
    task_id: int
    message: object


@dataclass(frozen=True, slots=True)
class Welcome:
    """What a worker learns once about a runner."""

    store_id: str
    storage: str
    site: Site
    lease: float
    at: Pin
    shortcut: str
    """The socket by which workers on its node reach it."""


@dataclass(frozen=True, slots=True)
class Arrival:
    """A task asks to begin."""

    task_id: int
    at: Pin
    specs: tuple[str, ...]
    """The specs that its worker has already. A wide graph's is too large to send with every action."""


@dataclass(frozen=True, slots=True)
class Perform:
    """The node itself."""


@dataclass(frozen=True, slots=True)
class RunBatch:
    job: FanOutJob
    batch: Batch
    round: int


@dataclass(frozen=True, slots=True)
class CloseJob:
    state: FanOutState
    segments: list[Segment]


@dataclass(frozen=True, slots=True)
class Visit:
    """A call of an outside job's poll or cancel."""

    job: AwaitOutside
    function: str


@dataclass(frozen=True, slots=True)
class Visited:
    news: Ending | str | None


Assignment = Perform | RunBatch | CloseJob | Visit


@dataclass(frozen=True, slots=True)
class Briefing:
    attempt: Attempt
    assignment: Assignment
    mark: str
    """Names the task's folder on its node, and is in the environment of every process that it starts."""
    spec_key: str
    spec: bytes | None
    worker_set: str | None
    """That of its worker, if it runs users' Python."""
    variables: Variables
    secrets: frozenset[str] = field(repr=False)
    """What counts as secret in its run so far."""


@dataclass(frozen=True, slots=True)
class Halt:
    """Stop, within the grace period."""


@dataclass(frozen=True, slots=True)
class Finish:
    outcome: Outcome


@dataclass(frozen=True, slots=True)
class AskRecord:
    node: str


@dataclass(frozen=True, slots=True)
class AskValue:
    step: str


@dataclass(frozen=True, slots=True)
class AskUpstream:
    pass


@dataclass(frozen=True, slots=True)
class AskSecret:
    name: str


@dataclass(frozen=True, slots=True, repr=False)
class FoundSecrets:
    secrets: frozenset[str]


@dataclass(frozen=True, slots=True)
class AskFanOut:
    pass


@dataclass(frozen=True, slots=True)
class AskNodes:
    pass


@dataclass(frozen=True, slots=True)
class AskCallback:
    pass


@dataclass(frozen=True, slots=True)
class Helping:
    """A task of the action's pool asks to begin."""

    at: Pin
