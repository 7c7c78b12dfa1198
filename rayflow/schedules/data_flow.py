"""How data passes between schedules: what each reads and writes, and what a run's data starts in turn."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property, partial
from graphlib import TopologicalSorter

import sqlalchemy as sa

from rayflow.files.errors import FilesError
from rayflow.files.filesystem import Files
from rayflow.hive.partitions import is_partition
from rayflow.model.dataset import URI_VARIABLES, Dataset, Instance, Selection
from rayflow.model.errors import InputError
from rayflow.model.schedule import Coordinator
from rayflow.model.slot import Slot
from rayflow.oozie import el
from rayflow.oozie.coordinator.functions import anywhere
from rayflow.oozie.coordinator.instances import InstanceResolver
from rayflow.schedules.spec import files_for
from rayflow.store import datasets, runs, schedules

_SAMPLE = dict(zip(URI_VARIABLES, ("2001", "02", "03", "04", "05"), strict=True))


@dataclass(frozen=True)
class Flow:
    """The datasets of one coordinator, in the form in which all apps can compare them."""

    definition: Coordinator
    files: Files

    @classmethod
    def of(cls, connection: sa.Connection, schedule_id: str) -> "Flow":
        definition = schedules.get(connection, schedule_id).definition
        assert definition, "a bundle has no datasets of its own"
        return cls(definition, files_for(definition, runs.spec_of(connection, schedule_id)))

    @cached_property
    def triggers(self) -> dict[str, Dataset]:
        """By key, the datasets whose versions start it."""
        on_data = self.definition.schedule.on_data
        return {self.key_of(each): each for each in (on_data.datasets if on_data else ())}

    @cached_property
    def inputs(self) -> list[tuple[str, Selection]]:
        return list(self._keyed(self.definition.schedule.inputs))

    @cached_property
    def outputs(self) -> list[tuple[str, Selection]]:
        return list(self._keyed(self.definition.schedule.outputs))

    def key_of(self, dataset: Dataset) -> str:
        return datasets.key_of(dataset, self.files)

    def instances(self, selection: Selection, time: datetime) -> list[Instance]:
        """Those that one of its inputs or outputs names at a nominal time, and not by what exists."""
        with suppress(InputError, OverflowError):  # Such a slot fails before it has a run.
            if not self.definition.app_path:
                return selection.at(time)
            chosen = InstanceResolver(self.definition, selection, Slot(0, time, created_at=time)).select()
            return [Instance(selection.dataset, each) for each in chosen if isinstance(each, datetime)]
        return []

    def written_at(self, time: datetime) -> Iterator[tuple[str, Instance]]:
        return ((key, each) for key, output in self.outputs for each in self.instances(output, time))

    def being_written(self, connection: sa.Connection) -> dict[str, datasets.Writer]:
        """By URI, the instances of what it `produces` that a run of any app is writing now."""
        schedule, found = self.definition.schedule, {}
        for dataset in {each.dataset for each in schedule.outputs if schedule.produces}:
            for label, writer in datasets.writers(connection, self.key_of(dataset)).items():
                if instance := dataset.labelled(label, writer.time):
                    found[instance.uri] = writer
        return found

    def times_for(self, key: str, label: str, near: datetime) -> list[datetime]:
        """The nominal times that read that instance."""
        on_data = self.definition.schedule.on_data
        with suppress(OverflowError):
            if on_data and key in self.triggers and (instance := self.triggers[key].labelled(label, near)):
                return on_data.times_reading(instance)
        return []

    def times_started(
        self, connection: sa.Connection, now: datetime, key: str, label: str, near: datetime
    ) -> list[datetime]:
        """Those that its version starts. A month's leaves the days to come to their own data."""
        times, on_data = self.times_for(key, label, near), self.definition.schedule.on_data
        if not (times and on_data) or self.triggers[key].period == (finest := on_data.finest).period:
            return times
        ahead = {time: Instance(finest, time).label for time in times if time > now}
        rows = datasets.instances_of(connection, self.key_of(finest), ahead.values())
        done = {row.label for row in rows.values() if row.is_done}
        return [time for time in times if time not in ahead or ahead[time] in done]

    def link(self, connection: sa.Connection, schedule_id: str, *, anew: bool) -> None:
        """Has versions of its datasets sent to the schedule. With `anew`, only those from now on count."""
        triggers = {} if self.definition.schedule.end else self.triggers
        outputs = [key for key, _ in self.outputs] if triggers else []
        datasets.link(connection, schedule_id, list(triggers), outputs, anew=anew)

    def _keyed(self, selections: Iterable[Selection]) -> Iterator[tuple[str, Selection]]:
        for each in selections:
            with suppress(InputError, FilesError):  # Its instances cannot be told by their paths.
                dataset = replace(each.dataset, uri=self._plain(each.dataset.uri))
                yield self.key_of(dataset), replace(each, dataset=dataset)

    def _plain(self, template: str) -> str:
        """With its name node, and with all but the variables of time evaluated."""
        properties = self.definition.properties
        functions = anywhere(properties, self.definition.schedule.processing_zone)
        kept = {name: f"${{{name}}}" for name in URI_VARIABLES}
        uri = el.render(template, {**properties, **kept}, functions)
        if el.render(uri, _SAMPLE) != el.render(template, {**properties, **_SAMPLE}, functions):
            raise InputError("it computes with the time")
        return uri if is_partition(uri) else self.files.resolve(uri)


class FlowWalk:
    """Follows versions from schedule to schedule, as the store is in one transaction."""

    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection
        self._flows: dict[str, Flow] = {}
        self._coming: dict[str, dict[str, tuple[datetime, str]]] = {}

    def downstream(
        self, schedule_id: str, times: Iterable[datetime], now: datetime
    ) -> dict[str, list[datetime]]:
        """The times that runs at these times start in other schedules, by id and in order of flow."""
        sources: dict[str, set[str]] = defaultdict(set)
        pending = [schedule_id]
        while pending:
            for key, _ in self._flow(source := pending.pop()).outputs:
                for reader in datasets.readers(self._connection, key):
                    pending += [reader] if reader not in sources else []
                    sources[reader].add(source)
        started: dict[str, set[datetime]] = defaultdict(set, {schedule_id: set(times)})
        order = list(TopologicalSorter(sources).static_order())
        for source in order:
            written = {each for time in started[source] for each in self._flow(source).written_at(time)}
            for reader in (each for each in sources if source in sources[each]):
                times_started = partial(self._flow(reader).times_started, self._connection, now)
                for key, instance in written:
                    started[reader].update(times_started(key, instance.label, instance.time))
        return {each: sorted(started[each]) for each in order if each != schedule_id and started[each]}

    def coming(self, key: str) -> dict[str, tuple[datetime, str]]:
        """The instances that are about to get a new version: by label, each one's time and who makes it.

        A run may be writing it, or be due to because of something that is under way further upstream.
        """
        if key not in self._coming:
            writers = datasets.writers(self._connection, key).items()
            self._coming[key] = found = {label: (each.time, each.name) for label, each in writers}
            for maker in datasets.makers(self._connection, key):
                flow = self._flow(maker)
                for time in self._due_times(maker):
                    own = (instance for written, instance in flow.written_at(time) if written == key)
                    found |= {each.label: (each.time, flow.definition.name) for each in own}
        return self._coming[key]

    def _due_times(self, schedule_id: str) -> set[datetime]:
        # Upstream first: a version that is committed meanwhile is then found among the arrivals.
        flow = self._flow(schedule_id)
        ahead = [(key, label, at) for key in flow.triggers for label, (at, _) in self.coming(key).items()]
        arrivals = datasets.arrivals_for(self._connection, schedule_id)
        ahead += [(each.version.dataset, each.version.label, each.time) for each in arrivals]
        stored = (
            datetime.fromtimestamp(at, UTC) for at in schedules.open_times(self._connection, schedule_id)
        )
        return {*stored, *(time for each in ahead for time in flow.times_for(*each))}

    def _flow(self, schedule_id: str) -> Flow:
        if schedule_id not in self._flows:
            self._flows[schedule_id] = Flow.of(self._connection, schedule_id)
        return self._flows[schedule_id]
