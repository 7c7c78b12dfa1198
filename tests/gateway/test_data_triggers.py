"""Data that starts work, on a real gateway."""

from datetime import timedelta

from tests.support.data_apps import DataApps, days_ago
from tests.support.gateway import error_of

DAY = timedelta(days=1)
BY_THE_CLOCK = 'rf.Cron("0 6 * * *", start="2100-01-01", tz="Asia/Tokyo"), wait_for=[totals])'


def test_a_flag_that_cannot_be_written_fails_the_run_and_a_rerun_repeats_no_step(gateway, tmp_path):
    apps = DataApps(gateway, tmp_path)
    (flag := apps.path("orders", day := days_ago(3)) / "_SUCCESS").mkdir(parents=True)
    apps.deploy("load", "mart")
    run_id = gateway.cli_json("trigger", apps.names["load"], "--nominal-time", day + DAY)["id"]
    run = gateway.ended(run_id)
    assert run["status"] == "FAILED" and f"the done flag of {apps.names['orders']}" in run["error"]

    flag.rmdir()
    gateway.cli("rerun", run_id, "--failed")
    apps.wait_for("mart", day)
    assert [action["attempts"] for action in gateway.run(run_id)["actions"]] == [1]
    assert gateway.cli("datasets", apps.names["orders"]).stdout.splitlines()[:3] == [
        "{load} -> [{orders}] -> {mart}".format(**apps.names),
        f"  file://{apps.lake}/orders/${{YEAR}}/${{MONTH}}/${{DAY}}, every day",
        f"  latest: {day}",
    ]
    assert "there is no dataset 'none'" in error_of(gateway.http.get("/api/v1/datasets?name=none"), 404)

    looping = apps.code.read_text().replace("rf.On(totals))", "rf.On(totals), produces=[orders])")
    refusal = gateway.deploy({"flows.py": looping}, apps.names["report"], target="flows.py:report")
    assert "would close a cycle" in error_of(refusal, 409)
    assert gateway.http.get(f"/api/v1/apps/{apps.names['report']}").status_code == 404


def test_a_plain_run_starts_what_follows_and_a_reloads_preview_lists_it(gateway, tmp_path):
    apps, day = DataApps(gateway, tmp_path), days_ago(3)
    apps.code.write_text(apps.code.read_text().replace("rf.On(totals))", BY_THE_CLOCK))
    apps.deploy("load", "mart", "report")
    gateway.cli("run", f"{apps.code}:load", "-D", f"day={day}")
    report = gateway.cli_json("backfill", apps.names["report"], "--from", day, "--to", day)["id"]
    apps.wait_for("mart", day)
    apps.wait_for("report", day - DAY)

    reload = ("backfill", apps.names["load"], "--from", day + DAY, "--to", day + DAY)
    assert "`--which all` also takes" in gateway.cli(*reload).stdout
    assert gateway.cli(*reload, "--which", "all", "--preview").stdout.splitlines()[2:] == [
        f"Runs of {apps.names['mart']} that follow from them: 1",
        f"  {day}T00:00Z",
        f"Runs of {apps.names['report']} that are left stale: 1",
        f"  {day - DAY}T21:00Z",
        f"  Afterwards, rerun them with: rayflow rerun {report} --slots 1",
    ]


def test_datasets_names_an_instance_by_its_path_and_tells_who_only_waits(gateway, tmp_path):
    apps = DataApps(gateway, tmp_path)
    apps.code.write_text(apps.code.read_text().replace("rf.On(totals))", BY_THE_CLOCK))
    apps.deploy("report")
    for count in (5, 3):
        (folder := apps.path("totals", days_ago(count))).mkdir(parents=True)
        (folder / "_SUCCESS").touch()
    lines = gateway.cli("datasets", apps.names["totals"]).stdout.splitlines()
    assert lines[0] == f"(outside) -> [{apps.names['totals']}] -> (starts nothing)"
    assert lines[2:5] == [
        f"  waited for by: {apps.names['report']}",
        f"  latest: {days_ago(3)}",
        f"  holes: {days_ago(4)}",
    ]
