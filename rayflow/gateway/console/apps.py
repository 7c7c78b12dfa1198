"""Deployed apps, and the form that triggers one."""

from secrets import token_hex

from fastapi import Request, Response

from rayflow.gateway.auth import gateway_of
from rayflow.gateway.console.filters import Faults
from rayflow.gateway.console.formats import page_of
from rayflow.gateway.console.pages import PAGE, new_router, paged, redirect, render
from rayflow.gateway.console.session import Fields, Operator, Viewer
from rayflow.gateway.inputs import form_of
from rayflow.model.errors import InputError
from rayflow.queries import app_views, jobs, report_views, seen
from rayflow.submission.intake import Trigger

_PARAMETER = "param."
_TRIGGER_FORM = form_of(f"{_PARAMETER}*", "others", "nominal_time", "once", "version")

router = new_router()


@router.get("/apps")
def console_apps(request: Request, client: Viewer, search: str = "", offset: str = "") -> Response:
    skip = (faults := Faults()).number("offset", offset) or 0
    found = app_views.find(client.store, search.strip(), PAGE + 1, skip)
    page = paged(found, skip, PAGE, "apps", search=search)
    return render(request, "apps.html", faults=faults, search=search, **page)


@router.get("/apps/{name}")
def console_app(request: Request, client: Viewer, name: str) -> Response:
    version = app_views.serving(client.store, name)
    app = app_views.describe_serving(client.store, version)
    return render(
        request,
        "app.html",
        app=app,
        runs=app_views.latest_runs(client.store, version, 10),
        versions=app_views.latest_versions(client.store, name, 10),
        fields=app_views.fields_of(version),
        schedule=app["schedule_id"] and jobs.row(client.store, app["schedule_id"]).state.status,
        numbers=report_views.numbers_of_app(client.store, name),
        zone=app_views.clock_of(client.store, version),
        once=token_hex(16),
    )


@router.post("/apps/{name}/runs", openapi_extra=_TRIGGER_FORM)
def console_trigger(request: Request, _: Operator, fields: Fields, name: str) -> Response:
    """Triggers the app, if `version` still serves. Empty fields keep their defaults.

    `once` differs for each form that is drawn. With the values it makes the idempotency key, so after a lost
    answer the same values lead to the same run, and other values start another.
    """
    filled = {key: value for key, value in fields.items() if key.startswith(_PARAMETER) and value}
    params = {key.removeprefix(_PARAMETER): value for key, value in filled.items()}
    for number, line in enumerate(fields.get("others", "").splitlines(), 1):
        key, equals, value = (part.strip() for part in line.partition("="))
        if key and equals:
            if params.setdefault(key, value) != value:
                raise InputError(f"the parameter {key} is given twice, with two values")
        elif line.strip():
            raise InputError(f"line {number} of the other parameters is not name=value")
    at, once, version = (fields.get(each) or None for each in ("nominal_time", "once", "version"))
    if version and not (version.isdecimal() and len(version) < 10):
        raise InputError(f"a version is a number, not {version!r:.100}")
    run_key = once and seen.state(once, sorted(params.items()), at)
    trigger = Trigger(
        name, request.state.principal, params, at, run_key, version=int(version) if version else None
    )
    run, _is_new = gateway_of(request).intake.trigger(trigger)
    return redirect(page_of(run["id"]))
