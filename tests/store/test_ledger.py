from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rayflow.actions.fanout import record_previews
from rayflow.store import ledger, payloads
from rayflow.store.arrow_io import read_stream, texts
from rayflow.store.payloads import Page

PAGES = [
    Page(7, -(2**63), 0, b"first", ["a", "b", "caf\udce9"]),
    Page(8, 2**63 - 1, 10, b"second", ["d", ""], [{"shop": "Köln"}, {"file": "caf\udce9"}]),
]


@pytest.fixture
def record(folder_storage):
    """Makes the rows of some of five subtasks, whose ids start at 101."""
    chunk = replace(payloads.write_chunk(folder_storage, "job", "item", 1, PAGES), first_id=101)
    table = payloads.read_chunk(folder_storage, chunk.key)
    return lambda positions, **columns: ledger.rows(chunk, table, np.array(positions, np.intp), 1, columns)


def standing(storage, segments, round_, columns):
    return [
        row for table in ledger.in_id_order(storage, segments, round_, columns) for row in table.to_pylist()
    ]


def test_a_chunk_keeps_each_payloads_place_and_each_pages_pickle(storage):
    chunk = payloads.write_chunk(storage, "job", "item", 1, PAGES)
    assert chunk.size == 5
    assert payloads.read_chunk(storage, chunk.key).to_pydict() == {
        "parent_id": [7, 7, 7, 8, 8],
        "place": [-(2**63)] * 3 + [2**63 - 1] * 2,
        "index": [0, 1, 2, 10, 11],
        "task": ["a", "b", "caf\\udce9", "d", ""],
        "labels": [None, None, None, [("shop", "Köln")], [("file", "caf\\udce9")]],
        "page": [b"first", None, None, b"second", None],
    }


@settings(derandomize=True, database=None)
@given(st.sets(st.integers(0, 70_000)))
def test_masks_and_positions_are_the_same_set(members):
    mask = payloads.mask_of(np.array(sorted(members), np.intp))
    assert mask == sum(1 << member for member in members)
    assert payloads.positions_in(mask).tolist() == sorted(members)


def test_rows_are_read_back_in_id_order_across_segments(storage, record):
    first = [
        record([3, 4], status="SUCCEEDED", result=texts(["x", None])),
        record([0], status="FAILED", error="no"),
    ]
    second = [record([1, 2], status="SUCCEEDED", host="b"), record([], status="FAILED")]
    segments = [ledger.write_segment(storage, "job", 0, tables) for tables in (second, first)]
    assert [(s.rows, s.succeeded, s.first_id, s.last_id) for s in segments] == [
        (2, 2, 102, 103),
        (3, 2, 101, 105),
    ]
    rows = standing(storage, segments, 0, ledger.SCHEMA.names)
    assert [(r["id"], r["task"], r["status"], r["result"], r["error"], r["host"]) for r in rows] == [
        (101, "a", "FAILED", None, "no", None),
        (102, "b", "SUCCEEDED", None, None, "b"),
        (103, "caf\\udce9", "SUCCEEDED", None, None, "b"),
        (104, "d", "SUCCEEDED", "x", None, None),
        (105, "", "SUCCEEDED", None, None, None),
    ]
    assert (rows[3]["parent_id"], rows[3]["name"], rows[3]["labels"]) == (8, "item", [("shop", "Köln")])


@pytest.mark.parametrize("is_dataclass", [False, True])
def test_a_workers_own_file_reads_back_like_the_rows_that_it_sends(folder_storage, is_dataclass):
    size, numbers = 20_000, list(range(20_000))
    shown = record_previews.of("Order", {"n": numbers, "to": ["x"] * size}).parts
    page = Page(7, 0, 0, b"", shown if is_dataclass else pa.array(numbers))
    chunk = payloads.write_chunk(folder_storage, "job", "item", 1, [page])
    table, positions = payloads.read_chunk(folder_storage, chunk.key), np.arange(size)
    short = ledger.short_rows(chunk, table, positions, 1, {"status": "SUCCEEDED", "host": "a"})

    stream, file = ledger.for_runner(short, positions > 0)

    kept = ledger.read_file(folder_storage, ledger.save_segment(folder_storage, "job", 0, file))
    both = pa.concat_tables([read_stream(stream), kept])
    assert both.schema == ledger.SCHEMA
    assert both["task"].to_pylist() == [f"Order(n={n}, to='x')" if is_dataclass else str(n) for n in numbers]
    assert (both["error"].null_count, set(both["host"].to_pylist())) == (size, {"a"})


def test_only_successes_outlast_their_round(folder_storage, record):
    tables = [record([0, 4], status="SUCCEEDED"), record([1], status="FAILED"), record([2], status="KILLED")]
    segments = [
        ledger.write_segment(folder_storage, "job", 0, tables),
        ledger.write_segment(folder_storage, "job", 0, [record([3], status="FAILED")]),
        ledger.write_segment(folder_storage, "job", 1, [record([1], status="FAILED")]),
    ]
    assert standing(folder_storage, segments, 1, ["id"]) == [{"id": 101}, {"id": 102}, {"id": 105}]


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.lists(st.integers(0, 200), min_size=1), max_size=6))
def test_merging_sorts_any_tables(sources):
    merged = ledger.merge_by_id((min(ids), partial(pa.table, {"id": ids})) for ids in sources)
    assert [n for table in merged for n in table["id"].to_pylist()] == sorted(
        n for ids in sources for n in ids
    )


def test_merging_reads_a_table_only_once_its_ids_are_due():
    def source(first):
        return first, lambda: opened.append(first) or pa.table({"id": [first, first + 1]})

    opened = []
    assert next(ledger.merge_by_id([source(10), source(0)]))["id"].to_pylist() == [0, 1]
    assert opened == [0]
