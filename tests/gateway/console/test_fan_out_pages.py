"""A fan-out and its subtasks in the browser."""

import re
from concurrent.futures import ThreadPoolExecutor

from tests.support import ledgers
from tests.support.console import press, shows, status
from tests.support.waiting import until

SECRET = "hunter2-secret-phrase"
NOTHING = "\N{EN DASH}"
ORDERS = """
    import os, time
    import rayflow as rf

    class Orders(rf.MapJobProcessor):
        def process(self, ctx):
            def wait_for(name):
                while not os.path.exists(f"{ctx.params['folder']}/{name}"):
                    time.sleep(0.02)

            if self.is_root_task(ctx):
                return self.map(range(int(ctx.params["orders"])), "order")
            if ctx.task == int(ctx.params["held"]):
                print("30% as", ctx.params["db_password"][:6], end="")
                wait_for("more")
                print(ctx.params["db_password"][6:], "and 60%", end="")
                wait_for("end")
                print(" done")
            elif ctx.task % 2 and not os.path.exists(f"{ctx.params['folder']}/fixed"):
                raise KeyError("price")
            return rf.ProcessResult(True)

        def kill(self, ctx):
            pass
"""


def orders(gateway, folder, count, held, **options):
    app = gateway.deployed({"orders.py": ORDERS}, target="orders.py:Orders", options=options)
    return gateway.trigger(app, folder=str(folder), orders=count, held=held, db_password=SECRET)


def log_ending(page, text):
    page.locator("#output pre", has_text=re.compile(re.escape(text) + r"\s*$")).wait_for()


def fact(page, name):
    return page.locator(".facts div", has=page.get_by_text(name, exact=True)).locator("dd").inner_text()


def tile(page, name):
    return page.locator(".tiles > *", has=page.get_by_text(name, exact=True)).locator("b").inner_text()


def test_each_cause_leads_to_exactly_its_subtasks(page, gateway, store):
    errors = [f"HTTP {503 if n < 25 else 401} for order {n}" for n in range(37)]
    run_id = ledgers.ended_fan_out(store, [*errors, "KeyError: 'price'", "KeyError: '<b>id</b>'", None])
    page.goto(f"/runs/{run_id}/fan-outs/scan")
    page.locator("#causes").wait_for()
    assert page.locator("#causes td.num").all_inner_texts() == ["25", "12", "1", "1"]
    assert page.locator("#causes pre").all_inner_texts() == [
        "HTTP 503 for order …",
        "HTTP 401 for order …",
        "KeyError: 'price'",
        "KeyError: '<b>id</b>'",
    ]
    page.get_by_role("link", name="HTTP 401").click()
    page.locator("#cause").wait_for()
    assert page.locator("#subtasks td.rest").all_inner_texts() == errors[25:]
    page.set_viewport_size({"width": 390, "height": 844})
    assert page.locator("#subtasks td.rest").first.evaluate("cell => cell.scrollWidth == cell.clientWidth")
    page.get_by_label("Text").fill("order 2")
    press(page, "Search")
    page.wait_for_url("**search=order*")
    assert page.locator("#subtasks td.rest").all_inner_texts() == errors[25:30]

    cause = gateway.http.get(f"/api/v1/runs/{run_id}/failures").json()[1]
    listed = gateway.http.get(f"/api/v1/runs/{run_id}/subtasks", params={"cause": cause["id"]}).json()
    assert [each["error"] for each in listed] == errors[25:]


def test_a_killed_fan_outs_figures_are_those_of_what_ran(page, store):
    page.goto(f"/runs/{ledgers.ended_fan_out(store, [None] * 6, never_ran=194)}")
    assert "6 of 200 subtasks succeeded, 194 killed" in page.locator("#timeline").inner_text()
    page.locator("#timeline a").click()
    page.locator("#durations", has_text="Median about 2s, 99% within 2s, slowest 2s").wait_for()
    assert tile(page, "Average rate") == "30/min"
    page.get_by_role("link", name="#7").click()
    page.get_by_text("It never started.").wait_for()


def test_a_run_that_succeeded_despite_a_killed_subtask_offers_to_rerun_that(admin, store):
    run_id = ledgers.ended_fan_out(store, [None], never_ran=1, error=None)
    assert "Rerun failed" in admin.text(f"/runs/{run_id}")


def test_a_running_subtask_is_read_live_and_an_earlier_rounds_failures_are_found(page, gateway, tmp_path):
    run_id = orders(gateway, tmp_path, 4, held=0)
    with ThreadPoolExecutor() as pool:
        try:
            page.goto(f"/runs/{run_id}/subtasks?status=RUNNING")
            page.get_by_role("link", name="order #1").click()
            log_ending(page, "30% as")
            followed = pool.submit(gateway.cli, "logs", run_id, "--subtask", 1, "--follow")
            (tmp_path / "more").touch()
            log_ending(page, "30% as *** and 60%")
            [running] = gateway.http.get(f"/api/v1/runs/{run_id}/subtasks?id=1").json()
            assert (running["status"], running["log"]) == ("RUNNING", "30% as *** and 60%")
            page.goto(f"/runs/{run_id}/subtasks")
        finally:
            for name in ("more", "end"):
                (tmp_path / name).touch()
        page.locator("#subtask-Orders-1", has_text="SUCCEEDED").wait_for()
    assert followed.result().stdout == "30% as *** and 60% done\n"

    gateway.ended(run_id)
    (tmp_path / "fixed").touch()
    gateway.post(f"/runs/{run_id}/rerun", failed=True)
    assert gateway.ended(run_id)["status"] == "SUCCEEDED"
    page.goto(f"/runs/{run_id}/fan-outs/Orders")
    assert (tile(page, "Succeeded"), tile(page, "Failed")) == ("4", "0")
    page.locator("#rounds a.bad").click()
    page.locator("#earlier", has_text="how round 0 ended").wait_for()
    assert page.locator("#subtasks td.rest").all_inner_texts() == ["KeyError: 'price'"] * 2
    page.get_by_role("link", name="order #4").click()
    status(page, "FAILED")
    assert 'raise KeyError("price")' in page.locator("#traceback").inner_text()
    earlier = gateway.cli_json("subtasks", run_id, "--round", 0, "--status", "FAILED")
    assert [each["id"] for each in earlier] == [2, 4]
    assert gateway.http.get(f"/api/v1/runs/{run_id}/failures?round=0").json()[0]["count"] == 2


def test_a_suspended_fan_out_says_so_and_so_does_a_subtask_that_is_stopping(page, gateway, tmp_path):
    (tmp_path / "more").touch()
    run_id = orders(gateway, tmp_path, 6, held=2, grace="10m", concurrency=1)
    try:
        until(lambda: (counts := gateway.run(run_id)["subtasks"])["failed"] and counts["running"])
        page.goto(f"/runs/{run_id}/fan-outs/Orders")
        until(lambda: tile(page, "Time left") != NOTHING)
        press(page, "Suspend run")
        page.locator("#action-Orders", has_text="SUSPENDED").get_by_role("link").click()
        page.locator(".head .status", has_text="SUSPENDED").wait_for()
        assert tile(page, "Time left") == NOTHING
        assert re.search("Orders +SUSPENDED", gateway.cli("status", run_id).stdout)

        page.get_by_role("link", name="order #3").click()
        press(page, "Stop")
        press(page, "Stop the subtask")
        status(page, "STOPPING")
        assert "stopped by a user" in page.locator("#stopping").inner_text()
        assert page.get_by_role("button", name="Stop", exact=True).count() == 0
        (tmp_path / "end").touch()
        status(page, "KILLED")
    finally:
        (tmp_path / "end").touch()
        gateway.http.post(f"/api/v1/runs/{run_id}/kill")


def test_a_subtask_that_is_ended_by_force_keeps_its_output_start_and_host(page, gateway, tmp_path):
    (tmp_path / "more").touch()
    run_id = orders(gateway, tmp_path, 1, held=0, grace=0)
    page.goto(f"/runs/{run_id}/subtasks?status=RUNNING")
    page.get_by_role("link", name="order #1").click()
    log_ending(page, "60%")
    before = [fact(page, name) for name in ("Started", "Host", "Attempts")]
    press(page, "Stop")
    press(page, "Stop the subtask")
    status(page, "KILLED")
    assert [fact(page, name) for name in ("Started", "Host", "Attempts")] == before
    assert page.locator("#output pre").inner_text() == "30% as *** and 60%"
    assert "in wait_for" in page.locator("#traceback").inner_text()
    page.get_by_role("link", name="What child processes wrote").click()
    shows(page.locator("#log"), "and 60% Subtask 1 (stopped by a user)")
    assert "json" not in page.locator("#configuration").inner_text()
