"""What is wrong in one file, gathered so that the user hears all of it at once."""

from dataclasses import dataclass, field

from rayflow.model.element import Element
from rayflow.model.errors import DefinitionError, Problem

MAX_PROBLEMS = 200
"""Of each kind. Finding a likely word is slow, and nobody reads further."""


@dataclass
class Diagnostics:
    path: str
    errors: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    """What Oozie would only trip over later, or what it refuses and rayflow can run all the same."""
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

    def idle(self, where: Element | None, message: str) -> None:
        """An option without effect is refused in a new app, but does not stop one that is deployed."""
        (self.warn if self.is_deployed else self.error)(where, message)

    def raise_errors(self) -> None:
        if self.errors:
            raise self.failure()

    def failure(self) -> DefinitionError:
        return DefinitionError(*in_order(self.errors))


def in_order(problems: list[Problem]) -> list[Problem]:
    return sorted(dict.fromkeys(problems), key=lambda each: (each.path, each.line is None, each.line or 0))
