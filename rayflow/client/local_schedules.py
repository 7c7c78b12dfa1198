"""The service's side of schedules: a transaction for each request, and the foreground where one is needed."""

import logging
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from rayflow.client.schedule_client import ScheduleClient
from rayflow.model.errors import InputError, NotFoundError
from rayflow.model.ids import is_schedule
from rayflow.model.units import format_time
from rayflow.oozie.apps import App
from rayflow.queries import schedule_views
from rayflow.queries.responses import ScheduleState, SlotView
from rayflow.scheduler.foreground import Foreground
from rayflow.scheduler.scheduler import Resources
from rayflow.schedules import backfills, lifecycle, operations
from rayflow.schedules.lifecycle import ScheduleSpec
from rayflow.schedules.transaction import CoordinatorTransaction
from rayflow.store import commands, owners, runs, schedules
from rayflow.store.commands import Verb
from rayflow.submit import targets

_log = logging.getLogger(__name__)


class ScheduleDesk(ScheduleClient):
    def __init__(self, resources: Resources, user: str) -> None:
        self._resources, self._user = resources, user

    def read(self, request: targets.Request, app: App) -> ScheduleSpec:
        without = self._resources.settings.data_folders(request.mounts)
        source = targets.source_of(request)
        return lifecycle.read_app(
            self._resources.store.storage,
            app,
            request.mounts,
            source,
            without=without,
            workdir=str(Path.cwd()),
            site_zone=self._resources.settings.site.processing_timezone,
        )

    def _read_again(self, schedule_id: str) -> ScheduleSpec | None:
        """From the path that it was run from. A gateway has its latest deployment already."""
        with self._resources.store.database.read() as connection:
            job = schedules.get(connection, schedules.get(connection, schedule_id).scope)
            spec = runs.spec_of(connection, job.id)
        if self._resources.serves_queue or job.app or spec.source is None:
            return None
        request = targets.Request(spec.source.target, spec.source.params, mounts=spec.mounts)
        with tempfile.TemporaryDirectory() as staging:
            try:
                return self.read(request, targets.locate(request, Path(staging)))
            except NotFoundError as error:
                raise NotFoundError(f"{error}; --same-code reruns the code that it ran before") from None

    def _has_later_versions(self, schedule_id: str) -> bool:
        with self._resources.store.database.read() as connection:
            return any(each.verb == Verb.UPDATE for each in commands.history(connection, schedule_id))

    def start(self, blueprint: ScheduleSpec, *, held: bool = False) -> str:
        """Outside a gateway, this process keeps its time."""
        keeper = None if self._resources.serves_queue else self._resources.keeper
        with self._writing() as connection:
            owner = keeper.holder(connection) if keeper else None
            job_id = lifecycle.start(connection, blueprint, user=self._user, owner=owner, held=held)
        self.keep(job_id)
        for warning in blueprint.warnings:
            _log.warning("%s", warning)
        return job_id

    def is_keeping(self, schedule_id: str) -> bool:
        """Whether this process keeps its time. Raises if it has given that up for want of a cluster."""
        with self._resources.store.database.read() as connection:
            job_id = schedules.get(connection, schedule_id).scope
        if (former := self._resources.foregrounds.get(job_id)) and former.failure:
            raise former.failure
        return self._resources.foreground(job_id) is not None

    def kill(self, schedule_id: str) -> None:
        self._order(operations.kill, schedule_id)

    def suspend(self, schedule_id: str) -> None:
        self._order(operations.suspend, schedule_id)

    def resume(self, schedule_id: str) -> None:
        """One that has no owner is taken over."""
        self.catch_up(schedule_id)
        with self._writing() as connection:
            if runs.get(connection, schedule_id).state.status.ended:
                return
            operations.resume(connection, schedule_id, user=self._user)
        self._take_over(schedule_id)

    def catch_up(self, schedule_id: str) -> None:
        """With no timekeeper, records the runs that have ended since there was one."""
        with self._resources.store.database.read() as connection:
            live = schedules.live_runs(connection, schedule_id)
            ended = set(live) - schedules.unfinished(connection, live)
            if not ended or schedule_views.is_kept(connection, row := schedules.get(connection, schedule_id)):
                return
        with self._writing() as connection:
            for each in [row] if row.definition else schedules.members(connection, row.id):
                book = CoordinatorTransaction(connection, each.id)
                book.save(wake_at=book.now)

    def resolve(self, name: str) -> str:
        with self._resources.store.database.read() as connection:
            if name.isprintable() and (schedule_id := schedules.of_app(connection, name)):
                return schedule_id
            if not (ids := runs.ids_starting(connection, name)):
                raise NotFoundError(f"{name!r} is neither a schedule's id nor an app that has a schedule")
        if not is_schedule(found := runs.the_only(name, ids)):
            raise InputError(f"{found} is a workflow, not a coordinator or a bundle")
        return found

    def listing(self, *, limit: int = 50, offset: int = 0) -> list[ScheduleState]:
        return list(schedule_views.listing(self._resources.store, limit=limit, offset=offset))

    def change(self, schedule_id: str, values: str) -> None:
        self._order(operations.change, schedule_id, values)

    def backfill(self, schedule_id: str, start: str, end: str, which: str, *, preview: bool) -> list[str]:
        with self._resources.store.database.read() if preview else self._writing() as connection:
            times = backfills.backfill(
                connection, schedule_id, start, end, which, user=self._user, preview=preview
            )
        if times and not preview:
            self._take_over(schedule_id)
        return list(map(format_time, times))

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
        if same_code and refresh and self._has_later_versions(schedule_id):
            raise InputError(
                "--refresh makes each run anew from the schedule's latest version, which --same-code "
                "rules out; give one of them"
            )
        reopened = operations.rerun(
            self._resources.store,
            schedule_id,
            user=self._user,
            numbers=numbers,
            dates=dates,
            failed=failed,
            refresh=refresh,
            cleanup=cleanup,
            same_code=same_code and not refresh,
            coordinators=coordinators,
            code=None if same_code else self._read_again(schedule_id),
        )
        self._take_over(schedule_id)
        with self._resources.store.database.read() as connection:
            return [
                view for each in reopened.items() for view in schedule_views.slots_json(connection, *each)
            ]

    def kill_slots(self, schedule_id: str, *, numbers: str | None, dates: str | None) -> None:
        self._order(operations.kill_slots, schedule_id, numbers=numbers, dates=dates)

    def ignore_slots(self, schedule_id: str, *, numbers: str | None, dates: str | None) -> None:
        self._order(operations.ignore_slots, schedule_id, numbers=numbers, dates=dates)

    def path_ready(self, uris: Sequence[str]) -> None:
        with self._writing() as connection:
            operations.path_ready(connection, uris)

    def _order(self, function: Callable[..., None], *arguments: str, **options: str | None) -> None:
        owners.revoke_dead(self._resources.store.database)
        with self._writing() as connection:
            function(connection, *arguments, user=self._user, **options)

    @contextmanager
    def _writing(self) -> Iterator[sa.Connection]:
        with self._resources.store.database.write() as connection:
            yield connection
        if keeper := self._resources.started:
            keeper.nudge()

    def _take_over(self, schedule_id: str) -> None:
        """A deployed app's schedule is left for its gateway: here, Ctrl-C would kill it."""
        resources = self._resources
        if resources.serves_queue:
            return
        owners.revoke_dead(resources.store.database)
        with resources.store.database.read() as connection:
            job = schedules.get(connection, schedules.get(connection, schedule_id).scope)
            if not resources.foreground(job.id) and (job.app or schedule_views.is_kept(connection, job)):
                return
        self.keep(job.id)

    def keep(self, job_id: str) -> None:
        """Outside a gateway, this process keeps the job's time and sends its alerts until it has ended."""
        resources = self._resources
        if resources.serves_queue:
            return
        # It may be on its way out, having seen the job's end before this rerun.
        if former := resources.foregrounds.get(job_id):
            former.close()
        for ended in [name for name, each in list(resources.foregrounds.items()) if not each.is_alive]:
            resources.foregrounds.pop(ended, None)
        resources.foregrounds[job_id] = Foreground(
            resources.store, resources.settings, resources.keeper, job_id
        )
