"""Schedules as Python users write them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

from rayflow.authoring.datasets import MOST_INSTANCES, Dataset, Instances, instances_in, selections
from rayflow.authoring.time_options import about, read_offset, read_period
from rayflow.model.clock import zone
from rayflow.model.cron import Dialect, read_cron
from rayflow.model.errors import InputError
from rayflow.model.schedule import Crontab, Delayed, Listed, OnData, Order, Periodic, Schedule, Timetable
from rayflow.model.sla import Sla, read_contacts
from rayflow.model.units import Duration, format_time, parse_duration
from rayflow.model.user_times import Moment, read_moment

CatchUp = Literal["all", "latest", "none"]

_ORDERS = {"all": Order.FIFO, "latest": Order.LAST_ONLY, "none": Order.NONE}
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
        with about("tz"):
            zone(self.tz)
        catch_up = self._usual_catch_up if self.catch_up is None else self.catch_up
        if catch_up not in _ORDERS:
            raise InputError(f"catch_up: expected 'all', 'latest' or 'none', not {catch_up!r}")
        if self.concurrency is not None and (type(self.concurrency) is not int or self.concurrency < 1):
            raise InputError(
                f"concurrency: expected a whole number from 1, or None, not {self.concurrency!r}"
            )
        with about("start"):
            start = None if self.start is None else read_moment(self.start, self.tz)
        with about("end"):
            end = None if self.end is None else read_moment(self.end, self.tz)
        if start and end and end <= start:
            raise InputError(f"the end, {format_time(end)}, is not after the start, {format_time(start)}")
        with about("alert"):
            contacts = read_contacts(self.alert if isinstance(self.alert, str) else " ".join(self.alert))
        with about("data_offset"):
            data_offset = read_offset(self.data_offset)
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
        with about(option):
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
        return Periodic(read_period(self.interval))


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
        if max(periods) > MOST_INSTANCES * min(periods):
            raise InputError(
                f"one version of its slowest dataset would start over {MOST_INSTANCES:,} runs; "
                "put that dataset in wait_for"
            )
        return OnData(datasets, None if self.start is None else read_moment(self.start, self.tz))


def build_schedule(timing: Timing | None, wait_for: Iterable[Instances | Dataset] = ()) -> Schedule | None:
    wanted = instances_in(wait_for, "wait_for")
    if timing is None:
        if wanted:
            raise InputError("wait_for needs a schedule, whose times say which instances to wait for")
        return None
    if not isinstance(timing, Timing):
        raise InputError(
            f"a schedule is an rf.Cron, rf.Every, rf.FixedDelay, rf.Once or rf.On, not {timing!r}"
        )
    inputs = selections((each.dataset._model(timing.tz), each.ends) for each in wanted)
    if inputs and timing.catch_up is None:
        # Otherwise data that always comes a period late would never be read.
        timing = timing._with(catch_up="all")
    return replace(timing._model(), inputs=inputs)
