"""The data types of a fan-out.

Subtasks are spooled in chunks. A set of a chunk's subtasks is a `Mask`, an integer with one bit for each,
so the state of a hundred million subtasks fits in a few thousand small records.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from typing import Any

from rayflow.model.options import JobOptions, Mode
from rayflow.model.status import SubtaskStatus

Mask = int

CHUNK_SIZE = 65_536
REPORT_SECONDS = 0.6
"""Between two reports of a batch that is not stretched."""
ROOT_NAME = "root"
MAX_ERROR = 2_000
MAX_TRACEBACK = 16_000
TEXT_LIMIT = 200
"""The most characters that a record keeps of a task's text, and of a label's value."""


def row_name(file: str, row: int | str) -> str:
    return f"{file} row {row}".lstrip()


def short_text(text: str) -> str:
    return text if len(text) <= TEXT_LIMIT else f"{text[: TEXT_LIMIT - 1]}…"


@dataclass(frozen=True, slots=True)
class FanOutJob:
    """A processor and how to run it."""

    processor: str
    """A reference to its class, such as `scan.py:ScanOrders`."""
    mode: Mode
    params: Mapping[str, Any]
    options: JobOptions
    folder: str
    """Where its chunks and ledger go in storage."""
    looks_up: bool = False
    """Whether each subtask is first looked for in the cache."""


@dataclass(frozen=True, slots=True)
class Pin:
    """The one node that a part of a broadcast runs on."""

    node: str
    host: str


@dataclass(frozen=True, slots=True)
class Chunk:
    """A file of payloads with one name, at one depth. Depth 0 is the root, which the ledger leaves out."""

    key: str
    name: str
    depth: int
    size: int
    pin: Pin | None = None
    first_id: int = 0
    """The id of its first subtask. Ids are assigned once the parent has succeeded."""
    origin: tuple[str, int] | None = None
    """For items that workers read where they are: their file's name, if any, and the first one's row.
    There is then no file under `key`."""


@dataclass(frozen=True, slots=True)
class AttemptHistory:
    """How often a subtask has been attempted, retried and lost, and when it may run next."""

    attempts: int = 0
    retries: int = 0
    losses: int = 0
    not_before: float = 0.0
    verdict: tuple[SubtaskStatus, str] | None = None
    """A final status and its reason that the runner has decided, and that is still to be recorded."""
    call_size: int | None = None
    """The most of them for one call, once a larger call has timed out or lost its worker."""
    is_lookup: bool = False
    """Whether it is still to be looked for in the cache. That takes no turn in a pool or under a rate."""


@dataclass(frozen=True, slots=True)
class ChunkState:
    chunk: Chunk
    open: Mapping[AttemptHistory, Mask]
    """The subtasks with no final record."""
    failed: Mapping[int, Mask] = field(default_factory=dict)
    """The subtasks that failed or were killed, by their number of attempts. A rerun reopens these."""

    @property
    def unfinished(self) -> Mask:
        """The subtasks that have not succeeded."""
        return reduce(or_, (*self.open.values(), *self.failed.values()), 0)


@dataclass(frozen=True, slots=True)
class Counts:
    total: int = 0
    succeeded: int = 0
    failed: int = 0
    killed: int = 0
    running: int = 0

    @property
    def pending(self) -> int:
        return self.total - self.ended - self.running

    @property
    def ended(self) -> int:
        return self.succeeded + self.failed + self.killed

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(*(getattr(self, name) + getattr(other, name) for name in self.__slots__))


@dataclass(frozen=True, slots=True)
class FanOutState:
    job: FanOutJob
    round: int = 0
    """How often its failures were rerun. Only successes carry over to the next round."""
    counts: Counts = Counts()
    root_result: str | None = None
    root_error: str | None = None
    refusal: str | None = None
    """Why the whole fan-out was aborted."""
    passed_on: int = 0
    """How many of the failed had failed in an earlier map, and were counted against its tolerance."""

    @property
    def own_failures(self) -> int:
        return self.counts.failed + self.counts.killed - self.passed_on


@dataclass(frozen=True, slots=True)
class Segment:
    """One Parquet file of the ledger."""

    key: str
    round: int
    rows: int
    succeeded: int
    first_id: int
    last_id: int

    def has_failures_in(self, round_: int) -> bool:
        """Those of an earlier round have been run again since, and no longer count."""
        return self.round == round_ and self.succeeded < self.rows


@dataclass(frozen=True, slots=True)
class PastFanOut:
    """A fan-out as it stood when its run was rerun. Its files stay in storage until the run is purged."""

    folder: str
    round: int
    """As in `FanOutState`."""
    segments: tuple[Segment, ...]
    open: tuple[tuple[Chunk, tuple[tuple[AttemptHistory, str], ...]], ...]
    """The chunks that had subtasks with no record, each with their masks in the stored form."""
