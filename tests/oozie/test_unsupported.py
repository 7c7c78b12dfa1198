"""Whatever a workflow asks for takes effect, is refused, or is named as having none."""

import pytest

from rayflow.model.errors import InputError
from rayflow.oozie.reruns import read_rerun
from rayflow.oozie.validate import validate
from tests.support.actions import Bench
from tests.support.workflows import action, configuration, load, own, problems, shell, workflow, write

LAUNCHER = "oozie.launcher.action.main.class"
CREDENTIALS = '<credentials><credential name="hcat" type="hcat"/></credentials>'


def run(tmp_path, xml, given=None):
    return Bench(tmp_path).run(load(tmp_path / "app", xml, given)[0].nodes["a"].body)


def test_a_launcher_class_fails_the_run_before_anything_is_deleted(tmp_path):
    settings = (
        f'<prepare><delete path="file://{tmp_path}/out"/></prepare>{configuration({LAUNCHER: "my.Main"})}'
    )
    outcome = run(write(tmp_path, {"out": "old"}), workflow(action(body=shell(settings=settings))))
    assert outcome.fatal and "my.Main" in outcome.message and (tmp_path / "out").exists()
    [report] = validate([tmp_path / "app"])
    assert report.needs.clients == ("Oozie's launcher",) and "my.Main" in report.warnings[0].message


def test_the_usual_launcher_class_may_be_named(tmp_path):
    settings = configuration({LAUNCHER: "org.apache.oozie.action.hadoop.ShellMain"})
    assert run(tmp_path, workflow(action(body=shell(settings=settings)))).data == {}


def test_an_unknown_credential_takes_the_error_transition_unless_credentials_are_skipped(tmp_path):
    bench, xml = Bench(tmp_path), workflow(action(body=shell(), attributes='cred="hive"'), head=CREDENTIALS)
    assert bench.error(load(tmp_path / "app", xml)[0].nodes["a"].body).code == "JA021"
    skipping, _ = load(tmp_path / "app", xml, {"oozie.credentials.skip": "true"})
    assert bench.run(skipping.nodes["a"].body).data == {}


@pytest.mark.parametrize(
    ("body", "given", "cause"),
    [
        (shell(settings=configuration({"rayflow.timeuot": "1m"})), {}, "did you mean 'timeout'"),
        (shell(settings=configuration({"rayflow.colour": "red"})), {}, "no option rayflow.colour"),
        (shell(), {"rayflow.retrys": "2"}, "did you mean 'retries'"),
        (shell(), {"oozie.suspend.on.nodes": "a"}, "oozie.suspend.on.nodes is not supported"),
        (shell(), {"oozie.default.configuration.path": "/d.xml"}, "--config"),
        (own("python", "<function>m:f</function><retry-delay>1m</retry-delay>"), {}, "without <retries>"),
        (own("external", "<start>m:f</start><interval>1m</interval>"), {}, "no <poll>"),
        (own("processor", "<class>m:C</class><mode>standalone</mode><threads>2</threads>"), {}, "no effect"),
    ],
)
def test_what_would_be_ignored_is_refused(tmp_path, body, given, cause):
    [problem] = problems(tmp_path, workflow(action(body=body)), given)
    assert cause in problem.message


def test_the_jobs_own_options_are_defaults_for_its_actions(tmp_path):
    xml = workflow(action(ok="b"), action("b", shell(settings=configuration({"rayflow.timeout": "5s"}))))
    defaults = {"config-default.xml": configuration({"rayflow.timeout": "1h"})}
    graph, _ = load(tmp_path, xml, {"rayflow.timeout": "1m"}, files=defaults)
    assert [graph.nodes[name].policy.timeout for name in "ab"] == [60, 5]


def test_validate_names_what_only_tunes_hadoop(tmp_path):
    launcher = "<launcher><queue>etl</queue><env>A=1</env></launcher>"
    queue = configuration({"mapreduce.job.queuename": "etl", "mapreduce.job.reduces": 2})
    xml = workflow(
        action(body=shell(settings=launcher), ok="b"),
        action("b", f"<map-reduce><streaming/>{queue}</map-reduce>"),
    )
    [report] = validate(
        [write(tmp_path, {"workflow.xml": xml, "job.properties": "oozie.use.system.libpath=true"})]
    )
    assert report.valid
    assert [each.message.partition("no effect here: ")[2] for each in report.warnings] == [
        "mapreduce.job.queuename, oozie.launcher.queue, oozie.use.system.libpath"
    ]


def test_a_rerun_is_not_both_of_failed_nodes_and_not():
    with pytest.raises(InputError, match="contradicts"):
        read_rerun(True, (), {"oozie.wf.rerun.failnodes": "false"})
