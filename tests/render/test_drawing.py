from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from rayflow.model.element import Element
from rayflow.model.errors import InputError
from rayflow.model.graph import Action, Case, Decision, End, Fork, Join, Kill, WorkflowGraph
from rayflow.render.drawing import as_svg, as_text
from rayflow.render.layout import arrange


def step(name, ok, error="fail"):
    return Action(name, Element("shell"), ok, error)


def graph(*nodes, name="nightly"):
    return WorkflowGraph(
        name, nodes[0].name, {n.name: n for n in (*nodes, Kill("fail", "it broke"), End("end"))}
    )


def forked(count):
    names = [f"load-{at}" for at in range(count)]
    return graph(
        Decision("route", (Case("${rows gt 0}", "split"),), "end"),
        Fork("split", tuple(names)),
        *(step(name, "merge") for name in names),
        Join("merge", "end"),
    )


def having(svg, name):
    return etree.fromstring(svg).xpath(f"//*[contains(concat(' ', @class, ' '), ' {name} ')]")


def test_text_follows_the_run_and_sets_branches_in():
    assert as_text(forked(2)).splitlines() == [
        "nightly",
        "  start               -> route",
        "  route     decision  -> split  if ${rows gt 0}",
        "                      -> end  otherwise",
        "  split     fork      -> load-0",
        "                      -> load-1",
        "    load-0  shell     -> merge  (on error: fail)",
        "    load-1  shell     -> merge  (on error: fail)",
        "  merge     join      -> end",
        "  end       end",
        "  fail      kill      it broke",
    ]


def test_statuses_and_routes_are_classes_and_nothing_is_styled_inline():
    svg = as_svg(forked(3), {"load-1": "ERROR"}, [("route", "split"), ("load-1", "fail")])
    [failed] = having(svg, "status-error")
    assert (failed.get("data-node"), failed.get("class")) == ("load-1", "node action status-error kind-shell")
    assert sorted(edge.get("class") for edge in having(svg, "taken")) == [
        "edge case taken",
        "edge error taken",
        "edge ok taken",
    ]
    assert "style" not in svg
    assert "<style>" in as_svg(forked(3), standalone=True)


def test_a_wide_fork_fits_a_screen():
    svg = as_svg(forked(86))
    assert len(having(svg, "action")) == 86
    assert [int(etree.fromstring(svg).get(side)) < 1500 for side in ("width", "height")] == [True, True]


def test_names_stay_text():
    name = '"><script>\x1b&'
    workflow = graph(Decision(name, (Case(name, "fail"),), "end"), name=name)
    svg = as_svg(workflow, {name: name})
    assert not etree.fromstring(svg).xpath("//*[local-name()='script']")
    assert having(svg, "decision")[0].get("data-node") == '"><script> &'
    assert "\x1b" not in as_text(workflow)


@settings(max_examples=60, deadline=None)
@given(st.sets(st.tuples(st.integers(0, 11), st.integers(0, 11))))
def test_boxes_never_overlap_and_edges_run_down(pairs):
    sizes = {node: (30 + 17 * node, 20 + node) for node in range(12)}
    edges = [(a, b) for a, b in pairs if a < b]
    layout = arrange(sizes, edges)
    for a, b in combinations(sizes, 2):
        apart = [abs(p - q) for p, q in zip(layout.centres[a], layout.centres[b], strict=True)]
        assert any(apart[axis] >= (sizes[a][axis] + sizes[b][axis]) / 2 for axis in (0, 1))
    for edge in edges:
        heights = [y for _, y in layout.routes[edge]]
        assert heights == sorted(heights)


def test_a_graph_past_the_limit_is_refused():
    edges = [(at, to) for at in range(1000) for to in (at + 1, 1000)]
    with pytest.raises(InputError, match="too large to draw"):
        arrange(dict.fromkeys(range(1001), (10, 10)), edges)


def test_a_box_beside_the_main_route_does_not_push_it_aside():
    sizes = {"fork": (80, 26), "branches": (1200, 400), "join": (80, 26), "note": (100, 16)}
    centres = arrange(sizes, [("fork", "branches"), ("branches", "join"), ("note", "join")]).centres
    assert [centres[name][0] for name in ("fork", "branches", "join")] == pytest.approx([600] * 3, abs=1)
