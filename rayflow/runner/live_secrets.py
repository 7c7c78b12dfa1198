"""The secrets of a run and its sub-workflows, in their runner."""

import asyncio
import logging
from collections.abc import Collection

import sqlalchemy as sa

from rayflow.model.errors import RayflowError
from rayflow.model.secret_masking import Masker
from rayflow.runner.context import RunnerContext
from rayflow.store import late_secrets, run_secrets, run_writes, runs

_log = logging.getLogger(__name__)


class LiveSecrets:
    def __init__(self, runner: RunnerContext, root_id: str) -> None:
        self._runner, self._root_id = runner, root_id
        self.masker = Masker()
        self.began_encrypted = False
        """Whether the run had a secret before it stored anything, so that no file of it is in the clear."""

    @property
    def known(self) -> frozenset[str]:
        return self.masker.secrets

    def add_stored(self, stored: Collection[str]) -> None:
        """Adds secrets that the store has already."""
        if not self.known.issuperset(stored):
            self.masker = Masker(known=self.known.union(stored))

    async def learn(self, found: Collection[str]) -> None:
        """Commits new secrets, and masks them in the logs that were written before."""
        if self.known.issuperset(found):
            return

        def add(connection: sa.Connection) -> list[str]:
            run_secrets.add(connection, self._root_id, found)
            run_writes.index_params(connection, family := runs.family_of(connection, self._root_id))
            return family

        family = await self._runner.committer.commit(None, add)
        self.add_stored(found)
        for run_id in family:
            try:
                await asyncio.to_thread(
                    late_secrets.mask_logs, self._runner.store.storage, run_id, Masker(known=found)
                )
            except OSError as error:  # Readers mask them all the same, so the run goes on.
                _log.warning("the earlier logs of %s may hold a secret in storage: %s", run_id, error)

    async def encrypt_earlier_files(self) -> None:
        """Encrypts the code and values that were stored in the clear. No attempt may be writing any more."""
        storage = self._runner.store.storage

        def read(connection: sa.Connection) -> dict[str, str]:
            family = runs.family_of(connection, self._root_id)
            return {run_id: runs.spec_of(connection, run_id).code.snapshot for run_id in family}

        def encrypt(snapshot_by_run: dict[str, str]) -> None:
            for run_id in () if self.began_encrypted else snapshot_by_run:
                late_secrets.encrypt_files(storage, run_id)
            for snapshot in set(snapshot_by_run.values()):
                late_secrets.encrypt_snapshot(storage, snapshot, self.known)

        try:
            await asyncio.to_thread(encrypt, await self._runner.read(read))
        except (OSError, RayflowError) as error:  # The run's work is done, and its outcome stands.
            _log.warning("the earlier files of %s may hold a secret in storage: %s", self._root_id, error)
