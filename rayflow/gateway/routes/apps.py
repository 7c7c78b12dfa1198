"""Uploads, deployed apps and their versions."""

import tempfile
from typing import Annotated, Literal

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from rayflow.gateway.auth import Admin, Reader
from rayflow.gateway.inputs import CodeBody, Paging, RequestBody, Time
from rayflow.gateway.middleware import UPLOADS
from rayflow.model.errors import TooLargeError
from rayflow.model.slot import Past, SlotStatus
from rayflow.queries import app_views
from rayflow.queries.responses import DeploymentPreview, DeploymentView, KeptValues, UploadView, VersionView
from rayflow.submission import uploads
from rayflow.submission.requests import Deployment, FormerState

router = APIRouter(tags=["Apps"])

APPS = "/api/v1/apps"
_ZIP = {"required": True, "content": {"application/zip": {"schema": {"type": "string", "format": "binary"}}}}

Count = Annotated[int, Field(ge=1, le=2**31 - 1)]


class TimingBody(RequestBody):
    """At most one of `cron`, `every`, `fixed_delay` and `at`. `concurrency` also limits triggered runs."""

    cron: str | None = Field(None, examples=["30 2 * * *"])
    every: str | None = None
    fixed_delay: str | None = None
    at: str | None = None
    tz: str | None = None
    data_offset: str | None = None
    start: str | None = None
    end: str | None = None
    catch_up: Literal["all", "latest", "none"] | None = None
    concurrency: Count | None = None
    alert: list[str] | None = Field(None, description="Mail addresses and webhook URLs.")
    should_start: str | None = None
    should_end: str | None = None
    max_duration: str | None = None


class FormerBody(RequestBody):
    """A coordinator as the scheduler that has run it so far reports it."""

    slots: dict[str, SlotStatus] = Field(
        {}, description="By nominal time. Those that ended, and gaps, do not run."
    )
    end: Time | None = None
    concurrency: Annotated[int, Field(gt=-(2**31), lt=2**31)] | None = None
    pause_at: Time | None = None


class NewVersion(RequestBody):
    name: str | None = Field(None, description="By default, the name that the code gives itself.")
    code: CodeBody
    schedule: TimingBody | None = None
    declares: list[str] = Field([], description="More parameters that a trigger-only token may set.")
    unset: list[str] = Field([], description="Parameters of earlier deployments that are not to be kept.")
    reset: list[str] = Field([], description="Flags of `rayflow deploy`, likewise.", examples=[["schedule"]])
    past: Literal["adopt", "redo"] | None = Field(None, description="For past slots that have outputs.")
    suspended: bool = Field(False, description="Its schedule starts nothing until it is resumed.")
    former: FormerBody | None = Field(None, description="Needs `past` to be `adopt`.")

    def deployment(self) -> Deployment:
        return Deployment(
            self.schedule.model_dump(exclude_none=True) if self.schedule else {},
            tuple(self.declares),
            tuple(self.unset),
            tuple(name.replace("_", "-") for name in self.reset),
            Past(self.past) if self.past else None,
            self.suspended,
            FormerState(**dict(self.former)) if self.former else None,
        )


class RollbackBody(RequestBody):
    version: Count | None = Field(None, description="By default, the one before that which serves.")


@router.post(UPLOADS, status_code=201, openapi_extra={"requestBody": _ZIP})
async def upload(request: Request, client: Admin) -> UploadView:
    """Takes a zip archive or a wheel. A purge removes an upload that has been unused for an hour."""
    too_large = TooLargeError(f"an upload may have at most {uploads.MAX_BYTES // 2**20} MB")
    if int(request.headers.get("content-length", 0)) > uploads.MAX_BYTES:
        raise too_large
    with tempfile.TemporaryFile() as file:
        async for block in request.stream():
            if file.tell() + len(block) > uploads.MAX_BYTES:
                raise too_large
            file.write(block)
        return UploadView(snapshot=await run_in_threadpool(uploads.accept, client.store.storage, file))


@router.post(APPS, status_code=201)
def deploy_app(body: NewVersion, client: Admin) -> DeploymentView:
    """Adds a version, and starts or updates its schedule. If it fails, the old version goes on serving.

    Parameters and flags that the request does not give are kept from the version that serves.
    """
    return client.add_version(body.name, body.code.package(), body.deployment())


@router.post("/api/v1/deployment-previews")
def preview_deployment(body: NewVersion, client: Admin) -> DeploymentPreview:
    """Makes every check of a deployment, says what it would do with past slots, and changes nothing."""
    return client.preview_version(body.name, body.code.package(), body.deployment())


@router.get(APPS + "/{name}/kept")
def get_kept(name: str, client: Admin) -> KeptValues:
    """What an app's next deployment starts from, with no secret hidden. For rayflow's own client."""
    return client.kept_values(name)


@router.get(APPS)
def list_apps(client: Reader, paging: Paging) -> list[VersionView]:
    """Each app's serving version, by name."""
    return paging.of(client.apps)


@router.get(APPS + "/{name}")
def get_app(name: str, client: Reader) -> VersionView:
    return app_views.describe(client.store, name)


@router.delete(APPS + "/{name}", status_code=204)
def undeploy_app(name: str, client: Admin) -> None:
    """The app takes no more triggers and makes no more slots. Runs that it has started go on."""
    client.undeploy(name)


@router.get(APPS + "/{name}/versions")
def list_versions(name: str, client: Reader, paging: Paging) -> list[VersionView]:
    """The app's versions, newest first."""
    return paging.of(client.versions, name)


@router.post(APPS + "/{name}/rollback")
def roll_back_app(name: str, client: Admin, body: RollbackBody | None = None) -> DeploymentView:
    """New runs take another version, with its schedule."""
    return client.rollback(name, body.version if body else None)
