"""How an attempt's task ends. Outcomes are values: a task raises only when it is lost."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from rayflow.model.fanout import Chunk, FanOutJob
from rayflow.model.run import RunSpec


@dataclass(frozen=True, slots=True)
class Succeeded:
    data: Mapping[str, str] = field(default_factory=dict)
    """What `wf:actionData` gives."""
    result: Any = None
    """A JSON value."""
    external_id: str | None = None
    counters: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    cached_from: str | None = None
    cached_items: int = 0
    value: str | None = field(default=None, repr=False)
    """As in `NodeRecord`."""


@dataclass(frozen=True, slots=True)
class Errored:
    code: str | None
    message: str
    fatal: bool = False
    """No retry and no error transition, as for an expression that cannot be evaluated."""
    result: Any = None
    external_status: str = "FAILED/KILLED"
    is_final: bool = False
    """No retry, though the error may be handled."""
    retry_after: float | None = None


@dataclass(frozen=True, slots=True)
class Chose:
    """A decision's route."""

    to: str


class Handover:
    """The attempt goes on without its worker. The runner has a waiter for each `kind`."""

    __slots__ = ()
    kind: ClassVar[str]


@dataclass(frozen=True, slots=True)
class StartChild(Handover):
    kind: ClassVar[str] = "sub-workflow"
    spec: RunSpec


@dataclass(frozen=True, slots=True)
class StartFanOut(Handover):
    kind: ClassVar[str] = "fan-out"
    job: FanOutJob
    chunks: tuple[Chunk, ...]
    """The first subtasks."""


@dataclass(frozen=True, slots=True)
class AwaitOutside(Handover):
    kind: ClassVar[str] = "outside job"
    handle: str
    """The job's handle, pickled and in base 64. Only workers unpickle it."""
    poll: str | None
    cancel: str | None
    interval: float
    external_id: str | None


@dataclass(frozen=True, slots=True)
class AwaitApproval(Handover):
    kind: ClassVar[str] = "approval"
    question: str
    timeout: float | None


Ending = Succeeded | Errored | Chose
Outcome = Ending | Handover


def outside_job_ending(succeeded: bool, result: Any) -> Ending:
    """The ending for an outside job's callback or poll. If `result` is a dict, it adds to the data."""
    data = {**(result if isinstance(result, dict) else {}), "result": "" if result is None else result}
    texts = {name: value if isinstance(value, str) else json.dumps(value) for name, value in data.items()}
    if succeeded:
        return Succeeded(texts, result)
    cause = f": {texts['result']:.2000}" if texts["result"] else ""
    return Errored("JA018", f"the outside job failed{cause}", result=result)
