"""What a handler is told."""

import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ForwardRef, get_args

MOST_ITEMS = 100
"""How many of a map's failed items a handler is told of."""
_NAMED_ITEMS = 5


@dataclass(frozen=True, slots=True)
class Failure:
    """Why a step failed, after its last retry. A handler gets one. So does a failed item's place in a map.

    Attributes:
        step: The step's name.
        error: Such as `ValueError: no such page`.
        type: The name of the exception's class, or `TIMEOUT` or `LOST`.
        items: For a `map`, the first hundred items that failed: each as text, with its error.
        traceback, attempts, run_id: Details, which play no part when two failures are compared.

    Example:
        >>> rf.step(int, tolerance=1).map(["1", "two"])[1].type
        'ValueError'
    """

    step: str
    error: str
    type: str | None = None
    traceback: str | None = field(default=None, compare=False)
    attempts: int = field(default=1, compare=False)
    items: tuple[tuple[str, str], ...] = ()
    run_id: str = field(default="local", compare=False)

    def __str__(self) -> str:
        return f"{self.step}: {self.error}"


def is_failed_item(value: Any) -> bool:
    """Whether it holds the place of an item whose failure a map tolerated."""
    return type(value) is Failure and len(value.items) == 1 and value.items[0][1] == value.error


def takes_failures(function: Callable[..., Any], parameters: Sequence[inspect.Parameter]) -> bool:
    """Whether a mapped step asks for failed items, by naming `Failure` in the annotation of its item."""
    names = getattr(inspect.unwrap(function), "__globals__", {})
    return any(_names_failure(each.annotation, names) for each in parameters)


def _names_failure(hint: Any, names: dict[str, Any]) -> bool:
    if isinstance(hint, ForwardRef):
        hint = hint.__forward_arg__
    if not isinstance(hint, str):
        return hint is Failure or any(_names_failure(each, {}) for each in get_args(hint))
    # Text is not evaluated, since its names may be imported only for a type checker.
    return any(
        _names_failure(names[word], {}) if word in names else word.rpartition(".")[2] == "Failure"
        for word in re.findall(r"[\w.]+", hint)
    )


def map_error(step: str, failed: int, total: int, first: Sequence[Failure]) -> str:
    named = "".join(f"\n  {step}({each.items[0][0]:.80}): {each.error:.300}" for each in first[:_NAMED_ITEMS])
    rest = f"\n  and {failed - _NAMED_ITEMS:,} more" if failed > _NAMED_ITEMS else ""
    return f"{failed:,} of {total:,} items failed:{named}{rest}"
