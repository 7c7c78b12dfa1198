"""`rayflow pools`."""

from typing import TYPE_CHECKING, Annotated

import typer

from rayflow.cli.options import CommonOptions, option
from rayflow.model.pool import Pool

if TYPE_CHECKING:
    from rayflow.queries.responses import PoolView

PoolName = Annotated[str, typer.Argument(metavar="NAME")]


def list_pools(common: CommonOptions) -> None:
    """Lists the pools, with their limits and their use."""
    with common.client() as client:
        views = client.pools()
    common.print_table(views, map(_row, views), "There is no pool yet.")


def set_pool(
    name: PoolName,
    common: CommonOptions,
    slots: Annotated[int | None, option("N", "The most at once. With 0, nothing more starts.")] = None,
    rate: Annotated[float | None, option("N", "The most to start in a second.")] = None,
) -> None:
    """Sets a pool's limits at once, whatever the code says. What is running goes on."""
    with common.client() as client:
        view = client.set_pool(Pool(name, slots=slots, rate=rate))
    common.print_table(view, [_row(view)], "")


def reset_pool(name: PoolName, common: CommonOptions) -> None:
    """Goes back to the limits that the code gives."""
    with common.client() as client:
        view = client.reset_pool(name)
    common.print_table(view, [_row(view)], "")


def _row(view: "PoolView") -> dict[str, str]:
    is_defined = (view["slots"], view["rate"]) != (None, None)
    return {
        "NAME": view["name"],
        "SLOTS": "" if view["slots"] is None else f"{view['slots']:,}",
        "RATE": f"{view['rate']:g}/s" if view["rate"] else "",
        "SET BY": "an operator" if view["is_overridden"] else "code" if is_defined else "nobody yet",
        "RUNNING": f"{view['running']:,}",
        "WAITING": f"{view['waiting']:,}",
    }
