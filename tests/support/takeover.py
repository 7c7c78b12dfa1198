"""A daily coordinator that began five days ago, with its lake and a store. It needs no Ray."""

from datetime import UTC, datetime, timedelta

from rayflow.client.local import LocalClient
from rayflow.submission.requests import Deployment, RunRequest
from tests.support.coordinators import coordinator_xml, dataset_xml, event_xml
from tests.support.schedule_rig import workflow_xml

# Now lies half a day from each nominal time, so no slot falls due during a test.
_FIRST = datetime.now(UTC).replace(second=0, microsecond=0) - timedelta(days=4, hours=12)


def day(number):
    """The nominal time of the slot with this number. Slot 6 is the first in the future."""
    return _FIRST + timedelta(days=number - 1)


def text(number):
    return f"{day(number):%Y-%m-%dT%H:%MZ}"


def daily_xml(uri="hdfs://nn/out/${YEAR}${MONTH}${DAY}", controls="", **attributes):
    body = controls
    if uri:
        dataset = dataset_xml("out", uri, frequency="1440", initial=text(-30))
        event = event_xml("out", "out", "${coord:current(0)}", tag="data-out")
        body += f"<datasets>{dataset}</datasets><output-events>{event}</output-events>"
    return coordinator_xml(body, **{"frequency": "1440", "start": text(1), "end": text(30), **attributes})


class Daily:
    def __init__(self, rig):
        self.rig, self.folder, self.client = rig, rig.lake / "app", LocalClient(rig.settings)
        rig.now = datetime.now(UTC) + timedelta(minutes=10)
        self.folder.mkdir()
        self.request = RunRequest(str(self.folder), mounts=rig.mounts)
        (self.folder / "workflow.xml").write_text(workflow_xml())
        self.define(daily_xml())

    def define(self, xml):
        (self.folder / "coordinator.xml").write_text(xml)

    def wrote(self, *numbers, name="_SUCCESS"):
        self.rig.put(*(f"out/{day(number):%Y%m%d}/{name}" for number in numbers))

    def deploy(self, start=None, **options):
        view = self.client.deploy(self.request, "c", Deployment({"start": start} if start else {}, **options))
        self.id = view["schedule_id"]
        return view

    def ran(self):
        """Lets the schedule catch up, and gives the days of all runs so far, in order."""
        self.rig.settle()
        self.rig.finish_all()
        return [(self.rig.spec(row).nominal_time - day(0)).days for row in self.rig.runs()]
