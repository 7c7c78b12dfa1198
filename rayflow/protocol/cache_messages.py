"""What a task asks its runner about cached values. The runner decides whose cache that is."""

from dataclasses import dataclass

from rayflow.model.cache import Cached


@dataclass(frozen=True, slots=True)
class FindCached:
    """The answer is a list of `CacheEntry`, newest first."""

    key: str


@dataclass(frozen=True, slots=True)
class AddCached:
    key: str
    content: Cached
    made_at: float
    replaces: tuple[int, ...]
    """The ids of entries that it makes needless."""


@dataclass(frozen=True, slots=True)
class AskUnpurged:
    """The answer is the set of those runs that are still there."""

    run_ids: tuple[str, ...]


CacheRequest = FindCached | AddCached | AskUnpurged
