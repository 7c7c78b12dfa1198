"""`rayflow job` and `rayflow jobs`, as scripts written for `oozie` use them."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from rayflow.cli.main import main
from tests.support.gateway import LAKE
from tests.support.runs import RAYFLOW
from tests.support.waiting import until


@pytest.fixture
def oozie(gateway, monkeypatch, capsys):
    """Runs the command in this process, and gives what it printed: its errors, if it is to fail."""
    monkeypatch.setenv("OOZIE_URL", f"{gateway.url}/oozie/")
    monkeypatch.setenv("RAYFLOW_TOKEN", gateway.token)
    monkeypatch.delenv("OOZIE_TIMEZONE", raising=False)

    def run(line, status=0):
        monkeypatch.setattr(sys, "argv", ["oozie", *shlex.split(line)])
        with pytest.raises(SystemExit) as ended:
            main()
        printed = capsys.readouterr()
        assert ended.value.code == status, printed
        return printed.err if status else printed.out

    return run


def write_properties(path, properties):
    path.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
    return path


def id_in(output):
    return re.fullmatch(r"job: (\d{7}-\d{15}-rayflow-[WCB])\n", output)[1]


def test_a_deploy_script_needs_only_the_alias(gateway, app, tmp_path):
    write_properties(tmp_path / "job.properties", app.properties())
    script = f"""
        set -eu -o pipefail; shopt -s expand_aliases
        alias oozie={shlex.quote(shlex.join(RAYFLOW))}
        id=$(oozie job -config job.properties -Dlabel=a=b -run | awk '{{print $2}}')
        oozie job -poll $id -interval 1 -timeout 5
        oozie job -info $id | grep '^Status' | cut -d: -f2
    """
    # No URL and no token: both are in the gateway's home folder.
    environment = {**os.environ, "RAYFLOW_HOME": str(gateway.home)}
    done = subprocess.run(
        ["bash"], input=script, cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == (" SUCCEEDED\n", "")
    assert app.ran == ["first", "work a=b"]


def test_an_app_that_the_gateway_cannot_read_is_uploaded_from_beside_its_properties(
    oozie, app, tmp_path, monkeypatch, caplog
):
    monkeypatch.chdir(local := shutil.move(app.folder, tmp_path / "checkout"))
    named = {"nameNode": LAKE, "oozie.wf.application.path": f"${{nameNode}}/{app.name}", "label": "one"}
    write_properties(local / "job.properties", named)
    app.set("fail")
    assert oozie("job -config job.properties -dryrun") == "OK\n"
    job = id_in(oozie("job --config job.properties --submit --doas=ann -auth KERBEROS"))
    assert f"{local} was uploaded" in caplog.text
    assert "\nStatus        : PREP\n" in oozie(f"job -info {job}")
    assert oozie(f"job -poll {job} -verbose -timeout 0.001").split() == ["PREP", "PREP"]
    assert oozie(f"job -start {job}") == ""
    assert oozie(f"job -poll {job} -verbose").endswith("KILLED\n")

    lines = oozie(f"job -info {job} -timezone Asia/Tokyo").splitlines()
    assert lines[:8] == [
        *(f"Job ID : {job}", "-" * 132, f"Workflow Name : {app.name}", f"App Path      : {app.uri}"),
        *("Status        : KILLED", "Run           : 0", "User          : ann", "Group         : -"),
    ]
    assert re.fullmatch(r"Created       : \d{4}-\d\d-\d\d \d\d:\d\d JST", lines[8])
    assert [line[78:88].strip() for line in lines if line.startswith(f"{job}@work")] == ["ERROR"]
    assert "\nStatus            : ERROR\n" in oozie(f"job -info {job}@work")
    assert oozie(f"job -poll {job}@work -verbose") == "ERROR\n"
    assert {line.count("\t") for line in oozie(f"job -info {job} -verbose").splitlines()} == {0, 12}
    assert "working on one\n" in oozie(f"job -log {job}")
    assert oozie(f"job -definition {job}") == (local / "workflow.xml").read_text() + "\n"
    assert "<value>one</value>" in oozie(f"job -configcontent {job}")
    title, _, row, _ = oozie(f"jobs -filter 'name={app.name}\\;status=KILLED' -len 5").splitlines()
    assert title.startswith(f"{'Job ID':41}App Name     Status    User      Group     Started")
    assert row.split()[:4] == [job, app.name, "KILLED", "ann"]
    assert oozie(f"jobs -filter name={app.name} -jobtype bundle") == "No Jobs match your criteria!\n"

    (local / "workflow.xml").write_text((local / "workflow.xml").read_text().replace("/fail", "/mended"))
    oozie(f"job -rerun {job} -config job.properties -D oozie.wf.rerun.skip.nodes=first -D label=two")
    assert json.loads(oozie(f"job -poll {job[:7]} --json")) == {"status": "SUCCEEDED"}
    assert app.ran == ["first", "work one", "work two"]

    (local / "job.properties").rename(tmp_path / "signals" / "job.properties")
    error = oozie("job -config ../signals/job.properties -run", status=2)
    assert "--mount FROM=TO" in error and "beside ../signals/job.properties" in error
    assert "--mount" in oozie(f"job -run -D oozie.wf.application.path={app.uri}", status=2)


def test_a_coordinator_and_a_bundle_are_driven_by_oozies_flags(oozie, app, tmp_path):
    config = write_properties(tmp_path / "job.properties", app.properties("coord"))
    planned = oozie(f"job -dryrun -config {config}")
    assert planned.startswith("***coordJob after parsing: ***\n") and "actions is 3 ***" in planned
    job = id_in(oozie(f"job -submit -config {config}"))
    until(lambda: f"{job}@3" in oozie(f"job -info {job}"))
    oozie(f"job -suspend {job}")
    assert "\nStatus      : SUSPENDED\n" in oozie(f"job -info {job}")
    assert job in oozie(f"jobs -jobtype coordinator -resume -filter name={app.name}")
    oozie(f"job -change {job} -value 'concurrency=2;endtime={app.time(5)}'")
    info = oozie(f"job -info {job} -order desc -len 1 -filter 'nominaltime<={app.time(3)}'")
    assert f"End Time    : {app.day(5):%Y-%m-%d} 00:00 GMT\nPause Time  : -\nConcurrency : 2\n" in info
    assert re.findall(r"@(\d) +(\w+)", info) == [("3", "WAITING")]
    until(lambda: f"First Missing Dependency : {app.uri}-data/in/" in oozie(f"job -info {job}@1"))

    slots = [f"{job}@{number}\t{app.day(number):%Y-%m-%d} 00:00 GMT" for number in (1, 2)]
    assert "scope is missing" in oozie(f"job -kill {job} -action ''", status=2)
    assert oozie(f"job -kill {job} -action 1-2").splitlines() == [
        "Action ID\tNominal Time",
        "-" * 132,
        *slots,
    ]
    assert oozie(f"job -rerun {job} -date {app.time(2)} -refresh -nocleanup").splitlines()[2:] == slots[1:]
    assert "+    <value>north</value>" in oozie(f"job -update {job} -config {config} -Dregion=north -dryrun")
    assert "north" not in oozie(f"job -configcontent {job}")
    assert len(oozie(f"jobs -jobtype coord -verbose -filter id={job}").splitlines()[2].split("\t")) == 16

    bundle = id_in(oozie(f"job -run -Doozie.bundle.application.path={app.uri}"))
    until(
        lambda: re.search(r"\nStatus   : RUNNING\n(?s:.*)-C +RUNNING +1 +DAY", oozie(f"job -info {bundle}"))
    )
    oozie(f"job -kill {bundle}")
    assert oozie(f"jobs -jobtype bundle -filter id={bundle}").splitlines()[2].split()[2] == "KILLED"


def test_the_server_is_asked_after_and_mistakes_are_named(oozie, gateway, app, monkeypatch):
    assert oozie("admin -status") == "System mode: NORMAL\n"
    assert oozie("admin -version").startswith("Oozie server build version: rayflow-")
    assert oozie("version").startswith("Oozie client build version: rayflow-")
    for flag in ("-oozie", "--oozie"):
        oozie(f"validate {flag} {gateway.url}/oozie {app.folder}/workflow.xml")
    for line, cause in {
        "job": "give one of -run",
        "job -run -kill 1": "not -run and -kill",
        "job -run": "-config job.properties",
        "job -run -config absent.properties": "absent.properties: cannot be read",
        "job -run -D delimiter=\x01": "'delimiter' has a character that XML cannot hold",
        "job -kill ''": "the id after -kill is empty",
        "job -info ../admin/status": "E0604",
        "job -errorlog 1": "-errorlog is not offered",
        "job -change 1": "-change needs a -value",
        "job -kill 1-B -coordinator daily": "-coordinator has no effect with -kill",
        "job -suspend 1-C -action 2": "-action has no effect with -suspend",
        "job -start 1-W -D day=5": "-D has no effect with -start",
        "job -run -D a=b -timeout 0": "-timeout has no effect with -run",
        "job -rerun 1-W -action 2": "-action has no effect with -rerun of 1-W",
        "job -rerun 1-C -action 2 -coordinator daily": "-coordinator has no effect",
        "job -info 1-C -allruns -len 1": "-len has no effect",
        "job -info 1 -D 'header:Authorization=Bearer wrong'": "the token is unknown",
        "jobs -localtime -timezone UTC": "not both",
        "jobs -kill": "filter is missing",
        "admin -sharelibupdate": "-sharelibupdate is not offered",
        "admin -status -username ann -password wrong": "the token is unknown",
    }.items():
        assert cause in oozie(line, status=2), line
    monkeypatch.delenv("OOZIE_URL")
    assert "start `rayflow serve`" in oozie("jobs", status=1)
    assert oozie(f"admin -oozie {gateway.url}/oozie -status") == "System mode: NORMAL\n"


def test_a_coordinators_rerun_takes_its_own_properties_and_new_ones_only_by_an_update(oozie, app, tmp_path):
    app.edit("coordinator.xml", "at ${coord:nominalTime()}", "${place}")
    app.deliver(1)
    own = app.properties("coord", region="north", place="${region}-pole", db_password="hunter2-long")
    config = write_properties(tmp_path / "job.properties", own)
    job = id_in(oozie(f"job -run -config {config}"))
    until(lambda: app.ran)
    oozie(f"job -poll {job}@1")
    rerun = f"job -rerun {job} -action 1 -config {config}"
    assert "would change place, region; " in oozie(f"{rerun} -D region=south", status=2)
    oozie(rerun)
    oozie(f"job -poll {job}@1")
    oozie(f"job -update {job} -config {config} -D region=south")
    oozie(f"{rerun} -D region=south")
    oozie(f"job -poll {job}@1")
    assert app.ran[1::2] == ["work north-pole", "work north-pole", "work south-pole"]


def test_a_choice_that_is_empty_or_unused_never_comes_to_mean_the_whole_job(oozie, gateway, app):
    job = id_in(oozie(f"job -run -Doozie.bundle.application.path={app.uri}"))
    for line, cause in {
        f"job -rerun {job} -coordinator ''": "is empty",
        f"job -rerun {job} -coordinator daily -date ''": "is empty",
        f"kill {job} --slots ''": "after --slots is empty",
        f"rerun {job} --cleanup --dates ''": "after --dates is empty",
        f"kill {job} --action work": "--action goes with --subtask",
        f"kill {job} --slots 1 --subtask 1": "not both",
        f"plan {app.folder}/bundle.xml --svg {app.folder}/graph.svg": "--svg draws a workflow",
    }.items():
        assert cause in oozie(f"{line} --url {gateway.url}", status=2), line
    assert gateway.http.post(f"/api/v1/schedules/{job}/slots/rerun", json={"numbers": ""}).status_code == 422
    assert gateway.run(job)["status"] in ("PREP", "RUNNING")


def test_a_coordinator_that_ends_with_the_year_9999_is_shown_in_any_zone(oozie, gateway, app):
    app.edit("coordinator.xml", app.time(4), "9999-12-31T23:59Z")
    job = id_in(oozie(f"job -run -Doozie.coord.application.path={app.uri}"))
    assert "End Time    : 9999-12-31 23:59 UTC\n" in oozie(f"job -info {job} -timezone Asia/Tokyo")
    answer = gateway.http.get(f"/oozie/v2/job/{job}", params={"timezone": "Asia/Tokyo"})
    assert answer.json()["endTime"] == "Fri, 31 Dec 9999 23:59:00 UTC"
