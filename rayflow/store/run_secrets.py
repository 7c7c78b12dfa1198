"""The values that count as secret in a run. Sub-workflows share them, and a schedule's runs inherit its.

Once a run has one, every column that can hold its users' text is encrypted. Every function works inside its
caller's transaction.
"""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import sqlalchemy as sa

from rayflow.model.secret_masking import Masker
from rayflow.store import encryption
from rayflow.store.column_types import encrypted
from rayflow.store.database import upsert
from rayflow.store.keyring import Keyring
from rayflow.store.tables import (
    approvals,
    cache_entries,
    commands,
    coordinators,
    deliveries,
    fan_outs,
    nodes,
    outside_jobs,
    past_rounds,
    reports,
    run_secrets,
    runs,
    slas,
    slots,
    specs,
)

_OF_RUN = run_secrets.join(runs, runs.c.root_id == run_secrets.c.root_id)
_SECRETS = sa.select(run_secrets.c.secrets).select_from(_OF_RUN).where(runs.c.id == sa.bindparam("run"))
_HAS_ANY = _SECRETS.with_only_columns(run_secrets.c.root_id)
_SENSITIVE_COLUMNS = (
    (runs.c.id, ("state", "waiting_for")),
    (specs.c.run_id, ("spec",)),
    (nodes.c.run_id, ("record",)),
    (commands.c.run_id, ("arguments", "reply")),
    (fan_outs.c.run_id, ("state",)),
    (cache_entries.c.run_id, ("content",)),
    (outside_jobs.c.run_id, ("job", "answer")),
    (reports.c.run_id, ("entry", "content")),
    (approvals.c.run_id, ("question", "answer")),
    (past_rounds.c.run_id, ("outcome",)),
    (coordinators.c.id, ("definition",)),
    (slots.c.schedule_id, ("slot",)),
    (slas.c.run_id, ("sla",)),
    (deliveries.c.run_id, ("contact", "alert", "error")),
)
"""For each table: the column that names the run, and the columns that can hold a secret."""


def of(connection: sa.Connection, run_id: str) -> frozenset[str]:
    return frozenset(connection.scalar(_SECRETS, {"run": run_id}) or ())


def masker(connection: sa.Connection, run_id: str, params: Mapping[str, Any] | None = None) -> Masker:
    """Returns the `Masker` for any text of the run. With `params`, it can show those masked too."""
    return Masker(params, of(connection, run_id))


def encrypter(connection: sa.Connection, run_id: str) -> Callable[[Any], Any]:
    """Returns a function that marks a column's value for encryption if the run has any secret."""
    return encrypted(connection) if connection.scalar(_HAS_ANY, {"run": run_id}) else lambda value: value


def add(connection: sa.Connection, root_id: str, found: Collection[str]) -> None:
    """Registers secrets. With a run's first one, the rows that it has already are encrypted."""
    if not found:
        return
    connection.execute(sa.select(runs.c.id).where(runs.c.id == root_id).with_for_update())
    known = connection.scalar(sa.select(run_secrets.c.secrets).where(run_secrets.c.root_id == root_id))
    if (together := sorted({*(known or ()), *found})) != known:
        secrets = encrypted(connection)(together)
        upsert(connection, run_secrets, [{"root_id": root_id, "secrets": secrets}])
    if known is None:
        family = sa.select(runs.c.id).where(runs.c.root_id == root_id)
        for owner, columns in _SENSITIVE_COLUMNS:
            encrypt_rows(connection, owner.table, columns, owner.in_(family))


def encrypt_rows(
    connection: sa.Connection, table: sa.Table, columns: Collection[str], where: sa.ColumnElement[bool]
) -> None:
    """Encrypts those of the selected values that are still in the clear."""
    key, names = Keyring.of(connection.dialect).newest(connection), list(table.primary_key)
    texts = (sa.type_coerce(table.c[name], sa.Text) for name in columns)
    for row in connection.execute(sa.select(*names, *texts).where(where).with_for_update()).all():
        clear = {
            name: sa.type_coerce(encryption.encrypt_text(key, text), sa.Text)
            for name, text in zip(columns, row[len(names) :], strict=True)
            if text is not None and not text.startswith(encryption.TEXT_MARK)
        }
        if clear:
            same = (name == value for name, value in zip(names, row, strict=False))
            connection.execute(table.update().where(*same).values(clear))
