"""One coordinator within one transaction: its machine is loaded, told what happened, and saved.

Any process may do this, so a user's request takes effect at once, with or without a schedule loop. A slot
becomes RUNNING in the transaction that creates its run, which is why no time is missed or doubled.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial

import sqlalchemy as sa

from rayflow.control import reruns, run_control
from rayflow.engine import coordinator_events as events
from rayflow.engine.coordinator import CoordinatorMachine
from rayflow.engine.coordinator_rules import bundle_status, deadline
from rayflow.files.filesystem import Files
from rayflow.model.errors import ConflictError, InputError, NotFoundError
from rayflow.model.records import RunState
from rayflow.model.run import RunSpec
from rayflow.model.schedule import Coordinator, Order
from rayflow.model.slot import Slot, SlotCause, SlotStatus
from rayflow.model.status import RunStatus
from rayflow.oozie.coordinator.slots import outputs_of
from rayflow.schedules import gathering
from rayflow.schedules.alert_rules import AlertRules
from rayflow.schedules.data_flow import Flow
from rayflow.schedules.spec import files_for, timed
from rayflow.store import datasets, run_queue, run_secrets, run_writes, runs, schedules
from rayflow.store.schedules import ScheduleRow

_QUEUE_PAGE = 64
_ARRIVALS_PAGE = 500
_OTHER_RUNS_POLL = timedelta(seconds=5)


class CoordinatorTransaction:
    def __init__(
        self,
        connection: sa.Connection,
        schedule_id: str,
        now: datetime | None = None,
        *,
        user: str | None = None,
        whole: bool = False,
    ) -> None:
        """Loads the active slots and the head of each queue or, with `whole`, all unfinished slots."""
        schedules.lock(connection)
        self.connection, self.now = connection, now or datetime.now(UTC)
        self.row = row = schedules.get(connection, schedule_id)
        if row.definition is None:
            raise InputError(f"{row.id} is a bundle, and has no slots; name one of its coordinators")
        self.definition: Coordinator = row.definition
        self.has_runner_work = False
        """Whether a runner has something new to do."""
        self.gathering = gathering.Gathering()
        """What the last `advance` found, for a schedule that data starts."""
        self._has_more_arrivals = False
        self._user = user or row.user
        self._prepared: RunSpec | None = None
        self._template: RunSpec | None = None
        slots = schedules.active_slots(connection, row.id) if row.progress.open_slots else []
        self._unread: list[list[Slot]] = []
        if row.progress.open_slots > len(slots):
            lifo = self.definition.schedule.order is Order.LIFO
            for queue in schedules.queues(
                connection, row.id, None if whole else _QUEUE_PAGE, newest_first=lifo
            ):
                slots += queue
                self._unread += [queue] if len(queue) == _QUEUE_PAGE else []
        self.machine = CoordinatorMachine(
            self.definition.schedule, row.progress, throttle=self.definition.throttle
        )
        self.include(slots)
        self._read_other_writers()

    @property
    def template(self) -> RunSpec:
        """See `ScheduleSpec.template`."""
        self._template = self._template or runs.spec_of(self.connection, self.row.id)
        return self._template

    @property
    def files(self) -> Files:
        return files_for(self.definition, self.template)

    @property
    def flow(self) -> Flow:
        return Flow(self.definition, self.files)

    def include(self, slots: Iterable[Slot]) -> None:
        """Loads more slots. Their runs are read too, so the end of a run is never missed."""
        new = {slot.number: slot for slot in slots if slot.number not in self.machine.slots}
        self.machine.slots |= new
        self._record_ended_runs(new.values())

    def _record_ended_runs(self, slots: Iterable[Slot]) -> None:
        live = {slot.live_run: slot for slot in slots if slot.live_run}
        for run_id in sorted(live.keys() - schedules.unfinished(self.connection, live)):
            try:
                state = runs.get(self.connection, run_id).state
                if state.error:
                    masker = run_secrets.masker(self.connection, run_id)
                    state = replace(state, error=masker.text(state.error))
            except NotFoundError:
                state = RunState(RunStatus.KILLED, error="its run was purged before its end was recorded")
            ended_at = datetime.fromtimestamp(state.ended_at, UTC) if state.ended_at else self.now
            self.handle(events.RunEnded(live[run_id].number, state.status, ended_at, state.error))

    def _read_other_writers(self) -> None:
        """Every run of a schedule starts under the schedules' lock, so none can be missed."""
        writers = self.flow.being_written(self.connection) if self.definition.schedule.produces else {}
        own = {slot.live_run for slot in self.machine.slots.values()}
        self.machine.claimed_elsewhere = {uri for uri, each in writers.items() if each.run_id not in own}

    def handle(self, event: events.Event) -> None:
        for instruction in self.machine.handle(event, self.now):
            self._apply(instruction)

    def redefine(self, definition: Coordinator, *, revived: bool = False, retired: bool = False) -> None:
        was_on_data = self.definition.schedule.on_data
        while was_on_data and self._take_arrivals():  # They are the former definition's to answer for.
            pass
        self.handle(events.Updated(definition.schedule, revived))
        self.definition = replace(definition, schedule=self.machine.schedule)
        self.machine.throttle, self._template = definition.throttle, None
        self.row = replace(self.row, revision=self.row.revision + 1)
        schedules.define(self.connection, self.row.id, self.definition)
        schedules.update(self.connection, self.row.id, revision=self.row.revision, retired=retired)
        if was_on_data or definition.schedule.on_data:
            self.flow.link(self.connection, self.row.id, anew=revived)
        self._read_other_writers()

    def take_over(self, event: events.TakenOver) -> None:
        if event.outcomes:
            span = min(event.outcomes), max(event.outcomes)
            self.include(schedules.find_slots(self.connection, self.row.id, times=span))
        self.handle(event)

    def start(self, slot: Slot, spec: RunSpec) -> None:
        """Starts the slot's run from `spec`, if it is still this slot's turn."""
        if slot in self.machine.startable:
            self._prepared = replace(spec, is_backfill=slot.cause is SlotCause.BACKFILL)
            run_id = slot.run_id if self._reopens(slot) else None
            self.handle(events.RunPrepared(slot.number, run_id or run_writes.new_id(self.connection)))

    def advance(self, *, create: bool) -> None:
        """Lets time pass, and releases held runs. With `create`, also starts those that need no files."""
        self._has_more_arrivals = bool(self.definition.schedule.on_data) and self._take_arrivals()
        self.handle(events.TimePassed())
        if slots := self.machine.gathering:
            self._gather(slots)
        for slot in self.machine.startable:
            if slot.live_run:
                self.handle(events.RunPrepared(slot.number, slot.live_run))
            elif create and not self.needs_preparing(slot):
                self.start(slot, self.spec_at(slot))
            else:
                break
        if self.machine.changed:
            self.handle(events.TimePassed())

    def _take_arrivals(self) -> bool:
        """Gives new versions their slots as they leave the queue. Returns whether there may be more."""
        if not (arrivals := datasets.arrivals_for(self.connection, self.row.id, _ARRIVALS_PAGE)):
            return False
        datasets.drop_arrivals(self.connection, self.row.id, arrivals)
        flow = self.flow
        started = partial(flow.times_started, self.connection, self.now)
        found = [(each, started(each.version.dataset, each.version.label, each.time)) for each in arrivals]
        if every := [time for _, times in found for time in times]:
            ahead, span = (SlotStatus.WAITING, SlotStatus.READY), (min(every), max(every))
            self.include(schedules.find_slots(self.connection, self.row.id, times=span, statuses=ahead))
        for each, times in found:
            self.handle(events.VersionArrived(each.version, tuple(times), each.is_backfill, each.no_cache))
        return len(arrivals) == _ARRIVALS_PAGE

    def _gather(self, slots: list[Slot]) -> None:
        self.gathering = gathering.check(self.connection, self.row.id, self.flow, slots)
        hide = run_secrets.masker(self.connection, self.row.id, self.definition.properties).text
        for finding in self.gathering.findings:
            if isinstance(finding, events.InputsMissing):
                finding = replace(finding, missing=tuple(map(hide, finding.missing)))
            self.handle(finding)

    def check_at(self) -> datetime | None:
        """When the slots that wait for versions or other apps' runs are next checked, at the latest."""
        slots = self.machine.gathering
        if self._has_more_arrivals or any(slot.is_unchecked for slot in slots):
            return self.now
        moments = [deadline(self.machine.schedule, slot) for slot in slots]
        is_held_up = self.machine.claimed_elsewhere and self.machine.progress.tally.get(SlotStatus.READY)
        moments += [self.now + _OTHER_RUNS_POLL] if self.gathering.awaits_runs or is_held_up else []
        return min(filter(None, moments), default=None)

    def hold(self, run_id: str) -> None:
        """Keeps a run from starting until its slot does, and has it say why."""
        wait = f"its turn in {self.row.id}"
        if self.machine.progress.suspended:
            wait = f"`rayflow resume {self.row.id}`: its schedule is suspended"
        run_writes.update(self.connection, run_id, held=True, owner=None, waiting_for=(wait,))

    def needs_preparing(self, slot: Slot) -> bool:
        """Whether its run has to be resolved from the app's files, which is too slow for a transaction."""
        return not slot.same_code and bool(
            slot.triggered or self.definition.app_path or self.definition.traced
        )

    def former_spec(self, slot: Slot) -> RunSpec | None:
        """The spec of the slot's last run. None if it has had none, or that run was purged."""
        with suppress(sa.exc.NoResultFound):
            return runs.spec_of(self.connection, slot.run_id or "")
        return None

    def spec_at(self, slot: Slot) -> RunSpec:
        former = self.former_spec(slot) if slot.same_code else None
        return former or timed(self.template, self.definition, slot.nominal_time)

    @property
    def has_more_to_admit(self) -> bool:
        known = self.machine.slots
        return any(
            all(known[s.number].since or known[s.number].status.ended for s in q) for q in self._unread
        )

    def close(self) -> None:
        """Saves a user's change, and has the schedule loop look at what follows from it."""
        # A run that nobody owns is killed at once, so it may have ended in this transaction.
        self._record_ended_runs(list(self.machine.slots.values()))
        self.advance(create=False)
        self.save(wake_at=self.now)

    def save(self, *, wake_at: datetime | None, **columns: object) -> None:
        progress, row = self.machine.progress, self.row
        schedules.save_slots(self.connection, row.id, self.machine.changed.values())
        schedules.update(
            self.connection, row.id, progress=progress, wake_at=wake_at and wake_at.timestamp(), **columns
        )
        if progress.suspended != row.progress.suspended:
            for run_id in schedules.held_runs(self.connection, row.id):
                self.hold(run_id)
        if _set_status(self.connection, row, progress.status, self.now) and row.parent_id:
            update_bundle_status(self.connection, row.parent_id, self.now)

    def _apply(self, instruction: events.Instruction) -> None:
        self.has_runner_work |= not isinstance(instruction, events.ReportStatus)
        match instruction:
            case events.ReportStatus(slot):
                self._report_status(slot)
            case events.StartRun(slot):
                self._start_run(slot)
            case events.KillRun(run_id):
                self._control_run(run_control.kill, run_id)
            case events.SuspendRun(run_id):
                self._control_run(run_control.suspend, run_id)
            case events.ResumeRun(run_id):
                self._control_run(run_control.resume, run_id)

    def _report_status(self, slot: Slot) -> None:
        row = replace(self.row, definition=self.definition, progress=self.machine.progress)
        AlertRules(self.connection, row.scope, self.now).slot_changed(row, slot)
        if slot.status is SlotStatus.SUCCEEDED and self.definition.schedule.outputs:
            with suppress(InputError, OSError):  # Its consumers then find the data by polling.
                named = outputs_of(self.definition, slot).values()
                written = slot.writes or [uri for uris in named for uri in uris]
                hide = run_secrets.masker(self.connection, row.id, self.definition.properties).text
                # A notice is stored in the clear.
                resolved = [uri for uri in map(self.files.resolve, written) if hide(uri) == uri]
                schedules.add_notices(self.connection, resolved, self.now.timestamp())

    def _reopens(self, slot: Slot) -> bool:
        """Whether it reruns what failed in a run that is still there to be reopened."""
        with suppress(NotFoundError):
            if slot.only_failed and slot.run_id:
                return runs.get(self.connection, slot.run_id).state.status.ended
        return False

    def _start_run(self, slot: Slot) -> None:
        connection, owner, run_id = self.connection, self.row.owner, slot.run_id
        assert run_id
        spec, self._prepared = self._prepared and replace(self._prepared, no_cache=slot.no_cache), None
        if spec is None:
            run_queue.release(connection, run_id, owner)
        elif self._reopens(slot):
            spec = replace(spec, same_code=slot.same_code)
            try:
                with connection.begin_nested():
                    reruns.reopen(connection, run_id, spec, failed_only=True, owner=owner)
            except ConflictError as error:
                # What succeeded may not run again unasked, so the slot ends as it had.
                masker = run_secrets.masker(connection, run_id, spec.params)
                refusal = masker.text(f"it was not rerun: {error}")
                status = runs.get(connection, run_id).state.status
                self.handle(events.RunEnded(slot.number, status, self.now, refusal))
        else:
            run_writes.create(
                connection, run_id, spec, user=self.row.user, owner=owner, parent_id=self.row.id
            )

    def _control_run(self, order: Callable[..., object], run_id: str) -> None:
        with suppress(ConflictError):  # It has ended this moment.
            order(self.connection, run_id, user=self._user)


def _set_status(connection: sa.Connection, row: ScheduleRow, status: RunStatus, now: datetime) -> bool:
    """Writes the status to the schedule's row in `runs`, and returns whether it has changed."""
    if status is row.state.status:
        return False
    started_at = row.state.started_at or now.timestamp()
    ended_at = now.timestamp() if status.ended else None
    run_writes.save_state(connection, row.id, RunState(status, started_at=started_at, ended_at=ended_at))
    return True


def update_bundle_status(connection: sa.Connection, bundle_id: str, now: datetime) -> None:
    bundle, members = schedules.get(connection, bundle_id), schedules.members(connection, bundle_id)
    statuses = [member.state.status for member in members]
    _set_status(connection, bundle, bundle_status(statuses, killed=bundle.progress.killed), now)
