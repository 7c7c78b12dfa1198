"""How Oozie's clients ask, and how they expect to be refused."""

import re
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.routing import APIRoute

from rayflow.client.local import LocalClient
from rayflow.files.mounts import parse_mounts
from rayflow.gateway.errors import error_response, status_of
from rayflow.gateway.oozie.submissions import Given
from rayflow.model import errors
from rayflow.model.clock import zone
from rayflow.model.errors import InputError, NotFoundError, RayflowError, did_you_mean
from rayflow.oozie.apps import Kind
from rayflow.oozie.properties import parse_configuration

_T = TypeVar("_T")

_CODES = (
    (errors.UnauthorizedError, "E0501"),
    (errors.ForbiddenError, "E0503"),
    (errors.NotFoundError, "E0604"),
    (errors.ConflictError, "E1100"),
    (errors.DefinitionError, "E0701"),
    (errors.InputError, "E0307"),
    (Exception, "E0803"),
)
_OWN_CODE = re.compile(r" \[(E\d{4})\]$", re.MULTILINE)
_LONGEST_HEADER = 2000
_MOST_JOBS = 10_000
# Clients add these to every request: who is asking, the zone of any times, and a value against caches.
_ANYWHERE = ("doAs", "user.name", "user", "timezone", "_")
_KINDS: Mapping[str, Kind] = {"wf": "workflow", "coord": "coordinator", "bundle": "bundle"}
# A definition is a user's own XML, and a browser that is signed in would run any script in it.
_INERT = {
    "Content-Security-Policy": "sandbox; default-src 'none'; style-src 'unsafe-inline'",
    "X-Content-Type-Options": "nosniff",
}


class _Route(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle: Callable[[Request], Awaitable[Response]] = super().get_route_handler()

        async def answer(request: Request) -> Response:
            try:
                response = await handle(request)
            except (RayflowError, OSError) as error:
                response = _refusal(error)
            except HTTPException as error:  # The body's limit.
                response = _refusal(errors.TooLargeError(error.detail))
            response.headers.update(_INERT)
            return response

        return answer


def new_router() -> APIRouter:
    return APIRouter(prefix="/oozie", route_class=_Route, include_in_schema=False)


@contextmanager
def coded(code: str) -> Iterator[None]:
    """Gives a refusal that has no code of its own the one that Oozie has for this command."""
    try:
        yield
    except (InputError, errors.ConflictError) as error:
        if isinstance(error, errors.DefinitionError | errors.TooLargeError) or _OWN_CODE.search(str(error)):
            raise
        raise InputError(f"{error} [{code}]") from None


def _refusal(error: Exception) -> Response:
    own = _OWN_CODE.search(text := str(error))
    code = own[1] if own else next(code for kind, code in _CODES if isinstance(error, kind))
    message = f"{code}: {text.removesuffix(f' [{code}]')}"
    # To Oozie, a job that is missing or in another state is a bad request like any other.
    response = error_response(400 if (status := status_of(error)) in (404, 409) else status, message)
    one_line = " ".join(message[:_LONGEST_HEADER].split())
    escaped = re.sub(r"[^ -~]", lambda match: ascii(match[0])[1:-1], one_line)
    response.headers.update(
        {"oozie-error-code": code, "oozie-error-message": escaped[:_LONGEST_HEADER].strip()}
    )
    return response


def not_offered(what: str) -> InputError:
    return InputError(f"rayflow does not offer {what}; docs/oozie.md lists what it does [E0301]")


class Query:
    """A request's parameters. As in Oozie, an empty one counts as absent."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.version: str = request.path_params["version"]
        if self.version not in ("v1", "v2"):
            raise not_offered(f"the version {self.version!r:.50} of Oozie's API, only v1 and v2")
        self.zone = zone(self.text("timezone", "GMT"))

    def only(self, *names: str) -> None:
        """Refuses any other parameter. Oozie passes over them, and would kill a whole job for a `scpoe`."""
        given = [name for name, value in self.request.query_params.multi_items() if value.strip()]
        for name in given:
            if name not in (*names, *_ANYWHERE):
                taken = f"only {', '.join(names)}" if names else "none"
                hint = did_you_mean(name[:100], names)
                raise InputError(
                    f"the parameter {name!r:.100} has no effect here: this takes {taken}{hint} [E0302]"
                )
            if name != "mount" and given.count(name) > 1:
                raise InputError(f"the parameter {name} is given more than once [E0302]")

    def text(self, name: str, default: str = "") -> str:
        return self.request.query_params.get(name, "").strip() or default

    def required(self, name: str) -> str:
        if not (text := self.text(name)):
            raise InputError(f"the parameter {name} is missing [E0305]")
        return text

    def choice(self, name: str, choices: Mapping[str, _T], default: str | None = None) -> _T:
        if (text := self.text(name, default) if default else self.required(name)) not in choices:
            offered, hint = ", ".join(choices), did_you_mean(text[:100], choices)
            raise InputError(f"rayflow offers {name}={offered} here, not {text!r:.100}{hint} [E0303]")
        return choices[text]

    def flag(self, name: str, default: bool = False) -> bool:
        if (text := self.text(name, str(default)).lower()) not in ("true", "false"):
            raise InputError(f"{name} is true or false, not {text!r:.100} [E0304]")
        return text == "true"

    def number(self, name: str, default: int, least: int = 1) -> int:
        """One below `least` stands for the default: Oozie's client sends 0 and -1 for that."""
        if not re.fullmatch(r"-?[0-9]{1,10}", text := self.text(name, str(default))):
            raise InputError(f"{name} is a whole number, not {text!r:.100} [E0304]")
        return default if int(text) < least else int(text)

    @property
    def offset(self) -> int:
        """From 0, where Oozie's is from 1."""
        return self.number("offset", 1) - 1

    @property
    def page_of_jobs(self) -> dict[str, int]:
        return {"limit": min(self.number("len", 50), _MOST_JOBS), "offset": self.offset}

    @property
    def kind(self) -> Kind:
        text = self.text("jobtype", "wf").lower().replace("workflow", "wf")
        if kind := next((kind for word, kind in _KINDS.items() if word in text), None):
            return kind
        raise InputError(f"jobtype is wf, coordinator or bundle, not {text!r:.100} [E0303]")

    @property
    def has_scope(self) -> bool:
        """Here an empty one counts, since it must not come to mean the whole job."""
        return any(name in self.request.query_params for name in ("type", "scope"))

    @property
    def scope(self) -> dict[str, Any]:
        """Some of a coordinator's slots, as the service names them."""
        by = self.choice("type", {"action": "numbers", "date": "dates"})
        return {"numbers": None, "dates": None, by: self.required("scope")}

    def given(self, body: bytes) -> Given:
        properties = parse_configuration(body, "the configuration") if body.strip() else {}
        if user := self.text("doAs"):
            properties["user.name"] = user
        elif user := self.text("user.name") or self.text("user"):
            properties.setdefault("user.name", user)
        if (upload := self.text("upload")) and not re.fullmatch(r"[0-9a-f]{32}", upload):
            raise InputError(f"{upload!r:.100} is not the name of an upload [E0303]")
        return Given(properties, upload or None, parse_mounts(self.request.query_params.getlist("mount")))


def job_of(service: LocalClient, name: str) -> tuple[str, str | None]:
    """The job's whole id, and the action or the slot that follows its `@`."""
    prefix, at, part = name.partition("@")
    try:
        return service.resolve(prefix), part if at else None
    except NotFoundError:
        raise NotFoundError(f"there is no job {prefix!r:.200}") from None


Asked = Annotated[Query, Depends(Query)]
