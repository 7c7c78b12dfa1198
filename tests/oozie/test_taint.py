"""A trigger-only token's value, where the trigger cannot see what becomes of it."""

from datetime import UTC, datetime

import pytest

from rayflow.engine.rerun_plan import PreviousPass, plan_reuse
from rayflow.model.errors import ForbiddenError
from rayflow.model.records import NodeRecord
from rayflow.model.run import Triggered
from rayflow.model.status import ActionStatus
from rayflow.oozie.reruns import with_params
from rayflow.oozie.taint.guard import passed_by_python
from rayflow.submission import app_runs
from rayflow.submission.app_runs import source_of
from tests.support.attempts import child, deploy, rerun_spec, script, stored
from tests.support.workflows import action, configuration, workflow

NOW = datetime(2026, 1, 5, tzinfo=UTC)
OUTPUT = "${wf:actionData('a')['out']}"


def one(body, **options):
    return workflow(action(body=body), **options)


def runs(program):
    return script("echo ran=yes", program=program)


def passing(value, grandchild):
    return {"workflow.xml": one(child("c", configuration({"p": value}))), "c/workflow.xml": grandchild}


def after_output(argument, body, settings=""):
    first = action(body=script('echo "out=$1"', argument, settings=settings), ok="b")
    return {"workflow.xml": workflow(first, action("b", body))}


WITH_FILE = "<job-xml>job.xml</job-xml>"
CHOOSES_CODE = {
    "a child's property": passing("${v}", one(runs("${p}"))),
    "a propagated property": {
        "workflow.xml": one(child("c", "<propagate-configuration/>")),
        "c/workflow.xml": one(runs("${wf:conf('v')}")),
    },
    "a child's default": passing("${v}", one(runs("${q}"), head=configuration({"q": "${p}"}, "parameters"))),
    "a child's name": passing("${v}", one(runs("${wf:name()}"), name="${p}")),
    "a grandchild": {
        **passing("${v}", one(child("g", configuration({"q": "${trim(p)}"})))),
        "c/g/workflow.xml": one(runs("${q}")),
    },
    "a child's setting": {
        **passing("${v}", one(runs("sh"))),
        "c/config-default.xml": configuration({"oozie.libpath": "${p}"}),
    },
    "a job-xml file": {
        "workflow.xml": one(script("echo ran=yes", settings=WITH_FILE)),
        "job.xml": configuration({"mapred.mapper.class": "${v}"}),
    },
    "config-default.xml": {
        "workflow.xml": one(runs("sh")),
        "config-default.xml": configuration({"mapred.mapper.class": "${v}"}),
    },
    "captured output": after_output("${v}", runs(OUTPUT)),
    "output after a job-xml file": {
        **after_output("sh", runs(OUTPUT), WITH_FILE),
        "job.xml": configuration({"k": "${v}"}),
    },
    "captured output in a child": {
        **after_output("${v}", child("c", configuration({"p": OUTPUT}))),
        "c/workflow.xml": one(runs("${p}")),
    },
}


def triggered(local_client, files, value, *, restricted=True):
    return app_runs.for_trigger(
        local_client.scheduler.resolver,
        deploy(local_client, files, declares="v"),
        {"v": value},
        NOW,
        restricted=restricted,
    )


def is_refusal(outcome):
    return outcome.fatal and "trigger-only token" in outcome.message


@pytest.mark.parametrize("way", CHOOSES_CODE)
def test_it_chooses_no_code_in_a_run_or_its_rerun(idle, worker, way):
    spec = stored(triggered(idle, CHOOSES_CODE[way], "sh"))
    assert is_refusal(worker.run(spec))
    assert is_refusal(worker.run(rerun_spec(idle, spec, {})))
    assert is_refusal(worker.run(with_params(spec, {"other": "1"})))


@pytest.mark.parametrize("way", [way for way in CHOOSES_CODE if way != "a child's setting"])
def test_an_admins_value_may(idle, worker, way):
    spec = triggered(idle, CHOOSES_CODE[way], "sh")
    assert worker.run(rerun_spec(idle, spec, {"v": "sh"})) == {"ran": "yes"}


def test_a_day_goes_into_a_childs_arguments_and_options(idle, worker):
    uses = script('echo "got=$1"', "${p}", settings=configuration({"java.opts": "${p}"}))
    spec = triggered(idle, passing("-Xmx1g -Ddir=/data/${v}", one(uses)), "2026-01-05")
    assert worker.run(spec) == {"got": "-Xmx1g -Ddir=/data/2026-01-05"}


def test_what_it_never_reached_is_free(idle, worker):
    files = after_output("sh", script("echo ran=yes", "${v}", program=OUTPUT))
    assert worker.run(triggered(idle, files, "any text; at all")) == {"ran": "yes"}


@pytest.mark.parametrize("in_child", [False, True])
def test_captured_text_adds_no_words_to_a_command(idle, worker, in_child):
    files = after_output("${v}", script(f"echo got={OUTPUT}"))
    if in_child:
        files = after_output("${v}", child("c", configuration({"p": OUTPUT})))
        files["c/workflow.xml"] = one(script("echo got=${p}"))
    assert worker.run(triggered(idle, files, "monday")) == {"got": "monday"}
    assert "could add words" in worker.run(triggered(idle, files, "x; echo more=1")).message


def test_output_that_a_rerun_keeps_stays_marked_when_an_admin_replaces_the_value(idle, worker):
    spec = triggered(idle, CHOOSES_CODE["captured output"], "sh")
    records = {"a": NodeRecord("a", "shell", ActionStatus.OK, data={"out": "sh"})}
    fresh = rerun_spec(idle, spec, {"v": "bash"})
    reuse = plan_reuse(PreviousPass(spec, records, {}, ()), fresh, failed_only=True, skip=())
    assert is_refusal(worker.run(reuse.spec, records))


def test_a_repeated_trigger_has_the_same_tainted_properties(idle):
    version = deploy(idle, passing("${dir}", one(runs("sh"))), {"dir": "/data/${v}"}, declares="v")
    source = source_of(version, params := {"v": "5"}, restricted=True)
    cast = app_runs.template_for(idle.scheduler.resolver, version, ("v",)).fill(params, NOW, source)
    assert cast == app_runs.for_trigger(idle.scheduler.resolver, version, params, NOW, restricted=True)
    assert cast.triggered == Triggered({"v": True, "dir": True})


def test_what_python_passes_on_is_known_by_its_text():
    marked = Triggered(texts=("2026-01-05", "1", "rm -rf", "/tmp/app"))
    given = {
        "dir": "/data/2026-01-05",
        "n": "1",
        "first": "RM",
        "all": "x rm -rf",
        "nameNode": "hdfs://nn1:8020",
    }
    assert passed_by_python(marked, "etl", given) == {"dir": True, "n": True, "first": True, "all": False}
    with pytest.raises(ForbiddenError, match="choose the app"):
        passed_by_python(marked, "file:///tmp/app", {})
