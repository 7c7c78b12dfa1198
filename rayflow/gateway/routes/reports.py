"""What a run has reported, and the questions that it asks."""

from fastapi import APIRouter
from pydantic import Field

from rayflow.gateway.auth import Admin, Reader
from rayflow.gateway.inputs import Paging, RequestBody, RunId
from rayflow.model.approval import LONGEST_TEXT, Reply
from rayflow.queries.responses import ApprovalView, ReportView

router = APIRouter(prefix="/api/v1", tags=["Reports and approvals"])


class AnswerBody(RequestBody):
    action: str | None = Field(None, description="Needed only where several approvals wait.")
    comment: str = Field("", max_length=LONGEST_TEXT)
    attempt: int | None = Field(None, description="If it has asked again since this one, it answers 409.")


@router.get("/runs/{run_id}/reports")
def list_reports(run_id: RunId, client: Reader) -> list[ReportView]:
    return client.reports(client.resolve(run_id))


@router.get("/approvals")
def list_approvals(client: Reader, paging: Paging) -> list[ApprovalView]:
    """Those that wait for an answer, the oldest first."""
    return paging.of(client.approvals)


@router.post("/runs/{run_id}/approve")
def approve(run_id: RunId, client: Admin, body: AnswerBody | None = None) -> ApprovalView:
    """Answers the approval that the run, or one of its sub-workflows, waits for. The first answer stands."""
    return client.answer(client.resolve(run_id), Reply(True, **dict(body or {})))


@router.post("/runs/{run_id}/reject")
def reject(run_id: RunId, client: Admin, body: AnswerBody | None = None) -> ApprovalView:
    return client.answer(client.resolve(run_id), Reply(False, **dict(body or {})))
