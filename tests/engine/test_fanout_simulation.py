"""Random trees under lost, late and repeated reports, dying workers, stops, crashes and reruns."""

from collections import Counter
from dataclasses import dataclass
from itertools import count

from hypothesis import given, settings
from hypothesis import strategies as st

from rayflow.engine.fanout import FanOutMachine
from rayflow.model.batch import BatchProgress
from rayflow.model.fanout import Chunk, FanOutJob, FanOutState
from rayflow.model.options import JobOptions, Mode
from rayflow.model.policy import Retry


@dataclass(eq=False)
class Subtask:
    nature: str
    children: list[list["Subtask"]]
    """In chunks."""

    def descendants(self):
        return [each for chunk in self.children for child in chunk for each in (child, *child.descendants())]


natures = st.sampled_from(["sound"] * 5 + ["flaky", "broken", "deadly"])
trees = st.recursive(
    st.builds(Subtask, natures, st.just([])),
    lambda below: st.builds(Subtask, natures, st.lists(st.lists(below, min_size=1, max_size=12), max_size=2)),
    max_leaves=40,
)
roots = st.builds(Subtask, st.just("sound"), st.lists(st.lists(trees, min_size=1, max_size=9), max_size=2))
options = st.builds(
    JobOptions,
    concurrency=st.sampled_from([None, 1, 3]),
    threads=st.sampled_from([1, 4]),
    rate=st.sampled_from([None, None, 50.0]),
    retry=st.builds(Retry, st.integers(0, 2), st.sampled_from([0.0, 0.5])),
    timeout=st.sampled_from([None, 5.0]),
)


def members(mask):
    return [position for position in range(mask.bit_length()) if mask >> position & 1]


class World:
    def __init__(self, root, options, random):
        self.root, self.random, self.now, self.keys, self.payloads = root, random, 1000.0, count(), {}
        self.is_mended = False
        self.ledger, self.chunks, self.stopped = {}, {}, set()
        self.start(FanOutMachine(FanOutState(FanOutJob("scan.py:Scan", Mode.MAP, {}, options, "folder"))))
        self.machine.add([self.spool([root], 0)])
        self.commit()

    def start(self, machine):
        self.machine, self.in_flight, self.pending_reports, self.received = machine, {}, [], []
        self.next_ledger, self.next_chunks = dict(self.ledger), dict(self.chunks)

    def spool(self, subtasks, depth):
        self.payloads[key := str(next(self.keys))] = subtasks
        return Chunk(key, f"level-{depth}", depth, len(subtasks))

    # The owner

    def plan(self):
        for batch in self.machine.plan(self.now, 4):
            ids = {batch.chunk.first_id + position for position in members(batch.mask)}
            assert ids and batch.threads > 0 and batch.history.not_before <= self.now
            assert not ids & self.next_ledger.keys(), "recorded work runs again"
            assert batch.history.verdict or not ids & self.stopped, "a stopped subtask runs again"
            assert not any(
                b.chunk == batch.chunk and left & batch.mask for b, left in self.in_flight.values()
            )
            self.in_flight[batch.number] = batch, batch.mask
            self.machine.batch_began(batch.number, self.now)
        if limit := self.state.job.options.concurrency:
            assert (
                sum(
                    min(batch.threads, left.bit_count())
                    for batch, left in self.in_flight.values()
                    if not batch.history.verdict
                )
                <= limit
            )

    def receive(self, number, progress, rows):
        self.received.append((number, progress, rows))
        if self.machine.batch_reported(number, progress, self.now):
            for subtask_id, subtask, status in rows:
                assert subtask_id not in self.next_ledger, "a subtask has two records"
                self.next_ledger[subtask_id] = subtask, status

    def deliver(self):
        self.receive(*self.pending_reports.pop(self.random.randrange(len(self.pending_reports))))

    def commit(self):
        self.state = self.check()
        self.ledger, self.chunks = dict(self.next_ledger), dict(self.next_chunks)

    def check(self):
        """What a commit would save now. Gives the state."""
        state, changed = self.machine.checkpoint()
        chunks = self.next_chunks | {each.chunk.key: each for each in changed}
        self.next_chunks = {key: each for key, each in chunks.items() if each.open or each.failed}

        def ids(field):
            masks = ((s.chunk, mask) for s in chunks.values() for mask in getattr(s, field).values())
            return [chunk.first_id + position for chunk, mask in masks for position in members(mask)]

        counts, ledger = state.counts, self.next_ledger
        assert sorted([*ledger, *ids("open")]) == list(range(counts.total + 1)), "each is in one place"
        assert sorted(ids("failed")) == sorted(n for n, (_, end) in ledger.items() if end != "succeeded")
        recorded = Counter(status for subtask_id, (_, status) in ledger.items() if subtask_id)
        assert recorded == Counter(succeeded=counts.succeeded, failed=counts.failed, killed=counts.killed)
        parents = [subtask for subtask, status in ledger.values() if status == "succeeded"]
        assert counts.total == sum(len(chunk) for parent in parents for chunk in parent.children)
        assert counts.pending >= 0
        return state

    def crash(self):
        self.start(FanOutMachine(self.state, self.chunks.values()))

    def rerun(self):
        self.ledger = {number: row for number, row in self.ledger.items() if row[1] == "succeeded"}
        self.stopped = set()
        self.start(FanOutMachine.reopened(self.state, self.chunks.values(), self.state.job))
        self.commit()

    # A worker

    def work(self, number):
        batch, left = self.in_flight[number]
        outcomes, rows, children = Counter(), [], []
        for position in members(left)[: self.random.randint(1, 8)]:
            subtask = self.payloads[batch.chunk.key][position]
            nature = "sound" if self.is_mended else subtask.nature
            if batch.history.verdict:
                outcome = batch.history.verdict[0].lower()
            elif nature == "deadly":
                return self.die(number, [position])
            elif nature == "broken" or (nature == "flaky" and self.random.random() < 0.5):
                outcome = "failed" if batch.last_try else "to_retry"
            else:
                outcome = "succeeded"
                children += [self.spool(chunk, batch.chunk.depth + 1) for chunk in subtask.children]
            outcomes[outcome] |= 1 << position
            if outcome != "to_retry":
                rows.append((batch.chunk.first_id + position, subtask, outcome))
        if self.random.random() < 0.1:
            outcomes["returned"] = left - outcomes.total()
        self.in_flight[number] = batch, left - outcomes.total()
        self.pending_reports.append(
            (number, BatchProgress(**outcomes, children=tuple(children), seconds_each=0.001), rows)
        )
        return None

    def go_on(self, number):
        _, left = self.in_flight[number]
        is_unheard = any(report[0] == number for report in self.pending_reports)
        # Now and then a batch lands early, and its reports come after that.
        if not (left or is_unheard) or self.random.random() < 0.1:
            del self.in_flight[number]
            self.machine.batch_ended(number)
        elif left:
            self.work(number)

    def die(self, number, suspects):
        del self.in_flight[number]
        self.machine.batch_lost(
            number, {1 << p: self.random.uniform(0, 6) for p in suspects}, "it died", self.now
        )

    def upset(self):
        luck = self.random.random()
        if luck < 0.3 and self.in_flight:
            batch, left = self.random.choice(list(self.in_flight.values()))
            under_way = [] if batch.history.verdict or self.is_mended else members(left)[: batch.threads]
            self.die(batch.number, under_way)
        elif luck < 0.45 and self.pending_reports:
            del self.pending_reports[self.random.randrange(len(self.pending_reports))]
        elif luck < 0.6 and self.received:
            self.receive(*self.random.choice(self.received))
        elif luck < 0.8 or self.is_mended:
            self.crash()
        elif self.machine.stop_subtask(chosen := self.random.randint(1, self.state.counts.total + 1))[0]:
            self.commit()
            self.stopped.add(chosen)

    def play(self, steps=5000):
        for step in range(steps):
            if self.machine.is_done(self.now):
                self.commit()
                return True
            self.now += 0.05
            self.plan()
            self.check()
            if step < 100 and self.random.random() < 0.25:
                self.upset()
            elif self.in_flight:
                self.go_on(self.random.choice(list(self.in_flight)))
            self.check()
            while self.pending_reports and self.random.random() < 0.5:
                self.deliver()
                self.check()
            if self.random.random() < 0.4:
                self.commit()
        return False


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(roots, options, st.booleans(), st.randoms(use_true_random=True))
def test_every_subtask_is_recorded_exactly_once(root, options, is_cut_short, random):
    world = World(root, options, random)
    if is_cut_short:
        world.play(10)
    else:
        assert world.play(), "the fan-out never ends"
        assert world.state.counts.ended == world.state.counts.total
    world.is_mended = True
    world.rerun()
    assert world.play(), "the rerun never ends"
    assert Counter(world.ledger.values()) == {(each, "succeeded"): 1 for each in (root, *root.descendants())}
