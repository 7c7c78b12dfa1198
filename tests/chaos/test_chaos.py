import pytest

from tests.chaos import audit
from tests.chaos.run import run
from tests.support.hosts import why_no_namespaces


@pytest.mark.timeout(900)
@pytest.mark.slow
def test_a_short_chaos_run_loses_and_repeats_nothing(postgres, postgres_url):
    if reason := why_no_namespaces():
        pytest.skip(reason)
    figures, breaches = run(7, 1, postgres, postgres_url)
    assert not breaches
    assert figures["runs"]["mixed SUCCEEDED"] and figures["runs"]["mixed KILLED"] and figures["slots"]


def test_the_audit_tells_a_retry_from_a_repeat_of_recorded_work():
    executions = [("run", "a", "9"), ("run", "a", "10")]
    assert not list(audit.repeated(executions, {("run", "a", "10")}))
    assert list(audit.repeated(executions, {("run", "a", "9"), ("run", "a", "10")}))
