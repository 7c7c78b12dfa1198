"""What stored data names of rayflow's can still be found, and hashes as it did. No test here starts Ray."""

import io
import pickle
import sys
from contextlib import suppress
from pkgutil import resolve_name
from types import ModuleType

import cloudpickle
import numpy as np
import pyarrow as pa
import pytest

import rayflow as rf
from rayflow.actions.fanout import spool
from rayflow.actions.steps.large_list import LargeList
from rayflow.actions.steps.map_pages import Pages
from rayflow.authoring import fingerprints, scripts, serialization, unpickling
from rayflow.authoring.calls import FailureOf
from rayflow.authoring.context import Shard
from rayflow.authoring.schedules import build_schedule
from rayflow.model.moved_names import MOVED, current_name
from tests.formats.release.stored import HERE, names_in, pickles, same_python

# These two files hold names as they are stored. A rename never edits them: it adds to `MOVED`.
IN_THE_RELEASE = (HERE / "names.txt").read_text().split()
SINCE_THE_RELEASE = (HERE / "later_names.txt").read_text().split()
FAILURE = rf.Failure("load", "OSError: full")


def find(stored):
    return unpickling.Unpickler(io.BytesIO()).find_class(*stored.split(":"))


def load_without_links(data):
    class Reader(unpickling.Unpickler):
        def find_class(self, module, name):
            found = super().find_class(module, name)
            return (lambda *address: address) if found is serialization.link else found

    return Reader(io.BytesIO(data)).load()


@pytest.fixture
def loaded(monkeypatch):
    """Gives a function that loads every pickle in the release's store."""
    monkeypatch.syspath_prepend(HERE / "apps")
    monkeypatch.delitem(sys.modules, "flows", raising=False)
    yield lambda: list(map(load_without_links, pickles()))
    sys.modules.pop("flows", None)


@pytest.fixture
def move(monkeypatch):
    """Gives a function that moves a class or a function to another module, and leaves nothing behind."""
    monkeypatch.setitem(sys.modules, "rayflow.elsewhere", home := ModuleType("rayflow.elsewhere"))

    def move(thing):
        old, name = thing.__module__, thing.__name__
        setattr(home, name, thing)
        monkeypatch.delattr(sys.modules[old], name)
        monkeypatch.setattr(thing, "__module__", home.__name__)
        monkeypatch.setitem(MOVED, f"{old}:{name}", f"{home.__name__}:{name}")

    return move


def test_the_list_is_what_the_store_names():
    assert sorted({name for data in pickles() for name in names_in(data)}) == IN_THE_RELEASE


@pytest.mark.parametrize("stored", [each for each in IN_THE_RELEASE + SINCE_THE_RELEASE if ":" in each])
def test_a_stored_name_is_found_and_a_class_keeps_its_own(stored):
    if isinstance(found := find(stored), type):
        assert found.__qualname__ == stored.partition(":")[2], "keys and fingerprints hash this name"


def test_every_public_name_is_listed():
    listed = [find(each) for each in IN_THE_RELEASE + SINCE_THE_RELEASE if ":" in each]
    missing = [name for name in rf.__all__ if getattr(rf, name) not in listed]
    assert not missing, "a script's pickle can name these; add them to later_names.txt"


def test_every_line_of_the_table_leads_somewhere():
    for old in MOVED:
        assert resolve_name(":".join(current_name(*old.split(":"))))


def test_no_old_name_stands_for_something_else():
    """`loads` asks the table only when a name is not found."""
    for old in (each for each in (*MOVED, *IN_THE_RELEASE, *SINCE_THE_RELEASE) if ":" in each):
        with suppress(ImportError, AttributeError):
            assert resolve_name(old) is find(old), old


@same_python
def test_every_pickle_loads_and_a_workflow_has_its_schedule(loaded):
    calls = [each for each in loaded() if isinstance(each, tuple) and each]
    workflows = [call[0] for call in calls if getattr(call[0], "_name", "") == "child"]
    for step in (call[0] for call in calls if getattr(call[0], "_name", "") == "describe"):
        workflows += [each for each in step.function.__globals__["UNUSED"] if isinstance(each, rf.Workflow)]
    assert len(workflows) == 4
    for workflow in workflows:  # The model's records are filled by position.
        assert workflow._schedule == build_schedule(workflow._timing, workflow._wait_for)


@same_python
def test_the_store_is_read_after_a_move_only_by_the_table(loaded, move):
    loaded()  # It imports the runs' own code, which must not meet a half-moved package.
    for thing in (rf.Failure, rf.Processor, rf.TaskResult, Shard):
        move(thing)
    assert any(type(each) is rf.Failure for each in loaded())
    with pytest.MonkeyPatch.context() as patch, pytest.raises(AttributeError, match="Failure"):
        patch.delitem(MOVED, next(old for old, new in MOVED.items() if new == "rayflow.elsewhere:Failure"))
        loaded()


READERS = {
    "value": lambda data: serialization.deserialize(serialization.Serialized(data), None),
    "call": lambda data: serialization.deserialize(
        serialization.Serialized(data), None, scripts.ScriptUnpickler
    ),
    "map result": lambda data: Pages(None, None, "", []).decode(data),
    "script": scripts.load,
    "class of a script": lambda data: scripts.script_class("gone.py", "Gone", (), data),
    "handle or params": unpickling.loads,
}


@pytest.mark.parametrize("read", READERS.values(), ids=READERS)
def test_each_reader_follows_a_move(read, move):
    data = pickle.dumps(FAILURE)
    move(rf.Failure)
    assert read(data) == FAILURE


def test_payloads_follow_a_move(move):
    table = pa.table({"page": [pickle.dumps(((), [FAILURE]))]})
    move(rf.Failure)
    assert spool.unpickle(table, np.arange(1)) == [FAILURE]


def test_a_link_is_followed_after_it_has_moved(monkeypatch):
    monkeypatch.setitem(
        MOVED, "rayflow.gone:old_link", f"{serialization.link.__module__}:{serialization.link.__name__}"
    )
    serialized = serialization.Serialized(b"crayflow.gone\nold_link\n(Voutput\nVload\ntR.")
    assert serialization.deserialize(serialized, lambda *address: address) == ("output", "load")


def test_lines_for_modules_names_and_second_moves(monkeypatch):
    lines = {"rayflow.a": "rayflow.b", "rayflow.a:X": "rayflow.c:Y", "rayflow.b:Z": "rayflow.d:Z"}
    for old, new in (lines | {"rayflow.e": "rayflow.f", "rayflow.f": "rayflow.e"}).items():
        monkeypatch.setitem(MOVED, old, new)
    assert current_name("rayflow.a") == ("rayflow.b", "")
    assert current_name("rayflow.a", "W") == ("rayflow.b", "W")
    assert current_name("rayflow.a", "X.method") == ("rayflow.c", "Y.method")
    assert current_name("rayflow.a", "Z") == ("rayflow.d", "Z")
    with pytest.raises(ValueError, match="circle"):
        current_name("rayflow.e")


def test_a_stored_module_may_have_moved_or_be_gone(monkeypatch):
    def stored(name):
        with pytest.MonkeyPatch.context() as patch:
            patch.setitem(sys.modules, name, module := ModuleType(name))
            module.__file__ = "somewhere.py"
            return cloudpickle.dumps(module)

    monkeypatch.setitem(MOVED, "rayflow.old", serialization.__name__)
    assert unpickling.loads(stored("rayflow.old")) is serialization
    assert unpickling.loads(stored("rayflow.gone.too")).__name__ == "rayflow.gone.too"
    with pytest.raises(ModuleNotFoundError):
        unpickling.loads(stored("a_module_of_the_users"))


@pytest.mark.parametrize("has_moved", [False, True])
def test_keys_and_fingerprints_are_as_stored_runs_have_them(has_moved, move):
    step, workflow = rf.step(len), rf.workflow(len)
    for kind in (Shard, rf.Failure, rf.Step, rf.Workflow, FailureOf) if has_moved else ():
        move(kind)
    assert spool.digest([Shard(0, "east"), FAILURE]).hex() == "8b652860e7cdee360bdaa2320a9343e6"
    known = {}
    call = fingerprints.of_call((step, (FailureOf("load"), FAILURE, workflow), {}), known)
    assert (call, fingerprints.of_classes(known)) == ("725451b1fa0961fb", "06dfa2c68517b29a")
    assert LargeList.__name__ == "LargeList", "it is in the fingerprint of a sub-workflow's calls"
