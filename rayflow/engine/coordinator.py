"""One coordinator as a state machine: an event and its time go in, instructions come out.

A slot goes WAITING, READY, RUNNING and then takes its run's end, whether the clock, new data, a rerun, a
backfill or a trigger asked for it. Only `startable` lets one run, so the limits hold for them all.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from rayflow.engine import coordinator_events as events
from rayflow.engine.coordinator_rules import (
    can_answer_for,
    claims_of,
    deadline,
    final_status,
    first_status,
    split_range,
)
from rayflow.model.clock import TICK
from rayflow.model.errors import ConflictError
from rayflow.model.schedule import Delayed, Listed, Order, Schedule
from rayflow.model.slot import CoordinatorProgress, Slot, SlotCause, SlotStatus
from rayflow.model.status import RunStatus

BACKLOG = 100
"""The most slots of one cause that are READY or unchecked. More are admitted as these start."""
LONGEST_BACKLOG = 500
"""The same limit under LIFO, which picks the newest of the READY slots."""
MOST_RUNNING = 1000
"""The limit for a schedule that has none, so that years of catching up do not all start at once."""
_TOO_LATE = timedelta(minutes=1)


class CoordinatorMachine:
    """`slots` must have all running and admitted slots, the first queued, and any that an event names."""

    def __init__(
        self,
        schedule: Schedule,
        progress: CoordinatorProgress,
        slots: Iterable[Slot] = (),
        *,
        throttle: int | None = None,
    ) -> None:
        self.schedule = schedule
        self.throttle = throttle or schedule.throttle
        self.progress = progress
        self.slots = {slot.number: slot for slot in slots}
        self.changed: dict[int, Slot] = {}
        self.claimed_elsewhere: set[object] = set()
        """What the runs of other schedules are working on. See `claims_of`."""
        self._instructions: list[events.Instruction] = []

    def handle(self, event: events.Event, now: datetime) -> list[events.Instruction]:
        """Raises `ConflictError`, having changed nothing, if a user's request does not fit the state."""
        self._instructions = []
        match event:
            case events.TimePassed():
                self._advance(now)
            case events.InputsFound() | events.InputsMissing():
                self._on_inputs_checked(event, now)
            case events.VersionArrived():
                self._on_version(event, now)
            case events.InstancesGathered(number):
                if (slot := self._slot(number, SlotStatus.WAITING)) and self._is_gathering(slot):
                    status = SlotStatus.WAITING if self.schedule.inputs else SlotStatus.READY
                    self._change(slot, status=status, gathered=True, missing=())
            case events.RunPrepared(number, run_id):
                if slot := next((slot for slot in self.startable if slot.number == number), None):
                    slot = self._change(slot, status=SlotStatus.RUNNING, run_id=run_id, started_at=now)
                    self.progress = replace(self.progress, clock_went_last=slot.cause is SlotCause.CLOCK)
                    self._instructions.append(events.StartRun(slot))
            case events.SlotInvalid(number, error):
                if slot := self._slot(number, SlotStatus.WAITING, SlotStatus.READY):
                    self._end(slot, SlotStatus.FAILED, now, error)
            case events.RunEnded(number, status, ended_at, error):
                # A trigger's run can be killed while it is still held.
                if (slot := self.slots.get(number)) and slot.live_run:
                    self._end(slot, SlotStatus(status), ended_at, error)
            case events.TriggerReceived(time, run_id, priority, reopened, writes):
                self._refuse_if_killed("triggered")
                own = {"run_id": run_id, "priority": priority, "reopened": reopened, "writes": writes}
                self._add(time, now, cause=SlotCause.TRIGGER, triggered=True, **own)
            case events.RunReopened(number):
                self._reopen(self.slots[number], SlotCause.TRIGGER, now, refresh=False, reopened=True)
            case events.RerunAsked():
                self._rerun(event, now)
            case events.BackfillAsked(times, no_cache):
                self._backfill(times, now, no_cache)
            case events.SlotsKilled(numbers):
                self._kill([self.slots[number] for number in numbers], now)
            case events.SlotsIgnored(numbers):
                self._ignore([self.slots[number] for number in numbers])
            case events.ScheduleSuspended() | events.ScheduleResumed():
                self._suspend(isinstance(event, events.ScheduleSuspended))
            case events.ScheduleKilled():
                if not self.progress.status.ended:
                    self.progress = replace(self.progress, killed=True, suspended=False)
                    self._kill(list(self.slots.values()), now)
            case events.PauseSet(at):
                self._refuse_if_killed("paused")
                self.progress = replace(self.progress, pause_at=at)
            case events.Updated(schedule, revived):
                self._update(schedule, now, revived=revived)
            case events.TakenOver():
                self._take_over(event, now)
        self.progress = replace(self.progress, status=self._status(now))
        return self._instructions

    @property
    def waiting(self) -> list[Slot]:
        """The slots whose inputs are to be looked for."""
        admitted = [] if self.progress.suspended else self._in_order(SlotStatus.WAITING)
        return [slot for slot in admitted if slot.since and not self._is_gathering(slot)]

    @property
    def gathering(self) -> list[Slot]:
        """The slots that wait for the datasets which start the schedule. Their other inputs come after."""
        return list(filter(self._is_gathering, self._in_order(SlotStatus.WAITING)))

    def _is_gathering(self, slot: Slot) -> bool:
        return bool(self.schedule.on_data and slot.since and not (slot.gathered or self.progress.suspended))

    @property
    def startable(self) -> list[Slot]:
        """The slots whose runs are to be prepared, in order."""
        slots: list[Slot] = []
        queue = self._in_order(SlotStatus.WAITING, SlotStatus.READY)
        skips, went_last = self.schedule.order.skips, self.progress.clock_went_last
        # A clock that skips may always have a slot ready, so it alternates with the rest.
        if not (skips and went_last):
            queue.sort(key=lambda slot: (slot.cause is SlotCause.BACKFILL, -slot.priority))
        if skips and not went_last:
            queue.sort(key=lambda slot: slot.cause is not SlotCause.CLOCK)
        places = 0 if self.progress.suspended else self._free_places()
        running = self._in_order(SlotStatus.RUNNING) if places else []
        claimed = {claim for slot in running for claim in claims_of(self.schedule, slot)}
        claimed |= self.claimed_elsewhere
        for slot in queue:
            if len(slots) == places or slot.is_unchecked:  # Nothing overtakes a slot that may be ready.
                break
            if slot.status is SlotStatus.READY and claimed.isdisjoint(own := claims_of(self.schedule, slot)):
                slots.append(slot)
                claimed |= own
        return slots

    def wake_at(self, now: datetime) -> datetime | None:
        """When `TimePassed` is next due, unless another event comes first. Call it after a `TimePassed`."""
        if self.progress.suspended:
            return None
        moments = []
        if (pause := self.progress.pause_at) and pause > now:
            moments.append(pause)
        if not self._blocked():
            moments += filter(None, (self._expiry(slot.nominal_time) for slot in self._unstarted_by_clock()))
            if (time := self.next_time()) and self._room(SlotCause.CLOCK):
                moments.append(time)
        return max(min(moments), self.progress.kick_off or min(moments)) if moments else None

    # The clock.

    def _advance(self, now: datetime) -> None:
        if self.progress.suspended:
            return
        if not self._blocked() and now >= (self.progress.kick_off or now):
            for slot in self._unstarted_by_clock():
                if (expiry := self._expiry(slot.nominal_time)) and expiry <= now:
                    self._end(slot, SlotStatus.SKIPPED, now)
            self._skip_stale_times(now)
            while (time := self.next_time()) and time <= now and self._room(SlotCause.CLOCK):
                delayed = isinstance(self.schedule.timetable, Delayed)
                self.progress = replace(self.progress, cursor=None if delayed else time + TICK)
                if delayed and self.schedule.order is Order.NONE and now - time > _TOO_LATE:
                    self._end(self._add(time.replace(microsecond=0), now), SlotStatus.SKIPPED, now)
                else:
                    nominal_time = now.replace(microsecond=0) if delayed else time
                    self._add(nominal_time, now, since=now, status=first_status(self.schedule))
        for slot in self._admissible():
            self._change(slot, since=now, status=first_status(self.schedule, slot))

    def _owed_time(self) -> datetime | None:
        cursor, schedule = self.progress.cursor, self.schedule
        if cursor is None or self.progress.killed:
            return None
        if isinstance(schedule.timetable, Delayed):
            time = max(cursor, schedule.start or cursor)
            return None if schedule.end and time >= schedule.end else time
        return schedule.next_time(cursor)

    def next_time(self) -> datetime | None:
        """The time of the next slot that the clock makes."""
        time, pause = self._owed_time(), self.progress.pause_at
        return None if self.progress.held or (time and pause and time >= pause) else time

    def _blocked(self) -> bool:
        """Whether new slots could only be skipped. None is made, so they become one skipped range later."""
        ready = any(slot.status is SlotStatus.READY for slot in self._unstarted_by_clock())
        return self.schedule.order.skips and ready and self._free_places() == 0

    def _expiry(self, nominal_time: datetime) -> datetime | None:
        """When a slot that has not started is skipped. As in Oozie, a pause does not put that off."""
        if not self.schedule.order.skips:
            return None
        moments = [self.schedule.next_time(nominal_time + TICK)]
        if self.schedule.order is Order.NONE:
            moments.append(nominal_time + _TOO_LATE + TICK)
        return min(filter(None, moments), default=None)

    def _skip_stale_times(self, now: datetime) -> None:
        """Records any number of missed times as one skipped range."""
        first, is_delayed = self.next_time(), isinstance(self.schedule.timetable, Delayed)
        if not self.schedule.order.skips or is_delayed or not first or first > now:
            return
        times = self.schedule.times
        limits = filter(None, (now + TICK, self.schedule.end, self.progress.pause_at))
        newest = times.last_until(min(limits) - TICK) or first
        too_late = (expiry := self._expiry(newest)) and expiry <= now
        if newest == first and not too_late:
            return
        last = newest if too_late else times.last_until(newest - TICK) or first
        count, numbers = times.count(first, last + TICK), self.progress.numbers
        before = self.changed.get(numbers)
        if before and before.status is SlotStatus.SKIPPED and before.count == 1 and not before.missing:
            self._change(before, count=1 + count, last_time=last)
        else:
            last_time = last if count > 1 else None
            self._add(first, now, status=SlotStatus.SKIPPED, count=count, last_time=last_time, ended_at=now)
        self.progress = replace(self.progress, cursor=last + TICK, numbers=numbers + count)

    # Limits.

    def _free_places(self) -> int:
        limit = MOST_RUNNING if self.schedule.concurrency is None else self.schedule.concurrency
        return max(0, limit - self.progress.tally.get(SlotStatus.RUNNING, 0))

    def _room(self, cause: SlotCause) -> int:
        """How many more slots can be admitted. Each cause has its own share, so none can block another.

        Only the clock is throttled. A slot that was asked for and lacks data keeps no other from its turn.
        """
        peers = [s for s in self.slots.values() if s.since and s.cause is cause and not s.status.ended]
        backlog = LONGEST_BACKLOG if self.schedule.order is Order.LIFO else BACKLOG
        room = backlog - sum(slot.status is SlotStatus.READY or slot.is_unchecked for slot in peers)
        if cause is SlotCause.CLOCK:
            room = min(room, self.throttle - sum(s.status is SlotStatus.WAITING for s in peers))
        return max(room, 0)

    def _admissible(self) -> list[Slot]:
        queued = [slot for slot in self._in_order(SlotStatus.WAITING) if slot.since is None]
        causes = dict.fromkeys(slot.cause for slot in queued)
        return [
            slot for cause in causes for slot in [s for s in queued if s.cause is cause][: self._room(cause)]
        ]

    def _on_inputs_checked(self, event: events.InputsFound | events.InputsMissing, now: datetime) -> None:
        slot = self._slot(event.number, SlotStatus.WAITING)
        if not slot or not slot.since or self.progress.suspended:
            return
        if isinstance(event, events.InputsFound):
            self._change(slot, status=SlotStatus.READY, inputs=event.inputs, missing=(), error=None)
        elif self.schedule.end and self._is_gathering(slot):  # It is retired, so no version will come.
            error = f"its schedule was retired while it waited for {', '.join(event.missing)}"
            self._end(replace(slot, missing=event.missing), SlotStatus.SKIPPED, now, error)
        elif (limit := deadline(self.schedule, slot)) and now >= limit:
            error = "; ".join(
                filter(None, (f"timed out waiting for {', '.join(event.missing)}", event.error))
            )
            self._end(replace(slot, missing=event.missing), SlotStatus.TIMEDOUT, now, error)
        elif (event.missing, event.error) != (slot.missing, slot.error):
            self._change(slot, missing=event.missing, error=event.error)

    def _on_version(self, event: events.VersionArrived, now: datetime) -> None:
        """Each version gets a slot at each of its times: a new one, unless one there can answer for it."""
        if not self.schedule.on_data or self.schedule.end or self.progress.killed:
            return
        version, wanted = event.version, set(event.times)
        open_slots: dict[datetime, Slot] = {}
        for slot in self.slots.values():
            if slot.nominal_time in wanted and can_answer_for(self.schedule, slot, version):
                earlier = open_slots.setdefault(slot.nominal_time, slot)
                open_slots[slot.nominal_time] = min(earlier, slot, key=lambda each: each.number)
        for time in event.times:
            if joined := open_slots.get(time):
                no_cache = joined.no_cache or event.no_cache
                self._change(joined, versions=(*joined.versions, version), no_cache=no_cache)
            else:
                cause = SlotCause.BACKFILL if event.is_backfill else SlotCause.DATA
                self._add(time, now, cause=cause, versions=(version,), no_cache=event.no_cache)

    # What users ask for.

    def _rerun(self, event: events.RerunAsked, now: datetime) -> None:
        slots = [self.slots[number] for number in event.numbers]
        if not (ended := [slot for slot in slots if slot.status.ended and slot.count == 1]):
            if any(slot.count > 1 for slot in slots):
                raise ConflictError("those times were skipped as one range; run them with backfill")
            raise ConflictError("none of those slots has ended, so there is nothing to rerun")
        for slot in ended:
            how = {"only_failed": event.only_failed, "same_code": event.same_code} if slot.run_id else {}
            self._reopen(slot, SlotCause.RERUN, now, refresh=event.refresh, no_cache=event.no_cache, **how)

    def _backfill(self, times: Iterable[datetime], now: datetime, no_cache: bool) -> None:
        times = sorted(times)
        for skipped in [slot for slot in self.slots.values() if slot.count > 1]:
            # The tally stays as it is, and nobody is told of these times a second time.
            pieces = {piece.number: piece for piece in split_range(self.schedule, skipped, times)}
            self.slots |= pieces
            self.changed |= pieces
        single = (slot for _, slot in sorted(self.slots.items()) if slot.count == 1 and not slot.triggered)
        by_time = {slot.nominal_time: slot for slot in single}
        for time in times:
            if time not in by_time:
                by_time[time] = self._add(time, now, cause=SlotCause.BACKFILL, no_cache=no_cache)
            elif by_time[time].status.ended:
                self._reopen(by_time[time], SlotCause.BACKFILL, now, refresh=True, no_cache=no_cache)

    def _reopen(self, slot: Slot, cause: SlotCause, now: datetime, *, refresh: bool, **how: Any) -> None:
        self._put(
            Slot(
                slot.number,
                slot.nominal_time,
                cause=cause,
                triggered=slot.triggered,
                created_at=now if refresh else slot.created_at,
                inputs={} if refresh else slot.inputs,
                run_id=slot.run_id,
                versions=slot.versions,
                writes=slot.writes,
                **how,
            )
        )

    def _kill(self, slots: list[Slot], now: datetime) -> None:
        for slot in slots:
            if slot.status is SlotStatus.RUNNING and slot.run_id:
                # It keeps its place until the run has really ended.
                self._instructions.append(events.KillRun(slot.run_id))
            elif not slot.status.ended:
                if run_id := slot.live_run:
                    self._instructions.append(events.KillRun(run_id))
                self._end(slot, SlotStatus.KILLED, now)

    def _ignore(self, slots: list[Slot]) -> None:
        for slot in slots:
            if not slot.status.went_wrong:
                raise ConflictError(
                    f"slot {slot.number} is {slot.status}; only one that went wrong can be ignored"
                )
        for slot in slots:
            self._change(slot, status=SlotStatus.IGNORED)

    def _suspend(self, suspended: bool) -> None:
        if self.progress.status.ended:
            verb = "suspended" if suspended else "resumed"
            raise ConflictError(f"it has ended as {self.progress.status}, and cannot be {verb}")
        if not suspended:
            self.progress = replace(self.progress, held=False, on_resume=None)
        if suspended != self.progress.suspended:
            self.progress = replace(self.progress, suspended=suspended)
            order = events.SuspendRun if suspended else events.ResumeRun
            self._instructions += [order(s.run_id) for s in self._in_order(SlotStatus.RUNNING) if s.run_id]

    def _update(self, schedule: Schedule, now: datetime, *, revived: bool) -> None:
        """Changes the schedule, without making a time's slot twice or dropping one that is due."""
        if not revived:
            self._refuse_if_killed("changed")
        old, cursor = self.schedule, self.progress.cursor
        new = schedule.starting(min(old.start or now, now))
        if not self.progress.numbers and new.start != old.start:
            cursor = new.start
        elif (new.timetable, new.zone, new.start) != (old.timetable, old.zone, old.start):
            cursor = self._cursor_under(new, now)
        if revived and cursor and not schedule.start:
            cursor = max(cursor, now)
        pause = None if new.on_data else self.progress.pause_at
        self.schedule, self.progress = (
            new,
            replace(self.progress, cursor=cursor, killed=False, pause_at=pause),
        )
        for slot in self._in_order(SlotStatus.WAITING, SlotStatus.READY):
            if slot.cause is SlotCause.CLOCK and new.end and slot.nominal_time >= new.end:
                self._end(slot, SlotStatus.SKIPPED, now)
            elif slot.since and (new.inputs, new.logic, new.on_data) != (old.inputs, old.logic, old.on_data):
                status = first_status(self.schedule, slot)
                self._change(slot, status=status, inputs={}, missing=(), error=None, gathered=False)

    def _take_over(self, event: events.TakenOver, now: datetime) -> None:
        if event.start:
            self._begin_at(event.start)
        if event.suspends and not self._status(now).ended:
            self.progress = replace(self.progress, status=self._status(now))
            self._suspend(True)
        pause = event.pause_at or self.progress.pause_at
        self.progress = replace(self.progress, on_resume=event.on_resume, pause_at=pause)
        # What happened elsewhere has had its alerts and notifications there.
        earlier = len(self._instructions)
        self._adopt(event.outcomes, now)
        del self._instructions[earlier:]

    def _begin_at(self, start: datetime) -> None:
        if not self.progress.tally:
            self.progress = replace(self.progress, cursor=self.schedule.start, numbers=0)
        if (first := self._owed_time()) and first < start:
            left_out = self.schedule.times.count(first, min(start, self.schedule.end or start))
            self.progress = replace(self.progress, cursor=start, numbers=self.progress.numbers + left_out)

    def _adopt(self, outcomes: Mapping[datetime, SlotStatus], now: datetime) -> None:
        ended: dict[str, Any] = {"ended_at": now, "elsewhere": True}
        for slot in list(self.slots.values()):
            if (
                slot.nominal_time in outcomes
                and slot.is_untouched
                and (slot.elsewhere or not slot.status.ended)
            ):
                self._change(slot, status=outcomes[slot.nominal_time], missing=(), **ended)
        for time in sorted(outcomes):
            while (owed := self._owed_time()) and owed <= time:
                last = owed
                if owed == time:
                    self._add(time, now, status=outcomes[time], **ended)
                elif self.schedule.order.skips:
                    last = self.schedule.times.last_until(time - TICK) or owed
                    count = self.schedule.times.count(owed, last + TICK)
                    span = {"count": count, "last_time": last if count > 1 else None, "ended_at": now}
                    number = self._add(owed, now, status=SlotStatus.SKIPPED, **span).number
                    self.progress = replace(self.progress, numbers=number + count - 1)
                else:  # Not as a backfill, which would let later times overtake it.
                    self._add(owed, now, cause=SlotCause.RERUN)
                self.progress = replace(self.progress, cursor=last + TICK)

    def _cursor_under(self, new: Schedule, now: datetime) -> datetime | None:
        """The cursor for a new timetable, which owes no slots for the time that the old one served."""
        if isinstance(new.timetable, Delayed):
            # A second on, so that its first time is not that of the slot before.
            return None if self._open_by_clock() else now + timedelta(seconds=1)
        cursor, kept_until = self.progress.cursor, min(now + TICK, self._owed_time() or now + TICK)
        if cursor is None or cursor == self.schedule.start or isinstance(self.schedule.timetable, Delayed):
            return kept_until
        return max(cursor, kept_until)

    def _refuse_if_killed(self, verb: str) -> None:
        if self.progress.killed:
            raise ConflictError(f"it was killed, and cannot be {verb}; submit or deploy it again")

    # Slots.

    def _status(self, now: datetime) -> RunStatus:
        progress = self.progress
        if progress.killed:
            # As for a workflow, the status follows when all of its work has stopped.
            return RunStatus.RUNNING if progress.open_slots else RunStatus.KILLED
        endless = (self.schedule.timetable == Listed() or self.schedule.on_data) and not self.schedule.end
        if not (endless or progress.open_slots or self._owed_time()):
            return final_status(progress)
        if progress.suspended:
            return RunStatus.SUSPENDED
        if progress.pause_at and progress.pause_at <= now:
            return RunStatus.PAUSED
        return RunStatus.RUNNING if progress.numbers else RunStatus.PREP

    def _slot(self, number: int, *statuses: SlotStatus) -> Slot | None:
        slot = self.slots.get(number)
        return slot if slot and slot.status in statuses else None

    def _in_order(self, *statuses: SlotStatus) -> list[Slot]:
        return sorted(
            (slot for slot in self.slots.values() if slot.status in statuses),
            key=lambda slot: (slot.nominal_time, slot.number),
            reverse=self.schedule.order is Order.LIFO,
        )

    def _open_by_clock(self) -> list[Slot]:
        return [
            slot for slot in self.slots.values() if slot.cause is SlotCause.CLOCK and not slot.status.ended
        ]

    def _unstarted_by_clock(self) -> list[Slot]:
        return [slot for slot in self._open_by_clock() if slot.status is not SlotStatus.RUNNING]

    def _end(self, slot: Slot, status: SlotStatus, at: datetime, error: str | None = None) -> None:
        self._change(slot, status=status, ended_at=at, error=error)
        timetable = self.schedule.timetable
        if isinstance(timetable, Delayed) and self.progress.cursor is None and not self._open_by_clock():
            self.progress = replace(self.progress, cursor=at + timedelta(seconds=timetable.seconds))

    def _add(self, time: datetime, now: datetime, **fields: Any) -> Slot:
        self.progress = replace(self.progress, numbers=self.progress.numbers + 1)
        return self._put(Slot(self.progress.numbers, time, created_at=now, **fields))

    def _change(self, slot: Slot, **fields: Any) -> Slot:
        return self._put(replace(slot, **fields))

    def _put(self, slot: Slot) -> Slot:
        tally = Counter(self.progress.tally)
        if old := self.slots.get(slot.number):
            tally[old.status] -= old.count
        tally[slot.status] += slot.count
        self.progress = replace(self.progress, tally=dict(+tally))
        self.slots[slot.number] = self.changed[slot.number] = slot
        if not old or old.status is not slot.status:
            self._instructions.append(events.ReportStatus(slot))
        return slot
