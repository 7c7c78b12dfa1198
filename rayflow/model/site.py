"""What actions need to know of the installation that they run in."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Site:
    """Part of the settings. It travels to workers with each attempt, and is never stored."""

    clients: Mapping[str, str] = field(default_factory=dict)
    """Where a tool's own client is, by program name, for those that are not on the PATH."""
