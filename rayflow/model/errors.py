"""Every error that rayflow raises on purpose. All of them survive pickling."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches

INSTALL_ADVICE = "on every node, install rayflow from its checkout: pip install '.[cluster]'"


class RayflowError(Exception):
    """The base of rayflow's own errors. The message names the cause, and the remedy where there is one.

    Example:
        >>> try:
        ...     rf.step(len, time_out=3)
        ... except rf.RayflowError as error:
        ...     print(error)
        a step has no option 'time_out'; did you mean 'timeout'?
    """


class InputError(RayflowError, ValueError):
    """What was asked for is wrong, and asking again will not help."""


class NotFoundError(InputError):
    """There is no run, app or record of that name."""


class ConflictError(InputError):
    """The request does not fit the state that its subject is in."""


class TooLargeError(InputError):
    """The request is past a stated limit."""


class UnauthorizedError(InputError):
    """The token is missing, unknown or revoked."""


class ForbiddenError(InputError):
    """The token is valid, but its role does not allow this."""


class SecretKeyError(InputError):
    """The key for a store's secrets is missing or wrong."""


class CheckFailedError(RayflowError):
    """What a failed `rf.check` raises."""


class DamagedError(RayflowError):
    """A stored file does not hold what was written to it."""

    def __init__(self, key: str, remedy: str = "restore it from a backup, or rerun the whole run") -> None:
        super().__init__(key, remedy)

    def __str__(self) -> str:
        return f"the file {self.args[0]} in rayflow's storage is damaged; {self.args[1]}"


@dataclass(frozen=True, slots=True)
class Problem:
    """One thing that is wrong in a user's file."""

    path: str
    line: int | None
    message: str
    code: str | None = None
    """Oozie's code for the same fault, where it has one."""

    @property
    def text(self) -> str:
        return f"{self.message} [{self.code}]" if self.code else self.message

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.text}" if self.line else f"{self.path}: {self.text}"


class DefinitionError(InputError):
    """A definition cannot run. It lists every problem, not only the first."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class ActionError(RayflowError):
    """An action did not succeed, and takes its error transition. `code` is what `wf:errorCode` gives."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Returns "; did you mean 'x'?" for the closest choice, or "" if none is close."""
    matches = get_close_matches(word, list(choices), n=1, cutoff=0.7)
    return f"; did you mean '{matches[0]}'?" if matches else ""


def describe_missing_package(complaint: str, where: str) -> str | None:
    """Advice for an error text that says a package is missing on `where`. None for any other text."""
    if found := re.search(r"No module named '([\w.]+)'", complaint):
        return f"{where} lacks the Python package '{found[1]}', which rayflow needs; {INSTALL_ADVICE}"
    return None
