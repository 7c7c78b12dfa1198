"""Everything that can be asked of rayflow. `LocalClient` does it; HTTP and Ray's Jobs API only carry it."""

from __future__ import annotations

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from rayflow.model.ids import is_schedule
from rayflow.model.status import RunStatus
from rayflow.queries.run_filter import ANY_RUN, RunFilter
from rayflow.settings import Settings

if TYPE_CHECKING:
    import pyarrow as pa

    from rayflow.model.approval import Reply
    from rayflow.model.named_secret import NamedSecret
    from rayflow.model.package import Package
    from rayflow.model.pool import Pool
    from rayflow.model.slot import SlotRerun
    from rayflow.queries import responses
    from rayflow.queries.subtask_filter import SubtaskFilter
    from rayflow.store.snapshots import Contents
    from rayflow.submission.packaging import Packager
    from rayflow.submission.requests import Deployment, RerunRequest, RunRequest, Submission

_LONGEST_PAUSE = 0.5


class Client(ABC):
    """A job is a run or a schedule. Ids must be whole: `resolve` completes a shortened one."""

    settings: Settings

    # On the caller's host, whatever the transport.

    def submit(self, request: RunRequest) -> str:
        """Starts a run, or a coordinator's or a bundle's schedule, and returns its id."""
        with self._packager().for_run(request) as submission:
            return self.start(submission)

    def deploy(
        self, request: RunRequest, name: str | None, deployment: Deployment
    ) -> responses.DeploymentView:
        """Without a name, the app takes the one that its code gives itself."""
        package = self._packager().for_deployment(request, name, deployment, self.kept_values)
        return self.add_version(name, package, deployment)

    def preview_deploy(
        self, request: RunRequest, name: str | None, deployment: Deployment
    ) -> responses.DeploymentPreview:
        """Makes every check of `deploy`, and says what it would do with past slots."""
        package = self._packager().for_deployment(request, name, deployment, self.kept_values)
        return self.preview_version(name, package, deployment)

    def rerun(self, job_id: str, asked: RerunRequest | None = None) -> None:
        """A run that was submitted from a path takes the files that are at that path now."""
        from rayflow.submission.requests import RerunRequest

        asked = asked or RerunRequest()
        if asked.same_code or is_schedule(job_id) or not (origin := self._readable_origin(job_id)):
            return self.reopen(job_id, asked)
        from rayflow.oozie.reruns import read_rerun

        failed, skip, params = read_rerun(asked.failed, asked.skip, asked.params)
        with self._packager().for_rerun(origin, params, asked.mounts) as code:
            return self.reopen(job_id, replace(asked, failed=failed, skip=skip, params={}, code=code))

    def rerun_code(self, job_id: str) -> str:
        """Says which code `rerun` would take now, unless it is asked for the same code."""
        if origin := self._readable_origin(job_id):
            return f"the files that are now at {origin['target']}"
        return self._rerun_code_at_store(job_id)

    def _rerun_code_at_store(self, job_id: str) -> str:
        return self.describe(job_id)["rerun_code"]

    def wait(self, job_id: str, timeout: float | None = None) -> RunStatus:
        """Returns once the job has ended, or the time is up."""
        # Progress displays call again and again with a short timeout, for as long as the run takes.
        began, pause = time.monotonic(), 0.01 if timeout is None else 0.075
        while not (status := self.status(job_id)).ended:
            waited = time.monotonic() - began
            if timeout is not None and waited >= timeout:
                break
            if end := self._end_of(job_id):
                end.wait(_LONGEST_PAUSE if timeout is None else min(_LONGEST_PAUSE, timeout - waited))
            else:  # Unlike a sleep, this frees a step's CPU.
                threading.Event().wait(min(pause + waited / 100, _LONGEST_PAUSE))
        return status

    def wait_until_not(self, job_id: str, *statuses: RunStatus, seconds: float = 20.0) -> None:
        """Gives the runner a moment to act on a command. The command stands even if that takes longer."""
        deadline = time.monotonic() + seconds
        while self.status(job_id) in statuses and time.monotonic() < deadline:
            time.sleep(0.02)

    def all_logs(
        self, job_id: str, action: str | None, offsets: dict[str, int]
    ) -> Iterator[responses.LogPiece]:
        """All that has been written so far. Moves `offsets` on as it reads."""
        while pieces := self.logs(job_id, action, offsets):
            offsets.update({piece["action"]: piece["offset"] for piece in pieces})
            yield from pieces

    def _packager(self) -> Packager:
        from rayflow.submission.packaging import Packager

        return Packager(self.settings, self.upload)

    def _readable_origin(self, job_id: str) -> responses.OriginView | None:
        from rayflow.submission.python_targets import can_load

        return origin if (origin := self.origin(job_id)) and can_load(origin["target"]) else None

    # This process's part in its jobs. Only a local client has any.

    def is_driving(self, job_id: str) -> bool:
        """Whether the job needs this process in order to go on."""
        return False

    def _end_of(self, job_id: str) -> threading.Event | None:
        """An event that is set at the job's end, if this process will be told of that."""
        return None

    def drain(self) -> None:  # noqa: B027
        """Waits until no job needs this process."""

    def stop_idle_ray(self) -> None:  # noqa: B027
        """Stops a private Ray that has nothing to do. The next run starts another."""

    @abstractmethod
    def close(self) -> None: ...

    # Starting

    @abstractmethod
    def upload(self, contents: Contents) -> str:
        """Stores the files, and returns their snapshot's name."""

    @abstractmethod
    def start(self, submission: Submission) -> str: ...
    @abstractmethod
    def reopen(self, job_id: str, asked: RerunRequest) -> None:
        """The half of `rerun` that happens at the store. It reads no path of the caller's."""

    @abstractmethod
    def origin(self, job_id: str) -> responses.OriginView | None:
        """Where on the caller's host a rerun reads the job's code again, if it does."""

    # Reading

    @abstractmethod
    def resolve(self, prefix: str) -> str: ...
    @abstractmethod
    def status(self, job_id: str) -> RunStatus: ...
    @abstractmethod
    def describe(self, job_id: str) -> responses.JobView: ...
    @abstractmethod
    def result(self, run_id: str) -> Any: ...
    @abstractmethod
    def read_value(self, run_id: str, key: str, offset: int = 0, size: int | None = None) -> bytes:
        """A file of a step's value, of that run or of a sub-workflow in its tree. See `store.values`."""

    @abstractmethod
    def runs(
        self, wanted: RunFilter = ANY_RUN, *, limit: int = 50, offset: int = 0
    ) -> list[responses.ListedRun]: ...
    @abstractmethod
    def logs(
        self, job_id: str, action: str | None, offsets: Mapping[str, int]
    ) -> list[responses.LogPiece]: ...
    @abstractmethod
    def subtasks(self, run_id: str, wanted: SubtaskFilter) -> Iterator[pa.Table]: ...
    @abstractmethod
    def failures(self, run_id: str) -> list[responses.FailureCause]: ...
    @abstractmethod
    def reports(self, run_id: str) -> list[responses.ReportView]: ...
    @abstractmethod
    def approvals(self, *, limit: int = 50, offset: int = 0) -> list[responses.ApprovalView]:
        """Those that wait for an answer."""

    # Control

    @abstractmethod
    def answer(self, run_id: str, reply: Reply) -> responses.ApprovalView: ...

    @abstractmethod
    def kill(self, job_id: str) -> None: ...
    @abstractmethod
    def suspend(self, job_id: str) -> None: ...
    @abstractmethod
    def resume(self, job_id: str) -> None:
        """Continues a suspended job, or takes over one that has no owner."""

    @abstractmethod
    def stop_subtask(self, run_id: str, subtask: int, action: str | None = None) -> None: ...
    @abstractmethod
    def stack(self, run_id: str, subtask: int, action: str | None = None) -> str: ...

    # Schedules. Slots are named by `numbers`, such as `1,3-4`, or by `dates`, such as `A::B,C`.

    @abstractmethod
    def resolve_schedule(self, name: str) -> str:
        """The id of a deployed app's schedule, or of the schedule whose id begins with `name`."""

    @abstractmethod
    def schedules(self, *, limit: int = 50, offset: int = 0) -> list[responses.ScheduleState]: ...
    @abstractmethod
    def change_schedule(self, schedule_id: str, values: str) -> None: ...
    @abstractmethod
    def backfill(
        self, schedule_id: str, start: str, end: str, which: str, *, preview: bool, no_cache: bool = False
    ) -> responses.BackfillView: ...
    @abstractmethod
    def rerun_slots(self, schedule_id: str, asked: SlotRerun) -> list[responses.SlotView]: ...
    @abstractmethod
    def kill_slots(self, schedule_id: str, *, numbers: str | None, dates: str | None) -> None: ...
    @abstractmethod
    def ignore_slots(self, schedule_id: str, *, numbers: str | None, dates: str | None) -> None: ...
    @abstractmethod
    def path_ready(self, uris: Sequence[str]) -> None: ...
    @abstractmethod
    def datasets(self, *, name: str | None = None, periods: int = 30) -> list[responses.DatasetView]: ...

    # Deployed apps

    @abstractmethod
    def add_version(
        self, name: str | None, package: Package, deployment: Deployment
    ) -> responses.DeploymentView:
        """The half of `deploy` that happens at the store."""

    @abstractmethod
    def preview_version(
        self, name: str | None, package: Package, deployment: Deployment
    ) -> responses.DeploymentPreview: ...

    @abstractmethod
    def kept_values(self, name: str) -> responses.KeptValues:
        """What an app's next deployment starts from, with no secret hidden."""

    @abstractmethod
    def apps(self, *, limit: int = 50, offset: int = 0) -> list[responses.VersionView]: ...
    @abstractmethod
    def versions(self, name: str, *, limit: int = 50, offset: int = 0) -> list[responses.VersionView]: ...
    @abstractmethod
    def rollback(self, name: str, version: int | None = None) -> responses.DeploymentView:
        """By default to the version that served before the present one was deployed."""

    @abstractmethod
    def undeploy(self, name: str) -> None:
        """The app takes no more triggers and makes no more slots. Runs that it has started go on."""

    # Pools

    @abstractmethod
    def pools(self) -> list[responses.PoolView]: ...
    @abstractmethod
    def set_pool(self, pool: Pool) -> responses.PoolView:
        """Overrides the limits that `pool` gives, whatever any code says."""

    @abstractmethod
    def reset_pool(self, name: str) -> responses.PoolView: ...

    # Administration

    @abstractmethod
    def create_token(self, name: str, role: str, app: str | None) -> responses.CreatedToken: ...
    @abstractmethod
    def revoke_token(self, name: str) -> responses.TokenView: ...
    @abstractmethod
    def tokens(self, *, limit: int = 50, offset: int = 0) -> list[responses.TokenView]: ...
    @abstractmethod
    def set_secret(self, secret: NamedSecret) -> responses.SecretView: ...
    @abstractmethod
    def secrets(self, *, limit: int = 50, offset: int = 0) -> list[responses.SecretView]: ...
    @abstractmethod
    def delete_secret(self, name: str) -> None: ...
    @abstractmethod
    def rotate_key(self) -> responses.KeyRotation: ...
    @abstractmethod
    def audit_log(
        self, *, subject: str | None = None, limit: int = 50, offset: int = 0
    ) -> list[responses.AuditEntry]: ...
    @abstractmethod
    def purge(self, older_than: float, *, preview: bool = False) -> responses.PurgeResult: ...
