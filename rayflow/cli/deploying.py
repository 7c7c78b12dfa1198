"""`deploy`, `submit` and `trigger`, and the commands for deployed apps."""

import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rayflow.cli.options import (
    CommonOptions,
    Config,
    Defines,
    Limit,
    NoCache,
    NominalTime,
    Priority,
    Target,
    Wait,
    option,
    parameters,
)
from rayflow.cli.output import brief, print_json, printable, stdout_aside
from rayflow.cli.running import CodeFlags, JobFlags, follow
from rayflow.model.errors import InputError
from rayflow.model.slot import Past
from rayflow.model.values import as_properties
from rayflow.submission.requests import Deployment

if TYPE_CHECKING:
    from rayflow.queries.responses import DeploymentView, PastView, VersionView

AppName = Annotated[str, typer.Argument(metavar="NAME", help="A deployed app's name.")]

_option = partial(option, rich_help_panel="Schedule")


@dataclass(frozen=True)
class TimingFlags:
    cron: Annotated[str | None, _option("EXPRESSION", "Unix cron. Of six fields, seconds come first.")] = None
    every: Annotated[str | None, _option("DURATION", "At a fixed rate.")] = None
    fixed_delay: Annotated[str | None, _option("DURATION", "That long after each run has ended.")] = None
    at: Annotated[str | None, _option("TIME", "Once.")] = None
    tz: Annotated[str | None, _option("ZONE", "Such as Europe/Berlin. UTC by default.")] = None
    data_offset: Annotated[str | None, _option("DURATION", "From the nominal time to the data time.")] = None
    start: Annotated[str | None, _option("TIME", "The first time. Now, or a coordinator's own.")] = None
    end: Annotated[str | None, _option("TIME", "Exclusive.")] = None
    catch_up: Annotated[str | None, _option("KIND", "After an outage: all, latest or none.")] = None
    max_runs: Annotated[int | None, _option("N", "The app's runs at once, however they were started.")] = None
    alert: Annotated[list[str] | None, _option("CONTACT", "A mail address or a webhook's URL.")] = None
    should_start: Annotated[str | None, _option("DURATION", "Alerts if a run starts later.")] = None
    should_end: Annotated[str | None, _option("DURATION", "Alerts if a run ends later.")] = None
    max_duration: Annotated[str | None, _option("DURATION", "Alerts if a run takes longer.")] = None

    def timing(self) -> dict[str, Any]:
        given = {name: value for name, value in asdict(self).items() if value is not None}
        return {"concurrency" if name == "max_runs" else name: value for name, value in given.items()}


_past = partial(option, rich_help_panel="Taking over")
_HOLES_SHOWN = 5


@dataclass(frozen=True)
class TakeOverFlags:
    adopt: Annotated[bool, _past(None, "Runs no past slot whose outputs are done.", "--adopt")] = False
    redo: Annotated[bool, _past(None, "Runs past slots whose outputs are done.", "--redo")] = False
    suspended: Annotated[bool, _past(None, "Starts nothing until `resume`.", "--suspended")] = False
    preview: Annotated[bool, _past(None, "Lists the holes, and deploys nothing.", "--preview")] = False

    def past(self) -> Past | None:
        if self.adopt and self.redo:
            raise InputError("give --adopt or --redo, not both")
        return Past.ADOPT if self.adopt else Past.REDO if self.redo else None


def deploy(
    target: Target,
    common: CommonOptions,
    flags: JobFlags,
    code: CodeFlags,
    schedule: TimingFlags,
    taking: TakeOverFlags,
    name: Annotated[str | None, option("NAME", None, "--name", default="its own")] = None,
    declare: Annotated[list[str] | None, option("NAME", "A parameter that trigger tokens may set.")] = None,
    unset: Annotated[list[str] | None, option("NAME", "Drops a parameter that was given before.")] = None,
    reset: Annotated[list[str] | None, option("FLAG", "Drops an earlier flag, like tz or schedule.")] = None,
) -> None:
    """Uploads a new version of an app. It keeps the earlier parameters and flags until they are changed."""
    request = code.request(target, common, flags)
    dropped = tuple(flag.lstrip("-").replace("_", "-") for flag in reset or ())
    deployment = Deployment(
        schedule.timing(), tuple(declare or ()), tuple(unset or ()), dropped, taking.past(), taking.suspended
    )
    with common.apps_client() as client:
        if taking.preview:
            view = client.preview_deploy(request, name, deployment)
            warnings = (printable(f"  warning: {warning}") for warning in view["warnings"])
            common.print(view, "It can be deployed.", *past_lines(view["past"]), *warnings)
        else:
            _print_deployment(client.deploy(request, name, deployment), common, suspended=taking.suspended)


def submit(
    target: Target,
    common: CommonOptions,
    flags: JobFlags,
    code: CodeFlags,
    nominal_time: NominalTime = None,
    no_cache: NoCache = False,
    wait: Wait = False,
) -> None:
    """Starts a run on a gateway or a standing cluster, and returns."""
    request, settings = code.request(target, common, flags, nominal_time, no_cache), common.settings
    has_cluster = settings.ray_address and (common.ray_address or not settings.url_file.exists())
    with common.client() if has_cluster else common.gateway() as client:
        with stdout_aside():
            run_id = client.submit(request)
        if wait:
            follow(client, run_id, common, kills=False)
        client.drain()
        print_json(client.describe(run_id)) if common.json else print(run_id)


def trigger(
    name: AppName,
    common: CommonOptions,
    defines: Defines = None,
    config: Config = None,
    nominal_time: NominalTime = None,
    key: Annotated[str | None, option("TEXT", "A repeat with this key starts no new run.", "--key")] = None,
    priority: Priority = None,
    no_cache: NoCache = False,
    wait: Wait = False,
) -> None:
    """Starts a run of a deployed app, and returns."""
    params = parameters(defines, config)
    with common.gateway() as gateway:
        view = gateway.trigger(name, params, nominal_time, key, priority, no_cache)
        if wait:
            follow(gateway, view["id"], common, kills=False)
    common.print(view, view["id"])


def apps(common: CommonOptions, limit: Limit = 1000) -> None:
    """Lists the deployed apps."""
    with common.apps_client() as client:
        _print_versions(client.apps(limit=limit), common)


def versions(name: AppName, common: CommonOptions, limit: Limit = 50) -> None:
    """Lists an app's versions, newest first. A * marks the one that serves."""
    with common.apps_client() as client:
        _print_versions(client.versions(name, limit=limit), common)


def rollback(
    name: AppName,
    common: CommonOptions,
    to: Annotated[int | None, option("VERSION", None, min=1, max=2**31 - 1, default="the one before")] = None,
) -> None:
    """Has new runs take another version of an app. Running ones keep theirs."""
    with common.apps_client() as client:
        _print_deployment(client.rollback(name, to), common)


def undeploy(name: AppName, common: CommonOptions) -> None:
    """Ends an app's schedule and its triggers. Runs that it has started go on."""
    with common.apps_client() as client:
        client.undeploy(name)
    common.print({"name": name}, f"{name} is no longer deployed")


def past_lines(past: "list[PastView]") -> Iterator[str]:
    for each in past:
        adopted = ", ".join(f"{count:,} {status}" for status, count in sorted(each["adopted"].items()))
        holes = ", ".join(each["first_holes"][:_HOLES_SHOWN] + ["..."] * (each["holes"] > _HOLES_SHOWN))
        text = f"  past slots of {each['name']}: adopted {adopted or 'none'}; to run {each['holes']:,}"
        yield printable(f"{text} ({holes})" if holes else text)


def _print_deployment(view: "DeploymentView", common: CommonOptions, *, suspended: bool = False) -> None:
    for warning in view["warnings"]:
        print(printable(f"warning: {warning}"), file=sys.stderr)
    schedule = f", on the schedule {view['schedule_id']}" if view["schedule_id"] else ""
    lines = [f"{view['name']} serves version {view['version']}{schedule}"]
    for kind, form, values in (("params", "{} = {}", view["params"]), ("flags", "--{} {}", view["flags"])):
        for name, value in as_properties(values).items():
            mark = "  (kept)" if name in view["kept"][kind] else ""
            lines.append(printable(f"  {form.format(name, value)}{mark}"))
    lines += past_lines(view["past"])
    if suspended:
        lines.append(f"It starts nothing until `rayflow resume {view['schedule_id']}{common.where}`")
    common.print(view, *lines)


def _print_versions(views: "list[VersionView]", common: CommonOptions) -> None:
    rows = (
        {
            "NAME": brief(view["name"], 60),
            "VERSION": f"{view['version']}{'*' if view['serving'] else ''}",
            "KIND": view["kind"],
            "DEPLOYED": view["created_at"],
            "BY": brief(view["user"], 30),
            "SCHEDULE": view["schedule_id"] or "",
        }
        for view in views
    )
    common.print_table(views, rows, "No apps.")
