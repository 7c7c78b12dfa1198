"""Which instances of a dataset an input or output means at one nominal time."""

from calendar import monthrange
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from itertools import count, takewhile

from rayflow.model.clock import TICK, Unit, add, beginning, format_in, from_wall, utc_offset, zone
from rayflow.model.dataset import URI_VARIABLES, Dataset, Selection
from rayflow.model.errors import InputError
from rayflow.model.schedule import Coordinator
from rayflow.model.slot import Slot
from rayflow.model.units import format_time, parse_time
from rayflow.oozie import el
from rayflow.oozie.coordinator.functions import anywhere, shift
from rayflow.oozie.coordinator.times import read_time

MAX_RANGE = 100_000

_SEPARATOR = "#"
_BOUNDARIES = {"endOfDays": Unit.DAY, "endOfWeeks": Unit.WEEK, "endOfMonths": Unit.MONTH}
_NAMING: Mapping[str, tuple[type, ...]] = {
    "current": (int,),
    "currentRange": (int, int),
    "offset": (int, str),
    "latest": (int,),
    "latestRange": (int, int),
    "future": (int, int),
    "futureRange": (int, int, int),
    "absolute": (str,),
    **dict.fromkeys(_BOUNDARIES, (int,)),
}
_MEASURING: Mapping[str, tuple[type, ...]] = {"hoursInDay": (int,), "daysInMonth": (int,), "tzOffset": ()}
INSTANCE_SIGNATURES: el.Functions = {
    f"coord:{name}": el.Function(str, takes) for name, takes in {**_NAMING, **_MEASURING}.items()
}
"""For checking names and numbers of arguments before there is a slot."""


@dataclass(frozen=True, slots=True)
class Search:
    """`coord:latest` or `coord:future`: instances that are named by what exists, not by their time."""

    text: str
    skip: int
    """How many existing instances to skip."""
    take: int
    origin: int
    reach: int | None
    """How many periods to look ahead. None looks back, as far as the initial instance."""

    def times(self, dataset: Dataset) -> Iterator[datetime]:
        if self.reach is None:
            return map(dataset.grid.at, takewhile(dataset.has, count(self.origin, -1)))
        ahead = range(self.origin, self.origin + self.reach + 1) if dataset.has(self.origin) else ()
        return map(dataset.grid.at, ahead)


@dataclass(frozen=True, slots=True)
class _DeferredCall:
    name: str
    number: int = 0
    more: tuple[int, ...] = ()
    text: str = ""


class InstanceResolver:
    """Resolves the instances of one input or output for one slot."""

    def __init__(self, coordinator: Coordinator, selection: Selection, slot: Slot) -> None:
        self.dataset = selection.dataset
        self._selection = selection
        self._properties = coordinator.properties
        self._nominal_time = slot.nominal_time
        self._actual_time = slot.created_at or slot.nominal_time
        self._job_zone = zone(coordinator.schedule.zone)
        self._processing_zone = coordinator.schedule.processing_zone
        self._grid = self.dataset.grid
        self._current = self._grid.index(slot.nominal_time)
        self._calls: list[_DeferredCall] = []
        self._plain = anywhere(self._properties, self._processing_zone)

    def select(self) -> list[datetime | Search]:
        """Lists the instances, a range newest first. Those before the initial one are left out."""
        selection = self._selection
        try:
            if selection.is_range:
                return self._range(*map(self._end_of_range, selection.instances))
            return [each for template in selection.instances for each in self._single(template)]
        except OverflowError:
            raise InputError(f"'{selection.name}' names an instance beyond the calendar") from None
        except InputError as error:
            raise InputError(f"'{selection.name}': {error}") from None

    def uri(self, time: datetime) -> str:
        local = time.astimezone(zone(self.dataset.uri_zone))
        texts = dict(zip(URI_VARIABLES, f"{local:%Y %m %d %H %M}".split(), strict=True))
        return el.render(self.dataset.uri, {**self._properties, **texts}, self._plain)

    def evaluate(self, template: str, *, defer_all: bool = False) -> str:
        """Defers calls such as `coord:latest` to `_calls`, and with `defer_all` also `coord:current`."""
        self._calls = []
        calls = {name: partial(self._defer, name) for name in _NAMING}
        functions = {f"coord:{name}": el.Function(call, _NAMING[name]) for name, call in calls.items()}
        if not defer_all:
            functions["coord:current"] = el.Function(lambda n: self._listed(n, n), (int,))
            functions["coord:currentRange"] = el.Function(self._listed, (int, int))
            functions["coord:offset"] = el.Function(self._offset, (int, str))
        functions["coord:hoursInDay"] = el.Function(self._hours_in_day, (int,))
        functions["coord:daysInMonth"] = el.Function(self._days_in_month, (int,))
        functions["coord:tzOffset"] = el.Function(self._tz_offset)
        return el.render(template, self._properties, {**self._plain, **functions}).strip()

    def _defer(self, name: str, *arguments: int | str) -> str:
        numbers = [each for each in arguments if isinstance(each, int)] or [0]
        text = next((each for each in arguments if isinstance(each, str)), "")
        self._calls.append(_DeferredCall(name, numbers[0], tuple(numbers[1:]), text))
        return ""

    def _single(self, template: str) -> list[datetime | Search]:
        text = self.evaluate(template)
        if not self._calls:
            # Only a Python dataset's instances can have seconds.
            read = parse_time if text.count(":") == 2 and _SEPARATOR not in text else read_time
            return [read(each) for each in text.split(_SEPARATOR) if each]
        call, *others = self._calls
        if text or others:
            raise InputError(f"{template} names more than one instance; give each an <instance> of its own")
        if call.name in ("latest", "future"):
            return [self._search(call.name, call.number, call.number, *call.more)]
        if call.name in ("latestRange", "futureRange"):
            return [self._search(call.name.removesuffix("Range"), call.number, *call.more)]
        raise InputError(f"coord:{call.name} can only be a <start-instance>")

    def _end_of_range(self, template: str) -> _DeferredCall:
        if self.evaluate(template, defer_all=True) or len(self._calls) != 1 or "Range" in self._calls[0].name:
            raise InputError(f"an end of a range is one call, such as ${{coord:current(0)}}, not {template}")
        return self._calls[0]

    def _range(self, start: _DeferredCall, end: _DeferredCall) -> list[datetime | Search]:
        anchored = start.name == "absolute" or start.name in _BOUNDARIES
        if end.name != (needed := "current" if anchored else start.name):
            raise InputError(
                f"a range from coord:{start.name} must end in coord:{needed}, not coord:{end.name}"
            )
        if start.name == "offset":
            if not self.dataset.has(self._current):
                return []
            low, high = self._shifted(start.number, start.text), self._shifted(end.number, end.text)
            _check_order(low <= high)
            first, last = self._grid.index(low - TICK) + 1, self._grid.index(high)
            return [*self._between(first - self._current, last - self._current)]
        first = self._anchor(start) if anchored else start.number
        _check_order(first <= end.number)
        if start.name in ("latest", "future"):
            return [self._search(start.name, first, end.number, *end.more)]
        return [*self._between(first, end.number)]

    def _anchor(self, call: _DeferredCall) -> int:
        """The instance that a fixed time names, counted from the current one."""
        if unit := _BOUNDARIES.get(call.name):
            tz = self._grid.tz
            time = add(beginning(self._nominal_time, unit, tz), call.number + 1, unit, tz)
        else:
            time = read_time(call.text)
        index, initial = self._grid.index(time), format_time(self._grid.origin)
        if not self.dataset.has(min(index, self._current)):
            earliest = format_time(min(time, self._nominal_time))
            raise InputError(f"{earliest} is before the dataset's initial instance, {initial}")
        if self._grid.at(index) != time:
            nearest = format_time(self._grid.at(index))
            raise InputError(
                f"the range starts at {format_time(time)}, which is no instance; {nearest} is one"
            )
        return index - self._current

    def _search(self, name: str, first: int, last: int, reach: int | None = None) -> Search:
        _check_order(first <= last)
        arguments = (*((first,) if first == last else (first, last)), *(() if reach is None else (reach,)))
        text = f"${{coord:{name}{'Range' * (first != last)}({', '.join(map(str, arguments))})}}"
        if max(-first, last) >= 2**31:  # Oozie's are Java ints.
            raise InputError(f"{text} counts more instances than the limit of {2**31 - 1:,}")
        if reach is None:
            if last > 0:
                raise InputError(f"coord:latest counts back from 0, so it cannot take {last}")
            return Search(text, -last, last - first + 1, self._grid.index(self._actual_time), None)
        if first < 0 or not 0 < reach <= MAX_RANGE:
            raise InputError(
                f"coord:future takes a number from 0 and a reach from 1 to {MAX_RANGE:,}: {text}"
            )
        return Search(text, first, last - first + 1, self._current, reach)

    def _between(self, first: int, last: int) -> list[datetime]:
        if not self.dataset.has(self._current):
            return []
        low, high = self._current + first, self._current + last
        indexes = range(high, (low if self.dataset.has(low) else 0) - 1, -1)
        if indexes.start - indexes.stop > MAX_RANGE:
            raise InputError(f"the range has more instances than the limit of {MAX_RANGE:,}")
        return [self._grid.at(index) for index in indexes]

    def _listed(self, first: int, last: int) -> str:
        return _SEPARATOR.join(format_in(time, self._processing_zone) for time in self._between(first, last))

    def _shifted(self, n: int, unit: str) -> datetime:
        return shift(self._grid.at(self._current), n, unit, self._grid.tz)

    def _offset(self, n: int, unit: str) -> str:
        steps = self._grid.index(self._shifted(n, unit)) - self._current
        return self._listed(steps, steps)

    def _periods_away(self, n: int) -> datetime | None:
        """The local time `n` dataset periods from the nominal time. None before the first instance."""
        if self._nominal_time < self._grid.origin:
            return None
        period, tz = self.dataset.period, self._grid.tz
        return add(self._nominal_time, n * period.count, period.unit, tz).astimezone(tz)

    def _hours_in_day(self, n: int) -> int:
        if (local := self._periods_away(n)) is None:
            return -1
        # Oozie looks at the hour that the clock shows 24 hours after half past midnight.
        early = from_wall(local.replace(hour=0, minute=30, tzinfo=None), self._grid.tz)
        return {1: 23, 23: 25}.get((early + timedelta(hours=24)).astimezone(self._grid.tz).hour, 24)

    def _days_in_month(self, n: int) -> int:
        local = self._periods_away(n)
        return -1 if local is None else monthrange(local.year, local.month)[1]

    def _tz_offset(self) -> int:
        ahead = utc_offset(self._nominal_time, self._grid.tz) - utc_offset(self._nominal_time, self._job_zone)
        return ahead // timedelta(minutes=1)


def _check_order(in_order: bool) -> None:
    if not in_order:
        raise InputError("the range starts after it ends")
