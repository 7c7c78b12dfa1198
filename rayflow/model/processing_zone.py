"""Oozie's processing zone: the fixed offset in which a server reads, gives and formats every time."""

import re
from datetime import datetime

from rayflow.model.clock import zone
from rayflow.model.errors import InputError
from rayflow.model.units import format_time

PROCESSING_ZONE = "rayflow.processing.timezone"
"""A property of a job. It beats the offset of a coordinator's start, which beats the setting."""


def read_processing_zone(text: str) -> str:
    """Checks a zone, and returns `UTC` or a name such as `GMT+0800`."""
    match = re.fullmatch(r"UTC|GMT([+-](?:[01][0-9]|2[0-3])):?([0-5][0-9])", text.strip())
    if not match:
        raise InputError(f"{text!r} is not a processing zone; write UTC, or a fixed offset such as GMT+0800")
    return f"GMT{match[1]}{match[2]}" if match[1] and int(match[1] + match[2]) else "UTC"


def format_in(time: datetime, processing_zone: str) -> str:
    """`2026-01-05T02:00+0800`, or in UTC `2026-01-04T18:00Z`."""
    return format_wall(time.astimezone(zone(processing_zone)), processing_zone)


def format_wall(time: datetime, processing_zone: str) -> str:
    """Formats the time's local fields with the processing zone's suffix, without converting it."""
    suffix = "Z" if processing_zone == "UTC" else processing_zone.removeprefix("GMT")
    return format_time(time.replace(tzinfo=zone("UTC"))).replace("Z", suffix)
