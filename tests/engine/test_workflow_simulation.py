"""Random graphs under lost, late and repeated events, commands and crashes.

Each graph comes with its own account of which nodes are due, written without positions or planning.
"""

from itertools import count

from hypothesis import given, settings
from hypothesis import strategies as st

from rayflow.engine import workflow_events as ev
from rayflow.engine.node_records import for_rerun
from rayflow.model.graph import Action, Case, Decision, Fork, Join
from rayflow.model.outcome import Chose, Errored
from rayflow.model.policy import Retry
from tests.support.machines import BROKEN, OK, Runner, act, graph

policies = st.fixed_dictionaries(
    {
        "retry": st.builds(Retry, st.integers(0, 2), st.sampled_from([0.0, 10.0])),
        "timeout": st.sampled_from([None, None, 30.0]),
    }
)
shapes = st.recursive(
    st.tuples(st.sampled_from(["kill on error", "ignore errors", "handle errors"]), policies),
    lambda parts: st.tuples(
        st.sampled_from(["chain", "fork", "decision"]), st.lists(parts, min_size=2, max_size=3)
    ),
    max_leaves=10,
)


def status(records, name):
    record = records.get(name)
    return record.status if record and record.reached and record.status.ended else None


@st.composite
def oozie_graphs(draw):
    nodes, numbers = [], count()

    def build(shape, to):
        """Returns its first node, and a function that gives the nodes due in it: none once it is done."""
        (kind, inside), name = shape, f"n{next(numbers)}"
        if kind == "chain":
            parts = []
            for part in reversed(inside):
                to, due = build(part, to)
                parts.insert(0, due)
            return to, lambda records: next(filter(None, (due(records) for due in parts)), set())
        if kind == "fork":
            paths = dict(build(part, f"{name}-join") for part in inside)
            nodes.extend([Fork(name, tuple(paths)), Join(f"{name}-join", to)])
            return name, lambda records: set().union(*(due(records) for due in paths.values()))
        if kind == "decision":
            routes = dict(build(part, to) for part in inside)
            nodes.append(Decision(name, tuple(Case("", route) for route in routes), to))
            routes[to] = lambda _: set()
            return name, lambda r: routes[r[name].transition](r) if status(r, name) == "OK" else {name}
        if kind == "handle errors":
            error, after_error = build(("kill on error", inside), to)
        else:
            error, after_error = (
                (to, lambda _: set()) if kind == "ignore errors" else ("fail", lambda _: {"fail"})
            )
        nodes.append(act(name, to, error, **inside))
        return name, lambda r: {"OK": set(), "ERROR": after_error(r)}.get(status(r, name), {name})

    start, due = build(("chain", draw(st.lists(shapes, min_size=1, max_size=3))), "end")
    return graph(*nodes, start=start), lambda records: due(records) or {"end"}


@st.composite
def python_graphs(draw):
    """Any acyclic graph of steps, with a join before each and a fork after."""
    parents = {}
    for number in range(draw(st.integers(1, 8))):
        parents[f"s{number}"] = (
            draw(st.sets(st.sampled_from(list(parents)), max_size=3)) if parents else set()
        )
    parents["end"] = set(parents)
    nodes = [Fork("start", tuple(f"to-{name}" for name in parents if not parents[name]))]
    for name, needs in parents.items():
        nodes.append(Join(f"to-{name}", name, len(needs) or 1))
        if name != "end":
            nodes.append(act(name, f"from-{name}", None, **draw(policies)))
            nodes.append(Fork(f"from-{name}", tuple(f"to-{n}" for n in parents if name in parents[n])))

    def due(records):
        ready = (name for name, needs in parents.items() if all(status(records, n) == "OK" for n in needs))
        return {name for name in ready if not status(records, name)}

    return graph(*nodes), due


class World(Runner):
    def __init__(self, workflow, due, random, records=()):
        self.due, self.random = due, random
        self.ended = {record.name: record.status for record in records if record.status.ended}
        self.was_killed = False
        super().__init__(workflow, records)

    def crash(self):
        self.undelivered, self.delivered = [], []
        before = getattr(self, "machine", None)
        super().crash()
        assert before is None or before.last_error_node == self.machine.last_error_node

    def tell(self, event):
        self.now += 0.01
        if hasattr(event, "node"):
            self.delivered.append(event)
        return super().tell(event)

    def in_phase(self, *phases):
        return [task for task in self.tasks.values() if task.phase in phases]

    # What happens in the usual course

    def ordinary_moves(self):
        moves = [(self.finish, task) for task in self.in_phase("running")]
        for task in self.in_phase("queued"):
            inputs = {self.tasks[ticket].phase for ticket in task.after}
            if "dead" in inputs or task.cancelled:
                moves.append((self.die, task))
            if inputs <= {"returned"}:  # A cancellation can come too late.
                moves.append((self.start, task))
        moves += [(self.deliver, event) for event in self.undelivered]
        return moves + [(self.ring, timer) for timer in sorted(self.timers, key=lambda t: t.at)[:1]]

    def start(self, task):
        state, record, due = self.state, self.records.get(task.node), self.due(self.records)
        rivals = [other for other in self.in_phase("running") if other.node == task.node]
        if self.begin(task.node, task):
            assert task.node in due and task.node not in self.ended and not rivals and not task.cancelled
            assert state.status == "RUNNING" and (not state.verdict or task.node == "fail")
            assert (record.retry_at or 0) <= self.now

    def finish(self, task):
        node, luck = self.workflow.nodes[task.node], self.random.random()
        if isinstance(node, Action) and luck > 0.8:
            self.tell(ev.HandedOver(task.node, task.ticket, "fan-out"))
            return
        if luck < 0.01:
            ending = Errored("EL_ERROR", "cannot be evaluated", fatal=True)
        elif isinstance(node, Decision):
            ending = Chose(self.random.choice([node.default, *(case.to for case in node.cases)]))
        else:
            ending = BROKEN if luck < 0.15 else OK
        task.phase = "returned"
        self.tell(ev.Ended(task.node, task.ticket, ending))

    def die(self, task):
        """This is also how a lost `Began` or `Ended` shows: the task's ref fails."""
        task.phase = "dead"
        self.undelivered.append(ev.Lost(task.node, task.ticket, "its worker died"))

    def deliver(self, event):
        self.undelivered.remove(event)
        self.tell(event)

    def ring(self, timer):
        self.timers.remove(timer)
        self.now = max(self.now, timer.at - self.random.choice([0, 0, 1]))
        self.tell(ev.TimerFired(timer.node))

    # What goes wrong

    def upset(self):
        luck, alive = self.random.random(), self.in_phase("queued", "running")
        if luck < 0.3 and alive:
            self.die(self.random.choice(alive))
        elif luck < 0.6 and self.delivered:
            self.tell(self.random.choice(self.delivered))
        elif luck < 0.8:
            self.crash()
        elif luck < 0.98:
            self.tell(self.random.choice([ev.Suspended(), ev.Resumed(), ev.Resumed()]))
        else:
            self.was_killed |= not self.state.verdict
            self.tell(ev.Killed("killed by a user"))

    def play(self):
        for step in range(2000):
            self.check()
            if self.state.status.ended:
                return
            if step < 80 and self.random.random() < 0.25:
                self.upset()
            elif moves := self.ordinary_moves():
                move, subject = self.random.choice(moves)
                move(subject)
            else:
                assert self.state.status == "SUSPENDED", "the run is stuck"
                self.tell(ev.Resumed())
        raise AssertionError("the run never ends")

    def check(self):
        state, due = self.state, self.due(self.records)
        assert (self.machine.state, self.machine.records) == (state, self.records), "all is committed"
        assert all(self.records[name].status == status for name, status in self.ended.items())
        self.ended = {name: record.status for name, record in self.records.items() if record.status.ended}
        unfinished = {name for name, status in self.statuses.items() if not status.ended}
        for name, record in self.records.items():
            if isinstance(node := self.workflow.nodes[name], Action):
                assert record.retries <= node.policy.retry.times
        if state.verdict:
            assert all(task.stopping or task.node == "fail" for task in self.in_phase("running"))
        else:
            assert unfinished == due - {"end"}
        if state.status == "RUNNING":
            expected = [task for task in self.in_phase("queued", "running") if not task.cancelled]
            assert unfinished <= {each.node for each in (*expected, *self.undelivered, *self.timers)}
        if state.status.ended:
            assert not unfinished and not self.in_phase("running") and not self.queued
            assert (
                state.status == "KILLED"
                if self.was_killed
                else (state.status == "SUCCEEDED") == (due == {"end"})
            )


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(oozie_graphs() | python_graphs(), st.randoms(use_true_random=True))
def test_the_guarantees_hold_through_a_run_and_its_rerun(graph_and_due, random):
    first = World(*graph_and_due, random)
    first.play()
    keep = {name for name, status in first.statuses.items() if status == "OK" and random.random() < 0.7}
    World(*graph_and_due, random, for_rerun(first.records.values(), keep - {"fail"})).play()
