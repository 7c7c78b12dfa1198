"""`deploy`, `submit` and `trigger`, and the commands for deployed apps."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rayflow.cli.common import (
    Config,
    Defines,
    NominalTime,
    Shared,
    Target,
    parameters,
    print_json,
    stdout_aside,
)
from rayflow.cli.running import CodeFlags, JobFlags, follow
from rayflow.model.errors import RayflowError
from rayflow.model.values import as_properties
from rayflow.submission.requests import Deployment

if TYPE_CHECKING:
    from rayflow.client.http import HttpClient
    from rayflow.client.protocol import Client

AppName = Annotated[str, typer.Argument(metavar="NAME", help="A deployed app's name.")]
Wait = Annotated[bool, typer.Option("--wait", help="Waits for the end, and exits as the run ended.")]
Limit = Annotated[int, typer.Option(min=1, max=1_000_000, metavar="N")]


def _option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel="Schedule")


@dataclass(frozen=True)
class TimingFlags:
    cron: Annotated[str | None, _option("EXPRESSION", "Unix cron; with six fields, seconds come first.")] = (
        None
    )
    every: Annotated[str | None, _option("DURATION", "At a fixed rate.")] = None
    fixed_delay: Annotated[str | None, _option("DURATION", "That long after each run has ended.")] = None
    at: Annotated[str | None, _option("TIME", "Once.")] = None
    tz: Annotated[str | None, _option("ZONE", "Such as Europe/Berlin. UTC by default.")] = None
    data_offset: Annotated[str | None, _option("DURATION", "From the nominal time to the data time.")] = None
    start: Annotated[str | None, _option("TIME", "The first time. Now by default.")] = None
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


def deploy(
    target: Target,
    shared: Shared,
    flags: JobFlags,
    code: CodeFlags,
    schedule: TimingFlags,
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", show_default="its own")] = None,
    declare: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="One more parameter for trigger-only tokens.")
    ] = None,
    unset: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Drops a parameter that was given before.")
    ] = None,
    reset: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FLAG", help="Drops a flag that was given before, such as tz, mount or schedule."
        ),
    ] = None,
) -> None:
    """Uploads a new version of an app. It keeps the earlier parameters and flags until they are changed."""
    request = code.request(target, shared, flags)
    dropped = tuple(flag.lstrip("-").replace("_", "-") for flag in reset or ())
    deployment = Deployment(schedule.timing(), tuple(declare or ()), tuple(unset or ()), dropped)
    with _apps(shared) as client:
        _report(client.deploy(request, name, deployment), shared)


def submit(
    target: Target,
    shared: Shared,
    flags: JobFlags,
    code: CodeFlags,
    nominal_time: NominalTime = None,
    wait: Wait = False,
) -> None:
    """Starts a run on a gateway or a standing cluster, and returns."""
    request, settings = code.request(target, shared, flags, nominal_time), shared.settings
    has_cluster = settings.ray_address and (shared.ray_address or not settings.url_file.exists())
    with shared.client() if has_cluster and not settings.url else _gateway(shared) as client:
        with stdout_aside():
            run_id = client.submit(request)
        if wait:
            follow(client, run_id, shared, kills=False)
        client.drain()
        print_json(client.describe(run_id)) if shared.json else print(run_id)


def trigger(
    name: AppName,
    shared: Shared,
    defines: Defines = None,
    config: Config = None,
    nominal_time: NominalTime = None,
    key: Annotated[
        str | None, typer.Option("--key", metavar="TEXT", help="A repeat with this key starts no second run.")
    ] = None,
    wait: Wait = False,
) -> None:
    """Starts a run of a deployed app, and returns."""
    params = parameters(defines, config)
    with _gateway(shared) as gateway:
        view = gateway.trigger(name, params, nominal_time, key)
        if wait:
            follow(gateway, view["id"], shared, kills=False)
    print_json(view) if shared.json else print(view["id"])


def listing(shared: Shared, limit: Limit = 1000) -> None:
    """Lists the deployed apps."""
    with _apps(shared) as client:
        _show(client.apps(limit=limit), shared)


def versions(name: AppName, shared: Shared, limit: Limit = 50) -> None:
    """Lists an app's versions, newest first. A * marks the one that serves."""
    with _apps(shared) as client:
        _show(client.versions(name, limit=limit), shared)


def rollback(
    name: AppName,
    shared: Shared,
    to: Annotated[
        int | None, typer.Option(min=1, max=2**31 - 1, metavar="VERSION", show_default="the one before")
    ] = None,
) -> None:
    """Has new runs take another version of an app. Running ones keep theirs."""
    with _apps(shared) as client:
        _report(client.rollback(name, to), shared)


def undeploy(name: AppName, shared: Shared) -> None:
    """Ends an app's schedule and its triggers. Runs that it has started go on."""
    with _apps(shared) as client:
        client.undeploy(name)
    print_json({"name": name}) if shared.json else print(f"{name} is no longer deployed")


@contextmanager
def _gateway(shared: Shared) -> "Iterator[HttpClient]":
    """The one at the URL or, with none, the one that serves this home folder."""
    from rayflow.client.http import HttpClient

    settings = shared.settings
    if not settings.url:
        if not settings.url_file.exists():
            raise RayflowError("this needs a gateway: start `rayflow serve`, or name one with --url")
        settings = settings.model_copy(update={"url": settings.url_file.read_text()})
    shared.check_for_gateway()
    with closing(HttpClient(settings)) as gateway:
        yield gateway


@contextmanager
def _apps(shared: Shared) -> "Iterator[Client]":
    """With no gateway, the store's: a gateway takes them up when it starts."""
    if shared.settings.url or shared.settings.url_file.exists():
        with _gateway(shared) as gateway:
            yield gateway
        return
    from rayflow.client.local import LocalClient

    shared.check_for_store()
    with closing(LocalClient(shared.settings)) as client:
        yield client


def _report(view: Mapping[str, Any], shared: Shared) -> None:
    from rayflow.cli.display import printable

    for warning in view["warnings"]:
        print(printable(f"warning: {warning}"), file=sys.stderr)
    schedule = f", on the schedule {view['schedule_id']}" if view["schedule_id"] else ""
    if shared.json:
        print_json(view)
        return
    print(f"{view['name']} serves version {view['version']}{schedule}")
    for kind, form in (("params", "{} = {}"), ("flags", "--{} {}")):
        for name, value in as_properties(view[kind]).items():
            print(printable(f"  {form.format(name, value)}{'  (kept)' * (name in view['kept'][kind])}"))


def _show(views: Sequence[Mapping[str, Any]], shared: Shared) -> None:
    from rayflow.cli.display import brief, console, table_of

    rows = (
        (
            brief(view["name"], 60),
            f"{view['version']}{'*' if view['serving'] else ''}",
            view["kind"],
            view["created_at"],
            brief(view["user"], 30),
            view["schedule_id"] or "",
        )
        for view in views
    )
    table = table_of(("NAME", "VERSION", "KIND", "DEPLOYED", "BY", "SCHEDULE"), rows)
    print_json(views) if shared.json else console().print(table if views else "No apps.")
