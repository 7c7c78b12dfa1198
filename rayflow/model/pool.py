"""`rf.Pool`."""

import re
from dataclasses import KW_ONLY, dataclass

from rayflow.model.errors import InputError


@dataclass(frozen=True)
class Pool:
    """A limit that holds for all the steps, map items and actions that name it, in all runs of a store.

    The newest run that gives a limit sets it. `rayflow pools set` overrides that, also while runs go on.

    Args:
        name: Up to 100 letters, digits, `_`, `-` and `.`.
        slots: The most that run at once.
        rate: The most that start in a second.

    Raises:
        RayflowError: The name or a limit is wrong.

    Example:
        >>> @rf.step(pool=rf.Pool("warehouse", slots=2))
        ... def load(path): ...
    """

    name: str
    _: KW_ONLY
    slots: int | None = None
    rate: float | None = None

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and re.fullmatch(r"\w[\w.-]{0,99}", self.name, re.ASCII)):
            raise InputError(
                f"a pool's name has up to 100 letters, digits, '_', '-' and '.', not {self.name!r:.120}"
            )
        if self.slots is not None and not (type(self.slots) is int and 0 <= self.slots <= 10**9):
            raise InputError(f"a pool's slots are a whole number from 0, not {self.slots!r:.60}")
        if self.rate is not None and not (type(self.rate) in (int, float) and 1e-6 <= self.rate <= 1e9):
            raise InputError(f"a pool's rate is a number of starts a second, above 0, not {self.rate!r:.60}")

    @property
    def has_limits(self) -> bool:
        """Without any, it only names a pool that is defined elsewhere."""
        return self.slots is not None or self.rate is not None
