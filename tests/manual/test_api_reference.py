"""The docstrings of the public names are whole, their examples run, and docs/api.md has them."""

import doctest
import inspect
import re

import pytest

import rayflow as rf
from rayflow.authoring.steps import AllStepOptions
from tests.manual import api_reference

STARTS_A_RUN = re.compile(r"rf\.(run|submit)\(")
NAMES = [
    pytest.param(name, marks=[pytest.mark.ray] if STARTS_A_RUN.search(getattr(rf, name).__doc__) else [])
    for name in rf.__all__
]


@pytest.mark.parametrize("name", NAMES)
def test_a_public_name_has_an_example_that_runs(name):
    example = doctest.DocTestParser().get_doctest(getattr(rf, name).__doc__, {"rf": rf}, name, None, 0)
    outcome = doctest.DocTestRunner(verbose=False).run(example)
    assert (outcome.failed, outcome.attempted > 0) == (0, True)


@pytest.mark.parametrize("name", [name for name in rf.__all__ if inspect.isfunction(getattr(rf, name))])
def test_a_function_describes_each_argument(name):
    function = getattr(rf, name)
    arguments = AllStepOptions.__annotations__ if name == "step" else inspect.signature(function).parameters
    if name == "workflow":
        arguments = inspect.signature(rf.Workflow).parameters.keys() - {"function"}
    described = ", ".join(re.findall(r"^    ([a-z_, ]+): ", inspect.getdoc(function), re.MULTILINE))
    assert set(arguments) == set(described.split(", ")) - {""}


def test_the_page_is_up_to_date():
    assert api_reference.PAGE.read_text() == api_reference.render(), "python -m tests.manual.api_reference"
