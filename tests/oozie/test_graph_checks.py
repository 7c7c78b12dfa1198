import json
from pathlib import Path

import pytest

from tests.support.workflows import action, decision, fork, load, problems, workflow

CASES = [json.loads(line) for line in Path(__file__).with_name("graphs.jsonl").read_text().splitlines()]


def as_xml(case):
    written = []
    for name, node in case["nodes"].items():
        match node["type"]:
            case "action":
                written.append(action(name, ok=node["ok"], error=node["error"]))
            case "fork":
                written.append(fork(name, *node["paths"]))
            case "decision":
                written.append(decision(name, [(to, "true") for to in node["cases"]], node["default"]))
            case "join":
                written.append(f'<join name="{name}" to="{node["to"]}"/>')
            case "kill":
                written.append(f'<kill name="{name}"><message>stop</message></kill>')
    return workflow(*written, start=case["start"])


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_conformance(case, tmp_path):
    if case["valid"]:
        assert load(tmp_path, as_xml(case))[0].start == case["start"]
    else:
        assert problems(tmp_path, as_xml(case))[0].code == case["code"]


@pytest.mark.parametrize(
    ("nodes", "line", "code", "words"),
    [
        ([action(ok="reprot"), action("report")], 3, "E0708", "did you mean 'report'?"),
        ([action("b")], 2, "E0708", "the start goes to 'a'"),
        ([action(), action()], 4, "E0705", "already taken, on line 3"),
        ([action(error="a")], 3, "E0706", "'a' goes to itself"),
        ([action(), action("unreached", ok="unreached")], 4, "E0706", "goes to itself"),
        ([action(ok="b"), action("b", error="a")], 4, "E0707", "a -> b -> a"),
        ([action(ok="b.c"), action("b.c")], 4, "E0724", "letters, digits"),
        ([action(ok="")], 3, "E0701", "is empty"),
    ],
)
def test_a_fault_is_reported_once_with_its_place(tmp_path, nodes, line, code, words):
    [problem] = problems(tmp_path, workflow(*nodes))
    assert (problem.line, problem.code) == (line, code)
    assert words in problem.message


def test_branches_may_not_go_to_different_joins(tmp_path):
    xml = workflow(
        fork("a", "j1", "j2"),
        '<join name="j1" to="again"/><join name="j2" to="again"/>',
        fork("again", "fail", "fail"),
    )
    assert [problem.code for problem in problems(tmp_path, xml)] == ["E0757"]


def test_pairing_can_be_switched_off_but_loops_cannot(tmp_path):
    off = {"oozie.wf.validate.ForkJoin": "false"}
    assert "a" in load(tmp_path, workflow(fork("a", "b", "c"), action("b"), action("c")), off)[0].nodes
    looping = workflow(fork("a", "b", "c"), action("b", ok="a"), action("c"))
    assert [problem.code for problem in problems(tmp_path, looping, off)] == ["E0707"]


def test_nodes_that_nothing_reaches_are_left_out(tmp_path):
    graph, _ = load(
        tmp_path, workflow(action(), action("stray", ok="nowhere", attributes='retry-max="${n}"'))
    )
    assert list(graph.nodes) == ["a", "fail", "end"]


def test_a_fork_of_ten_thousand(tmp_path):
    names = [f"n{number}" for number in range(10_000)]
    xml = workflow(fork("a", *names), *(action(name, ok="j") for name in names), '<join name="j" to="end"/>')
    assert load(tmp_path, xml)[0].nodes["a"].paths == tuple(names)


def test_a_chain_deeper_than_the_stack(tmp_path):
    chain = [action(f"n{number}", ok=f"n{number + 1}", error=f"n{number + 1}") for number in range(3000)]
    assert len(load(tmp_path, workflow(*chain, action("n3000"), start="n0"))[0].nodes) == 3003


def test_too_many_nodes(tmp_path, monkeypatch):
    monkeypatch.setattr("rayflow.oozie.workflow.outline.MAX_NODES", 3)
    [problem] = problems(tmp_path, workflow(action(ok="b"), action("b")))
    assert "4 nodes, over the limit of 3" in problem.message
