import socket
from contextlib import closing

import pytest

from rayflow.client.local import LocalClient
from rayflow.gateway.first_token import FirstToken
from rayflow.gateway.lifecycle import Gateway as GatewayState
from rayflow.scheduler.scheduler import Scheduler
from rayflow.settings import Settings
from rayflow.store import tokens
from rayflow.store.tables import tokens as table
from tests.support.waiting import until


class Fleet:
    """Gateways on one store, as far as their first tokens go."""

    def __init__(self, database, folder, monkeypatch):
        self.database, self.folder, self._monkeypatch = database, folder, monkeypatch

    def start(self, host, token=None, home="home"):
        self._monkeypatch.setattr(socket, "gethostname", lambda: host)
        return FirstToken(self.database, Settings(home=self.folder / home, token=token))

    def valid(self, *given):
        with self.database.read() as connection:
            return [token for token in given if tokens.check(connection, token)]

    def let_leases_run_out(self):
        with self.database.write() as connection:
            for row in connection.execute(table.select().where(table.c.held_by.is_not(None))).all():
                held = dict.fromkeys(row.held_by, 0.0)
                connection.execute(table.update().where(table.c.name == row.name).values(held_by=held))


@pytest.fixture
def fleet(tmp_path, monkeypatch):
    with closing(LocalClient(Settings(home=tmp_path))) as local_client:
        yield Fleet(local_client.store.database, tmp_path, monkeypatch)


def test_a_new_token_on_a_renamed_host_ends_the_old_one(fleet):
    fleet.start("pod-1", "old").release()
    assert fleet.valid("old") == ["old"]
    fleet.start("pod-2", "new")
    assert fleet.valid("old", "new") == ["new"]


def test_after_a_crash_it_ends_at_once_in_the_same_place_and_else_with_its_lease(fleet):
    fleet.start("pod-1", "a")
    fleet.start("pod-1", "b")
    last = fleet.start("pod-2", "c")
    assert fleet.valid(*"abc") == ["b", "c"]
    fleet.let_leases_run_out()
    assert fleet.valid("c") == ["c"]
    last.renew()
    assert fleet.valid(*"abc") == ["c"]


def test_in_a_rolling_restart_the_old_token_lasts_as_long_as_its_last_gateway(fleet):
    one, two = fleet.start("pod-1", "old"), fleet.start("pod-2", "old")
    one.release()
    three = fleet.start("pod-3", "new")
    assert fleet.valid("old", "new") == ["old", "new"]
    two.release()
    two.renew()  # Its thread was on its way.
    three.renew()
    assert fleet.valid("old", "new") == ["new"]


def test_gateways_with_different_tokens_outlast_each_others_restarts(fleet):
    by_file, by_variable = fleet.start("a", home="a"), fleet.start("b", "given")
    made = (fleet.folder / "a" / "token").read_text().strip()
    by_file.renew()
    by_variable.renew()
    assert fleet.valid(made, "given") == [made, "given"]
    by_file.release()
    by_variable.renew()
    assert fleet.valid(made, "given") == ["given"]
    fleet.start("a", home="a")
    assert fleet.valid(made, "given") == [made, "given"]


@pytest.mark.parametrize("has_ended", [False, True])
def test_a_revoked_token_never_comes_back_and_a_created_one_is_left_alone(fleet, has_ended):
    first = fleet.start("pod-1", "old")
    if has_ended:
        first.release()
        fleet.start("pod-2", "new")
    with fleet.database.write() as connection:
        created = tokens.create(connection, "ada", "admin", None, user="test")
        tokens.revoke(connection, "admin", user="test")
    first.renew()
    fleet.start("pod-3", "old").release()
    assert fleet.valid("old", created) == [created]


def test_a_running_gateway_ends_the_token_of_one_that_stops(tmp_path, monkeypatch):
    monkeypatch.setattr(Scheduler, "connect", lambda _: None)  # It would start Ray.
    hubs = {}
    for token in ("old", "new"):
        monkeypatch.setattr(socket, "gethostname", lambda token=token: f"pod-{token}")
        hubs[token] = GatewayState(
            Settings(home=tmp_path, token=token, lease=3 if token == "new" else 600), "http://pod"
        )
        hubs[token].start()
    try:
        was_valid = hubs["new"].principal_of("old")
        hubs["old"].stop()
        until(lambda: not hubs["new"].principal_of("old"))
        assert was_valid and hubs["new"].principal_of("new")
    finally:
        hubs["new"].stop()
