"""What a run with secrets must not lose, and the secrets that only its payloads have."""

import asyncio
import os
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

import pytest

import rayflow as rf
from rayflow.runner.ledger_writer import LedgerWriter
from rayflow.runner.live_secrets import LiveSecrets
from rayflow.runner.runner import Runner
from rayflow.settings import Settings
from rayflow.store.database import StoreUnavailableError
from rayflow.store.storage import StorageError

SECRET, OTHER = "Zq7-made-up-4Kx9", "Vb3_invented_8Tm"


@rf.step
def crash(password):
    os.write(2, f"refused {password}, aborting".encode())
    os._exit(3)


@rf.workflow
def crashing(password: str):
    return crash(password)


class Tenants(rf.MapJobProcessor):
    def process(self, ctx):
        if self.is_root_task(ctx):
            return self.map([{"password": SECRET}, f"mysql://ada:{OTHER}@db/x"], "tenant")
        print(ctx.task)
        return rf.ProcessResult(True, str(ctx.task))

    def reduce(self, ctx):
        text = "".join(each.result for each in ctx.task_results)
        return rf.ProcessResult(True, str(SECRET in text and OTHER in text))


def stored_of(run):
    files = [path for path in (Settings.load().home / "storage/runs" / run.id).rglob("*") if path.is_file()]
    assert files
    return b"".join(path.read_bytes() for path in files)


@pytest.mark.ray
def test_the_last_output_of_a_worker_that_dies_is_kept_and_masked():
    run = rf.run(crashing, {"password": SECRET}, check=False)
    assert b"refused ***, aborting" in stored_of(run) and SECRET.encode() not in stored_of(run)


@pytest.mark.ray
def test_a_password_that_only_a_payload_has_is_a_secret():
    run = rf.run(Tenants)
    assert run.result == "True"
    assert list(run.subtasks()["task"]) == ["{'password': '***'}", "mysql://ada:***@db/x"]
    assert SECRET.encode() not in stored_of(run) and OTHER.encode() not in stored_of(run)


@rf.step
def read_word():
    return [SECRET[:4] + SECRET[4:]]


@rf.step
def log_in(words):
    return {"access_token": words[0]}


@rf.workflow
def learning_late():
    return log_in(read_word())


@pytest.mark.ray
def test_a_value_from_before_the_first_secret_is_encrypted_when_the_run_ends():
    run = rf.run(learning_late)
    assert SECRET.encode() not in stored_of(run)
    assert run.result == {"access_token": SECRET}


def test_whoever_needs_a_key_waits_for_a_database_that_is_away():
    def away_once():
        errors = [StoreUnavailableError("away")]

        def find(*_):
            if errors:
                raise errors.pop()
            return "key"

        return find

    runner = SimpleNamespace(_context=SimpleNamespace(store=SimpleNamespace(find_key=away_once())))
    ledger_writer = SimpleNamespace(_has_given_up=False, _must_stop=lambda: False)
    assert asyncio.run(Runner._find_key(runner, None)) == "key"
    assert asyncio.run(LedgerWriter._persist(ledger_writer, away_once())) == "key"


def test_a_secret_is_learnt_though_the_earlier_logs_cannot_be_reached(caplog):
    runner = Mock(committer=Mock(commit=AsyncMock(return_value=["run"])))
    runner.store.storage.files.side_effect = StorageError("the storage is away")
    asyncio.run((secrets := LiveSecrets(runner, "run")).learn([SECRET]))
    assert secrets.known == {SECRET} and "the storage is away" in caplog.text
