from hypothesis import given, settings
from hypothesis import strategies as st

from rayflow.engine.fanout import FanOutMachine, stretch_for
from rayflow.engine.frontier import lowest_bit, lowest_bits
from rayflow.engine.retries import FREE_RETRIES
from rayflow.model.batch import BatchProgress
from rayflow.model.fanout import CHUNK_SIZE, Chunk, Counts, FanOutJob, FanOutState
from rayflow.model.options import JobOptions, Mode
from rayflow.model.policy import Retry

NOW = 1000.0
STOPPED = ("KILLED", "stopped by a user")


def fan_out(size, depth=1, **options):
    machine = FanOutMachine(
        FanOutState(FanOutJob("scan.py:Scan", Mode.MAP, {}, JobOptions(**options), "folder"))
    )
    machine.add([Chunk("first", "item", depth, size)])
    return machine


def next_batch(machine, now=NOW):
    (batch,) = machine.plan(now, machine.in_flight + 1)
    return batch


def finish(machine, batch, now=NOW, **progress):
    machine.batch_reported(batch.number, BatchProgress(**(progress or {"succeeded": batch.mask})), now)
    machine.batch_ended(batch.number)


def batch_sizes(machine, seconds_each):
    sizes = []
    while not machine.is_done(NOW):
        batch = next_batch(machine)
        sizes.append(batch.mask.bit_count())
        finish(machine, batch, succeeded=batch.mask, seconds_each=seconds_each)
    return sizes


@settings(derandomize=True, database=None)
@given(st.sets(st.integers(0, 300), min_size=1), st.integers(1, 40))
def test_masks_are_sets(members, count):
    mask = sum(1 << member for member in members)
    assert lowest_bit(mask) == min(members)
    assert lowest_bits(mask, count) == sum(1 << member for member in sorted(members)[:count])


def test_batches_of_quick_subtasks_grow_and_slow_ones_travel_alone():
    assert batch_sizes(fan_out(CHUNK_SIZE), 1e-6) == [1, 8, 64, 512, 4096, 32768, 28087]
    assert batch_sizes(fan_out(20), 60) == [1] * 20


def test_many_small_batches_teach_as_much_as_one_large():
    machine = fan_out(CHUNK_SIZE)
    first = machine.plan(NOW, 2000, most=100)
    assert [batch.mask.bit_count() for batch in first] == [1] * 100
    for batch in first:
        finish(machine, batch, succeeded=batch.mask, seconds_each=1e-6)
    assert next_batch(machine).mask.bit_count() == 701


def test_the_root_is_not_counted_and_its_children_go_first():
    machine = fan_out(1, depth=0)
    finish(machine, next_batch(machine), succeeded=1, root_text="done", children=(Chunk("a", "a", 1, 3),))
    assert (machine.state.counts, machine.state.root_result) == (Counts(total=3), "done")
    finish(machine, next_batch(machine), succeeded=1, children=(Chunk("b", "b", 2, 2),))
    assert next_batch(machine).chunk == Chunk("b", "b", 2, 2, first_id=4)


def test_a_repeated_or_late_report_changes_nothing():
    machine = fan_out(1)
    batch, progress = next_batch(machine), BatchProgress(succeeded=1, children=(Chunk("a", "a", 2, 5),))
    assert machine.batch_reported(batch.number, progress, NOW)
    assert not machine.batch_reported(batch.number, progress, NOW)
    machine.batch_ended(batch.number)
    assert not machine.batch_reported(batch.number, progress, NOW)
    machine.batch_lost(batch.number, {0b1: 1.0}, "late news", NOW)
    assert machine.state.counts == Counts(total=6, succeeded=1)


def test_a_retry_waits_for_its_delay():
    machine = fan_out(1, retry=Retry(1, delay=30))
    batch = next_batch(machine)
    assert not batch.last_try
    finish(machine, batch, to_retry=1)
    assert (machine.plan(NOW + 29, 1), machine.next_retry) == ([], NOW + 30)
    assert not machine.is_done(NOW + 29)
    assert next_batch(machine, NOW + 30).last_try


def test_a_subtask_that_kills_workers_fails_alone():
    machine = fan_out(9)
    finish(machine, next_batch(machine), succeeded=1, seconds_each=1e-6)
    batch = next_batch(machine)
    assert batch.mask == 0b111111110
    for _ in range(FREE_RETRIES + 1):
        machine.batch_lost(batch.number, {0b10: 0.1}, "its worker died", NOW)
        batch = next_batch(machine)
        assert batch.mask == 0b10
    assert batch.history.verdict == ("FAILED", "lost 4 times: its worker died")
    assert next_batch(machine).history.attempts == 0


def test_a_subtask_past_its_timeout_fails():
    machine = fan_out(1, timeout=5)
    machine.batch_lost(next_batch(machine).number, {0b1: 6.0}, "its worker was stopped", NOW)
    assert next_batch(machine).history.verdict == ("FAILED", "timed out after 5s")


def test_recording_verdicts_does_not_upset_the_concurrency_limit():
    machine = fan_out(10, concurrency=1)
    running = next_batch(machine)
    machine.stop_subtask(2)
    assert [batch.history.verdict for batch in machine.plan(NOW, 8)] == [STOPPED]
    finish(machine, running)
    assert [batch.threads for batch in machine.plan(NOW, 8)] == [1]


def test_the_rate_limit_spaces_out_the_starts():
    machine = fan_out(100, rate=10)
    batches = machine.plan(NOW, 50)
    assert len(batches) <= 3
    assert [round(machine.batch_began(batch.number, NOW), 6) for batch in batches[:2]] == [0, 0.1]


def test_a_stopped_subtask_is_not_retried():
    machine = fan_out(1, retry=Retry(3))
    batch = next_batch(machine)
    assert machine.stop_subtask(1) == (True, batch.number)
    finish(machine, batch, to_retry=1)
    assert next_batch(machine).history.verdict == STOPPED


def test_stopping_a_running_subtask_survives_a_crash():
    machine = fan_out(1)
    next_batch(machine)
    machine.checkpoint()
    machine.stop_subtask(1)
    assert next_batch(FanOutMachine(*machine.checkpoint())).history.verdict == STOPPED


def test_a_tree_that_never_ends_is_refused():
    machine, depth = fan_out(1, max_depth=100), 1
    while not machine.state.refusal:
        depth += 1
        finish(machine, next_batch(machine), succeeded=1, children=(Chunk(str(depth), "again", depth, 9),))
    assert depth == 101 and "max_depth" in machine.state.refusal
    state, chunks = machine.checkpoint()
    assert FanOutMachine.reopened(state, chunks, state.job).state.refusal == state.refusal
    assert not FanOutMachine.reopened(state, chunks, fan_out(1, max_depth=101).state.job).state.refusal


def test_a_rerun_opens_what_failed_and_what_never_started():
    machine = fan_out(3)
    finish(machine, next_batch(machine))
    finish(machine, next_batch(machine), failed=0b10)
    state, chunks = machine.checkpoint()
    again = FanOutMachine.reopened(state, chunks, state.job)
    assert [(batch.mask, batch.history.attempts) for batch in again.plan(NOW, 9)] == [(0b10, 1), (0b100, 0)]
    assert (again.state.round, again.state.counts) == (1, Counts(total=3, succeeded=1))


def test_what_waited_behind_a_slow_subtask_goes_out_one_by_one():
    machine = fan_out(CHUNK_SIZE)
    for _ in range(4):
        finish(machine, batch := next_batch(machine), succeeded=batch.mask, seconds_each=1e-6)
    batch = next_batch(machine)
    rest = batch.mask ^ lowest_bits(batch.mask, 1)
    machine.batch_reported(batch.number, BatchProgress(returned=rest, seconds_each=0.3), NOW)
    assert [each.mask.bit_count() for each in machine.plan(NOW, 4)] == [1, 1, 1]


def test_batches_shorten_as_the_work_runs_out():
    sizes = batch_sizes(fan_out(5000), 0.001)
    assert max(sizes) == 1000 and sizes[-2] == 100


def test_a_tree_that_never_ends_is_refused_before_it_is_broad():
    machine, out = fan_out(1), []
    while not machine.state.refusal:
        batch, *out = *out, *machine.plan(NOW, 4)
        size, depth = min(CHUNK_SIZE, 100 * batch.mask.bit_count()), batch.chunk.depth + 1
        children = (Chunk(str(batch.number), "item", depth, size),)
        finish(machine, batch, succeeded=batch.mask, children=children, seconds_each=1e-4)
    assert machine.state.counts.total < 2_000_000


def test_a_call_that_dies_is_cut_up_until_its_bad_item_is_alone():
    machine, deaths = fan_out(2000, batch=2000), 0
    while not machine.is_done(NOW):
        batch = next_batch(machine)
        if batch.history.verdict:
            finish(machine, batch, failed=batch.mask)
        elif batch.mask >> 1234 & 1:
            before = batch.mask & (1 << 1234) - 1
            done = lowest_bits(before, before.bit_count() // batch.call_size * batch.call_size)
            machine.batch_reported(batch.number, BatchProgress(succeeded=done), NOW)
            call = lowest_bits(batch.mask ^ done, batch.call_size)
            machine.batch_lost(batch.number, {call: 0.1}, "it died", NOW)
            deaths += 1
        else:
            assert batch.history.attempts == 0
            finish(machine, batch, succeeded=batch.mask, seconds_each=0.001)
    assert (machine.state.counts, deaths) == (Counts(2000, 1999, 1), 4 + FREE_RETRIES + 1)


def test_a_map_whose_every_call_dies_gives_up():
    machine, deaths = fan_out(60_000, batch=2000), 0
    while not machine.state.refusal:
        if (batch := next_batch(machine)).history.verdict:
            finish(machine, batch, failed=batch.mask)
        else:
            machine.batch_lost(batch.number, {lowest_bits(batch.mask, batch.call_size): 0.1}, "it died", NOW)
            deaths += 1
    assert deaths == 40 and machine.state.refusal.endswith("it died")


def test_held_subtasks_go_out_only_as_they_are_released():
    machine = FanOutMachine(fan_out(0).state, holds=True)
    machine.add([Chunk("rows", "item", 1, 3)])
    assert not machine.plan(NOW, 9) and not machine.is_done(NOW)
    machine.release({1: 0b101})
    assert [batch.mask for batch in machine.plan(NOW, 9)] == [0b010]
    machine.release({})
    assert [batch.mask for batch in machine.plan(NOW, 9)] == [0b001, 0b100] and not machine.is_holding


def test_however_many_workers_there_are_about_as_many_batches_end_in_a_second():
    def batches_a_second(workers):
        machine = fan_out(CHUNK_SIZE)
        machine.add(Chunk(str(number), "item", 1, CHUNK_SIZE) for number in range(300))
        machine.stretch = stretch_for(2 * workers)
        for _ in range(5):
            (batch,) = machine.plan(NOW, 1)
            finish(machine, batch, succeeded=batch.mask, seconds_each=0.01)
        return workers / (0.01 * machine.plan(NOW, 2 * workers)[0].mask.bit_count())

    assert [round(batches_a_second(workers)) for workers in (2, 200, 1000, 2000)] == [2, 100, 100, 100]
