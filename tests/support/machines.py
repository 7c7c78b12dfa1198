"""Graphs in a few words, and a stand-in for the runner that holds a workflow's state machine."""

from dataclasses import dataclass

from rayflow.engine import workflow_events as ev
from rayflow.engine.workflow import WorkflowMachine
from rayflow.model.element import Element
from rayflow.model.graph import Action, End, Kill, WorkflowGraph
from rayflow.model.outcome import Errored, Succeeded
from rayflow.model.policy import Policy
from rayflow.model.records import RunState

OK, BROKEN = Succeeded(), Errored("E1", "broken")


def act(name, ok="end", error="fail", **policy):
    return Action(name, Element("shell"), ok, error, Policy(**policy))


def graph(*nodes, start=None, result_of=None):
    nodes = (*nodes, Kill("fail", "it failed"), End("end"))
    return WorkflowGraph("test", start or nodes[0].name, {node.name: node for node in nodes}, result_of)


@dataclass(eq=False)
class Task:
    node: str
    ticket: int
    after: tuple[int, ...] = ()
    phase: str = "queued"
    """Or running, returned or dead."""
    cancelled: bool = False
    stopping: bool = False


class Runner:
    """Commits what the machine saves, and notes what it asks for. Only the commits survive `crash`."""

    def __init__(self, workflow, records=()):
        self.workflow, self.state, self.now = workflow, RunState(), 1000.0
        self.records = {record.name: record for record in records}
        self.crash()

    def crash(self):
        self.machine = WorkflowMachine(self.workflow, self.state, self.records.values())
        self.tasks, self.timers = {}, []
        self.tell(ev.Adopted())

    def tell(self, event):
        instructions = self.machine.handle(event, self.now)
        for instruction in instructions:
            match instruction:
                case ev.SaveRun(state):
                    self.state = state
                case ev.SaveNode(record):
                    self.records[record.name] = record
                case ev.Submit(node, ticket, after):
                    assert ticket not in self.tasks and all(earlier in self.tasks for earlier in after)
                    self.tasks[ticket] = Task(node, ticket, after)
                case ev.Rejoin(node, ticket):
                    self.tasks[ticket] = Task(node, ticket, phase="running")
                case ev.Cancel(ticket):
                    assert self.tasks[ticket].phase != "running"
                    self.tasks[ticket].cancelled = True
                case ev.Stop(ticket):
                    self.tasks[ticket].stopping = True
                case ev.WakeAt():
                    self.timers.append(instruction)
        return instructions

    def task(self, node):
        return [task for task in self.tasks.values() if task.node == node][-1]

    def begin(self, node, task=None):
        """Returns whether it may run."""
        task = task or self.task(node)
        self.tell(ev.Began(node, task.ticket, "host"))
        task.phase = "running" if self.machine.is_running(node, task.ticket) else "returned"
        return task.phase == "running"

    def end(self, node, ending=OK):
        (task := self.task(node)).phase = "returned"
        return self.tell(ev.Ended(node, task.ticket, ending))

    def run(self, node, ending=OK):
        assert self.begin(node)
        return self.end(node, ending)

    def lose(self, node):
        (task := self.task(node)).phase = "dead"
        return self.tell(ev.Lost(node, task.ticket, "its worker died"))

    def wait(self, seconds):
        self.now += seconds
        for timer in [timer for timer in self.timers if timer.at <= self.now]:
            self.timers.remove(timer)
            self.tell(ev.TimerFired(timer.node))

    @property
    def queued(self):
        """What is submitted and has not begun, with the nodes whose refs each depends on."""
        return {
            task.node: [self.tasks[ticket].node for ticket in task.after]
            for task in self.tasks.values()
            if task.phase == "queued" and not task.cancelled
        }

    @property
    def statuses(self):
        return {name: record.status for name, record in self.records.items() if record.reached}
