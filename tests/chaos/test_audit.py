"""Each check of the audit can fail: an outcome that is sound gets one flaw at a time."""

import pytest

from tests.chaos import audit, users
from tests.chaos.app import formulas
from tests.chaos.load import TICK
from tests.chaos.outcome import Outcome

DAY = "2026-01-05"
DAMAGED = "the file runs/data/price/values/value in rayflow's storage is damaged; restore it"


def sound():
    def run(name, status="SUCCEEDED", **more):
        return {"id": name, "name": name, "status": status, "nominal_time": f"{DAY}T00:00:00Z", **more}

    rows = [("data-0", f"row-{row}", "10") for row in range(formulas.ROWS)]
    return Outcome(
        users.Testimony(
            acknowledged={"mixed": "KILLED", "data": "SUCCEEDED"},
            recorded={*rows, ("tick", "Tick", "10")},
            answers={0: users.Answer(True, 20)},
            errors={("data", DAMAGED), ("data", "its worker died")},
        ),
        runs=[run("mixed", "KILLED"), run("data", params={"number": 0}), run("tick"), run("consumer")],
        tick_slots=[{"at": TICK * each, "status": "SUCCEEDED", "run_id": f"r{each}"} for each in range(3)],
        consumer_slots=[{"nominal_time": DAY, "status": "SUCCEEDED"}],
        versions={DAY: 1},
        damaged={"runs/data/price/values/value"},
        executions=[("tick", "Tick", "9"), *rows, ("tick", "Tick", "10"), ("data-0", "publish", "30")],
        ticks=[(str(TICK * each), f"r{each}") for each in (0, 1, 1, 2)],
        consumed=[(DAY, "key"), (DAY, "key")],
        values=[(0, formulas.expected(0))],
    )


FLAWS = {
    "mixed should be KILLED": lambda o: o.runs[0].update(status="RUNNING"),
    "mixed should be KILLED, and is None": lambda o: o.runs.pop(0),
    "second run of one trigger": lambda o: o.runs.append({**o.runs[0], "id": "other"}),
    "the schedule goes from": lambda o: o.tick_slots.pop(1),
    "ran as": lambda o: o.ticks.append(("0", "other")),
    "row-3 of data-0 was recorded from 10": lambda o: o.executions.append(("data-0", "row-3", "11")),
    "with 199 records": lambda o: o.testimony.recorded.remove(("data-0", "row-3", "10")),
    "with 201 records": lambda o: o.testimony.recorded.add(("data-0", "row-3", "9")),
    "wrong price": lambda o: o.values[0][1].update(price=formulas.expected(3)["price"]),
    "wrong weights": lambda o: o.values[0][1].update(weights=formulas.expected(1)["weights"]),
    "wrong rows": lambda o: o.values[0][1]["rows"].reverse(),
    "without its values": lambda o: o.values.clear(),
    "the versions are": lambda o: o.versions.update({DAY: 2}),
    "the slots are": lambda o: o.consumer_slots.clear(),
    "the runs are": lambda o: o.runs.append({**o.runs[3], "id": "other"}),
    "the keys seen by the consumer are": lambda o: o.consumed.append((DAY, "other")),
    "did not succeed": lambda o: o.consumer_slots[0].update(status="SKIPPED"),
    "its answer is None": lambda o: o.testimony.answers.clear(),
    "is_yes=False": lambda o: o.testimony.answers.update({0: users.Answer(False, 20)}),
    "sent_at=40": lambda o: o.testimony.answers.update({0: users.Answer(True, 40)}),
    "without an answer": lambda o: o.testimony.answers.clear(),
    "did not publish": lambda o: o.executions.pop(),
    "was answered, and then": lambda o: o.testimony.answers[0].contradictions.append("it was asked again"),
    "names no file that was damaged": lambda o: o.damaged.clear(),
    "did not say so": lambda o: o.testimony.errors.add(("data", "UnpicklingError: invalid load key")),
    "while its pool was full": lambda o: o.too_many.append(("mixed", "left")),
    "its earlier attempt was alive": lambda o: o.overlaps.append(("mixed", "left")),
    "left at the end": lambda o: o.leftovers.append("sleep 86400"),
}


def test_retries_and_named_damage_are_no_breach():
    assert audit.breaches(sound()) == []


@pytest.mark.parametrize("words", FLAWS)
def test_a_flaw_is_a_breach(words):
    FLAWS[words](outcome := sound())
    assert any(words in breach for breach in audit.breaches(outcome))
