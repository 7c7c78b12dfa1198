"""Each run starts as a fresh interpreter would, and has the code and the files that it would have there."""

import os
import subprocess
import sys
import textwrap
import time

import psutil
import pytest

import rayflow as rf
from rayflow.authoring.needed_files import pack_reference
from rayflow.model.errors import InputError
from tests.support.gateway import unique
from tests.support.waiting import until


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text))
    return folder


LEAKY = """
import decimal, functools, os, pathlib
import numpy as np
import rayflow as rf

TRACED = []

@functools.cache
def model(path):
    with open(f"{path}.loads", "a") as loads:
        print(os.getpid(), file=loads)
    return pathlib.Path(path).read_text()

@rf.step
def score(n, path):
    return model(path)

@rf.step
def look():
    seen = os.environ.get("TENANT"), decimal.getcontext().prec, np.geterr()["divide"]
    os.environ["TENANT"], decimal.getcontext().prec = "north", 3
    np.seterr(divide="raise")
    return seen, np.random.random(), os.getpid()

@rf.workflow
def flow(path, tables: list = []):
    tables.append("orders")
    TRACED.append(1)
    return look(), set_of(score.map(range(200), path=path)), tables, len(TRACED)

@rf.step
def set_of(values):
    return set(values)
"""


@pytest.mark.ray
def test_nothing_that_a_run_leaves_in_a_process_reaches_the_next(tmp_path):
    write(tmp_path, {"leaky.py": LEAKY})
    draws, workers = set(), []
    for weights in ("first", "second", "third"):
        (path := tmp_path / "weights").write_text(weights)
        (seen, draw, worker), *rest = rf.run(f"{tmp_path}/leaky.py:flow", {"path": str(path)}).result
        assert (seen, rest) == ((None, 28, "warn"), [{weights}, ["orders"], 1])
        draws.add(draw)
        workers.append(worker)
    assert len(draws) == 3
    loads = (tmp_path / "weights.loads").read_text().split()
    assert len(loads) == len(set(loads))  # Once on each worker.
    until(lambda: not any(map(psutil.pid_exists, map(int, (*workers, *loads)))))


@rf.step
def variable(name):
    return os.environ.get(name)


@rf.workflow
def appending(tables: list = []):  # noqa: B006
    tables.append("orders")
    return tables, variable("ORDERS_DB")


@pytest.mark.ray
def test_a_run_has_its_callers_environment_as_it_is_now_and_defaults_as_they_were(monkeypatch):
    for value in (None, "north", "south", None):
        monkeypatch.setenv("ORDERS_DB", value) if value else monkeypatch.delenv("ORDERS_DB", raising=False)
        assert rf.run(appending).result == (["orders"], value) == appending()


@pytest.mark.ray
def test_a_run_is_in_the_zone_that_its_caller_has_set_since_ray_started(monkeypatch):
    offset = rf.step(lambda: time.localtime().tm_gmtoff)
    assert rf.run(offset).result == offset()
    monkeypatch.setenv("TZ", "XYZ-07:13")
    assert rf.run(offset).result == (7 * 60 + 13) * 60


FROZEN = """
import os, time
import rayflow as rf

@rf.step
def load(as_of, tables, tracer):
    return [as_of, tables, tracer, os.getpid()]

@rf.workflow
def nightly(as_of: int = time.time_ns(), tables: list = []):
    tables.append("orders")
    return load(as_of, tables, os.getpid())
"""


def test_a_deployed_workflow_is_imported_for_each_run_in_a_process_that_then_ends(gateway):
    app = gateway.deployed({"flow.py": FROZEN}, unique("frozen"), target="flow.py:nightly")
    times, tables, *processes = zip(
        *(gateway.ended(gateway.trigger(app))["result"] for _ in range(3)), strict=True
    )
    assert list(times) == sorted(set(times)) and tables == (["orders"],) * 3
    until(lambda: not any(psutil.pid_exists(each) for kind in processes for each in kind))


LISTING = """
import glob
import rayflow as rf

@rf.workflow
def flow():
    return sorted(glob.glob("incoming/*"))

class Dated(rf.Processor):
    def process(self, ctx):
        return rf.ProcessResult(True, rf.nominal_date())
"""


def test_deployed_code_has_its_folder_and_its_schedules_date(gateway, tmp_path):
    write(tmp_path, {"listing.py": LISTING, "incoming/a": ""})
    gateway.cli("deploy", "listing.py:flow", "--name", flow := unique("listing"), cwd=tmp_path)
    (tmp_path / "incoming/b").touch()
    assert gateway.ended(gateway.trigger(flow))["result"] == ["incoming/a", "incoming/b"]
    timing = ["--at", "2100-01-01", "--tz", "Asia/Tokyo"]
    gateway.cli("deploy", "listing.py:Dated", "--name", job := unique("dated"), *timing, cwd=tmp_path)
    run = gateway.cli_json("trigger", job, "--nominal-time", "2026-01-04T15:00Z", "--wait")
    assert run["result"] == "2026-01-05"


@pytest.mark.ray
def test_a_workflow_whose_file_was_edited_after_its_import_runs_as_it_is_now(tmp_path, monkeypatch):
    source = "import rayflow as rf\n@rf.workflow\ndef flow():\n    return {!r}"
    monkeypatch.syspath_prepend(write(tmp_path, {"edited_since.py": source.format("old")}))
    from edited_since import flow

    write(tmp_path, {"edited_since.py": source.format("the new")})
    assert rf.run(flow).result == "the new"


SCRIPT = """
import functools, multiprocessing, os
import rayflow as rf

TABLE = os.urandom(1_000_000)
MODEL = None

@functools.cache
def square(n):
    return n * n

class Doubler:
    def of(self, n):
        return 2 * n

@rf.step(timeout="60s")
def pooled(method):
    with multiprocessing.get_context(method).Pool(2) as pool:
        return pool.map(square, range(4)), pool.map(Doubler().of, range(3))

@rf.step
def load(n):
    global MODEL
    is_new, MODEL = MODEL is None, len(TABLE)
    return os.getpid() if is_new else None

@rf.step
def loaded_once(workers):
    return len(set(loads := list(filter(None, workers)))) == len(loads) < len(workers)

@rf.workflow
def inner():
    return pooled("spawn")

@rf.workflow
def flow():
    return pooled("fork"), inner(), loaded_once([load(n) for n in range(30)])

if __name__ == "__main__":
    print(rf.run(flow).result)
    print(flow())
"""


@pytest.mark.slow
def test_a_scripts_steps_share_its_globals_and_can_use_multiprocessing(tmp_path):
    write(tmp_path, {"script.py": SCRIPT})
    env = os.environ | {"RAYFLOW_HOME": str(home := tmp_path / "home")}
    lines = subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, env=env, text=True)
    assert lines.splitlines() == [str((*[([0, 1, 4, 9], [0, 2, 4])] * 2, True))] * 2
    assert sum(path.stat().st_size for path in home.glob("storage/**/*") if path.is_file()) < 2_500_000


RERUN_ELSEWHERE = """
import dataclasses, os
import rayflow as rf

@dataclasses.dataclass
class Order:
    number: int

@rf.step
def load(n):
    return Order(n)

@rf.step
def check(order, others):
    open("fixed")
    return [order, *others] == [Order(1), Order(2)]

@rf.workflow
def flow():
    return check(load(1), load.map([2]))

if __name__ == "__main__":
    print(rf.run(flow, check=False).id)
"""


@pytest.mark.slow
def test_a_rerun_that_imports_a_script_takes_the_values_it_keeps_for_its_own_classes(tmp_path):
    write(tmp_path, {"orders.py": RERUN_ELSEWHERE})
    run_id = subprocess.check_output([sys.executable, "orders.py"], cwd=tmp_path, text=True).strip()
    (tmp_path / "fixed").touch()
    assert rf.get_run(run_id).rerun(failed=True).result is True


CHECKS = """
from importlib import import_module
from pathlib import Path
import rayflow as rf

@rf.step
def checks():
    found = sorted(path.name for path in Path(__file__).parent.glob("sql/*.sql"))
    return found, import_module("etl.plugins." + "late").NAME

@rf.workflow
def flow():
    return checks()
"""


@pytest.mark.ray
def test_a_package_goes_whole(tmp_path):
    package = {
        "__init__.py": "",
        "flow.py": CHECKS,
        "sql/nulls.sql": "",
        "plugins/late.py": "from lone import NAME",
    }
    write(tmp_path, {f"etl/{name}": text for name, text in package.items()} | {"lone.py": "NAME = 'late'"})
    assert rf.run(f"{tmp_path}/etl/flow.py:flow").result == (["nulls.sql"], "late")


@pytest.mark.parametrize(
    ("source", "taken"),
    [
        ("LOG = getLogger(__file__)", []),
        ("sys.path.insert(0, os.path.dirname(__file__))", []),
        ("HERE = Path(__file__).parent\ndef f(): (HERE / 'sql').glob('*')", ["sql/a.sql"]),
        ("open(os.path.join(os.path.dirname(os.path.abspath(__file__)), 'rates.csv'))", ["rates.csv"]),
        ("def f(): HERE / 'sql'\nHERE = Path(__file__).parent\nHERE / 'none'", ["sql/a.sql"]),
        ("Path(__file__).with_name('rates.csv').read_text()", ["rates.csv"]),
        ("def f(name): open(Path(__file__).resolve().parents[0] / 'sql' / name)", ["sql/a.sql"]),
        ("Path(__file__).parent.glob('*.csv')", ["rates.csv", "sql/a.sql"]),
        ("HERE = Path(__file__).parent", ["rates.csv", "sql/a.sql"]),
        ("if __name__ == '__main__': open(Path(__file__).parent.parent / 'above.csv')", []),
        ("load(Path(__file__).parent / '.env')", []),
    ],
)
def test_a_lone_file_takes_along_what_it_finds_from_its_own_path(tmp_path, source, taken):
    write(
        tmp_path,
        {"app/flow.py": source, "app/rates.csv": "", "app/sql/a.sql": "", "app/.env": "", "above.csv": ""},
    )
    assert sorted(pack_reference(f"{tmp_path}/app/flow.py:flow").contents) == ["flow.py", *taken]


@pytest.mark.parametrize(
    ("source", "is_taken"),
    [
        ("from paths import ROOT", True),
        ("import paths\npaths.ROOT.glob('*')", True),
        ("from paths import *\nROOT.glob('*')", True),
        ("from paths import RATES\nROOT = 1", False),
    ],
)
def test_a_folder_that_another_module_names_is_taken_along(tmp_path, source, is_taken):
    paths = "ROOT = Path(__file__).parent\nRATES = ROOT / 'rates.csv'"
    write(tmp_path, {"flow.py": source, "paths.py": paths, "sql/a.sql": ""})
    assert ("sql/a.sql" in pack_reference(f"{tmp_path}/flow.py:flow").contents) is is_taken


def test_a_package_without_an_init_file_takes_along_its_resources(tmp_path):
    write(tmp_path, {"etl/flow.py": "from importlib import resources", "etl/sql/a.sql": "", "other.csv": ""})
    assert set(pack_reference("etl.flow:flow", folder=tmp_path).contents) == {"etl/flow.py", "etl/sql/a.sql"}


def test_a_file_above_the_code_is_refused(tmp_path):
    write(tmp_path, {"app/flow.py": "SQL = Path(__file__).parent.parent / 'sql'", "sql/a.sql": ""})
    with pytest.raises(InputError, match=r"flow\.py finds .*/sql from its __file__, .* --entry"):
        pack_reference(f"{tmp_path}/app/flow.py:flow")


CLASH = """
import secrets
import rayflow as rf
import yaml

@rf.step
def origin(n):
    import yaml as late
    return yaml.Thing(n), late is yaml, secrets.ORIGIN

@rf.step
def names(things):
    return [(thing.name, *rest) for thing, *rest in things]

@rf.workflow
def flow():
    return yaml.Thing(0).name, names(origin.map([1]))
"""


@pytest.mark.ray
def test_an_apps_own_module_wins_over_one_that_rayflow_has_imported(tmp_path):
    import secrets

    import yaml

    own = "class Thing:\n    def __init__(self, n): self.name = f'own {n}'"
    write(tmp_path, {"clash.py": CLASH, "yaml.py": own, "secrets.py": "ORIGIN = 'the app'"})
    assert rf.run(f"{tmp_path}/clash.py:flow").result == ("own 0", [("own 1", True, "the app")])
    assert (sys.modules["yaml"], sys.modules["secrets"]) == (yaml, secrets)
