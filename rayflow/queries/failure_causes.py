"""A run's failed and killed subtasks, grouped by cause."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from rayflow.engine.frontier import lowest_bit
from rayflow.model.fanout import Segment
from rayflow.model.secret_masking import Masker
from rayflow.queries import error_groups
from rayflow.queries.error_groups import Cause, Group, Tally
from rayflow.queries.responses import FailureCause
from rayflow.queries.saved_fan_outs import SavedFanOut, fan_outs_of, reload_after_merge
from rayflow.queries.subtask_filter import SubtaskFilter
from rayflow.queries.subtask_search import masked
from rayflow.queries.subtasks import page
from rayflow.queries.unfinished_subtasks import NEVER_ENDED
from rayflow.store import ledger
from rayflow.store.storage import Storage
from rayflow.store.store import Store

OTHER_CAUSES = "other causes"
_MOST_CAUSES = 1_000
_READERS = 4


def failures(store: Store, run_id: str, round_: int | None = None) -> list[FailureCause]:
    """Commonest first. Where a fan-out has too many causes to list, the rest are one, with an empty id."""
    listed: list[FailureCause] = []
    for fan_out in fan_outs_of(store, run_id, round_=round_):
        while True:
            try:
                tallies = _tallies(store.storage, fan_out)
                break
            except FileNotFoundError:
                fan_out = reload_after_merge(store, run_id, fan_out)
        found = causes_of(fan_out, tallies, _MOST_CAUSES)
        listed += (_view(store, run_id, fan_out, cause) for cause in found)
        if rest := fan_out.failure_count - sum(cause.group.count for cause in found):
            others = Cause("", "", OTHER_CAUSES, Group(rest, 0, "", OTHER_CAUSES))
            listed.append(_view(store, run_id, fan_out, others))
    return sorted(listed, key=lambda each: (each["cause"] == NEVER_ENDED, not each["id"], -each["count"]))


def _view(store: Store, run_id: str, fan_out: SavedFanOut, cause: Cause) -> FailureCause:
    subtask, task = cause.group.first_id, cause.group.task
    if task is None:  # It has no record.
        wanted = SubtaskFilter(action=fan_out.action, id=subtask, round=fan_out.past_round)
        task = next((each["task"] for each in page(store, run_id, wanted, limit=1)), None)
    return {
        "id": cause.id,
        "action": fan_out.action,
        "name": cause.name,
        "cause": cause.text,
        "count": cause.group.count,
        "example": {"id": subtask, "task": task or ""},
    }


def _tallies(storage: Storage, fan_out: SavedFanOut) -> list[Tally]:
    with ThreadPoolExecutor(_READERS) as readers:
        segments = (each for each in fan_out.saved.added if each.has_failures_in(fan_out.saved.state.round))
        return list(readers.map(partial(tally_file, storage, masker=fan_out.masker), segments))


def tally_file(storage: Storage, segment: Segment, masker: Masker) -> Tally:
    """It masks first: a secret that was cut into parts would no longer be recognised."""
    table = ledger.read_file(storage, segment, ["id", "name", "task", "error"])
    return error_groups.tally(masked(table, masker))


def causes_of(fan_out: SavedFanOut, tallies: Iterable[Tally], most: int) -> list[Cause]:
    """`tallies` are those of its ledger's files. What never ended comes last, since it explains nothing."""
    recorded = error_groups.causes(fan_out.action, tallies)
    return recorded[:most] + error_groups.causes(fan_out.action, _never_ended(fan_out))[:most]


def _never_ended(fan_out: SavedFanOut) -> Iterator[Tally]:
    by_name: dict[str, Group] = {}
    for state in fan_out.saved.chunks if fan_out.has_stopped else ():
        name = state.chunk.name
        for mask in state.open.values() if state.chunk.depth else ():
            group = Group(mask.bit_count(), state.chunk.first_id + lowest_bit(mask), None, NEVER_ENDED)
            by_name[name] = by_name[name] + group if name in by_name else group
    return (error_groups.tally_of(fan_out.masker.text(name), group) for name, group in by_name.items())
