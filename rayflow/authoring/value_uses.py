"""What a body does with each call's value, which decides whether a person's no may be just a False."""

from collections import defaultdict
from enum import StrEnum

from rayflow.authoring.calls import Call, Trace
from rayflow.model.errors import InputError


class Use(StrEnum):
    TAKEN = "taken"
    IGNORED = "ignored"
    BYPASSED = "bypassed"
    """Some step comes after it without being given its value, and so would run whatever that is."""


class ValueUses:
    def __init__(self, trace: Trace, of_result: Use) -> None:
        """`of_result` is what the workflow that calls this one does with its value."""
        self._returned, self._of_result = set(trace.top.reads), of_result
        self._readers: dict[Call, list[Call]] = defaultdict(list)
        self._followers: dict[Call, list[Call]] = defaultdict(list)
        self._passed_to: dict[Call, list[Call]] = defaultdict(list)
        """The calls that give its value on as their own."""
        self._known: dict[Call, Use] = {}
        for call in trace.calls.values():
            for read in call.reads:
                (self._passed_to if call is trace.collector else self._readers)[read].append(call)
            for earlier in call.needs.keys() - call.reads:
                self._followers[earlier].append(call)
            for read in (read for branch in call.branches for read in branch.reads):
                self._passed_to[read].append(call)
        for call in trace.calls.values():
            if call.kind == "approval" and call.handler and self.of(call) is Use.BYPASSED:
                raise InputError(
                    f"{call.name} has on_error, so a step that only comes after it would run on a no too; "
                    "decide with rf.switch, or leave out on_error"
                )

    def of(self, call: Call) -> Use:
        if call not in self._known:
            decided = [branch for reader in self._readers[call] for branch in reader.branches]
            uses = {self.of(each) for each in self._passed_to[call]}
            if call in self._returned:
                uses.add(self._of_result)
            if self._readers[call]:
                uses.add(Use.TAKEN)
            if not all(any(map(each.scope.sees, decided)) for each in self._followers[call]):
                uses.add(Use.BYPASSED)
            self._known[call] = next(
                (each for each in (Use.BYPASSED, Use.TAKEN) if each in uses), Use.IGNORED
            )
        return self._known[call]
