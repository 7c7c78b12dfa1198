"""The chaos run's faults do happen, and its witnesses do notice."""

import random
import socket
import time

import pytest

from tests.chaos.app import witness
from tests.chaos.damage import Damage
from tests.support import links
from tests.support.hosts import private_network


def test_a_third_holder_of_the_pool_is_noticed(tmp_path):
    (tmp_path / "locks").mkdir()
    with witness.slot_of_pool(tmp_path, "a"), witness.slot_of_pool(tmp_path, "b"):
        assert not (tmp_path / "too-many").exists()
        with witness.slot_of_pool(tmp_path, "c"):
            assert (tmp_path / "too-many").read_text() == "c\n"


def test_damage_changes_the_files_that_it_names_and_restores_them(tmp_path):
    (folder := tmp_path / "runs" / "1").mkdir(parents=True)
    files = [folder / name for name in ("log", *map(str, range(30)))]
    for path in files:
        path.write_bytes(b"whole")
    damage = Damage(tmp_path)
    with damage.spreading(random.Random(1)) as spread:
        spread()
        changed = {f"runs/1/{path.name}" for path in files if path.read_bytes() != b"whole"}
        assert changed and changed == damage.keys and "runs/1/log" not in changed
    assert {path.read_bytes() for path in files} == {b"whole"}


@pytest.fixture(scope="module")
def hosts():
    if reason := links.why_no_link_faults():
        pytest.skip(reason)
    with private_network() as network:
        server, client, bystander = map(network.add, ("server", "client", "bystander"))
        with server.call(socket.create_server, ("", 80)):
            yield server, client, bystander


def connect(host, server, timeout=60):
    host.call(socket.create_connection, (server.address, 80), timeout).close()


@pytest.mark.parametrize(("is_silent", "error"), [(True, TimeoutError), (False, ConnectionRefusedError)])
def test_a_cut_parts_only_its_two_sides_and_heals(hosts, is_silent, error):
    server, client, bystander = hosts
    with links.cut([server], [client], is_silent=is_silent):
        with pytest.raises(error):
            connect(client, server, 0.2 if is_silent else 60)
        connect(bystander, server)
    connect(client, server)


def test_a_delay_holds_up_both_directions_and_loses_nothing(hosts):
    server, client, _ = hosts
    with links.delayed([server], [client], 0.2):
        began = time.monotonic()
        connect(client, server)
        assert time.monotonic() - began >= 0.4
    assert "slow" not in client.run("ip route").stdout
