"""The batches in which a cached map looks for its items."""

from rayflow.engine.fanout import FanOutMachine
from rayflow.model.fanout import Chunk, Counts, FanOutJob, FanOutState
from rayflow.model.options import JobOptions, Mode
from tests.engine.test_fanout import NOW, finish, next_batch


def cached_map(size, **options):
    machine = FanOutMachine(FanOutState(FanOutJob("a", Mode.MAP, {}, JobOptions(**options), "f", True)))
    machine.add([Chunk("first", "item", 1, size)])
    return machine


def test_a_lookup_is_not_paced_and_what_it_misses_starts_as_any_subtask():
    machine = cached_map(1000, rate=0.1, threads=8)
    lookup = next_batch(machine)
    assert (lookup.history.is_lookup, lookup.mask.bit_count(), lookup.interval) == (True, 1000, 0)
    finish(machine, lookup, succeeded=lookup.mask ^ 0b110, uncached=0b110)
    assert machine.state.counts == Counts(1000, 998)
    work = next_batch(machine)
    assert (work.history.is_lookup, work.history.attempts, work.mask, work.interval) == (False, 0, 0b10, 10)


def test_what_a_lookup_did_not_reach_is_looked_up_again_also_after_a_crash():
    machine = cached_map(3)
    finish(machine, next_batch(machine), succeeded=0b1, uncached=0b10)
    batches = FanOutMachine(*machine.checkpoint()).plan(NOW, 5)
    assert [(each.mask, each.history.is_lookup) for each in batches] == [(0b10, False), (0b100, True)]


def test_the_items_of_a_lost_lookup_run():
    machine = cached_map(3)
    machine.batch_lost(next_batch(machine).number, {}, "its worker died", NOW)
    assert not next_batch(machine).history.is_lookup
