"""What a handler is told."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Failure:
    """Why a step failed, after its last retry."""

    step: str
    error: str
    """Such as `ValueError: no such page`."""
    type: str | None = None
    """The name of the exception's class, or TIMEOUT or LOST."""
    traceback: str | None = None
    attempts: int = 1
    items: tuple[tuple[str, str], ...] = ()
    """For a `map`, the first items that failed: each as text, with its error."""
    run_id: str = "local"

    def __str__(self) -> str:
        return f"{self.step}: {self.error}"
