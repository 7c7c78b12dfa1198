"""The callbacks of outside jobs. The secret in the path is their only credential."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field

from rayflow.gateway.auth import gateway_of
from rayflow.gateway.inputs import RequestBody
from rayflow.store.outside_jobs import ROUTE

router = APIRouter(prefix=ROUTE, tags=["Outside jobs"])

_OPEN: dict[str, Any] = {"security": []}
_STATUS = Query(
    description="As `wf:callback` writes it. OK and SUCCEEDED succeed; PREP and RUNNING end nothing."
)
_MEANINGS = {"OK": True, "SUCCEEDED": True, "SUCCESS": True, "PREP": None, "RUNNING": None}


class CallbackBody(RequestBody):
    succeeded: bool | None = Field(None, description="By default what `status` says, and without that, true.")
    result: Any = Field(None, description="The action's result. An object's fields become its data too.")


class CallbackReceipt(BaseModel):
    ended: bool


@router.post("/{secret}", openapi_extra=_OPEN)
def call_back(
    secret: str, request: Request, body: CallbackBody | None = None, status: Annotated[str, _STATUS] = "OK"
) -> CallbackReceipt:
    """Ends one attempt of an outside job. The URL works once."""
    body = body or CallbackBody(succeeded=None, result=None)
    succeeded = _MEANINGS.get(status.upper(), False) if body.succeeded is None else body.succeeded
    gateway_of(request).client.answer_callback(secret, succeeded, body.result)
    return CallbackReceipt(ended=succeeded is not None)


@router.get("/{secret}", openapi_extra=_OPEN)
def notify(secret: str, request: Request, status: Annotated[str, _STATUS]) -> CallbackReceipt:
    """The same callback for callers that can only GET, such as Hadoop's job-end notification."""
    return call_back(secret, request, None, status)
