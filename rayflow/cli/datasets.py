"""`datasets`: what makes each dataset, what reads it, and which of its instances are there."""

from collections.abc import Iterator
from typing import Annotated

import typer

from rayflow.cli.options import CommonOptions, option
from rayflow.cli.output import brief
from rayflow.queries.responses import DatasetJob, DatasetView, InstanceView

_HOLES_SHOWN = 5


def datasets(
    common: CommonOptions,
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Lists this one's instances.")] = None,
    periods: Annotated[int, option("N", "How many of the latest periods to look at.", min=1, max=1000)] = 30,
) -> None:
    """Shows each dataset's producers, consumers, latest instance and holes."""
    with common.client() as client:
        views = client.datasets(name=name, periods=periods)
    lines = [line for view in views for line in ("", *_lines(view), *(_instances(view) if name else ()))]
    common.print(views, *(lines[1:] or ["No datasets."]))


def _lines(view: DatasetView) -> Iterator[str]:
    name, instances = brief(view["name"], 100), view["instances"]
    started = [job for job in view["consumers"] if job["is_triggered"]]
    waiting = [job for job in view["consumers"] if not job["is_triggered"]]
    holes = [_name_of(each) for each in instances if each["status"] == "HOLE"]
    latest = next((_name_of(each) for each in instances if each["status"] == "DONE"), "none")
    yield f"{_names(view['producers']) or '(outside)'} -> [{name}] -> {_names(started) or '(starts nothing)'}"
    yield f"  {brief(view['uri'], 300)}, {view['frequency']}"
    if waiting:
        yield f"  waited for by: {_names(waiting)}"
    yield f"  latest: {latest}"
    if holes:
        more = f" and {len(holes) - _HOLES_SHOWN:,} more" if holes[_HOLES_SHOWN:] else ""
        yield f"  holes: {', '.join(holes[:_HOLES_SHOWN])}{more}"
    if view["error"]:
        yield f"  not all could be looked at: {brief(view['error'], 300)}"


def _names(jobs: list[DatasetJob]) -> str:
    names = (brief(job["name"], 60) + " (suspended)" * (job["status"] == "SUSPENDED") for job in jobs)
    return ", ".join(names)


def _name_of(instance: InstanceView) -> str:
    """By the date in its path. In UTC, the midnight of a zone to the east is on the day before."""
    return instance["label"] or instance["time"]


def _instances(view: DatasetView) -> Iterator[str]:
    for each in view["instances"]:
        version = f"version {each['version']}" if each["version"] else ""
        yield f"  {_name_of(each)}  {each['status']:8} {version:11} {each['run_id'] or ''}".rstrip()
