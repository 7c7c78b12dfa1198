import getpass

import pytest

from rayflow.files.filesystem import Files
from rayflow.model.graph import Case, Decision
from rayflow.model.policy import Placement, Policy, Retry
from rayflow.oozie.apps import locate
from rayflow.oozie.workflow.loading import outline_workflow
from tests.support.workflows import (
    action,
    configuration,
    decision,
    fork,
    load,
    own,
    problems,
    shell,
    workflow,
    write,
)


def test_precedence_of_properties(tmp_path):
    _, properties = load(
        tmp_path,
        workflow(
            action(),
            head=configuration(dict.fromkeys("abcd", "parameter") | {"e": "${a}/${d}"}, "parameters"),
        ),
        {"a": "flag"},
        files={
            "job.properties": "a=job\nb=job",
            "config-default.xml": configuration(dict.fromkeys("abc", "default")),
        },
    )
    assert [properties[name] for name in "abcde"] == ["flag", "job", "default", "parameter", "flag/parameter"]
    assert properties["user.name"] == getpass.getuser()


def test_every_missing_parameter_is_named_once_and_empty_counts_as_set(tmp_path):
    head = configuration({"day": None, "region": None, "blank": None, "optional": ""}, "parameters")
    found = problems(tmp_path, workflow(action(body=shell("${day}")), head=head), {"blank": ""})
    assert [(problem.code, problem.message.partition("; ")[2]) for problem in found] == [
        ("E0738", "set it with -D day=..."),
        ("E0738", "set it with -D region=..."),
    ]


def test_all_problems_come_at_once_in_order_of_line(tmp_path):
    xml = workflow(
        action(ok="b", attributes='retry-mx="2"'),
        action("b", "<shell><exce>ls</exce></shell>", ok="reprot"),
        action("report", "<fs><move source='/a'/></fs>"),
        "<decison name='d'/>",
    )
    assert [(problem.line, problem.message) for problem in problems(tmp_path, xml)] == [
        (3, "<action> has no attribute 'retry-mx'; did you mean 'retry-max'?"),
        (4, "<exce> does not belong in <shell>; did you mean 'exec'?"),
        (4, "'b' goes to 'reprot', and there is no such node; did you mean 'report'?"),
        (5, "<move> needs the attribute 'target'"),
        (6, "<decison> does not belong in <workflow-app>; did you mean 'decision'?"),
    ]


@pytest.mark.parametrize(
    ("xml", "words"),
    [
        (workflow(action(body="")), "needs something to do"),
        (workflow(action(body="<fs/><fs/>")), "an action does one thing"),
        (workflow(action(body="<shel/>")), "did you mean 'shell'?"),
        (
            workflow(action(body="<hive><script>a</script><query>b</query></hive>")),
            "only one <script> or <query>",
        ),
        (workflow(action(body=shell("<b>x</b>"))), "it holds text only"),
        (workflow('<action name="a"><fs/><ok to="end"/></action>'), "<action> needs <error>"),
        (workflow(fork("a", "j"), '<join name="j" to="end"/>'), "at least two"),
        (workflow(action()).replace("workflow:1.0", "workflow:0.9"), "one of the versions"),
        (workflow(action()).replace('<start to="a"/>', ""), "needs <start>"),
        (workflow(action(), name="${team}"), "-D team="),
        (workflow(action(attributes='retry-max="many"')), "retry-max: expected a whole number"),
        (workflow(action(attributes='retry-interval="5s"')), "a number of minutes"),
        (workflow(action(attributes='retry-policy="exponental"')), "did you mean 'exponential'?"),
        (
            workflow(action(body=own("python", "<function>a:b</function><timeout>soon</timeout>"))),
            "<timeout>",
        ),
        (workflow(action(body=own("python", "<function>a:b</function><mode>map</mode>"))), "does not belong"),
        (
            workflow(action(body=own("processor", "<class>a:B</class><mode>mapp</mode>"))),
            "did you mean 'map'?",
        ),
        (workflow(action(body=own("processor", "<class>a:B</class><mode>sharding</mode>"))), "needs shards"),
        (
            workflow(
                action(body=own("external", "<start>a:b</start><poll>a:c</poll><interval>x</interval>"))
            ),
            "not a duration",
        ),
    ],
)
def test_one_mistake_is_one_error(tmp_path, xml, words):
    [problem] = problems(tmp_path, xml)
    assert words in problem.message


def test_reserved_and_circular_properties(tmp_path):
    xml = workflow(action())
    assert problems(tmp_path, xml, {"GB": "1"})[0].code == "E0808"
    assert "a -> b -> a" in problems(tmp_path, xml, {"a": "${b}", "b": "${a}"})[0].message
    files = {"config-default.xml": configuration({"user.name": "root"})}
    assert "may not set user.name" in problems(tmp_path, xml, files=files)[0].message


def test_an_unset_variable_is_refused_only_where_it_is_sure_to_be_evaluated(tmp_path):
    first = workflow(
        fork("a", "b", "c"),
        action("b", shell("${inputDir}"), ok="j"),
        action("c", shell("${true ? 1 : spared}"), ok="j"),
        '<join name="j" to="d"/>',
        action("d", shell("${later}")),
    )
    [problem] = problems(tmp_path, first, {"inputdir": "/x"})
    assert problem.line == 4
    assert problem.message.endswith("set it with -D inputDir=...; did you mean 'inputdir'?")
    assert "d" in load(tmp_path, first, {"inputDir": "/x"})[0].nodes


def test_name_decision_and_sla(tmp_path):
    xml = workflow(decision("a", [("b", "\n ${x gt 1} ")], "end"), action("b"), name="etl-${x}")
    xml = xml.replace("</workflow-app>", '<info xmlns="uri:oozie:sla:0.2"><x/></info></workflow-app>')
    graph, _ = load(tmp_path, xml, {"x": "7"})
    assert graph.name == "etl-7"
    assert graph.nodes["a"] == Decision("a", (Case("${x gt 1}", "b"),), "end")
    assert graph.sla.namespace == "uri:oozie:sla:0.2"


@pytest.mark.parametrize(
    ("attributes", "body", "policy"),
    [
        ("", "<fs/>", Policy()),
        ('retry-max="7"', "<fs/>", Policy(Retry(7, 600))),
        ('retry-max="${n}" retry-interval="0"', "<fs/>", Policy(Retry(2, 0))),
        ('retry-max="1" retry-interval="3" retry-policy="EXPONENTIAL"', "<fs/>", Policy(Retry(1, 180, 2))),
        (
            'retry-max="1"',
            shell(settings=configuration({"rayflow.retry-delay": "5s", "rayflow.num-cpus": "${n}"})),
            Policy(Retry(1, 5), placement=Placement(cpus=2)),
        ),
        (
            "",
            own("python", "<timeout>1m</timeout><function>a:b</function><retries>${n}</retries>"),
            Policy(Retry(2), timeout=60, placement=Placement(cpus=1)),
        ),
        (
            "",
            own("processor", "<class>a:B</class><group>gpu</group><shards>${wf:id()}</shards>"),
            Policy(placement=Placement(cpus=1, group="gpu")),
        ),
    ],
)
def test_policy(tmp_path, attributes, body, policy):
    graph, _ = load(tmp_path, workflow(action(body=body, attributes=attributes)), {"n": "2"})
    assert graph.nodes["a"].policy == policy


def test_global_options_reach_every_kind_and_yield_to_attributes(tmp_path):
    head = f"<global>{configuration({'rayflow.timeout': '1h', 'rayflow.retries': '9'})}</global>"
    ssh = "<ssh><host>h</host><command>c</command></ssh>"
    node = load(tmp_path, workflow(action(body=ssh, attributes='retry-max="1"'), head=head))[0].nodes["a"]
    assert node.policy == Policy(Retry(1, 600), timeout=3600)
    assert node.body.properties() == {}


@pytest.mark.parametrize(
    ("body", "waits", "imports_code"),
    [
        ("<map-reduce/>", False, False),
        ("<map-reduce><streaming/></map-reduce>", False, False),
        ("<sub-workflow><app-path>/x</app-path></sub-workflow>", True, False),
        (own("python", "<function>a:b</function>"), False, True),
        (own("external", "<start>a:b</start><param name='x'>1</param>"), True, True),
        ('<kafka xmlns="uri:acme:kafka:1"><any thing="x"/></kafka>', False, True),
    ],
)
def test_kinds(tmp_path, body, waits, imports_code):
    node = load(tmp_path, workflow(action(body=body)))[0].nodes["a"]
    assert (node.waits, node.imports_code) == (waits, imports_code)


GLOBAL = f"""<global><job-tracker>rm:8032</job-tracker><name-node>hdfs://global</name-node>
  <launcher><queue>launch</queue></launcher><job-xml>one.xml</job-xml><job-xml>two.xml</job-xml>
  {configuration({"a": "global", "b": "global"})}</global>"""


def test_an_action_inherits_what_it_does_not_say(tmp_path):
    settings = "<launcher><vcores>2</vcores></launcher><job-xml>one.xml</job-xml>" + configuration(
        {"a": "own"}
    )
    defaults = {"b": "default", "c": "${d}", "d": "default", "e": "${job}/${wf:id()}"}
    graph, _ = load(
        tmp_path,
        workflow(action(body=shell(settings=settings)), head=GLOBAL),
        {"job": "flag", "d": "flag"},
        files={"config-default.xml": configuration(defaults)},
    )
    body = graph.nodes["a"].body
    assert (body.value("name-node"), body.value("resource-manager")) == ("hdfs://global", "rm:8032")
    assert body.values("job-xml") == ["one.xml", "two.xml"]
    assert body.properties() == {
        "a": "own",
        "b": "global",
        "c": "default",
        "d": "default",
        "e": "flag/${wf:id()}",
        "oozie.launcher.queue": "launch",
        "oozie.launcher.vcores": "2",
    }


def test_global_goes_down_with_propagated_configuration(tmp_path):
    call = "<sub-workflow><app-path>/child</app-path><propagate-configuration/></sub-workflow>"
    files = {"config-default.xml": configuration({"parents": "default"})}
    parent, properties = load(tmp_path / "parent", workflow(action(body=call), head=GLOBAL), files=files)
    assert "parents" not in parent.nodes["a"].body.properties()

    head = f"<global>{configuration({'b': 'child'})}</global>"
    child, _ = load(tmp_path / "child", workflow(action(body=shell()), head=head), properties)
    body = child.nodes["a"].body
    assert (body.value("name-node"), body.properties()["a"], body.properties()["b"]) == (
        "hdfs://global",
        "global",
        "child",
    )


def test_credentials_are_copied_into_the_actions_that_name_them(tmp_path):
    entry = "<property><name>hive2.server.principal</name><value>${principal}</value></property>"
    head = f'<credentials><credential name="HS2" type="hive2">{entry}</credential></credentials>'
    xml = workflow(action(ok="b"), action("b", attributes='cred="hs2, absent"'), head=head)
    nodes = load(tmp_path, xml)[0].nodes
    assert nodes["a"].body.all("credential") == []
    assert nodes["b"].body.find("credential").attributes == {"name": "HS2", "type": "hive2"}
    assert nodes["b"].body.properties("credential") == {"hive2.server.principal": "${principal}"}
    assert not load(tmp_path, xml, {"oozie.credentials.skip": "true"})[0].nodes["b"].body.all("credential")


def test_an_outline_needs_no_parameters(tmp_path):
    xml = workflow(
        action(body=shell("${day}")), name="${day}", head=configuration({"day": None}, "parameters")
    )
    app = locate(str(write(tmp_path, {"workflow.xml": xml})), {}, Files({}), staging=tmp_path)
    assert list(outline_workflow(app).nodes) == ["a", "fail", "end"]
