"""Equal contents have one token however they were made, and no two different values share one."""

import pickle
import socket
from collections import OrderedDict, namedtuple
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from enum import IntEnum
from pathlib import Path, PurePath

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import rayflow as rf
from rayflow.actions.cache.contents import Contents, UncacheableError
from rayflow.authoring import serialization


@dataclass
class Debit:
    cents: int


@dataclass
class Credit:
    cents: int


class Level(IntEnum):
    LOW = 1


def contents():
    return Contents(lambda code: f"{code.__module__} {code.__qualname__};".encode(), "/code/1")


def token(value):
    return contents().of(value)


def looped(depth):
    outer = [inner := []]
    inner.append((outer, inner)[depth])
    return outer


def categories(*names):
    return pd.DataFrame({"a": pd.Categorical(["x"], categories=["x", *names])})


MANY = [str(n) for n in range(200)]
NAIVE = datetime.fromisoformat("2026-01-05")
DIFFERENT = [
    *(None, 0, 1, True, 1.0, 0.0, -0.0, "1", b"1", bytearray(b"1"), Decimal(1), Decimal("1.0"), 1j, 10**5000),
    *(Level.LOW, np.int64(1), np.int32(1), "", "\ud800", "/code/1/a", "\0/a", Path("1"), PurePath("1")),
    *([], (), {}, set(), frozenset(), [1], (1,), {1}, range(1, 2), [[1]], ["a", "b"], ["ab"], ["as1:b"]),
    *([0] * 100, [0.0] * 100, [False] * 100, (0,) * 100, looped(0), looped(1)),
    *({"a": 1, "b": 2}, {"b": 2, "a": 1}, {"a": 2, "b": 1}, OrderedDict(a=1, b=2)),
    *(Debit(1), Credit(1), Debit(2), namedtuple("Pair", "a")(1)),
    *(date(2026, 1, 5), NAIVE, NAIVE.replace(fold=1), datetime(2026, 1, 5, tzinfo=UTC)),
    datetime(2026, 1, 5, 1, tzinfo=timezone(timedelta(hours=1))),
    *(np.zeros(4), np.zeros((2, 2)), np.zeros(4, np.int64), np.array([1], object), np.array(["1"], object)),
    *(np.ma.array([1, 2], mask=[0, hidden], fill_value=0) for hidden in (0, 1)),
    *(pd.DataFrame({"a": [1]}), pd.DataFrame({"b": [1]}), pd.DataFrame({"a": [1]}, index=[1])),
    *(pd.DataFrame({"a": [1.0]}), pd.DataFrame({"a": ["1"]}), pd.DataFrame({"a": [1]}, dtype="Int64")),
    *(pd.DataFrame({"a": [1, "x"]}), pd.DataFrame({"a": ["1", "x"]}, dtype=object), pd.Series([1], name="a")),
    *(categories(*MANY), categories(*MANY[:100], "other", *MANY[101:])),
    *(pd.Series(pd.to_datetime([0], utc=True).tz_convert(zone)) for zone in ("UTC", "Asia/Tokyo")),
    *(pd.MultiIndex.from_tuples([(1, n)]) for n in (1, 2)),
    *(pa.table({"a": [1]}), pa.table({"a": [2]}), pa.table({"a": [1.0]}), pa.array([1]), pa.array([2])),
]


def test_different_values_have_different_tokens():
    seen = {}
    for at, value in enumerate(DIFFERENT):
        assert seen.setdefault(token(value), at) == at, type(value)


def test_a_value_has_the_same_token_after_it_was_saved():
    for value in DIFFERENT:
        saved = serialization.deserialize(serialization.serialize(value), None)
        assert token(saved) == token(value), type(value)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (set(range(0, 24, 8)), set(range(16, -8, -8))),
        ([[1]] * 2, [[1], [1]]),
        (np.arange(4).reshape(2, 2), np.asfortranarray(np.arange(4).reshape(2, 2))),
        (pd.DataFrame({"a": [1], "b": [2]}), pd.DataFrame({"a": [1]}).assign(b=2)),
        (pa.table({"a": [1, 2]}), pa.concat_tables([pa.table({"a": [1]}), pa.table({"a": [2]})])),
    ],
)
def test_how_a_value_was_made_plays_no_part(one, other):
    assert pickle.dumps(one) != pickle.dumps(other) and token(one) == token(other)


def test_the_results_of_a_map_in_batches_count_by_their_rows():
    def doubled(numbers, batch):
        return rf.step(lambda rows: [2 * each for each in rows], batch=batch).map(numbers)

    assert token(doubled(range(9), 2)) == token(doubled(range(9), 4)) != token(doubled(range(1, 10), 4))


def test_texts_and_paths_are_noted_but_not_the_cells_of_a_table():
    noting = contents()
    noting.of([{"key": Debit(Path("a"))}, PurePath("b"), pd.DataFrame({"c": ["d.csv"]})])
    assert noting.paths == ["a"] and "key" in noting.texts and not {"b", "d.csv"} & set(noting.texts)


def test_what_has_no_contents_to_compare_is_refused():
    with socket.socket() as open_socket, pytest.raises(UncacheableError, match="a socket, whose contents"):
        token({"client": open_socket})
