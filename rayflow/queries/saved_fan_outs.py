"""A run's fan-outs as the store has them: as they stand now, or as they stood before a rerun."""

from dataclasses import dataclass, replace

import sqlalchemy as sa

from rayflow.model.errors import NotFoundError, did_you_mean
from rayflow.model.fanout import Counts
from rayflow.model.secret_masking import Masker
from rayflow.model.status import RunStatus
from rayflow.queries import run_views
from rayflow.store import fanouts, owners, past_fan_outs, run_secrets, runs
from rayflow.store.fanouts import Checkpoint
from rayflow.store.store import Store


@dataclass(frozen=True, slots=True)
class SavedFanOut:
    """A fan-out's state as of one commit."""

    action: str
    saved: Checkpoint
    has_stopped: bool
    masker: Masker
    is_held: bool = False
    """Whether it starts no subtasks for now: its run is suspended, is ending, or has no owner."""
    is_ending: bool = False
    past_round: int | None = None

    @property
    def failure_count(self) -> int:
        """Its subtasks that are listed as failed or killed."""
        counts = self.saved.state.counts
        return counts.total - counts.succeeded if self.has_stopped else counts.failed + counts.killed


def fan_outs_of(
    store: Store, run_id: str, action: str | None = None, round_: int | None = None
) -> list[SavedFanOut]:
    """The run's fan-outs, or the one of `action`. Nothing counts as running in a run with no live owner."""
    with store.database.read() as connection:
        row, past = runs.get(connection, run_id), []
        masker = run_secrets.masker(connection, run_id, runs.inputs_of(connection, run_id).params)
        if round_ is None or round_ == row.number:
            found = _current(connection, row, action, masker)
        else:
            past = _past(connection, row, round_, masker)
            found = [each for each in past if action in (None, each.action)]
        if action is not None and not found:
            names = [*runs.spec_of(connection, run_id).workflow.nodes, *(each.action for each in past)]
            if action not in names:
                raise NotFoundError(f"{run_id} has no action '{action}'{did_you_mean(action, names)}")
    return found


def _current(
    connection: sa.Connection, row: runs.RunRow, action: str | None, masker: Masker
) -> list[SavedFanOut]:
    nodes = fanouts.states_of(connection, [row.id]).get(row.id, {})
    is_live, is_ending = row.owner in owners.living(connection), row.state.verdict is not None
    is_held = is_ending or not is_live or row.state.status == RunStatus.SUSPENDED
    found = []
    for record in runs.records_of(connection, row.id) if nodes else ():
        if record.name in nodes and action in (None, record.name):
            saved = fanouts.load(connection, row.id, record.name, only_open=True)
            assert saved
            saved = saved if is_live else replace(saved, running={})
            has_stopped = run_views.has_stopped(row, record.status)
            found.append(SavedFanOut(record.name, saved, has_stopped, masker, is_held, is_ending))
    return found


def _past(connection: sa.Connection, row: runs.RunRow, round_: int, masker: Masker) -> list[SavedFanOut]:
    if round_ > row.number:
        raise NotFoundError(f"{row.id} has no round {round_}; its latest is round {row.number}")
    if not (saved := past_fan_outs.load(connection, row.id, round_)):
        raise NotFoundError(f"{row.id} has no subtasks on record for round {round_}")
    return [SavedFanOut(name, each, True, masker, past_round=round_) for name, each in saved.items()]


def past_rounds(store: Store, run_id: str, action: str | None = None) -> dict[int, Counts]:
    """The counts of each earlier round that had subtasks, oldest first."""
    rounds: dict[int, Counts] = {}
    with store.database.read() as connection:
        for number, node, counts in past_fan_outs.counts_of(connection, run_id):
            if counts.total and action in (None, node):
                final = replace(counts, running=0, killed=counts.total - counts.succeeded - counts.failed)
                rounds[number] = rounds.get(number, Counts()) + final
    return rounds


def reload_after_merge(store: Store, run_id: str, stale: SavedFanOut) -> SavedFanOut:
    """For an `except FileNotFoundError`: a live fan-out merges its small files. Re-raises if it has not."""
    fresh = fan_outs_of(store, run_id, stale.action, stale.past_round)
    if not fresh or fresh[0].saved.added == stale.saved.added:
        raise
    return fresh[0]
