"""The service: everything that can be asked of rayflow, done on a store that this process opens."""

import copy
import getpass
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import chdir, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from rayflow.client.protocol import Client
from rayflow.control import reruns, run_control
from rayflow.model.errors import ConflictError, InputError, NotFoundError, RayflowError
from rayflow.model.ids import is_schedule
from rayflow.model.run import RunSpec, Source
from rayflow.model.status import ActionStatus, RunStatus
from rayflow.model.values import as_properties
from rayflow.oozie.reruns import as_typed, read_rerun, with_params
from rayflow.queries import jobs, run_views
from rayflow.queries.logs import read_logs
from rayflow.queries.responses import FailureCause, JobView, LogPiece, RunSummary
from rayflow.queries.selection import Selection
from rayflow.scheduler.scheduler import Resources
from rayflow.settings import Settings
from rayflow.store import commands, owners, run_secrets, runs, values, watches
from rayflow.store.commands import Verb
from rayflow.store.runs import RunRow
from rayflow.store.store import Store
from rayflow.submit import targets

if TYPE_CHECKING:
    import pyarrow as pa

    from rayflow.client.admin import Administration
    from rayflow.client.local_schedules import ScheduleDesk
    from rayflow.model.package import Package
    from rayflow.oozie.apps import App
    from rayflow.submit.deployments import Apps

_REPLY_SECONDS = 15


class LocalClient(Client):
    """This process drives its runs. With `serves_queue`, as in a gateway, they queue for any runner."""

    def __init__(self, settings: Settings, *, serves_queue: bool = False) -> None:
        self.settings = settings
        self.resources = Resources(settings, serves_queue)
        self.user = getpass.getuser()

    def acting_for(self, user: str) -> Self:
        """The same service, with another name in the record of who did what."""
        other = copy.copy(self)
        other.user = user
        return other

    @property
    def store(self) -> Store:
        return self.resources.store

    @property
    def schedules(self) -> "ScheduleDesk":
        from rayflow.client.local_schedules import ScheduleDesk

        return ScheduleDesk(self.resources, self.user)

    @property
    def apps(self) -> "Apps":
        from rayflow.submit.deployments import Apps

        return Apps(self.resources, self.user)

    @property
    def admin(self) -> "Administration":
        from rayflow.client.admin import Administration

        return Administration(self.resources, self.user)

    def drain(self) -> None:
        for job_id, foreground in list(self.resources.foregrounds.items()):
            if is_schedule(job_id):
                foreground.join()
        if keeper := self.resources.started:
            keeper.drain()

    def rest(self) -> None:
        if keeper := self.resources.started:
            keeper.rest()

    def close(self) -> None:
        self.resources.close()

    # Starting

    def submit(self, request: targets.Request) -> str:
        with tempfile.TemporaryDirectory() as staging:
            draft = self._read(request, Path(staging))
            if not isinstance(draft, targets.Draft):
                mounted = replace(request, mounts={**request.mounts, **self.settings.mounts})
                return self.schedules.start(self.schedules.read(mounted, draft))
            _ = self.resources.keeper  # Ray starts while the code is pinned.
            return self.start(draft.pin(self.store.storage))

    def start(self, spec: RunSpec) -> str:
        """For a run whose code is in storage already."""
        keeper = self.resources.keeper
        with self.store.database.write() as connection:
            owner = None if self.resources.serves_queue else keeper.holder(connection)
            run_id = runs.create(connection, runs.new_id(connection), spec, user=self.user, owner=owner).id
        self._drive(run_id)
        return run_id

    def _read(self, request: targets.Request, staging: Path) -> "targets.Draft | App":
        request = replace(request, mounts={**request.mounts, **self.settings.mounts})
        return targets.read(request, staging, without=self.settings.data_folders(request.mounts))

    def rerun(
        self,
        run_id: str,
        *,
        failed: bool = False,
        same_code: bool = False,
        skip: Sequence[str] = (),
        params: Mapping[str, Any] | None = None,
        upload: "tuple[Package, Source | None] | None" = None,
        is_resolved: bool = False,
    ) -> None:
        """A gateway reads no path of its own for this: the code as it is now comes as an `upload`.

        With `is_resolved`, `params` may have taken in triggered values, and are not searched for secrets.
        """
        if is_schedule(run_id):
            if skip or params:
                raise InputError(
                    "a schedule's slots are rerun with their own parameters and all of their actions"
                )
            self.schedules.rerun(run_id, failed=failed, same_code=same_code)
            return
        from rayflow.schedules.operations import rerunning
        from rayflow.submit import rerun_checks

        with self.store.database.read() as connection:
            row, spec = runs.get(connection, run_id), runs.spec_of(connection, run_id)
        if not row.state.status.ended:
            raise ConflictError(f"{run_id} is {row.state.status}; only a run that has ended can be rerun")
        failed, skip, params = read_rerun(failed, skip, params or {})
        if not (is_resolved or spec.workflow.result_of):
            params = as_typed(params)
        earlier = spec
        if upload:
            spec = self.apps.spec_for_upload(spec, *upload, params)
        elif spec.source and spec.source.app and not same_code:
            spec = self.apps.spec_for_rerun(spec, params)
        elif not (spec.source or same_code) and (latest := self.apps.spec_for_slot_rerun(row, params)):
            spec = latest
        else:
            spec = self._spec_for_rerun(spec, same_code or self.resources.serves_queue, params)
        spec = replace(spec, same_code=same_code)
        with self.store.database.read() as connection:
            plan = reruns.plan(connection, run_id, spec, failed_only=failed, skip=skip)
            is_same = (plan.spec.code, plan.spec.source) == (earlier.code, earlier.source)
            fan_outs = [] if is_same else rerun_checks.unfinished(connection, run_id, plan)
        keeper = self.resources.keeper
        if fan_outs:
            rerun_checks.check(keeper.cluster, self.store, run_id, plan, fan_outs)
        with self.store.database.write() as connection:
            owner = None if self.resources.serves_queue else keeper.holder(connection)
            with rerunning(connection, row, user=self.user):
                reruns.reopen(connection, run_id, spec, failed_only=failed, skip=skip, owner=owner)
            commands.add(connection, run_id, Verb.RERUN, user=self.user, done=True, failed=failed)
        if not self._row(run_id).held:
            self._drive(run_id)

    def _spec_for_rerun(self, spec: RunSpec, same_code: bool, params: Mapping[str, Any]) -> RunSpec:
        if same_code or spec.source is None or not targets.can_read_again(spec.source):
            if params and spec.workflow.is_traced:
                raise InputError("a Python workflow takes new parameters only when its code is read again")
            params = params if spec.workflow.result_of else as_properties(params)
            return replace(with_params(spec, params), mounts={**spec.mounts, **self.settings.mounts})
        source = spec.source
        request = targets.Request(
            source.target, {**source.params, **params}, source.options, spec.nominal_time, spec.mounts
        )
        # A local module, and an app that a body names, are found from the folder that the run started in.
        folder = spec.workdir if targets.is_python(source.target) else None
        there = chdir(folder) if folder and Path(folder).is_dir() else nullcontext()
        with there, tempfile.TemporaryDirectory() as staging:
            try:
                draft = self._read(request, Path(staging))
            except NotFoundError as error:
                raise NotFoundError(f"{error}; --same-code reruns the code that it ran before") from None
            if not isinstance(draft, targets.Draft):
                raise InputError(f"{request.target} is a {draft.kind} now, not a workflow")
            fresh = draft.pin(self.store.storage)
        return replace(fresh, data_time=spec.data_time, workdir=spec.workdir)

    def _drive(self, run_id: str) -> None:
        keeper = self.resources.keeper
        keeper.nudge() if self.resources.serves_queue else keeper.drive(run_id)
        if not self.resources.serves_queue:
            with self.store.database.read() as connection:
                watch = watches.get(connection, run_id)
            if watch and watch.scope == run_id:
                self.schedules.keep(run_id)  # For its SLAs and alerts.

    def is_driving(self, run_id: str) -> bool:
        if is_schedule(run_id):
            return self.schedules.is_keeping(run_id)
        return bool((keeper := self.resources.started) and keeper.is_driving(self._row(run_id).root_id))

    # Control

    def kill(self, run_id: str) -> None:
        if is_schedule(run_id):
            self.schedules.kill(run_id)
            return
        owners.revoke_dead(self.store.database)
        with self.store.database.write() as connection:
            run_control.kill(connection, run_id, user=self.user)
        self._nudge()

    def suspend(self, run_id: str) -> None:
        if is_schedule(run_id):
            self.schedules.suspend(run_id)
            return
        owners.revoke_dead(self.store.database)
        with self.store.database.write() as connection:
            run_control.suspend(connection, run_id, user=self.user)
        self._nudge()

    def resume(self, run_id: str) -> None:
        """A run that has no owner is taken over."""
        if is_schedule(run_id):
            self.schedules.resume(run_id)
            return
        owners.revoke_dead(self.store.database)
        with self.store.database.write() as connection:
            row = run_control.resume(connection, run_id, user=self.user)
        if row.owner is None and not row.state.status.ended and not row.held:
            self._drive(row.root_id)
        self._nudge()

    def stop_subtask(self, run_id: str, subtask: int, action: str | None = None) -> None:
        if not self._ask(run_id, Verb.STOP_SUBTASK, subtask, action):
            raise ConflictError(f"subtask {subtask} of {run_id} has ended, or does not exist")

    def stack(self, run_id: str, subtask: int, action: str | None = None) -> str:
        if (text := self._ask(run_id, Verb.STACK, subtask, action)) is None:
            raise ConflictError(f"subtask {subtask} of {run_id} is not running now")
        with self.store.database.read() as connection:
            return run_secrets.masker(connection, run_id).text(str(text))

    def _ask(self, run_id: str, verb: Verb, subtask: int, action: str | None) -> Any:
        with self.store.database.write() as connection:
            row, records = runs.get(connection, run_id, lock=True), runs.records_of(connection, run_id)
            live = [r.name for r in records if r.status == ActionStatus.RUNNING and r.handed_to == "fan-out"]
            live = [name for name in live if action in (None, name)]
            if not live or not run_control.has_owner(connection, row):
                raise ConflictError(f"{run_id} has no fan-out that is running now")
            if len(live) > 1:
                raise InputError(f"{run_id} has several fan-outs running; name the action: {', '.join(live)}")
            number = commands.add(connection, run_id, verb, user=self.user, node=live[0], subtask=subtask)
        self._nudge()
        deadline = time.monotonic() + _REPLY_SECONDS
        while time.monotonic() < deadline:
            time.sleep(0.02)
            with self.store.database.read() as connection:
                if (command := commands.get(connection, number)).done:
                    return command.reply
        raise RayflowError(f"the runner of {run_id} did not answer within {_REPLY_SECONDS} s")

    def _nudge(self) -> None:
        if keeper := self.resources.started:
            keeper.nudge()

    # Reading

    def resolve(self, prefix: str) -> str:
        with self.store.database.read() as connection:
            return runs.the_only(prefix, runs.ids_starting(connection, prefix))

    def _row(self, run_id: str) -> RunRow:
        with self.store.database.read() as connection:
            return runs.get(connection, run_id)

    def status(self, run_id: str) -> RunStatus:
        if is_schedule(run_id) and not self.schedules.is_keeping(run_id):
            self.schedules.catch_up(run_id)
        status = self._row(run_id).state.status
        if keeper := self.resources.started:
            keeper.check(run_id)
        return status

    def describe(self, run_id: str) -> JobView:
        if is_schedule(run_id):
            self.schedules.catch_up(run_id)
        with self.store.database.read() as connection:
            view = jobs.describe(connection, run_id)
        if view["waiting_for"][:1] == [run_views.NO_OWNER.format(id=run_id)] and self.is_driving(run_id):
            view["waiting_for"][0] = "Ray and a runner to start"  # This process is taking it over.
        return view

    def spec(self, run_id: str) -> RunSpec:
        with self.store.database.read() as connection:
            return runs.spec_of(connection, run_id)

    def result(self, run_id: str) -> Any:
        return self._row(run_id).state.result

    def stored(self, run_id: str, key: str, offset: int = 0, size: int | None = None) -> bytes:
        owner = values.run_of(key)
        with suppress(FileNotFoundError):
            if owner and self._row(owner).root_id == self._row(run_id).root_id:
                return self.store.storage.read(key, offset, size)
        raise NotFoundError(f"{run_id} has no value {key!r:.200}")

    def runs(
        self, *, statuses: Sequence[str] = (), name: str | None = None, limit: int = 50, offset: int = 0
    ) -> list[RunSummary]:
        return jobs.listing(self.store, statuses=statuses, name=name, limit=limit, offset=offset)

    def logs(self, run_id: str, action: str | None, offsets: Mapping[str, int]) -> list[LogPiece]:
        return read_logs(self.store, run_id, action, offsets)

    def subtasks(self, run_id: str, wanted: Selection) -> "Iterator[pa.Table]":
        from rayflow.queries import subtasks

        return subtasks.select(self.store, run_id, wanted)

    def failures(self, run_id: str) -> list[FailureCause]:
        from rayflow.queries import failure_causes

        return failure_causes.failures(self.store, run_id)
