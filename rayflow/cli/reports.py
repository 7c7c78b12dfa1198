"""`rayflow reports`."""

import base64
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rayflow.cli.options import CommonOptions, RunId, option
from rayflow.cli.output import brief, print_json, printable
from rayflow.model.errors import NotFoundError, did_you_mean
from rayflow.model.reports import format_number

if TYPE_CHECKING:
    from rayflow.queries.responses import ReportView

_EARLIER_SHOWN = 7


def reports(
    run_id: RunId,
    common: CommonOptions,
    name: Annotated[str | None, typer.Argument(help="Only the reports of this name.")] = None,
    figures: Annotated[Path | None, option("DIR", "Saves the figures there, as PNG files.")] = None,
) -> None:
    """Prints what a run's steps have reported."""
    with common.client() as client:
        found = client.reports(run_id := client.resolve(run_id))
    views = [each for each in found if name in (None, each["name"])]
    if name is not None and not views:
        raise NotFoundError(
            f"{run_id} has no report {name!r}{did_you_mean(name, [r['name'] for r in found])}"
        )
    saved = [_save_figure(view, number, figures) for number, view in enumerate(views, 1)]
    if common.json:
        print_json(views)
        return
    for view, file in zip(views, saved, strict=True):
        print(f"==> {brief(view['action'])}: {brief(view['name'], 200)} <==")
        _show(view, file)
    if not views:
        print("It has no reports.")


def _save_figure(view: "ReportView", number: int, folder: Path | None) -> Path | None:
    if not (folder and view["png"]):
        return None
    folder.mkdir(parents=True, exist_ok=True)
    stem = re.sub(r"[^\w-]+", "-", f"{number}-{view['action']}-{view['name']}", flags=re.ASCII)[:100]
    (file := folder / f"{stem}.png").write_bytes(base64.b64decode(view["png"]))
    return file


def _show(view: "ReportView", file: Path | None) -> None:
    from rayflow.cli.layout import print_rows

    if table := view["table"]:
        cells = ([brief(cell, 200) for cell in row] for row in table["rows"])
        print_rows(cells, [brief(each, 200) for each in table["columns"]])
        if (len(table["rows"]), len(table["columns"])) != (table["row_count"], table["column_count"]):
            print(f"The top left of {table['row_count']:,} rows and {table['column_count']:,} columns.")
    elif view["kind"] == "figure":
        print(f"A figure, saved as {file}" if file else "A figure. --figures DIR saves it.")
    elif view["kind"] == "markdown":
        print(printable(view["markdown"] or ""))
    else:
        print("***" if view["number"] is None else format_number(view["number"]))
        if view["history"][1:]:
            latest = (format_number(each["number"]) for each in view["history"][-_EARLIER_SHOWN:])
            print(f"Across runs, by nominal time: {' → '.join(latest)}")
