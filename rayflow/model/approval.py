"""A question that an action puts to a person, and the answer."""

from dataclasses import dataclass

from rayflow.model.errors import InputError
from rayflow.model.units import Duration, parse_duration

LONGEST_TEXT = 2000
"""Of a question, and of a comment."""


@dataclass(frozen=True, slots=True)
class Answer:
    approved: bool
    user: str
    at: float
    comment: str = ""


@dataclass(frozen=True, slots=True)
class Reply:
    """An answer as a person gives it."""

    approved: bool
    action: str | None = None
    """Needed only where several approvals wait."""
    comment: str = ""
    attempt: int | None = None
    """The attempt whose question the person has read. If there has been another since, it is refused."""


def read_timeout(timeout: Duration | None) -> float | None:
    """In seconds. None waits for ever."""
    if (seconds := None if timeout is None else parse_duration(timeout)) == 0:
        raise InputError("an approval's timeout must be more than zero; leave it out to wait for ever")
    return seconds
