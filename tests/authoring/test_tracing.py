"""What needs no Ray: tracing, its errors, and calling steps and workflows as plain functions."""

import inspect
import pickle
import subprocess
import sys
import threading
from collections import deque
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from functools import partial
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rayflow as rf
from rayflow.authoring import serialization
from rayflow.authoring.arguments import bind, convert
from rayflow.authoring.graph_builder import GraphBuilder
from rayflow.authoring.needed_files import by_value
from rayflow.authoring.processor_action import job_body, params_in
from rayflow.engine import workflow_events as events
from rayflow.engine.workflow import WorkflowMachine
from rayflow.model.errors import InputError
from rayflow.model.graph import Decision
from rayflow.model.options import Mode
from rayflow.model.outcome import Chose, Errored, Succeeded
from rayflow.model.records import RunState
from rayflow.submission import tracing
from rayflow.submission.requests import RunRequest
from tests.authoring import flows
from tests.authoring.flows import add, double, same
from tests.support.runs import cli, cli_json


def read(target, params=None, **options):
    return tracing.trace(RunRequest(target, params or {}, options)).graph


def test_a_dataclass_that_has_travelled_by_value_still_converts_a_parameter():
    @dataclass
    class Window:
        days: int

    pickle.loads(by_value(Window))  # As reading a result does, this sets the attributes of the class anew.
    assert convert('{"days": "2"}', Window) == Window(2)


def test_a_duration_is_written_as_everywhere_else():
    assert convert("1h30m", timedelta | None) == timedelta(minutes=90)
    with pytest.raises(InputError, match="valid integer"):
        convert("5m", int)


@pytest.mark.parametrize(
    ("default", "text", "value"),
    [
        (True, "false", False),
        (timedelta(hours=1), "30m", timedelta(minutes=30)),
        (Path("in"), "out", Path("out")),
        ((1, 2), "[3]", (3,)),
        (Mode.MAP, "sharding", Mode.SHARDING),
        (rf.nominal_date(), "2026-01-05", date(2026, 1, 5)),
        (None, "5", "5"),
    ],
)
def test_text_takes_the_type_of_the_default(default, text, value):
    [bound] = bind(lambda it=default: it, {"it": text}).values()
    assert (bound, type(bound)) == (value, type(value))


@pytest.mark.parametrize("stamp", ["20260105", "2026010502"])
def test_a_stamp_is_not_taken_for_seconds_since_1970(stamp):
    with pytest.raises(InputError, match="write a time like 2026-01-05"):
        convert(stamp, datetime | None)


def leak():
    leaked = []
    rf.switch(same(1), {1: lambda: leaked.append(same(2))})
    return same(leaked)


def cycle():
    first, second = same(1), same(2)
    first.after(second)
    second.after(first)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda: 1 if same(1) else 2, r"test_tracing.py:\d+: the output of same .* `if`; .* rf.switch"),
        (lambda: same(1) > 3, "cannot be compared.* rf.switch"),
        (lambda: same(1) == 3, "cannot be compared"),
        (lambda: list(same([1])), r"looped over.* step.map\(items\)"),
        (lambda: range(same(1)), "looped over"),
        (lambda: f"{same(1)}/x", "cannot become text; pass it to a step"),
        (lambda: 1 + same(1), "cannot be computed with"),
        (lambda: same(1).shape, "has no 'shape'"),
        (lambda: same(), r"same\(\) cannot be called so: missing a required argument: 'value'"),
        (lambda: same(1, valeu=2), "did you mean 'value'"),
        (lambda: same(threading.Lock()), "what is passed to same cannot be pickled .*lock"),
        (lambda: double.map("abc"), "takes a list or another iterable"),
        (lambda: double.map([1], n=2), "no parameter of double for the item"),
        (lambda: same(1).after(same), "takes what calling a step gives, not <step same"),
        (lambda: same(1).on_error(lambda: 0), "too many positional arguments"),
        (lambda: rf.switch(same(1), {1: same(2)}), "must be a function: write `lambda"),
        (lambda: rf.job(dict), "not a class derived from rayflow.Processor"),
        (lambda: rf.job("nowhere"), "no Oozie app at nowhere"),
        (lambda: rf.external(print, mode="map"), "the option mode is for a processor"),
        (lambda: [same(n) for n in range(10_001)], "10,000 steps at most; use step.map"),
        (lambda: 1 / 0, r'raised:\nTraceback.*\n  File ".*test_tracing.py"(.|\n)*ZeroDivisionError'),
        (lambda: same([1])[0].on_error(same), "on_error goes on a step's whole output"),
        (lambda: same(rf.key()), "no value in a workflow's body"),
        (leak, "same-2 is in a branch of rf.switch"),
        (cycle, "same-2 cannot come after same, which waits for it"),
    ],
)
def test_a_mistake_in_a_body_says_what_to_do(body, message):
    with pytest.raises(InputError, match=message):
        read(rf.workflow(body))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: read(flows.lattice), "lattice: it needs the parameter 'n'"),
        (lambda: read(flows.dated, {"dya": "1"}), "no parameter 'dya'"),
        (lambda: read(flows.dated, {"day": "5 Jan"}), "the parameter 'day' cannot be '5 Jan'"),
        (lambda: read(flows.dated, {"n": "x"}), "the parameter 'n' cannot be 'x'"),
        (lambda: read(flows.dated, retries=2), r"retries is for a processor; .* @rf.step"),
        (lambda: read(flows.note), "put @rf.workflow or @rf.step above it"),
        (lambda: rf.step(retrys=1)(print), "no option 'retrys'; did you mean 'retries'"),
        (lambda: rf.step(timeout="soon")(print), "timeout: 'soon' is not a duration"),
        (lambda: rf.step("name"), "its options go by name"),
        (lambda: rf.workflow(flows.chatty.function), "a workflow is a plain function"),
        (lambda: f"{rf.nominal_date(-1):%Y}", "has a value only as a parameter's default"),
        (lambda: flows.jobs("folder"), r"Sum needs a real run: use rf.run"),
    ],
)
def test_other_bad_input(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_outside_a_run_steps_and_workflows_are_plain_functions(tmp_path):
    spy = Mock(return_value=1)
    assert (double(2), double.map(iter([1, 2])), rf.switch(2, {1: spy}, default=lambda: 5)) == (4, [2, 4], 5)
    assert rf.workflow(lambda: add(rf.step(lambda call: call())(spy), *[same(2)]))() == 3
    spy.assert_called_once()
    assert flows.any_size([3, -2]) == [3, 2]
    with pytest.raises(ValueError, match=str(tmp_path)):
        flows.mourned(tmp_path)
    assert (tmp_path / "paged").read_text() == "fail_in\n"
    assert isinstance(flows.dated()[0], date)


@pytest.mark.parametrize("make", [pd.DataFrame, pa.table, pa.record_batch])
def test_outside_a_run_too_the_items_of_a_table_are_its_rows(make):
    table, rows = make({"n": range(3000)}), [{"n": n} for n in range(3000)]
    assert same.map(table) == rf.MapJobProcessor().map(table, "row").result == rows
    assert "same" in read(rf.workflow(lambda: same.map(table))).workflow.nodes


def test_outside_a_run_too_a_function_can_hold_outputs():
    loop, broken = [], rf.step(lambda: 1 / 0)
    loop.append(loop)

    @rf.workflow
    def flow():
        spare = double(2)

        @rf.step
        def more(n, *, by=spare):
            return n + spare + by

        handlers = (lambda failure: spare, lambda failure, n=spare: n, partial(lambda n, failure: n, spare))
        return [broken().on_error(each) for each in handlers], more(0), rf.step(len)(loop)

    assert flow() == ([4, 4, 4], 8, 1)


def test_each_annotation_converts_by_itself_and_any_value_can_be_a_parameter():
    @rf.workflow
    def flow(day: "date", frame: "OnlyForCheckers", n=0):  # noqa: F821
        assert (day, frame.shape, type(n)) == (date(2026, 1, 5), (3, 3), np.int64)

    given = {"day": "2026-01-05", "frame": FRAMES["numbered columns"], "n": np.int64(1)}
    assert read(flow, given).params == {"day": "2026-01-05", "frame": "<DataFrame>", "n": "<int64>"}


def test_code_from_another_python_is_refused(monkeypatch):
    serialized = serialization.serialize(lambda: 0)
    monkeypatch.setattr("rayflow.authoring.pickling._PYTHON", "Python 4.0")
    with pytest.raises(
        InputError, match=r"sent from Python 3.\d+, and Python 4.0 cannot run it; use the same"
    ):
        serialization.deserialize(serialized, None)


def test_a_job_is_started_where_it_is_called_and_not_where_it_was_named():
    @rf.workflow
    def choosing():
        job = rf.job(flows.Sum)
        return rf.switch(same(1), {1: lambda: job(n=1), 2: lambda: job(n=2)})

    @rf.workflow
    def twice():
        job = rf.job(flows.Sum, {"n": 1})
        return same(job), job(n=2)

    graph = read(choosing).workflow
    assert (graph.start, [case.to for case in graph.nodes["switch"].cases]) == ("same", ["Sum", "Sum-2"])
    assert {"Sum", "Sum-2"} <= read(twice).workflow.nodes.keys()


def test_a_handler_that_is_a_workflow_keeps_the_schedules_zone():
    spare = rf.workflow(lambda failure: 0, name="spare")
    flow = rf.workflow(lambda: same(1).on_error(spare), schedule=rf.Cron("0 0 * * *", tz="Asia/Tokyo"))
    assert read(flow).workflow.nodes["spare"].body.attributes["tz"] == "Asia/Tokyo"


@pytest.mark.parametrize(
    "make",
    [
        lambda last: [*range(1000), last],
        lambda last: f"{'x' * 5000}{last}",
        lambda last: {"tables": {"orders": {"columns": [flows.Pair(0, [last])]}}},
        lambda last: {1: 1, 2: "1"}[last],
    ],
)
def test_a_rerun_would_notice_a_change_anywhere_in_an_argument(make):
    def fit(last):
        return read(rf.workflow(lambda: same(value=make(last)))).workflow.nodes["same"].body.attributes["fit"]

    assert fit(1) == fit(1) != fit(2)


def test_none_takes_an_option_away():
    step = same.options(timeout="1s", retries=2).options(timeout=None)
    policy = read(rf.workflow(lambda: step(1))).workflow.nodes["same"].policy
    assert (policy.timeout, policy.retry.times) == (None, 2)


def test_a_processors_params_are_never_the_text_of_a_container():
    given = {"on": [date(2026, 1, 5), deque([1])]}
    assert params_in(job_body("", {}, given), {}) == {"on": ["2026-01-05", [1]]}
    with pytest.raises(InputError, match="'inputs' holds a DataFrame; pass a list or a path"):
        job_body("", {}, {"inputs": {"orders": pd.DataFrame()}})


def test_a_body_may_change_a_list_after_passing_it():
    @rf.workflow
    def growing():
        sums = [same(1)]
        for _ in range(3):
            sums.append(rf.step(sum)(sums))
        return sums

    assert growing() == [1, 1, 2, 4]
    assert read(growing).workflow.nodes["sum"].body.attributes["reads"] == "same"


@settings(max_examples=150, deadline=None)
@given(st.data())
def test_any_traced_graph_runs_each_reached_step_once_and_in_order(data):
    """Random DAGs with nested switches and handlers go through the real state machine, in a random order."""
    needs, scope_of, handlers = {}, {}, {}

    def grow(seen, scope):
        seen = list(seen)
        for _ in range(data.draw(st.integers(0, 4))):
            inputs = [each for each in seen if data.draw(st.integers(0, 2)) == 0]
            if len(scope) < 2 and seen and data.draw(st.integers(0, 3)) == 0:
                name, inputs = f"switch-{sum(n.startswith('switch') for n in needs) + 1}", seen[-1:]
                needs[name := name.removesuffix("-1")] = []
                cases = {key: lambda key=key, at=name: grow(seen, (*scope, (at, key))) for key in (0, 1)}
                made = rf.switch(inputs[0], cases)
            else:
                made = add.options(name=(name := f"s{len(needs)}"))(*inputs)
                if data.draw(st.booleans()):
                    handlers[name] = f"{name}-handler"
                    made.on_error(same.options(name=handlers[name]))
            needs[name], scope_of[name] = [each._call.name for each in inputs], scope
            seen.append(made)
        return [each for each in seen if data.draw(st.booleans())]

    graph = GraphBuilder(Path(), "", str).build(rf.workflow(lambda: grow([], ())), (), {}, datetime.now(UTC))
    machine, tickets, ran, chosen = WorkflowMachine(graph, RunState()), {}, [], {}

    def tell(event):
        submitted = (each for each in machine.handle(event, 0) if isinstance(each, events.Submit))
        tickets.update({each.node: each.ticket for each in submitted})

    def is_reached(name):
        return all(chosen.get(switch) == key for switch, key in scope_of[name])

    def is_over(name):
        inside = (n for n in scope_of if name in dict(scope_of[n]) and is_reached(n))
        return name in ran and all(map(is_over, inside)) and handlers.get(name) not in machine.active

    tell(events.Adopted())
    while machine.active:
        name = data.draw(st.sampled_from(sorted(machine.active)))
        assert all(map(is_over, needs.get(name, ())))
        ending = Errored("E", "no") if name in handlers and data.draw(st.booleans()) else Succeeded()
        if isinstance(node := graph.nodes[name], Decision):
            assert node.cases[0].to != node.cases[1].to
            chosen[name] = data.draw(st.integers(0, 1))
            ending = Chose(node.cases[chosen[name]].to)
        tell(events.Began(name, tickets[name], "host"))
        tell(events.Ended(name, tickets[name], ending))
        ran.append(name)
    assert (machine.state.status, ran.pop()) == ("SUCCEEDED", "return")
    assert sorted(name for name in ran if name in needs) == sorted(filter(is_reached, needs))


FRAMES = {
    "empty": pd.DataFrame(),
    "numbered columns": pd.DataFrame(np.eye(3)),
    "repeated columns": pd.DataFrame([[1, 2]], columns=["a", "a"]),
    "a late odd value": pd.DataFrame({"a": [date(2026, 1, 1)] * 100 + [pd.Timestamp("2026-01-01T05:00")]}),
    "usual": pd.DataFrame({"a": [1.5, None], "b": ["x", None], "c": [1, 2]}).rename_axis(columns="kind"),
    "no rows": pd.DataFrame({"a": [1.5], "b": ["x"]}).iloc[:0],
    "one column": pd.DataFrame({"a": range(3)}),
    "mixed names": pd.DataFrame({"a": [1], 0: [2]}).rename_axis(3),
    "lists": pd.DataFrame({"a": [[1], [2, 3]]}),
    "a frequency": pd.DataFrame({"a": range(3)}, index=pd.date_range("2026-01-01", periods=3)),
    "two levels": pd.DataFrame({"a": [1, 2], "b": ["x", "y"], "c": [0.5, None]}).set_index(["a", "b"]),
    "nullable": pd.DataFrame({"a": pd.array([1, None]), "b": pd.array([1, 2]), "c": [True, False]}),
    "a stepped range": pd.DataFrame({"a": range(300), "b": pd.to_timedelta(range(300), "s")}).iloc[5::2],
    "an odd index": pd.DataFrame({"a": range(101)}, index=pd.Index([*range(100), None], dtype=object)),
}


@pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
def test_a_frame_comes_back_the_same_and_can_be_changed(frame):
    back = serialization.deserialize(
        serialization.from_bytes(serialization.to_bytes(serialization.serialize(frame))), None
    )
    pd.testing.assert_frame_equal(back, frame, check_exact=True)
    for column in range(len(back.columns) if len(back) else 0):
        back.iat[0, column] = back.iat[-1, column]


def test_validate_and_plan(tmp_path):
    (file := tmp_path / "flow.py").write_text(
        Path(flows.__file__).read_text()
        + "print('imported')\n@rf.workflow\ndef wrong():\n    if same(1):\n        pass\n"
    )
    good, unbound, wrong = cli_json(
        "validate", *(f"{file}:{n}" for n in ("dated", "lattice", "wrong")), status=2
    )
    assert (good["valid"], good["warnings"], unbound["valid"]) == (True, [], True)
    assert "needs -D for n" in unbound["warnings"][0]["message"]
    assert "rf.switch" in wrong["errors"][0]["message"]
    drawn = cli("plan", f"{file}:branching", "-Dfolder=x", "-Dkey=y", "--svg", tmp_path / "graph.svg").stdout
    assert drawn.count("otherwise") == 1
    assert "if 'nested'" in drawn and "switch-2" in (tmp_path / "graph.svg").read_text()


TYPED = """
from collections.abc import Sequence
from datetime import date
from typing import assert_type
import rayflow as rf

@rf.step(retries=2)
def load(day: date, page: int = 0) -> str: return ""
@rf.step
async def size(texts: Sequence[str]) -> int: return 0
def spare(failure: rf.Failure) -> int: return len(failure.error)

@rf.workflow(schedule=rf.Cron("0 0 * * *"))
def flow(day: date = rf.nominal_date(-1)) -> int:
    assert_type(load.options(name="x")(day), str)
    load("monday")  # type: ignore[arg-type]
    load(day, pgae=1)  # type: ignore[call-arg]
    rf.step(retrys=1)  # type: ignore[call-overload]
    return rf.switch(True, {True: lambda: rf.output(size(load.map([1], day=day))).on_error(spare)})

assert_type(flow(date.min), int)
flow(1)  # type: ignore[arg-type]

@rf.step
def square(number: int) -> int:
    return number**2

@rf.step
def total(numbers: list[int]) -> int:
    return sum(numbers)

@rf.step(batch=10, setup=lambda: 2)
def scale(numbers: list[int], factor: int) -> list[int]:
    return [factor * each for each in numbers]

@rf.step(setup=lambda: 2, concurrency=9)
async def shift(number: int, by: int) -> int:
    return number + by

@rf.step
def failures(results: rf.Results) -> int:
    return len(results.failures)

@rf.workflow
def totals(xs: list[int]) -> list[int]:
    scaled = scale.map(rf.parquet("rows"))
    return [total(square.map(xs)), total(scaled), failures(scaled), total(shift.map(xs))]

assert_type(totals.map([[1]], concurrency=2), list[list[int]])
"""


@pytest.mark.slow
def test_a_step_keeps_its_signature(tmp_path):
    """Under --strict, an `ignore` that hides no error is an error."""
    assert str(inspect.signature(flows.any_size)) == "(sizes)" and flows.unless.__doc__
    pytest.importorskip("mypy")
    (tmp_path / "typed.py").write_text(TYPED)
    # Only the modules of the decorators are read, which takes a second and not a minute.
    (tmp_path / "mypy.ini").write_text(
        f"[mypy]\nstrict = True\nfollow_imports = skip\nmypy_path = {Path(rf.__file__).parents[1]}\n"
        "[mypy-rayflow,rayflow.authoring.*,rayflow.model.*]\nfollow_imports = silent\n"
    )
    done = subprocess.run([sys.executable, "-m", "mypy", "typed.py"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout.decode() + done.stderr.decode()
