"""Schedule loops in processes of their own, on the real clock, ended by `kill -9`."""

import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa

from rayflow.authoring.schedules import Cron, build_schedule
from rayflow.queries import schedule_views
from rayflow.schedules import lifecycle
from rayflow.schedules.spec import ScheduleSpec
from rayflow.store import schedules as stored
from rayflow.store.tables import owners
from tests.support.schedule_rig import empty_spec
from tests.support.waiting import until

KEEPER = """
import sys
from rayflow.scheduler.schedule_loop import ScheduleLoop
from rayflow.settings import Settings
from rayflow.store.store import Store
from rayflow.submission.resolve import Resolver

settings = Settings(home=sys.argv[1], database_url=sys.argv[2], lease=5)
ScheduleLoop(Resolver(Store.of(settings), settings, None)).start()
sys.stdin.read()
"""


@pytest.mark.slow
def test_no_time_is_missed_or_doubled_as_schedule_loops_are_killed_in_the_midst_of_their_work(each_rig):
    rig = each_rig
    command = [sys.executable, "-c", KEEPER, rig.settings.home, rig.settings.database]
    keepers = {
        each.pid: each for each in (subprocess.Popen(command, stdin=subprocess.PIPE) for _ in range(3))
    }
    start = datetime.now(UTC).replace(microsecond=0) - timedelta(seconds=300)
    timing = Cron("* * * * * *", start=start, concurrency=None)
    job = rig.write(
        lifecycle.deploy, "job", ScheduleSpec.of_run(empty_spec(), build_schedule(timing)), user="ada"
    )

    def holder(connection):
        return connection.scalar(sa.select(owners.c.pid).where(owners.c.id == stored.leader(connection)))

    try:
        for _ in range(2):
            seen = len(rig.runs())
            pid = until(lambda seen=seen: len(rig.runs()) > seen and rig.read(holder))
            keepers[pid].kill()
            keepers[pid].wait()
        now = datetime.now(UTC)
        until(lambda: schedule_views.next_times(rig.store, job, 1)[0] > now + timedelta(seconds=1))
    finally:
        for keeper in keepers.values():
            keeper.kill()
            keeper.communicate()
    times = [row.nominal_time - start.timestamp() for row in rig.runs()]
    assert times == list(range(len(times))) and len(times) > 200
    assert [run_id for run_id in rig.slots(job, "run_id") if run_id] == [row.id for row in rig.runs()]
