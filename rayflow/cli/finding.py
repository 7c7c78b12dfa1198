"""`rayflow runs`."""

from typing import Annotated

from rayflow.cli.options import LISTED, CommonOptions, Limit, option, start_quickly
from rayflow.queries.run_filter import RunFilter, read_params, read_since, read_statuses


def runs(
    common: CommonOptions,
    status: Annotated[list[str] | None, option("S", "Only runs with this status.")] = None,
    any_round: Annotated[
        bool, option(None, "A status from before a rerun counts too.", "--any-round")
    ] = False,
    name: Annotated[str | None, option("NAME", "Only runs of this name.", "--name")] = None,
    since: Annotated[
        str | None, option("TIME", "Only runs created since a time, or such as 12h ago.")
    ] = None,
    until: Annotated[str | None, option("TIME", "Only runs created before then.")] = None,
    param: Annotated[list[str] | None, option("NAME=VALUE", "Only runs with it.", "--param", "-D")] = None,
    limit: Limit = LISTED,
) -> None:
    """Lists runs, newest first."""
    start_quickly()
    from rayflow.cli.display import run_row

    wanted = RunFilter(
        read_statuses(status),
        name=name,
        since=read_since(since),
        until=read_since(until),
        params=read_params(param or ()),
        any_round=any_round,
    )
    with common.client() as client:
        views = client.runs(wanted, limit=limit)
    common.print_table(views, map(run_row, views), "No runs." if wanted == RunFilter([]) else "No run fits.")
