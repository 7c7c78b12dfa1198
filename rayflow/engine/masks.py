"""Sets of a chunk's subtasks, as the bits of an integer."""

from bisect import bisect_left
from functools import lru_cache

from rayflow.model.fanout import Mask


@lru_cache(maxsize=16)  # Untouched chunks share one integer, however many of them wait.
def full(size: int) -> Mask:
    return (1 << size) - 1


def lowest(mask: Mask) -> int:
    return (mask & -mask).bit_length() - 1


def first(mask: Mask, count: int) -> Mask:
    """The `count` lowest members, or all of them if there are no more."""
    if mask.bit_count() <= count:
        return mask
    width = bisect_left(range(mask.bit_length()), count, key=lambda n: (mask & ((1 << n) - 1)).bit_count())
    return mask & ((1 << width) - 1)
