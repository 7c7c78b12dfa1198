"""Infers the deploy options of a version from before store revision 0005, which did not record them."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from rayflow.model.clock import Unit
from rayflow.model.errors import InputError
from rayflow.model.package import DeployOptions, Package
from rayflow.model.schedule import Crontab, Delayed, Listed, Order, Periodic, Schedule
from rayflow.model.units import format_time
from rayflow.oozie import apps
from rayflow.oozie.parameters import declared
from rayflow.oozie.properties import read_properties
from rayflow.oozie.xml_parser import read_xml
from rayflow.store.apps import Version
from rayflow.submission.requests import Deployment, Submission
from rayflow.submission.resolve import Resolver

_UNITS = {Unit.SECOND: "s", Unit.DAY: "d", Unit.WEEK: "w", Unit.MONTH: "mo"}
_CATCH_UP = {Order.FIFO: "all", Order.LAST_ONLY: "latest", Order.NONE: "none"}


def infer(version: Version, resolver: Resolver, new: Package, deployment: Deployment) -> DeployOptions:
    """`new` and `deployment` are the deployment that follows the version."""
    package, manifest = version.package, version.manifest
    params, own = package.params, None
    own_parameters: Collection[str] = ()
    if manifest.kind == "python":
        own_parameters = manifest.parameters
        if manifest.schedule and "schedule" not in deployment.reset:
            own = _own_schedule(version, resolver)
            if own and own.zone != manifest.schedule.zone:  # The flag has moved the code's own times too.
                moved = _own_schedule(version, resolver, tz=manifest.schedule.zone)
                own = moved and replace(moved, zone=own.zone)
    elif manifest.kind != "processor":
        with resolver.unpacked(Submission(package)) as root:
            own_parameters = [each.value("name") for each in declared(read_xml(root / package.target))]
            params = _given_params(version, root, new.properties, {*new.params, *deployment.unset})
    return DeployOptions(
        params,
        package.options,
        fallback_mounts=package.mounts,
        runtime_env=package.runtime_env,
        timing=_timing(manifest.schedule, own) if manifest.schedule else {},
        declares=tuple(name for name in manifest.parameters if name not in own_parameters),
    )


def _own_schedule(version: Version, resolver: Resolver, **timing: Any) -> Schedule | None:
    try:
        return resolver.describe(version.package, version.user, **timing).schedule
    except InputError as error:
        raise InputError(
            f"version {version.number} cannot be read to tell its schedule's flags from its code: {error}. "
            "Add --reset schedule, and any flags that the schedule needs"
        ) from None


def _given_params(
    version: Version, root: Path, now: Mapping[str, str], settled: Collection[str]
) -> dict[str, Any]:
    """The version's params less those from its job.properties. `now` is what that file holds today."""
    files = (apps.job_properties(root / folder) for folder in PurePosixPath(version.package.target).parents)
    then = {"user.name": version.user, **next((read_properties(file) for file in files if file), {})}
    given = {
        name: value
        for name, value in version.package.params.items()
        if name not in apps.PATH_PROPERTIES.values()
        if name in settled or value not in (then.get(name), now.get(name))
    }
    changed = (name for name in given if name in now and now[name] != then.get(name))
    if doubts := [name for name in changed if name not in settled and name != "user.name"]:
        raise InputError(
            f"the properties file has another value than version {version.number} for {', '.join(doubts)}, "
            "and that version does not record whether its own came from -D. "
            "For each, give -D NAME=VALUE, or --unset NAME to take the file's"
        )
    return given


def _timing(schedule: Schedule, own: Schedule | None) -> dict[str, Any]:
    """The flags that make this schedule out of the code's `own`."""
    if not (timetable := _timetable(schedule)):
        return {"concurrency": schedule.concurrency}
    usual = _settings(own or Schedule(Listed()))
    if own and timetable == _timetable(own):
        timetable = {}
    else:
        catch_up = "all" if "cron" in timetable else "latest"
        usual |= {"catch_up": catch_up, "start": timetable.get("at"), "end": None}
    return timetable | {k: v for k, v in _settings(schedule).items() if v is not None and v != usual[k]}


def _timetable(schedule: Schedule) -> dict[str, Any]:
    match schedule.timetable:
        case Crontab(expression=expression):
            return {"cron": expression}
        case Periodic(period=period):
            return {"every": f"{period.count}{_UNITS[period.unit]}"}
        case Delayed(seconds=seconds):
            return {"fixed_delay": _duration(seconds)}
        case Listed(times=times) if times:
            return {"at": format_time(times[0])}
    return {}


def _settings(schedule: Schedule) -> dict[str, Any]:
    limits = ("should_start", "should_end", "max_duration")
    return {
        "tz": schedule.zone,
        "start": schedule.start and format_time(schedule.start),
        "end": schedule.end and format_time(schedule.end),
        "concurrency": schedule.concurrency,
        "catch_up": _CATCH_UP[schedule.order],
        "data_offset": _duration(schedule.data_offset),
        "alert": list(schedule.contacts),
        **{name: _duration(getattr(schedule.sla, name, None)) for name in limits},
    }


def _duration(seconds: float | None) -> str | None:
    return None if seconds is None else f"{seconds:.15g}s"
