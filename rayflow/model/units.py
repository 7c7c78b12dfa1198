"""Durations, sizes and times as people type and read them."""

import re
from datetime import UTC, datetime, timedelta
from typing import SupportsFloat, overload

from rayflow.model.errors import InputError

Duration = str | float | timedelta

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_NUMBER = r"\d{1,12}(?:\.\d+)?"
_PART = re.compile(rf"({_NUMBER})\s*(ms|s|m|h|d|w)\s*")
_SIZE = re.compile(rf"({_NUMBER})\s*(?:([kmgt])i?)?b?", re.IGNORECASE)
_LONGEST = 100 * 365 * 86400


def parse_duration(value: Duration) -> float:
    """Seconds in `90`, `"1.5s"`, `"1h30m"` or a timedelta."""
    if isinstance(value, timedelta):
        seconds = value.total_seconds()
    elif isinstance(value, int):
        seconds = value  # It may be too large for a float.
    elif isinstance(value, SupportsFloat) and not isinstance(value, str):
        seconds = float(value)
    elif re.fullmatch(_NUMBER, text := str(value).strip()):
        seconds = float(text)
    elif re.fullmatch(f"(?:{_PART.pattern})+", text):
        seconds = sum(float(number) * _SECONDS[unit] for number, unit in _PART.findall(text))
    else:
        raise InputError(f"{value!r} is not a duration; write it like 500ms, 30s, 5m, 1h30m or 7d")
    if not 0 <= seconds <= _LONGEST:
        raise InputError(f"a duration must be between zero and 100 years, not {value!r:.40}")
    return float(seconds)


def format_duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f}ms"
    if seconds < 60:
        return f"{round(seconds, 1):g}s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes < 60:
        return f"{minutes}m{rest:02}s" if rest else f"{minutes}m"
    hours, minutes = divmod(minutes, 60)
    return f"{hours}h{minutes:02}m" if minutes else f"{hours}h"


def parse_size(value: str | int) -> int:
    """Bytes in `4096`, `"512MB"` or `"2GiB"`. Units are powers of 1,024, as Oozie's are."""
    match = _SIZE.fullmatch(str(value).strip())
    if not match:
        raise InputError(f"{value!r} is not a size; write it like 4096, 512MB or 2GB")
    return int(float(match[1]) * 1024 ** " kmgt".index((match[2] or " ").lower()))


def parse_time(value: str | datetime) -> datetime:
    """An ISO 8601 time or date, in UTC. One without an offset is taken as UTC."""
    try:
        if isinstance(value, str):
            text, midnights = re.subn(r"T24:00(?!:(?!00))", "T00:00", value.strip())
            value = datetime.fromisoformat(text) + timedelta(days=midnights)
        return value.replace(tzinfo=UTC) if value.tzinfo is None else value.astimezone(UTC)
    except (ValueError, OverflowError):
        raise InputError(f"{value!r} is not a time; write it like 2026-01-31T02:30Z") from None


def format_time(time: datetime) -> str:
    """`2009-02-01T01:00Z`, with seconds only where they are not zero."""
    plain = time.astimezone(UTC).replace(tzinfo=None)
    return plain.isoformat(timespec="seconds" if plain.second else "minutes") + "Z"


@overload
def format_epoch(seconds: float) -> str: ...
@overload
def format_epoch(seconds: None) -> None: ...
def format_epoch(seconds: float | None) -> str | None:
    """Seconds since the epoch as the API shows a time: 2026-01-05T02:00:00.000Z."""
    if seconds is None:
        return None
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
