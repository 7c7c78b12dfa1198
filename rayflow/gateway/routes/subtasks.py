"""The records of a run's subtasks."""

import io
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Annotated

import pyarrow as pa
from fastapi import APIRouter, Depends, Query, Response
from fastapi.responses import StreamingResponse

from rayflow.gateway.auth import Admin, Reader
from rayflow.gateway.inputs import LARGEST, ActionName, Paging, RunId, SubtaskId, of_type
from rayflow.queries.failure_causes import failures
from rayflow.queries.responses import FailureCause, StackView, SubtaskView
from rayflow.queries.subtask_filter import SubtaskFilter, read_labels
from rayflow.queries.subtasks import SCHEMA, page

router = APIRouter(prefix="/api/v1/runs/{run_id}", tags=["Subtasks"])

_ARROW = "application/vnd.apache.arrow.stream"

Round = Annotated[
    int | None, Query(ge=0, le=LARGEST, description="As they stood before a rerun. The first round is 0.")
]


async def _read_filter(
    status: Annotated[str | None, Query(examples=["FAILED"])] = None,
    name: Annotated[str | None, Query(description="The name that `map` gave them.")] = None,
    search: Annotated[str | None, Query(description="In the task, labels, result, error or log.")] = None,
    label: Annotated[list[str] | None, Query(description="`NAME=VALUE`")] = None,
    action: ActionName = None,
    id: Annotated[int | None, Query(ge=0, le=LARGEST)] = None,
    cause: Annotated[str | None, Query(description="The `id` of one of the run's failures.")] = None,
    round: Round = None,
) -> SubtaskFilter:
    return SubtaskFilter(status, name, search, read_labels(label or ()), action, id, cause=cause, round=round)


Wanted = Annotated[SubtaskFilter, Depends(_read_filter)]


@router.get("/subtasks")
def list_subtasks(run_id: RunId, client: Reader, wanted: Wanted, paging: Paging) -> list[SubtaskView]:
    """A run's subtasks by action and then by id, during the run or after it."""
    return paging.of(page, client.store, client.resolve(run_id), wanted)


@router.get("/subtasks.arrow", response_class=Response, responses=of_type(_ARROW))
def export_subtasks(
    run_id: RunId,
    client: Reader,
    wanted: Wanted,
    limit: Annotated[int | None, Query(ge=0, le=LARGEST)] = None,
    offset: Annotated[int, Query(ge=0, le=LARGEST)] = 0,
) -> StreamingResponse:
    """Every subtask that fits, with no paging, as a compressed Arrow stream."""
    tables = client.subtasks(client.resolve(run_id), replace(wanted, limit=limit, offset=offset))
    first = list(islice(tables, 1))  # An error must come before the first byte.

    def pieces() -> Iterator[bytes]:
        sink = io.BytesIO()
        with pa.ipc.new_stream(sink, SCHEMA, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
            for table in chain(first, tables):
                writer.write_table(table)
                yield sink.getvalue()
                sink.seek(0)
                sink.truncate()
        yield sink.getvalue()

    return StreamingResponse(pieces(), media_type=_ARROW)


@router.get("/failures")
def list_failures(run_id: RunId, client: Reader, round: Round = None) -> list[FailureCause]:
    """Failed and killed subtasks by cause, commonest first."""
    return failures(client.store, client.resolve(run_id), round)


@router.post("/subtasks/{subtask}/kill", status_code=204)
def kill_subtask(run_id: RunId, subtask: SubtaskId, client: Admin, action: ActionName = None) -> None:
    """Stops this subtask and no other."""
    client.stop_subtask(client.resolve(run_id), subtask, action)


@router.post("/subtasks/{subtask}/stack")
def read_stack(run_id: RunId, subtask: SubtaskId, client: Admin, action: ActionName = None) -> StackView:
    """Where a running subtask is in its code."""
    return StackView(stack=client.stack(client.resolve(run_id), subtask, action))
