"""What `map` stores comes back as from each item's own pickle, with the same key and text. No Ray starts."""

import copyreg
import gc
import pickle
import subprocess
import sys
from contextlib import nullcontext
from dataclasses import InitVar, astuple, dataclass, field, make_dataclass
from datetime import UTC, date, datetime, timedelta, tzinfo
from decimal import Decimal
from enum import IntEnum
from typing import Any, ClassVar

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rayflow.actions.fanout import spool
from rayflow.actions.fanout.batch_state import BatchState
from rayflow.actions.fanout.progress_file import ProgressFile
from rayflow.actions.fanout.subtask_executor import SubtaskExecutor
from rayflow.authoring import attempt_secrets
from rayflow.authoring.processor import ProcessResult
from rayflow.model.errors import InputError
from rayflow.model.fanout import CHUNK_SIZE, short_text
from rayflow.store import payloads
from rayflow.store.storage import FolderStorage


@dataclass
class Plain:
    number: Any
    text: Any = "text"


@dataclass(frozen=True)
class Frozen:
    number: Any
    text: Any = "text"


@dataclass(slots=True)
class Slotted:
    number: Any
    text: Any = "text"


@dataclass(frozen=True, slots=True)
class FrozenSlotted:
    number: Any
    text: Any = "text"


@dataclass(slots=True)
class SlottedChild(Slotted):
    more: int = 3


@dataclass
class Keywords:
    text: Any = field(kw_only=True, default="text")
    number: Any = 0


@dataclass
class Counted:
    number: Any
    step: InitVar[int] = 1
    hidden: int = field(default=5, repr=False)
    unset: int = field(default=6, init=False)
    shared: ClassVar[int] = 7

    def __post_init__(self, step):
        self.number += step
        self.extra = "extra"


@dataclass
class Doubling:
    number: Any

    def __setattr__(self, name, value):
        vars(self)[name] = value * 2


class Child(Plain):
    pass


class WithStr(Plain):
    def __str__(self):
        return f"number {self.number}"


@dataclass
class WithRepr:
    number: Any

    def __repr__(self):
        return f"WithRepr(number={self.number if self.number < 9 else 'large'})"


class Reduced(Plain):
    def __reduce__(self):
        return Frozen, (self.number, "reduced")


class Forgetful(Plain):
    def __getstate__(self):
        return {"number": self.number}


class Restored(Plain):
    def __setstate__(self, state):
        vars(self).update(state, text="restored")


class Registered(Plain):
    pass


copyreg.pickle(Registered, lambda item: (Frozen, (item.number, "registered")))


class WithProperty(Plain):
    @property
    def number(self):
        return vars(self)["number"]

    @number.setter
    def number(self, value):
        vars(self)["number"] = value + 1


class SlotsAndDict(Slotted):
    def __init__(self, number):
        super().__init__(number)
        self.extra = number


@dataclass(slots=True)
class SlottedDoubling:
    number: Any

    def __setattr__(self, name, value):
        object.__setattr__(self, name, value * 2)


@dataclass
class Listing(list):
    number: Any

    def __post_init__(self):
        self.append(self.number)


@dataclass
class Login:
    password: str


class Level(IntEnum):
    LOW = 1


class Name(str):
    pass


class TwoLines(tzinfo):
    def utcoffset(self, _):
        return timedelta(0)

    def __repr__(self):
        return "two\nlines"


IN_COLUMNS = [Plain, Frozen, Slotted, FrozenSlotted, SlottedChild, Keywords, Counted, Doubling]
IN_COLUMNS += [Child, WithStr, WithRepr]
ONE_BY_ONE = [Reduced, Forgetful, Restored, Registered, WithProperty, SlotsAndDict, SlottedDoubling, Listing]
VALUES = [0, True, 1, 1.0, -0.0, 2**70, None, "", "text", "caf\udce9\n'%r", "é" * 300, b"\0", 1j, range(3)]
VALUES += ["it's", "a\\b", '"', "名前", "\u200b", -(2**63), "x" * 180]
VALUES += [date(2026, 1, 5), datetime(2026, 1, 5, tzinfo=UTC), datetime(2026, 1, 5, tzinfo=TwoLines())]
VALUES += [Decimal("sNaN"), Level.LOW, Name("ada"), np.float64(1), [1], (1, [2]), Plain(1)]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """Gives a function that spools items, and returns their one chunk."""
    storage = FolderStorage(tmp_path_factory.mktemp("spool"))

    def store(items, labeller=None):
        spooled, pending = spool.Spool(storage, "job", 1), spool.PendingChildren(0, 0)
        spooled.add(pending, items, "item", labeller, lambda: False)
        [chunk] = spooled.flush([pending])
        return payloads.read_chunk(storage, chunk.key)

    return store


def read(table):
    return spool.unpickle(table, np.arange(len(table)))


def shown_in(table):
    return payloads.as_texts(table["task"]).to_pylist()


def is_in_columns(table):
    return all(b"plain_records" in page for page in filter(None, table["page"].to_pylist()))


def check(store, items):
    table = store(items)
    expected = [pickle.loads(pickle.dumps(each)) for each in items]
    assert list(map(type, read(table))) == list(map(type, expected))
    assert list(map(spool.digest, read(table))) == list(map(spool.digest, expected))
    shown = [short_text(str(each)).encode(errors="backslashreplace").decode() for each in items]
    assert shown_in(table) == shown
    return table


@pytest.mark.parametrize("kind", IN_COLUMNS + ONE_BY_ONE)
def test_a_dataclass_comes_back_as_from_its_own_pickle(store, kind):
    table = check(store, [kind(number) for number in range(40)])
    assert is_in_columns(table) == (kind in IN_COLUMNS)


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(st.data())
def test_so_does_any_mix_of_classes_and_values(store, data):
    kinds = data.draw(st.lists(st.sampled_from([Plain, Frozen, Slotted, FrozenSlotted, Child]), min_size=1))
    values = st.sampled_from(data.draw(st.lists(st.sampled_from(VALUES), min_size=1, max_size=3)))
    items = data.draw(
        st.lists(st.builds(lambda k, a, b: k(a, b), st.sampled_from(kinds[:2]), values, values))
    )
    check(store, [kinds[0](1), *items])


@pytest.mark.parametrize("at", [0, 2, 3, 4, 9])
@pytest.mark.parametrize("change", ["extra", "missing", "reordered", "other", "unset slot"])
def test_one_unlike_the_rest_keeps_its_difference(store, at, change):
    kind = SlottedWithoutRepr if change == "unset slot" else Plain
    items = [kind(number) for number in range(10)]
    if change == "other":
        items[at] = None
    elif change == "extra":
        items[at].extra = 1
    elif change == "reordered":
        items[at].number = vars(items[at]).pop("number")
    else:
        del items[at].text
    check(store, items)


@dataclass(slots=True)
class SlottedWithoutRepr(Slotted):
    def __repr__(self):
        return "slotted"


@pytest.mark.parametrize("kind", [Plain, Slotted])
def test_a_generator_may_change_what_it_has_yielded(store, kind):
    def reusing():
        item, listed = kind(0), []
        for item.number in range(20):
            listed.append(item.number)
            item.text = listed if item.number in (7, 8) else "text"
            yield item

    assert read(store(reusing())) == [
        kind(n, list(range(n + 1)) if n in (7, 8) else "text") for n in range(20)
    ]


def test_a_class_that_cannot_be_imported_goes_by_value_and_labels_see_its_instances(store):
    local = make_dataclass("Local", ["number"], frozen=True)
    table = store(map(local, range(6)), lambda item: {"kind": type(item).__name__, "number": item.number})
    assert is_in_columns(table) and [each.number for each in read(table)] == list(range(6))
    assert table["labels"][5].as_py() == [("kind", "Local"), ("number", "5")]


def test_such_a_class_has_no_slots_in_another_process_and_its_instances_keep_their_values(store):
    kinds = [
        make_dataclass("Local", ["number", "text"], frozen=frozen, slots=slots)
        for frozen in (False, True)
        for slots in (False, True)
    ]
    pages = [store([kind(1, "one")])["page"][0].as_py() for kind in kinds]
    code = "import pickle, sys\nfor page in pickle.load(sys.stdin.buffer): print(*pickle.loads(page)[1])"
    seen = subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps(pages))
    assert seen.decode().splitlines() == ["Local(number=1, text='one')"] * len(kinds)


@pytest.mark.parametrize("kind", [Plain, Frozen, Slotted, FrozenSlotted])
def test_a_class_that_has_gained_a_hook_gets_what_pickle_would_give_it(store, monkeypatch, kind):
    item, states = kind(1), []
    table, pickled = store([item]), pickle.dumps(item)

    def add(**hook):
        changed = type(kind.__name__, (kind,), {"__slots__": (), **hook})
        monkeypatch.setattr(sys.modules[__name__], kind.__name__, changed)

    add(__del__=lambda _: None)
    assert list(map(astuple, read(table))) == [astuple(item)]
    add(__setstate__=lambda _, state: states.append(state))
    read(table)
    pickle.loads(pickled)
    assert states[0] == states[1]


def test_code_that_has_changed_since_gets_its_say(store, monkeypatch):
    table, this = store([Plain(1)]), sys.modules[__name__]
    monkeypatch.setattr(this, "Plain", Restored)
    assert read(table) == [Restored(1, "restored")]
    monkeypatch.setattr(this, "Plain", WithRepr)
    with pytest.raises(InputError, match="had the fields"):
        read(table)
    assert gc.isenabled()


@pytest.mark.parametrize(
    ("item", "known", "shown", "learnt"),
    [
        (Login("hunter22"), [], "Login(password='***')", ["hunter22"]),
        (Plain(1, "pg://ada:hunter22@db"), [], "Plain(number=1, text='pg://ada:***@db')", ["hunter22"]),
        (Plain(1, b"a?sig=hunter22"), [], "Plain(number=1, text=b'a?sig=***')", ["hunter22"]),
        (Plain(1, "v1/callbacks/abc"), [], "Plain(number=1, text='v1/callbacks/***')", []),
        (Plain(1, "hunter22"), ["hunter22"], "Plain(number=1, text='***')", []),
        (Plain(12345678), ["12345678"], "Plain(number=***, text='text')", []),
    ],
)
def test_a_secret_in_a_dataclass_is_masked_and_learnt(store, item, known, shown, learnt):
    shared = []
    with attempt_secrets.in_use(attempt_secrets.AttemptSecrets(known, None, shared.extend)):
        table = store([item])
    assert is_in_columns(table) and read(table) == [item]
    assert (shown_in(table), shared) == ([shown], learnt)


@pytest.mark.parametrize(
    "items",
    [
        range(5, -90, -3),
        range(2**63 - 6, 2**63 + 6),
        range(-(2**62) + 1, 2**62, 2**61),
        range(1, 2, 2**80),
        [1, 2, 3, 4, "five", True],
    ],
)
def test_integers_are_shown_as_they_are(store, items):
    check(store, items)


def test_a_long_text_is_searched_to_its_end_and_binary_data_only_at_its_start(store):
    address, shared = "pg://ada:{}@db ".format, []
    items = [
        address("first-one") + "x" * 50_000 + address("second-one"),
        b"x" * 50_000 + address("third-one").encode(),
        address("fourth-one").encode() + b"\xff" * 50_000 + address("by-chance").encode(),
    ]
    with attempt_secrets.in_use(attempt_secrets.AttemptSecrets([], None, shared.extend)):
        table = store(items)
    assert read(table) == items and sorted(shared) == ["first-one", "fourth-one", "second-one", "third-one"]
    assert [each[:19] for each in shown_in(table)[::2]] == [
        "pg://ada:***@db xxx",
        "b'pg://ada:***@db \\",
    ]


@pytest.mark.parametrize("breaks", [None, "generator", "storage"])
def test_chunks_keep_their_order_and_a_map_that_fails_adds_none(tmp_path, monkeypatch, breaks):
    folder_storage = FolderStorage(tmp_path)

    def items():
        yield from range(5 * CHUNK_SIZE)
        if breaks == "generator":
            raise OSError("no more")

    def refuse(*_):
        raise OSError("no more")

    if breaks == "storage":
        monkeypatch.setattr(folder_storage, "upload", refuse)
    spooled, pending = spool.Spool(folder_storage, "job", 1), spool.PendingChildren(0, 0)
    with pytest.raises(OSError, match="no more") if breaks else nullcontext():
        spooled.add(pending, items(), "item", None, lambda: False)
    tables = [payloads.read_chunk(folder_storage, chunk.key) for chunk in spooled.flush([pending])]
    assert [each for table in tables for each in read(table)] == ([] if breaks else list(items()))


def test_an_executor_starts_nothing_more_once_its_batch_is_full(tmp_path):
    unused = dict.fromkeys(("payloads", "positions", "first_id", "spool", "read_tasks"))
    progress = ProgressFile(tmp_path / "progress", 100)
    state = BatchState(**unused, result_limit=2**20, progress=progress, results=[None] * 100)
    SubtaskExecutor(0).run(state, lambda ctx: ProcessResult(True, "x" * 2**20), enumerate(range(100)))
    starts, ends = progress.read()
    assert np.count_nonzero(starts) == np.count_nonzero(ends) == 17
