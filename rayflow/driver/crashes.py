"""Finds the run that keeps crashing its runner, so that it fails alone.

Runs that have lost two runners in a row with no progress between are split in halves, each with a runner of
its own. That goes on with each crash, until one run is left to blame.
"""

import secrets

import sqlalchemy as sa

from rayflow.model.status import RunStatus
from rayflow.store import fanouts, owners, run_queue, run_writes, runs

_SUSPECT, _GUILTY = 2, 5
"""Crashes in a row."""


class CrashTracker:
    def __init__(self) -> None:
        self.groups: dict[str, list[str]] = {}
        """The runs that are kept apart, by the name of their runner."""
        self._streaks: dict[str, tuple[int, tuple[int, int]]] = {}
        """By run, its crashes in a row, and its progress at the last."""

    def record(self, connection: sa.Connection, group: str, owner: str, cause: str, holder: str) -> list[str]:
        """Notes a runner's crash, and keeps the suspects for `holder`. Returns the runs that it had."""
        had = run_queue.roots_of(connection, owner)
        was_alone = len(self.groups.get(group, ())) == 1
        for run_id in had:
            count, before = self._streaks.get(run_id, (0, None))
            now = _progress(connection, run_id)
            self._streaks[run_id] = count + 1 if now == before else 1, now
        if was_alone and had and self._streaks[had[0]][0] >= _GUILTY:
            reason = f"it crashed its runner {_GUILTY} times in a row, the last time with: {cause}"
            run_writes.abort(connection, had[0], RunStatus.FAILED, reason)
        owners.unregister(connection, owner)
        suspects = self.groups.pop(group, None) or [
            each for each in had if self._streaks[each][0] >= _SUSPECT
        ]
        run_queue.isolate(connection, suspects, holder)
        self.groups |= {secrets.token_hex(4): half for half in (suspects[::2], suspects[1::2]) if half}
        return had

    def forget_ended(self, connection: sa.Connection) -> list[str]:
        """Returns the groups that have no run left."""
        rows = (
            runs.get_all(connection, {*self._streaks, *self.isolated}) if self._streaks or self.groups else []
        )
        going = {row.id for row in rows if not row.state.status.ended}
        self._streaks = {run_id: each for run_id, each in self._streaks.items() if run_id in going}
        left = {name: [each for each in group if each in going] for name, group in self.groups.items()}
        self.groups = {name: group for name, group in left.items() if group}
        return [name for name, group in left.items() if not group]

    @property
    def isolated(self) -> set[str]:
        return {run_id for group in self.groups.values() for run_id in group}


def _progress(connection: sa.Connection, root_id: str) -> tuple[int, int]:
    """The actions and the subtasks that have ended, in the run and its sub-workflows."""
    family = runs.family_of(connection, root_id)
    actions = sum(record.status.ended for each in family for record in runs.records_of(connection, each))
    states = (state for of_run in fanouts.states_of(connection, family).values() for state in of_run.values())
    return actions, sum(state.counts.ended for state in states)
