"""One gateway of its own, over TLS, that is killed in the middle of its work."""

import ssl
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import httpx
import pytest
import trustme

from tests.gateway.test_outside import FILES, url_in
from tests.support.gateway import Gateway, workflow
from tests.support.runs import lines_of, sh
from tests.support.waiting import until

NOTE = sh('echo "$3 $2" >> "$1"', "${out}", "${wf:id()}", "${n}")
SLOTS = 8


@pytest.mark.slow
def test_after_kill_9_nothing_that_was_acknowledged_is_lost_or_doubled(tmp_path):
    authority, trust = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(trust)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem := tmp_path / "pem")
    gateway = Gateway(
        tmp_path / "home", "--tls-cert", pem, env={"RAYFLOW_TOKEN": "first"}, verify=trust
    ).start()
    try:
        assert gateway.url.startswith("https://") and not (gateway.home / "token").exists()
        waiting = {"interval": "1h", "timeout": "1h", "retries": "0", "folder": str(tmp_path)}
        outside = gateway.deployed(FILES, params=waiting)
        outside_id = gateway.trigger(outside)
        until(lambda: gateway.is_waiting_for(outside_id, "a callback"))

        start = datetime.now(UTC).replace(microsecond=0) - timedelta(seconds=2)
        timing = {"cron": "* * * * * *", "start": str(start), "end": str(start + timedelta(seconds=SLOTS))}
        ticks, triggers = tmp_path / "ticks", tmp_path / "triggers"
        schedule = gateway.deploy(workflow(NOTE, "n"), schedule=timing, params={"out": str(ticks)}).json()
        app = gateway.deployed(workflow(NOTE, "n"), params={"out": str(triggers)})
        until(ticks.exists)

        def send(n):
            body, key = {"params": {"n": n}}, {"Idempotency-Key": str(n)}
            return gateway.http.post(f"/api/v1/apps/{app}/runs", json=body, headers=key).raise_for_status()

        def send_until_killed(n):
            with suppress(httpx.TransportError):
                acknowledged[n] = send(n).json()["id"]
                if len(acknowledged) >= 15:
                    gateway.process.kill()

        acknowledged = {}
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(send_until_killed, range(30)))
        gateway.stop(kill=True)
        assert 15 <= len(acknowledged) < 30

        gateway.env = {"RAYFLOW_TOKEN": "second"}
        gateway.start()
        with gateway.client("first") as former:
            assert former.get("/api/v1/runs").status_code == 401
        # The sender cannot know what became of the rest, and sends all of them again.
        again = {n: send(n) for n in range(30)}
        assert all(
            (again[n].status_code, again[n].json()["id"]) == (200, was) for n, was in acknowledged.items()
        )
        run_ids = {n: answer.json()["id"] for n, answer in again.items()}
        attempts = {each: gateway.ended(each)["actions"][0]["attempts"] for each in run_ids.values()}
        seen = Counter(lines_of(triggers))
        assert seen.keys() == {f"{n} {run_id}" for n, run_id in run_ids.items()}
        assert all(count <= attempts[line.split()[1]] for line, count in seen.items())

        slots = gateway.ended(schedule["schedule_id"])["actions"]
        times = [datetime.fromisoformat(slot["nominal_time"]) for slot in slots]
        assert times == [start + timedelta(seconds=n) for n in range(SLOTS)]
        assert {slot["status"] for slot in slots} == {"SUCCEEDED"}
        assert {line.split()[1] for line in lines_of(ticks)} == {slot["run_id"] for slot in slots}

        gateway.http.post(url_in(tmp_path), json={"result": "late"}).raise_for_status()
        assert gateway.ended(outside_id)["actions"][0]["data"] == {"result": "late"}
        assert len(lines_of(tmp_path / "urls")) == 1
    finally:
        gateway.stop()
    assert gateway.process.returncode == 0 and not (gateway.home / "gateway.url").exists()
    assert "Traceback" not in gateway.log.read_text() and "without TLS" not in gateway.log.read_text()

    gateway.flags, gateway.env["RAYFLOW_RETENTION"] = (), "1s"
    gateway.start()
    try:
        until(lambda: gateway.http.get(f"/api/v1/runs/{outside_id}").status_code == 404)
        assert gateway.http.get(f"/api/v1/runs/{schedule['schedule_id']}").status_code == 200
    finally:
        gateway.stop()
