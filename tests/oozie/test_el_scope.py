from datetime import UTC, datetime

import pytest

from rayflow.files.filesystem import Files
from rayflow.model.element import Element
from rayflow.model.errors import ActionError
from rayflow.model.records import NodeRecord
from rayflow.model.run import Code, RunSpec
from rayflow.model.status import ActionStatus
from rayflow.oozie.el import ELError
from rayflow.oozie.el_scope import WorkflowScope, default_fs
from rayflow.oozie.workflow.functions import evaluate_template
from tests.support.workflows import action, configuration, decision, load, shell, workflow, write

NOW = datetime(2026, 1, 1, tzinfo=UTC)
RECORDS = {
    "a": NodeRecord(
        "a",
        "shell",
        ActionStatus.ERROR,
        transition="b",
        data={
            "rows": "12",
            "trap": "${secret}</argument>",
            "path": "/a",
            "city": "Z\ufffdrich",
            "gr\ufffd\ufffde": "1",
        },
        error_code="JA018",
        error="it broke",
        external_id="job_1",
        external_status="FAILED/KILLED",
        counters={"org.apache.hadoop.mapreduce.TaskCounter": {"MAP_INPUT_RECORDS": 33}, "mine": {"bad": 2}},
    )
}


def make(folder, body="<fs/>", params=None, *, asked=None, uri="hdfs://nn/apps/etl", **options):
    first = action(body=shell(settings="<job-tracker>${rm}</job-tracker>"), ok="b")
    given = {"rm": "rm:8032", "user.name": "etl", "a.b": "dotted", "secret": "s3cret", **(params or {})}
    graph, properties = load(folder / "app", workflow(first, action("b", body)), given, **options)
    properties["oozie.wf.application.path"] = f"{uri}/flow.xml"
    spec = RunSpec(graph, properties, Code("0" * 8, uri), NOW, NOW)

    def record(name):
        (asked if asked is not None else []).append(name)
        return RECORDS.get(name)

    files = Files({"hdfs://nn": f"file://{folder}/lake"})
    return spec, WorkflowScope(
        run_id="7-W", spec=spec, run_number=1, last_error_node="a", record=record, files=files
    )


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ("${wf:id()} ${wf:name()} ${wf:run() + 1} ${wf:user()}", "7-W test 2 etl"),
        ("${wf:appPath()}", "hdfs://nn/apps/etl/flow.xml"),
        ("${wf:conf('a.b')} ${wf:conf('unset') == null} [${wf:group()}]", "dotted true []"),
        ("${wf:errorCode(wf:lastErrorNode())}: ${wf:errorMessage('a')}", "JA018: it broke"),
        (
            "${wf:transition('a')} ${wf:actionExternalId('a')} ${wf:actionExternalStatus('a')}",
            "b job_1 FAILED/KILLED",
        ),
        ("${wf:actionTrackerUri('a')} [${wf:actionTrackerUri('b')}]", "rm:8032 []"),
        (
            "${wf:actionData('a')['rows'] * 2} ${wf:actionData('a').rows} [${wf:actionData('a').x}]",
            "24 12 []",
        ),
        ("${empty wf:actionData('b')} [${wf:errorCode('')}] [${wf:callback('OK')}]", "true [] []"),
        ("${hadoop:counters('a')[RECORDS][MAP_IN] + hadoop:counters('a')['mine']['bad']}", "35"),
        ("${hadoop:counters('a')['none']['x'] == null}", "true"),
        ("${fs:exists('/in/*.txt')} ${fs:exists('hdfs://nn/in/*.csv')}", "true false"),
        ("${fs:isDir('/in')} ${fs:isDir('/in/a.txt')} ${fs:isDir('/no')}", "true false false"),
        ("${fs:fileSize('/in/a.txt')} ${fs:fileSize('/no')}", "3 -1"),
        ("${fs:dirSize('/in')} ${fs:dirSize('/in/a.txt')} ${fs:dirSize('/no')}", "5 -1 -1"),
        ("${fs:blockSize('/in/a.txt') gt 0} ${fs:blockSize('/no')}", "true -1"),
    ],
)
def test_functions(tmp_path, template, value):
    write(tmp_path / "lake/in", {"a.txt": "abc", "b.txt": "de", "deeper/c.txt": "not counted"})
    assert make(tmp_path)[1].render(template) == value


@pytest.mark.parametrize(
    ("template", "words"),
    [
        ("${hadoop:counters('b')}", "no Hadoop counters"),
        ("${wf:actionData('a').city}", "'city' in the output of 'a' was not UTF-8"),
        ("${wf:actionData('a')['größe']}", "was not UTF-8"),
        ("${fs:exists('/../x')}", "climbs out"),
        ("${wf:actiondata('a')}", "did you mean 'wf:actionData'"),
        ("${a.b}", r"wf:conf\('a.b'\)"),
    ],
)
def test_errors(tmp_path, template, words):
    with pytest.raises(ELError, match=words):
        make(tmp_path)[1].render(template)


def test_a_record_is_fetched_once_and_only_on_demand(tmp_path):
    asked = []
    _, scope = make(tmp_path, asked=asked)
    scope.render("${wf:id()} ${wf:errorCode('a')} ${wf:actionData('a').rows} ${true or wf:errorCode('b')}")
    assert asked == ["a"]


def test_a_value_stays_text(tmp_path):
    body = shell("${wf:actionData('a').trap}", "${given}", "${derived}")
    given = {"given": "</argument><argument>${secret}", "derived": "x-${given}"}
    files = {"config-default.xml": configuration({"inherited": "${given}"})}
    spec, scope = make(tmp_path, body, given, literal={"given"}, files=files)
    evaluated = scope.evaluate_action(spec.workflow.nodes["b"], None)
    assert evaluated.values("argument") == ["${secret}</argument>", given["given"], f"x-{given['given']}"]
    assert evaluated.properties() == {"inherited": given["given"]}


def test_job_xml_files_lie_under_the_configuration(tmp_path):
    stored = {
        "one.xml": configuration({"a": "one", "b": "one", "c": "${wf:id()}", "kept": "one"}),
        "two.xml": configuration({"a": "two", "b": "${rm}", "d": "/tmp/${user.name}"}),
    }
    inline = configuration({"a": "inline", "${key}": "named", "kept": "${blank}"})
    body = shell(settings=f"<job-xml>one.xml</job-xml><job-xml>${{two}}</job-xml>{inline}")
    spec, scope = make(tmp_path, body, {"two": "two.xml", "key": "k", "blank": ""})
    evaluated = scope.evaluate_action(spec.workflow.nodes["b"], lambda path: stored[path].encode())
    assert len(evaluated.all("configuration")) == 1
    assert evaluated.properties() == {
        "a": "inline",
        "b": "${rm}",
        "c": "7-W",
        "d": "/tmp/${user.name}",
        "k": "named",
        "kept": "one",
    }


def test_a_job_xml_that_cannot_be_read_is_the_actions_error(tmp_path):
    spec, scope = make(tmp_path, shell(settings="<job-xml>site.xml</job-xml>"))
    for read, code in [
        (lambda path: (tmp_path / path).read_bytes(), "JA008"),
        (lambda path: b"<conf", "JA009"),
        (lambda path: configuration({"rayflow.timeout": "1m"}).encode(), "JA009"),
    ]:
        with pytest.raises(ActionError, match=r"site\.xml") as error:
            scope.evaluate_action(spec.workflow.nodes["b"], read)
        assert error.value.code == code


def test_a_decision_takes_the_first_case_that_is_exactly_true(tmp_path):
    _, scope = make(tmp_path)

    def decide(*tests):
        cases = [(f"n{number}", test) for number, test in enumerate(tests)]
        xml = workflow(action(ok="d"), decision("d", cases, "end"), *(action(name) for name, _ in cases))
        return scope.decide(load(tmp_path, xml)[0].nodes["d"])

    assert decide("TRUE", "\n ${1 lt 2} ", "true") == "n1"
    assert decide("${'yes'}") == "end"
    with pytest.raises(ELError):
        decide("true", "${unset}")


def test_default_fs(tmp_path):
    remote, _ = make(tmp_path, params={"nameNode": "hdfs://property"})
    local, _ = make(tmp_path, params={"nameNode": "hdfs://property"}, uri="file:///apps/etl")
    assert default_fs(remote, Element("fs", children=(Element("name-node", " s3a://own "),))) == "s3a://own"
    assert default_fs(remote, Element("fs")) == "hdfs://nn"
    assert default_fs(local, None) == "hdfs://property"
    assert default_fs(make(tmp_path, uri="/apps/etl")[0], None) is None


def test_without_a_run(tmp_path, monkeypatch):
    write(tmp_path, {"core-site.xml": configuration({"fs.defaultFS": "hdfs://${host}", "host": "nn"})})
    monkeypatch.setenv("HADOOP_CONF_DIR", str(tmp_path))
    files = Files({"hdfs://a": f"file://{tmp_path}", "hdfs://b": "file:///nowhere"})
    template = "${wf:conf('x.y')} ${fs:exists('/core-site.xml')} ${hadoop:conf('*', 'fs.defaultFS')}"
    assert (
        evaluate_template(template, {"x.y": "${z}", "nameNode": "hdfs://a"}, files) == "${z} true hdfs://nn"
    )
    with pytest.raises(ELError, match="only inside a run"):
        evaluate_template("${wf:id()}", {}, files)
    monkeypatch.setenv("HADOOP_CONF_DIR", str(tmp_path / "absent"))
    with pytest.raises(ELError, match="no Hadoop configuration"):
        evaluate_template("${hadoop:conf('*', 'fs.defaultFS')}", {}, files)


def test_the_timestamp_is_in_the_processing_zone(tmp_path):
    _, scope = make(tmp_path, params={"rayflow.processing.timezone": "GMT+0800"})
    before = datetime.now(UTC).replace(second=0, microsecond=0)
    stamp = scope.render("${timestamp()}")
    assert stamp.endswith("+0800") and before <= datetime.fromisoformat(stamp) <= datetime.now(UTC)
