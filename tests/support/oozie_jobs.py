"""Apps in the shared gateway's lake, as a deploy script would have put them on HDFS."""

from datetime import UTC, datetime, timedelta
from xml.sax.saxutils import escape

from tests.support.gateway import LAKE, unique
from tests.support.runs import action, lines_of, sh, write_app

# It notes that it ran, waits while the file "hold" exists, and fails if the file "fail" does.
_WORK = 'echo "work $2" >> "$1/ran"; echo "working on $2"; while [ -e "$1/hold" ]; do sleep 0.05; done; '
_WORK += '[ ! -e "$1/fail" ]'
_FIRST = 'echo first >> "$1/ran"; echo rows=7'


class App:
    """A workflow of the actions "first" and "work", with a coordinator and a bundle beside it."""

    def __init__(self, lake, signals):
        self.name, self.signals = unique("app"), signals
        self.folder, self.uri = lake / self.name, f"{LAKE}/{self.name}"
        self.data = lake / f"{self.name}-data"
        self.start = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=2)
        first = action("first", sh(_FIRST, signals, capture=True), ok="work")
        nodes = first + action("work", sh(_WORK, signals, "${label}"))
        files = {"coordinator.xml": self._coordinator(), "bundle.xml": self._bundle()}
        write_app(self.folder, nodes, start="first", name=self.name, files=files)

    def day(self, number):
        """The nominal time of the slot with that number."""
        return self.start + timedelta(days=number - 1)

    def time(self, number):
        return f"{self.day(number):%Y-%m-%dT%H:%MZ}"

    def deliver(self, number):
        """The input that the slot waits for."""
        (self.data / "in" / f"{self.day(number):%Y%m%d}").mkdir(parents=True)

    def set(self, signal, on=True):
        (self.signals / signal).touch() if on else (self.signals / signal).unlink()

    @property
    def ran(self):
        return lines_of(self.signals / "ran")

    def edit(self, file, old, new):
        text = (self.folder / file).read_text()
        assert old in text
        (self.folder / file).write_text(text.replace(old, new))

    def properties(self, kind="wf", **more):
        return {f"oozie.{kind}.application.path": self.uri, "user.name": "etl", "label": "one", **more}

    def _coordinator(self):
        datasets = "".join(
            f'<dataset name="{name}" frequency="${{coord:days(1)}}" initial-instance="{self.time(1)}" '
            f'timezone="UTC"><uri-template>{self.uri}-data/{name}/${{YEAR}}${{MONTH}}${{DAY}}</uri-template>'
            "<done-flag/></dataset>"
            for name in ("in", "out")
        )
        today = "<instance>${coord:current(0)}</instance>"
        return (
            f'<coordinator-app xmlns="uri:oozie:coordinator:0.4" name="{self.name}" timezone="UTC" '
            f'frequency="${{coord:days(1)}}" start="{self.time(1)}" end="{self.time(4)}">\n'
            f"<controls><timeout>-1</timeout></controls><datasets>{datasets}</datasets>\n"
            f'<input-events><data-in name="in" dataset="in">{today}</data-in></input-events>\n'
            f'<output-events><data-out name="out" dataset="out">{today}</data-out></output-events>\n'
            f"<action><workflow><app-path>{self.uri}</app-path>\n"
            f"{configuration({'label': 'at ${coord:nominalTime()}'})}\n"
            "</workflow></action></coordinator-app>"
        )

    def _bundle(self):
        return (
            f'<bundle-app xmlns="uri:oozie:bundle:0.2" name="{self.name}"><coordinator name="daily">'
            f"<app-path>{self.uri}/coordinator.xml</app-path></coordinator></bundle-app>"
        )


def configuration(properties):
    entries = (
        f"<property><name>{name}</name><value>{escape(value)}</value></property>"
        for name, value in properties.items()
    )
    return f"<configuration>{''.join(entries)}</configuration>"
