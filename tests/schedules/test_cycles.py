"""A deployment through which versions would go round is refused."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import rayflow as rf
from rayflow.model.errors import ConflictError
from rayflow.schedules import lifecycle
from rayflow.store import schedules
from tests.support.data_rig import daily_coordinator


def test_the_refusal_names_every_link_and_leaves_the_former_version(data):
    a, b, c = map(data.dataset, "abc")
    data.app("one", rf.On(a), [b])
    data.app("two", rf.On(b), [c])
    three = data.app("three", rf.On(c))
    links = "three runs on c and makes a; one runs on a and makes b; two runs on b and makes c"
    with pytest.raises(ConflictError, match=f"three would close a cycle: {links}"):
        data.app("three", rf.On(c), [a])
    assert data.read(schedules.get, three).definition.schedule.outputs == ()


@pytest.mark.parametrize("offset", [-1, 0, 1])
def test_an_app_cannot_run_on_any_instance_that_it_makes(data, offset):
    with pytest.raises(ConflictError, match="cycle"):
        data.app("one", rf.On(a := data.dataset("a")), [a.current(offset)])


def test_an_apps_former_version_and_a_retired_one_are_no_part_of_a_cycle(data):
    a, b = map(data.dataset, "ab")
    data.app("one", rf.On(a), [b])
    data.app("one", rf.On(b), [a])
    data.ask(lifecycle.deploy, "one", None)
    data.app("two", rf.On(a), [b])
    with pytest.raises(ConflictError, match="cycle"):
        data.app("one", rf.On(b), [a])


@pytest.mark.parametrize("last", ["xml", "python"])
def test_a_cycle_across_xml_and_python_is_refused(data, last):
    steps = {
        "xml": lambda: data.submit(daily_coordinator(reads="b", writes="a", name="old")),
        "python": lambda: data.app("new", rf.On(data.dataset("a")), [data.dataset("b")]),
    }
    closing = steps.pop(last)
    steps.popitem()[1]()
    with pytest.raises(ConflictError, match="new runs on a and makes b; old waits for b and makes a"):
        closing()


def test_building_on_an_earlier_instance_is_no_cycle_and_nor_is_one_of_clocks_alone(data):
    data.app("new", rf.On(data.dataset("a")), [data.dataset("b")])
    data.submit(daily_coordinator(reads="b", writes="a", offset=-1))
    data.submit(daily_coordinator(reads="b", writes="b"))


def test_of_two_deployments_at_once_that_would_make_a_cycle_one_is_refused(each_data):
    data, together = each_data, threading.Barrier(2)

    def deploy(name, source, target):
        spec = data.spec_of_app(name, rf.On(data.dataset(source)), [data.dataset(target)])
        together.wait()
        return data.write(lifecycle.deploy, name, spec, user="ada", now=data.now)

    with ThreadPoolExecutor(2) as threads:
        for n in range(10):
            both = [threads.submit(deploy, f"{x}{n}", f"{x}{n}", f"{y}{n}") for x, y in ("ab", "ba")]
            assert {type(each.exception()) for each in both} == {ConflictError, type(None)}
