"""Oozie's language from end to end, on Ray."""

import json
import shutil
from importlib.util import find_spec

import pytest
from lxml import etree

from rayflow.model.errors import InputError
from rayflow.submission.requests import RerunRequest
from tests.support.runs import EXAMPLES, action, cli, lines_of, sh, write_app
from tests.support.workflows import configuration, decision, workflow, write

pytestmark = pytest.mark.ray

SHOW = """#!/usr/bin/env python3
import os, xml.etree.ElementTree as tree
for entry in tree.parse(os.environ["OOZIE_ACTION_CONF_XML"]).getroot():
    if entry[0].text.startswith("my."):
        print(f"{entry[0].text[3:]}={entry[1].text}")
print("files=" + " ".join(sorted(name for name in os.listdir() if name[0] != ".")))
"""


def actions(local_client, finished):
    return {each["name"]: each for each in local_client.describe(finished.id)["actions"]}


def layer(source, names):
    return configuration({f"my.{name}": source for name in names})


def test_an_action_gets_its_configuration_credentials_and_libraries(tmp_path, lake, run, local_client):
    head = (
        f"<global><name-node>${{nameNode}}</name-node><job-xml>global.xml</job-xml>"
        f"{layer('global', 'de')}</global>"
        '<credentials><credential name="meta" type="hcat">'
        "<property><name>my.metastore</name><value>${store}</value></property></credential></credentials>"
    )
    body = (
        f'<shell xmlns="uri:oozie:shell-action:1.0"><job-xml>/conf/own.xml</job-xml>{layer("inline", "e")}'
        "<exec>show.py</exec><file>${wf:appPath()}/bin/show.py</file><capture-output/></shell>"
    )
    files = {
        "workflow.xml": workflow(action("a", body, attributes='cred="meta"'), head=head),
        "job.properties": "nameNode=hdfs://nn:8020\noozie.wf.application.path=${nameNode}/apps/demo\n"
        "oozie.libpath=${nameNode}/shared,/absent\nstore=thrift://meta\nmy.not=entered",
        "global.xml": layer("global file", "abcde"),
        "config-default.xml": layer("default", "cde"),
        "bin/show.py": SHOW,
        "lib/own.jar": "",
    }
    write(lake, {"conf/own.xml": layer("own file of ${wf:name()}", "bcdef"), "shared/common.jar": ""})
    finished = run(write(tmp_path / "每日 R&D", files))
    assert actions(local_client, finished)["a"]["data"] == {
        "a": "global file",
        "b": "global file",
        "f": "own file of test",
        "c": "default",
        "d": "global",
        "e": "inline",
        "metastore": "thrift://meta",
        "files": "common.jar own.jar show.py",
    }


def test_retries_are_spent_and_then_the_handler_gets_oozies_code(tmp_path, run, local_client):
    move = '<fs><move source="hdfs://nn/absent" target="/b"/></fs>'
    asked = ("wf:lastErrorNode()", "wf:errorCode('a')", "wf:transition('a')", "wf:errorMessage('a')")
    tell = sh('printf "said=%s|%s|%s|%.16s" "$@"', *(f"${{{each}}}" for each in asked), capture=True)
    retries = 'retry-max="${times}" retry-interval="0" retry-policy="exponential"'
    app = write_app(
        tmp_path / "app", action("a", move, error="b", attributes=retries) + action("b", tell), start="a"
    )
    finished = run(app, {"times": 4})
    seen = actions(local_client, finished)
    assert (finished.status, seen["a"]["status"], seen["a"]["attempts"]) == ("SUCCEEDED", "ERROR", 5)
    assert seen["b"]["data"] == {"said": "a|FS006|b|move: the source"}


def test_nodes_without_a_job_have_oozies_status_id_and_tracker(tmp_path, run, local_client):
    functions = ("actionExternalStatus", "actionExternalId", "actionTrackerUri")
    asked = [" ".join(f"${{wf:{name}('{node}')}}" for name in functions) for node in "abc"]
    nodes = action("a", "<fs/>", "b") + decision("b", [("end", "false")], "c")
    nodes += action("c", '<fs><move source="hdfs://nn/absent" target="/b"/></fs>', error="d")
    nodes += action("d", sh('echo "said=$1, $2, $3"', *asked, capture=True))
    finished = run(write_app(tmp_path / "app", nodes, start="a"))
    assert actions(local_client, finished)["d"]["data"] == {"said": "OK - -, c - -, ERROR - -"}


def test_oozies_rerun_properties(tmp_path, run, local_client):
    marks = tmp_path / "marks"
    note = 'echo "$1" >> "$2"; echo "from=$1"; test "$3" = true'
    nodes = action("a", sh(note, "a${wf:run()}", marks, "true", capture=True), "b")
    nodes += action("b", sh(note, "b${wf:run()}-${wf:actionData('a')['from']}", marks, "${mended}"))
    finished = run(write_app(tmp_path / "app", nodes, start="a"), {"mended": False})

    def rerun(**params):
        local_client.rerun(
            finished.id,
            RerunRequest(params={name.replace("_", "."): value for name, value in params.items()}),
        )
        return finished.wait().status

    assert rerun(oozie_wf_rerun_failnodes="true", mended="true") == "SUCCEEDED"
    assert rerun(oozie_wf_rerun_skip_nodes=" a,") == "SUCCEEDED"
    assert rerun(oozie_wf_rerun_skip_nodes=":start:") == "SUCCEEDED"
    assert lines_of(marks) == ["a0", "b0-a0", "b1-a0", "b2-a0", "a3", "b3-a3"]
    with pytest.raises(InputError, match="E0404"):
        rerun(oozie_wf_rerun_skip_nodes="a", oozie_wf_rerun_failnodes="true")
    with pytest.raises(InputError, match="E0807"):
        rerun(oozie_wf_rerun_skip_nodes="c")


def test_a_secret_stays_hidden_up_and_down_a_sub_workflow(tmp_path, run, local_client):
    given = configuration({"login": "ada/${db_password}"})
    call = f"<sub-workflow><app-path>child</app-path>{given}</sub-workflow>"
    app = write_app(tmp_path / "app", action("a", call), start="a")
    child = action("b", sh('echo "denied: $1 $2" >&2; exit 1', "${login}", "${api_token}"))
    write_app(
        app / "child", child, start="b", files={"config-default.xml": configuration({"api_token": "t-98765"})}
    )
    finished = run(app, {"db_password": "swordfish"})
    views = [
        local_client.describe(finished.id),
        local_client.describe(actions(local_client, finished)["a"]["external_id"]),
    ]
    for text in (*map(json.dumps, views), finished.logs()):
        assert "denied: ada/*** ***" in text
        assert "swordfish" not in text and "t-98765" not in text


def test_a_sub_workflow_on_the_name_node_inherits_the_global_section(tmp_path, lake, run):
    write_app(lake / "apps/child", action("b", '<fs><mkdir path="/made/${day}"/></fs>'), start="b")
    call = "<sub-workflow><app-path>/apps/child</app-path><propagate-configuration/></sub-workflow>"
    parent = workflow(action("a", call), head="<global><name-node>hdfs://nn</name-node></global>")
    assert run(write(tmp_path / "app", {"workflow.xml": parent}), {"day": "5"}).error is None
    assert (lake / "made/5").is_dir()


def test_a_sub_workflow_can_ask_for_its_parents_libraries(tmp_path, run):
    asks = configuration({"oozie.wf.subworkflow.classpath.inheritance": "${inherit}"})
    call = f"<sub-workflow><app-path>child</app-path>{asks}</sub-workflow>"
    app = write(write_app(tmp_path / "app", action("a", call), start="a"), {"lib/parent.jar": ""})
    write_app(app / "child", action("b", sh("test -f parent.jar")), start="b")
    assert [run(app, {"inherit": each}).status for each in (True, False)] == ["SUCCEEDED", "KILLED"]


def test_a_workflow_loops_by_its_own_path_and_hands_down_oozies_properties(tmp_path, lake, run):
    again = f"<app-path>${{wf:appPath()}}</app-path>{configuration({'n': '${n - 1}'})}"
    seen = "${n}-${wf:conf('oozie.mine')}-${wf:conf('mine')}-${wf:conf('oozie.action.subworkflow.depth')}"
    countdown = workflow(
        action("a", f'<fs><touchz path="hdfs://nn/out/{seen}"/></fs>', "more"),
        decision("more", [("again", "${n gt 1}")], "end"),
        action("again", f"<sub-workflow>{again}</sub-workflow>"),
    )
    files = {
        "job.properties": "oozie.wf.application.path=hdfs://nn/apps/countdown.xml\nn=3\noozie.mine=o\nmine=m",
        "countdown.xml": countdown,
        "workflow.xml": workflow(action("a", '<fs><touchz path="hdfs://nn/out/another"/></fs>')),
    }
    assert run(write(tmp_path / "app", files)).error is None
    assert sorted(path.name for path in (lake / "out").iterdir()) == ["1-o--2", "2-o--1", "3-o-m-"]


def test_plan_needs_no_parameters_and_draws(tmp_path):
    write(
        tmp_path,
        {
            "workflow.xml": workflow(
                action("a", sh("${unset}")), head=configuration({"p": None}, "parameters")
            )
        },
    )
    assert "-> end  (on error: fail)" in cli("plan", tmp_path, "--svg", tmp_path / "graph.svg").stdout
    assert etree.parse(tmp_path / "graph.svg").xpath("//@data-node") == [":start:", "a", "end", "fail"]


@pytest.mark.skipif(not (find_spec("pyspark") and shutil.which("java")), reason="needs Java and pyspark")
def test_the_spark_example_builds_its_report_once(lake, run, local_client):
    assert run(EXAMPLES / "spark_report").error is None
    [part] = lake.glob("reports/revenue/part-*")
    assert lines_of(part) == [
        "region,orders,revenue",
        "east,1,210.25",
        "north,2,135.75",
        "south,2,100.00",
        "west,1,9.99",
    ]
    again = run(EXAMPLES / "spark_report")
    assert (again.status, actions(local_client, again)) == ("SUCCEEDED", {})
