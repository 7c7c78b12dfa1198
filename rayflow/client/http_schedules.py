"""Schedules through a gateway's HTTP API."""

from collections.abc import Sequence

from rayflow.client.http_transport import HttpTransport, part
from rayflow.client.schedule_client import ScheduleClient
from rayflow.queries.responses import ScheduleState, SlotView


class RemoteSchedules(ScheduleClient):
    def __init__(self, wire: HttpTransport) -> None:
        self._wire, self._call = wire, wire.call

    def resolve(self, name: str) -> str:
        return str(self._call("GET", f"/schedules/{part(name)}")["id"])

    def listing(self, *, limit: int = 50, offset: int = 0) -> list[ScheduleState]:
        return self._wire.pages("/schedules", limit, offset)

    def change(self, schedule_id: str, values: str) -> None:
        self._call("POST", f"/schedules/{schedule_id}/change", json={"values": values})

    def backfill(self, schedule_id: str, start: str, end: str, which: str, *, preview: bool) -> list[str]:
        body = {"start": start, "end": end, "which": which, "preview": preview}
        return list(self._call("POST", f"/schedules/{schedule_id}/backfill", json=body)["times"])

    def rerun(
        self,
        schedule_id: str,
        *,
        numbers: str | None = None,
        dates: str | None = None,
        failed: bool = False,
        same_code: bool = False,
        refresh: bool = False,
        cleanup: bool = False,
        coordinators: Sequence[str] = (),
    ) -> list[SlotView]:
        flags = {"failed": failed, "refresh": refresh, "cleanup": cleanup, "coordinators": list(coordinators)}
        body = {"numbers": numbers, "dates": dates, "same_code": same_code, **flags}
        return list(self._call("POST", f"/schedules/{schedule_id}/slots/rerun", json=body))

    def kill_slots(self, schedule_id: str, *, numbers: str | None, dates: str | None) -> None:
        self._call("POST", f"/schedules/{schedule_id}/slots/kill", json={"numbers": numbers, "dates": dates})

    def ignore_slots(self, schedule_id: str, *, numbers: str | None, dates: str | None) -> None:
        self._call(
            "POST", f"/schedules/{schedule_id}/slots/ignore", json={"numbers": numbers, "dates": dates}
        )

    def path_ready(self, uris: Sequence[str]) -> None:
        self._call("POST", "/paths/ready", json={"paths": list(uris)})
