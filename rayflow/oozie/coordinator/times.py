"""Times as Oozie writes them, and Java's SimpleDateFormat for `coord:formatTime`."""

import re
from datetime import date, datetime, timedelta

from rayflow.model.clock import read_processing_zone
from rayflow.model.errors import InputError
from rayflow.model.units import parse_time

_TIME = re.compile(r"(\d{4})-(\d\d?)-(\d\d?)T(\d\d?):(\d\d?)(Z|[+-]\d\d:?\d\d)", re.ASCII)
_TOKEN = re.compile(r"''|'((?:[^']|'')*)'|([A-Za-z])\2*|.", re.DOTALL)
# Not from `calendar`, whose names follow the process's locale.
_MONTHS = (
    "January", "February", "March", "April", "May", "June",
    "July", "August", "September", "October", "November", "December",
)  # fmt: skip
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


def read_time(text: str) -> datetime:
    if match := _TIME.fullmatch(text.strip()):
        try:
            return parse_time("{}-{:0>2}-{:0>2}T{:0>2}:{:0>2}{}".format(*match.groups()))
        except InputError:
            pass
    raise InputError(f"{text!r} is not a time; write it like 2026-01-31T02:30Z")


def zone_written(text: str) -> str:
    """The processing zone that a time's offset implies, since Oozie accepts only its own offset."""
    read_time(text)
    offset = re.split(r"T[0-9:]+", text.strip())[1]
    return read_processing_zone("UTC" if offset == "Z" else f"GMT{offset}")


def format_like_java(time: datetime, pattern: str) -> str:
    """Formats in the time's own fixed offset, with the names and weeks of the United States."""

    def piece(token: re.Match[str]) -> str:
        if token[2]:
            return _field(time, token[2], len(token[0]), pattern)
        if token[0] == "'":
            raise InputError(f"a quote is not closed in the time format {pattern!r}")
        return (token[0] if token[1] is None else token[1]).replace("''", "'")

    return _TOKEN.sub(piece, pattern)


def _field(time: datetime, letter: str, width: int, pattern: str) -> str:
    # A week runs from Sunday, and belongs to the year in which it ends.
    saturday = time.date() + timedelta(days=6 - time.isoweekday() % 7)
    if letter == "E" or (letter in "ML" and width >= 3):
        name = _WEEKDAYS[time.weekday()] if letter == "E" else _MONTHS[time.month - 1]
        return name if width >= 4 else name[:3]
    offset = f"{time:%z}"
    spelt = f"{offset[:3]}:{offset[3:]}"
    zone_name = f"GMT{spelt}" if time.utcoffset() else "UTC" if width < 4 else "Coordinated Universal Time"
    texts = {
        "G": "AD",
        "a": "AM" if time.hour < 12 else "PM",
        "z": zone_name,
        "Z": offset,
    }
    if letter in texts:
        return texts[letter]
    if letter == "X" and width <= 3:
        return (offset[:3], offset, spelt)[width - 1] if time.utcoffset() else "Z"
    century = 100 if width == 2 else 10_000
    numbers = {
        "y": time.year % century,
        "Y": saturday.year % century,
        "M": time.month,
        "L": time.month,
        "w": (saturday - date(saturday.year, 1, 1)).days // 7 + 1,
        "W": (time.day - 1 + time.replace(day=1).isoweekday() % 7) // 7 + 1,
        "D": time.timetuple().tm_yday,
        "d": time.day,
        "F": (time.day - 1) // 7 + 1,
        "u": time.isoweekday(),
        "H": time.hour,
        "k": time.hour or 24,
        "K": time.hour % 12,
        "h": time.hour % 12 or 12,
        "m": time.minute,
        "s": time.second,
        "S": time.microsecond // 1000,
    }
    if letter not in numbers:
        raise InputError(
            f"{letter * width} means nothing in the time format {pattern!r}; "
            "put plain letters in single quotes"
        )
    return f"{numbers[letter]:0{width}}"
