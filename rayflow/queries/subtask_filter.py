"""Which of a run's subtasks are wanted."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Integral

from rayflow.model.errors import InputError, did_you_mean
from rayflow.model.status import SubtaskStatus

CAUSE_ID = re.compile(
    r"(?P<digest>[0-9a-f]{10})(?:-(?P<parts>[0-9a-f]{1,1000})(?:-(?P<words>[0-9a-f]{1,1000}))?)?"
)
"""After the digest come a bit for each part of the error that varies, and one for each such word."""


@dataclass(frozen=True, slots=True)
class SubtaskFilter:
    status: str | None = None
    name: str | None = None
    search: str | None = None
    """Text in the task, labels, result, error or log. Case counts."""
    labels: Mapping[str, str] = field(default_factory=dict)
    action: str | None = None
    id: int | None = None
    limit: int | None = None
    offset: int = 0
    cause: str | None = None
    """The id of a cause of failure."""
    round: int | None = None
    """The subtasks as they stood after this many reruns. By default, as they stand now."""

    def __post_init__(self) -> None:
        if self.status is not None:
            if (status := self.status.upper()) not in SubtaskStatus.__members__:
                hint = did_you_mean(status, SubtaskStatus)
                raise InputError(f"a subtask is {', '.join(SubtaskStatus)}, not {self.status!r}{hint}")
            object.__setattr__(self, "status", status)
        for name in ("id", "limit", "offset", "round"):
            if not isinstance(value := getattr(self, name), Integral | None):
                raise InputError(f"{name} takes a whole number, not {value!r:.60}")
        if min(self.limit or 0, self.offset) < 0:
            raise InputError("a limit or an offset cannot be negative")
        if (self.round or 0) < 0:
            raise InputError(f"rounds are numbered from 0, so there is no round {self.round}")
        if self.cause is not None and not (isinstance(self.cause, str) and CAUSE_ID.fullmatch(self.cause)):
            raise InputError(
                f"a cause is named by the id that `rayflow status` shows, not {self.cause!r:.60}"
            )


def read_labels(pairs: Iterable[str]) -> dict[str, str]:
    """Parses labels written as `NAME=VALUE`."""
    labels: dict[str, str] = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not (equals and name.strip()):
            raise InputError(
                f"a label is written NAME=VALUE, not {pair!r}; a search for text finds labels too"
            )
        if labels.setdefault(name.strip(), value) != value:
            raise InputError(f"a subtask has one value for the label {name!r}; ask for one at a time")
    return labels
