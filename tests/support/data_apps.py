"""Three workflows that feed each other, for tests on real gateways."""

from datetime import UTC, datetime, timedelta

from tests.support.gateway import unique
from tests.support.waiting import until

FLOWS = """
from datetime import date
from pathlib import Path

import rayflow as rf

LAKE = Path({lake!r})
orders = rf.Dataset(f"{{LAKE}}/orders/${{{{YEAR}}}}/${{{{MONTH}}}}/${{{{DAY}}}}", name={orders!r})
totals = rf.Dataset(f"{{LAKE}}/totals/${{{{YEAR}}}}/${{{{MONTH}}}}/${{{{DAY}}}}", name={totals!r})


@rf.step
def copy(source, target, day):
    (folder := LAKE / target / f"{{day:%Y/%m/%d}}").mkdir(parents=True, exist_ok=True)
    origin = LAKE / source / f"{{day:%Y/%m/%d}}" / "part" if source else LAKE / "source"
    (folder / "part").write_text(origin.read_text())


@rf.workflow(schedule=rf.Cron("0 2 * * *", start="2100-01-01"), produces=[orders.current(-1)])
def load(day: date = rf.nominal_date(-1)):
    copy(None, "orders", day)


@rf.workflow(schedule=rf.On(orders), produces=[totals])
def mart(day: date = rf.nominal_date()):
    copy("orders", "totals", day)


@rf.workflow(schedule=rf.On(totals))
def report(day: date = rf.nominal_date()):
    copy("totals", "reports", day)
"""


def days_ago(count):
    return (datetime.now(UTC) - timedelta(days=count)).date()


class DataApps:
    def __init__(self, gateway, folder):
        self.gateway, self.lake, self.code = gateway, folder / "lake", folder / "app" / "flows.py"
        self.names = {each: unique(each) for each in ("load", "mart", "report", "orders", "totals")}
        for each in (self.lake, self.code.parent):
            each.mkdir()
        (self.lake / "source").write_text("first")
        self.code.write_text(FLOWS.format(lake=str(self.lake), **self.names))

    def deploy(self, *apps):
        for app in apps:
            self.gateway.deployed(
                {"flows.py": self.code.read_text()}, self.names[app], target=f"flows.py:{app}"
            )

    def path(self, dataset, day):
        return self.lake / dataset / f"{day:%Y/%m/%d}"

    def slots(self, app):
        """Each one's day and status, in order of number."""
        found = self.gateway.http.get(f"/api/v1/schedules/{self.names[app]}/slots?oldest_first=true").json()
        return [(each["nominal_time"][:10], each["status"]) for each in found]

    def wait_for(self, app, *days):
        wanted = [(str(day), "SUCCEEDED") for day in days]
        until(lambda: self.slots(app) == wanted, lambda: self.slots(app))
