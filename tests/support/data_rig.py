"""The schedule rig, with apps that make and read datasets. The test plays the runs, flags and all."""

import os
import time
from dataclasses import replace

import rayflow as rf
from rayflow.authoring.datasets import with_outputs
from rayflow.authoring.schedules import build_schedule
from rayflow.files.filesystem import Files
from rayflow.model.run import Source
from rayflow.queries import dataset_views, schedule_views
from rayflow.schedules import backfills, lifecycle, operations
from rayflow.schedules.spec import ScheduleSpec
from rayflow.store import run_writes, runs, schedules
from rayflow.submission.app_runs import for_slot
from tests.support.coordinators import T, coordinator_xml, dataset_xml, event_xml
from tests.support.schedule_rig import Rig, empty_spec

_DAILY = {"frequency": "${coord:days(1)}", "start": "2021-01-09T03:00Z", "end": "2021-02-01T00:00Z"}


def daily_coordinator(reads=None, writes=None, offset=0, **attributes):
    """Its datasets are the rig's own, under another name and with instances at another time of day."""
    names = dict.fromkeys(filter(None, (reads, writes)))
    defined = "".join(
        dataset_xml(
            name,
            f"hdfs://nn/{name}/${{YEAR}}/${{MONTH}}/${{DAY}}",
            frequency="1440",
            initial="2020-01-01T03:00Z",
        )
        for name in names
    )
    read = event_xml("in", reads, f"${{coord:current({offset})}}")
    written = event_xml("out", writes, "${coord:current(0)}", tag="data-out")
    body = f"<datasets>{defined}</datasets>" + f"<input-events>{read}</input-events>" * bool(reads)
    return coordinator_xml(
        body + f"<output-events>{written}</output-events>" * bool(writes), **_DAILY | attributes
    )


def as_traced(spec, definition):
    """What tracing the app's workflow would add."""
    outputs = tuple(each for output in definition.schedule.outputs for each in output.at(spec.nominal_time))
    return replace(spec, workflow=replace(spec.workflow, outputs=outputs))


def _prepare(resolver, start):
    return (
        for_slot(resolver, start)
        if start.definition.app_path
        else as_traced(start.template, start.definition)
    )


class DataRig(Rig):
    """It is 10 January 2021. Days of that month are given by their numbers."""

    def new_loop(self, **options):
        return super().new_loop(prepare=_prepare, **options)

    def dataset(self, name, path="${YEAR}/${MONTH}/${DAY}", **options):
        return rf.Dataset(f"{self.lake}/{name}/{path}", name=name, **options)

    def spec_of_app(self, name, timing=None, produces=(), wait_for=(), **fields):
        schedule = with_outputs(build_schedule(timing, wait_for), produces)
        template = replace(empty_spec(name), source=Source(name, app=name), **fields)
        return ScheduleSpec.of_run(template, schedule, traced=True)

    def app(self, name, timing=None, produces=(), wait_for=(), **fields):
        return self.ask(lifecycle.deploy, name, self.spec_of_app(name, timing, produces, wait_for, **fields))

    def trigger(self, schedule_id, day, hour=0):
        row = self.read(schedules.get, schedule_id)
        spec = replace(
            self.read(runs.spec_of, schedule_id), nominal_time=T(f"2021-01-{day:02}T{hour:02}:00Z")
        )
        return self.ask(operations.trigger, schedule_id, as_traced(spec, row.definition))

    def backfill(self, schedule_id, first, last, which="all", **options):
        span = (f"2021-01-{first:02}", f"2021-01-{last:02}")
        times = self.ask(backfills.backfill, schedule_id, *span, which, **options)
        preview = options.get("preview", False)
        return schedule_views.backfill(self.store, schedule_id, times, preview=preview, now=self.now)

    def rerun_run(self, row):
        """By the run's own id."""
        spec = self.spec(row)
        with (
            self.store.database.write() as connection,
            operations.rerunning(connection, row, user="ada", now=self.now),
        ):
            run_writes.reopen(connection, row, spec, owner=None, root_id=row.id)
        self.settle()

    def write_flags(self, row):
        spec = self.spec(row)
        for each in spec.workflow.outputs:
            Files(spec.mounts).write_bytes(each.flag, b"")

    def move(self, run_id, status, error=None):
        if status == "SUCCEEDED":
            self.write_flags(self.read(runs.get, run_id))
        super().move(run_id, status, error)

    def end(self, name, status="SUCCEEDED"):
        """Ends the one run of that app that is going."""
        [row] = [row for row in self.going() if row.name == name]
        self.move(row.id, status)
        self.settle()
        return row

    def flag(self, name, day, *, age=0.0, file="_SUCCESS"):
        """Another program writes it, `age` seconds ago."""
        self.put(path := f"{name}/2021/01/{day:02}/{file}")
        os.utime(self.lake / path, (time.time() - age,) * 2)
        return self.lake / path

    def look(self):
        """Lets enough time pass for every flag to be looked at."""
        self.wait("1h")

    def ready(self, *paths):
        self.write(operations.path_ready, list(map(str, paths)))
        self.settle()

    def days(self, rows=None):
        """The runs, as `name day`."""
        rows = self.runs() if rows is None else rows
        return [f"{row.name} {self.spec(row).nominal_time.day}" for row in rows]

    def rest(self):
        """Lets every run succeed until none is left, and returns them as `days` does."""
        return self.days([row for together in self.finish_all() for row in together])

    def datasets(self, **options):
        views = dataset_views.listing(self.store, self.settings.site, now=self.now, **options)
        return {view["name"]: view for view in views}
