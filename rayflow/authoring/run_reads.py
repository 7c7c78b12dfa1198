"""What users' code in this process has used that belongs to its run.

The cache looks before and after a call, since such a call's value does not follow from its arguments alone.
"""

DATE, TIME, KEY = "asked for rf.nominal_date()", "asked for rf.nominal_time()", "asked for rf.key()"
WARNING = "warned of a failed check"

counts: dict[str, int] = {}
secrets: dict[str, str] = {}
"""Those that were fetched, by name."""


def note(what: str) -> None:
    counts[what] = counts.get(what, 0) + 1


def since(before: dict[str, int]) -> set[str]:
    """`before` is a copy of `counts`."""
    return {what for what, _ in counts.copy().items() - before.items()}
