"""What is said of a fan-out's subtasks, from a store with no Ray."""

import re
import time
from dataclasses import replace

import pytest

from rayflow.control import reruns
from rayflow.model.errors import InputError, NotFoundError
from rayflow.model.fanout import Counts
from rayflow.queries.failure_causes import failures
from rayflow.queries.fanout_progress import progress
from rayflow.queries.saved_fan_outs import fan_outs_of, past_rounds
from rayflow.queries.segment_stats import SegmentStatsCache
from rayflow.queries.subtask_filter import SubtaskFilter
from rayflow.queries.subtasks import page
from rayflow.store import run_secrets
from tests.support import ledgers
from tests.support.runs import cli, cli_json
from tests.support.schedule_rig import Rig

ERRORS = [f"HTTP {401 if n % 3 == 0 else 503} for order {n}" for n in range(36)] + [None] * 4


@pytest.fixture
def rig(tmp_path):
    yield (rig := Rig(tmp_path))
    rig.close()


def ids(rig, run_id, **wanted):
    return [each["id"] for each in page(rig.store, run_id, SubtaskFilter(**wanted), limit=1000)]


def figures(rig, run_id, **changes):
    [fan_out] = fan_outs_of(rig.store, run_id)
    return progress(SegmentStatsCache(rig.store.storage), replace(fan_out, **changes), time.time(), None)


def test_status_and_the_page_list_the_same_causes_and_each_leads_to_its_subtasks(rig):
    run_id, home = ledgers.ended_fan_out(rig.store, ERRORS, never_ran=5), ("--home", rig.settings.home)
    found = failures(rig.store, run_id)
    assert [(each["cause"], each["count"], each["example"]["task"]) for each in found] == [
        ("HTTP 503 for order <*>", 24, "orders row 1"),
        ("HTTP 401 for order <*>", 12, "orders row 0"),
        ("its job ended first", 5, "orders row 40"),
    ]
    assert [each.id for each in figures(rig, run_id)["causes"]] == [each["id"] for each in found]
    assert ids(rig, run_id, cause=found[2]["id"]) == [41, 42, 43, 44, 45]
    flag = re.search(r"12 .*HTTP 401 for order <\*>.* (--cause \S+)", cli("status", run_id, *home).stdout)[1]
    assert [each["id"] for each in cli_json("subtasks", run_id, *flag.split(), *home)] == [*range(1, 37, 3)]
    with pytest.raises(InputError, match="named by the id"):
        SubtaskFilter(cause="HTTP 401")


def test_causes_that_are_too_rare_to_list_are_still_counted(rig):
    words = ("".join(chr(97 + int(digit)) for digit in str(n)) for n in range(400))
    found = failures(rig.store, ledgers.ended_fan_out(rig.store, [f"{word} failed" for word in words]))
    assert (found[-1]["cause"], sum(each["count"] for each in found)) == ("other causes", 400)


def test_a_secret_that_is_learnt_late_is_in_no_cause(rig):
    run_id = ledgers.ended_fan_out(rig.store, [f"refused open 7 sesame for {n}" for n in range(20)])
    cache = SegmentStatsCache(rig.store.storage)
    progress(cache, *fan_outs_of(rig.store, run_id), time.time(), None)
    rig.write(run_secrets.add, run_id, ["open 7 sesame"])
    [cause] = progress(cache, *fan_outs_of(rig.store, run_id), time.time(), None)["causes"]
    assert cause.text == failures(rig.store, run_id)[0]["cause"] == "refused *** for <*>"
    assert len(ids(rig, run_id, cause=cause.id)) == 20


def test_the_rate_counts_only_what_ran_and_a_held_fan_out_has_no_time_left(rig):
    run_id = ledgers.ended_fan_out(rig.store, [None] * 6, never_ran=194)
    assert figures(rig, run_id)["rate"] == pytest.approx(0.5, rel=0.01)
    assert figures(rig, run_id, has_stopped=False, is_held=False)["seconds_left"] > 0
    held = figures(rig, run_id, has_stopped=False, is_held=True)
    assert [each["seconds_left"] for each in (held, *held["names"], *held["nodes"])] == [None] * 3


@pytest.mark.parametrize("seconds", [2.0, 2.2])
def test_no_quantile_is_beyond_the_slowest_or_the_fastest(rig, seconds):
    shown = figures(rig, ledgers.ended_fan_out(rig.store, [None] * 3, seconds_each=seconds))
    quantiles = {each[name] for each in (shown, *shown["names"]) for name in ("median", "p99")}
    assert quantiles == {shown["slowest"][0]} == {seconds}


@pytest.mark.parametrize("failed_only", [True, False])
def test_an_earlier_rounds_failures_are_listed_after_a_rerun(tmp_path, database_url, failed_only):
    rig = Rig(tmp_path, database_url)
    run_id = ledgers.ended_fan_out(rig.store, ERRORS, never_ran=5)
    before = failures(rig.store, run_id), page(rig.store, run_id, SubtaskFilter(), limit=99)
    rig.write(reruns.reopen, run_id, ledgers.SPEC, failed_only=failed_only)
    assert (
        failures(rig.store, run_id, 0),
        page(rig.store, run_id, SubtaskFilter(round=0), limit=99),
    ) == before
    assert ids(rig, run_id, round=0, status="FAILED", search="HTTP 401") == [*range(1, 37, 3)]
    assert past_rounds(rig.store, run_id) == {0: Counts(45, 4, 36, 5)}
    assert ids(rig, run_id, round=1) == ids(rig, run_id)
    with pytest.raises(NotFoundError, match="no round 2; its latest is round 1"):
        ids(rig, run_id, round=2)
    rig.close()
