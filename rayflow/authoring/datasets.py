"""Datasets as Python users write them, and the instances that a workflow waits for or produces."""

import re
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, replace
from itertools import chain, count

from rayflow.authoring.time_options import about, read_period
from rayflow.model import dataset as model
from rayflow.model.clock import Period, Unit, zone
from rayflow.model.dataset import URI_VARIABLES
from rayflow.model.errors import InputError, did_you_mean
from rayflow.model.schedule import Listed, Schedule
from rayflow.model.units import Duration
from rayflow.model.user_times import Moment, read_moment

_USUAL_PERIODS = {"YEAR": "1y", "MONTH": "1mo", "HOUR": "1h", "MINUTE": "15m"}
MOST_INSTANCES = 10_000
"""The most that one run produces, and the most slots that one version asks for."""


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
        with about("every"):
            period = read_period("1d" if self.every is None else self.every)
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


def build_outputs(produces: Iterable[Instances | Dataset], tz: str) -> tuple[model.Selection, ...]:
    wanted = instances_in(produces, "produces")
    outputs = selections((each.dataset._plain_model(tz), each.ends) for each in wanted)
    if sum(len(each.offsets) for each in outputs) > MOST_INSTANCES:
        raise InputError(f"produces: a run can make up to {MOST_INSTANCES:,} instances")
    return outputs


def with_outputs(schedule: Schedule | None, produces: Iterable[Instances | Dataset]) -> Schedule | None:
    """A producer that is only triggered gets a schedule with no times, which keeps its runs apart."""
    if not (outputs := build_outputs(produces, schedule.zone if schedule else "UTC")):
        return schedule
    return replace(schedule or Schedule(Listed(), concurrency=None), outputs=outputs, produces=True)


def instances_in(given: Iterable[Instances | Dataset], option: str) -> list[Instances]:
    """A bare dataset stands for its `current(0)`."""
    listed = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    found = []
    for each in listed:
        if not isinstance(each, Instances | Dataset):
            raise InputError(f"{option} takes instances such as rf.Dataset(...).current(-1), not {each!r}")
        found.append(each.current() if isinstance(each, Dataset) else each)
    return found


def selections(wanted: Iterable[tuple[model.Dataset, tuple[str, ...]]]) -> tuple[model.Selection, ...]:
    named: dict[str, model.Selection] = {}
    for dataset, ends in wanted:
        numbered = (f"{dataset.name}-{number}" for number in count(len(named) + 1))
        name = next(name for name in chain([dataset.name], numbered) if name not in named)
        named[name] = model.Selection(name, dataset, ends, is_range=len(ends) == 2)
    return tuple(named.values())
