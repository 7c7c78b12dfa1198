"""Outside jobs. One app serves all of these, so that they share their workers."""

import re
import textwrap

import httpx
import pytest

import rayflow as rf
from tests.support.gateway import error_of, workflow
from tests.support.runs import lines_of
from tests.support.waiting import until

pytestmark = pytest.mark.ray

JOBS = """
    import pathlib, urllib.request
    import rayflow as rf

    def note(folder, name, text):
        with (folder / name).open("a") as file:
            print(text, file=file)

    def launch(url, folder: pathlib.Path, mode, link):
        note(folder, "urls", url)
        note(folder, "links", link)
        if mode == "early":
            urllib.request.urlopen(urllib.request.Request(url, method="POST"))
        return folder

    def check(folder):
        note(folder, "polls", "poll")
        if (folder / "broken").exists() or len((folder / "polls").read_text().split()) == 1:
            raise ConnectionError("the service is away")
        if (folder / "done").exists():
            return rf.ProcessResult(True, {"rows": 7})

    def stop(folder):
        note(folder, "cancels", "cancel")
"""
BODY = """
    <external xmlns="uri:rayflow:action:1.0">
      <start>jobs.py:launch</start><poll>jobs.py:check</poll><cancel>jobs.py:stop</cancel>
      <interval>${interval}</interval><retries>${retries}</retries><retry-delay>0</retry-delay>
      <timeout>${timeout}</timeout>
      <param name="folder">${folder}</param><param name="mode">${mode}</param>
      <param name="link">${wf:callback('$status')}</param>
    </external>"""
FILES = {**workflow(BODY, "mode"), "jobs.py": JOBS}


@pytest.fixture(scope="module")
def app(gateway):
    return gateway.deployed(FILES, params={"interval": "1h", "retries": "0", "timeout": "1h"})


@pytest.fixture
def start(gateway, app, tmp_path):
    return lambda folder=tmp_path, **params: gateway.trigger(app, folder=str(folder), **params)


def url_in(folder, attempt=1, name="urls"):
    return until(lambda: lines_of(folder / name)[attempt - 1 :])[0]


def call(url, **body):
    return httpx.post(url, json=body, trust_env=False)


def test_a_callback_ends_its_own_attempt_once_and_nothing_else(gateway, start, tmp_path):
    (other := tmp_path / "other").mkdir()
    run_id, other_id = start(retries=1), start(other)
    first = url_in(tmp_path)
    until(lambda: gateway.is_waiting_for(run_id, "a callback"))
    page = gateway.client(gateway.new_token("read")).get(f"/runs/{run_id}/actions/a").text
    assert "/callbacks/***" in page and first.rpartition("/")[2] not in page
    assert call(first, succeeded=False, result="out of quota").json() == {"ended": True}

    second = url_in(tmp_path, 2)
    assert "no attempt" in error_of(call(first), 404)
    assert second.rpartition("/")[2].encode() not in b"".join(
        p.read_bytes() for p in gateway.home.glob("*.db*")
    )
    call(second, succeeded=True, result="42").raise_for_status()
    assert "has been used" in error_of(call(second, succeeded=False), 409)
    [action] = gateway.ended(run_id)["actions"]
    assert (action["status"], action["attempts"], action["data"]) == ("OK", 2, {"result": "42"})
    assert "out of quota" in action["earlier_attempts"][0]["error"]

    until(lambda: gateway.is_waiting_for(other_id, "a callback"))
    gateway.http.post(f"/api/v1/runs/{other_id}/kill").raise_for_status()
    assert gateway.ended(other_id)["status"] == "KILLED"
    assert lines_of(other / "cancels") == ["cancel"] and not (tmp_path / "cancels").exists()
    assert "has ended" in error_of(call(url_in(other)), 409)


def test_a_timeout_cancels_the_job(gateway, start, tmp_path):
    # On a busy machine an attempt can time out before it has a job to cancel.
    run_id = start(timeout="0.5s", retries=100)
    until(lambda: lines_of(tmp_path / "cancels"))
    [action] = until(lambda: [each for each in gateway.run(run_id)["actions"] if each["earlier_attempts"]])
    gateway.http.post(f"/api/v1/runs/{run_id}/kill").raise_for_status()
    assert "timed out after" in action["earlier_attempts"][0]["error"]
    assert gateway.ended(run_id)["status"] == "KILLED"


def test_a_callback_may_come_before_its_start_has_returned(gateway, start):
    assert gateway.ended(start(mode="early"))["status"] == "SUCCEEDED"


def test_the_url_of_wf_callback_takes_a_status_as_hadoop_sends_it(gateway, start, tmp_path):
    run_id, link = start(), url_in(tmp_path, name="links")
    assert link == f"{url_in(tmp_path)}?status=$status"
    with gateway.client() as anyone:
        assert anyone.get(url_in(tmp_path)).status_code == 422
        assert anyone.get(link.replace("$status", "RUNNING")).json() == {"ended": False}
        assert anyone.get(link.replace("$status", "FAILED")).json() == {"ended": True}
    assert gateway.ended(run_id)["actions"][0]["status"] == "ERROR"


def test_a_poll_that_keeps_failing_fails_the_action(gateway, start, tmp_path):
    (tmp_path / "broken").touch()
    assert (
        "5 times in a row; the last time: ConnectionError" in gateway.ended(start(interval="0.1s"))["error"]
    )
    assert len(lines_of(tmp_path / "polls")) == 5


def test_without_a_gateway_polling_alone_ends_it(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(textwrap.dedent(text))
    (out := tmp_path / ".rayflow").mkdir()
    run = rf.submit(tmp_path, {"folder": out, "interval": "0.1s", "retries": 0, "timeout": "1h"})
    until(lambda: len(lines_of(out / "polls")) >= 3)
    assert run.status == "RUNNING" and lines_of(out / "urls") == lines_of(out / "links") == [""]
    (out / "done").touch()
    assert run.wait(check=True).actions()["data"][0]["rows"] == "7"

    unpolled = re.sub(r"<(poll|interval)>.*?</\1>", "", FILES["workflow.xml"])
    (tmp_path / "workflow.xml").write_text(unpolled)
    assert "nothing could end this job" in run.rerun().error
    assert len(lines_of(out / "urls")) == 1
