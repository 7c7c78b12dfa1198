"""Data that starts work, on real gateways."""

from datetime import timedelta

import pytest

from tests.support.data_apps import DataApps, days_ago
from tests.support.gateway import Gateway, error_of
from tests.support.runs import cli
from tests.support.waiting import until

DAY = timedelta(days=1)


@pytest.mark.slow
def test_reloading_a_day_rebuilds_exactly_that_day_downstream_across_kill_9(tmp_path):
    gateway = Gateway(tmp_path / "home").start()
    try:
        apps = DataApps(gateway, tmp_path)
        apps.deploy("load", "mart", "report")
        days = [days_ago(count) for count in (5, 4, 3)]
        backfill = ("backfill", apps.names["load"], "--which", "all")
        gateway.cli(*backfill, "--from", days[0] + DAY, "--to", days[-1] + DAY)
        apps.wait_for("report", *days)

        (apps.lake / "source").write_text("corrected")
        holds = [apps.lake / f"hold-{name}" for name in ("orders", "totals")]
        for hold in holds:
            hold.touch()
        reload = (*backfill, "--from", days[1] + DAY, "--to", days[1] + DAY)
        lines = gateway.cli(*reload, "--preview").stdout.splitlines()
        assert lines[2:] == [
            line
            for app in ("mart", "report")
            for line in (f"Runs of {apps.names[app]} that follow from them: 1", f"  {days[1]}T00:00Z")
        ]
        gateway.cli(*reload)
        for hold in holds:  # Once in the reload itself, and once between its version and the next.
            until(hold.read_text)
            gateway.stop(kill=True)
            hold.unlink()
            gateway.start()
        for app in ("report", "mart"):
            apps.wait_for(app, *days, days[1])
        reports = [(apps.path("reports", day) / "part").read_text() for day in days]
        assert reports == ["first", "corrected", "first"]

        # A plain run's version waits in the store for a gateway.
        gateway.stop(kill=True)
        cli("run", f"{apps.code}:load", "-D", f"day={days_ago(2)}", "--home", gateway.home)
        assert (apps.path("orders", days_ago(2)) / "_SUCCESS").exists()
        gateway.start()
        for app in ("report", "mart"):
            apps.wait_for(app, *days, days[1], days_ago(2))
        orders, totals = gateway.cli_json("datasets")
        for view in (orders, totals):
            assert [each["version"] for each in view["instances"] if each["version"]] == [1, 1, 2, 1]
        assert sum(run["id"].endswith("-W") for run in gateway.cli_json("runs")) == 3 * 5
    finally:
        gateway.stop()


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
        f"  latest: {day}T00:00Z",
    ]
    assert "there is no dataset 'none'" in error_of(gateway.http.get("/api/v1/datasets?name=none"), 404)

    looping = apps.code.read_text().replace("rf.On(totals))", "rf.On(totals), produces=[orders])")
    refusal = gateway.deploy({"flows.py": looping}, apps.names["report"], target="flows.py:report")
    assert "would close a cycle" in error_of(refusal, 409)
    assert gateway.http.get(f"/api/v1/apps/{apps.names['report']}").status_code == 404
