"""The one implementation of `Client`, on a store that this process opens.

Each method is a transaction, or a call of the package that does the work, and then tells the scheduler.
What only some commands need is imported where it is used, so that `status` and `runs` start quickly.
"""

from __future__ import annotations

import copy
import getpass
import logging
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, Any, Self

import sqlalchemy as sa

from rayflow.client.protocol import Client
from rayflow.model.errors import ConflictError, InputError, NotFoundError
from rayflow.model.ids import is_schedule
from rayflow.model.status import RunStatus
from rayflow.queries import approval_views, jobs, report_views, rerun_code, run_views
from rayflow.queries.run_filter import ANY_RUN, RunFilter
from rayflow.scheduler.scheduler import Scheduler, Scope
from rayflow.settings import Settings
from rayflow.store import owners, runs, snapshots
from rayflow.store.commands import Verb
from rayflow.store.store import Store

if TYPE_CHECKING:
    import pyarrow as pa

    from rayflow.model.approval import Reply
    from rayflow.model.named_secret import NamedSecret
    from rayflow.model.package import Package
    from rayflow.model.pool import Pool
    from rayflow.model.run import RunSpec
    from rayflow.model.slot import SlotRerun
    from rayflow.queries import responses
    from rayflow.queries.subtask_filter import SubtaskFilter
    from rayflow.schedules.slot_operations import Guard
    from rayflow.submission.deployments import Deployer
    from rayflow.submission.requests import Deployment, RerunRequest, RunRequest, Submission

_log = logging.getLogger(__name__)


class LocalClient(Client):
    def __init__(self, settings: Settings, scope: Scope = Scope.OWN_JOBS) -> None:
        self.settings, self.scheduler, self.user = settings, Scheduler(settings, scope), getpass.getuser()

    def acting_for(self, user: str) -> Self:
        """The same client, with another name in the audit log."""
        other = copy.copy(self)
        other.user = user
        return other

    @property
    def store(self) -> Store:
        return self.scheduler.store

    def is_driving(self, job_id: str) -> bool:
        return self.scheduler.is_driving(job_id)

    def _end_of(self, job_id: str) -> threading.Event | None:
        return supervisor.end_of(job_id) if (supervisor := self.scheduler.supervisor) else None

    def drain(self) -> None:
        self.scheduler.drain()

    def stop_idle_ray(self) -> None:
        self.scheduler.stop_idle_ray()

    def close(self) -> None:
        self.scheduler.close()

    @contextmanager
    def _changing(self) -> Iterator[sa.Connection]:
        """A write transaction that first revokes dead owners' leases, and afterwards wakes the scheduler."""
        owners.revoke_dead(self.store.database)
        with self.store.database.write() as connection:
            yield connection
        self.scheduler.wake()

    # Starting

    def submit(self, request: RunRequest) -> str:
        def upload(contents: snapshots.Contents) -> str:
            self.scheduler.connect()  # So that Ray starts while the store opens.
            return self.upload(contents)

        with replace(self._packager(), upload=upload).for_run(request) as submission:
            return self.start(submission)

    def upload(self, contents: snapshots.Contents) -> str:
        return snapshots.save(self.store.storage, contents)

    def start(self, submission: Submission) -> str:
        from rayflow.schedules.spec import ScheduleSpec
        from rayflow.submission.enqueue import NewJob, enqueue

        spec = self.scheduler.resolver.resolve_job(submission, self.user)
        with self.store.database.write() as connection:
            [row] = enqueue(connection, [NewJob(spec, self.user, self.scheduler.owner(connection))])
        self.scheduler.drive(row.id)
        for warning in spec.warnings if isinstance(spec, ScheduleSpec) else ():
            _log.warning("%s", warning)
        return row.id

    def reopen(self, job_id: str, asked: RerunRequest) -> None:
        from rayflow.submission import reruns

        if is_schedule(job_id):
            self.rerun_slots(job_id, reruns.of_all_slots(job_id, asked))
            return
        if self.scheduler.scope is Scope.OWN_JOBS:
            reruns.check_mounts_stay(job_id, self.spec(job_id), self.settings.mounts, asked.mounts)
        if not reruns.rerun(self.scheduler.resolver, job_id, asked, self.user, self.scheduler.owner).held:
            self.scheduler.drive(job_id)

    def origin(self, job_id: str) -> responses.OriginView | None:
        from rayflow.store import schedules

        if not is_schedule(job_id):
            return rerun_code.origin_of(self.spec(job_id))
        with self.store.database.read() as connection:
            spec = runs.spec_of(connection, schedules.get(connection, job_id).scope)
        # A gateway reads no path of its own for a caller, and a job with no folder came from another host.
        return rerun_code.origin_of(spec) if self.scheduler.scope is Scope.OWN_JOBS and spec.workdir else None

    # Reading

    def resolve(self, prefix: str) -> str:
        with self.store.database.read() as connection:
            return runs.unique_match(prefix, runs.ids_starting(connection, prefix))

    def spec(self, job_id: str) -> RunSpec:
        return jobs.spec(self.store, job_id)

    def status(self, job_id: str) -> RunStatus:
        self._bring_up_to_date(job_id)
        status = jobs.row(self.store, job_id).state.status
        self.scheduler.raise_if_given_up(job_id)
        return status

    def describe(self, job_id: str) -> responses.JobView:
        self._bring_up_to_date(job_id)
        with self.store.database.read() as connection:
            view = jobs.describe(connection, job_id)
        if view["waiting_for"][:1] == [run_views.NO_OWNER.format(id=job_id)] and self.is_driving(job_id):
            view["waiting_for"][0] = "Ray and a runner to start"  # This process is taking it over.
        return view

    def _bring_up_to_date(self, job_id: str) -> None:
        if is_schedule(job_id):
            from rayflow.schedules import operations

            operations.record_ended_runs(self.store, job_id)

    def result(self, run_id: str) -> Any:
        return jobs.row(self.store, run_id).state.result

    def read_value(self, run_id: str, key: str, offset: int = 0, size: int | None = None) -> bytes:
        from rayflow.store import values

        with suppress(FileNotFoundError):
            owner = values.run_of(key)
            if owner and jobs.row(self.store, owner).root_id == jobs.row(self.store, run_id).root_id:
                return self.store.storage.read(key, offset, size)
        raise NotFoundError(f"{run_id} has no value {key!r:.200}")

    def runs(
        self, wanted: RunFilter = ANY_RUN, *, limit: int = 50, offset: int = 0
    ) -> list[responses.ListedRun]:
        return jobs.listing(self.store, wanted, limit=limit, offset=offset)

    def logs(self, job_id: str, action: str | None, offsets: Mapping[str, int]) -> list[responses.LogPiece]:
        from rayflow.queries.logs import read_logs

        return read_logs(self.store, job_id, action, offsets)

    def subtasks(self, run_id: str, wanted: SubtaskFilter) -> Iterator[pa.Table]:
        from rayflow.queries import subtasks

        return subtasks.select(self.store, run_id, wanted)

    def failures(self, run_id: str) -> list[responses.FailureCause]:
        from rayflow.queries import failure_causes

        return failure_causes.failures(self.store, run_id)

    def reports(self, run_id: str) -> list[responses.ReportView]:
        return report_views.whole(self.store, run_id)

    def approvals(self, *, limit: int = 50, offset: int = 0) -> list[responses.ApprovalView]:
        return approval_views.waiting(self.store, limit=limit, offset=offset)

    # Control

    def answer(self, run_id: str, reply: Reply) -> responses.ApprovalView:
        from rayflow.control import answers

        with self._changing() as connection:
            view = approval_views.view(connection, answers.answer(connection, run_id, reply, user=self.user))
        self.scheduler.wake_runner()
        return view

    def kill(self, job_id: str) -> None:
        from rayflow.control import run_control
        from rayflow.schedules import operations

        kill = operations.kill if is_schedule(job_id) else run_control.kill
        with self._changing() as connection:
            kill(connection, job_id, user=self.user)

    def suspend(self, job_id: str) -> None:
        from rayflow.control import run_control
        from rayflow.schedules import operations

        suspend = operations.suspend if is_schedule(job_id) else run_control.suspend
        with self._changing() as connection:
            suspend(connection, job_id, user=self.user)

    def resume(self, job_id: str) -> None:
        from rayflow.control import run_control
        from rayflow.schedules import operations, take_over

        resume = operations.resume if is_schedule(job_id) else run_control.resume
        self._bring_up_to_date(job_id)
        surveys = take_over.before_resuming(self.store, job_id) if is_schedule(job_id) else {}
        with self._changing() as connection:
            take_over.record(connection, surveys)
            if (status := runs.get(connection, job_id).state.status) == RunStatus.SUCCEEDED:
                return
            if status.ended:
                raise ConflictError(
                    f"{job_id} has ended {status}, so there is nothing to resume; "
                    f"`rayflow rerun {job_id.partition('-')[0]} --failed` goes on from what had succeeded"
                )
            resume(connection, job_id, user=self.user)
        self.scheduler.adopt(job_id)

    def stop_subtask(self, run_id: str, subtask: int, action: str | None = None) -> None:
        from rayflow.control import subtask_control

        subtask_control.stop(self.store, run_id, subtask, action, self.user, self.scheduler.wake)

    def answer_callback(self, secret: str, succeeded: bool | None, result: Any) -> None:
        from rayflow.control import callbacks

        with self.store.database.write() as connection:
            callbacks.answer(connection, secret, succeeded, result)
        self.scheduler.wake_runner()

    def stack(self, run_id: str, subtask: int, action: str | None = None) -> str:
        from rayflow.control import subtask_control

        return subtask_control.stack(self.store, run_id, subtask, action, self.user, self.scheduler.wake)

    # Schedules

    def resolve_schedule(self, name: str) -> str:
        from rayflow.store import schedules

        with self.store.database.read() as connection:
            if name.isprintable() and (schedule_id := schedules.of_app(connection, name)):
                return schedule_id
            if not (ids := runs.ids_starting(connection, name)):
                raise NotFoundError(f"{name!r} is neither a schedule's id nor an app that has a schedule")
        if not is_schedule(found := runs.unique_match(name, ids)):
            raise InputError(f"{found} is a workflow, not a coordinator or a bundle")
        return found

    def schedules(self, *, limit: int = 50, offset: int = 0) -> list[responses.ScheduleState]:
        from rayflow.queries import schedule_views

        return list(schedule_views.listing(self.store, limit=limit, offset=offset))

    def change_schedule(self, schedule_id: str, values: str) -> None:
        from rayflow.schedules import operations

        with self._changing() as connection:
            operations.change(connection, schedule_id, values, user=self.user)

    def backfill(
        self,
        schedule_id: str,
        start: str,
        end: str,
        which: str,
        *,
        preview: bool,
        no_cache: bool = False,
        expected: Collection[datetime] | None = None,
    ) -> responses.BackfillView:
        from rayflow.queries import schedule_views
        from rayflow.schedules import backfills

        done = backfills.done_elsewhere(self.store, schedule_id, start, end, which)
        with self.store.database.read() if preview else self._changing() as connection:
            times = backfills.backfill(
                connection,
                schedule_id,
                start,
                end,
                which,
                user=self.user,
                preview=preview,
                expected=expected,
                done=done,
                no_cache=no_cache,
            )
        if times and not preview:
            self.scheduler.adopt(schedule_id)
        return schedule_views.backfill(self.store, schedule_id, times, preview=preview)

    def rerun_slots(
        self, schedule_id: str, asked: SlotRerun, *, guard: Guard | None = None
    ) -> list[responses.SlotView]:
        from rayflow.queries import schedule_views
        from rayflow.schedules import slot_operations

        code = None
        if not asked.same_code and (origin := self.origin(schedule_id)):
            with self._packager().for_rerun(origin, {}, {}) as submission:
                code = self.scheduler.resolver.resolve_again(submission, self.user)
        reopened = slot_operations.rerun(
            self.store, schedule_id, asked, user=self.user, code=code, site=self.settings.site, guard=guard
        )
        self.scheduler.adopt(schedule_id)
        with self.store.database.read() as connection:
            return [
                view for each in reopened.items() for view in schedule_views.slots_json(connection, *each)
            ]

    def kill_slots(
        self,
        schedule_id: str,
        *,
        numbers: str | None,
        dates: str | None,
        guard: Guard | None = None,
    ) -> None:
        from rayflow.schedules import slot_operations

        with self._changing() as connection:
            slot_operations.kill_or_ignore(
                connection, schedule_id, Verb.KILL, user=self.user, numbers=numbers, dates=dates, guard=guard
            )

    def ignore_slots(self, schedule_id: str, *, numbers: str | None, dates: str | None) -> None:
        from rayflow.schedules import slot_operations

        with self._changing() as connection:
            slot_operations.kill_or_ignore(
                connection, schedule_id, Verb.IGNORE, user=self.user, numbers=numbers, dates=dates
            )

    def path_ready(self, uris: Sequence[str]) -> None:
        from rayflow.schedules import operations

        with self._changing() as connection:
            operations.path_ready(connection, uris)

    def datasets(self, *, name: str | None = None, periods: int = 30) -> list[responses.DatasetView]:
        from rayflow.queries import dataset_views

        return dataset_views.listing(self.store, self.settings.site, name=name, periods=periods)

    # Deployed apps

    def _deployer(self) -> Deployer:
        from rayflow.submission.deployments import Deployer

        return Deployer(self.scheduler.resolver, self.user)

    def add_version(
        self, name: str | None, package: Package, deployment: Deployment
    ) -> responses.DeploymentView:
        return self._deployer().deploy(name, package, deployment)

    def preview_version(
        self, name: str | None, package: Package, deployment: Deployment
    ) -> responses.DeploymentPreview:
        return self._deployer().preview(name, package, deployment)

    def kept_values(self, name: str) -> responses.KeptValues:
        return self._deployer().kept(name)

    def apps(self, *, limit: int = 50, offset: int = 0) -> list[responses.VersionView]:
        from rayflow.queries import app_views

        return app_views.listing(self.store, limit=limit, offset=offset)

    def versions(self, name: str, *, limit: int = 50, offset: int = 0) -> list[responses.VersionView]:
        from rayflow.queries import app_views

        return app_views.versions(self.store, name, limit=limit, offset=offset)

    def rollback(self, name: str, version: int | None = None) -> responses.DeploymentView:
        return self._deployer().rollback(name, version)

    def undeploy(self, name: str) -> None:
        self._deployer().undeploy(name)

    # Pools

    def pools(self) -> list[responses.PoolView]:
        from rayflow.queries import admin_views

        return admin_views.list_pools(self.store)

    def set_pool(self, pool: Pool) -> responses.PoolView:
        from rayflow.store import audit, pools

        if not pool.has_limits:
            raise InputError("give the pool's slots, its rate or both")
        with self.store.database.write() as connection:
            pools.override(connection, pool)
            audit.record(connection, self.user, "set-pool", pool.name)
        return next(each for each in self.pools() if each["name"] == pool.name)

    def reset_pool(self, name: str) -> responses.PoolView:
        from rayflow.store import audit, pools

        with self.store.database.write() as connection:
            pools.reset(connection, name)
            audit.record(connection, self.user, "reset-pool", name)
        return next(each for each in self.pools() if each["name"] == name)

    # Administration

    def create_token(self, name: str, role: str, app: str | None) -> responses.CreatedToken:
        from rayflow.queries import admin_views
        from rayflow.store import tokens

        with self.store.database.write() as connection:
            token = tokens.create(connection, name, role, app, user=self.user)
            return {**admin_views.token_view(tokens.get(connection, name)), "token": token}

    def revoke_token(self, name: str) -> responses.TokenView:
        from rayflow.queries import admin_views
        from rayflow.store import tokens

        with self.store.database.write() as connection:
            tokens.revoke(connection, name, user=self.user)
            return admin_views.token_view(tokens.get(connection, name))

    def tokens(self, *, limit: int = 50, offset: int = 0) -> list[responses.TokenView]:
        from rayflow.queries import admin_views

        return admin_views.list_tokens(self.store, limit=limit, offset=offset)

    def set_secret(self, secret: NamedSecret) -> responses.SecretView:
        from rayflow.control import secret_control
        from rayflow.queries import admin_views

        secret_control.save(self.store, secret, self.user)
        return next(each for each in admin_views.list_secrets(self.store) if each["name"] == secret.name)

    def secrets(self, *, limit: int = 50, offset: int = 0) -> list[responses.SecretView]:
        from rayflow.queries import admin_views

        return admin_views.list_secrets(self.store, limit=limit, offset=offset)

    def delete_secret(self, name: str) -> None:
        from rayflow.control import secret_control

        secret_control.delete(self.store, name, self.user)

    def rotate_key(self) -> responses.KeyRotation:
        from rayflow.control import secret_control

        secret_control.rotate_key(self.store, self.settings.secret_key, self.user)
        return {"file": None if self.settings.secret_key else str(self.settings.key_file)}

    def audit_log(
        self, *, subject: str | None = None, limit: int = 50, offset: int = 0
    ) -> list[responses.AuditEntry]:
        from rayflow.queries import admin_views

        return admin_views.audit_log(self.store, subject=subject, limit=limit, offset=offset)

    def purge(self, older_than: float, *, preview: bool = False) -> responses.PurgeResult:
        from rayflow.scheduler.purge import purge

        return purge(self.store, older_than, user=self.user, preview=preview)
