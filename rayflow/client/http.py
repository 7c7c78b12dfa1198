"""Carries the `Client` protocol to a gateway."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from secrets import token_hex
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter

from rayflow.authoring.processor_action import plain_params
from rayflow.client.http_transport import HttpTransport, part
from rayflow.client.protocol import Client
from rayflow.model.approval import Reply
from rayflow.model.ids import is_schedule
from rayflow.model.named_secret import NamedSecret
from rayflow.model.package import GRAPH_FILE, Package, TracedRun
from rayflow.model.pool import Pool
from rayflow.model.slot import SlotRerun
from rayflow.model.status import RunStatus
from rayflow.queries import responses
from rayflow.queries.run_filter import ANY_RUN, RunFilter
from rayflow.queries.subtask_filter import SubtaskFilter
from rayflow.settings import Settings
from rayflow.store import snapshots
from rayflow.submission.requests import Deployment, RerunRequest, Submission

if TYPE_CHECKING:
    import pyarrow as pa

VALUE_PIECE = 16 * 2**20
_SLOW: dict[str, Any] = {"timeout": 1000}
"""For a request that may have to install a runtime environment, or to remove a million runs."""


def _idempotent(key: str | None = None) -> dict[str, Any]:
    """With a key, a request whose answer was lost can be sent again."""
    headers = {"Idempotency-Key": (token_hex(16) if key is None else key).encode()}
    return {"headers": headers, "repeatable": True, **_SLOW}


class HttpClient(Client):
    def __init__(self, settings: Settings) -> None:
        self.settings, self._transport = settings, HttpTransport(settings)
        self._call, self._pages = self._transport.call, self._transport.pages

    def close(self) -> None:
        self._transport.close()

    def trigger(
        self,
        app: str,
        params: Mapping[str, Any],
        at: str | None,
        key: str | None = None,
        priority: int | None = None,
        no_cache: bool = False,
    ) -> responses.JobView:
        """Only a gateway takes triggers."""
        body = {
            "params": plain_params(params),
            "nominal_time": at,
            "priority": priority,
            "no_cache": no_cache,
        }
        return self._call("POST", f"/apps/{part(app)}/runs", json=body, **_idempotent(key))

    def upload(self, contents: snapshots.Contents) -> str:
        return self._transport.upload(contents)

    def start(self, submission: Submission) -> str:
        at = submission.nominal_time
        body = {**self._code(submission), "nominal_time": at if at is None else str(at)}
        return self._call("POST", "/runs", json=body, **_idempotent())["id"]

    def reopen(self, job_id: str, asked: RerunRequest) -> None:
        body = {"failed": asked.failed, "same_code": asked.same_code, "skip": list(asked.skip)}
        values = {"params": plain_params(asked.params), "mounts": asked.mounts, "no_cache": asked.no_cache}
        code = self._code(asked.code) if asked.code else {}
        self._call("POST", f"/runs/{job_id}/rerun", json={**body, **values, **code}, **_SLOW)

    def _code(self, submission: Submission) -> dict[str, Any]:
        package, source = submission.package, submission.source
        if submission.traced:
            # The graph is uploaded separately, so that runs of the same code share a snapshot.
            text = json.dumps(TypeAdapter(TracedRun).dump_python(submission.traced), default=str)
            package = replace(package, graph=self.upload({GRAPH_FILE: text.encode()}))
        origin = source and {"target": source.target, "params": source.params, "options": source.options}
        return {"code": asdict(package), "origin": origin}

    def origin(self, job_id: str) -> responses.OriginView | None:
        return None if is_schedule(job_id) else self._call("GET", f"/runs/{job_id}/origin")

    def resolve(self, prefix: str) -> str:
        return self._call("GET", f"/runs/{part(prefix)}/status")["id"]

    def status(self, job_id: str) -> RunStatus:
        return RunStatus(self._call("GET", f"/runs/{job_id}/status")["status"])

    def describe(self, job_id: str) -> responses.JobView:
        return self._call("GET", f"/runs/{job_id}")

    def result(self, run_id: str) -> Any:
        return self._call("GET", f"/runs/{run_id}/result")

    def read_value(self, run_id: str, key: str, offset: int = 0, size: int | None = None) -> bytes:
        data = bytearray()
        while True:
            wanted = VALUE_PIECE if size is None else min(VALUE_PIECE, size - len(data))
            params = {"key": key, "offset": offset + len(data), "size": wanted}
            with self._transport.stream("GET", f"/runs/{run_id}/values", params) as response:
                data += (piece := response.read())
            if len(piece) < VALUE_PIECE:
                return bytes(data)

    def runs(
        self, wanted: RunFilter = ANY_RUN, *, limit: int = 50, offset: int = 0
    ) -> list[responses.ListedRun]:
        times = {name: at.isoformat() for name in ("since", "until") if (at := getattr(wanted, name))}
        return self._pages(
            "/runs",
            limit,
            offset,
            status=list(wanted.statuses),
            any_round=wanted.any_round,
            name=wanted.name,
            parent_id=wanted.parent_id,
            param=[f"{name}={value}" for name, value in wanted.params.items()],
            **times,
        )

    def reports(self, run_id: str) -> list[responses.ReportView]:
        return self._call("GET", f"/runs/{run_id}/reports")

    def approvals(self, *, limit: int = 50, offset: int = 0) -> list[responses.ApprovalView]:
        return self._pages("/approvals", limit, offset)

    def answer(self, run_id: str, reply: Reply) -> responses.ApprovalView:
        body = asdict(reply)
        return self._call(
            "POST", f"/runs/{run_id}/{'approve' if body.pop('approved') else 'reject'}", json=body
        )

    def logs(self, job_id: str, action: str | None, offsets: Mapping[str, int]) -> list[responses.LogPiece]:
        body = {"action": action, "offsets": dict(offsets)}
        return self._call("POST", f"/runs/{job_id}/logs", json=body, repeatable=True)

    def subtasks(self, run_id: str, wanted: SubtaskFilter) -> Iterator[pa.Table]:
        import pyarrow as pa

        params = asdict(wanted)
        params["label"] = [f"{name}={value}" for name, value in params.pop("labels").items()]
        with tempfile.TemporaryFile() as file:
            with self._transport.stream("GET", f"/runs/{run_id}/subtasks.arrow", params) as response:
                file.writelines(response.iter_bytes())
            file.seek(0)
            yield from (pa.Table.from_batches([batch]) for batch in pa.ipc.open_stream(file))

    def failures(self, run_id: str) -> list[responses.FailureCause]:
        return self._call("GET", f"/runs/{run_id}/failures")

    def kill(self, job_id: str) -> None:
        self._call("POST", f"/runs/{job_id}/kill")

    def suspend(self, job_id: str) -> None:
        self._call("POST", f"/runs/{job_id}/suspend")

    def resume(self, job_id: str) -> None:
        self._call("POST", f"/runs/{job_id}/resume")

    def stop_subtask(self, run_id: str, subtask: int, action: str | None = None) -> None:
        self._call("POST", f"/runs/{run_id}/subtasks/{subtask}/kill", params={"action": action})

    def stack(self, run_id: str, subtask: int, action: str | None = None) -> str:
        path = f"/runs/{run_id}/subtasks/{subtask}/stack"
        return self._call("POST", path, params={"action": action})["stack"]

    def resolve_schedule(self, name: str) -> str:
        return self._call("GET", f"/schedules/{part(name)}")["id"]

    def schedules(self, *, limit: int = 50, offset: int = 0) -> list[responses.ScheduleState]:
        return self._pages("/schedules", limit, offset)

    def change_schedule(self, schedule_id: str, values: str) -> None:
        self._call("POST", f"/schedules/{schedule_id}/change", json={"values": values})

    def backfill(
        self, schedule_id: str, start: str, end: str, which: str, *, preview: bool, no_cache: bool = False
    ) -> responses.BackfillView:
        body = {"start": start, "end": end, "which": which, "preview": preview, "no_cache": no_cache}
        return self._call("POST", f"/schedules/{schedule_id}/backfill", json=body, **_SLOW)

    def rerun_slots(self, schedule_id: str, asked: SlotRerun) -> list[responses.SlotView]:
        return self._call("POST", f"/schedules/{schedule_id}/slots/rerun", json=asdict(asked))

    def kill_slots(self, schedule_id: str, *, numbers: str | None, dates: str | None) -> None:
        self._call("POST", f"/schedules/{schedule_id}/slots/kill", json={"numbers": numbers, "dates": dates})

    def ignore_slots(self, schedule_id: str, *, numbers: str | None, dates: str | None) -> None:
        body = {"numbers": numbers, "dates": dates}
        self._call("POST", f"/schedules/{schedule_id}/slots/ignore", json=body)

    def path_ready(self, uris: Sequence[str]) -> None:
        self._call("POST", "/paths/ready", json={"paths": list(uris)})

    def datasets(self, *, name: str | None = None, periods: int = 30) -> list[responses.DatasetView]:
        return self._call("GET", "/datasets", params={"periods": periods} | ({"name": name} if name else {}))

    def add_version(
        self, name: str | None, package: Package, deployment: Deployment
    ) -> responses.DeploymentView:
        return self._send_version("/apps", name, package, deployment)

    def preview_version(
        self, name: str | None, package: Package, deployment: Deployment
    ) -> responses.DeploymentPreview:
        return self._send_version("/deployment-previews", name, package, deployment)

    def _send_version(self, path: str, name: str | None, package: Package, deployment: Deployment) -> Any:
        body = {"name": name, "code": asdict(package), **asdict(deployment)}
        body["schedule"] = body.pop("timing")
        return self._call("POST", path, json=body, **_SLOW)

    def kept_values(self, name: str) -> responses.KeptValues:
        return self._call("GET", f"/apps/{part(name)}/kept")

    def apps(self, *, limit: int = 50, offset: int = 0) -> list[responses.VersionView]:
        return self._pages("/apps", limit, offset)

    def versions(self, name: str, *, limit: int = 50, offset: int = 0) -> list[responses.VersionView]:
        return self._pages(f"/apps/{part(name)}/versions", limit, offset)

    def rollback(self, name: str, version: int | None = None) -> responses.DeploymentView:
        return self._call("POST", f"/apps/{part(name)}/rollback", json={"version": version}, **_SLOW)

    def undeploy(self, name: str) -> None:
        self._call("DELETE", f"/apps/{part(name)}")

    def create_token(self, name: str, role: str, app: str | None) -> responses.CreatedToken:
        return self._call("POST", "/tokens", json={"name": name, "role": role, "app": app})

    def revoke_token(self, name: str) -> responses.TokenView:
        return self._call("DELETE", f"/tokens/{part(name)}")

    def tokens(self, *, limit: int = 50, offset: int = 0) -> list[responses.TokenView]:
        return self._pages("/tokens", limit, offset)

    def set_secret(self, secret: NamedSecret) -> responses.SecretView:
        return self._call("PUT", f"/secrets/{part(secret.name)}", json={secret.kind: secret.text})

    def secrets(self, *, limit: int = 50, offset: int = 0) -> list[responses.SecretView]:
        return self._pages("/secrets", limit, offset)

    def delete_secret(self, name: str) -> None:
        self._call("DELETE", f"/secrets/{part(name)}")

    def rotate_key(self) -> responses.KeyRotation:
        return self._call("POST", "/secrets/rotate-key")

    def pools(self) -> list[responses.PoolView]:
        return self._call("GET", "/pools")

    def set_pool(self, pool: Pool) -> responses.PoolView:
        return self._call("PUT", f"/pools/{pool.name}/limits", json={"slots": pool.slots, "rate": pool.rate})

    def reset_pool(self, name: str) -> responses.PoolView:
        return self._call("DELETE", f"/pools/{part(name)}/limits")

    def audit_log(
        self, *, subject: str | None = None, limit: int = 50, offset: int = 0
    ) -> list[responses.AuditEntry]:
        return self._pages("/audit", limit, offset, subject=subject)

    def purge(self, older_than: float, *, preview: bool = False) -> responses.PurgeResult:
        return self._call("POST", "/purge", json={"older_than": older_than, "preview": preview}, **_SLOW)
