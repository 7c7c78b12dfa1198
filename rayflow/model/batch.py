"""A batch of a fan-out's subtasks, and what its worker reports of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from rayflow.model.fanout import AttemptHistory, Chunk, Mask, Pin


@dataclass(frozen=True, slots=True)
class OpenAttempt:
    """What is known of a subtask's attempt that is under way, or that was cut off before it had a record."""

    started_at: float
    log: str | None = None
    stopping: str | None = None
    """Why it was told to stop."""
    stack: str | None = None
    """Where it was in its code by then."""
    seconds: float | None = None
    """How long it ran. None while it is under way."""
    number: int = 0
    at: Pin | None = None


@dataclass(frozen=True, slots=True)
class Suspect:
    """A call that was under way when its worker died."""

    age: float
    """The seconds that count against its timeout."""
    attempt: OpenAttempt = field(repr=False)
    """Its log is not masked."""


@dataclass(frozen=True, slots=True)
class Batch:
    """Subtasks of one chunk that travel as one Ray task."""

    number: int
    chunk: Chunk
    mask: Mask
    history: AttemptHistory
    threads: int
    last_try: bool
    """Whether a failure is final. Only final outcomes go into the ledger."""
    interval: float = 0.0
    """Under a rate limit, the seconds between the starts of two calls."""
    call_size: int | None = None
    """With the option `batch`, the most subtasks for one call."""
    tolerated: int = 0
    """How many more failures the fan-out could stand, when this batch was planned."""
    stretch: float = 1.0
    """How many times longer than usual it may take and wait between reports, to spare a busy runner."""
    cut_off: Mapping[int, OpenAttempt] = field(default_factory=dict)
    """For subtasks whose outcome the engine has decided: their last attempts, by position in the chunk."""


@dataclass(frozen=True, slots=True)
class BatchProgress:
    """What became of a batch's subtasks since its last report."""

    succeeded: Mask = 0
    failed: Mask = 0
    killed: Mask = 0
    to_retry: Mask = 0
    returned: Mask = 0
    """Handed back without being started."""
    running: Mapping[int, float] = field(default_factory=dict)
    """When each subtask that is under way began, by its position in the chunk."""
    children: tuple[Chunk, ...] = ()
    seconds_each: float | None = None
    root_text: str | None = None
    """The root's result or error, which has no row."""
    retry_after: Mapping[float, Mask] = field(default_factory=dict)
    """Those of `to_retry` that have named their own delay."""
    timed_out_calls: tuple[Mask, ...] = ()
    """Calls for several subtasks, of which it is not known which were slow."""
    passed_on: int = 0
    error: str | None = None
    """That of one of the failed, as an example."""
    uncached: Mask = 0
    """Looked for in the cache, and not found."""
    attempts: Mapping[int, OpenAttempt] = field(default_factory=dict)
    """By position, those that have printed or been told to stop since the last report, and have no record."""


@dataclass(frozen=True, slots=True)
class EncodedSegment:
    """A ledger file that is still to be stored, with what its `Segment` will say of it."""

    data: bytes = field(repr=False)
    rows: int
    succeeded: int
    first_id: int
    last_id: int
