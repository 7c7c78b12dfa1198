import pytest

from tests.chaos import plan
from tests.chaos.run import run
from tests.support.links import why_no_link_faults


@pytest.mark.timeout(900)
@pytest.mark.slow
def test_a_fault_of_every_kind_loses_and_repeats_nothing():
    if reason := why_no_link_faults():
        pytest.skip(reason)
    figures, breaches = run(len(plan.WEIGHTS), 1)
    assert not breaches
    assert figures["by kind"].keys() == plan.WEIGHTS.keys()
    assert figures["runs"]["mixed SUCCEEDED"] and figures["runs"]["mixed KILLED"]
    assert all(figures[name] for name in ("slots", "versions", "answers", "cached values reused"))


def test_a_seed_fixes_a_plan_that_has_every_form_of_every_fault():
    rounds = list(plan.Plan(1000, 7, list(plan.WEIGHTS)))
    faults = [fault for each in rounds for fault in each]
    assert rounds == list(plan.Plan(1000, 7, list(plan.WEIGHTS)))
    assert [fault.number for fault in faults] == list(range(1, 1001))
    for kind in plan.WEIGHTS:
        forms = {(each.is_long, each.is_silent) for each in faults if each.kind == kind}
        assert len(forms) == (4 if kind.endswith("-cut") or kind.startswith("frozen-") else 1)
    for kinds in ([fault.kind for fault in each] for each in rounds):
        assert kinds.count("postgres") <= 1 and not {"frozen-worker", "node-cut"} <= set(kinds)
