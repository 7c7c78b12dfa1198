"""Streaming and distcp jobs, run for real."""

from xml.sax.saxutils import escape

import rayflow as rf
from rayflow.settings import Settings
from rayflow.store import runs
from rayflow.store.store import Store
from tests.support.runs import action, write_app
from tests.support.workflows import configuration, write

TASKS = "org.apache.hadoop.mapreduce.TaskCounter"
JOB = "org.apache.hadoop.mapreduce.JobCounter"


def streaming(folder, mapper="cat", reducer=None, settings=None, *, inside="", before="", after=""):
    """The body of an action that reads `folder/in` and writes `folder/out`."""
    commands = {"mapper": mapper, "reducer": reducer}
    inside = "".join(f"<{tag}>{escape(text)}</{tag}>" for tag, text in commands.items() if text) + inside
    paths = {"mapred.input.dir": f"file://{folder}/in", "mapred.output.dir": f"file://{folder}/out"}
    properties = configuration(
        {name: value for name, value in (paths | (settings or {})).items() if value != ""}
    )
    return f"<map-reduce>{before}<streaming>{inside}</streaming>{properties}{after}</map-reduce>"


def submit(folder, body, files=None):
    app = write_app(folder / "app", action("job", body), start="job")
    return rf.submit(write(app, files or {}))


def succeed(folder, body, files=None):
    return submit(folder, body, files).wait(check=True)


def fail(folder, body, files=None):
    run = submit(folder, body, files).wait()
    assert run.status == "KILLED"
    return run.error


def counters(run):
    settings = Settings.load()
    with Store.of(settings).database.read() as connection:
        return runs.records_of(connection, run.id)[0].counters


def contents(folder):
    """Every file under a folder, hidden ones included."""
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def parts(folder):
    found = contents(folder / "out")
    assert found.pop("_SUCCESS") == b""
    return [found[name] for name in sorted(found)]
