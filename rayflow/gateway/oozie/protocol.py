"""Oozie's conventions for requests and errors: query parameters, job ids, and codes such as E0604."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, Request, Response

from rayflow.client.local import LocalClient
from rayflow.files.mounts import parse_mounts
from rayflow.gateway.auth import gateway_of
from rayflow.gateway.errors import error_response, route_class, status_of
from rayflow.model import errors
from rayflow.model.clock import zone
from rayflow.model.errors import InputError, NotFoundError, did_you_mean
from rayflow.model.ids import JobKind, kind_of
from rayflow.model.slot import Slot
from rayflow.oozie.properties import parse_configuration
from rayflow.queries import jobs
from rayflow.queries.oozie import search
from rayflow.queries.oozie.documents import OozieDocuments
from rayflow.store.runs import RunRow
from rayflow.submission.oozie_jobs import JobConfig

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
_KINDS = {"wf": JobKind.WORKFLOW, "coord": JobKind.COORDINATOR, "bundle": JobKind.BUNDLE}
# A definition is a user's own XML, and a browser that is signed in would run any script in it.
_NO_SCRIPTS = {
    "Content-Security-Policy": "sandbox; default-src 'none'; style-src 'unsafe-inline'",
    "X-Content-Type-Options": "nosniff",
}


def new_router() -> APIRouter:
    return APIRouter(prefix="/oozie", route_class=route_class(_refusal, _NO_SCRIPTS), include_in_schema=False)


@contextmanager
def error_code(code: str) -> Iterator[None]:
    """Adds Oozie's code for this command to any error that has no code yet."""
    try:
        yield
    except (InputError, errors.ConflictError) as error:
        if isinstance(error, errors.DefinitionError | errors.TooLargeError) or _OWN_CODE.search(str(error)):
            raise
        raise InputError(f"{error} [{code}]") from None


def _refusal(_: Request, error: Exception) -> Response:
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


class OozieQuery:
    """A request's parameters. As in Oozie, an empty one counts as absent."""

    def __init__(self, request: Request) -> None:
        self._params = request.query_params
        self.version: str = request.path_params["version"]
        if self.version not in ("v1", "v2"):
            raise not_offered(f"the version {self.version!r:.50} of Oozie's API, only v1 and v2")
        gateway = gateway_of(request)
        console = gateway.settings.public_url or str(request.base_url)
        self.documents = OozieDocuments(gateway.store, console, zone(self.text("timezone", "GMT")))

    def only(self, *names: str) -> None:
        """Refuses other parameters. Oozie ignores them, so a misspelt `scope` would kill a whole job."""
        given = [name for name, value in self._params.multi_items() if value.strip()]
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
        return self._params.get(name, "").strip() or default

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
        """A value below `least` means the default, since Oozie's client sends 0 and -1 for that."""
        if not re.fullmatch(r"-?[0-9]{1,10}", text := self.text(name, str(default))):
            raise InputError(f"{name} is a whole number, not {text!r:.100} [E0304]")
        return default if int(text) < least else int(text)

    @property
    def offset(self) -> int:
        """The offset counted from 0. Oozie counts from 1."""
        return self.number("offset", 1) - 1

    @property
    def page_of_jobs(self) -> dict[str, int]:
        return {"limit": min(self.number("len", 50), _MOST_JOBS), "offset": self.offset}

    @property
    def kind(self) -> JobKind:
        text = self.text("jobtype", "wf").lower().replace("workflow", "wf")
        if kind := next((kind for word, kind in _KINDS.items() if word in text), None):
            return kind
        raise InputError(f"jobtype is wf, coordinator or bundle, not {text!r:.100} [E0303]")

    @property
    def has_scope(self) -> bool:
        """Whether slots are named. An empty scope counts, since it must not come to mean the whole job."""
        return any(name in self._params for name in ("type", "scope"))

    @property
    def scope(self) -> dict[str, Any]:
        """The slots that `type` and `scope` name, as the client's `numbers` and `dates`."""
        by = self.choice("type", {"action": "numbers", "date": "dates"})
        return {"numbers": None, "dates": None, by: self.required("scope")}

    def config(self, body: bytes) -> JobConfig:
        properties = parse_configuration(body, "the configuration") if body.strip() else {}
        if user := self.text("doAs"):
            properties["user.name"] = user
        elif user := self.text("user.name") or self.text("user"):
            properties.setdefault("user.name", user)
        if (upload := self.text("upload")) and not re.fullmatch(r"[0-9a-f]{32}", upload):
            raise InputError(f"{upload!r:.100} is not the name of an upload [E0303]")
        return JobConfig(properties, upload or None, parse_mounts(self._params.getlist("mount")))


class JobRequest:
    """A request about one job. `part` is the action or slot after an `@` in its name, if there is one."""

    def __init__(self, client: LocalClient, query: OozieQuery, name: str) -> None:
        prefix, at, part = name.partition("@")
        try:
            self.id = client.resolve(prefix)
        except NotFoundError:
            raise NotFoundError(f"there is no job {prefix!r:.200}") from None
        self.client, self.query, self.kind, self.part = client, query, kind_of(self.id), part if at else None

    @property
    def row(self) -> RunRow:
        return jobs.row(self.client.store, self.id)

    def chosen_slots(self) -> list[Slot]:
        """The slot after the `@`, or else the slots in the request's scope."""
        if self.part is not None:
            return [search.slot_named(self.client.store, self.id, self.part)]
        return search.slots_in_scope(self.client.store, self.id, **self.query.scope)

    def require(self, what: str, *kinds: JobKind) -> None:
        if self.kind not in kinds:
            raise InputError(
                f"{what} is for a {' or a '.join(kinds)}, and {self.id} is a {self.kind} [E0303]"
            )


Query = Annotated[OozieQuery, Depends(OozieQuery)]
