"""The times of a cron expression on a zone's clock.

When clocks change, an expression for every hour keeps pace with elapsed time. Any other fires once for each
time that it names: at the end of a gap that swallowed it, and at the first of a repeated pair.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from math import ceil, floor

from rayflow.model.clock import utc_offset
from rayflow.model.cron_syntax import CronFields

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# The rarest day that cron can name, such as a fifth Monday in February, comes at least every 40 years.
_MONTHS_SEARCHED = 41 * 12


@dataclass(frozen=True, slots=True)
class CronTimes:
    fields: CronFields
    tz: tzinfo

    def first_from(self, moment: datetime) -> datetime | None:
        second = ceil(moment.timestamp())
        for midnight, times in self._days(moment, step=1):
            if (index := bisect_left(times, second - midnight)) < len(times):
                return _instant(midnight + times[index])
        return None

    def last_until(self, moment: datetime) -> datetime | None:
        second = floor(moment.timestamp())
        for midnight, times in self._days(moment, step=-1):
            if index := bisect_right(times, second - midnight):
                return _instant(midnight + times[index - 1])
        return None

    def count(self, start: datetime, end: datetime) -> int:
        low, high, total = ceil(start.timestamp()), ceil(end.timestamp()), 0
        for midnight, times in self._days(start, step=1):
            if times and midnight + times[0] >= high:
                break
            total += bisect_left(times, high - midnight) - bisect_left(times, low - midnight)
        return total

    def _days(self, moment: datetime, *, step: int) -> Iterator[tuple[int, Sequence[int]]]:
        """The days that match, forwards or backwards from about this moment's."""
        # A day early, because a time in a gap at the end of one day fires on the next.
        origin = moment.astimezone(self.tz).date() - timedelta(days=max(step, 0))
        month_number, empty_months = origin.year * 12 + origin.month - 1, 0
        while empty_months < _MONTHS_SEARCHED and 2 <= month_number // 12 < 9999:
            year, month = month_number // 12, month_number % 12 + 1
            numbers = self.fields.days_of(year, month)
            empty_months = 0 if numbers else empty_months + 1
            for number in numbers[::step]:
                if ((day := date(year, month, number)) - origin).days * step >= 0:
                    yield self._day(day)
            month_number += step

    def _day(self, day: date) -> tuple[int, Sequence[int]]:
        """The day's midnight in seconds since the epoch, and its firings in elapsed seconds from there."""
        times = self.fields.times
        first = datetime.combine(day, time(), self.tz)
        last = datetime.combine(day, time(23, 59, 59, fold=1), self.tz)
        midnight = int(first.timestamp())
        shift = midnight + 86_399 - int(last.timestamp())
        if not shift:
            return midnight, times
        before = first.utcoffset()
        change = bisect_left(
            range(86_401), True, key=lambda second: utc_offset(_instant(midnight + second), self.tz) != before
        )
        # The clock jumps from `change` to `change + shift`.
        resumes = change + shift if self.fields.every_hour else max(change, change + shift)
        early, late = bisect_left(times, change), bisect_left(times, resumes)
        later = [second - shift for second in times[late:]]
        if early < late and not self.fields.every_hour and later[:1] != [change]:
            later.insert(0, change)
        return midnight, [*times[:early], *later]


def _instant(second: int) -> datetime:
    return _EPOCH + timedelta(seconds=second)
