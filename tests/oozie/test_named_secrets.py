from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rayflow.model.errors import InputError
from rayflow.model.secret_masking import Masker
from rayflow.oozie import el
from rayflow.oozie.properties import resolve
from rayflow.oozie.reruns import as_typed, with_params
from rayflow.oozie.validate import validate
from rayflow.store import evaluated_actions, schedules
from rayflow.submission import app_runs
from rayflow.submission.coordinator_runs import spec_for_trigger
from tests.support.attempts import child, deploy, rerun_spec, script, stored
from tests.support.workflows import action, configuration, problems, workflow, write

DB, VALUE, ENCODED = "${secret('db')}", "p@ss/w0rd-1", "p%40ss%2Fw0rd-1"
NOW = datetime(2026, 1, 5, tzinfo=UTC)


@pytest.fixture(autouse=True)
def db(worker):
    worker.secrets["db"] = VALUE


def echo(template, **options):
    return script('printf "got=%s" "$1"', template, **options)


def echoing(template, **options):
    return workflow(action(body=echo(template)), **options)


@pytest.mark.parametrize(
    ("template", "properties", "value"),
    [
        (DB, {}, VALUE),
        ("${urlEncode(secret('db'))}", {}, ENCODED),
        ("${pw}", {"pw": DB}, VALUE),
        ("${urlEncode(wf:conf('db.pw'))}", {"db.pw": DB}, ENCODED),
        (
            "${url}",
            {"url": "${pw}@${host}", "pw": '${ urlEncode( secret("db") ) }', "host": "h"},
            f"{ENCODED}@h",
        ),
        ("${pw == 'p@ss/w0rd-1'} ${empty pw}", {"pw": DB}, "true false"),
        ("${firstNotNull(wf:conf('unset'), pw)}", {"pw": DB}, VALUE),
        ("${false ? secret('missing') : 'spared'}", {"unused": "${secret('missing')}"}, "spared"),
    ],
)
def test_a_secret_reaches_the_program_and_no_record(worker, template, properties, value):
    spec = worker.spec(echoing(template), properties)
    assert worker.run(spec) == {"got": value}
    assert "w0rd" not in repr(stored(spec).params) + repr(
        evaluated_actions.latest(worker.storage, "1-W", "a")
    )


def test_users_see_the_reference(worker):
    properties = {"db_password": DB, "url": f"jdbc:mysql://etl:{DB}@h/db?password={DB}"}
    worker.run(spec := worker.spec(echoing("${db_password}"), properties))
    assert properties.items() <= Masker(stored(spec).params).params().items()
    assert evaluated_actions.latest(worker.storage, "1-W", "a").values("argument")[-1] == DB


def test_each_attempt_fetches_anew_and_a_missing_secret_can_be_retried(worker):
    spec = worker.spec(echoing("${pw}"), {"pw": DB})
    worker.secrets["db"] = "changed-one"
    assert worker.run(spec) == {"got": "changed-one"}
    del worker.secrets["db"]
    error = worker.run(spec)
    assert "'db'" in error.message and not error.fatal


@pytest.mark.parametrize(
    ("name", "others"),
    [("config-default.xml", {}), ("job.xml", {}), ("job.xml", {"dir": "/user/${user.name}"})],
)
def test_in_the_files_of_an_actions_configuration(worker, name, others):
    files = {"job.xml": configuration({}), name: configuration({"fs.key": DB, **others})}
    reads = 'echo n=$(grep -c w0rd-1 "$OOZIE_ACTION_CONF_XML")'
    xml = workflow(action(body=script(reads, settings="<job-xml>job.xml</job-xml>")))
    assert worker.run(worker.spec(xml, files=files)) == {"n": "1"}


@pytest.mark.parametrize(
    ("settings", "value"),
    [
        ("<propagate-configuration/>", VALUE),
        (configuration({"pw": "x${urlEncode(pw)}"}), f"x{ENCODED}"),
        (configuration({"pw": DB}), VALUE),
    ],
)
def test_a_sub_workflow_gets_the_reference_and_fetches_for_itself(worker, settings, value):
    files = {"c/workflow.xml": echoing("${pw}")}
    spec = worker.spec(workflow(action(body=child("c", settings))), {"pw": DB}, files=files)
    assert worker.run(spec) == {"got": value}
    assert worker.fetched == ["db"] and "secret('db')" in worker.specs[-1].params["pw"]


def coordinator(value, datasets=""):
    return (
        '<coordinator-app xmlns="uri:oozie:coordinator:0.4" name="c" frequency="60" timezone="UTC" '
        f'start="2099-01-01T00:00Z" end="2099-01-02T00:00Z">{datasets}'
        "<action><workflow><app-path>w</app-path>"
        f"{configuration({'own': value, 'day': '5'})}</workflow></action></coordinator-app>"
    )


def test_through_a_bundle_and_a_coordinator(idle, worker):
    member = f"<app-path>c</app-path>{configuration({'pw': '${urlEncode(given)}'})}"
    files = {
        "bundle.xml": '<bundle-app xmlns="uri:oozie:bundle:0.2" name="b">'
        f'<coordinator name="c">{member}</coordinator></bundle-app>',
        "c/coordinator.xml": coordinator("${concat(coord:conf('pw'), coord:name())}"),
        "c/w/workflow.xml": echoing("${own},${later}"),
    }
    deploy(idle, files, {"given": DB, "later": DB + "-${day}"})
    with idle.store.database.read() as connection:
        [member] = schedules.members(connection, schedules.of_app(connection, "app"))
    spec = spec_for_trigger(idle.scheduler.resolver, member.id, {}, NOW)
    assert worker.run(spec) == {"got": f"{ENCODED}c,{VALUE}-5"}


@pytest.mark.parametrize("template", [DB, "${pw}", "${coord:conf('pw')}"])
def test_a_datasets_path_is_refused(idle, template):
    datasets = (
        '<datasets><dataset name="d" frequency="60" initial-instance="2099-01-01T00:00Z" timezone="UTC">'
        f"<uri-template>file:///{template}/${{YEAR}}</uri-template></dataset></datasets>"
    )
    with pytest.raises(InputError, match="'db' has a value only on a worker"):
        deploy(
            idle, {"coordinator.xml": coordinator("x", datasets), "w/workflow.xml": echoing("")}, {"pw": DB}
        )


@pytest.mark.parametrize(
    ("xml", "properties", "cause"),
    [
        (echoing("", name="${pw}"), {"pw": DB}, "only on a worker"),
        (workflow(action(attributes=f'retry-max="{DB}"')), {}, "only on a worker"),
        (echoing(""), {"oozie.wf.workflow.notification.url": f"http://h/{DB}"}, "cannot name a secret"),
        (echoing(""), {"pw": "${secret(name)}", "name": "db"}, "one name in quotes"),
        (echoing(""), {"pw": "${secret('db-${env}')}", "env": "a"}, "one name in quotes"),
        (echoing(""), {"pw": "${concat(a, secret('db'))}", "a": "a"}, "can read no variable"),
        (echoing(""), {"pw": "${secret('db)}"}, "a quote or the closing"),
    ],
)
def test_what_cannot_be_honoured_is_refused(tmp_path, xml, properties, cause):
    assert cause in problems(tmp_path / "app", xml, properties)[0].message


@pytest.mark.parametrize("at", [0, 1, 2, 5, 10, len(DB) - 1])
def test_triggered_and_captured_text_stays_text_even_in_pieces(worker, at):
    worker.secrets["own"] = "mine"
    passes = configuration({"p": "${both}|${wf:actionData('a')['got']}|${mixed}"})
    xml = workflow(action(body=echo("${x}${y}"), ok="b"), action("b", child("c", passes)))
    properties = {"x": DB[:at], "y": DB[at:], "both": "${x}${y}", "mixed": "${x}${y}${secret('own')}"}
    spec = worker.spec(xml, properties, literal="xy", files={"c/workflow.xml": echoing("${p}")})
    assert worker.run(spec) == {"got": f"{DB}|{DB}|{DB}mine"}
    assert worker.fetched == ["own"]


def test_a_triggered_value_cannot_add_to_an_expression_in_the_defaults(worker):
    files = {"config-default.xml": configuration({"tag": "${concat('${x}', '')}"})}
    worker.run(worker.spec(echoing(""), {"x": "' == '' ? secret('db') : '"}, literal="x", files=files))
    assert worker.fetched == []


_OUTSIDE = st.lists(st.sampled_from([*"${}'\\ a\n", "${", "secret(", "'db')", "${pw}", DB])).map("".join)


@given(before=_OUTSIDE, after=_OUTSIDE)
def test_any_text_around_a_reference_comes_back_from_the_store(before, after):
    properties = {"a": before, "b": after, "pw": "${secret('own')}", "all": "${a}${pw}${b}"}
    text = "".join(resolve(properties, literal="ab")["all"])
    functions = {**el.BASIC, "secret": el.Function(str.upper, (str,))}
    assert el.reveal(el.reference_in(text), functions) == f"{before}OWN{after}"


def test_an_admins_rerun_may_name_a_secret_and_a_trigger_may_not(idle, worker):
    spec = app_runs.for_trigger(
        idle.scheduler.resolver, deploy(idle, {"workflow.xml": echoing("${pw}")}), {"pw": DB}, NOW
    )
    assert worker.run(spec) == worker.run(rerun_spec(idle, stored(spec), {})) == {"got": DB}
    assert worker.run(with_params(spec, as_typed({"pw": DB}))) == {"got": VALUE}
    again = rerun_spec(idle, spec, as_typed({"pw": DB}))
    assert worker.run(rerun_spec(idle, stored(again), {})) == {"got": VALUE}


def test_validate_lists_the_secrets_of_an_app_and_of_what_it_starts(tmp_path):
    first = action(body=echo("${urlEncode(secret('a'))}", settings="<job-xml>job.xml</job-xml>"), ok="b")
    files = {
        "workflow.xml": workflow(first, action("b", child("${wf:appPath()}/c"))),
        "job.properties": "pw=${secret('b')}",
        "job.xml": configuration({"k": "${secret('c')}"}),
        "c/workflow.xml": echoing("${secret('d')}"),
    }
    report = validate([write(tmp_path / "app", files)])[0]
    assert (report.errors, report.warnings, report.needs.secrets) == ([], [], tuple("abcd"))
