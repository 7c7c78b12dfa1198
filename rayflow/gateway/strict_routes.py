"""A route takes the query parameters and the body that it declares. Anything else is refused."""

import copy
import functools
import inspect
import json
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Annotated, Any
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, Request
from fastapi.dependencies.models import Dependant
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import TypeAdapter

from rayflow.gateway.inputs import FORM
from rayflow.model.errors import did_you_mean

_Fault = dict[str, Any]


def strict(router: APIRouter, default_extra: dict[str, Any] | None = None) -> APIRouter:
    """Copies the routes and adds the check. A JSON body's fields are checked by its `RequestBody` model.

    `default_extra` is the `openapi_extra` for routes that have none.
    """
    routes = [copy.copy(route) for route in router.routes]
    for route in routes:
        assert isinstance(route, APIRoute)
        check = _check_for(route, route.openapi_extra or default_extra or {})
        route.endpoint = _with_check(check, route.endpoint)
    return APIRouter(routes=routes)


def _with_check(check: Callable[..., Any], endpoint: Callable[..., Any]) -> Callable[..., Any]:
    """Adds `check` as the last dependency. As a router's dependency it would run before the token's check."""

    def blocking(_checked: None, **given: Any) -> Any:
        return endpoint(**given)

    async def awaiting(_checked: None, **given: Any) -> Any:
        return await endpoint(**given)

    wrapper: Any = functools.wraps(endpoint)(awaiting if inspect.iscoroutinefunction(endpoint) else blocking)
    signature, hint = inspect.signature(endpoint), Annotated[None, Depends(check)]
    last = inspect.Parameter("_checked", inspect.Parameter.KEYWORD_ONLY, annotation=hint)
    wrapper.__signature__ = signature.replace(parameters=[*signature.parameters.values(), last])
    return wrapper  # type: ignore[no-any-return]


def _check_for(route: APIRoute, extra: dict[str, Any]) -> Callable[..., Any]:
    query = dict(_query_of(route.dependant))
    lists = {name for name, is_list in query.items() if is_list}
    content = extra.get("requestBody", {}).get("content", {})

    async def check(request: Request) -> None:
        faults: list[_Fault] = []
        if request.scope["query_string"]:
            faults += _faults("query", [name for name, _ in request.query_params.multi_items()], query, lists)
        if FORM in content:
            fields = parse_qsl((await request.body()).decode(errors="replace"), keep_blank_values=True)
            faults += _faults("body", [name for name, _ in fields], content[FORM]["schema"]["properties"])
        elif not (content or route.body_field) and _has_content(await request.body()):
            faults.append(_fault(("body",), "this route takes no body"))
        if faults:
            raise RequestValidationError(faults)

    return check


def _query_of(dependant: Dependant) -> Iterator[tuple[str, bool]]:
    """Each query parameter's name, and whether it may be repeated."""
    for field in dependant.query_params:
        kind: Any = field.field_info.annotation
        schema = TypeAdapter(kind).json_schema()
        yield field.alias, any(each.get("type") == "array" for each in schema.get("anyOf", [schema]))
    for each in dependant.dependencies:
        yield from _query_of(each)


def _faults(
    place: str, given: list[str], known: Collection[str], lists: Collection[str] = ()
) -> Iterator[_Fault]:
    for name, count in Counter(given).items():
        if not any(fnmatchcase(name, pattern) for pattern in known):
            takes = f"only {', '.join(known)}" if known else "none"
            yield _fault((place, name), f"unknown; this route takes {takes}{did_you_mean(name[:100], known)}")
        elif count > 1 and name not in lists:
            yield _fault((place, name), f"it takes one value, and is given {count} times")


def _has_content(body: bytes) -> bool:
    """Many clients send `{}` or `null` with every POST."""
    with suppress(ValueError, RecursionError):
        return json.loads(body.strip() or b"null") not in (None, {})
    return True


def _fault(place: tuple[str, ...], message: str) -> _Fault:
    return {"type": "extra_forbidden", "loc": place, "msg": message}
