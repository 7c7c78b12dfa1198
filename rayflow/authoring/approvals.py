"""`rf.approval`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

from rayflow.authoring.calls import Call, Output, tracing
from rayflow.authoring.decorated import checked_name
from rayflow.model.approval import read_timeout
from rayflow.model.errors import InputError
from rayflow.model.units import Duration


def approval(question: str, timeout: Duration | None = None, *, name: str = "approval") -> bool:
    """A step that waits for a person, with no worker, and alerts the app's contacts.

    Its value is True or False, for `rf.switch` or another step. Where a step only comes `.after` it, or
    nothing takes its value, a rejection fails it instead. A direct call asks on the terminal.

    Args:
        question: A text, or the output of a step that words one.
        timeout: How long it waits before it fails. By default, for ever.
        name: Its name in `status`, and for `rayflow approve`.

    Raises:
        RayflowError: It is called anywhere but in a workflow's body.

    Example:
        >>> @rf.workflow
        ... def release():
        ...     rf.step(print)("published").after(rf.approval("Publish?", timeout="1d"))
    """
    if (trace := tracing()) is None:
        raise InputError("rf.approval belongs in a workflow's body, where it waits without a worker")
    if not isinstance(question, str | Output):
        raise InputError(f"rf.approval takes its question as a text, not {question!r:.60}")
    seconds = read_timeout(timeout)
    call = trace.add(checked_name(name), "approval", {"question": question, "timeout": seconds}, {})
    return cast(bool, Output(call))


@contextmanager
def answered_by_mock() -> Iterator[None]:
    """In a direct call, what a test has put in the place of `rf.approval` answers a real one."""
    names = vars(sys.modules["rayflow"])
    if (mock := names.get("approval", approval)) is approval:
        yield
        return

    def ask(question: str, *args: Any, **options: Any) -> Any:
        output: Any = approval(question, *args, **options)
        output._call.options = {"answer": lambda worded: mock(worded, *args, **options)}
        return output

    names["approval"] = ask
    try:
        yield
    finally:
        names["approval"] = mock


def ask_here(call: Call, question: str) -> bool | None:
    """For a direct call. None where there is nobody to ask."""
    if answer := call.options.get("answer"):
        return bool(answer(question))
    if not (sys.stdin and sys.stdin.isatty()):
        return None
    return input(f"{question} [y/N] ").strip().lower() in ("y", "yes")
