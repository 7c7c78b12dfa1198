"""A workflow gives the same when it is called directly, run, and rerun after a failure."""

import os

import pytest

import rayflow as rf
from tests.authoring.random_workflows import drawn, plain

SEEDS = range(*map(int, os.environ.get("EQUIVALENCE_SEEDS", "0:12").split(":")))


def called_directly(params):
    try:
        return "SUCCEEDED", plain(drawn(**params))
    except ValueError as error:
        assert str(error).startswith("torn at")
        return "FAILED", None


@pytest.mark.ray
@pytest.mark.parametrize("seed", SEEDS)
def test_the_direct_call_the_run_and_a_rerun_are_equal(tmp_path, seed):
    params = {"seed": seed, "folder": str(tmp_path)}
    run = rf.run(drawn, params, check=False)
    assert (run.status, plain(run.result)) == called_directly(params), run.error
    (tmp_path / "fixed").touch()
    run.rerun(failed=True)
    assert (run.status, plain(run.result)) == called_directly(params), run.error
    assert run.status == "SUCCEEDED"


def test_the_seeds_have_failures_for_a_rerun_to_mend(tmp_path):
    def outcomes():
        return [called_directly({"seed": seed, "folder": str(tmp_path)}) for seed in SEEDS]

    broken = outcomes()
    (tmp_path / "fixed").touch()
    changed = [before[0] for before, after in zip(broken, outcomes(), strict=True) if before != after]
    assert {"SUCCEEDED", "FAILED"} == set(changed)
