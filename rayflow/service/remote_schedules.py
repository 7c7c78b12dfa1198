"""Schedules through a gateway's HTTP API."""

from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import quote

from rayflow.service.schedule_client import Json, ScheduleClient

_PAGE = 500


class RemoteSchedules(ScheduleClient):
    def __init__(self, call: Callable[..., Any]) -> None:
        """`call(method, path, params=, json=)` takes a path under /api/v1, and gives the answer's JSON."""
        self._call = call

    def resolve(self, name: str) -> str:
        return str(self._call("GET", f"/schedules/{quote(name, safe='')}")["id"])

    def listing(self, *, limit: int = 50, offset: int = 0) -> list[Json]:
        found: list[Json] = []
        while len(found) < limit:
            page = {"limit": min(limit - len(found), _PAGE), "offset": offset + len(found)}
            found += (items := self._call("GET", "/schedules", params=page))
            if len(items) < page["limit"]:
                break
        return found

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
    ) -> list[Json]:
        """A gateway's schedule has one version of its code, so `same_code` changes nothing."""
        flags = {"failed": failed, "refresh": refresh, "cleanup": cleanup, "coordinators": list(coordinators)}
        body = {"numbers": numbers, "dates": dates, **flags}
        return list(self._call("POST", f"/schedules/{schedule_id}/slots/rerun", json=body))

    def kill_slots(self, schedule_id: str, *, numbers: str | None, dates: str | None) -> None:
        self._call("POST", f"/schedules/{schedule_id}/slots/kill", json={"numbers": numbers, "dates": dates})

    def ignore_slots(self, schedule_id: str, *, numbers: str | None, dates: str | None) -> None:
        self._call(
            "POST", f"/schedules/{schedule_id}/slots/ignore", json={"numbers": numbers, "dates": dates}
        )

    def path_ready(self, uris: Sequence[str]) -> None:
        self._call("POST", "/paths/ready", json={"paths": list(uris)})
