"""The templates' filters: every function here is one. All but `prose` give plain text, which is escaped."""

import json
import re
import time
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote, urlencode

from markupsafe import Markup, escape

from rayflow.gateway.console import zones
from rayflow.model.clock import in_zone, zone
from rayflow.model.ids import is_schedule
from rayflow.model.reports import format_number
from rayflow.model.units import format_duration

Moment = str | float | datetime

_TERMINAL_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_COMMAND = re.compile(r"`((?:rayflow|ray|openssl|pip) [^`\n]+)`")
"""Only commands, since an error may quote a user's SQL or script, whose backticks are its own."""
_TIME_IN_TEXT = re.compile(r"(?<= )\d{4}-\d\d-\d\dT\d\d:\d\d(?::\d\d)?Z(?=$|[ ,;)])")


def url(*parts: object, **query: object) -> str:
    given = {name: value for name, value in query.items() if value not in (None, "")}
    path = "/" + "/".join(quote(str(part), safe="", errors="replace") for part in parts)
    return f"{path}?{urlencode(given, doseq=True, errors='replace')}" if given else path


def page_of(job_id: str) -> str:
    return url("schedules" if is_schedule(job_id) else "runs", job_id)


def epoch(moment: Moment) -> float:
    moment = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    return moment.timestamp() if isinstance(moment, datetime) else moment


def clock(moment: Moment, form: str = "%Y-%m-%d %H:%M:%S") -> str:
    """In the page's zone. A time that the clock shows twice that day is followed by which one it is."""
    local = in_zone(datetime.fromtimestamp(epoch(moment), UTC), zone(zones.shown.get()))
    is_repeated = "%H" in form and local.utcoffset() != local.replace(fold=1 - local.fold).utcoffset()
    return local.strftime(f"{form} %Z" if is_repeated else form)


def nominal(moment: Moment) -> str:
    return clock(moment) if epoch(moment) % 60 >= 1 else clock(moment, "%Y-%m-%d %H:%M")


def field_time(moment: Moment) -> str:
    """As a form takes it back. Where the clock alone would not say which time it is, the offset follows."""
    wall = nominal(moment).replace(" ", "T", 1)
    return wall.partition(" ")[0] + clock(moment, "%z") if " " in wall else wall


def local_times(words: str) -> str:
    """One of rayflow's own phrases, with its times in the page's zone. Those inside paths stay."""
    return _TIME_IN_TEXT.sub(lambda found: nominal(found[0]), words)


def without(phrases: list[str], part: str) -> list[str]:
    return [each for each in phrases if part not in each]


def prose(words: object) -> Markup:
    """Text in which a command in backticks is set as code."""
    pieces = _COMMAND.split(str(words))
    code = Markup("<code>{}</code>")
    return Markup().join(code.format(piece) if at % 2 else escape(piece) for at, piece in enumerate(pieces))


def plain(words: str) -> str:
    """The same text where there can be no markup."""
    return _COMMAND.sub(r"\1", words)


def ago(moment: Moment) -> str:
    seconds = time.time() - epoch(moment)
    size, unit = next(
        (size, unit)
        for least, size, unit in ((172800, 86400, "d"), (7200, 3600, "h"), (60, 60, "min"), (0, 1, "s"))
        if abs(seconds) >= least
    )
    amount = f"{int(abs(seconds) // size):,} {unit}"
    return f"{amount} ago" if seconds >= 0 else f"in {amount}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < 0.0009995:
        return f"{seconds * 1e6:.0f}µs"
    return f"{seconds * 1e3:.2g}ms" if seconds < 0.00995 else format_duration(seconds)


def took(thing: dict[str, Any]) -> str:
    """How long a run, an action or a slot took, or has taken so far."""
    if not thing["started_at"]:
        return ""
    end = epoch(thing["ended_at"]) if thing["ended_at"] else time.time()
    seconds = max(end - epoch(thing["started_at"]), 0)
    return format_duration(seconds if thing["ended_at"] or seconds < 1 else int(seconds))


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 or value == int(value) else f"{value:.3g}"


def exact(value: float) -> str:
    return format_number(value)


def rate(per_second: float | None) -> str:
    if not per_second:
        return ""
    size, unit = (1, "s") if per_second >= 1 else (60, "min") if per_second >= 1 / 60 else (3600, "h")
    return f"{number(per_second * size)}/{unit}"


def size(count: float) -> str:
    power = min(max(int(count).bit_length() - 1, 0) // 10, 4)
    return f"{number(count / 1024**power)} {('bytes', 'KB', 'MB', 'GB', 'TB')[power]}"


def text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def log_text(log: str) -> str:
    """A carriage return ends a line, as it does when a browser reads a page, also in what is added live."""
    return _TERMINAL_CODE.sub("", log).replace("\r\n", "\n").replace("\r", "\n")


def serial(job_id: str) -> str:
    """The start of an id, which is enough to name the run on the command line too."""
    return job_id.partition("-")[0]
