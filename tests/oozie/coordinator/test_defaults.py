"""Where the properties of coordinators and bundles come from, and how one that is not set is reported."""

import pytest

from rayflow.model.errors import DefinitionError
from rayflow.schedules import lifecycle
from tests.support.actions import Bench
from tests.support.coordinators import bundle_xml, coordinator_xml, dataset_xml, event_xml, load
from tests.support.workflows import action, workflow


def entries(**values):
    return "".join(
        f"<property><name>{name}</name>{'' if value is None else f'<value>{value}</value>'}</property>"
        for name, value in values.items()
    )


def defaults(**values):
    return f"<configuration>{entries(**values)}</configuration>"


def test_each_kind_has_its_own_file_between_the_jobs_properties_and_its_parameters(rig):
    declared = f"<parameters>{entries(**dict.fromkeys('abcd', 'declared'))}</parameters>"
    files = {
        "bundle.xml": bundle_xml({"one": {}}),
        "coordinator.xml": coordinator_xml(declared, configuration={"seen": "${a} ${b} ${c} ${d} ${both}"}),
        "bundle-config-default.xml": defaults(a="bundle", b="bundle"),
        "coord-config-default.xml": defaults(a="coord", b="coord", c="coord", both="${a}+${c}"),
        "config-default.xml": defaults(**dict.fromkeys("abcde", "workflow")),
    }
    rig.ask(lifecycle.start, rig.schedule_spec(files, {"a": "job"}))
    [params] = [rig.spec(row).params for row in rig.runs()]
    assert (params["seen"], params["e"]) == ("job bundle coord declared job+coord", "workflow")


def test_an_empty_value_sets_nothing(rig):
    files = {
        "bundle.xml": bundle_xml({"one": {"a": ""}}),
        "coordinator.xml": coordinator_xml(configuration=dict.fromkeys("abc", "${coord:conf('unset')}")),
        "config-default.xml": defaults(b="workflow"),
    }
    rig.ask(lifecycle.start, rig.schedule_spec(files, {"a": "job"}))
    [params] = [rig.spec(row).params for row in rig.runs()]
    assert [params.get(name) for name in "abc"] == ["job", "workflow", None]
    assert params["oozie.coord.action.nominal_time"] == "1610236800000"


def test_a_sub_workflows_superparent_is_the_slot(rig, tmp_path):
    rig.ask(lifecycle.start, rig.schedule_spec({"coordinator.xml": coordinator_xml()}))
    [row] = rig.runs()
    (tmp_path / "bench").mkdir()
    bench = Bench(tmp_path / "bench")
    (bench.app / "workflow.xml").write_text(workflow(action()))
    child = bench.run("<sub-workflow><app-path>.</app-path></sub-workflow>", params=rig.spec(row).params)
    assert child.spec.params["oozie.wf.superparent.id"] == f"{row.parent_id}@1"


def test_the_workflows_defaults_do_not_reach_the_coordinator(tmp_path):
    (tmp_path / "config-default.xml").write_text(defaults(database="sales"))
    with pytest.raises(DefinitionError, match="'database' is not set"):
        load(tmp_path, coordinator_xml(configuration={"target": "${database}"}))


def test_defaults_may_not_name_the_user(tmp_path):
    (tmp_path / "coord-config-default.xml").write_text(defaults(**{"user.name": "root"}))
    with pytest.raises(DefinitionError, match=r"coord-config-default\.xml may not set user\.name"):
        load(tmp_path, coordinator_xml())


@pytest.mark.parametrize(
    "declared", ["", entries(x=None), entries(x="${x}")], ids=["not", "bare", "as itself"]
)
@pytest.mark.parametrize("used", ["${x}", "${through}"])
def test_a_variable_that_is_not_set_is_named_once(tmp_path, declared, used):
    body = f"<parameters>{declared}</parameters><controls><timeout>{used}</timeout></controls>"
    body += f"<datasets>{dataset_xml('d', used + '/${DAY}', initial=used)}</datasets>"
    body += f"<input-events>{event_xml('in', 'd', '${coord:current(x)}')}</input-events>"
    xml = coordinator_xml(body, start=used, end=used, timezone=used, app_path=used, configuration={"v": used})
    with pytest.raises(DefinitionError) as raised:
        load(tmp_path, xml, {"through": "${x}"})
    [problem] = raised.value.problems
    assert "-D x=" in problem.message
