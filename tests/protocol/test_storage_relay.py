"""The two sides of relayed storage, joined by a plain call."""

import errno
import os
from io import BytesIO
from types import SimpleNamespace

import pytest

from rayflow.protocol import storage_relay
from rayflow.runner.live_run import LiveRun
from rayflow.store.encryption import Key
from rayflow.store.storage import FolderStorage


class FillsUp(FolderStorage):
    failures = 0

    def upload(self, key, source):
        if self.failures:
            self.failures -= 1
            source.read(3)
            raise OSError(errno.ENOSPC, "No space left on device")
        super().upload(key, source)


@pytest.fixture
def sides(tmp_path, monkeypatch):
    monkeypatch.setattr(storage_relay, "_PIECE", 10)
    runners = storage_relay.StorageRelay(real := FillsUp(tmp_path))
    return storage_relay.RelayedStorage(runners.handle), runners, real


@pytest.mark.parametrize("size", [0, 9, 10, 11, 30, 35])
def test_a_file_of_any_size_goes_there_and_back(sides, size):
    workers, _, real = sides
    workers.write("a/b", data := os.urandom(size))
    assert real.read("a/b") == workers.read("a/b") == data
    assert workers.read("a/b", 3, 20) == data[3:23]
    workers.delete("a")
    with pytest.raises(FileNotFoundError):
        workers.read("a/b")


def test_an_upload_waits_for_room(sides):
    workers, runners, real = sides
    real.failures = 1
    workers.upload("a", BytesIO(data := os.urandom(25)))
    assert (real.read("a"), real.failures, runners.is_full) == (data, 0, True)
    runner = SimpleNamespace(relay=runners, settings=SimpleNamespace(storage="/state"))
    assert next(LiveRun._wait_reasons(SimpleNamespace(runner=runner))) == "room on the disk that holds /state"


@pytest.mark.parametrize("is_file", [False, True])
def test_what_a_worker_cannot_write_goes_through_the_runner_still_encrypted(sides, monkeypatch, is_file):
    def fill_up(key, source):
        source.read(3)
        raise OSError(errno.ENOSPC, "No space left on device")

    relayed, _, real = sides
    own, data = storage_relay.WorkersFolderStorage(real.root, relayed), os.urandom(25)
    own.find_key = real.find_key = lambda _: Key("0" * 16, bytes(32))
    monkeypatch.setattr(own, "upload_raw", fill_up)

    own.encrypting().upload("a", BytesIO(data)) if is_file else own.encrypting().write("a", data)

    assert real.is_encrypted("a") and real.read("a") == data


def test_an_abandoned_upload_is_dropped_and_never_completed_in_part(sides, monkeypatch):
    workers, runners, real = sides
    runners.add("stalled", 0, b"0123456789", None)
    monkeypatch.setattr(storage_relay, "_ABANDONED", -1)
    workers.write("other", bytes(25))
    with pytest.raises(OSError, match="stalled"):
        runners.add("stalled", 10, b"end", "a")
    assert not real.exists("a")
