import signal
import subprocess
import sys

import pytest

from rayflow.store import owners, run_queue, tables
from tests.support.stores import new_run, queued, read, write

RUNNER = """
import sys
from rayflow.store import owners
from rayflow.store.database import Database

database = Database(sys.argv[1])
with database.write() as connection:
    owner = owners.register(connection, float(sys.argv[2]), is_runner=True)
print(owner, flush=True)
input()
with database.write() as connection:
    owners.renew(connection, owner, 60)
    print("in mid-commit", flush=True)
    input()
"""


@pytest.fixture
def start_runner(database_url):
    started = []

    def start(lease):
        command = [sys.executable, "-c", RUNNER, database_url, str(lease)]
        started.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
        return started[-1], started[-1].stdout.readline().strip()

    yield start
    for process in started:
        process.kill()
        process.communicate()


def test_a_living_owner_keeps_its_runs_until_it_resigns(database):
    owner = write(database, owners.register, 60, is_runner=True)
    run = new_run(database, owner=owner)
    owners.revoke_dead(database)
    assert (read(database, owners.living), read(database, queued)) == ({owner}, [])
    write(database, owners.unregister, owner)
    assert read(database, queued) == [run.id]


def test_a_lease_that_only_ran_out_can_be_renewed(database):
    owner = write(database, owners.register, -1, is_runner=True)
    assert read(database, owners.living) == set()
    assert write(database, owners.renew, owner, 60)
    assert read(database, owners.living) == {owner}


def test_a_revoked_owner_can_neither_renew_nor_write(database):
    owner = write(database, owners.register, -1, is_runner=True)
    run = new_run(database, owner=owner)
    owners.revoke_dead(database)
    assert not write(database, owners.renew, owner, 60)
    with pytest.raises(run_queue.LeaseLostError):
        write(database, run_queue.fence, run.lease)


def test_a_run_that_a_revoked_owner_takes_is_freed_again(database):
    owner, run = write(database, owners.register, -1, is_runner=True), new_run(database)
    owners.revoke_dead(database)
    write(database, run_queue.claim, [run.id], owner, None)
    owners.revoke_dead(database)
    assert read(database, queued) == [run.id]


def test_the_runs_of_a_dead_process_are_freed_without_waiting_for_its_lease(database, start_runner):
    process, owner = start_runner(lease=3600)
    run = new_run(database, owner=owner)
    assert read(database, owners.living) == {owner}
    process.kill()
    process.wait()
    owners.revoke_dead(database)
    assert read(database, queued) == [run.id]


def test_a_runner_that_was_paused_in_mid_commit_is_ended_and_replaced(database, start_runner):
    process, owner = start_runner(lease=-1)
    run = new_run(database, owner=owner)
    print(file=process.stdin, flush=True)
    process.stdout.readline()
    process.send_signal(signal.SIGSTOP)
    owners.revoke_dead(database)
    assert process.wait() == -signal.SIGKILL
    assert read(database, queued) == [run.id]


def test_a_process_that_only_inherited_a_runners_id_is_left_alone(database, start_runner):
    process, _ = start_runner(lease=-1)
    with database.write() as connection:
        connection.execute(tables.owners.update().values(born=tables.owners.c.born - 60))
    owners.revoke_dead(database)
    print(file=process.stdin, flush=True)
    assert process.stdout.readline() == "in mid-commit\n"
