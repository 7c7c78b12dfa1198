"""`validate`, and the migration report that is made of it."""

from pathlib import Path

import pytest

from rayflow.cli.validation_report import report_json, report_text
from rayflow.model.site import Site
from rayflow.oozie.validate import validate
from rayflow.settings import Settings
from tests.support.workflows import action, configuration, load, own, problems, shell, workflow, write

PIG = '<pig><prepare><delete path="${nameNode}/out"/></prepare><script>a</script><param>${day}</param></pig>'


def sub_workflow(path, rest=""):
    return workflow(action(body=f"<sub-workflow><app-path>{path}</app-path>{rest}</sub-workflow>"))


def needs(folder):
    return {
        str(Path(r.path).relative_to(folder).parent): (r.needs.clients, r.needs.mounts, r.needs.parameters)
        for r in validate([folder])
    }


def test_a_caller_needs_what_it_starts_and_gives_it_parameters(tmp_path):
    files = {
        "top/job.properties": "nameNode=hdfs://nn\noozie.wf.application.path=${nameNode}/apps/top\nday=1",
        "top/workflow.xml": sub_workflow("${nameNode}/apps/top/middle", "<propagate-configuration/>"),
        "top/middle/workflow.xml": sub_workflow("/apps/load", "<propagate-configuration/>"),
        "load/workflow.xml": workflow(action(body=PIG)),
        "alone/workflow.xml": workflow(action(body=PIG)),
        "loop/workflow.xml": sub_workflow("${wf:appPath()}"),
        ".git/workflow.xml": "",
        "pom.xml": "<project/>",
    }
    assert needs(write(tmp_path, files)) == {
        "top": (("pig",), ("hdfs://",), ()),
        "top/middle": (("pig",), ("hdfs://",), ()),
        "load": (("pig",), ("hdfs://",), ()),
        "alone": (("pig",), ("hdfs://",), ("day", "nameNode")),
        "loop": ((), (), ()),
    }


def test_what_oozie_would_trip_over_later_is_a_warning(tmp_path):
    body = shell("${wf:actionData('aa')}${wf:usr()}")
    write(
        tmp_path, {"workflow.xml": workflow(action(body=body), action("b")), "job.properties": 'in="/data"'}
    )
    [report] = validate([tmp_path])
    warnings = "\n".join(map(str, report.warnings))
    assert report.valid
    for words in (
        "'wf:user'",
        "asks about 'aa'",
        "no route leads to 'b'",
        "quotes",
    ):
        assert words in warnings


def test_the_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {
        "a/workflow.xml": workflow(action(body=shell())),
        "b/workflow.xml": workflow(action(body=PIG)),
        "b/job.properties": "nameNode=hdfs://nn",
        "c/workflow.xml": workflow(action(ok="ned")),
    }
    write(tmp_path, files)
    reports, site = validate(["."]), Site(clients={"pig": "/absent"})
    assert report_text(reports, Settings(site=site)).splitlines()[:2] == [
        "a/workflow.xml: valid, and runs as it is",
        "b/workflow.xml: valid, and needs pig; a mount for hdfs://nn; the file a; -D for day",
    ]
    mounted = report_text(reports, Settings(site=site, mounts={"hdfs://": "lake"})).splitlines()
    assert mounted[2].startswith("c/workflow.xml:3: error: ")
    assert mounted[4:] == [
        "3 definitions. Ready to run: 1. Valid, with needs: 1. Invalid: 1.",
        "",
        "   1 needs pig         not on this host; install it, or set site.clients.pig in rayflow.toml",
        "   1 needs files       put each in the app or under a mount, and in a <file>",
        "   1 needs parameters  set each with -D name=value, or all with --config FILE",
    ]
    described = report_json(reports)
    assert described[1]["needs"] == {
        "clients": ["pig"],
        "files": ["a"],
        **{kind: [] for kind in ("commands", "servers", "classes", "tables")},
        "mounts": ["hdfs://nn"],
        "parameters": ["day"],
        "secrets": [],
    }
    assert (described[2]["valid"], described[2]["errors"][0]["line"]) == (False, 3)


def test_a_bad_path_does_not_hide_the_others(tmp_path):
    write(
        tmp_path,
        {"good/workflow.xml": workflow(action()), "empty/notes.txt": "", "cut/workflow.xml": "<work"},
    )
    reports = validate(tmp_path / name for name in ("absent.xml", "empty", "cut", "good"))
    assert [report.valid for report in reports] == [False, False, False, True]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (
            own("python", "<function>job.py:f</function>"),
            "no file job.py among the app's files; did you mean 'jobs.py'",
        ),
        (own("processor", "<class>broken.py:Job</class>"), "broken.py cannot be imported: "),
        (own("external", "<start>jobs.py:f</start><poll>../x.py:f</poll>"), "outside the app's folder"),
        (own("python", "<function>jobs.py</function>"), "names no Python object"),
        (own("python", "<function>jobs.py:f</function>"), None),
        (own("python", "<function>installed.module:f</function>"), None),
        (own("python", "<function>${which}.py:f</function>"), None),
    ],
)
def test_the_python_files_that_actions_name_are_checked_and_not_run(tmp_path, body, cause):
    write(tmp_path, {"workflow.xml": workflow(action(body=body)), "jobs.py": "1 / 0", "broken.py": "def ("})
    [report] = validate([tmp_path])
    assert [(error.line, cause in error.message) for error in report.errors] == ([(3, True)] if cause else [])
    assert validate([tmp_path], alone=True)[0].valid


@pytest.mark.corpus
def test_every_real_definition_is_valid(corpus):
    paths = [corpus / line for line in (corpus / "definitions.txt").read_text().splitlines()]
    reports = validate(paths)
    assert len(reports) == len(paths) > 0
    assert [str(error) for report in reports for error in report.errors] == []


@pytest.mark.parametrize("in_file", [False, True])
@pytest.mark.parametrize("values", [{"stage": "${stage}"}, {"stage": "${stage}_1", "dir": "/${stage}"}])
def test_a_default_that_names_itself_is_a_parameter_to_give(tmp_path, in_file, values):
    xml = workflow(
        action(body=shell("${stage}")), head="" if in_file else configuration(values, "parameters")
    )
    write(tmp_path, {"workflow.xml": xml, "config-default.xml": configuration(values if in_file else {})})
    [report] = validate([tmp_path])
    assert (report.errors, report.needs.parameters) == ([], ("stage",))
    assert load(tmp_path, xml, {"stage": "tmp"})[1]["stage"] == "tmp"
    [problem] = problems(tmp_path, xml)
    assert "-D stage=" in problem.message


def test_an_unset_variable_in_the_application_path_is_named(tmp_path):
    write(tmp_path, {"job.properties": "oozie.wf.application.path=${nameNode}/apps/etl"})
    [report] = validate([tmp_path / "job.properties"])
    assert ["'nameNode'" in error.message for error in report.errors] == [True]


def test_a_misspelt_part_of_an_sla_is_an_error(tmp_path):
    sla = '<info xmlns="uri:oozie:sla:0.2"><should-ned>5</should-ned></info>'
    write(tmp_path, {"workflow.xml": workflow(action().replace("</action>", f"{sla}</action>"))})
    assert "did you mean 'should-end'" in str(validate([tmp_path])[0].errors)
