"""Which runs a list is to have. The command line, Python, HTTP and the console all ask with this."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta

from rayflow.model.errors import InputError, did_you_mean
from rayflow.model.status import RunStatus
from rayflow.model.units import parse_duration, parse_time

Since = str | date | timedelta


@dataclass(frozen=True, slots=True)
class RunFilter:
    statuses: Sequence[str] = ()
    text: str = ""
    """A part of the name in any case, the start of an id, or an id's number."""
    name: str | None = None
    user: str | None = None
    parent_id: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    before: int | None = None
    """A serial number. Unlike an offset, it names the same page however many runs are added."""
    ended_since: float | None = None
    params: Mapping[str, str] = field(default_factory=dict)
    any_round: bool = False
    """Whether a status also counts that a run had before it was rerun."""


ANY_RUN = RunFilter()


def read_statuses(given: str | Iterable[str] | None) -> list[str]:
    """Each may be several, with commas between them."""
    texts = [given] if isinstance(given, str) else given or ()
    statuses = [each.strip().upper() for text in texts for each in str(text).split(",")]
    for unknown in (each for each in statuses if each not in list(RunStatus)):
        hint = did_you_mean(unknown, RunStatus)
        raise InputError(f"a run is {', '.join(RunStatus)}, not {unknown!r:.60}{hint}")
    return statuses


def read_since(given: Since | None) -> datetime | None:
    """A time or a date, in UTC unless it has an offset, or how long ago, such as `2d`."""
    if given is None:
        return None
    if isinstance(given, timedelta):
        return datetime.now(UTC) - timedelta(seconds=parse_duration(given))
    with suppress(InputError):
        return parse_time(given if isinstance(given, datetime) else str(given))
    if not str(given).strip().isdigit():  # A year is no number of seconds.
        with suppress(InputError):
            return datetime.now(UTC) - timedelta(seconds=parse_duration(str(given)))
    raise InputError(f"{given!r:.60} is not a time; write it like 2026-01-31, 2026-01-31T02:30Z, 12h or 7d")


def read_params(pairs: Iterable[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for name, equals, value in (pair.partition("=") for pair in pairs):
        if not (equals and name.strip()):
            raise InputError(f"write a parameter as NAME=VALUE, not {name!r:.60}")
        if found.setdefault(name.strip(), value) != value:
            raise InputError(f"the parameter {name} is given two values, and no run has both")
    return found
