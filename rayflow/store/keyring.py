"""The data keys that secrets are encrypted with. They are in the database, encrypted by the master key.

So a rotation changes a few rows in one transaction, and running work can still read and write.
"""

import secrets
from collections.abc import Callable
from contextlib import AbstractContextManager

import sqlalchemy as sa

from rayflow.store import encryption
from rayflow.store.encryption import Key
from rayflow.store.master_key import MasterKey

Transaction = Callable[[], AbstractContextManager[sa.Connection]]

_KEYS = sa.table("data_keys", sa.column("number"), sa.column("id"), sa.column("encrypted"))
"""Not imported from `tables`, which needs this module for its encrypted columns."""
_NEWEST = sa.select(_KEYS).order_by(_KEYS.c.number.desc()).limit(1)
_LOCK = sa.text("UPDATE counters SET value = value WHERE name = 'store'")


class Keyring:
    def __init__(self, master: MasterKey, read: Transaction) -> None:
        self._master, self._read = master, read
        self._known: dict[str, Key] = {}

    @staticmethod
    def of(dialect: sa.Dialect) -> "Keyring":
        """A column type is given only the dialect, so the keyring is attached to that."""
        keyring: Keyring = vars(dialect)["rayflow_keyring"]
        return keyring

    def attach(self, dialect: sa.Dialect) -> None:
        vars(dialect)["rayflow_keyring"] = self

    def find(self, key_id: str) -> Key:
        """Raises `KeyError` if the store has no such key."""
        if key_id not in self._known:
            with self._read() as connection:
                encrypted = connection.scalar(sa.select(_KEYS.c.encrypted).where(_KEYS.c.id == key_id))
            if encrypted is None:
                raise KeyError(key_id)
            self._unlock(key_id, encrypted)
        return self._known[key_id]

    def newest(self, connection: sa.Connection) -> Key:
        """The key to encrypt with. The first is created in the caller's transaction."""
        if (row := connection.execute(_NEWEST).first()) is None:
            connection.execute(_LOCK)
            if (row := connection.execute(_NEWEST).first()) is None:
                return self._add(connection, 1, self._master.get_or_create())
        return self._known.get(row.id) or self._unlock(row.id, row.encrypted)

    def unlocked(self) -> list[Key]:
        """Every data key, newest first."""
        with self._read() as connection:
            rows = connection.execute(_NEWEST.limit(None)).all()
        return [self._known.get(row.id) or self._unlock(row.id, row.encrypted) for row in rows]

    def check(self) -> None:
        """Raises if the store has secrets that the master key does not unlock."""
        with self._read() as connection:
            row = connection.execute(_NEWEST).first()
        if row:
            self._unlock(row.id, row.encrypted)

    def rotate(self, write: Transaction, also: Callable[[sa.Connection], None]) -> None:
        """Re-encrypts every data key with a new master key, and adds a data key for future writes."""
        with write() as connection:
            self.newest(connection)
        self.check()  # A wrong master key is refused before its file is touched.
        with self._master.renewed() as master, write() as connection:
            connection.execute(_LOCK)
            rows = connection.execute(sa.select(_KEYS).order_by(_KEYS.c.number)).all()
            for row in rows:
                encrypted = encryption.encrypt_text(
                    master, self._unlock(row.id, row.encrypted).material.hex()
                )
                connection.execute(_KEYS.update().where(_KEYS.c.id == row.id).values(encrypted=encrypted))
            self._add(connection, rows[-1].number + 1, master)
            also(connection)

    def _add(self, connection: sa.Connection, number: int, master: Key) -> Key:
        key = Key(secrets.token_hex(8), secrets.token_bytes(32))
        encrypted = encryption.encrypt_text(master, key.material.hex())
        connection.execute(_KEYS.insert().values(number=number, id=key.id, encrypted=encrypted))
        self._known[key.id] = key
        return key

    def _unlock(self, key_id: str, encrypted: str) -> Key:
        masters = {each.id: each for each in self._master.read()}
        if encryption.key_id_of(encrypted) not in masters:
            raise self._master.mismatch()
        material = bytes.fromhex(encryption.decrypt_text(masters.__getitem__, encrypted))
        return self._known.setdefault(key_id, Key(key_id, material))
