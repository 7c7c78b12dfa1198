"""What users ask of coordinators and bundles."""

import pytest

from rayflow.authoring.schedules import Cron, Every, FixedDelay, build_schedule
from rayflow.control import reruns
from rayflow.model.errors import ConflictError, InputError, NotFoundError
from rayflow.model.records import NodeRecord
from rayflow.model.status import ActionStatus
from rayflow.model.units import format_time
from rayflow.queries import schedule_views
from rayflow.schedules import backfills, lifecycle, operations, slot_operations
from rayflow.schedules.spec import ScheduleSpec
from rayflow.store import commands, owners, run_queue, run_writes, runs
from rayflow.store.commands import Verb
from rayflow.store.schedules import deployed
from rayflow.submission import coordinator_runs
from tests.support.coordinators import T, bundle_xml, coordinator_xml, dataset_xml, event_xml
from tests.support.schedule_rig import empty_spec, workflow_xml
from tests.support.stores import queued

PAST = {"start": "2021-01-09T00:00Z", "end": "2021-01-09T03:00Z"}


def hours(*numbers, day=10):
    return [f"2021-01-{day:02}T{n:02}:00Z" for n in numbers]


def verbs(rig, run_id):
    return [(command.verb, command.user) for command in rig.read(commands.history, run_id)]


def test_a_coordinator_runs_its_pinned_workflow_with_each_slots_properties(each_rig):
    rig = each_rig
    job = rig.submit(coordinator_xml(configuration={"at": "${coord:nominalTime()}"}, **PAST), {"queue": "q"})
    (rig.folder / "app/workflow.xml").write_text("edited after submission")
    rig.finish_all()
    view = rig.describe(job)
    assert (view["status"], view["waiting_for"], view["slots"]) == ("SUCCEEDED", [], {"SUCCEEDED": 3})
    assert [slot["run_id"] for slot in view["actions"]] == [row.id for row in rig.runs()]
    assert {(row.parent_id, row.user, row.name) for row in rig.runs()} == {(job, "ada", "w")}
    assert [(rig.spec(r).params["at"], rig.spec(r).params["queue"]) for r in rig.runs()] == [
        (time, "q") for time in hours(0, 1, 2, day=9)
    ]
    assert rig.read(queued) == []


def test_a_workflow_elsewhere_is_read_for_each_slot(rig):
    with pytest.raises(InputError, match=r"<app-path>: .* add --mount"):
        rig.submit(coordinator_xml(app_path="nosuchfs://store/w"))
    schedule_spec = rig.schedule_spec({"coordinator.xml": coordinator_xml(app_path="/apps/w")})
    assert "there is no workflow at hdfs:///apps/w" in schedule_spec.warnings[0].message
    job = rig.ask(lifecycle.start, schedule_spec)
    rig.put("apps/w/workflow.xml")
    (rig.lake / "apps/w/workflow.xml").write_text(workflow_xml())
    rig.wait("1h")
    assert rig.slots(job) == ["FAILED", "RUNNING"]
    assert "there is no workflow at hdfs:///apps/w" in rig.slots(job, "error")[0]
    assert rig.spec(rig.runs()[0]).code.app_uri == "hdfs:///apps/w"


@pytest.mark.parametrize(
    ("order", "started"), [("FIFO", [0, 1, 2]), ("LIFO", [2, 1, 0]), ("LAST_ONLY", [2]), ("NONE", [])]
)
def test_execution_orders(rig, order, started):
    job = rig.submit(coordinator_xml(f"<controls><execution>{order}</execution></controls>", **PAST))
    rig.finish_all()
    assert rig.times() == hours(*started, day=9)
    assert rig.describe(job)["status"] == "SUCCEEDED"


@pytest.mark.parametrize(
    ("ends", "status"),
    [
        ("FAILED FAILED FAILED", "FAILED"),
        ("KILLED KILLED KILLED", "KILLED"),
        ("SUCCEEDED KILLED SUCCEEDED", "DONEWITHERROR"),
    ],
)
def test_how_a_coordinator_ends(rig, ends, status):
    job = rig.submit(coordinator_xml(**PAST))
    for end in ends.split():
        rig.finish(end)
    assert rig.read(runs.get, job).state.status == status
    rig.write(
        slot_operations.kill_or_ignore,
        job,
        Verb.IGNORE,
        user="ada",
        numbers="2" if "SUCCEEDED" in ends else "1-3",
    )
    assert rig.describe(job)["status"] == "SUCCEEDED"


def test_suspending_holds_the_clock_and_the_runs_and_resuming_catches_up(each_rig):
    rig = each_rig
    job = rig.submit(coordinator_xml())
    [first] = rig.going()
    rig.ask(operations.suspend, job)
    rig.wait("5h")
    assert (rig.describe(job)["status"], rig.slots(job)) == ("SUSPENDED", ["RUNNING"])
    rig.ask(operations.resume, job)
    rig.finish_all()
    assert verbs(rig, first.id) == verbs(rig, job) == [("suspend", "ada"), ("resume", "ada")]
    assert rig.times() == hours(0, 1, 2)
    with pytest.raises(ConflictError, match="has ended as SUCCEEDED"):
        rig.ask(operations.suspend, job)


def test_one_that_is_held_starts_when_it_is_resumed(rig):
    job = rig.submit(coordinator_xml(**PAST), held=True)
    assert (rig.describe(job)["status"], rig.runs()) == ("PREP", [])
    rig.ask(operations.resume, job)
    assert rig.describe(job)["status"] == "RUNNING"


def test_a_kill_reaches_every_slot_and_nothing_more_starts(each_rig):
    rig = each_rig
    job = rig.deploy(Cron("0 * * * *", start="2021-01-09T22:00Z"))
    [running] = rig.going()
    rig.write(run_queue.claim, [running.id], rig.write(owners.register, 600, is_runner=True), None)
    held = [rig.ask(operations.trigger, job, empty_spec(time="2020-12-31")) for _ in range(3)]
    rig.ask(backfills.backfill, job, "2021-01-01", "2021-01-08")
    rig.write(operations.kill, job, user="bob")
    rig.restart()
    rig.wait("2h")
    assert rig.describe(job)["slots"] == {"RUNNING": 1, "KILLED": 2 + 3 + 8 * 24}
    assert [command.verb for command in rig.read(commands.pending, [running.id])] == ["kill"]
    assert {rig.read(runs.get, row.id).state.error for row in held} == {"killed by bob"}
    rig.finish("KILLED")
    assert (rig.describe(job)["status"], len(rig.runs()), rig.read(lifecycle.of_app, "job")) == (
        "KILLED",
        4,
        None,
    )


def test_a_killed_or_retired_schedule_is_revived_with_its_history_and_without_the_gap(rig):
    job = rig.deploy(Cron("0 * * * *", concurrency=None))
    rig.ask(operations.kill, job)
    rig.wait("2h30m")
    assert rig.deploy(Cron("0 * * * *", concurrency=None)) == job
    rig.wait("1h")
    assert rig.ask(lifecycle.deploy, "job", None) is rig.read(lifecycle.of_app, "job") is None
    rig.wait("2h")
    assert rig.deploy(Cron("0 * * * *", concurrency=None)) == job
    rig.wait("30m")
    assert rig.times() == hours(0, 3, 6)


def test_a_burst_of_triggers_queues_and_each_keeps_its_parameters(each_rig):
    rig = each_rig
    job = rig.deploy(Cron("0 0 1 1 *", concurrency=30, data_offset="-1h"))
    with rig.store.database.write() as connection:
        rows = [
            operations.trigger(connection, job, empty_spec(n=n), user="bob", now=rig.now) for n in range(160)
        ]
    assert [row.held for row in rows] == [False] * 30 + [True] * 130
    rig.move(rows[-1].id, "KILLED")
    rig.settle()
    assert rig.slots(job)[-1] == "KILLED"
    assert [len(together) for together in rig.finish_all()] == [30] * 5 + [9]
    rig.rerun(job, numbers="8")
    [again] = rig.going()
    assert (rig.spec(again).params, rig.spec(again).data_time) == ({"n": 7}, T("2020-12-31T23:00Z"))


def test_a_trigger_of_a_coordinator_gets_its_properties_and_is_never_expanded(rig):
    job = rig.submit(coordinator_xml(configuration={"at": "${coord:nominalTime()}"}), {"secret": "s"})
    spec = coordinator_runs.spec_for_trigger(rig.resolver, job, {"x": "${secret}"}, T("2020-05-05"))
    assert (spec.params["at"], spec.params["x"]) == ("2020-05-05T00:00Z", "${secret}")


def test_change(each_rig):
    rig = each_rig
    job = rig.submit(coordinator_xml(**PAST))
    rig.finish_all()
    rig.ask(operations.change, job, "endtime=2021-01-09T09:00Z; concurrency=2; pausetime=2021-01-09T06:00Z")
    assert [rig.times(together) for together in rig.finish_all()] == [hours(3, 4, day=9), hours(5, day=9)]
    assert rig.describe(job)["status"] == "PAUSED"
    rig.ask(operations.change, job, "pausetime=")
    rig.ask(operations.change, job, "endtime=2021-01-09T08:00Z")
    rig.finish_all()
    assert rig.slots(job) == ["SUCCEEDED"] * 8 + ["SKIPPED"]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ("endtme=2022-01-01", "did you mean 'endtime'"),
        ("concurrency=2;endtime=2020-01-01", "must be after c's start"),
        ("concurrency=two", "not a whole number"),
        ("", "say what to change"),
    ],
)
def test_a_bad_change_changes_nothing(rig, values, cause):
    job = rig.submit(coordinator_xml())
    before = rig.describe(job)
    with pytest.raises(InputError, match=cause):
        rig.ask(operations.change, job, values)
    assert rig.describe(job) == before


def test_rerun_by_number_or_date_and_what_it_refuses(each_rig):
    rig = each_rig
    job = rig.submit(coordinator_xml(**PAST))
    with pytest.raises(ConflictError, match="none of those slots has ended"):
        rig.rerun(job, numbers="1-3")
    rig.finish_all()
    assert [slot.number for slot in rig.rerun(job, dates="2021-01-09T01:00Z::2021-01-09T05:00Z")[job]] == [
        2,
        3,
    ]
    assert rig.describe(job)["status"] == "RUNNING"
    rig.finish_all()
    assert rig.times() == hours(0, 1, 2, 1, 2, day=9)
    for options, cause in [
        ({"numbers": "9"}, "has no slot at 9"),
        ({"numbers": "3-1"}, "write them like 1,3-4"),
        ({"dates": "yesterday"}, "is not a time"),
        ({"failed": True}, "no slot that went wrong"),
    ]:
        with pytest.raises(InputError, match=cause):
            rig.rerun(job, **options)
    assert len(rig.rerun(job)[job]) == 3
    with pytest.raises(ConflictError, match="has not ended; name the slots"):
        rig.rerun(job)


def test_rerunning_what_failed_keeps_the_run_and_what_succeeded_in_it(rig):
    job = rig.submit(coordinator_xml(**PAST))
    rig.finish()
    [failed] = rig.going()
    done = [
        NodeRecord("a", "fs", ActionStatus.OK, attempts=1),
        NodeRecord("b", "fs", ActionStatus.ERROR, attempts=1),
    ]
    rig.write(run_writes.save_records, failed.id, done)
    rig.move(failed.id, "KILLED")  # The schedule loop has not heard of it yet.
    rig.rerun(job, failed=True)
    assert [(row.id, row.number) for row in rig.going()] == [(failed.id, 1)]
    assert [record.status for record in rig.read(runs.records_of, failed.id)] == ["OK", "PREP"]
    rig.finish_all()
    assert rig.describe(job)["status"] == "SUCCEEDED"


def test_a_rerun_of_a_slots_own_run_waits_for_its_turn(each_rig):
    rig = each_rig
    job = rig.submit(coordinator_xml(**PAST))
    [failed] = rig.finish("FAILED")
    with (
        rig.store.database.write() as connection,
        operations.rerunning(connection, failed, user="ada", now=rig.now),
    ):
        reruns.reopen(connection, failed.id, runs.spec_of(connection, failed.id), failed_only=True)
    assert rig.slots(job) == ["READY", "RUNNING", "READY"]
    assert [rig.times(together) for together in rig.finish_all()] == [hours(n, day=9) for n in (1, 0, 2)]
    assert rig.describe(job)["status"] == "SUCCEEDED"


def test_a_secret_in_a_runs_error_is_not_in_its_slots(rig):
    job = rig.submit(coordinator_xml(), {"db_password": "hunter2222"})
    rig.finish("FAILED", "cannot log in with hunter2222")
    assert rig.slots(job, "error") == ["cannot log in with ***"]
    assert "hunter2222" not in str(rig.describe(job))


@pytest.mark.parametrize(("cleanup", "left"), [(False, ["a/00", "a/01", "b/00"]), (True, ["a/01", "b/00"])])
def test_a_rerun_deletes_outputs_only_when_asked(rig, cleanup, left):
    outputs = "".join(event_xml(each, each, "${coord:current(0)}", tag="data-out") for each in "ab")
    outputs = outputs.replace('name="b"', 'name="b" nocleanup="true"')
    datasets = "".join(dataset_xml(each, f"/{each}/${{HOUR}}") for each in "ab")
    job = rig.submit(
        coordinator_xml(f"<datasets>{datasets}</datasets><output-events>{outputs}</output-events>", **PAST)
    )
    rig.put("a/00/part", "a/01/part", "b/00/part")
    rig.finish()
    rig.rerun(job, numbers="1-2", cleanup=cleanup)
    assert sorted(str(path.relative_to(rig.lake)) for path in rig.lake.glob("*/*")) == left


@pytest.mark.parametrize(("which", "chosen"), [("missing", [0, 1]), ("failed", [3]), ("all", [0, 1, 2, 3])])
def test_backfill_starts_what_its_preview_shows(each_rig, which, chosen):
    rig = each_rig
    rig.go_to("2021-01-10T02:00Z")
    job = rig.deploy(Every("1h", catch_up="all"))
    for status in ("SUCCEEDED", "FAILED"):
        rig.finish(status)
        rig.wait("1h")
    asked = (backfills.backfill, job, "2021-01-10", "2021-01-10", which)
    assert list(map(format_time, rig.read(*asked, user="ada", preview=True, now=rig.now))) == hours(*chosen)
    assert len(rig.slots(job)) == 3
    rig.ask(*asked)
    assert rig.ask(*asked) == []
    rig.finish_all()
    assert rig.times() == hours(2, 3, 4, *chosen)


def test_backfill_refuses_what_it_cannot_do(rig):
    with pytest.raises(InputError, match="one backfill takes up to 10,000"):
        rig.ask(backfills.backfill, rig.deploy(Every("1s")), "1990-01-01", "2021-01-01")
    with pytest.raises(InputError, match="a fixed delay has no times"):
        rig.ask(backfills.backfill, rig.deploy(FixedDelay("1s"), app="other"), "2021-01-01", "2021-01-02")


def test_a_purged_slot_is_not_taken_for_a_missing_one(each_rig):
    rig = each_rig
    job = rig.deploy(Cron("0 * * * *", start="2021-01-09T22:00Z"))
    rig.finish_all()
    rig.write(operations.forget, T("2021-01-11"))
    assert (rig.slots(job), rig.describe(job)["slots"]) == ([], {"SUCCEEDED": 3})
    assert rig.ask(backfills.backfill, job, "2021-01-09T22:00Z", "2021-01-10") == []
    assert rig.read(deployed) == {job}
    assert schedule_views.next_times(rig.store, job, 2) == [T(time) for time in hours(1, 2)]


def test_status_says_when_nobody_keeps_its_time(rig):
    job = rig.submit(coordinator_xml())
    rig.loop.stop()
    assert f"rayflow resume {job}" in rig.describe(job)["waiting_for"][0]


def bundle(rig, names, controls=""):
    members = {name: {"who": name} for name in names}
    xml = bundle_xml(members, path="c/coordinator.xml", controls=controls)
    return rig.schedule_spec(
        {"bundle.xml": xml, "c/coordinator.xml": coordinator_xml(), "c/workflow.xml": workflow_xml()}
    )


def test_a_bundle_starts_at_its_kick_off_and_sums_up_its_coordinators(each_rig):
    rig = each_rig
    job = rig.ask(
        lifecycle.start,
        bundle(rig, "xy", "<controls><kick-off-time>2021-01-10T02:30Z</kick-off-time></controls>"),
    )
    rig.wait("2h")
    assert (job[-2:], rig.describe(job)["status"], rig.runs()) == ("-B", "PREP", [])
    rig.wait("30m")
    assert sorted(rig.spec(row).params["who"] for row in rig.going()) == ["x", "y"]
    rig.ask(operations.suspend, job)
    assert rig.slots(job) == ["SUSPENDED"] * 2 == [rig.describe(job)["status"]] * 2
    rig.ask(operations.resume, job)
    rig.finish("FAILED")
    rig.finish_all()
    assert rig.describe(job)["status"] == "DONEWITHERROR"
    with pytest.raises(NotFoundError, match="has no coordinator 'z'"):
        rig.rerun(job, failed=True, coordinators=["z"])
    rig.rerun(job, failed=True, coordinators=["x"])
    assert (rig.describe(job)["status"], rig.slots(job)) == ("RUNNING", ["RUNNING", "DONEWITHERROR"])
    rig.ask(operations.kill, job)
    assert (rig.describe(job)["status"], rig.slots(job)) == ("KILLED", ["KILLED", "DONEWITHERROR"])


def test_a_new_version_of_a_bundle_keeps_adds_and_retires_coordinators_by_name(rig):
    job = rig.ask(lifecycle.deploy, "app", bundle(rig, "xy"))
    rig.finish()
    rig.wait("30m")
    assert rig.ask(lifecycle.deploy, "app", bundle(rig, "yz")) == job
    rig.wait("3h")
    rig.finish_all()
    assert {each["name"]: each["slots"]["SUCCEEDED"] for each in rig.describe(job)["coordinators"]} == {
        "x": 1,
        "y": 3,
        "z": 3,
    }
    assert rig.read(deployed) == {job, *rig.slots(job, "run_id")}
    assert rig.describe(job)["status"] == "SUCCEEDED"


@pytest.mark.parametrize(("same_code", "version"), [(True, "1"), (False, "2")])
def test_a_rerun_of_a_deployed_slot_can_keep_the_version_that_it_ran(rig, same_code, version):
    for each in "12":
        schedule_spec = rig.schedule_spec({"coordinator.xml": coordinator_xml(**PAST)}, {"version": each})
        job = rig.ask(lifecycle.deploy, "job", schedule_spec)
        rig.finish_all()
    rig.rerun(job, numbers="1", same_code=same_code)
    assert [rig.spec(row).params["version"] for row in rig.going()] == [version]


def test_a_rerun_of_what_failed_that_cannot_keep_what_succeeded_runs_nothing(rig):
    job = rig.submit(coordinator_xml())
    [run] = rig.going()
    rig.write(run_writes.save_records, run.id, [NodeRecord("a", "shell", ActionStatus.OK, attempts=1)])
    rig.finish("KILLED")
    rig.rerun(job, failed=True)
    assert (rig.going(), rig.slots(job)) == ([], ["KILLED"])
    assert "it was not rerun: 'a' was a shell action" in rig.slots(job, "error")[0]


def test_a_rerun_of_what_failed_leaves_the_outputs_of_a_slot_that_succeeded(rig):
    written = event_xml("out", "d", "${coord:current(0)}", tag="data-out")
    body = f"<datasets>{dataset_xml('d', '/d/${HOUR}')}</datasets><output-events>{written}</output-events>"
    job = rig.submit(coordinator_xml(body, **PAST))
    rig.put("d/00/part", "d/01/part")
    rig.finish()
    rig.finish("FAILED")
    rig.rerun(job, numbers="1-2", failed=True, cleanup=True)
    assert [path.name for path in (rig.lake / "d").iterdir()] == ["00"]


def test_an_earlier_start_that_comes_too_late_is_pointed_out(rig):
    job = rig.deploy(Every("1h"))
    earlier = ScheduleSpec.of_run(empty_spec(), build_schedule(Every("1h", start="2021-01-01")))
    [warning] = rig.read(lifecycle.describe_update, job, earlier)
    assert "backfill runs those times" in warning


def test_a_retired_schedule_is_not_revived_by_a_change(rig):
    job = rig.deploy(Every("1h"))
    rig.ask(lifecycle.deploy, "job", None)
    with pytest.raises(ConflictError, match="is retired"):
        rig.ask(operations.change, job, "endtime=2030-01-01")
