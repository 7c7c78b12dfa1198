"""The connection to SQLite or PostgreSQL, and its two kinds of transaction."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from rayflow.model.errors import InputError, RayflowError
from rayflow.store import postgres_timeouts
from rayflow.store.keyring import Keyring
from rayflow.store.master_key import FILE_NAME, MasterKey

_BUSY_SECONDS = 60
_IDLE_LIMIT = "SET LOCAL idle_in_transaction_session_timeout = '20s'"
"""A paused process must not keep its row locks from whoever takes over its work."""
_READ_ONLY = "25006"
"""What PostgreSQL's standby answers to a write, as in the middle of a failover."""


class StoreUnavailableError(RayflowError):
    """The database cannot be reached or written to now. The same request may succeed later."""


class Database:
    def __init__(self, url: str, master_key: MasterKey | None = None) -> None:
        """Without `master_key`, a SQLite database uses the key file beside it."""
        try:
            # A file's path is not escaped, and can hold a ? or a %.
            path = url.removeprefix("sqlite:///")
            parsed = sa.make_url(url) if path == url else sa.URL.create("sqlite", database=path)
        except (sa.exc.ArgumentError, ValueError):
            raise InputError("the database URL is malformed; write postgresql://user@host/name") from None
        self.is_sqlite = parsed.get_backend_name() == "sqlite"
        if self.is_sqlite and parsed.database in (None, "", ":memory:"):
            raise InputError("a SQLite database must be a file; write sqlite:////path/rayflow.db")
        shown = parsed.difference_update_query(["password", "sslpassword"])
        self.name = parsed.database if self.is_sqlite else shown.render_as_string(hide_password=True)
        self._engine = _sqlite(parsed) if self.is_sqlite else _postgresql(parsed)
        beside = Path(str(self.name)).with_name(FILE_NAME) if self.is_sqlite else None
        self.keyring = Keyring(master_key or MasterKey(file=beside), self.read)
        self.keyring.attach(self._engine.dialect)
        # SQLite's own wait for its one write lock is a sleep-and-poll; threads do better to queue here.
        self._write_lock: AbstractContextManager[Any] = threading.Lock() if self.is_sqlite else nullcontext()

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """A transaction that is durable once the block ends. On SQLite it holds the write lock throughout."""
        with self._write_lock, self._transaction("BEGIN IMMEDIATE", _IDLE_LIMIT) as connection:
            yield connection

    def read(self) -> AbstractContextManager[sa.Connection]:
        """A transaction that sees the database as of one moment."""
        return self._transaction("BEGIN", "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")

    @contextmanager
    def _transaction(self, on_sqlite: str, on_postgresql: str) -> Iterator[sa.Connection]:
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql(on_sqlite if self.is_sqlite else on_postgresql)
                yield connection
        except sa.exc.TimeoutError as error:
            raise StoreUnavailableError(f"the database {self.name} keeps every connection waiting") from error
        except sa.exc.DBAPIError as error:
            is_outage = isinstance(error, sa.exc.OperationalError | sa.exc.InterfaceError)
            is_outage |= getattr(error.orig, "sqlstate", None) == _READ_ONLY
            if not (is_outage or error.connection_invalidated):
                raise
            raise StoreUnavailableError(f"the database {self.name} is unavailable: {error.orig}") from error

    def erase_old_rows(self) -> None:
        """Vacuums, since old versions of rows stay in a database's files until the space is reused."""
        with self._write_lock, self._engine.connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("VACUUM")
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
            else:
                connection = connection.execution_options(isolation_level="AUTOCOMMIT")
                for table in sa.inspect(connection).get_table_names():
                    connection.exec_driver_sql(
                        f"VACUUM FULL {connection.dialect.identifier_preparer.quote(table)}"
                    )

    def close(self) -> None:
        self._engine.dispose()


def _sqlite(url: sa.URL) -> sa.Engine:
    # With no isolation level the driver begins nothing by itself, and leaves the kind of BEGIN to us.
    arguments = {"timeout": _BUSY_SECONDS, "isolation_level": None}
    engine = sa.create_engine(url, connect_args=arguments, max_overflow=-1, hide_parameters=True)

    @sa.event.listens_for(engine, "connect")
    def make_durable(connection: sqlite3.Connection, _: object) -> None:
        connection.execute("PRAGMA synchronous=FULL")
        connection.execute("PRAGMA foreign_keys=ON")
        connection.execute("PRAGMA secure_delete=FAST")  # A row that is encrypted later leaves no copy.

    return engine


def _postgresql(url: sa.URL) -> sa.Engine:
    if url.get_backend_name() not in ("postgresql", "postgres"):
        raise InputError(f"the database must be PostgreSQL or SQLite, not {url.get_backend_name()}")
    # Nothing outlasts a transaction, since behind PgBouncer the next one has another connection.
    arguments = {"client_encoding": "utf8", "prepare_threshold": None, **postgres_timeouts.for_client(url)}
    try:
        engine = sa.create_engine(
            url.set(drivername="postgresql+psycopg"),
            connect_args=arguments,
            pool_pre_ping=True,
            hide_parameters=True,
        )
    except ImportError:
        raise InputError("PostgreSQL needs its driver: pip install 'psycopg[binary]'") from None
    sa.event.listen(engine, "connect", postgres_timeouts.set_on_server)
    return engine


def clock(connection: sa.Connection) -> sa.ColumnElement[float]:
    """Seconds since the epoch by the database's clock, the one clock that every host agrees on."""
    if connection.dialect.name == "sqlite":
        return sa.literal_column("((julianday('now') - 2440587.5) * 86400)", sa.Double)
    return sa.literal_column("CAST(extract(epoch FROM clock_timestamp()) AS double precision)", sa.Double)


def upsert(connection: sa.Connection, table: sa.Table, rows: Sequence[dict[str, Any]]) -> None:
    """Inserts or replaces by primary key, so a commit whose fate is unknown can be repeated."""
    if rows:
        connection.execute(_upsert(connection.dialect.name, table, tuple(rows[0])), rows)


def insert_missing(connection: sa.Connection, table: sa.Table, rows: Sequence[dict[str, Any]]) -> None:
    """Leaves a row as it is if its primary key is there already."""
    if rows:
        connection.execute(_insert(connection.dialect.name, table).on_conflict_do_nothing(), rows)


def _insert(dialect: str, table: sa.Table) -> Any:
    """The dialect's own, which has `on_conflict`. Only the one in use is imported."""
    return import_module(f"sqlalchemy.dialects.{dialect}").insert(table)


@cache
def _upsert(dialect: str, table: sa.Table, columns: tuple[str, ...]) -> Any:
    insert = _insert(dialect, table)
    changes = {name: insert.excluded[name] for name in columns if not table.c[name].primary_key}
    return insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=changes)
