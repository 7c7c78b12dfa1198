"""Limits that stop a run which would otherwise grow without end."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Limits:
    subworkflows: int = 10_000
    """The sub-workflows, at any depth, that one run has under way at once."""
    body_items: int = 5_000_000
    """The items that a workflow's body gives to a `map` from a generator. They are held in memory."""
    subtasks: int = 1_000_000_000
    """The subtasks of one fan-out."""
    payloads: int = 100 * 2**30
    """The bytes of the items that one task gives to `map`, pickled."""
    log: int = 2 * 2**30
    """The bytes that one attempt writes to its log."""
