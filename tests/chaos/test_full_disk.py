"""Work whose worker writes straight to a storage that is full."""

import json
import sys
from contextlib import suppress

import pytest

from tests.support.hosts import CHECKOUT, private_network, why_no_namespaces
from tests.support.waiting import until

FLOW = """
import time
from pathlib import Path
import rayflow as rf

def twice(numbers: list[int], folder: Path) -> list[int]:
    with (folder / "begun").open("a") as file:
        file.write("x")
    while not (folder / "gate").exists():
        time.sleep(0.05)
    return [2 * each for each in numbers]

@rf.step(batch=10)
def in_a_batch(numbers: list[int], folder: Path) -> list[int]:
    return twice(numbers, folder)

@rf.step
def at_once(numbers: list[int], folder: Path) -> list[int]:
    return twice(numbers, folder)

@rf.step
def padded(number: int, folder: Path) -> list[int]:
    return twice([number] + [0] * 5000, folder)

@rf.step
def same(number: int) -> int:
    return number

@rf.step
def total(numbers: list[int]) -> int:
    return sum(numbers)

@rf.workflow
def batch_results(folder: Path):
    return total(in_a_batch.map([1, 2, 3], folder=folder))

@rf.workflow
def large_value(folder: Path):
    return total(at_once([6] + [0] * 5000, folder))

@rf.workflow
def items_of_a_map(folder: Path):
    return total(same.map(at_once([1, 2, 3], folder)))

@rf.workflow
def large_items(folder: Path):
    return total(total.map(padded.map([6], folder=folder)))

@rf.workflow
def result(folder: Path):
    return total(at_once([1, 2, 3], folder))
"""


@pytest.mark.slow
@pytest.mark.parametrize("saved", ["batch_results", "large_value", "items_of_a_map", "large_items", "result"])
def test_it_waits_for_room_and_needs_no_retries(saved):
    if reason := why_no_namespaces():
        pytest.skip(reason)
    with private_network() as network:
        disk, folder, rayflow = network.add_disk(4), network.shared, [sys.executable, "-m", "rayflow"]
        network.env |= {"PYTHONPATH": str(CHECKOUT), "RAYFLOW_STORAGE_URL": f"{disk.path}/storage"}
        host = network.add("host", disk)
        (folder / "flow.py").write_text(FLOW)

        def run():
            return json.loads(host.run([*rayflow, "runs", "--json"]).stdout)[0]

        command = host.start([*rayflow, "run", f"{folder}/flow.py:{saved}", f"-Dfolder={folder}"], log="run")
        until((folder / "begun").exists)
        with suppress(OSError):
            (disk.outside / "ballast").write_bytes(bytes(4 * 2**20))
        (folder / "gate").touch()
        until(lambda: "room on the disk" in str(run()["waiting_for"]), run, seconds=60)
        (disk.outside / "ballast").unlink()
        assert command.wait() == 0 and run()["result"] in (12, "12")
        assert saved == "batch_results" or (folder / "begun").read_text() == "x"
