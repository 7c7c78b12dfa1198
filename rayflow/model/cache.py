"""What a run leaves for later runs to reuse. The values themselves are among that run's own files."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Origin:
    """Where a value was worked out, and what must still hold for it to be reused."""

    run_id: str
    made_at: float
    files: str = ""
    """A digest of the files that the call names, apart from `outputs`."""
    outputs: Mapping[str, str] = field(default_factory=dict)
    """Those that it only wrote to, each with the state that it left there."""
    secrets: Mapping[str, str] = field(default_factory=dict)
    """A digest of each secret that it may have read, by name."""
    found: Mapping[str, str] = field(default_factory=dict)
    """The state of each other file that it opened or returned."""
    app_files: str = ""
    """A digest of the app's files that are not Python, if it may have read any."""


@dataclass(frozen=True, slots=True)
class CachedValue:
    """The value of one call of a step."""

    folder: str
    checksums: tuple[int, ...]
    """Of its pickle and its tables. A rerun may have put another value in the folder."""
    origin: Origin


@dataclass(frozen=True, slots=True)
class CachedItems:
    """The values of a map's items."""

    keys: str
    """The file that has the items' keys, in order of key."""
    parts: tuple[str, ...]
    """The files that have their values, newest first."""


Cached = CachedValue | CachedItems


@dataclass(frozen=True, slots=True)
class CacheEntry:
    id: int
    content: Cached
    secrets: frozenset[str] = field(repr=False)
    """Those of the run that holds it. They become those of a run that takes anything from it."""
