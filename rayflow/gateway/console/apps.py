"""Deployed apps, and the form that triggers one."""

from secrets import token_hex

from fastapi import Request, Response

from rayflow.gateway.auth import gateway_of
from rayflow.gateway.console.formats import page_of
from rayflow.gateway.console.pages import PAGE, Count, new_router, paged, redirect, render
from rayflow.gateway.console.session import Fields, Operator, Viewer
from rayflow.gateway.inputs import form_of
from rayflow.model.errors import InputError
from rayflow.model.secret_detection import is_secret
from rayflow.queries import app_views
from rayflow.submission.intake import Trigger

_PARAMETER = "param."

router = new_router()


@router.get("/apps")
def console_apps(request: Request, client: Viewer, search: str = "", offset: Count = 0) -> Response:
    found = app_views.find(client.store, search.strip(), PAGE + 1, offset)
    return render(request, "apps.html", search=search, **paged(found, offset, PAGE, "apps", search=search))


@router.get("/apps/{name}")
def console_app(request: Request, client: Viewer, name: str) -> Response:
    app, version = app_views.describe(client.store, name), app_views.serving(client.store, name)
    return render(
        request,
        "app.html",
        app=app,
        runs=app_views.latest_runs(client.store, version, 10),
        versions=client.versions(name, limit=10),
        secrets=set(filter(is_secret, app["parameters"])),
        zone=app_views.clock_of(client.store, version),
        once=token_hex(16),
    )


@router.post("/apps/{name}/runs", openapi_extra=form_of(f"{_PARAMETER}*", "others", "nominal_time", "once"))
def console_trigger(request: Request, _: Operator, fields: Fields, name: str) -> Response:
    """Triggers the app. Empty fields keep their defaults. `once` is the form's idempotency key."""
    filled = {key: value for key, value in fields.items() if key.startswith(_PARAMETER) and value}
    params = {key.removeprefix(_PARAMETER): value for key, value in filled.items()}
    for number, line in enumerate(fields.get("others", "").splitlines(), 1):
        key, equals, value = (part.strip() for part in line.partition("="))
        if key and equals:
            if params.setdefault(key, value) != value:
                raise InputError(f"the parameter {key} is given twice, with two values")
        elif line.strip():
            raise InputError(f"line {number} of the other parameters is not name=value")
    at = fields.get("nominal_time") or None
    trigger = Trigger(name, request.state.principal, params, at, fields.get("once", "")[:64] or None)
    run, _is_new = gateway_of(request).intake.trigger(trigger)
    return redirect(page_of(run["id"]))
