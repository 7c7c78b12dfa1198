"""How a deployment's schedule starts: from which time, whether suspended, and with which slots adopted."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from rayflow.engine import coordinator_events as events
from rayflow.model.errors import ConflictError, InputError
from rayflow.model.ids import kind_of
from rayflow.model.schedule import Schedule
from rayflow.model.slot import Past, SlotStatus
from rayflow.model.units import format_time
from rayflow.model.user_times import read_moment
from rayflow.queries.responses import PastView
from rayflow.schedules import take_over
from rayflow.schedules.operations import coordinators_of
from rayflow.schedules.spec import ScheduleSpec
from rayflow.store import schedules
from rayflow.store.schedules import ScheduleRow
from rayflow.store.store import Store
from rayflow.submission.requests import Deployment, FormerState

_TIMES_SHOWN = 100


@dataclass(slots=True)
class StartPlanner:
    store: Store
    app: str
    deployment: Deployment
    start: str | None
    """The `--start` of a coordinator or a bundle, given now or kept."""
    now: datetime = field(default_factory=lambda: datetime.now(UTC))
    past: list[PastView] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def plan(self, spec: ScheduleSpec | None) -> ScheduleSpec | None:
        """Returns the spec with a `take_over` for each coordinator, and fills `past` and `warnings`."""
        self._check_flags(spec)
        if spec is None:
            return None
        with self.store.database.read() as connection:
            known = schedules.of_app(connection, self.app)
            is_same = known and kind_of(known) is spec.kind
            rows = coordinators_of(connection, schedules.get(connection, known)) if known and is_same else []
        if spec.definition:
            return self._coordinator(spec, next(iter(rows), None))
        by_name = {row.name: row for row in rows}
        return replace(spec, members=tuple(self._coordinator(m, by_name.get(m.name)) for m in spec.members))

    def _check_flags(self, spec: ScheduleSpec | None) -> None:
        asked = self.deployment
        found = [each.definition for each in (spec.members or (spec,) if spec else ()) if each.definition]
        if asked.suspended and not spec:
            raise InputError("--suspended would have no effect: the app has no schedule")
        if (asked.past or asked.former) and not any(each.app_path for each in found):
            raise InputError("--adopt and --redo are for a coordinator or a bundle")
        if asked.former and (asked.past is not Past.ADOPT or not (spec and spec.definition)):
            raise InputError("a former scheduler's slots are adopted, and are those of one coordinator")
        if asked.past is Past.ADOPT and not (asked.former or any(each.schedule.outputs for each in found)):
            raise InputError(
                "--adopt cannot tell what is done: the app has no <output-events>. "
                "Give the first time to run with --start, or use `rayflow import-oozie`"
            )

    def _coordinator(self, spec: ScheduleSpec, row: ScheduleRow | None) -> ScheduleSpec:
        assert spec.definition
        asked, former, definition = self.deployment, self.deployment.former, spec.definition
        if not definition.app_path:
            return replace(spec, take_over=events.TakenOver(suspends=True) if asked.suspended else None)
        is_stopped = not row or row.retired or row.progress.killed
        if former:
            if row and not (is_stopped or row.progress.suspended):
                raise ConflictError(f"{self.app} runs here already; suspend it before you import it again")
            definition = replace(definition, schedule=self._as_changed(definition.schedule, former))
            spec = replace(spec, definition=definition)
        start = self._first_time(spec.name, definition.schedule, row)
        pending = row.progress.on_resume if row else None
        is_first = is_stopped or not (row and row.progress.tally)
        past = asked.past or pending or (Past.ASK if is_first else Past.REDO)
        outcomes = {}
        if past is not Past.REDO and (definition.schedule.outputs or former):
            reported = (
                {read_moment(time, "UTC"): status for time, status in former.slots.items()} if former else {}
            )
            found = take_over.survey(self.store, spec, row, past, self.now, start, reported)
            outcomes = dict(found.outcomes)
            is_new = start and "start" in asked.timing
            holes = tuple(time for time in found.holes if not (is_new and start and time < start))
            self._report(replace(found, holes=holes, unsure=tuple(sorted({*found.unsure} & {*holes}))))
        elif past is not Past.REDO and not start:
            self.warnings += self._unchecked(spec.name, definition.schedule)
        elif asked.past and row and row.progress.tally and not (is_stopped or pending):
            self.warnings.append(
                f"--redo leaves {spec.name}'s slots as they are; rerun or backfill runs them"
            )
        if row and start and "start" in asked.timing:
            outcomes = dict.fromkeys(self._queued_before(row, start), SlotStatus.SKIPPED) | outcomes
        waits = asked.suspended or bool(row and row.progress.suspended and (pending or asked.past))
        # The former scheduler may go on until this one is resumed.
        on_resume = (asked.past or pending or Past.ASK) if waits and definition.schedule.outputs else None
        pause = read_moment(former.pause_at, "UTC") if former and former.pause_at else None
        on_resume = None if on_resume is Past.REDO else on_resume
        event = events.TakenOver(
            outcomes, start or definition.schedule.start, asked.suspended, on_resume, pause
        )
        return replace(spec, take_over=event)

    def _first_time(self, name: str, schedule: Schedule, row: ScheduleRow | None) -> datetime | None:
        if self.start is None:
            return None
        start = read_moment(self.start, schedule.clock)
        if "start" not in self.deployment.timing:
            return start
        if not schedule.next_time(start):
            self.warnings.append(f"{name} has no time from {format_time(start)} on, so it makes no slots")
        if row and row.progress.tally and (cursor := row.progress.cursor):
            if start > max(cursor, self.now):  # Slot numbers could not be given back after a mistake.
                raise ConflictError(f"{name} has slots already, so its start cannot move into the future")
            if start < cursor and not self.deployment.former:
                self.warnings.append(
                    f"{name} has passed {format_time(start)}; backfill runs times that it left out"
                )
        return start

    def _queued_before(self, row: ScheduleRow, start: datetime) -> list[datetime]:
        with self.store.database.read() as connection:
            queued = schedules.find_slots(connection, row.id, statuses=[SlotStatus.WAITING, SlotStatus.READY])
        return [slot.nominal_time for slot in queued if slot.is_untouched and slot.nominal_time < start]

    def _as_changed(self, schedule: Schedule, former: FormerState) -> Schedule:
        changed = replace(schedule, end=read_moment(former.end, "UTC")) if former.end else schedule
        if former.concurrency is not None:
            changed = replace(changed, concurrency=None if former.concurrency < 0 else former.concurrency)
        if former.pause_at:
            self.warnings.append(
                f"it pauses at {former.pause_at}, until `rayflow change {self.app} --unpause`"
            )
        if changed != schedule:
            self.warnings.append(
                "its end or concurrency was changed while it ran. The change holds until the next "
                "deployment, so put it in the XML or the properties"
            )
        return changed

    def _unchecked(self, name: str, schedule: Schedule) -> Iterator[str]:
        first = next(schedule.nominal_times(), None)
        if first and first <= self.now and not schedule.order.skips:
            yield (
                f"{name} runs every time from {format_time(first)} on, and has no <output-events> that "
                "could show which are done; --start leaves earlier times out"
            )

    def _report(self, found: take_over.Survey) -> None:
        if found.unsure:
            self.warnings.append(
                f"{len(found.unsure):,} holes of {found.name}, from {format_time(found.unsure[0])}, have "
                "outputs that are incomplete, lack their done flag or are shared with other slots. "
                "They run again"
            )
        if found.outcomes or found.holes:
            first = [format_time(time) for time in found.holes[:_TIMES_SHOWN]]
            self.past.append(
                {"name": found.name, "adopted": found.counts, "holes": len(found.holes), "first_holes": first}
            )
