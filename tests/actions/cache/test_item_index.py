"""The index of a map's cached values, from one run to the next, with a runner that is only a list."""

from itertools import count
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

from rayflow.actions.cache import item_index, item_values
from rayflow.actions.cache.contents import digest
from rayflow.actions.cache.item_index import ItemIndex, KeySet, keys_of
from rayflow.model.cache import CacheEntry
from rayflow.protocol.cache_messages import AddCached, FindCached
from rayflow.store import ledger
from rayflow.store.storage import FolderStorage


def key(item):
    return digest(str(item).encode())


class Runs:
    def __init__(self, folder):
        self.storage, self.entries, self.purged, self._ids = FolderStorage(folder), [], set(), count()

    def ask(self, request):
        if isinstance(request, AddCached):
            kept = [each for each in self.entries if each.id not in request.replaces]
            self.entries = [CacheEntry(next(self._ids), request.content, frozenset()), *kept]
            return None
        return self.entries if isinstance(request, FindCached) else set(request.run_ids) - self.purged

    def end(self, run_id, items):
        """Each item's value is the run's id."""
        rows = [{"cache_key": key(each), "value": run_id.encode(), "cache_origin": "{}"} for each in items]
        ctx = SimpleNamespace(
            run_id=run_id, action=SimpleNamespace(name="a"), storage=self.storage, runner=self
        )
        ctx.secrets = SimpleNamespace(learn=lambda found: None)
        table = pa.Table.from_pylist(rows, ledger.SCHEMA)
        item_values.offer(ctx, [table[:1], table[1:]])

    def values(self, items):
        found = {}
        for entry in reversed(self.entries):
            index = ItemIndex(self.storage, entry.content)
            places = KeySet(index.keys).places_of(keys_of(b"".join(map(key, items))))
            for chosen, rows in index.rows_at(self.storage, places[places >= 0]):
                found |= zip(np.flatnonzero(places >= 0)[chosen], rows["value"].to_pylist(), strict=True)
        return "".join(found.get(at, b"-").decode() for at in range(len(items)))


@pytest.fixture
def runs(tmp_path, monkeypatch):
    for module in (item_index, item_values):
        monkeypatch.setattr(module, "CHUNK_SIZE", 4)
    return Runs(tmp_path)


def test_an_index_takes_over_other_items_until_their_last_run_is_purged(runs):
    runs.end("a", range(6))
    runs.end("b", [9, 8, 5, 4, 4])
    assert runs.values(range(10)) == "aaaabb--bb" and len(runs.entries) == 1
    runs.purged.add("a")
    runs.end("c", [0, 7])
    assert runs.values(range(10)) == "c---bb-cbb"


def test_the_oldest_unused_values_make_room(runs, monkeypatch):
    monkeypatch.setattr(item_values, "_LEAST_TAKEN_OVER", 0)
    for at, run_id in enumerate("abc"):
        runs.end(run_id, [2 * at, 2 * at + 1])
    assert runs.values(range(6)) == "--bbcc"


def test_a_small_map_leaves_a_large_index_where_it_is(runs):
    runs.end("a", range(100))
    runs.end("b", [1])
    runs.end("c", [2])
    assert runs.values(range(4)) == "abca" and [len(each.content.parts) for each in runs.entries] == [1, 25]


def test_half_a_key_is_no_match():
    known = KeySet(np.array([[1, 2], [5, 6]]))
    assert known.places_of(np.array([[5, 6], [1, 3], [9, 6], [1, 2]])).tolist() == [1, -1, -1, 0]
