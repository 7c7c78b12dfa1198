"""The idempotence key, for functions: they have no `ctx` to read it from."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol

from rayflow.authoring.calls import tracing
from rayflow.model.errors import InputError
from rayflow.model.run import MARK_VARIABLE


class Work(Protocol):
    @property
    def key(self) -> str: ...


under_way: ContextVar[Work | None] = ContextVar("under_way", default=None)


@contextmanager
def doing(work: Work) -> Iterator[None]:
    token = under_way.set(work)
    try:
        yield
    finally:
        under_way.reset(token)


def key() -> str:
    """The same on every attempt of this step, item or action, and on no other: use it for idempotent writes.

    Outside a run nothing is attempted twice, and each call gives a new one.
    """
    if tracing():
        raise InputError("rf.key() has no value in a workflow's body; call it inside the step that writes")
    if work := under_way.get():
        return work.key
    if MARK_VARIABLE in os.environ:  # A new one would pass for a key, and protect nothing.
        raise InputError(
            "rf.key() is for a step or an action's function. Pass it on to the threads and processes that "
            "one starts; a processor has ctx.key"
        )
    return secrets.token_hex(16)
