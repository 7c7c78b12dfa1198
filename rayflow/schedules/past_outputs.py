"""Looks at what a coordinator's past slots have written. It reads files, so call it in no transaction."""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache

from rayflow.files.errors import FilesError
from rayflow.files.filesystem import Files
from rayflow.model.clock import TICK
from rayflow.model.errors import InputError
from rayflow.model.schedule import Coordinator
from rayflow.model.secret_masking import Masker
from rayflow.model.slot import Slot
from rayflow.oozie.coordinator.slots import outputs_of

_THREADS = 8


@dataclass(frozen=True, slots=True)
class PastOutputs:
    done: set[datetime] = field(default_factory=set)
    """The times that have every output, with its done flag."""
    unsure: set[datetime] = field(default_factory=set)
    """The times that have some output, which does not prove that they are done."""


def look(coordinator: Coordinator, files: Files, times: Collection[datetime], remedy: str) -> PastOutputs:
    """A filesystem that does not answer is an error with this remedy, and never an absence."""
    schedule, found = coordinator.schedule, PastOutputs()

    @cache
    def flags_at(time: datetime | None) -> dict[str, str]:
        try:
            named = outputs_of(coordinator, Slot(0, time, created_at=time)) if time else {}
        except (InputError, OverflowError):  # Such a slot fails before it has a run.
            return {}
        return {uri: each.dataset.flag(uri) for each in schedule.outputs for uri in named.get(each.name, ())}

    def check(time: datetime) -> None:
        flags = flags_at(time)
        if not any(map(files.exists, flags)):
            return
        # An output that the slot before or after it writes too may be that one's work.
        before, after = schedule.times.last_until(time - TICK), schedule.times.first_from(time + TICK)
        has_own = flags.keys() - flags_at(before).keys() - flags_at(after).keys()
        (found.done if has_own and all(map(files.exists, flags.values())) else found.unsure).add(time)

    try:
        with ThreadPoolExecutor(_THREADS) as threads:
            list(threads.map(check, times if schedule.outputs else ()))
    except FilesError as error:
        cause = Masker(coordinator.properties).text(str(error))
        raise InputError(
            f"the outputs of {coordinator.name} cannot be looked at: {cause}. {remedy}"
        ) from None
    return found
