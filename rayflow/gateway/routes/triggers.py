"""The route that triggers an app. With warm caches it stays on the event loop, except for its commit."""

import json
from contextlib import suppress

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from pydantic import Field, ValidationError

from rayflow.gateway.auth import caller, gateway_of, token_of
from rayflow.gateway.errors import AsciiJson
from rayflow.gateway.futures import result_of
from rayflow.gateway.inputs import LONGEST_KEY, Params, Priority, RequestBody, Time
from rayflow.gateway.strict_routes import BareRoute
from rayflow.model.errors import InputError
from rayflow.queries.responses import JobView
from rayflow.store.tokens import Principal, digest_of
from rayflow.submission.intake import Answer, StaleVersionError, Trigger

router = APIRouter(tags=["Apps"], route_class=BareRoute)


class NewRun(RequestBody):
    params: Params = Field({}, description="For a null, the deployed value or the default applies.")
    nominal_time: Time | None = None
    priority: Priority | None = None
    no_cache: bool = Field(False, description="Run steps even if they have a cached value.")


# The route reads these itself. FastAPI would take longer, and read the body before the token.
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
    if known := intake.callers.get(digest):
        # The caches may be out of date, so only the slow way below may refuse a request.
        with suppress(InputError, RequestValidationError, StaleVersionError):
            if answer := intake.trigger_from_cache(await _read(request, known)):
                return _response(await result_of(answer))
    principal = intake.callers[digest] = await run_in_threadpool(caller, request)
    return _response(await run_in_threadpool(intake.trigger, await _read(request, principal)))


async def _read(request: Request, principal: Principal) -> Trigger:
    if (key := request.headers.get("idempotency-key")) is not None and not 1 <= len(key) <= LONGEST_KEY:
        raise InputError(f"an Idempotency-Key has at least one character, and at most {LONGEST_KEY}")
    try:
        body = NewRun.model_validate(json.loads(await request.body() or b"{}"))
    except ValidationError as error:
        raise RequestValidationError([{**f, "loc": ("body", *f["loc"])} for f in error.errors()]) from None
    except (ValueError, RecursionError) as error:
        raise RequestValidationError([{"type": "json_invalid", "ctx": {"error": error}, "msg": ""}]) from None
    return Trigger(
        request.path_params["name"],
        principal,
        body.params,
        body.nominal_time,
        key,
        body.priority,
        body.no_cache,
    )


def _response(answer: Answer) -> AsciiJson:
    run, is_new = answer
    return AsciiJson(run, 201 if is_new else 200, {"Location": f"/api/v1/runs/{run['id']}"})
