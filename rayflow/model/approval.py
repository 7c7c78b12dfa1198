"""A question that an action puts to a person, and the answer."""

from dataclasses import dataclass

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
