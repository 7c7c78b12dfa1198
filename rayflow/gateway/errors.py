"""Turns exceptions into HTTP responses, all with the same JSON body."""

import json
import logging
from collections.abc import Callable, Coroutine, Mapping, Sequence
from contextlib import suppress
from http import HTTPStatus
from typing import Any

from fastapi import HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException as AnyHTTPException
from starlette.requests import ClientDisconnect

from rayflow.model.errors import (
    ConflictError,
    DefinitionError,
    ForbiddenError,
    InputError,
    NotFoundError,
    RayflowError,
    TooLargeError,
    UnauthorizedError,
)
from rayflow.model.secret_detection import secrets_of
from rayflow.model.secret_masking import Masker

_STATUSES: Sequence[tuple[type[Exception], int]] = (
    (UnauthorizedError, 401),
    (ForbiddenError, 403),
    (NotFoundError, 404),
    (ConflictError, 409),
    (TooLargeError, 413),
    (InputError, 400),
    (RayflowError, 503),
    (OSError, 503),
)
# Starlette re-raises what only the handler for `Exception` takes, so the expected kinds are named too.
HANDLED = (RayflowError, OSError, AnyHTTPException, RequestValidationError, ClientDisconnect, Exception)
_CODES = {400: "bad_request", 413: "too_large", 422: "invalid", 500: "internal", 503: "unavailable"}
_ENCODER = json.JSONEncoder(separators=(",", ":"))
_log = logging.getLogger(__name__)


class ErrorPlace(BaseModel):
    path: str = Field(description="A file, or a place in the request such as `body.params`.")
    line: int | None = None
    message: str


class ErrorDetail(BaseModel):
    code: str = Field(examples=["not_found"])
    message: str
    problems: list[ErrorPlace] = []


class ErrorBody(BaseModel):
    error: ErrorDetail


RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": ErrorBody, "description": "The request is at fault. The message names the cause."},
    "503": {"model": ErrorBody, "description": "The database, storage or Ray is away. Try again."},
}


class AsciiJson(JSONResponse):
    """JSON in ASCII, since a job's output can hold half of a surrogate pair, and UTF-8 cannot."""

    def render(self, content: Any) -> bytes:
        return _ENCODER.encode(content).encode()


def status_of(error: Exception) -> int:
    return next((status for kind, status in _STATUSES if isinstance(error, kind)), 500)


def error_response(status: int, message: str, problems: Sequence[dict[str, Any]] = ()) -> AsciiJson:
    code = _CODES.get(status) or HTTPStatus(status).name.lower()
    # No Basic challenge: a browser would keep the token, and send it with any site's form.
    headers = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}.get(status)
    error = {"code": code, "message": message, "problems": list(problems)}
    return AsciiJson({"error": error}, status, headers)


def route_class(
    on_error: Callable[[Request, Exception], Response], headers: Mapping[str, str]
) -> type[APIRoute]:
    """For a router with its own format for errors, and with headers that all of its responses get."""

    class RouteWithOwnErrors(APIRoute):
        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handler = super().get_route_handler()

            async def handle(request: Request) -> Response:
                try:
                    response = await handler(request)
                except (RayflowError, OSError, RequestValidationError) as error:
                    response = on_error(request, error)
                except HTTPException as error:  # Only the limit on a body's size raises this.
                    response = on_error(request, TooLargeError(error.detail))
                for name, value in headers.items():
                    response.headers.setdefault(name, value)
                return response

            return handle

    return RouteWithOwnErrors


async def answer(request: Request, error: Exception) -> AsciiJson:
    match error:
        case AnyHTTPException():
            what = f"{request.method} {request.url.path}: " if error.status_code in (404, 405) else ""
            response = error_response(error.status_code, f"{what}{error.detail}")
            response.headers.update(error.headers or {})
            return response
        case RequestValidationError():
            masker = _masker_of(error.body)
            problems = [_problem(fault, masker) for fault in error.errors()[:20]]
            return error_response(422, "; ".join(f"{p['path']}: {p['message']}" for p in problems), problems)
        case DefinitionError():
            problems = [{"path": p.path, "line": p.line, "message": p.text} for p in error.problems]
            return error_response(400, str(error), problems)
        case ClientDisconnect():
            return error_response(400, "the request broke off")
    if (status := status_of(error)) == 500:
        return error_response(500, "the gateway had an internal error; its log has the details")
    if status == 503:
        _log.warning("%s", error)
    return error_response(status, Masker().text(str(error)))


def _masker_of(body: Any) -> Masker:
    """Hides the body's secrets, since a validator's message may quote the value that it refuses."""
    with suppress(RecursionError):
        return Masker(known=secrets_of(body))
    return Masker()


def _problem(fault: dict[str, Any], masker: Masker) -> dict[str, Any]:
    """One of pydantic's errors, without the refused value, which may be a secret."""
    message = masker.text(fault["msg"].removeprefix("Value error, "))
    if fault["type"] == "json_invalid":
        return {"path": "body", "line": None, "message": f"this is not JSON: {fault['ctx']['error']}"}
    if isinstance(fault.get("input"), bytes):
        message = "send JSON, with the header Content-Type: application/json"
    return {"path": ".".join(map(str, fault["loc"])), "line": None, "message": message}
