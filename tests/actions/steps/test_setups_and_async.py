"""Setups, async maps, steered retries and `workflow.map`, on real Ray."""

import asyncio
import os
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import accumulate

import httpx
import pytest

import rayflow as rf
from tests.authoring import batch_flows as flows
from tests.support.runs import lines_of

pytestmark = pytest.mark.ray


@pytest.fixture
def notes(tmp_path, monkeypatch):
    monkeypatch.setenv("NOTES", str(tmp_path))
    return tmp_path / "setups"


def test_a_setup_runs_once_on_a_worker_and_is_undone_before_the_run_ends(notes):
    run = rf.run(flows.querying)
    assert run.result == (11, list(range(1, 51)))
    opened, closed = (
        [line.split()[1] for line in lines_of(notes) if word in line] for word in ("open", "close")
    )
    assert opened and sorted(opened) == sorted(set(closed)) == sorted(closed)
    assert run.logs().count("closing the connection") == len(closed)


def test_a_clean_up_that_fails_fails_the_run(notes, tmp_path):
    (tmp_path / "fails").touch()
    with pytest.raises(rf.RunFailed, match="its clean-up failed: OSError: the commit failed"):
        rf.run(flows.querying)


def test_a_setup_that_fails_ends_the_map_at_once(notes):
    with pytest.raises(rf.RunFailed, match=r"its setup failed: FileNotFoundError: model\.bin"):
        rf.run(flows.without_model)
    assert 1 <= len(lines_of(notes)) <= 4


@pytest.fixture
def server():
    """Answers with the status that the path names."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            seen.append(self.path)
            self.send_response(int(self.path.split("/")[1]))
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, *_): ...

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as serving:
        threading.Thread(target=serving.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{serving.server_port}", seen
        serving.shutdown()


async def client():
    async with httpx.AsyncClient() as opened:
        yield opened


async def get(url, client):
    if (status := (await client.get(url)).status_code) == 401:
        raise rf.Fatal("the token is wrong")
    return status


def test_a_client_serves_every_batch_and_step(server):
    step, urls = rf.step(get, setup=client), [f"{server[0]}/200/{n}" for n in range(60)]
    flow = rf.workflow(lambda: [step(urls[0]), step(urls[1]), step.options(concurrency=4).map(urls)])
    assert rf.run(flow).result == [200, 200, [200] * 60]


def test_a_wrong_token_costs_one_request_an_item_until_the_map_gives_up(server):
    step = rf.step(get, setup=client, retries=5, max_failures=10, concurrency=2)
    url, seen = server
    with pytest.raises(rf.RunFailed, match=r"gave up after 1\d failures .*the token is wrong"):
        rf.run(rf.workflow(lambda: step.map([f"{url}/401/{n}" for n in range(5000)])))
    assert len(set(seen)) == len(seen) < 30


def test_concurrency_is_coroutines_in_one_worker():
    @rf.step(concurrency=300, setup=lambda: asyncio.Barrier(300).wait)
    async def meet(n, wait_for_all):
        print("item", n)
        await wait_for_all()
        return os.getpid(), threading.get_ident(), rf.key()

    run = rf.run(rf.workflow(lambda: meet.map(range(300))))
    assert [len(set(each)) for each in zip(*run.result, strict=True)] == [1, 1, 300]
    assert run.subtasks()["log"].tolist() == [f"item {n}\n" for n in range(300)]


def test_a_lone_step_gets_its_setup(notes):
    assert rf.run(flows.query, {"n": 1}).result == 2


@pytest.mark.parametrize("batch", [None, 1])
def test_a_timeout_cancels_one_coroutine(batch):
    @rf.step(concurrency=5, timeout=1, grace=600, tolerance=1, batch=batch)
    async def nap(n):
        await asyncio.sleep(600 * (n in (2, [2])))
        return n

    results = list(rf.run(rf.workflow(lambda: nap.map(range(5)))).result)
    failure = results.pop(2)
    assert (results, failure.type) == ([0, 1, 3, 4], "TIMEOUT") and "asyncio.sleep" in failure.traceback


@pytest.mark.parametrize("how", ["step", "map", "batch"])
def test_code_steers_its_own_retries(tmp_path, how):
    """The step's own delay is an hour."""

    def call(item):
        flows.note(tmp_path, "tries", time.time())
        raise rf.Retry(after=0.3) if len(lines_of(tmp_path / "tries")) == 1 else rf.Fatal("no such account")

    step = rf.step(call, retries=5, retry_delay="1h", batch=2 if how == "batch" else None)
    with pytest.raises(rf.RunFailed, match="Fatal: no such account"):
        rf.run(rf.workflow(lambda: step(1) if how == "step" else step.map([1])))
    first, second = map(float, lines_of(tmp_path / "tries"))
    assert second - first >= 0.3


def test_a_workflow_is_mapped(tmp_path):
    results = rf.run(flows.each, {"folder": str(tmp_path), "tolerance": 1}).result
    assert max(accumulate(map(int, lines_of(tmp_path / "at-once")))) <= 2
    for each in (results, flows.each(str(tmp_path), 1)):
        failure = each.pop(1)
        assert (each, failure.type, failure.items[0][0]) == ([12, 6, 4, 3], "ZeroDivisionError", "0")


def test_a_rerun_of_a_mapped_workflow_runs_only_what_failed(tmp_path):
    run = rf.run(flows.each, {"folder": str(tmp_path), "tolerance": 0}, check=False)
    assert "1 of 5 items failed" in run.error
    (tmp_path / "mended").touch()
    assert run.rerun(failed=True).result == [12, 12, 6, 4, 3]
    assert lines_of(tmp_path / "at-once").count("1") == 6
