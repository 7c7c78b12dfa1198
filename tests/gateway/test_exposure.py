import pytest

from rayflow.model.graph import Action, WorkflowGraph
from rayflow.oozie.taint.sinks import Risk, TaintSink, worst_sink
from rayflow.oozie.xml_parser import parse_xml


def conf(name, value):
    return f"<configuration><property><name>{name}</name><value>{value}</value></property></configuration>"


CASES = {
    Risk.NONE: [
        "<shell><exec>load.sh</exec><argument>${v}</argument><env-var>DAY=${v}</env-var></shell>",
        "<shell><exec>python3</exec><argument>load.py</argument><argument>${v}</argument></shell>",
        "<java><java-opts>${other} ${wf:conf('other')}</java-opts><arg>${v}</arg></java>",
        "<python><param name='a'>${v}</param></python>",
        "<email><subject>${v}</subject></email>",
    ],
    Risk.WORDS: [
        "<java><java-opts>-Dday=${v}</java-opts></java>",
        "<spark><spark-opts>--conf a=${concat(wf:conf('v'), 'x')}</spark-opts></spark>",
        "<spark><spark-opts>${wf:conf(other)}</spark-opts></spark>",
        "<map-reduce><streaming><mapper>grep ${v}</mapper></streaming></map-reduce>",
        "<sqoop><command>import --table ${v}</command></sqoop>",
        "<ssh><command>load</command><args>${v}</args></ssh>",
        "<hive><param>DAY=${v}</param></hive>",
        "<shell><exec>/bin/bash</exec><argument>-c</argument><argument>echo ${v}</argument></shell>",
        "<fs><delete path='/data/${v}'/></fs>",
        f"<java>{conf('mapred.child.java.opts', '${v}')}</java>",
        "<java><job-xml>job.xml</job-xml></java>",
        "<sub-workflow><app-path>child</app-path><propagate-configuration/></sub-workflow>",
    ],
    Risk.CODE: [
        "<shell><exec>bin/${v}</exec></shell>",
        "<shell><exec>python</exec><argument>-u</argument><argument>${v}</argument></shell>",
        "<shell><exec>sh</exec><argument>-c</argument><argument>${trim( v )} x</argument></shell>",
        "<shell><exec>load.sh</exec><env-var>${v}</env-var></shell>",
        "<shell><exec>load.sh</exec><file>${v}#load.sh</file></shell>",
        "<java><main-class>${v}</main-class></java>",
        "<map-reduce><streaming><reducer>${v} -l</reducer></streaming></map-reduce>",
        "<ssh><host>${v}</host></ssh>",
        "<python><function>jobs.py:${v}</function></python>",
        "<processor><class>a.py:A</class><num-cpus>${v}</num-cpus></processor>",
        "<sub-workflow><app-path>${v}</app-path></sub-workflow>",
        f"<java>{conf('${v}', 'x')}</java>",
        f"<java>{conf('rayflow.group', '${v}')}</java>",
        f"<map-reduce>{conf('mapred.mapper.class', '${v}')}</map-reduce>",
    ],
}


@pytest.mark.parametrize(
    ("body", "risk"), [(body, risk) for risk, bodies in CASES.items() for body in bodies]
)
def test_the_worst_place_that_a_value_reaches(body, risk):
    action = Action("a", parse_xml(body.encode(), "body"), "end", None)
    assert worst_sink(WorkflowGraph("w", "a", {"a": action}), ["v"]).risk is risk


def test_a_value_that_reaches_a_setting_is_never_allowed():
    assert worst_sink(WorkflowGraph("w", "end", {}), ["v", "oozie.libpath"]).objection("plain")


@pytest.mark.parametrize("value", ["", "2026-01-05T02:30Z", "-5", "s3://lake/a=1/b.csv", "münchen"])
def test_one_plain_word_may_go_into_a_command(value):
    assert TaintSink(Risk.WORDS).objection(value) is None


@pytest.mark.parametrize(
    "value", ["a b", "a\n", "a\u00a0b", "-Xmx9g", "'a'", "$a", "a;b", "../a", "*", "a\\"]
)
def test_anything_else_may_not(value):
    assert "add words" in TaintSink(Risk.WORDS).objection(value)
