"""These benchmarks fill a store or play a worker through private names, so a refactoring can break them."""

import pytest

from tests.benchmarks.__main__ import QUICK, run


@pytest.mark.slow
@pytest.mark.ray
@pytest.mark.parametrize("name", ["console", "finding", "saturation", "schedules"])
def test_a_benchmark_runs_to_its_end_at_a_tiny_size(name):
    assert run(name, QUICK[name].split())
