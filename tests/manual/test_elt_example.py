"""The ELT example on a gateway: a day is reloaded across a crash, and the lineage service hears of it all."""

import sqlite3
from collections import Counter
from contextlib import closing

import pytest

import rayflow as rf
from tests.support.gateway import Gateway
from tests.support.runs import EXAMPLES, lines_of
from tests.support.waiting import until

FLOW = EXAMPLES / "elt/flow.py"
DAYS = ["2026-01-01", "2026-01-02", "2026-01-03"]


def test_it_is_short():
    assert sum(len(lines_of(file)) for file in FLOW.parent.glob("*.py")) < 80


@pytest.mark.slow
@pytest.mark.ray
def test_reloading_a_day_rebuilds_exactly_that_day_across_a_kill(tmp_path, hook):
    pytest.importorskip("openlineage.client")

    def deliver(day, name, cents):
        (folder := tmp_path / "inbox" / day).mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"email,country,cents\na@example.org,fr,{cents}\n")

    def built(name):
        return Counter(run.params["day"] for run in remote.runs(name, status="SUCCEEDED"))

    def approve_all(count):
        waiting = until(lambda: len(found := gateway.cli_json("approvals")) == count and found, seconds=200)
        for asked in waiting:
            assert remote.get_run(asked["run_id"]).approve().wait().status == "SUCCEEDED"
        with closing(sqlite3.connect(tmp_path / "warehouse.db")) as database:
            return database.execute("SELECT day, cents FROM revenue ORDER BY day").fetchall()

    env = {"LAKE": str(tmp_path), "RAYFLOW_LEASE": "5", "OPENLINEAGE_URL": hook.url}
    gateway = Gateway(tmp_path / "home", env=env).start()
    try:
        remote = rf.connect(gateway.url, token=gateway.token)
        gateway.http.put("/api/v1/secrets/salt", json={"value": "made-up-salt"}).raise_for_status()
        for name in ("load", "mart", "publish"):
            gateway.cli("deploy", f"{FLOW}:{name}")
        for day in DAYS:
            deliver(day, "a.csv", 100)
        backfill = ("backfill", "load", "--from", "2026-01-02", "--to", "2026-01-04")
        preview = gateway.cli_json(*backfill, "--preview")["downstream"]
        assert [(each["name"], len(each["times"])) for each in preview] == [("mart", 3), ("publish", 3)]
        gateway.cli(*backfill)
        assert approve_all(3) == [(day, 100) for day in DAYS]

        deliver(DAYS[1], "b.csv", -30)
        gateway.cli("backfill", "load", "--from", "2026-01-03", "--to", "2026-01-03", "--which", "all")
        again, _ = until(lambda: (found := remote.runs("load", params={"day": DAYS[1]}))[1:] and found)
        until(lambda: again.status != "PREP")
        gateway.stop(kill=True)
        gateway.start()
        assert approve_all(1) == [(DAYS[0], 100), (DAYS[1], 70), (DAYS[2], 100)]
        assert built("mart") == built("publish") == Counter([*DAYS, DAYS[1]])
        assert (again.warnings, again.reports()) == (["no order is negative"], {"orders": 2})
        assert again.actions().set_index("name").loc["parse", "cached_items"] == 1

        def ends():
            return {
                (e["job"]["name"], e["run"]["runId"]): e for e in hook.heard if e["eventType"] == "COMPLETE"
            }

        until(lambda: len(ends()) == 12, seconds=200)
        mart = next(event for (name, _), event in ends().items() if name == "mart")
        names = [[(each["namespace"], each["name"]) for each in mart[side]] for side in ("inputs", "outputs")]
        assert names == [[("file", f"{tmp_path}/orders")], [("file", f"{tmp_path}/revenue")]]
    finally:
        gateway.stop()
