"""PostgreSQL on another host, behind a network that goes silent."""

from contextlib import ExitStack

import pytest

from rayflow.store.database import Database, StoreUnavailableError
from tests.support import links
from tests.support.hosts import private_network
from tests.support.postgres import started
from tests.support.waiting import until

psycopg = pytest.importorskip("psycopg")

QUICK = "?keepalives_idle=1&keepalives_interval=1&keepalives_count=1&tcp_user_timeout=1000"


@pytest.fixture(scope="module")
def site():
    if reason := links.why_no_link_faults():
        pytest.skip(reason)
    with private_network() as network, started() as server:
        db, client = network.add("db"), network.add("client")
        yield server, server.move_to(db), db, client


def ask(server, query):
    with psycopg.connect(server.url("postgres")) as connection:
        return connection.execute(query).fetchone()[0]


def test_both_ends_have_limits_of_seconds_by_default(site):
    _, url, _, client = site

    def limits():
        with (database := Database(url)).read() as connection:
            own = connection.connection.driver_connection.info.get_parameters()
            theirs = connection.exec_driver_sql("SHOW tcp_user_timeout").scalar()
        database.close()
        return own["tcp_user_timeout"], theirs

    assert client.call(limits) == ("10000", "10000")


def test_a_client_that_is_cut_off_is_told_and_leaves_no_lock_or_session(site):
    server, url, db, client = site
    database = Database(url + QUICK)
    sessions = f"SELECT count(*) FROM pg_stat_activity WHERE client_addr = '{client.address}'"

    def write_into_silence(cut):
        with database.write() as connection:
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
            connection.exec_driver_sql("SELECT pg_advisory_xact_lock(1)")
            with database.read():  # This leaves an idle session too.
                assert ask(server, sessions) >= 2 and not ask(server, "SELECT pg_try_advisory_lock(1)")
            cut.enter_context(links.cut([db], [client], is_silent=True))

    with ExitStack() as cut:
        with pytest.raises(StoreUnavailableError, match="timed out"):
            client.call(write_into_silence, cut)
        until(lambda: not ask(server, sessions), "the server to end the sessions")
        assert ask(server, "SELECT pg_try_advisory_lock(1)")
    database.close()


def test_a_wait_for_a_connection_is_an_outage_too(postgres_url, monkeypatch):
    database = Database(postgres_url)
    monkeypatch.setattr(database._engine.pool, "_timeout", 0.01)
    with pytest.raises(StoreUnavailableError, match="keeps every connection waiting"), ExitStack() as held:
        for _ in range(50):
            held.enter_context(database.read())
    database.close()
