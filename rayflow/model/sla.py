"""SLAs: when work should start and end, and who is alerted when it does not."""

import re
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from urllib.parse import urlsplit

from rayflow.model.errors import InputError

ALERT_CONTACTS = "rayflow.alert"
WORKFLOW_URL = "oozie.wf.workflow.notification.url"
ACTION_URL = "oozie.wf.action.notification.url"
SLOT_URL = "oozie.coord.action.notification.url"
"""These four are properties of a job."""


class AlertKind(StrEnum):
    START_MISS = "START_MISS"
    END_MISS = "END_MISS"
    DURATION_MISS = "DURATION_MISS"
    FAILURE = "FAILURE"
    TIMEOUT = "TIMEOUT"
    NEVER_STARTED = "NEVER_STARTED"
    WARNING = "WARNING"
    APPROVAL = "APPROVAL"


SLA_MISSES = (AlertKind.START_MISS, AlertKind.END_MISS, AlertKind.DURATION_MISS)


@dataclass(frozen=True, slots=True)
class Sla:
    """The three limits are in seconds, the first two from the nominal time."""

    should_start: float | None = None
    should_end: float | None = None
    max_duration: float | None = None
    nominal_time: datetime | None = None
    """None means each slot's nominal time."""
    alert_on: tuple[AlertKind, ...] = SLA_MISSES
    contacts: tuple[str, ...] = ()
    message: str = ""
    upstream: str = ""


def read_contacts(text: str) -> tuple[str, ...]:
    """Mail addresses and webhook URLs, separated by commas or spaces."""
    contacts = tuple(filter(None, re.split(r",?\s+|,(?=https?://|[^,/\s]+@|$)", text.strip())))
    for contact in contacts:
        if not is_webhook(contact) and not re.fullmatch(r"[^@\s<>,;:]+@[^@\s<>,;:]+", contact):
            raise InputError(f"{contact!r} is neither a mail address nor an http(s) URL")
    return contacts


def is_webhook(contact: str) -> bool:
    try:
        url = urlsplit(contact)
    except ValueError:
        return False
    return url.scheme in ("http", "https") and bool(url.hostname)
