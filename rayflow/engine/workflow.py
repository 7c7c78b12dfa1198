"""The state machine of one workflow run."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import count

from rayflow.engine import node_records, retries
from rayflow.engine import workflow_events as events
from rayflow.engine.control_flow import JoinCounter, Position
from rayflow.model.graph import Action, Decision, End, Kill, WorkflowGraph
from rayflow.model.outcome import Chose, Ending, Errored, Succeeded
from rayflow.model.records import NodeRecord, RunState
from rayflow.model.status import ActionStatus, RunStatus
from rayflow.model.units import format_duration


@dataclass(slots=True)
class _Submission:
    ticket: int
    after: frozenset[int] = frozenset()
    begun: bool = False
    stopping: bool = False


class WorkflowMachine:
    """Decides what a run does next.

    Only the run's state and its node records are stored. Which nodes are active, and what is submitted,
    follows from those, so recovery is the same planning as after any error or decision. The caller commits
    the `Save` instructions of one event together, and only then carries out the rest.
    """

    def __init__(self, workflow: WorkflowGraph, state: RunState, known: Iterable[NodeRecord] = ()) -> None:
        self.workflow = workflow
        self.state = state
        self.records = {record.name: record for record in known}
        self.last_error_node: str | None = None
        self.active: dict[str, Position] = {}
        """The tasks that control has reached, and that have not ended."""
        self.deferred: frozenset[str] = frozenset()
        self.awaits_cleanups = False
        self.early: set[str] = set()
        """The active maps that control has not reached: they take an earlier map's results as those come."""
        self._chained_maps = workflow.chained_maps()
        self._joins = JoinCounter(workflow)
        self._entered: set[str] = set()
        self._at_end = False
        self._unhandled: list[str] = []
        self._submitted: dict[str, _Submission] = {}
        self._returned: set[int] = set()
        self._tickets = count(1)
        self._plan_is_stale = False
        self._now = 0.0
        self._out: list[events.Instruction] = []

    def handle(self, event: events.Event, now: float) -> list[events.Instruction]:
        if self.state.status.ended:
            return []
        self._now, self._out = now, []
        self._apply(event)
        self._overlap_maps()
        self._finish_if_done()
        if self._plan_is_stale:
            self._plan()
        return self._out

    def is_current(self, node: str, ticket: int) -> bool:
        """Whether that ticket has neither ended nor been cancelled."""
        return self._current(node, ticket) is not None

    def is_running(self, node: str, ticket: int) -> bool:
        """Whether that ticket's `Began` was accepted, and its attempt has not ended."""
        submission = self._current(node, ticket)
        return submission is not None and submission.begun

    def _apply(self, event: events.Event) -> None:
        match event:
            case events.Adopted():
                self._adopt()
            case events.Began(node, ticket, host) if submission := self._current(node, ticket):
                self._begin(node, submission, host)
            case events.HandedOver(node, ticket, kind, external_id) if self.is_running(node, ticket):
                self._save(replace(self.records[node], handed_to=kind, external_id=external_id))
            case events.Ended(node, ticket, ending) if self.is_running(node, ticket):
                self._returned.add(ticket)
                self._end(node, ending, stopped=self._submitted.pop(node).stopping)
            case events.Lost(node, ticket, cause) if self._current(node, ticket):
                self._on_lost(node, self._submitted.pop(node), cause)
            case events.TimerFired(node) if node in self.active:
                self._on_timer(node)
            case events.Killed(reason):
                self._conclude(RunStatus.KILLED, reason)
            case events.Failed(reason):
                self._conclude(RunStatus.FAILED, reason)
            case events.Suspended() if self.state.status != RunStatus.SUSPENDED and not self.state.verdict:
                self._set_state(status=RunStatus.SUSPENDED)
            case events.Resumed() if self.state.status == RunStatus.SUSPENDED:
                self._set_state(status=RunStatus.RUNNING)
            case events.CleanedUp(error):
                self.awaits_cleanups = False
                if error and self.state.verdict == RunStatus.SUCCEEDED:
                    self._set_state(verdict=RunStatus.FAILED, error=error)
            case events.Deferred(nodes):
                self.deferred, self._plan_is_stale = nodes, True

    def _current(self, node: str, ticket: int) -> _Submission | None:
        submission = self._submitted.get(node)
        return submission if submission and submission.ticket == ticket else None

    # Attempts

    def _adopt(self) -> None:
        status = RunStatus.RUNNING if self.state.status == RunStatus.PREP else self.state.status
        self._set_state(status=status, started_at=self.state.started_at or self._now)
        for name, record in list(self.records.items()):
            if record.status == ActionStatus.RUNNING and record.handed_to:
                self._submitted[name] = submission = _Submission(next(self._tickets), begun=True)
                self._out.append(events.Rejoin(name, submission.ticket))
                self._wake_at(name, self._deadline(name))
            elif record.status == ActionStatus.RUNNING:
                again = node_records.to_try_again(record, "the run's owner was lost", self._now)
                self._save(replace(again, interrupted=True))
            else:
                self._wake_at(name, record.retry_at)
        if self.state.verdict:
            unfinished = (r.name for r in self.records.values() if r.reached and not r.status.ended)
            self.active = {name: Position(name) for name in unfinished}
            self._stop_active()
        else:
            self._advance(Position(self.workflow.start))
        errors = [r for r in self.records.values() if r.reached and r.status == ActionStatus.ERROR]
        self.last_error_node = max(errors, key=lambda r: r.ended_at or 0).name if errors else None

    def _begin(self, node: str, submission: _Submission, host: str) -> None:
        if submission.begun:
            return
        if node not in self.active:
            # Its predecessor returned without passing control on. It is submitted again when control comes.
            del self._submitted[node]
            return
        submission.begun = True
        self._save(node_records.began(self.records[node], host, self._now))
        self._wake_at(node, self._deadline(node))

    def _on_lost(self, node: str, submission: _Submission, cause: str) -> None:
        if node not in self.active:
            return
        self._plan_is_stale = True
        record = self.records[node]
        if submission.after and not submission.begun:
            return  # Ray fails a task when one that it depends on is lost: no fault of this one.
        if submission.stopping or not retries.may_retry_loss(record):
            message = f"lost {record.losses + 1} times, the last because {cause}"
            self._end(node, Errored("LOST", message), stopped=submission.stopping)
        else:
            self._save(retries.action_after_loss(record, cause, self._now, had_begun=submission.begun))

    def _on_timer(self, node: str) -> None:
        submission = self._submitted.get(node)
        due = self._deadline(node) if submission else self.records[node].retry_at
        if due is not None and due > self._now:
            self._wake_at(node, due)  # Timers keep another clock than events, and can fire early.
        elif submission is None:
            self._plan_is_stale = True
        elif due is not None:
            self._stop(submission)

    def _deadline(self, node: str) -> float | None:
        task, began_at = self.workflow.nodes[node], self.records[node].attempt_started_at
        if isinstance(task, Action) and task.policy.timeout and began_at is not None:
            return began_at + task.policy.timeout
        return None

    def _end(self, node: str, ending: Ending, *, stopped: bool) -> None:
        task, record = self.workflow.nodes[node], self.records[node]
        if isinstance(task, Kill):
            self._end_kill_node(record, ending)
        elif self.state.verdict or (stopped and node in self.early):
            del self.active[node]
            self._save(node_records.ended(record, ActionStatus.KILLED, self._now))
        elif stopped:
            assert isinstance(task, Action) and task.policy.timeout
            limit = format_duration(task.policy.timeout)
            self._fail(task, record, Errored("TIMEOUT", f"timed out after {limit}"))
        elif isinstance(ending, Errored):
            assert isinstance(task, Action | Decision)
            self._fail(task, record, ending)
        elif isinstance(ending, Chose):
            self._move_past(node_records.succeeded(record, Succeeded(), ending.to, self._now))
        else:
            assert isinstance(task, Action)
            self._move_past(node_records.succeeded(record, ending, task.ok, self._now))

    def _fail(self, task: Action | Decision, record: NodeRecord, error: Errored) -> None:
        self._plan_is_stale = True
        if isinstance(task, Decision) and task.chooser:
            self._move_past(node_records.errored(record, error, None, self._now))
        elif error.fatal or isinstance(task, Decision):
            del self.active[task.name]
            self._save(node_records.errored(record, replace(error, fatal=True), None, self._now))
            self._conclude(RunStatus.FAILED, f"{task.name}: {error.message}")
        elif retries.may_retry_error(record, task.policy.retry) and not error.is_final:
            retry = retries.with_delay(task.policy.retry, error.retry_after)
            self._save(record := retries.action_after_error(record, retry, error.message, self._now))
            self._wake_at(task.name, record.retry_at)
        else:
            self.last_error_node = task.name
            self._move_past(node_records.errored(record, error, task.error, self._now))

    def _end_kill_node(self, record: NodeRecord, ending: Ending) -> None:
        del self.active[record.name]
        if isinstance(ending, Succeeded):
            status, code, message = ActionStatus.OK, "E0729", str(ending.result)
        else:
            assert isinstance(ending, Errored)
            status, code = ActionStatus.ERROR, "E0756"
            message = f"the message of '{record.name}' cannot be evaluated: {ending.message}"
            if self.last_error_node:
                message += f"\n{self.last_error_node}: {self.records[self.last_error_node].error}"
        self._save(replace(node_records.ended(record, status, self._now), error_code=code, error=message))
        self._set_state(error=message)

    # Control

    def _move_past(self, record: NodeRecord) -> None:
        self._save(record)
        position = self.active.pop(record.name)
        # Control passes an early map's outcome when it comes there.
        for onward in () if record.name in self.early else self._next_positions(record, position):
            self._advance(onward)

    def _overlap_maps(self) -> None:
        """Starts each map whose source is giving results, and stops one whose source has failed."""
        for name, source in self._chained_maps.items() if not self.state.verdict else ():
            record = self.records.get(name)
            # A rerun leaves records unreached. Its maps may have read the source's old results, so they wait.
            if name in self._entered or (record and (record.status.ended or not record.reached)):
                continue
            feeding = self._submitted.get(source)
            is_fed = feeding and feeding.begun and not feeding.stopping and self.records[source].handed_to
            if name not in self.early and (is_fed or record):
                self.early.add(name)
                self.active[name], self._plan_is_stale = Position(name), True
                if not record:
                    self._save(NodeRecord(name, "map", reached=True))
            if name in self.early and not is_fed:
                self._stop_node(name)

    def _next_positions(self, record: NodeRecord, position: Position) -> list[Position]:
        task = self.workflow.nodes[record.name]
        # An action follows today's graph, which a rerun may have changed since the record was made.
        if isinstance(task, Action):
            to = task.ok if record.status == ActionStatus.OK else task.error
        else:
            to = record.transition
        if to is None:
            self._unhandled.append(record.name)
            return []
        return [Position(to, position.forks, (record.name,))]

    def _advance(self, start: Position) -> None:
        """Moves control to the tasks that come next, past those that have an outcome already."""
        arriving = deque(self._joins.flow(start))
        while arriving and not self.state.verdict:
            position = arriving.popleft()
            task = self.workflow.nodes[position.node]
            if isinstance(task, End):
                self._at_end = True
                continue
            assert isinstance(task, Action | Decision | Kill)
            if task.name in self._entered:
                self._conclude(RunStatus.FAILED, f"control reached '{task.name}' a second time [E0709]")
                continue
            self._entered.add(task.name)
            self.early.discard(task.name)
            kind = node_records.kind_of(task)
            record = self.records.get(task.name) or NodeRecord(task.name, kind, reached=False)
            if not record.reached:
                self._save(record := replace(record, kind=kind, reached=True))
            if record.status == ActionStatus.ERROR:
                self.last_error_node = task.name
            if record.status.ended:
                for onward in self._next_positions(record, position):
                    arriving += self._joins.flow(onward)
                continue
            self.active[task.name] = position
            self._plan_is_stale |= task.name not in self._submitted
            if isinstance(task, Kill):
                self._conclude(RunStatus.KILLED, None)

    def _conclude(self, verdict: RunStatus, error: str | None) -> None:
        """Decides how the run will end, and stops its work. The first verdict stands."""
        if not self.state.verdict:
            self._set_state(status=RunStatus.RUNNING, verdict=verdict, error=error)
            self._stop_active()

    def _stop_active(self) -> None:
        """Stops everything but a kill node, whose message is still to be evaluated."""
        for name in [name for name in self.active if not isinstance(self.workflow.nodes[name], Kill)]:
            self._stop_node(name)

    def _stop_node(self, name: str) -> None:
        submission = self._submitted.get(name)
        if submission and submission.begun:
            self._stop(submission)
        else:
            del self.active[name]
            self._save(node_records.ended(self.records[name], ActionStatus.KILLED, self._now))
            self._plan_is_stale = True

    def _finish_if_done(self) -> None:
        if self.state.status == RunStatus.SUSPENDED:
            return
        if self._at_end and not self._unhandled:
            self._conclude(RunStatus.SUCCEEDED, None)
        last = self.workflow.on_failure
        if last and self._unhandled and not (self.active or self.state.verdict or last in self._entered):
            self._advance(Position(last))
        if self.active:
            return
        if not self.state.verdict:
            errors = "\n".join(f"{name}: {self.records[name].error}" for name in self._unhandled)
            self._conclude(RunStatus.FAILED, errors or "a join waits for a path that will never arrive")
        if self.awaits_cleanups:
            self._out.append(events.CleanUp())
            return
        source = self.records.get(self.workflow.result_of or "")
        self._set_state(status=self.state.verdict, result=source and source.result, ended_at=self._now)

    # Planning

    def _plan(self) -> None:
        """Submits every task that will run if all goes well, as far as the next decision."""
        self._plan_is_stale = False
        planned: set[str] = set()
        joins = self._joins.look_ahead()
        held_back = self._beyond_concurrency()
        ahead = deque(
            replace(position, after=())
            for position in self.active.values()
            if position.node not in held_back and self._may_submit(position.node)
        )
        while ahead:
            position = ahead.popleft()
            task = self.workflow.nodes[position.node]
            # An action has no ref to follow, or to be followed by, until its pool lets it in.
            has_pool = isinstance(task, Action) and task.policy.pool is not None
            if isinstance(task, End) or task.name in planned:
                continue
            if position.after and (has_pool or task.name in self._entered):
                continue
            record = self.records.get(task.name)
            if record and record.status.ended:
                continue  # Kept by a rerun. Planning goes on from here once control has passed it.
            planned.add(task.name)
            self._submit(task.name, [self._submitted[name].ticket for name in position.after])
            if isinstance(task, Action) and not has_pool:
                ahead += joins.flow(Position(task.ok, position.forks, (task.name,)))
        for name, submission in list(self._submitted.items()):
            if name not in planned and not submission.begun:
                self._out.append(events.Cancel(self._submitted.pop(name).ticket))

    def _beyond_concurrency(self) -> set[str]:
        if (most := self.workflow.concurrency) is None:
            return set()
        waiting = [name for name in self.active if self.records[name].kind == "sub-workflow"]
        waiting.sort(key=lambda name: name not in self._submitted)
        self._plan_is_stale = len(waiting) > most  # So that the next event can fill a place that it frees.
        return set(waiting[most:])

    def _may_submit(self, node: str) -> bool:
        if self.state.status != RunStatus.RUNNING:
            return False
        if (submission := self._submitted.get(node)) and submission.begun:
            return not submission.stopping
        return node not in self.deferred and (self.records[node].retry_at or 0) <= self._now

    def _submit(self, node: str, after: list[int]) -> None:
        if earlier := self._submitted.get(node):
            if earlier.begun or earlier.after - self._returned == set(after):
                return
            self._out.append(events.Cancel(earlier.ticket))
        self._submitted[node] = submission = _Submission(next(self._tickets), frozenset(after))
        self._out.append(events.Submit(node, submission.ticket, tuple(after)))

    # Instructions

    def _stop(self, submission: _Submission) -> None:
        if not submission.stopping:
            submission.stopping = self._plan_is_stale = True
            self._out.append(events.Stop(submission.ticket))

    def _wake_at(self, node: str, at: float | None) -> None:
        if at is not None:
            self._out.append(events.WakeAt(node, at))

    def _save(self, record: NodeRecord) -> None:
        self.records[record.name] = record
        self._out.append(events.SaveNode(record))

    def _set_state(self, **changes: object) -> None:
        self.state = replace(self.state, **changes)  # type: ignore[arg-type]
        self._plan_is_stale = True
        self._out.append(events.SaveRun(self.state))
