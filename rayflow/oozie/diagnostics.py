"""Collects the errors and warnings of one file, so that the user sees all of them at once."""

from dataclasses import dataclass, field

from rayflow.model.element import Element
from rayflow.model.errors import DefinitionError, Problem

MAX_PROBLEMS = 200
"""The most errors, and the most warnings. Finding a hint is slow, and nobody reads further."""


@dataclass
class Diagnostics:
    path: str
    errors: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    """What would fail in Oozie only at run time, and what Oozie refuses but rayflow can run."""
    is_deployed: bool = False

    def error(self, where: Element | None, message: str, code: str | None = None) -> None:
        """Raises `DefinitionError` once there are too many to go on."""
        self.errors.append(Problem(self.path, where.line if where else None, message, code))
        if len(self.errors) >= MAX_PROBLEMS:
            self.errors.append(Problem(self.path, None, f"stopped looking after {MAX_PROBLEMS} errors"))
            self.raise_errors()

    def warn(self, where: Element | None, message: str) -> None:
        if len(self.warnings) < MAX_PROBLEMS:
            self.warnings.append(Problem(self.path, where.line if where else None, message))

    def no_effect(self, where: Element | None, message: str) -> None:
        """Reports an option without effect: an error in a new app, and a warning in a deployed one."""
        (self.warn if self.is_deployed else self.error)(where, message)

    def raise_errors(self) -> None:
        if self.errors:
            raise self.failure()

    def failure(self) -> DefinitionError:
        return DefinitionError(*in_order(self.errors))


def in_order(problems: list[Problem]) -> list[Problem]:
    return sorted(dict.fromkeys(problems), key=lambda each: (each.path, each.line is None, each.line or 0))
