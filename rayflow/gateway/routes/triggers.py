"""The route that triggers an app. Most triggers never reach it: see `gateway/cached_triggers.py`."""

import json

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from pydantic import Field, ValidationError

from rayflow.gateway.auth import caller, gateway_of, token_of
from rayflow.gateway.errors import AsciiJson
from rayflow.gateway.inputs import LONGEST_KEY, Params, Priority, RequestBody, Time
from rayflow.model.errors import InputError
from rayflow.queries.responses import JobView
from rayflow.store.tokens import Principal, digest_of
from rayflow.submission.intake import Answer, Trigger

router = APIRouter(tags=["Apps"])


class NewRun(RequestBody):
    params: Params = Field({}, description="For a null, the deployed value or the default applies.")
    nominal_time: Time | None = None
    priority: Priority | None = None
    no_cache: bool = Field(False, description="Run steps even if they have a cached value.")


# The route reads these itself. FastAPI would read the body before the token.
_REQUEST = {
    "requestBody": {"content": {"application/json": {"schema": NewRun.model_json_schema()}}},
    "parameters": [
        {"name": "name", "in": "path", "required": True, "schema": {"type": "string"}},
        {
            "name": "Idempotency-Key",
            "in": "header",
            "schema": {"type": "string", "minLength": 1, "maxLength": LONGEST_KEY},
        },
    ],
}
_ANSWERS = {
    201: "The run has been started.",
    200: "The `Idempotency-Key` had started this run, for the same request.",
}


@router.post(
    "/api/v1/apps/{name}/runs",
    status_code=201,
    responses={status: {"model": JobView, "description": text} for status, text in _ANSWERS.items()},
    openapi_extra=_REQUEST,
)
async def trigger_app(request: Request) -> AsciiJson:
    """Starts a run of the version that serves. The run is durable when this answers."""
    intake, digest = gateway_of(request).intake, digest_of(token_of(request))
    principal = intake.callers[digest] = await run_in_threadpool(caller, request)
    key, body = request.headers.get("idempotency-key"), await request.body()
    trigger = read_trigger(request.path_params["name"], principal, key, body)
    return response_for(await run_in_threadpool(intake.trigger, trigger))


def read_trigger(app: str, principal: Principal, key: str | None, body: bytes) -> Trigger:
    if key is not None and not 1 <= len(key) <= LONGEST_KEY:
        raise InputError(f"an Idempotency-Key has at least one character, and at most {LONGEST_KEY}")
    try:
        asked = NewRun.model_validate(json.loads(body or b"{}"))
    except ValidationError as error:
        raise RequestValidationError([{**f, "loc": ("body", *f["loc"])} for f in error.errors()]) from None
    except (ValueError, RecursionError) as error:
        raise RequestValidationError([{"type": "json_invalid", "ctx": {"error": error}, "msg": ""}]) from None
    return Trigger(app, principal, asked.params, asked.nominal_time, key, asked.priority, asked.no_cache)


def response_for(answer: Answer) -> AsciiJson:
    run, is_new = answer
    return AsciiJson(run, 201 if is_new else 200, {"Location": f"/api/v1/runs/{run['id']}"})
