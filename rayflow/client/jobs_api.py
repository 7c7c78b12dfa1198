"""A client for a machine that reaches only Ray's Jobs API. Each call is a job on the head: see `envoy.py`."""

import base64
import getpass
import json
import pickle
import re
import secrets
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from rayflow.client import job_entrypoint
from rayflow.client.protocol import Client, Json
from rayflow.client.schedule_client import ScheduleClient
from rayflow.cluster.jobs_api import JobsApi
from rayflow.model.errors import ConflictError, InputError, NotFoundError, RayflowError, lacking
from rayflow.model.ids import is_schedule
from rayflow.model.run import Source
from rayflow.model.status import RunStatus
from rayflow.oozie.reruns import read_rerun
from rayflow.queries.responses import FailureCause, JobView, LogPiece, RunSummary
from rayflow.queries.selection import Selection
from rayflow.settings import Settings
from rayflow.store import snapshots
from rayflow.store.storage import FolderStorage
from rayflow.submit import packaging, targets

if TYPE_CHECKING:
    import pyarrow as pa

_PYTHON = "Python {}.{}".format(*sys.version_info)
# Users' objects travel pickled, which only the same Python can read.
_ENTRYPOINT = "python -V && python -V | grep -qF '{}.' && exec python -m rayflow.client.job_entrypoint"
_POLL = 0.3


class _Job:
    def __init__(self, api: JobsApi, call: job_entrypoint.Call, files: Mapping[str, bytes]) -> None:
        self._api, self._name = api, f"rayflow-{call.method}-{secrets.token_hex(6)}"
        self.news: Json = {}
        self._has_ended, self._stale_at = False, 0.0
        api.submit(
            self._name, _ENTRYPOINT.format(_PYTHON), {**files, job_entrypoint.CALL_FILE: pickle.dumps(call)}
        )

    def latest(self, key: str) -> Any:
        """Waits until the job has said it once."""
        while True:
            if not self._has_ended and time.monotonic() >= self._stale_at:
                self._read(key)
            if "error" in self.news:
                kinds = (NotFoundError, ConflictError, InputError, RayflowError)
                known = (kind for kind in kinds if kind.__name__ in self.news["kinds"])
                raise next(known, RayflowError)(self.news["error"])
            if key in self.news:
                return self.news[key]
            if self._has_ended:
                raise RayflowError(f"the Ray job {self._name} was stopped before it had answered")
            time.sleep(_POLL)

    def _read(self, key: str) -> None:
        began = time.monotonic()
        output, last_word = self._api.look(self._name)
        self._stale_at = time.monotonic() + max(_POLL, 5 * (time.monotonic() - began))
        for line in output.split("\n")[:-1]:  # The last may be half written.
            if line.startswith(job_entrypoint.MARK):
                self.news |= json.loads(line.removeprefix(job_entrypoint.MARK))
        self._has_ended = last_word is not None
        if last_word and not self.news.keys() & {key, "error"}:
            raise RayflowError(f"the Ray job {self._name} failed: {_diagnosis(output, last_word)}")

    @property
    def has_left(self) -> bool:
        """Whether it has ended before its run."""
        return self._has_ended and not RunStatus(self.latest("view")["status"]).ended

    def dismiss(self) -> None:
        if not (self._has_ended or self.news["is_needed"]):
            with suppress(RayflowError):
                self._api.stop(self._name)


def _diagnosis(output: str, last_word: str) -> str:
    if (theirs := re.search(r"^Python \d+\.\d+", output, re.MULTILINE)) and theirs[0] != _PYTHON:
        return f"the cluster runs {theirs[0]}, and this is {_PYTHON}. Install rayflow here under {theirs[0]}"
    return lacking(output, "the head") or (output.strip() or last_word)[-1000:]


def _files_in(parcel: Path) -> dict[str, bytes]:
    paths = (path for path in parcel.rglob("*") if path.is_file())
    return {path.relative_to(parcel).as_posix(): path.read_bytes() for path in paths}


class JobsApiClient(Client):
    """Its runs are in the head's store, and the head's settings apply."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._api = JobsApi(settings.ray_address or "")
        self._api.check()
        self._followers: dict[str, _Job] = {}

    def _call(self, method: str, /, *args: Any, **options: Any) -> Any:
        return _Job(self._api, job_entrypoint.Call(getpass.getuser(), method, args, options), {}).latest(
            "answer"
        )

    def _act(self, method: str, /, *args: Any, files: Mapping[str, bytes] = {}, **options: Any) -> Any:
        """The job stays to report on the run, and to drive it if nothing else does."""
        job = _Job(
            self._api, job_entrypoint.Call(getpass.getuser(), method, args, options, follows=True), files
        )
        answer = job.latest("answer")
        if former := self._followers.get(job.news["run"]):
            former.dismiss()
        self._followers[job.news["run"]] = job
        return answer

    @property
    def schedules(self) -> ScheduleClient:
        def forward(name: str) -> Any:
            return partial(self._act if name in ("rerun", "backfill") else self._call, f"schedules.{name}")

        methods = {name: forward(name) for name in ScheduleClient.__abstractmethods__}
        return cast(ScheduleClient, type("Schedules", (), methods))

    def submit(self, request: targets.Request) -> str:
        from rayflow.schedules.lifecycle import read_app

        request = replace(request, mounts={**request.mounts, **self._settings.mounts})
        without = self._settings.data_folders(request.mounts)
        zone = self._settings.site.processing_timezone
        with tempfile.TemporaryDirectory() as staging, tempfile.TemporaryDirectory() as parcel:
            storage = FolderStorage(Path(parcel, job_entrypoint.STORAGE_FOLDER))
            read = targets.read(request, Path(staging), without=without)
            pinned = (
                read.pin(storage)
                if isinstance(read, targets.Draft)
                else read_app(storage, read, request.mounts, without=without, site_zone=zone)
            )
            files = _files_in(Path(parcel))
        return str(self._act("start", pinned, files=files))

    def resolve(self, prefix: str) -> str:
        return prefix if prefix in self._followers else str(self._act("resolve", prefix))

    def describe(self, run_id: str) -> JobView:
        if run_id not in self._followers or self._followers[run_id].has_left:
            self._act("resolve", run_id)
        view: JobView = self._followers[run_id].latest("view")
        return view.copy()

    def status(self, run_id: str) -> RunStatus:
        return RunStatus(self.describe(run_id)["status"])

    def result(self, run_id: str) -> Any:
        return self._call("result", run_id)

    def stored(self, run_id: str, key: str, offset: int = 0, size: int | None = None) -> bytes:
        return base64.b64decode(self._call("stored", run_id, key, offset, size))

    def runs(
        self, *, statuses: Sequence[str] = (), name: str | None = None, limit: int = 50, offset: int = 0
    ) -> list[RunSummary]:
        return list(self._call("runs", statuses=statuses, name=name, limit=limit, offset=offset))

    def logs(self, run_id: str, action: str | None, offsets: Mapping[str, int]) -> list[LogPiece]:
        return list(self._call("logs", run_id, action, offsets))

    def subtasks(self, run_id: str, wanted: Selection) -> "Iterator[pa.Table]":
        import pyarrow as pa

        for text in self._call("subtasks", run_id, wanted):
            yield pa.ipc.open_stream(base64.b64decode(text)).read_all()

    def failures(self, run_id: str) -> list[FailureCause]:
        return list(self._call("failures", run_id))

    def kill(self, run_id: str) -> None:
        self._act("kill", run_id)

    def suspend(self, run_id: str) -> None:
        self._act("suspend", run_id)

    def resume(self, run_id: str) -> None:
        self._act("resume", run_id)

    def rerun(self, run_id: str, **options: Any) -> None:
        """A run that was sent from a path takes the files that are at that path here."""
        origin = None if options.get("same_code") or is_schedule(run_id) else self._call("origin", run_id)
        if not (origin and targets.can_read_again(Source(origin["target"]))):
            self._act("rerun", run_id, **options)
            return
        failed, skip, params = read_rerun(
            options.get("failed", False), options.get("skip", ()), options.get("params") or {}
        )
        with tempfile.TemporaryDirectory() as staging, tempfile.TemporaryDirectory() as parcel:
            shipment = packaging.gather_again(origin, params, {}, self._settings, Path(staging))
            package = shipment.send(
                partial(snapshots.save, FolderStorage(Path(parcel, job_entrypoint.STORAGE_FOLDER)))
            )
            files = _files_in(Path(parcel))
        self._act("rerun", run_id, files=files, failed=failed, skip=skip, upload=(package, shipment.source))

    def rerun_takes_mounts(self, run_id: str, *, same_code: bool) -> bool:
        return False

    def stop_subtask(self, run_id: str, subtask: int, action: str | None = None) -> None:
        self._call("stop_subtask", run_id, subtask, action)

    def stack(self, run_id: str, subtask: int, action: str | None = None) -> str:
        return str(self._call("stack", run_id, subtask, action))

    def close(self) -> None:
        for job in self._followers.values():
            job.dismiss()
        self._api.close()
