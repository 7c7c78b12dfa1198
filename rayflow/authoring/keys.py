"""The idempotence key, for functions: they have no `ctx` to read it from."""

import hashlib
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Protocol

from rayflow.authoring import run_reads
from rayflow.authoring.calls import tracing
from rayflow.model.errors import InputError
from rayflow.model.run import MARK_VARIABLE


class Work(Protocol):
    """One attempt of a step, an item or an action."""

    _workflows_called: int

    @property
    def key(self) -> str: ...


@dataclass
class _Attempt:
    key: str
    _workflows_called: int = 0


under_way: ContextVar[Work | None] = ContextVar("under_way", default=None)


@contextmanager
def doing(key: str | None) -> Iterator[None]:
    token = under_way.set(_Attempt(key) if key else None)
    try:
        yield
    finally:
        under_way.reset(token)


def derive(key: str | None, part: object) -> str | None:
    return key and hashlib.blake2b(f"{key}/{part}".encode(), digest_size=16).hexdigest()


def for_direct_call() -> str | None:
    """What the keys of a workflow that is called directly derive from, if they can be known.

    In a step it is the same on every attempt, for the first such call, the second and so on.
    """
    if work := under_way.get():
        work._workflows_called = getattr(work, "_workflows_called", 0) + 1
        return derive(work.key, work._workflows_called)
    return None if MARK_VARIABLE in os.environ else secrets.token_hex(16)


def key() -> str:
    """A text that is the same on every attempt of this step or item, and different for all others.

    Use it to make a write safe to repeat. Outside a run, it is a new one each time.

    Raises:
        RayflowError: It is called in a workflow's body, or in a thread or process that a step has started.

    Example:
        >>> headers = {"Idempotency-Key": rf.key()}
    """
    if tracing():
        raise InputError("rf.key() has no value in a workflow's body; call it inside the step that writes")
    if work := under_way.get():
        run_reads.note(run_reads.KEY)
        return work.key
    if MARK_VARIABLE in os.environ:  # A new one would pass for a key, and protect nothing.
        raise InputError(
            "rf.key() is for a step or an action's function. Pass it on to the threads and processes that "
            "one starts. A call with batch has none, so use the rows' own ids; a processor has ctx.key"
        )
    return secrets.token_hex(16)
