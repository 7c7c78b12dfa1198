"""Which edits of an app change what a step can reach."""

import os
import subprocess
import sys
from importlib import import_module, invalidate_caches
from itertools import count

import pytest

from rayflow.actions.cache import app_files, variables
from rayflow.actions.cache.code import Reach
from rayflow.actions.cache.contents import UncacheableError

APP = {
    "cached_flow.py": """
import dataclasses, decimal, enum, functools, logging, os, re, threading, typing
from pathlib import Path
import pydantic
import rayflow as rf
import cached_helpers
from cached_helpers import direct

decimal.DefaultContext.clamp = 0
RATES = {"eu": 20, "flags": {"a", "b", "c"}}
UNUSED = "unused"
SQL = Path(__file__).parent / "query.sql"
LOG, LOCK, WORD = logging.getLogger("app"), threading.Lock(), re.compile("word")

class Base:
    def inherited(self): return "base"

@dataclasses.dataclass
class Order(Base):
    cents: int = 100
    tags: typing.List["str"] = dataclasses.field(default_factory=list)
    @property
    def tax(self): return "property"
    @classmethod
    def make(cls): return "classmethod"

class Colour(enum.Enum):
    RED = "red"

class Model(pydantic.BaseModel):
    size: int = pydantic.Field(3, gt=0)
    @pydantic.field_validator("size", mode="after")
    @classmethod
    def check(cls, size): return "validator"

@functools.cache
def memoised(): return "memoised"

@functools.singledispatch
def dispatched(value): return None
dispatched.register(int, lambda value: "registered")

def maker(held):
    return lambda: held
closed = maker("closure")

def ping(n): return pong(n)
def pong(n): return ping(n) if n else "cycle"

@rf.step
def inner(): return "inner step"

@rf.step
def unrelated(): return "unrelated"

def work(given="default"):
    from cached_late import late
    with LOCK:
        LOG.info(WORD.pattern + SQL.read_text() + os.environ.get("CACHED_REGION", ""))
    parts = [RATES[each] for each in "ab"], Order(), Colour.RED, Model(), memoised(), dispatched(1), closed()
    return "own", parts, ping(1), inner(), direct(), cached_helpers.dotted(), late()
""",
    "cached_helpers.py": """
DEEP = "deep"
def direct(): return "direct", DEEP
def dotted(): return "dotted"
def spare(): return "spare"
""",
    "cached_late.py": 'def late(): return "late"\ndef never(): return "never"\n',
    "query.sql": 'select "column"',
}


@pytest.fixture
def digest_of(tmp_path, monkeypatch):
    folders = (tmp_path / str(number) for number in count())

    def digest_of(*edits):
        (root := next(folders)).mkdir()
        files = dict(APP)
        for old, new in edits:
            (name,) = (name for name, text in files.items() if old in text)
            files[name] = files[name].replace(old, new)
        for name, text in files.items():
            (root / name).write_text(text)
        with monkeypatch.context() as patch:
            patch.syspath_prepend(root)
            invalidate_caches()
            try:
                return Reach(import_module("cached_flow").work, root).digest + app_files.of_data(root)
            finally:
                for name in APP:
                    sys.modules.pop(name.removesuffix(".py"), None)

    return digest_of


SMALL = """
import os, pathlib, pydantic_settings
from importlib import resources

HERE = pathlib.Path(__file__).parent

class Settings(pydantic_settings.BaseSettings):
    cached_zone: str = ""

def work(given):
    return """


@pytest.fixture
def reach_of(tmp_path, monkeypatch):
    def reach_of(body):
        (tmp_path / "cached_small.py").write_text(SMALL + body)
        monkeypatch.syspath_prepend(tmp_path)
        return Reach(import_module("cached_small").work, tmp_path)

    yield reach_of
    sys.modules.pop("cached_small", None)


REACHED = "own default eu base property classmethod red validator memoised registered closure cycle"
EDITS = [
    *((f'"{word}"', '"edited"') for word in [*REACHED.split(), "inner step", "column"]),
    *((f'"{word}"', '"edited"') for word in ("deep", "direct", "dotted", "late")),
    ("= 100", "= 101"),
    ("gt=0", "gt=1"),
    ('"after"', '"before"'),
    ("clamp = 0", "clamp = False"),
    ('compile("word")', 'compile("word", re.I)'),
]


@pytest.mark.parametrize("edit", EDITS, ids=lambda edit: edit[0])
def test_an_edit_within_reach_counts(digest_of, edit):
    assert digest_of(edit) != digest_of()


def test_edits_out_of_reach_and_moved_lines_do_not_count(digest_of):
    edits = [(f'"{word}"', '"edited"') for word in ("unused", "unrelated", "spare", "never")]
    assert digest_of(*edits, ("def work(", "# A comment.\n\n\ndef work(")) == digest_of()


@pytest.mark.parametrize(
    ("way", "word"),
    [
        ("getattr(cached_helpers, given)", "spare"),
        ("globals()[given]", "unused"),
        ("__import__(given)", "never"),
        ("__import__('importlib').import_module(given)", "never"),
        ("os.system('python cached_late.py')", "never"),
    ],
)
def test_code_that_is_found_by_a_name_at_run_time_counts(digest_of, way, word):
    dynamic = ('return "own"', f"return {way}")
    assert digest_of(dynamic) == digest_of(dynamic) != digest_of(dynamic, (f'"{word}"', '"edited"'))


@pytest.mark.parametrize(
    ("body", "variable"),
    [
        ("os.getenv('CACHED_REGION')", "CACHED_REGION"),
        ("os.environ[f'{given}_REGION']", "CACHED_REGION"),
        ("os.path.expandvars('/lake/${CACHED_REGION}/x')", "CACHED_REGION"),
        ("Settings()", "CACHED_ZONE"),
    ],
)
def test_a_variable_that_the_code_names_counts(reach_of, monkeypatch, body, variable):
    monkeypatch.setenv("CACHED_OTHER", "x")
    monkeypatch.setenv(variable, "eu")
    reach = reach_of(body)
    assert reach.names & variables.READERS
    named = dict(variables.named_by(reach.texts))
    assert named[variable] == "eu" and "CACHED_OTHER" not in named


@pytest.mark.parametrize(
    ("body", "finds"),
    [
        ("given + 1", False),
        ("HERE / given", True),
        ("os.path.dirname(__file__)", True),
        ("resources.files('app')", True),
        ("1\nos.environ.update({})", True),
    ],
)
def test_the_apps_other_files_count_for_code_that_can_find_them(reach_of, body, finds):
    assert reach_of(body).may_find_app_files is finds


@pytest.mark.parametrize("body", ["pathlib.Path('lake') / given", "os.path.join('lake', given)"])
def test_a_word_that_begins_a_path_names_a_place(reach_of, body):
    assert "./lake" in reach_of(body).texts


def test_a_global_that_cannot_be_compared_is_refused(digest_of):
    with pytest.raises(UncacheableError, match="generator"):
        digest_of(('"eu": 20', '"eu": (n for n in "")'))


def test_every_process_finds_the_same_digest(digest_of, tmp_path):
    code = (
        "import cached_flow, pathlib; from rayflow.actions.cache.code import Reach; "
        "print(Reach(cached_flow.work, pathlib.Path.cwd()).digest.hex())"
    )
    own, environment = digest_of(), {**os.environ, "PYTHONHASHSEED": "7"}
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path / "0", env=environment)
    assert own.hex().startswith(printed.decode().strip())
