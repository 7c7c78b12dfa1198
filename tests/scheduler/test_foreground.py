"""Coordinators and bundles run for real, with no gateway."""

import getpass
import shutil

import pytest

from rayflow.queries import schedule_views
from rayflow.queries.run_filter import RunFilter
from rayflow.submission.requests import RerunRequest, RunRequest
from tests.support.coordinators import bundle_xml, coordinator_xml
from tests.support.runs import EXAMPLES, action, cli, cli_json, lines_of, sh, write_app
from tests.support.waiting import until

pytestmark = pytest.mark.ray


def slots_of(local_client, job, field="status"):
    return [slot[field] for slot in local_client.describe(job)["actions"]]


def data_of(local_client, job):
    return [
        local_client.describe(run_id)["actions"][0]["data"]
        for run_id in slots_of(local_client, job, "run_id")
    ]


def hourly(folder, script, **attributes):
    """Three past slots. Each appends its hour to a file, and then runs the script."""
    first = action("note", sh(f'echo "$1" >> {folder.parent}/ran', "${hour}"), ok="work")
    write_app(
        folder,
        first
        + action("work", sh("sh work.sh $1", "${hour}").replace("</shell>", "<file>work.sh</file></shell>")),
        start="note",
    )
    (folder / "work.sh").write_text(script)
    hour = {"hour": "${coord:formatTime(coord:nominalTime(), 'H')}"}
    (folder / "coordinator.xml").write_text(coordinator_xml(configuration=hour, **attributes))
    return folder


def test_the_quarterly_example_starts_on_its_flag_and_not_before(local_client, tmp_path):
    (quarter := tmp_path / "ledger/2025/01").mkdir(parents=True)
    (quarter / "entries.csv").write_text("1,2\n")
    (quarter / "_SUCCESS").touch()
    job = local_client.submit(RunRequest(EXAMPLES / "quarterly", mounts={"hdfs://": str(tmp_path)}))
    [lacks] = until(lambda: local_client.describe(job)["waiting_for"])
    assert lacks == "hdfs://localhost:8020/ledger/2025/01/trigger.dat (slot 1, 2025-01-01T00:00Z)"
    assert slots_of(local_client, job, "run_id") == [None]
    (quarter / "trigger.dat").touch()
    assert local_client.wait(job, 120) == "SUCCEEDED"
    assert data_of(local_client, job) == [{"bytes": "4"}]
    assert (tmp_path / "closed/2025/01/_SUCCESS").exists()


def test_the_six_hourly_example_and_the_commands_that_show_it(local_client):
    job = local_client.submit(RunRequest(EXAMPLES / "six_hourly"))
    assert local_client.wait(job, 120) == "SUCCEEDED"
    planned = cli_json("plan", EXAMPLES / "six_hourly")["actions"]
    windows = [f"{each['properties']['since']}/{each['properties']['until']}" for each in planned]
    assert windows[0] == "2024-12-31T18:00Z/2025-01-01T00:00Z"
    assert data_of(local_client, job) == [{"window": window} for window in windows]
    assert "4  2025-01-01T18:00Z  SUCCEEDED" in cli("status", job[:7]).stdout
    assert cli("logs", job, "4").stdout.endswith(f"window={windows[3]}\n")
    assert [run["slots"] for run in local_client.runs(RunFilter(name="six-hourly"))] == [{"SUCCEEDED": 4}]
    asked = ("backfill", job, "--from", "2024-12-31T10:00", "--to", "2025-01-01", "--preview")
    assert cli_json(*asked)["times"] == ["2024-12-31T12:00Z", "2024-12-31T18:00Z"]


def test_what_failed_is_rerun_on_the_mended_code(local_client, tmp_path):
    app = hourly(tmp_path / "app", 'test "$1" = 1')
    job = local_client.submit(RunRequest(app))
    assert local_client.wait(job, 120) == "DONEWITHERROR"
    first, _, last = slots_of(local_client, job, "run_id")
    local_client.rerun(first, RerunRequest(failed=True))
    assert local_client.wait(first, 120) == "KILLED"
    (app / "work.sh").write_text("true")
    local_client.rerun(job, RerunRequest(failed=True))
    assert local_client.wait(job, 120) == "SUCCEEDED", slots_of(local_client, job, "error")
    assert slots_of(local_client, job, "run_id")[::2] == [first, last]
    assert lines_of(tmp_path / "ran") == ["0", "1", "2"]


def test_killing_a_bundle_ends_its_runs(local_client, tmp_path):
    app = hourly(tmp_path / "app", "sleep 600")
    (app / "bundle.xml").write_text(bundle_xml({"x": {}, "y": {}}))
    job = local_client.submit(RunRequest(app))
    until(lambda: len(lines_of(tmp_path / "ran")) == 2)
    local_client.kill(job)
    assert local_client.wait(job, 120) == "KILLED"
    for member in slots_of(local_client, job, "run_id"):
        assert slots_of(local_client, member) == ["KILLED"] * 3
        assert local_client.status(slots_of(local_client, member, "run_id")[0]) == "KILLED"


@pytest.fixture
def apache(corpus, tmp_path):
    """Runs one of Apache Oozie's examples from a mounted name node, and gives its slots."""
    examples = tmp_path / "user" / getpass.getuser() / "examples"
    source = corpus / "apache+oozie/examples/src/main"
    shutil.copytree(source / "apps", examples / "apps")
    for number, folder in enumerate(("00/20", "00/40", "01/00", "01/20", "01/40", "02/00"), 1):
        (instance := examples / "input-data/rawLogs/2010/01/01" / folder).mkdir(parents=True)
        shutil.copy(source / f"data/log0{number}.txt", instance)
        (instance / "_SUCCESS").touch()
    return lambda name: RunRequest(
        examples / "apps" / name / "job.properties", mounts={"hdfs://": str(tmp_path)}
    )


@pytest.mark.corpus
@pytest.mark.parametrize("name", ["cron", "cron-schedule"])
def test_apaches_cron_examples(local_client, apache, name):
    job = local_client.submit(apache(name))
    assert local_client.wait(job, 120) == "SUCCEEDED"
    assert slots_of(local_client, job, "nominal_time") == [f"2010-01-01T00:{n}0Z" for n in range(6)]


@pytest.mark.corpus
def test_apaches_sla_example(local_client, apache):
    job = local_client.submit(apache("sla"))
    assert local_client.wait(job, 120) == "SUCCEEDED"
    first, _ = slots_of(local_client, job, "run_id")
    read = local_client.describe(first)["params"]["inputData"].split(",")
    assert [uri[-5:] for uri in read] == ["01/00", "00/40", "00/20"]
    for job_id in (job, first):
        assert schedule_views.slas(local_client.store, job_id)[0]["missed"] == ["START_MISS", "END_MISS"]
