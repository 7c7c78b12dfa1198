"""How a grid of slots divides time: a row for each minute, hour, day, month or year on a schedule's clock."""

from calendar import monthrange
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import pairwise
from statistics import median_low

from rayflow.model.clock import zone
from rayflow.model.user_times import read_moment

_Edges = Callable[[datetime, str], list[datetime]]


def _months(time: datetime, clock: str) -> list[datetime]:
    first = _midnight(time, clock).replace(day=1)
    return [read_moment(first.replace(first.year + at // 12, at % 12 + 1), clock) for at in range(13)]


def _days(time: datetime, clock: str) -> list[datetime]:
    first = _midnight(time, clock).replace(day=1)
    length = monthrange(first.year, first.month)[1]
    return [read_moment(first + timedelta(days=min(at, length)), clock) for at in range(32)]


def _hours(time: datetime, clock: str) -> list[datetime]:
    """An hour that the clock repeats is one cell, and so is one that it skips, which is then empty."""
    return [read_moment(_midnight(time, clock) + timedelta(hours=at), clock) for at in range(25)]


def _minutes(time: datetime, clock: str) -> list[datetime]:
    first = time.replace(second=0, microsecond=0) - timedelta(minutes=time.astimezone(zone(clock)).minute)
    return [first + timedelta(minutes=at) for at in range(61)]


def _seconds(time: datetime, _clock: str) -> list[datetime]:
    return [time.replace(second=0, microsecond=0) + timedelta(seconds=at) for at in range(61)]


def _midnight(time: datetime, clock: str) -> datetime:
    local = time.astimezone(zone(clock))
    return local.replace(hour=0, minute=0, second=0, microsecond=0, tzinfo=None, fold=0)


@dataclass(frozen=True, slots=True)
class Scale:
    shortest: float
    """The scale suits slots that are at least this many seconds apart."""
    row: str
    """The `strftime` format of a row's name."""
    columns: range
    all_edges: _Edges
    unit_seconds: float | None = None
    """Given where a column may stand for several units."""

    def edges(self, time: datetime, clock: str) -> list[datetime]:
        """Where each cell begins in the row that has this time, and then where the row ends. All in UTC."""
        return self.all_edges(time, clock)[:: self.columns.step]


_SCALES = (
    Scale(28 * 86400 - 3600, "%Y", range(1, 13), _months),
    Scale(23 * 3600, "%Y-%m", range(1, 32), _days),
    Scale(3600, "%Y-%m-%d", range(24), _hours, 3600),
    Scale(60, "%Y-%m-%d %H:%M", range(60), _minutes, 60),
    Scale(0, "%Y-%m-%d %H:%M", range(60), _seconds, 1),
)


def scale_for(times: Sequence[datetime]) -> Scale:
    """The coarsest scale on which most of these times have a cell each."""
    gap = median_low([(b - a).total_seconds() for a, b in pairwise(sorted(set(times)))] or [86400])
    scale = next(each for each in _SCALES if gap >= each.shortest)
    step = int(gap // scale.unit_seconds) if scale.unit_seconds and gap % scale.unit_seconds == 0 else 1
    return replace(scale, columns=scale.columns[::step]) if len(scale.columns) % step == 0 else scale
