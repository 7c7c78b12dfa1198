"""A value whose pickle is stored, read and cached in parts."""

import tracemalloc
from functools import partial

import numpy as np
import pyarrow as pa
import pytest

import rayflow as rf
from rayflow.actions import pickle_parts
from rayflow.actions.steps.value_reader import ValueReader
from rayflow.authoring import serialization
from rayflow.model.errors import DamagedError
from rayflow.store import values
from rayflow.store.storage import FolderStorage, run_folder

PART = 2**16


@pytest.fixture
def folder_storage(tmp_path):
    return FolderStorage(tmp_path)


@pytest.fixture
def save(folder_storage, monkeypatch):
    monkeypatch.setattr(serialization, "PART_BYTES", PART)

    def save(value):
        packed = serialization.serialize_in_parts(
            value, None, partial(pickle_parts.save, folder_storage, "a")
        )
        values.save(folder_storage, "a", packed.pickled, packed.tables)
        return packed

    return save


@pytest.mark.parametrize("size", [0, 1, 2 * PART - 18, 2 * PART, 5 * PART + 1])
def test_a_value_of_any_size_comes_back(folder_storage, save, size):
    data = np.random.default_rng(0).bytes(size)
    assert bool(save(data).parts) == (size > PART)
    assert ValueReader(folder_storage.read).load("a") == data


def test_so_do_arrays_tables_and_what_is_shared_across_parts(folder_storage, save):
    shared, matrix, table = [1], np.asfortranarray(np.arange(90_000).reshape(300, -1)), pa.table({"n": [1]})
    assert len(save([shared, matrix, table, shared]).parts) > 2
    first, matrix_again, table_again, last = ValueReader(folder_storage.read).load("a")
    assert first is last and (matrix_again == matrix).all() and table_again == table


def test_neither_saving_nor_reading_holds_the_whole_pickle(folder_storage, save):
    value = [bytes([number]) * 100_000 for number in range(200)]
    tracemalloc.start()
    try:
        save(value)
        saving = tracemalloc.get_traced_memory()[1]
        assert ValueReader(folder_storage.read).load("a") == value
        reading = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert saving < 0.2 * 20e6 and reading < 1.2 * 20e6


def test_a_damaged_part_is_named(folder_storage, save):
    key = save(bytes(3 * PART)).parts[1]
    folder_storage.write(key, b"\1" * PART)
    with pytest.raises(DamagedError, match=key):
        ValueReader(folder_storage.read).load("a")


@rf.step(cache=True)
def blobs(count):
    return [bytes([number]) * 2**20 for number in range(count)]


@rf.step
def first_byte(blob):
    return blob[0]


@rf.workflow
def large(count: int, password: str):
    made = blobs(count)
    return made[-1], first_byte.map(made)


@pytest.mark.ray
def test_a_run_that_reuses_a_large_value_has_its_own_encrypted_copy(local_client):
    count, storage = serialization.PART_BYTES // 2**20 + 2, local_client.store.storage
    first, second = (rf.run(large, {"count": count, "password": "hunter22"}) for _ in range(2))
    assert second.actions().set_index("name")["cached_from"]["blobs"] == first.id
    storage.delete(run_folder(first.id))
    assert second.result == (bytes([count - 1]) * 2**20, list(range(count)))
    parts = [key for key in storage.files(run_folder(second.id)) if "/pickle-" in key]
    assert len(parts) == 2 and all(map(storage.is_encrypted, parts))
