"""Carries the `Client` protocol over Ray's Jobs API. Each call is a job on the head: see `job_entrypoint`."""

from __future__ import annotations

import base64
import getpass
import json
import re
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from io import BytesIO
from secrets import token_hex
from typing import TYPE_CHECKING, Any

import cloudpickle

from rayflow.client.forwarding import ForwardingClient
from rayflow.client.job_entrypoint import (
    CALL_FILE,
    MARK,
    UPLOADS_FOLDER,
    HeadCall,
    encode_tables,
    encode_value,
)
from rayflow.cluster.jobs_api import JobsApi
from rayflow.model.errors import (
    ConflictError,
    InputError,
    NotFoundError,
    RayflowError,
    describe_missing_package,
)
from rayflow.model.ids import is_schedule
from rayflow.model.slot import SlotRerun
from rayflow.model.status import RunStatus
from rayflow.queries import responses
from rayflow.queries.subtask_filter import SubtaskFilter
from rayflow.settings import Settings
from rayflow.store import snapshots
from rayflow.submission.requests import RerunRequest, Submission

if TYPE_CHECKING:
    import pyarrow as pa

    from rayflow.client.local import LocalClient

_PYTHON = "Python {}.{}".format(*sys.version_info)
# Calls and users' objects travel pickled, which only the same Python can read.
_ENTRYPOINT = "python -V && python -V | grep -qF '{}.' && exec python -m rayflow.client.job_entrypoint"
_POLL = 0.3


class JobsApiClient(ForwardingClient):
    """Its runs are in the head's store, and the head's settings apply as a gateway's do."""

    # Ray keeps a job's files and output, and so must not get tokens, secrets or deployed values.
    _refusal = "this does not go through Ray's Jobs API; name the cluster's gateway with --url"

    def __init__(self, settings: Settings) -> None:
        self.settings, self._api = settings, JobsApi(settings.ray_address or "")
        self._api.check()
        self._followers: dict[str, _RayJob] = {}
        self._uploads: dict[str, bytes] = {}
        """Snapshots that go along with the next call."""

    def close(self) -> None:
        for job in self._followers.values():
            job.dismiss()
        self._api.close()

    def _call(self, function: Callable[[LocalClient], Any]) -> Any:
        return _RayJob(self._api, HeadCall(getpass.getuser(), function), {}).latest("answer")

    def _call_and_follow(self, job_id: str | None, function: Callable[[LocalClient], Any]) -> Any:
        """The Ray job stays to report on the run, and to drive it if nothing else does."""
        uploads, self._uploads = self._uploads, {}
        job = _RayJob(self._api, HeadCall(getpass.getuser(), function, True, job_id), uploads)
        answer = job.latest("answer")
        if former := self._followers.get(job.fields["run"]):
            former.dismiss()
        self._followers[job.fields["run"]] = job
        return answer

    def upload(self, contents: snapshots.Contents) -> str:
        snapshots.pack(contents, archive := BytesIO())
        self._uploads[f"{UPLOADS_FOLDER}/{(name := snapshots.name_of(archive))}"] = archive.getvalue()
        return name

    def start(self, submission: Submission) -> str:
        sent = _for_another_host(submission)
        return self._call_and_follow(None, lambda head: head.start(sent))

    def reopen(self, job_id: str, asked: RerunRequest) -> None:
        if asked.code:
            sent = replace(asked, code=_for_another_host(asked.code))
            self._call_and_follow(job_id, lambda head: head.reopen(job_id, sent))
        else:  # If the job was started on the head, its files are read again there.
            self._call_and_follow(job_id, lambda head: head.rerun(job_id, asked))

    def origin(self, job_id: str) -> responses.OriginView | None:
        origin = None if is_schedule(job_id) else self._call(lambda head: head.origin(job_id))
        return None if origin and origin["workdir"] else origin

    def resolve(self, prefix: str) -> str:
        return prefix if prefix in self._followers else self._follow(prefix)

    def _follow(self, prefix: str) -> str:
        return self._call_and_follow(None, lambda head: head.resolve(prefix))

    def status(self, job_id: str) -> RunStatus:
        return RunStatus(self.describe(job_id)["status"])

    def describe(self, job_id: str) -> responses.JobView:
        if job_id not in self._followers or self._followers[job_id].has_left:
            self._follow(job_id)
        return self._followers[job_id].latest("view").copy()

    def read_value(self, run_id: str, key: str, offset: int = 0, size: int | None = None) -> bytes:
        text = self._call(lambda head: encode_value(head.read_value(run_id, key, offset, size)))
        return base64.b64decode(text)

    def subtasks(self, run_id: str, wanted: SubtaskFilter) -> Iterator[pa.Table]:
        import pyarrow as pa

        for text in self._call(lambda head: encode_tables(head.subtasks(run_id, wanted))):
            yield pa.ipc.open_stream(base64.b64decode(text)).read_all()

    def kill(self, job_id: str) -> None:
        self._call_and_follow(job_id, lambda head: head.kill(job_id))

    def suspend(self, job_id: str) -> None:
        self._call_and_follow(job_id, lambda head: head.suspend(job_id))

    def resume(self, job_id: str) -> None:
        self._call_and_follow(job_id, lambda head: head.resume(job_id))

    def backfill(
        self, schedule_id: str, start: str, end: str, which: str, *, preview: bool, no_cache: bool = False
    ) -> responses.BackfillView:
        return self._call_and_follow(
            schedule_id,
            lambda head: head.backfill(schedule_id, start, end, which, preview=preview, no_cache=no_cache),
        )

    def rerun_slots(self, schedule_id: str, asked: SlotRerun) -> list[responses.SlotView]:
        return self._call_and_follow(schedule_id, lambda head: head.rerun_slots(schedule_id, asked))


def _for_another_host(submission: Submission) -> Submission:
    return replace(submission, package=replace(submission.package, workdir=None), root=None)


class _RayJob:
    def __init__(self, api: JobsApi, call: HeadCall, files: Mapping[str, bytes]) -> None:
        self._api, self._name = api, f"rayflow-{'run' if call.follows else 'call'}-{token_hex(6)}"
        self.fields: dict[str, Any] = {}
        """The latest of each field that the job has printed."""
        self._has_ended, self._stale_at = False, 0.0
        api.submit(self._name, _ENTRYPOINT.format(_PYTHON), {**files, CALL_FILE: cloudpickle.dumps(call)})

    def latest(self, key: str) -> Any:
        """Waits until the job has printed that field once."""
        while True:
            if not self._has_ended and time.monotonic() >= self._stale_at:
                self._read(key)
            if "error" in self.fields:
                kinds = (NotFoundError, ConflictError, InputError, RayflowError)
                known = (kind for kind in kinds if kind.__name__ in self.fields["kinds"])
                raise next(known, RayflowError)(self.fields["error"])
            if key in self.fields:
                return self.fields[key]
            if self._has_ended:
                raise RayflowError(f"the Ray job {self._name} was stopped before it had answered")
            time.sleep(_POLL)

    def _read(self, key: str) -> None:
        began = time.monotonic()
        output, ending = self._api.look(self._name)
        self._stale_at = time.monotonic() + max(_POLL, 5 * (time.monotonic() - began))
        for line in output.split("\n")[:-1]:  # The last may be half written.
            if line.startswith(MARK):
                self.fields |= json.loads(line.removeprefix(MARK))
        self._has_ended = ending is not None
        if ending and not self.fields.keys() & {key, "error"}:
            raise RayflowError(f"the Ray job {self._name} failed: {_diagnosis(output, ending)}")

    @property
    def has_left(self) -> bool:
        """Whether the Ray job has ended before its run."""
        return self._has_ended and not RunStatus(self.latest("view")["status"]).ended

    def dismiss(self) -> None:
        """Stops the Ray job, unless it is driving its run."""
        if not (self._has_ended or self.fields["is_needed"]):
            with suppress(RayflowError):
                self._api.stop(self._name)


def _diagnosis(output: str, ending: str) -> str:
    if (theirs := re.search(r"^Python \d+\.\d+", output, re.MULTILINE)) and theirs[0] != _PYTHON:
        return f"the cluster runs {theirs[0]}, and this is {_PYTHON}. Install rayflow here under {theirs[0]}"
    return describe_missing_package(output, "the head") or (output.strip() or ending)[-1000:]
