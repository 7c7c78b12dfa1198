"""A real store and schedule loop on a clock that the test moves. The test plays the runner."""

from dataclasses import replace
from datetime import timedelta

from rayflow.authoring.schedules import build_schedule
from rayflow.model.graph import End, WorkflowGraph
from rayflow.model.run import Code, RunSpec
from rayflow.model.slot import SlotRerun
from rayflow.model.status import RunStatus
from rayflow.model.units import format_time, parse_duration
from rayflow.queries import schedule_views
from rayflow.scheduler.schedule_loop import ScheduleLoop
from rayflow.schedules import lifecycle, slot_operations
from rayflow.schedules.spec import ScheduleSpec
from rayflow.settings import Settings
from rayflow.store import run_writes, runs
from rayflow.store.store import Store
from rayflow.store.tables import runs as runs_table
from tests.support.coordinators import T
from tests.support.submitting import resolved, resolver_of

WORKFLOW = """<workflow-app xmlns="uri:oozie:workflow:1.0" xmlns:sla="uri:oozie:sla:0.2" name="w">
<start to="a"/><action name="a"><fs/><ok to="end"/><error to="end"/>{action}</action><end name="end"/>{after}
</workflow-app>"""


def workflow_xml(action="", after=""):
    return WORKFLOW.format(action=action, after=after)


def empty_spec(name="job", time="2021-01-01", **params):
    time = T(time)
    return RunSpec(
        WorkflowGraph(name, "end", {"end": End("end")}), params, Code("none", "file:///app"), time, time
    )


class Rig:
    def __init__(self, folder, database_url=None, now="2021-01-10T00:00Z", **settings):
        self.folder, self.lake = folder, folder / "lake"
        self.lake.mkdir()
        self.settings = Settings(home=folder / "home", database_url=database_url, **settings)
        self.store = Store.of(self.settings)
        self.resolver = resolver_of(self.store, self.settings)
        self.mounts = {"hdfs://": f"file://{self.lake}"}
        self.now = T(now)
        self.loop = self.new_loop()

    def new_loop(self, **options):
        return ScheduleLoop(self.resolver, clock=lambda: self.now.timestamp(), **options)

    def restart(self, **options):
        """A schedule loop's stop saves nothing, so but for the lease this is a crash."""
        self.loop.stop()
        self.loop = self.new_loop(**options)
        self.settle()

    def close(self):
        self.loop.stop()
        self.store.database.close()

    def settle(self):
        assert self.loop.settle(30), "the schedule loop does not come to rest"

    def wait(self, duration):
        self.go_to(self.now + timedelta(seconds=parse_duration(duration)))

    def go_to(self, time):
        self.now = T(time)
        self.settle()

    def write(self, function, *arguments, **options):
        with self.store.database.write() as connection:
            return function(connection, *arguments, **options)

    def read(self, function, *arguments, **options):
        with self.store.database.read() as connection:
            return function(connection, *arguments, **options)

    def ask(self, function, *arguments, **options):
        """A user's request, now, and what follows from it."""
        answer = self.write(function, *arguments, user="ada", now=self.now, **options)
        self.settle()
        return answer

    def rerun(self, schedule_id, code=None, **options):
        answer = slot_operations.rerun(
            self.store, schedule_id, SlotRerun(**options), user="ada", now=self.now, code=code
        )
        self.settle()
        return answer

    def deploy(self, timing, wait_for=(), app="job", spec=None, **options):
        schedule_spec = ScheduleSpec.of_run(
            spec or empty_spec(app), build_schedule(timing, wait_for), **options
        )
        return self.ask(lifecycle.deploy, app, schedule_spec)

    def schedule_spec(self, files, properties=None):
        """The first of the files is the definition."""
        for name, text in {"workflow.xml": workflow_xml(), **files}.items():
            (path := self.folder / "app" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        target = str(self.folder / "app" / next(iter(files)))
        return resolved(self.store, self.settings, target, properties, mounts=self.mounts)

    def submit(self, xml, properties=None, **options):
        return self.ask(lifecycle.start, self.schedule_spec({"coordinator.xml": xml}, properties), **options)

    def put(self, *paths):
        for path in paths:
            (self.lake / path).parent.mkdir(parents=True, exist_ok=True)
            (self.lake / path).touch()

    def describe(self, schedule_id):
        return self.read(schedule_views.describe, schedule_id)

    def slots(self, schedule_id, field="status"):
        return [slot[field] for slot in self.describe(schedule_id)["actions"]]

    def runs(self):
        query = runs.ROWS.where(runs_table.c.id.like("%-W")).order_by(runs_table.c.serial)
        return self.read(runs.select, query)

    def going(self):
        """The runs that a runner would have."""
        return [row for row in self.runs() if not row.held and not row.state.status.ended]

    def spec(self, row):
        return self.read(runs.spec_of, row.id)

    def times(self, rows=None):
        return [format_time(self.spec(row).nominal_time) for row in (self.runs() if rows is None else rows)]

    def move(self, run_id, status, error=None):
        state, status, now = self.read(runs.get, run_id).state, RunStatus(status), self.now.timestamp()
        state = replace(state, status=status, error=error, started_at=state.started_at or now)
        self.write(run_writes.save_state, run_id, replace(state, ended_at=now if status.ended else None))

    def finish(self, status="SUCCEEDED", error=None):
        """Ends the runs that are going, and gives them."""
        rows = self.going()
        for row in rows:
            self.move(row.id, status, error)
        self.settle()
        return rows

    def finish_all(self):
        """Gives the runs in order of start, those that went together in one list."""
        return list(iter(self.finish, []))
