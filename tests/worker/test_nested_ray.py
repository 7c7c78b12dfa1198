"""Ray inside a step, on a cluster of two CPUs."""

import textwrap

import psutil
import pytest

import rayflow as rf
from tests.support.runs import lines_of
from tests.support.waiting import until

pytestmark = pytest.mark.ray

FLOW = """
import asyncio, os, pathlib, time
import ray
import rayflow as rf
from shop import prices

def note(path):
    with open(path, "a") as file:
        print(os.getpid(), file=file)

def meet(folder, name):
    "Both steps hold a CPU before either goes on."
    pathlib.Path(folder, name).touch()
    while not all(pathlib.Path(folder, each).exists() for each in "ab"):
        time.sleep(0.02)

@ray.remote(num_cpus=0)
def linger(path):
    note(path)
    time.sleep(600)

@ray.remote(num_cpus=0, max_restarts=-1)
class Till:
    def total(self, n):
        return prices.gross(n)
    def linger(self, path):
        note(path)
        time.sleep(600)

@rf.step
def imports():
    from ray.experimental.tqdm_ray import tqdm
    till = Till.remote()
    print(sum(tqdm(range(4))))
    return ray.get([ray.remote(prices.here).remote(), till.total.remote(2)])

@rf.step
def leaves(path, fail: bool):
    linger.remote(path), Till.remote().linger.remote(path)
    while not os.path.exists(path) or len(open(path).readlines()) < 2:
        time.sleep(0.02)
    assert not fail

@rf.step
def wait_for(path):
    while not os.path.exists(path):
        time.sleep(0.02)

@rf.workflow
def leaving(path, gate, fail: bool):
    return wait_for(gate).after(leaves(path, fail).on_error(lambda failure: None))

@rf.step
def table(folder, name):
    import ray.data
    meet(folder, name)
    return ray.data.range(100, override_num_blocks=4).map_batches(prices.add_gross)

@rf.step
def total(*datasets):
    return [sum(row["gross"] for row in each.iter_rows()) for each in datasets]

@rf.workflow
def data(folder):
    first = table(folder, "a")
    return total(first, table(folder, "b")), first

@rf.step
async def awaits(folder, name):
    meet(folder, name)
    return await ray.remote(prices.gross).remote(5)

@rf.workflow
def futures(folder):
    return [awaits(folder, name) for name in "ab"]

@rf.step
def reference(kind):
    return {"it": ray.put(1) if kind == "ref" else Till.remote()}

@rf.step
def inner(n: int, path=None):
    if path:
        note(path)
        time.sleep(600)
    return prices.gross(n)

@rf.step(pool=rf.Pool("lent", slots=1))
def pooled_inner():
    return 1

@rf.step(pool=rf.Pool("lent", slots=1))
def pooled_outer():
    return rf.run(pooled_inner).rerun().result

@rf.step
def outer(folder, name, path):
    meet(folder, name)
    run = rf.run(inner, {"n": 3, "path": path})
    return run.id, run.result

@rf.workflow
def nested(folder, path=None):
    return [outer(folder, name, path) for name in "ab"]

@rf.step
def forgets():
    return rf.submit(inner, {"n": 1}).id

@rf.step(runtime_env={"env_vars": {"SHOP": "own"}})
def own():
    return os.environ.get("SHOP")

@rf.workflow
def environments():
    return own(), rf.step(lambda: os.environ.get("SHOP"))()
"""
PRICES = """
import os

def gross(n):
    return 10 * n

def here():
    return os.getcwd(), gross(1)

def add_gross(batch):
    return {**batch, "gross": gross(batch["id"])}
"""


@pytest.fixture
def flow(tmp_path, monkeypatch):
    (tmp_path / "app/shop").mkdir(parents=True)
    for name, text in {"flow.py": FLOW, "shop/__init__.py": "", "shop/prices.py": PRICES}.items():
        (tmp_path / "app" / name).write_text(textwrap.dedent(text))
    monkeypatch.chdir(tmp_path)
    return f"{tmp_path}/app/flow.py"


def is_gone(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_tasks_and_actors_have_the_apps_code_and_the_log_has_no_progress_marks(flow, tmp_path):
    run = rf.run(f"{flow}:imports")
    assert (run.result, run.logs()) == ([(str(tmp_path), 10), 20], "6\n")


@pytest.mark.parametrize("fail", [False, True])
def test_they_end_with_their_attempt_while_the_run_goes_on(flow, tmp_path, fail):
    pids, gate = tmp_path / "pids", tmp_path / "gate"
    run = rf.submit(f"{flow}:leaving", {"path": str(pids), "gate": str(gate), "fail": fail})
    until(lambda: len(lines_of(pids)) == 2 and all(map(is_gone, lines_of(pids))))
    assert run.status == "RUNNING"
    gate.touch()
    assert len(lines_of(pids)) == 2 and run.wait().status == "SUCCEEDED"


def test_two_steps_run_ray_data_and_their_datasets_are_saved(flow, tmp_path):
    run = rf.run(f"{flow}:data", {"folder": str(tmp_path)})
    totals, first = run.result
    assert totals == [49_500] * 2
    assert sorted(first["gross"].to_pylist()) == list(range(0, 1000, 10))
    assert "__ray_tqdm" not in run.logs()


def test_two_async_steps_await_their_tasks(flow, tmp_path):
    assert rf.run(f"{flow}:futures", {"folder": str(tmp_path)}).result == [50, 50]


@pytest.mark.parametrize(("kind", "named"), [("ref", "an object ref"), ("actor", "an actor's handle")])
def test_what_cannot_be_saved_is_refused(flow, kind, named):
    with pytest.raises(rf.RunFailed, match=f"reference returned {named}, which ends with its attempt"):
        rf.run(f"{flow}:reference", {"kind": kind})


def test_two_steps_start_runs_that_are_their_children(flow, tmp_path, local_client):
    run = rf.run(f"{flow}:nested", {"folder": str(tmp_path)})
    assert [(local_client.describe(child)["parent_id"], value) for child, value in run.result] == [
        (run.id, 30)
    ] * 2


def test_a_kill_ends_those_runs_which_the_steps_say_they_wait_for(flow, tmp_path):
    run = rf.submit(f"{flow}:nested", {"folder": str(tmp_path), "path": str(pids := tmp_path / "pids")})
    until(lambda: len(lines_of(pids)) == 2)
    reasons = until(
        lambda: len(found := [each for each in run.waiting_for if "the run" in each]) == 2 and found
    )
    assert run.kill().wait().status == "KILLED"
    assert [rf.get_run(reason.split()[3]).status for reason in reasons] == ["KILLED"] * 2


def test_a_step_waits_for_a_run_that_it_only_submitted(flow):
    assert rf.get_run(rf.run(f"{flow}:forgets").result).status == "SUCCEEDED"


def test_a_child_uses_the_slot_that_its_parent_holds_in_a_rerun_too(flow):
    assert rf.run(f"{flow}:pooled_outer").result == 1


def test_a_step_has_a_runtime_environment_of_its_own(flow):
    assert rf.run(f"{flow}:environments").result == ("own", None)
