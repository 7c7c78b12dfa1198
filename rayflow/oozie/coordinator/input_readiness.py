"""Whether a slot has the data that it needs, and if not, which paths it lacks."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest

from rayflow.model.dataset import Enough, Junction, Logic
from rayflow.model.schedule import Coordinator
from rayflow.model.slot import Slot
from rayflow.oozie.coordinator.instances import InstanceResolver, Search

Exists = Callable[[str], bool]

_MOST_NAMED = 20
"""The most missing paths that are listed for one input. No more are checked after that."""
_MOST_AT_THE_END = 1000
"""The same for the last look, which becomes the record of what a slot timed out waiting for."""


@dataclass(frozen=True, slots=True)
class Readiness:
    ready: bool
    inputs: Mapping[str, tuple[str, ...]]
    """The instances, by input or named part of the logic. An incomplete search is left out."""
    missing: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class _Wanted:
    uri: str | None
    """None for an instance that a search has not found yet."""
    flag: str


class SlotInputs:
    """The inputs that one slot waits for. Raises `InputError` if they cannot be resolved for its time."""

    def __init__(self, coordinator: Coordinator, slot: Slot) -> None:
        schedule = coordinator.schedule
        self._logic = schedule.logic or Junction("and", tuple(Enough((i.name,)) for i in schedule.inputs))
        self._instances = {each.name: InstanceResolver(coordinator, each, slot) for each in schedule.inputs}
        self.named: dict[str, list[str | Search]] = {}
        for name, instances in self._instances.items():
            chosen = instances.select()
            if name in slot.inputs and any(isinstance(each, Search) for each in chosen):
                # A rerun reads what the first run read.
                self.named[name] = [*slot.inputs[name]]
            else:
                self.named[name] = [
                    each if isinstance(each, Search) else instances.uri(each) for each in chosen
                ]

    def assess(self, exists: Exists, waited: float, *, is_last: bool = False) -> Readiness:
        """Checks whether the inputs exist. `waited` is the seconds since the slot began to wait."""
        wanted = {name: list(self._wanted(name, exists)) for name in self.named}
        assessment = _Assessment(wanted, exists, waited, _MOST_AT_THE_END if is_last else _MOST_NAMED)
        ready = assessment.meet(self._logic) is not None
        complete = {
            name: tuple(each.uri for each in items if each.uri)
            for name, items in wanted.items()
            if name in assessment.used or all(each.uri for each in items)
        }
        missing = () if ready else tuple(dict.fromkeys(assessment.missing))
        return Readiness(ready, {**assessment.parts, **complete}, missing)

    def _wanted(self, name: str, exists: Exists) -> Iterator[_Wanted]:
        instances = self._instances[name]
        dataset = instances.dataset
        for each in self.named[name]:
            if isinstance(each, str):
                yield _Wanted(each, dataset.flag(each))
                continue
            there = (uri for uri in map(instances.uri, each.times(dataset)) if exists(dataset.flag(uri)))
            found = list(islice(there, each.skip, each.skip + each.take))
            yield from (_Wanted(uri, dataset.flag(uri)) for uri in found)
            if len(found) < each.take:
                yield _Wanted(None, f"{each.text} of {dataset.flag(dataset.uri)}")


class _Assessment:
    def __init__(self, wanted: Mapping[str, list[_Wanted]], exists: Exists, waited: float, most: int) -> None:
        self._wanted, self._exists, self._waited, self._most_named = wanted, exists, waited, most
        self.parts: dict[str, tuple[str, ...]] = {}
        self.used: set[str] = set()
        self.missing: list[str] = []
        self._still_waiting = False
        """Whether the part that was last found unmet is still within its `wait`."""

    def meet(self, logic: Logic) -> tuple[str, ...] | None:
        """Returns the instances that satisfy `logic`, or None if it is not satisfied."""
        known = len(self.missing)
        if isinstance(logic, Enough):
            uris = self._enough(logic)
        elif logic.type == "or":
            uris = self._first(logic.parts)
        else:
            uris = self._all(logic.parts)
        if uris is not None:
            del self.missing[known:]
            if logic.name:
                self.parts[logic.name] = uris
        return uris

    def _first(self, parts: Sequence[Logic]) -> tuple[str, ...] | None:
        """Evaluates an `or`. A later part is not tried while an earlier one is within its `wait`."""
        for part in parts:
            if (uris := self.meet(part)) is not None or self._still_waiting:
                return uris
        return None

    def _all(self, parts: Sequence[Logic]) -> tuple[str, ...] | None:
        outcomes = [(self.meet(part), self._still_waiting) for part in parts]
        if unmet := [still_waiting for uris, still_waiting in outcomes if uris is None]:
            self._still_waiting = unmet[0]  # Oozie looks no further than the first.
            return None
        # Oozie lists the last part's instances first.
        return tuple(uri for uris, _ in outcomes[::-1] for uri in uris or ())

    def _enough(self, logic: Enough) -> tuple[str, ...] | None:
        found: list[str] = []
        lacking: list[str] = []
        first, *others = (self._wanted[name] for name in logic.inputs)
        for seen, place in enumerate(islice(zip_longest(first, *others), len(first)), 1):
            choices = [each for each in place if each]
            if uri := next((each.uri for each in choices if each.uri and self._exists(each.flag)), None):
                found.append(uri)
            elif len(lacking) < self._most_named:
                lacking.append(" or ".join(each.flag for each in choices))
            elif logic.at_least is None:
                lacking.append(f"up to {len(first) - seen + 1:,} more of '{logic.inputs[0]}'")
                break
        settles = logic.at_least is not None and len(found) >= logic.at_least
        self._still_waiting = self._waited < logic.patience
        if lacking and (self._still_waiting or not settles):
            self.missing += lacking
            return None
        self.used.update(logic.inputs)
        return tuple(found)
