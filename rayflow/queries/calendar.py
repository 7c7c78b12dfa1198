"""A schedule's slots, laid out by time: a row for each minute, hour, day, month or year, in UTC."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise
from statistics import median_low
from typing import Any

import sqlalchemy as sa

from rayflow.model.units import format_time, parse_time
from rayflow.queries import schedule_views
from rayflow.queries.responses import SlotView
from rayflow.store import schedules as schedule_rows
from rayflow.store.store import Store
from rayflow.store.tables import slots

_MOST_SLOTS = 800
_MOST_ROWS = 14
_UPCOMING = 5


@dataclass(frozen=True, slots=True)
class _Scale:
    shortest: float
    """The scale suits slots that are at least this many seconds apart."""
    row: str
    """The `strftime` format of a row's name."""
    units: range
    unit_of: Callable[[datetime], int]
    unit_seconds: float | None = None
    """Given where a column may stand for several units."""


_SCALES = (
    _Scale(28 * 86400, "%Y", range(1, 13), lambda time: time.month),
    _Scale(23 * 3600, "%Y-%m", range(1, 32), lambda time: time.day),
    _Scale(3600, "%Y-%m-%d", range(24), lambda time: time.hour, 3600),
    _Scale(60, "%Y-%m-%d %H:00", range(60), lambda time: time.minute, 60),
    _Scale(0, "%Y-%m-%d %H:%M", range(60), lambda time: time.second, 1),
)


def calendar(store: Store, schedule_id: str, before: datetime | None) -> dict[str, Any]:
    """The latest rows of slots before that time, or without one, the latest rows and the times to come."""
    query = sa.select(slots.c.slot).where(slots.c.schedule_id == schedule_id)
    if before:
        query = query.where(slots.c.nominal_time < before.timestamp())
    with store.database.read() as connection:
        found = connection.scalars(query.order_by(slots.c.nominal_time.desc()).limit(_MOST_SLOTS)).all()[::-1]
        shown = schedule_views.slots_json(connection, schedule_id, found)
    upcoming = schedule_views.next_times(store, schedule_id, _UPCOMING)
    timed = [slot.nominal_time for slot in found if not slot.triggered] + upcoming
    times = sorted(set(timed if len(timed) > 1 else [slot.nominal_time for slot in found]))
    gap = median_low([(b - a).total_seconds() for a, b in pairwise(times)] or [86400])
    scale = next(each for each in _SCALES if gap >= each.shortest)
    fits = scale.unit_seconds and gap % scale.unit_seconds == 0
    step = int(gap // scale.unit_seconds) if scale.unit_seconds and fits else 1
    step = step if len(scale.units) % step == 0 else 1

    cells: list[tuple[datetime, Any]] = [(s.nominal_time, view) for s, view in zip(found, shown, strict=True)]
    cells += [(time, {"nominal_time": format_time(time), "status": None}) for time in upcoming if not before]
    rows = defaultdict[str, dict[int, list[dict[str, Any]]]](lambda: defaultdict(list))
    for time, cell in sorted(cells, key=lambda each: each[0]):
        utc = time.astimezone(UTC)
        rows[utc.strftime(scale.row)][(scale.unit_of(utc) - scale.units.start) // step].append(cell)
    is_cut = len(found) == _MOST_SLOTS
    names = list(rows)[is_cut and len(rows) > 1 :][-_MOST_ROWS:]  # The first may have been read in part.
    columns = scale.units[::step]
    first = next(iter(rows[names[0]].values()))[0]["nominal_time"] if names else None
    has_earlier = first and (is_cut or len(names) < len(rows))
    return {
        "columns": list(columns),
        "rows": [(name, [rows[name].get(at, []) for at in range(len(columns))]) for name in names],
        "earlier": parse_time(first) if first and has_earlier else None,
        "upcoming": upcoming,
    }


def waiting_slots(store: Store, schedule_id: str) -> list[SlotView]:
    """The slots that wait for data, oldest first."""
    with store.database.read() as connection:
        waiting = [slot for slot in schedule_rows.active_slots(connection, schedule_id) if slot.missing]
        waiting.sort(key=lambda slot: slot.nominal_time)
        return schedule_views.slots_json(connection, schedule_id, waiting)
