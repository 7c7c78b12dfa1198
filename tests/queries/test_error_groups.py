"""Which errors are one cause, however they are spread over a ledger's files."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rayflow.queries import error_groups


def table_of(errors, names=None):
    ids = list(range(1, len(errors) + 1))
    columns = {"id": ids, "name": names or ["row"] * len(ids), "task": list(map(str, ids))}
    return pa.table({**columns, "error": pa.array(errors, pa.string())})


def causes_in(table, rows_in_a_file):
    files = (table.slice(at, rows_in_a_file) for at in range(0, len(table), rows_in_a_file))
    return error_groups.causes("scan", map(error_groups.tally, files))


def numbered(text, count):
    return [text.format(n=n, hex=f"{n * 2654435761 % 2**32:08x}") for n in range(100, 100 + count)]


NAMES = [first + rest for first in "ABCDEF" for rest in ("da", "nn-Marie", "'Hara", "é", "o.li")]
CASES = {
    "status codes": (["HTTP 503"] * 25 + ["HTTP 401"] * 12, {"HTTP 503": 25, "HTTP 401": 12}),
    "keys": (
        ["KeyError: 'price'", "KeyError: 'customer_id'", "KeyError: 'price'"],
        {"KeyError: 'price'": 2, "KeyError: 'customer_id'": 1},
    ),
    "many keys": (numbered("KeyError: 'user {n}'", 9), {"KeyError: <*>": 9}),
    "a code beside an id": (
        numbered("HTTP 503 for order {n}.", 25) + numbered("HTTP 401 for order {n}.", 12),
        {"HTTP 503 for order <*>.": 25, "HTTP 401 for order <*>.": 12},
    ),
    "one odd one out": (
        [*numbered("HTTP 503 for order {n}", 25), "HTTP 401 for order 7"],
        {"HTTP 503 for order <*>": 25, "HTTP 401 for order 7": 1},
    ),
    "ids": (numbered("no job {hex}-e29b-41d4-a716-{hex}", 30), {"no job <*>": 30}),
    "paths": (
        [f"[Errno 2] can't open /données/{letter}.csv" for letter in "abcdefghijé"],
        {"[Errno 2] can't open <*>": 11},
    ),
    "an apostrophe": (numbered("can't read b'x{n}', won't retry", 9), {"can't read <*>, won't retry": 9}),
    "too many combinations": (
        [f"HTTP {code} from host{host}" for code in (401, 503) for host in range(8)],
        {"HTTP 401 from <*>": 8, "HTTP 503 from <*>": 8},
    ),
    "plain words": (
        [f"ValueError: user {name} got {code}" for code in (401, 503) for name in NAMES]
        + ["ValueError: disk is full 7", "ValueError: disk is gone 7", "KeyError: user ada got 401"],
        {
            "ValueError: user <*> got 401": 30,
            "ValueError: user <*> got 503": 30,
            "ValueError: disk is full 7": 1,
            "ValueError: disk is gone 7": 1,
            "KeyError: user ada got 401": 1,
        },
    ),
    "a dozen plain messages": (
        [f"ValueError: no {name}" for name in NAMES[:12]],
        {f"ValueError: no {name}": 1 for name in NAMES[:12]},
    ),
    "no error": ([None, "", None], {"": 1}),
}


@pytest.mark.parametrize("rows_in_a_file", [1, 7, 25, 1000])
@pytest.mark.parametrize(("errors", "expected"), CASES.values(), ids=CASES)
def test_a_few_messages_stay_apart_and_what_varies_is_marked(errors, expected, rows_in_a_file):
    found = causes_in(table := table_of(errors), rows_in_a_file)
    assert [error_groups.has_cause("scan", table, each.id).sum() for each in found] == [*expected.values()]
    assert [(cause.text, cause.group.count) for cause in found] == list(expected.items())


_WORDS = st.one_of(
    st.sampled_from(["HTTP ", "'", '"', "<*>", "\x1f", "\0", "/", " ", "é", "\n"]),
    st.integers(0, 30).map(str),
)
_ERRORS = st.one_of(
    st.lists(_WORDS, max_size=5).map("".join),
    st.builds("HTTP {} for {}".format, st.integers(0, 2), st.integers(0, 40)),
    *[st.builds("no {} in {}".format, st.sampled_from(NAMES), st.integers(0, 1))] * 3,
    st.none(),
)


@settings(derandomize=True, database=None, deadline=None, max_examples=30)
@given(st.lists(st.tuples(_ERRORS, st.sampled_from("ab")), min_size=60, max_size=150), st.integers(1, 80))
def test_each_failure_is_listed_under_exactly_one_cause(rows, rows_in_a_file):
    table = table_of(*map(list, zip(*rows, strict=True)))
    listed = np.zeros(len(table), np.int64)
    for cause in causes_in(table, rows_in_a_file):
        listed += (fits := error_groups.has_cause("scan", table, cause.id))
        assert (fits.sum(), fits.argmax() + 1) == (cause.group.count, cause.group.first_id)
        assert not error_groups.has_cause("another action", table, cause.id).any()
    assert listed.tolist() == [error is not None for error, _ in rows]


def test_an_id_lists_the_same_errors_after_more_have_come():
    table = table_of(numbered("order {n} has no total", 40))
    early = causes_in(table.slice(0, 2), 2)[1]
    assert np.flatnonzero(error_groups.has_cause("scan", table, early.id)).tolist() == [1]
