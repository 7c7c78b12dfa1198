"""The client for a gateway."""

import secrets
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from rayflow.authoring.jobs import plain_params
from rayflow.client.app_client import AdminClient, AppClient, Deployment
from rayflow.client.http_schedules import RemoteSchedules
from rayflow.client.http_transport import HttpTransport, part
from rayflow.client.protocol import Client, Json
from rayflow.model.ids import is_schedule
from rayflow.model.named_secret import NamedSecret
from rayflow.model.package import Package
from rayflow.model.run import Source
from rayflow.model.status import RunStatus
from rayflow.oozie.reruns import read_rerun
from rayflow.queries.responses import (
    AuditEntry,
    CreatedToken,
    DeploymentView,
    FailureCause,
    JobView,
    KeptValues,
    KeyRotation,
    PurgeResult,
    RunSummary,
    SecretView,
    TokenView,
    VersionView,
)
from rayflow.queries.selection import Selection
from rayflow.settings import Settings
from rayflow.store import snapshots
from rayflow.submit import packaging, targets

if TYPE_CHECKING:
    import pyarrow as pa

    from rayflow.queries.responses import LogPiece

VALUE_PIECE = 16 * 2**20
_SLOW: dict[str, Any] = {"timeout": 1000}
"""For what may have to install a runtime environment, or to remove a million runs."""


def _once(key: str | None = None) -> dict[str, Any]:
    """With a key, a request whose answer was lost can be sent again."""
    return {
        "headers": {"Idempotency-Key": (secrets.token_hex(16) if key is None else key).encode()},
        "repeatable": True,
        **_SLOW,
    }


class HttpClient(Client):
    def __init__(self, settings: Settings, mounts: Mapping[str, str] | None = None) -> None:
        """`mounts` are those of the settings that were asked for with this command, and must take effect."""
        self._settings, self._mounts, self._wire = settings, mounts or {}, HttpTransport(settings)
        self._call = self._wire.call
        self.apps, self.admin = RemoteApps(self._wire), RemoteAdmin(self._wire)

    @property
    def schedules(self) -> RemoteSchedules:
        return RemoteSchedules(self._wire)

    def close(self) -> None:
        self._wire.close()

    def submit(
        self, request: targets.Request, entry: str | None = None, runtime_env: Mapping[str, Any] | None = None
    ) -> str:
        """Python that needs a runtime environment may not import here, so a worker does that."""
        request = replace(request, mounts={**request.mounts, **self._mounts})
        with tempfile.TemporaryDirectory() as staging:
            shipment = packaging.gather(
                request, self._settings, Path(staging), entry, imports=not runtime_env
            )
            body = self._sent(shipment)
        at = shipment.nominal_time or request.nominal_time
        body["code"]["runtime_env"], body["nominal_time"] = runtime_env or {}, at if at is None else str(at)
        return str(self._call("POST", "/runs", json=body, **_once())["id"])

    def trigger(self, app: str, params: Mapping[str, Any], at: str | None, key: str | None = None) -> JobView:
        body = {"params": plain_params(params), "nominal_time": at}
        return cast(JobView, self._call("POST", f"/apps/{part(app)}/runs", json=body, **_once(key)))

    def _sent(self, shipment: packaging.Shipment) -> Json:
        source = shipment.source
        origin = source and {"target": source.target, "params": source.params, "options": source.options}
        return {"code": asdict(shipment.send(self.apps.upload)), "origin": origin}

    def _origin(self, run_id: str, same_code: bool) -> Json | None:
        """Where on this host a rerun reads the code again, if it does."""
        origin = None if same_code or is_schedule(run_id) else self._call("GET", f"/runs/{run_id}/origin")
        return origin if origin and targets.can_read_again(Source(origin["target"])) else None

    def rerun_takes_mounts(self, run_id: str, *, same_code: bool) -> bool:
        return self._origin(run_id, same_code) is not None

    def rerun(
        self,
        run_id: str,
        *,
        failed: bool = False,
        same_code: bool = False,
        skip: Sequence[str] = (),
        params: Mapping[str, Any] | None = None,
    ) -> None:
        """A run that was submitted from a path takes the files that are at that path here."""
        failed, skip, params = read_rerun(failed, skip, params or {})
        body: Json = {
            "failed": failed,
            "same_code": same_code,
            "skip": skip,
            "params": plain_params(params),
        }
        if origin := self._origin(run_id, same_code):
            with tempfile.TemporaryDirectory() as staging:
                shipment = packaging.gather_again(origin, params, self._mounts, self._settings, Path(staging))
                body |= {**self._sent(shipment), "params": {}}
        self._call("POST", f"/runs/{run_id}/rerun", json=body, **_SLOW)

    def kill(self, run_id: str) -> None:
        self._call("POST", f"/runs/{run_id}/kill")

    def suspend(self, run_id: str) -> None:
        self._call("POST", f"/runs/{run_id}/suspend")

    def resume(self, run_id: str) -> None:
        self._call("POST", f"/runs/{run_id}/resume")

    def stop_subtask(self, run_id: str, subtask: int, action: str | None = None) -> None:
        self._call("POST", f"/runs/{run_id}/subtasks/{subtask}/kill", params={"action": action})

    def stack(self, run_id: str, subtask: int, action: str | None = None) -> str:
        return str(
            self._call("POST", f"/runs/{run_id}/subtasks/{subtask}/stack", params={"action": action})["stack"]
        )

    def resolve(self, prefix: str) -> str:
        return str(self._call("GET", f"/runs/{part(prefix)}/status")["id"])

    def status(self, run_id: str) -> RunStatus:
        return RunStatus(self._call("GET", f"/runs/{run_id}/status")["status"])

    def describe(self, run_id: str) -> JobView:
        return cast(JobView, self._call("GET", f"/runs/{run_id}"))

    def result(self, run_id: str) -> Any:
        return self._call("GET", f"/runs/{run_id}/result")

    def stored(self, run_id: str, key: str, offset: int = 0, size: int | None = None) -> bytes:
        data = bytearray()
        while True:
            wanted = VALUE_PIECE if size is None else min(VALUE_PIECE, size - len(data))
            params = {"key": key, "offset": offset + len(data), "size": wanted}
            with self._wire.stream("GET", f"/runs/{run_id}/values", params) as response:
                data += (piece := response.read())
            if len(piece) < VALUE_PIECE:
                return bytes(data)

    def runs(
        self, *, statuses: Sequence[str] = (), name: str | None = None, limit: int = 50, offset: int = 0
    ) -> list[RunSummary]:
        return self._wire.pages("/runs", limit, offset, status=list(statuses), name=name)

    def logs(self, run_id: str, action: str | None, offsets: Mapping[str, int]) -> "list[LogPiece]":
        body = {"action": action, "offsets": dict(offsets)}
        return list(self._call("POST", f"/runs/{run_id}/logs", json=body, repeatable=True))

    def subtasks(self, run_id: str, wanted: Selection) -> "Iterator[pa.Table]":
        import pyarrow as pa

        params = asdict(wanted)
        params["label"] = [f"{name}={value}" for name, value in params.pop("labels").items()]
        with tempfile.TemporaryFile() as file:
            with self._wire.stream("GET", f"/runs/{run_id}/subtasks.arrow", params) as response:
                file.writelines(response.iter_bytes())
            file.seek(0)
            yield from (pa.Table.from_batches([batch]) for batch in pa.ipc.open_stream(file))

    def failures(self, run_id: str) -> list[FailureCause]:
        return list(self._call("GET", f"/runs/{run_id}/failures"))


class RemoteApps(AppClient):
    def __init__(self, wire: HttpTransport) -> None:
        self._wire = wire

    def upload(self, contents: snapshots.Contents) -> str:
        # A refusal in mid-upload would be a broken pipe.
        self._wire.call("GET", "/tokens", params={"limit": 1})
        with tempfile.TemporaryFile() as file:
            snapshots.pack(contents, file)
            headers = {"Content-Type": "application/zip"}
            return str(self._wire.call("POST", "/uploads", content=file, headers=headers)["snapshot"])

    def deploy(self, name: str | None, package: Package, deployment: Deployment) -> DeploymentView:
        body = {
            "name": name,
            "code": asdict(package),
            "schedule": deployment.timing,
            "declares": deployment.declares,
            "unset": deployment.unset,
            "reset": deployment.reset,
        }
        return cast(DeploymentView, self._wire.call("POST", "/apps", json=body, **_SLOW))

    def kept(self, name: str) -> KeptValues:
        return cast(KeptValues, self._wire.call("GET", f"/apps/{part(name)}/kept"))

    def listing(self, *, limit: int = 50, offset: int = 0) -> list[VersionView]:
        return self._wire.pages("/apps", limit, offset)

    def versions(self, name: str, *, limit: int = 50, offset: int = 0) -> list[VersionView]:
        return self._wire.pages(f"/apps/{part(name)}/versions", limit, offset)

    def rollback(self, name: str, version: int | None = None) -> DeploymentView:
        return cast(
            DeploymentView,
            self._wire.call("POST", f"/apps/{part(name)}/rollback", json={"version": version}, **_SLOW),
        )

    def undeploy(self, name: str) -> None:
        self._wire.call("DELETE", f"/apps/{part(name)}")


class RemoteAdmin(AdminClient):
    def __init__(self, wire: HttpTransport) -> None:
        self._wire = wire

    def create_token(self, name: str, role: str, app: str | None) -> CreatedToken:
        return cast(
            CreatedToken, self._wire.call("POST", "/tokens", json={"name": name, "role": role, "app": app})
        )

    def revoke_token(self, name: str) -> TokenView:
        return cast(TokenView, self._wire.call("DELETE", f"/tokens/{part(name)}"))

    def tokens(self, *, limit: int = 50, offset: int = 0) -> list[TokenView]:
        return self._wire.pages("/tokens", limit, offset)

    def set_secret(self, secret: NamedSecret) -> SecretView:
        return cast(
            SecretView,
            self._wire.call("PUT", f"/secrets/{part(secret.name)}", json={secret.kind: secret.text}),
        )

    def secrets(self, *, limit: int = 50, offset: int = 0) -> list[SecretView]:
        return self._wire.pages("/secrets", limit, offset)

    def delete_secret(self, name: str) -> None:
        self._wire.call("DELETE", f"/secrets/{part(name)}")

    def rotate_key(self) -> KeyRotation:
        return cast(KeyRotation, self._wire.call("POST", "/secrets/rotate-key"))

    def changes(self, *, subject: str | None = None, limit: int = 50, offset: int = 0) -> list[AuditEntry]:
        return self._wire.pages("/audit", limit, offset, subject=subject)

    def purge(self, older_than: float, *, preview: bool = False) -> PurgeResult:
        return cast(
            PurgeResult,
            self._wire.call("POST", "/purge", json={"older_than": older_than, "preview": preview}, **_SLOW),
        )
