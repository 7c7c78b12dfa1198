"""Builds an OpenLineage event from its row in the outbox, and gives it to the official client."""

import os
import uuid
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from typing import Any
from urllib.parse import urlsplit

import requests
import sqlalchemy as sa
from openlineage.client import OpenLineageClient, event_v2
from openlineage.client.facet_v2 import (
    error_message_run,
    job_type_job,
    nominal_time_run,
    parent_run,
    tags_run,
)

from rayflow.model.errors import InputError, RayflowError
from rayflow.model.ids import is_schedule
from rayflow.model.units import format_epoch
from rayflow.schedules.run_datasets import RunInstance, datasets_of_run
from rayflow.store import run_secrets, runs
from rayflow.store.database import Database

_PRODUCER = f"pkg:generic/rayflow@{version('rayflow')}"
_IDS = uuid.uuid5(uuid.NAMESPACE_URL, "rayflow:runs")


def emit(database: Database, run_id: str, queued: Mapping[str, Any]) -> None:
    """Raises `InputError` where trying again cannot help."""
    with database.read() as connection:
        event = _event(connection, run_id, queued)
    client = OpenLineageClient()
    try:
        client.emit(event)
    except requests.HTTPError as error:
        status = 500 if error.response is None else error.response.status_code
        # A key that has expired is put right by a person, and the events are then still wanted.
        is_passing = status >= 500 or status in (401, 403, 408, 425, 429)
        raise (RayflowError if is_passing else InputError)(f"the lineage service answered {status}") from None
    finally:
        is_flushed = client.close(30)  # Some transports only queue the event.
    if not is_flushed:
        raise RayflowError("the lineage service did not take the event in time")


def _event(connection: sa.Connection, run_id: str, queued: Mapping[str, Any]) -> event_v2.RunEvent:
    row, masker = runs.get(connection, run_id), run_secrets.masker(connection, run_id)
    namespace = os.environ.get("OPENLINEAGE_NAMESPACE") or "rayflow"
    tags = [
        tags_run.TagsRunFacetFields(name, str(value), "RAYFLOW")
        for name, value in (("id", run_id), ("round", queued["round"]))
    ]
    facets: dict[str, Any] = {
        "nominalTime": nominal_time_run.NominalTimeRunFacet(
            format_epoch(row.nominal_time), producer=_PRODUCER
        ),
        "tags": tags_run.TagsRunFacet(tags, producer=_PRODUCER),
    }
    if queued["error"]:
        message = masker.text(queued["error"])
        facets["errorMessage"] = error_message_run.ErrorMessageRunFacet(message, "python", producer=_PRODUCER)
    if row.parent_id and not is_schedule(row.parent_id):
        facets["parent"] = parent_run.ParentRunFacet(
            parent_run.Run(_id_of(row.parent_id, queued["parent_round"])),
            parent_run.Job(namespace, masker.text(runs.get(connection, row.parent_id).name)),
            producer=_PRODUCER,
        )
    kind = job_type_job.JobTypeJobFacet("BATCH", "RAYFLOW", "JOB", producer=_PRODUCER)
    inputs, outputs = datasets_of_run(connection, run_id)
    return event_v2.RunEvent(
        eventType=event_v2.RunState(queued["event"]),
        eventTime=format_epoch(queued["at"]),
        producer=_PRODUCER,
        run=event_v2.Run(_id_of(run_id, queued["round"]), facets),
        job=event_v2.Job(namespace, masker.text(row.name), {"jobType": kind}),
        inputs=[event_v2.InputDataset(*each) for each in _names(inputs)],
        outputs=[event_v2.OutputDataset(*each) for each in _names(outputs)],
    )


def _id_of(run_id: str, round_: int) -> str:
    """Each round is a run of its own there, since such a run ends only once."""
    return str(uuid.uuid5(_IDS, f"{run_id}/{round_}"))


def _names(instances: Iterable[RunInstance]) -> list[tuple[str, str]]:
    return list(dict.fromkeys(dataset_name(each.dataset_uri) for each in instances))


def dataset_name(template: str) -> tuple[str, str]:
    """The namespace and the name, by OpenLineage's conventions: of the folder that holds all instances."""
    fixed, is_cut, _ = template.partition("${")
    uri = urlsplit(fixed.rpartition("/")[0] if is_cut else fixed)
    host, path = uri.netloc.rpartition("@")[2], uri.path.rstrip("/") or "/"
    if uri.scheme in ("", "file"):
        return "file", path
    if uri.scheme == "hcat":
        return f"hive://{host}", ".".join(path.strip("/").split("/")[:2])
    if uri.scheme in ("s3", "s3a", "s3n", "gs"):
        return f"{uri.scheme[:2]}://{host}", path.lstrip("/") or "/"
    return f"{uri.scheme}://{host}", path
