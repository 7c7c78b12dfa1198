"""What must hold once the faults have stopped. Each check takes the `Outcome`, and gives its breaches."""

import re
from collections import Counter, defaultdict
from itertools import pairwise

from tests.chaos.app import formulas
from tests.chaos.load import TICK
from tests.chaos.users import is_damage

_RECORDS = {"mixed": 4 + 300, "child": 1, "alone": 1, "tick": 1, "data": formulas.ROWS, "consumer": 0}
_UNREADABLE = re.compile(r"Arrow|Parquet|Pickl|pickl|Zip|ZSTD|thrift|EOFError|DecodeError")


def lost_runs(outcome):
    acknowledged, ended = outcome.testimony.acknowledged, {run["id"]: run for run in outcome.runs}
    for run_id, expected in acknowledged.items():
        if (run := ended.get(run_id, {})).get("status") != expected:
            yield f"{run_id} should be {expected}, and is {run.get('status')}: {run.get('error')}"
    for run in outcome.runs:
        if run["name"] in ("mixed", "data", "alone") and run["id"] not in acknowledged:
            yield f"{run['id']} is a second run of one trigger"


def lost_times(outcome):
    for earlier, later in pairwise(sorted(each["at"] for each in outcome.tick_slots)):
        if later - earlier != TICK:
            yield f"the schedule goes from {earlier} to {later}"
    started = defaultdict(set)
    for at, run_id in outcome.ticks:
        started[int(at)].add(run_id)
    for slot in outcome.tick_slots:
        if slot["status"] != "SUCCEEDED" or started[slot["at"]] != {slot["run_id"]}:
            yield f"the slot {slot} ran as {started[slot['at']]}"


def repeated(outcome):
    """What was ever shown as succeeded must be the last execution of that work."""
    last = {(who, work): began for who, work, began in sorted(outcome.executions, key=lambda e: int(e[2]))}
    for who, work, began in sorted(outcome.testimony.recorded):
        if last.get((who, work)) != began:
            yield f"{work} of {who} was recorded from {began}, and last ran at {last.get((who, work))}"


def unrecorded(outcome):
    """Every action, subtask and row of a run that has succeeded has one record."""
    done = Counter(who for who, _, _ in outcome.testimony.recorded)
    for run in outcome.runs:
        who = f"data-{run['params']['number']}" if run["name"] == "data" else run["id"]
        if run["status"] == "SUCCEEDED" and done[who] != _RECORDS[run["name"]]:
            yield f"{run['id']} succeeded with {done[who]} records"


def wrong_values(outcome):
    """No attempt of the step after the cached ones and the `batch` map was given anything but the truth."""
    for number, given in outcome.values:
        for name, right in formulas.expected(number).items():
            if given[name] != right:
                yield f"data-{number} was given wrong {name}: {given[name]}"
    seen = {number for number, _ in outcome.values}
    for run in outcome.runs:
        if run["name"] == "data" and run["status"] == "SUCCEEDED" and run["params"]["number"] not in seen:
            yield f"{run['id']} succeeded without its values"


def versions(outcome):
    """Each success of the producer is one version, and each version one run of the consumer."""
    producers = [run for run in outcome.runs if run["name"] == "data" and run["status"] == "SUCCEEDED"]
    made = Counter(run["nominal_time"][:10] for run in producers)
    counts = {
        "versions": outcome.versions,
        "slots": Counter(slot["nominal_time"][:10] for slot in outcome.consumer_slots),
        "runs": Counter(run["nominal_time"][:10] for run in outcome.runs if run["name"] == "consumer"),
        "keys seen by the consumer": Counter(day for day, _ in set(outcome.consumed)),
    }
    for name, count in counts.items():
        if count != made:
            yield f"the producer's successes are {dict(made)}, and the {name} are {dict(count)}"
    for slot in outcome.consumer_slots:
        if slot["status"] != "SUCCEEDED":
            yield f"the consumer's slot {slot} did not succeed"


def approvals(outcome):
    answers, published = outcome.testimony.answers, set()
    for who, work, began in outcome.executions:
        if work == "publish":
            published.add(number := int(who.removeprefix("data-")))
            if not ((answer := answers.get(number)) and answer.is_yes and answer.sent_at < int(began)):
                yield f"{who} published at {began}, and its answer is {answer}"
    for number, answer in answers.items():
        yield from (f"data-{number} was answered, and then {each}" for each in answer.contradictions)
    for run in outcome.runs:
        if run["name"] == "data" and run["status"] == "SUCCEEDED":
            if not (answer := answers.get(number := run["params"]["number"])):
                yield f"{run['id']} succeeded without an answer"
            elif answer.is_yes and number not in published:
                yield f"{run['id']} was approved, and did not publish"


def unnamed_damage(outcome):
    """Damage is an error that names the file, and never that of a parser."""
    for run_id, error in sorted(outcome.testimony.errors):
        if is_damage(error):
            if outcome.damaged.isdisjoint(error.split()):
                yield f"{run_id} names no file that was damaged: {error}"
        elif _UNREADABLE.search(error):
            yield f"{run_id} met damage, and did not say so: {error}"


def crowded(outcome):
    for who, work in outcome.too_many:
        yield f"{work} of {who} began while its pool was full"
    for who, work in outcome.overlaps:
        yield f"{work} of {who} began while a process of its earlier attempt was alive"


def left_running(outcome):
    return (f"left at the end: {each}" for each in outcome.leftovers)


AT_ANY_TIME = (repeated, wrong_values, approvals, unnamed_damage, crowded)
"""These hold also while work is under way, as it is when a chaos run is cut short."""
CHECKS = (*AT_ANY_TIME, lost_runs, lost_times, unrecorded, versions, left_running)


def breaches(outcome, checks=CHECKS):
    return [breach for check in checks for breach in check(outcome)]
