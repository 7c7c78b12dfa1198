"""Datasets: how they flow between apps, and which of their instances are there."""

from collections.abc import Hashable, Sequence

from fastapi import Request, Response
from markupsafe import Markup

from rayflow.gateway.console.formats import page_of, url
from rayflow.gateway.console.pages import new_router, render
from rayflow.gateway.console.session import Viewer
from rayflow.model.errors import InputError
from rayflow.queries.responses import DatasetJob, DatasetView
from rayflow.render.data_flow import Arrow, Box, as_svgs

_PERIODS_OF_ONE = 100

router = new_router()


@router.get("/datasets")
def console_datasets(request: Request, client: Viewer) -> Response:
    found = client.datasets()
    return render(request, "datasets.html", datasets=found, graphs=_graphs(found))


@router.get("/datasets/{name}")
def console_dataset(request: Request, client: Viewer, name: str) -> Response:
    """`name` is an id in links, since two datasets can have one name."""
    found = client.datasets(name=name, periods=_PERIODS_OF_ONE)
    return render(request, "dataset.html", datasets=found, graphs=_graphs(found))


def _graphs(datasets: Sequence[DatasetView]) -> list[Markup] | None:
    """None if they are too large to draw."""
    boxes: dict[Hashable, Box] = {}
    arrows = []
    for dataset in datasets:
        for job in dataset["producers"]:
            boxes.setdefault(job["id"], _job_box(job))
            arrows.append(Arrow(job["id"], dataset["id"]))
        boxes[dataset["id"]] = _dataset_box(dataset)
        for job in dataset["consumers"]:
            if job["is_triggered"] or job["id"] not in boxes:
                boxes[job["id"]] = _job_box(job)
            arrows.append(Arrow(dataset["id"], job["id"], is_dashed=not job["is_triggered"]))
    try:
        return list(map(Markup, as_svgs(boxes, arrows)))
    except InputError:
        return None


def _job_box(job: DatasetJob) -> Box:
    is_plain = job["status"] in ("PREP", "RUNNING")
    detail = ("on new data" if job["is_triggered"] else "app") if is_plain else job["status"].lower()
    return Box(job["name"], detail, page_of(job["id"]), is_dataset=False)


def _dataset_box(dataset: DatasetView) -> Box:
    newest = next((each for each in dataset["instances"] if each["status"] == "DONE"), None)
    detail, holes = (newest["label"] or "done") if newest else "nothing yet", len(dataset["holes"])
    status = "ok" if newest else ""
    if any(each["status"] == "WRITING" for each in dataset["instances"]):
        detail, status = "being written", "running"
    if holes:
        detail, status = f"{detail}, {holes:,} hole{'s' * (holes > 1)}", "error"
    if dataset["error"]:
        detail, status = "cannot be looked at", "error"
    return Box(dataset["name"], detail, url("datasets", dataset["id"]), is_dataset=True, status=status)
