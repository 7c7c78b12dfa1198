"""The coordinator's machine in a world that loses, repeats and reorders events, and crashes at any commit."""

from collections import Counter
from dataclasses import replace
from datetime import timedelta
from itertools import count, takewhile

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from rayflow.engine import coordinator_events as events
from rayflow.engine.coordinator import CoordinatorMachine
from rayflow.engine.coordinator_rules import BackfillKind, backfill_times, choose_backfill
from rayflow.model.clock import TICK, Period, Unit
from rayflow.model.cron import Dialect
from rayflow.model.dataset import Dataset, InstanceVersion, Selection
from rayflow.model.errors import ConflictError
from rayflow.model.schedule import Crontab, Delayed, OnData, Order, Periodic, Schedule
from rayflow.model.slot import CoordinatorProgress, SlotCause, SlotStatus
from rayflow.model.status import RunStatus
from tests.support.coordinators import T

START, END = T("2021-01-10T00:00Z"), T("2021-01-10T00:40Z")
MINUTE = Period(60, Unit.SECOND)
INPUT = Selection("in", Dataset("d", "/d/${MINUTE}", MINUTE, START), ("${coord:current(0)}",))
TIMETABLES = [Periodic(MINUTE), Crontab("*/3 * * * *", Dialect.UNIX, "UTC"), Delayed(90)]
ON_DATA = OnData((INPUT.dataset, replace(INPUT.dataset, name="e", uri="/e/${MINUTE}")))
picks = st.integers(0, 1000)
ends = st.sampled_from([RunStatus.SUCCEEDED, RunStatus.FAILED, RunStatus.KILLED])


class World(RuleBasedStateMachine):
    @initialize(
        timetable=st.sampled_from(TIMETABLES),
        order=st.sampled_from(Order),
        concurrency=st.integers(1, 3),
        throttle=st.integers(1, 4),
        timeout=st.sampled_from([None, 300]),
        inputs=st.sampled_from([(), (INPUT,)]),
    )
    def deploy(self, timetable, **options):
        self.begin(Schedule(timetable, start=START, end=END, **options))

    def begin(self, schedule):
        self.schedule = schedule
        self.progress, self.slots, self.now = CoordinatorProgress(START), {}, START
        self.ids = (f"run-{n}" for n in count())
        self.running, self.held = {}, {}
        self.starts, self.asked = Counter(), Counter()
        self.had_data, self.in_flight = set(), []
        self.undelivered = {}  # By slot, the ends of runs that still count as running.
        self.owed_from, self.owed_before = START, []
        self.commit(events.TimePassed())

    def machine(self):
        """From what was committed and nothing else: every step follows a crash."""
        return CoordinatorMachine(self.schedule, self.progress, self.slots.values())

    def commit(self, event):
        machine = self.machine()
        try:
            instructions = machine.handle(event, self.now)
        except ConflictError:
            assert (machine.progress, machine.changed) == (self.progress, {})
            return False
        instructions = [*instructions, *machine.handle(events.TimePassed(), self.now)]
        wake_at = machine.wake_at(self.now)
        assert wake_at is None or wake_at > self.now, "it would spin"
        before = self.slots
        self.schedule, self.progress, self.slots = (
            machine.schedule,
            machine.progress,
            before | machine.changed,
        )
        assert self.slots == machine.slots, "a change that is not saved"
        for number, old in before.items():
            if old.status.ended and not self.slots[number].status.ended:
                assert isinstance(event, events.RerunAsked | events.BackfillAsked)
                self.asked[number] += 1
        for instruction in instructions:
            if isinstance(instruction, events.StartRun):
                self.started(instruction.slot)
            elif isinstance(instruction, events.KillRun):
                assert instruction.run_id in self.running or self.held.pop(instruction.run_id)
        return True

    def started(self, slot):
        assert not self.progress.suspended
        assert len(self.running) < self.schedule.concurrency
        assert slot.nominal_time <= self.now
        assert slot.triggered or not self.schedule.inputs or slot.number in self.had_data
        assert not self.progress.killed or slot.cause in (SlotCause.RERUN, SlotCause.BACKFILL)
        self.starts[slot.number] += 1
        assert self.starts[slot.number] <= 1 + self.asked[slot.number]
        self.held.pop(slot.run_id, None)
        self.running[slot.run_id] = slot.number

    @rule(seconds=st.sampled_from([1, 30, 60, 61, 400]))
    def time_passes(self, seconds):
        wake_at, before = self.machine().wake_at(self.now), (self.progress, self.slots)
        self.now += timedelta(seconds=seconds)
        self.commit(events.TimePassed())
        if wake_at is None or wake_at > self.now:
            assert (self.progress, self.slots) == before, "it had work to do, and would have slept through it"

    @rule(found=st.booleans())
    def look_for_data(self, found):
        for slot in self.machine().waiting:
            self.had_data |= {slot.number} if found else set()
            found_it, lacked = events.InputsFound(slot.number, {}), events.InputsMissing(slot.number, ("/d",))
            self.in_flight.append(found_it if found else lacked)

    @rule()
    def prepare(self):
        for slot in self.machine().startable:
            self.in_flight.append(events.RunPrepared(slot.number, None))

    @precondition(lambda self: self.in_flight)
    @rule(which=st.lists(picks, min_size=1, max_size=4), repeat=st.booleans())
    def deliver(self, which, repeat):
        for pick in which[: len(self.in_flight)]:
            index = pick % len(self.in_flight)
            event = self.in_flight[index] if repeat else self.in_flight.pop(index)
            if isinstance(event, events.RunPrepared):
                event = replace(event, run_id=self.slots[event.number].live_run or next(self.ids))
            if isinstance(event, events.RunEnded):
                self.hear_of_an_end(event)
            else:
                self.commit(event)

    def hear_of_an_end(self, event):
        slot = self.slots[event.number]
        if self.undelivered.get(event.number) == event:
            del self.undelivered[event.number], self.running[slot.run_id]
            self.commit(event)
            assert self.slots[event.number].status == SlotStatus(event.status)
        # A live run's state is read in the transaction that tells its end, so a former run's cannot hit it.
        elif not slot.live_run:
            self.commit(event)
            assert self.slots[event.number] == slot, "a repeated end changed its slot"

    @rule()
    def lose_what_is_in_flight(self):
        self.in_flight.clear()

    @precondition(lambda self: self.running)
    @rule(pick=picks, status=ends)
    def a_run_ends(self, pick, status):
        """For one that has ended already, its end is found again."""
        number = list(self.running.values())[pick % len(self.running)]
        self.in_flight.append(self.undelivered.setdefault(number, events.RunEnded(number, status, self.now)))

    @precondition(lambda self: self.running)
    @rule(pick=picks, status=ends, repeat=st.booleans())
    def a_run_ends_and_is_heard_of_at_once(self, pick, status, repeat):
        """Without this, few examples would get as far as a rerun."""
        self.a_run_ends(pick, status)
        self.deliver([-1], repeat)

    @rule()
    def trigger(self):
        if self.commit(events.TriggerReceived(self.now, run_id := next(self.ids))):
            self.held[run_id] = True

    @precondition(lambda self: self.slots)
    @rule(pick=picks, kind=st.sampled_from([events.RerunAsked, events.SlotsKilled, events.SlotsIgnored]))
    def ask_about_a_slot(self, pick, kind):
        self.commit(kind((list(self.slots)[pick % len(self.slots)],)))

    @precondition(lambda self: not isinstance(self.schedule.timetable, Delayed))
    @rule(first=st.integers(-5, 45), which=st.sampled_from(BackfillKind))
    def backfill(self, first, which):
        start = START + timedelta(minutes=first)
        times = backfill_times(self.schedule, self.progress, start, start + timedelta(minutes=5), self.now)
        self.commit(events.BackfillAsked(tuple(choose_backfill(times, self.slots.values(), which))))

    @rule(
        what=st.sampled_from(
            ["suspend", "resume", "resume", "pause", "unpause", "redeploy", "kill", "retime"]
        ),
        pick=picks,
    )
    def control(self, what, pick):
        if what in ("kill", "retime") and pick % 3:
            return
        event = {
            "suspend": events.ScheduleSuspended(),
            "resume": events.ScheduleResumed(),
            "pause": events.PauseSet(self.now + timedelta(seconds=pick % 200)),
            "unpause": events.PauseSet(None),
            "redeploy": events.Updated(
                replace(self.schedule, concurrency=1 + pick % 3), revived=bool(pick % 2)
            ),
            "retime": events.Updated(replace(self.schedule, timetable=TIMETABLES[pick // 3 % 3])),
            "kill": events.ScheduleKilled(),
        }[what]
        timetable, passed = self.schedule.timetable, self.times_passed()
        lacking = self.without_a_slot(self.times_owed())
        self.commit(event)
        if self.schedule.timetable != timetable:
            # The new timetable owes every time from now on, or from where the old one had fallen behind.
            self.owed_before, self.owed_from = passed, min([self.now + TICK, *lacking[:1]])

    def times_owed(self):
        is_delayed = isinstance(self.schedule.timetable, Delayed)
        return [] if is_delayed else list(self.schedule.nominal_times(self.owed_from))

    def times_passed(self):
        return [*self.owed_before, *takewhile(lambda time: time < self.progress.cursor, self.times_owed())]

    def without_a_slot(self, times):
        slots = [slot for slot in self.slots.values() if not slot.triggered]
        spans = [(slot.nominal_time, slot.last_time or slot.nominal_time) for slot in slots]
        return [time for time in times if not any(first <= time <= last for first, last in spans)]

    @invariant()
    def the_books_balance(self):
        tally = Counter()
        for slot in self.slots.values():
            tally[slot.status] += slot.count
        assert tally == self.progress.tally
        numbers = [n for slot in self.slots.values() for n in range(slot.number, slot.number + slot.count)]
        assert sorted(numbers) == list(range(1, self.progress.numbers + 1))
        going = {
            slot.run_id: slot.number for slot in self.slots.values() if slot.status is SlotStatus.RUNNING
        }
        assert going == self.running
        assert not (self.progress.status.ended and self.progress.open_slots)

    @invariant()
    def no_time_has_two_slots(self):
        times = [s.nominal_time for s in self.slots.values() if not s.triggered and s.count == 1]
        assert len(times) == len(set(times))

    @invariant()
    def every_time_before_the_cursor_is_accounted_for(self):
        assert not self.without_a_slot(self.times_passed())

    @invariant()
    def no_time_is_both_skipped_and_run(self):
        ranges = [slot for slot in self.slots.values() if slot.count > 1 and not self.owed_before]
        singles = [s.nominal_time for s in self.slots.values() if not s.triggered and s.count == 1]
        assert not any(each.nominal_time <= time <= each.last_time for each in ranges for time in singles)

    @invariant()
    def the_throttle_holds(self):
        waiting = Counter(slot.cause is SlotCause.CLOCK for slot in self.machine().waiting)
        assert waiting[True] <= self.schedule.throttle

    def is_at_rest(self):
        return self.progress.status.ended and not self.progress.open_slots

    def teardown(self):
        """Once nothing more goes wrong, it ends, with no slot left open."""
        if not hasattr(self, "slots"):
            return
        self.commit(events.ScheduleResumed())
        self.commit(events.PauseSet(None))
        for _ in range(300):
            if self.is_at_rest():
                assert self.progress.killed or not self.without_a_slot(self.times_owed())
                return
            self.lose_what_is_in_flight()
            self.look_for_data(found=True)
            self.prepare()
            self.deliver([0] * 20, repeat=False)
            while self.running:
                self.a_run_ends(0, RunStatus.SUCCEEDED)
                self.deliver([-1], repeat=False)
            self.time_passes(120)
        raise AssertionError(f"it is stuck: {self.progress}")


class WorldOfData(World):
    """The same, for a schedule that versions start."""

    @initialize(order=st.sampled_from([Order.FIFO, Order.LAST_ONLY]), inputs=st.sampled_from([(), (INPUT,)]))
    def deploy(self, **options):
        self.versions, self.numbers, self.gathered = Counter(), count(1), set()
        self.begin(Schedule(ON_DATA, start=START, concurrency=3, **options))

    @rule(dataset=st.sampled_from("de"), minute=st.integers(0, 2), is_backfill=st.booleans())
    def a_version_arrives(self, dataset, minute, is_backfill):
        """It leaves its queue in the same commit, so it comes exactly once."""
        version = InstanceVersion(dataset, str(minute), next(self.numbers))
        before = self.slots
        self.commit(events.VersionArrived(version, (START - timedelta(minutes=minute),), is_backfill))
        self.versions[version] += not self.progress.killed
        for number, slot in before.items():
            if version in self.slots[number].versions:
                assert slot.status in (SlotStatus.WAITING, SlotStatus.READY), "its run would not see it"

    @rule(found=st.booleans())
    def look_for_data(self, found):
        for slot in self.machine().gathering:
            self.gathered |= {slot.number} if found else set()
            lacked = events.InputsMissing(slot.number, ("/e",))
            self.commit(events.InstancesGathered(slot.number) if found else lacked)
        super().look_for_data(found)

    @rule(what=st.sampled_from(["suspend", "resume", "resume", "redeploy", "kill"]), pick=picks)
    def control(self, what, pick):
        super().control(what, pick)

    def started(self, slot):
        assert slot.triggered or slot.number in self.gathered
        going = {self.schedule.times.last_until(self.slots[n].nominal_time) for n in self.running.values()}
        assert self.schedule.times.last_until(slot.nominal_time) not in going, "two refreshes at once"
        super().started(slot)

    def no_time_has_two_slots(self):
        """Here each version may give it one."""

    @invariant()
    def each_version_has_exactly_one_slot(self):
        assert Counter(each for slot in self.slots.values() for each in slot.versions) == +self.versions

    def is_at_rest(self):
        return not self.progress.open_slots


TestWorld, TestWorldOfData = World.TestCase, WorldOfData.TestCase
TestWorld.settings = TestWorldOfData.settings = settings(
    derandomize=True, deadline=None, database=None, max_examples=100, stateful_step_count=60
)
