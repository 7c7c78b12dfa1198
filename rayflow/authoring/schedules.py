"""Schedules and datasets as Python users and command-line flags write them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, replace
from datetime import timedelta
from itertools import chain, count
from typing import Any, ClassVar, Literal

from rayflow.model import dataset as model
from rayflow.model.clock import Period, Unit, zone
from rayflow.model.cron import Dialect, read_cron
from rayflow.model.dataset import URI_VARIABLES
from rayflow.model.errors import InputError, did_you_mean
from rayflow.model.schedule import Crontab, Delayed, Listed, OnData, Order, Periodic, Schedule, Timetable
from rayflow.model.sla import Sla, read_contacts
from rayflow.model.units import Duration, format_time, parse_duration
from rayflow.model.user_times import Moment, read_moment

CatchUp = Literal["all", "latest", "none"]

_ORDERS = {"all": Order.FIFO, "latest": Order.LAST_ONLY, "none": Order.NONE}
_CALENDAR_UNITS = {"d": (1, Unit.DAY), "w": (1, Unit.WEEK), "mo": (1, Unit.MONTH), "y": (12, Unit.MONTH)}
_USUAL_PERIODS = {"YEAR": "1y", "MONTH": "1mo", "HOUR": "1h", "MINUTE": "15m"}
_MOST_INSTANCES = 10_000
"""The most that one run produces, and the most slots that one version asks for."""
_OF_ANY_TIMETABLE = (
    *("tz", "concurrency", "data_offset", "wait_timeout"),
    *("alert", "should_start", "should_end", "max_duration"),
)
_OF_ON = ("tz", "start", "concurrency", "catch_up", "wait_timeout", "alert", "max_duration")


@dataclass(frozen=True, kw_only=True)
class Timing:
    """The options that every kind of schedule takes.

    Args:
        tz: The time zone. A time without an offset is on its clock.
        start: The first time that can run. By default, the time of the first deployment.
        end: No time from this one on runs.
        concurrency: How many of its runs may go at once, however they were started. None is no limit.
        catch_up: Which missed times run. By default `"all"` for cron or with `wait_for`, and else `"latest"`.
        data_offset: From the nominal time to `ctx.data_time`, such as `"-1d"`.
        wait_timeout: How long a slot waits for its data. By default, for ever.
        alert: Mail addresses and webhook URLs to tell of failures, skipped slots and missed limits.
        should_start, should_end: Limits that count from the nominal time. A miss raises an alert.
        max_duration: The same for the length of a run.

    Raises:
        RayflowError: A value is wrong.
    """

    tz: str = "UTC"
    start: Moment | None = None
    end: Moment | None = None
    concurrency: int | None = 1
    catch_up: CatchUp | None = None
    data_offset: Duration = 0
    wait_timeout: Duration | None = None
    alert: str | Sequence[str] = ()
    should_start: Duration | None = None
    should_end: Duration | None = None
    max_duration: Duration | None = None

    _usual_catch_up: ClassVar[CatchUp] = "latest"

    def __post_init__(self) -> None:
        # A mistake is reported on the line that made it, not at deployment.
        self._model()

    def _timetable(self) -> Timetable:
        return Listed()

    def _with(self, **options: Any) -> "Timing":
        return replace(self, **options)

    def _model(self) -> Schedule:
        with _about("tz"):
            zone(self.tz)
        catch_up = self._usual_catch_up if self.catch_up is None else self.catch_up
        if catch_up not in _ORDERS:
            raise InputError(f"catch_up: expected 'all', 'latest' or 'none', not {catch_up!r}")
        if self.concurrency is not None and (type(self.concurrency) is not int or self.concurrency < 1):
            raise InputError(
                f"concurrency: expected a whole number from 1, or None, not {self.concurrency!r}"
            )
        with _about("start"):
            start = None if self.start is None else read_moment(self.start, self.tz)
        with _about("end"):
            end = None if self.end is None else read_moment(self.end, self.tz)
        if start and end and end <= start:
            raise InputError(f"the end, {format_time(end)}, is not after the start, {format_time(start)}")
        with _about("alert"):
            contacts = read_contacts(self.alert if isinstance(self.alert, str) else " ".join(self.alert))
        with _about("data_offset"):
            data_offset = _signed_seconds(self.data_offset)
        limits = [self._seconds(name) for name in ("should_start", "should_end", "max_duration")]
        sla = Sla(limits[0], limits[1], limits[2], contacts=contacts)
        return Schedule(
            self._timetable(),
            zone=self.tz,
            start=start,
            end=end,
            concurrency=self.concurrency,
            order=_ORDERS[catch_up],
            timeout=self._seconds("wait_timeout"),
            data_offset=data_offset,
            sla=None if limits == [None] * 3 else sla,
            contacts=contacts,
        )

    def _seconds(self, option: str) -> float | None:
        with _about(option):
            return None if (value := getattr(self, option)) is None else parse_duration(value)


@dataclass(frozen=True)
class Cron(Timing):
    """A schedule by Unix cron, on the clock of `tz`. It takes the options of `Timing`.

    Args:
        expression: Five fields, or six with the seconds first.

    Example:
        >>> nightly = rf.Cron("30 2 * * *", tz="Europe/Berlin")
    """

    expression: str
    _usual_catch_up: ClassVar[CatchUp] = "all"

    def _timetable(self) -> Timetable:
        fields = read_cron(self.expression, Dialect.UNIX)
        if not any(fields.days_of(year, month) for year in range(2000, 2028) for month in fields.months):
            raise InputError(f"{self.expression!r} names a day that never comes")
        return Crontab(" ".join(self.expression.split()), Dialect.UNIX, self.tz)


@dataclass(frozen=True)
class Every(Timing):
    """A schedule at a fixed rate, counted from its start. It takes the options of `Timing`.

    Args:
        interval: Such as `"15m"`. `"1d"`, `"1w"`, `"1mo"` and `"1y"` keep the local time of day.

    Example:
        >>> hourly = rf.Every("1h", start="2026-01-05T00:30")
    """

    interval: Duration

    def _timetable(self) -> Timetable:
        return Periodic(_period(self.interval))


@dataclass(frozen=True)
class FixedDelay(Timing):
    """A schedule that pauses between runs. It takes the options of `Timing`.

    Args:
        delay: The time from the end of one run to the start of the next.

    Example:
        >>> polling = rf.FixedDelay("30s")
    """

    delay: Duration

    def _timetable(self) -> Timetable:
        if (seconds := parse_duration(self.delay)) < 1:
            raise InputError(f"a fixed delay must be at least a second, not {self.delay!r}")
        return Delayed(seconds)


@dataclass(frozen=True)
class Once(Timing):
    """A schedule of one run. It takes the options of `Timing`.

    Args:
        at: Its time. If that has passed, it starts at once, unless `catch_up` is `"none"`.

    Example:
        >>> cut_over = rf.Once("2026-03-01T04:00", tz="Asia/Tokyo")
    """

    at: Moment

    def _timetable(self) -> Timetable:
        return Listed((read_moment(self.at, self.tz),))

    def _model(self) -> Schedule:
        model, at = super()._model(), read_moment(self.at, self.tz)
        if (model.start and at < model.start) or (model.end and at >= model.end):
            raise InputError(f"at: {self.at} is not between start and end, so it would never run")
        return model.starting(at)


@dataclass(frozen=True)
class Dataset:
    """Data that arrives once in each period. Each arrival is an instance, which workflows make and read.

    Args:
        uri: An absolute path or a URI, with `${YEAR}`, `${MONTH}`, `${DAY}`, `${HOUR}` or `${MINUTE}` in it.
        every: The period, by default a day. `produces` and `rf.On` need it if the URI has hours, or no days.
        done_flag: The file in an instance that says it is complete. With `""`, the path itself is enough.
        start: The time of the first instance. By default they fall on round local times, weeks on Mondays.
        tz: The time zone. By default, the schedule's.
        name: By default, that of the last folder before the variables.

    Raises:
        RayflowError: The URI is relative or has another variable, or a value is wrong.

    Example:
        >>> last_week = rf.Dataset("s3://lake/orders/${YEAR}/${MONTH}/${DAY}").current(-7, -1)
    """

    uri: str
    _: KW_ONLY
    every: Duration | None = None
    done_flag: str = "_SUCCESS"
    start: Moment | None = None
    tz: str | None = None
    name: str | None = None

    def __post_init__(self) -> None:
        for variable in re.findall(r"\$\{\s*(\w+)\s*\}", self._model("UTC").uri):
            if variable not in URI_VARIABLES:
                hint = did_you_mean(variable.upper(), URI_VARIABLES)
                raise InputError(f"{self.uri}: '{variable}' is none of {', '.join(URI_VARIABLES)}{hint}")

    def current(self, n: int = 0, until: int | None = None) -> "Instances":
        """The instance `n` periods from the newest at the nominal time, or all from there to `until`."""
        ends = (n,) if until is None else (n, until)
        if any(type(end) is not int for end in ends) or ends[0] > ends[-1]:
            raise InputError(f"current() takes a whole number, or two with the earlier first, not {ends}")
        return Instances(self, tuple(f"${{coord:current({end})}}" for end in ends))

    def _model(self, schedule_zone: str) -> model.Dataset:
        tz = self.tz or schedule_zone
        zone(tz)
        with _about("every"):
            period = _period("1d" if self.every is None else self.every)
        hours, rest = divmod(period.count, 3600)
        if period.unit is Unit.SECOND and not rest and hours > 1 and 24 % hours == 0:
            # Six-hourly data stays at 00, 06, 12 and 18 when the clocks change.
            period = Period(hours, Unit.CLOCK_HOUR)
        uri = str(self.uri).strip()
        fixed = [part for part in uri.partition("${")[0].split("/")[:-1] if part]
        name = self.name or (fixed[-1] if fixed else "data")
        initial = None if self.start is None else read_moment(self.start, tz)
        # Only in Oozie's definitions does a bare path belong to a name node.
        uri = f"file://{uri}" if uri.startswith("/") else uri
        if "://" not in uri and not uri.startswith("file:/"):
            raise InputError(f"{uri!r} is relative; a dataset needs an absolute path or a URI")
        return model.Dataset(name, uri, period, initial, tz, tz, self.done_flag or "")

    def _plain_model(self, schedule_zone: str) -> model.Dataset:
        """For a dataset with versions, whose instances must be recognised by their paths."""
        dataset = self._model(schedule_zone)
        uri = re.sub(r"\$\{\s*(\w+)\s*\}", r"${\1}", dataset.uri)
        if re.search(r"\$\{(?!\w+\})", uri):
            raise InputError(f"{dataset.name}: its URI may have no expression but {', '.join(URI_VARIABLES)}")
        dataset = replace(dataset, uri=uri)
        # Taken as daily, it would have its flags written for the wrong hour or month.
        if self.every is None and dataset.variables and (finest := dataset.variables[-1]) != "DAY":
            raise InputError(
                f"{dataset.name}: its URI goes by ${{{finest}}}, so give its period, "
                f'such as every="{_USUAL_PERIODS[finest]}"'
            )
        return dataset


@dataclass(frozen=True)
class Instances:
    """What `Dataset.current` gives, for `wait_for` and `produces`."""

    dataset: Dataset
    ends: tuple[str, ...]


@dataclass(frozen=True, init=False)
class On(Timing):
    """A schedule that runs once for each new version of an instance, with that instance's time.

    Args:
        datasets: With several, a run waits until all have its instance.
        tz: By default, the first that a dataset names, or else UTC.
        start: Earlier instances start no run.
        catch_up: With `"latest"`, versions of one instance that are still queued share a run.
        concurrency, wait_timeout, alert, max_duration: As in `Timing`.

    Example:
        >>> on_orders = rf.On(rf.Dataset("s3://lake/orders/${YEAR}/${MONTH}/${DAY}"))
    """

    datasets: tuple[Dataset, ...]
    _usual_catch_up: ClassVar[CatchUp] = "all"

    def __init__(
        self,
        *datasets: Dataset,
        tz: str | None = None,
        start: Moment | None = None,
        concurrency: int | None = 1,
        catch_up: Literal["all", "latest"] | None = None,
        wait_timeout: Duration | None = None,
        alert: str | Sequence[str] = (),
        max_duration: Duration | None = None,
    ) -> None:
        if not datasets or not all(isinstance(each, Dataset) for each in datasets):
            raise InputError(
                "rf.On takes one or more datasets, such as rf.On(orders); other instances go in wait_for"
            )
        if catch_up not in (None, "all", "latest"):
            raise InputError(f"catch_up: rf.On takes 'all' or 'latest', not {catch_up!r}")
        object.__setattr__(self, "datasets", tuple(dict.fromkeys(datasets)))
        super().__init__(
            tz=next((each.tz for each in datasets if each.tz), "UTC") if tz is None else tz,
            start=start,
            concurrency=concurrency,
            catch_up=catch_up,
            wait_timeout=wait_timeout,
            alert=alert,
            max_duration=max_duration,
        )

    def _with(self, **options: Any) -> Timing:
        for name in (each for each in options if each not in _OF_ON):
            raise InputError(f"--{name.replace('_', '-')} would have no effect: data starts it, and no clock")
        return On(*self.datasets, **{name: getattr(self, name) for name in _OF_ON} | options)

    def _timetable(self) -> Timetable:
        datasets = tuple(each._plain_model(self.tz) for each in self.datasets)
        periods = [each.period.usual_seconds for each in datasets]
        if max(periods) > _MOST_INSTANCES * min(periods):
            raise InputError(
                f"one version of its slowest dataset would start over {_MOST_INSTANCES:,} runs; "
                "put that dataset in wait_for"
            )
        return OnData(datasets, None if self.start is None else read_moment(self.start, self.tz))


def build_schedule(timing: Timing | None, wait_for: Iterable[Instances | Dataset] = ()) -> Schedule | None:
    wanted = _instances_in(wait_for, "wait_for")
    if timing is None:
        if wanted:
            raise InputError("wait_for needs a schedule, whose times say which instances to wait for")
        return None
    if not isinstance(timing, Timing):
        raise InputError(
            f"a schedule is an rf.Cron, rf.Every, rf.FixedDelay, rf.Once or rf.On, not {timing!r}"
        )
    inputs = _selections((each.dataset._model(timing.tz), each.ends) for each in wanted)
    if inputs and timing.catch_up is None:
        # Otherwise data that always comes a period late would never be read.
        timing = timing._with(catch_up="all")
    return replace(timing._model(), inputs=inputs)


def build_outputs(produces: Iterable[Instances | Dataset], tz: str) -> tuple[model.Selection, ...]:
    wanted = _instances_in(produces, "produces")
    outputs = _selections((each.dataset._plain_model(tz), each.ends) for each in wanted)
    if sum(len(each.offsets) for each in outputs) > _MOST_INSTANCES:
        raise InputError(f"produces: a run can make up to {_MOST_INSTANCES:,} instances")
    return outputs


def with_outputs(schedule: Schedule | None, produces: Iterable[Instances | Dataset]) -> Schedule | None:
    """A producer that is only triggered gets a schedule with no times, which keeps its runs apart."""
    if not (outputs := build_outputs(produces, schedule.zone if schedule else "UTC")):
        return schedule
    return replace(schedule or Schedule(Listed(), concurrency=None), outputs=outputs, produces=True)


def _instances_in(given: Iterable[Instances | Dataset], option: str) -> list[Instances]:
    """A bare dataset stands for its `current(0)`."""
    listed = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    found = []
    for each in listed:
        if not isinstance(each, Instances | Dataset):
            raise InputError(f"{option} takes instances such as rf.Dataset(...).current(-1), not {each!r}")
        found.append(each.current() if isinstance(each, Dataset) else each)
    return found


def _selections(wanted: Iterable[tuple[model.Dataset, tuple[str, ...]]]) -> tuple[model.Selection, ...]:
    named: dict[str, model.Selection] = {}
    for dataset, ends in wanted:
        numbered = (f"{dataset.name}-{number}" for number in count(len(named) + 1))
        name = next(name for name in chain([dataset.name], numbered) if name not in named)
        named[name] = model.Selection(name, dataset, ends, is_range=len(ends) == 2)
    return tuple(named.values())


def schedule_from_flags(
    own: Timing | None = None,
    wait_for: Iterable[Instances | Dataset] = (),
    /,
    *,
    cron: str | None = None,
    every: str | None = None,
    fixed_delay: str | None = None,
    at: str | None = None,
    **options: Any,
) -> Schedule | None:
    """`options` are `Timing`'s. What they leave unsaid stays as a workflow's `own` schedule has it."""
    options = {name: value for name, value in options.items() if value is not None}
    kept = {name: getattr(own, name) for name in _OF_ANY_TIMETABLE if own}
    pairs = ((Cron, cron), (Every, every), (FixedDelay, fixed_delay), (Once, at))
    given = [kind(value, **(kept | options)) for kind, value in pairs if value is not None]
    flags = "--cron, --every, --fixed-delay or --at"
    if len(given) > 1:
        raise InputError(f"give only one of {flags}")
    if given or own:
        schedule = build_schedule(given[0] if given else own and own._with(**options), wait_for)
        assert schedule
        # Not refused on import, because a deployed workflow's code is imported again for each of its runs.
        schedule.check_unambiguous()
        if schedule.timeout is not None and not (schedule.inputs or schedule.on_data):
            raise InputError("wait_timeout limits the wait for data, and there is no wait_for; remove it")
        return schedule
    for name in (each for each in options if each not in ("concurrency", "alert")):
        raise InputError(f"--{name.replace('_', '-')} needs one of {flags}")
    if not options:
        return None
    # What is only triggered has no limit unless it is given one.
    return build_schedule(Timing(concurrency=options.get("concurrency"), alert=options.get("alert", ())))


@contextmanager
def _about(option: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{option}: {error}") from None


def _period(value: Duration) -> Period:
    if isinstance(value, str) and (match := re.fullmatch(r"([1-9]\d{0,2})\s*(d|w|mo|y)", value.strip())):
        size, unit = _CALENDAR_UNITS[match[2]]
        return Period(int(match[1]) * size, unit)
    if isinstance(value, timedelta) and value.days > 0 and value == timedelta(days=value.days):
        return Period(value.days, Unit.DAY)
    seconds = parse_duration(value)
    if seconds < 1 or seconds % 1:
        raise InputError(f"a period must be a whole number of seconds, at least one, not {value!r}")
    return Period(int(seconds), Unit.SECOND)


def _signed_seconds(value: Duration) -> float:
    if isinstance(value, str):
        text = value.strip()
        return -parse_duration(text[1:]) if text.startswith("-") else parse_duration(text.removeprefix("+"))
    seconds = value.total_seconds() if isinstance(value, timedelta) else value
    return parse_duration(abs(seconds)) * (-1 if seconds < 0 else 1)
