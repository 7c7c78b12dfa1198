import sys
from dataclasses import replace

import pytest

from rayflow.actions import python
from rayflow.model.errors import ActionError
from tests.support.actions import write


@pytest.fixture
def run(bench, tmp_path, monkeypatch):
    """Calls the function `work` of that source, under a module name that no other test has."""
    monkeypatch.setattr(sys, "path", [*sys.path])

    def run(source, **params):
        write(bench.app / f"{tmp_path.name}.py", source)
        given = "".join(f'<param name="{name}">{value}</param>' for name, value in params.items())
        ctx = bench.context(f"<python><function>{tmp_path.name}.py:work</function>{given}</python>")
        with ctx.log:
            return python.run(replace(ctx, spec=replace(ctx.spec, workdir=str(tmp_path))))

    return run


def test_a_generator_runs_to_its_end(run):
    assert run("def work(n=0):\n    yield from range(n)", n=3).result == [0, 1, 2]


def test_a_param_may_have_any_name(run):
    assert run("def work(**given):\n    return given", ctx="a", function="b").data == {
        "ctx": "a",
        "function": "b",
    }


def test_numpys_scalars_are_plain_values(run):
    done = run(
        "import numpy\ndef work():\n    a = numpy.arange(3)\n    return {'ok': a.any(), 'n': (a.sum(),)}"
    )
    assert (done.data, done.result) == ({"ok": "true", "n": "[3]"}, {"ok": True, "n": [3]})


def test_what_is_not_json_is_data_and_no_result(run):
    done = run("import datetime\ndef work():\n    return {'days': [datetime.date(2026, 1, 5)]}")
    assert (done.data, done.result) == ({"days": '["2026-01-05"]'}, None)


def test_a_long_error_is_whole_only_in_the_log(run, bench):
    with pytest.raises(ActionError) as raised:
        run("def work():\n    raise ValueError('x' * 100_000)")
    assert len(raised.value.message) == 2_000 and "x" * 100_000 in bench.log


def test_a_function_has_its_actions_key(run, bench):
    done = run("import rayflow\ndef work():\n    return rayflow.key()")
    assert done.result == bench.context("<python/>").key
