"""No route accepts what it would ignore."""

import re

import pytest

from rayflow.gateway import console
from tests.support.console import Visitor
from tests.support.coordinators import coordinator_xml
from tests.support.gateway import LAKE, error_of, workflow


def filled(path):
    return re.sub(r"\{[^}]+\}", "1", path.replace("{verb}", "kill"))


@pytest.fixture(scope="module")
def document(gateway):
    return gateway.http.get("/openapi.json").json()


def test_every_route_refuses_an_unknown_query_parameter_or_field(gateway, document):
    own = {path: methods for path, methods in document["paths"].items() if not path.startswith("/oozie")}
    routes = [(method, filled(path)) for path, methods in own.items() for method in methods]
    assert len(routes) > 40
    for method, path in [*routes, ("get", "/docs"), ("get", "/openapi.json")]:
        assert "query.bogus: unknown" in error_of(gateway.http.request(method, f"{path}?bogus=1"), 422), path
        if not path.endswith("/uploads"):
            said = error_of(gateway.http.request(method, path, json={"bogus": 1}), 422)
            assert "body.bogus" in said or "takes no body" in said, path


def test_no_part_of_a_body_takes_unknown_fields(document):
    schemas, seen = document["components"]["schemas"], set()
    bodies = [each.get("requestBody") for methods in document["paths"].values() for each in methods.values()]
    while names := set(re.findall(r"schemas/([\w-]+)", str([bodies, [schemas[n] for n in seen]]))) - seen:
        seen |= names
    assert "CodeBody" in seen
    assert [
        name for name in seen if schemas[name].get("additionalProperties", "enum" not in schemas[name])
    ] == []


def test_every_page_and_form_of_the_console_refuses_them_too(gateway):
    visitor = Visitor(gateway, gateway.token)
    for route in (route for router in console.ROUTERS for route in router.routes):
        [method], path = route.methods, filled(route.path)
        form = {"form_key": visitor.key} if method == "POST" else None
        answers = [visitor.http.request(method, f"{path}?bogus=1", data=form)]
        answers += [visitor.send(path, bogus="1")] if form else []
        assert all(each.status_code == 400 and "bogus: unknown" in each.text for each in answers), path
    for path in visitor.page("/").xpath("//link/@href | //script/@src"):
        assert visitor.http.get(path).status_code == 200


def test_a_filter_is_named_with_the_likely_one_and_only_a_list_is_repeated(gateway):
    assert "did you mean 'status'" in error_of(gateway.http.get("/api/v1/runs?stauts=FAILED"), 422)
    assert "one value" in error_of(gateway.http.get("/api/v1/runs?name=a&name=b"), 422)
    assert gateway.http.get("/api/v1/runs?status=FAILED&status=KILLED").status_code == 200
    assert "one at a time" in error_of(gateway.http.get("/api/v1/runs/1/subtasks?label=a=1&label=a=2"), 400)


def test_an_empty_object_is_no_body(gateway):
    assert gateway.http.post("/api/v1/runs/9999999/kill", json={}).status_code == 404


def test_fields_that_cannot_both_take_effect_are_refused(gateway):
    flow = workflow("<fs/>")
    code = {"snapshot": gateway.upload(flow)}
    files = {
        "coordinator.xml": coordinator_xml(
            app_path="flow", start="2099-01-01T00:00Z", end="2099-02-01T00:00Z"
        ),
        "flow/workflow.xml": flow["workflow.xml"],
    }
    schedule = gateway.deploy(files).json()["schedule_id"]
    for path, body, status, cause in [
        ("/1/rerun", {"code": code, "same_code": True}, 422, "not both"),
        ("/1/rerun", {"origin": {"target": "x"}}, 422, "there is none"),
        (f"/{schedule}/rerun", {"code": code}, 400, "only by a deployment"),
        ("", {"code": {**code, "graph": code["snapshot"], "params": {"a": 1}}}, 400, "takes no others"),
        ("", {"code": {"snapshot": gateway.upload(files)}, "nominal_time": "2026-01-05"}, 400, "no nominal"),
        ("", {"code": {**code, "mounts": {LAKE: "/elsewhere"}}}, 400, "cannot move it"),
    ]:
        assert cause in error_of(gateway.http.post(f"/api/v1/runs{path}", json=body), status)


def test_a_mount_of_the_uploaders_settings_gives_way_and_its_flag_does_not(gateway, tmp_path):
    (tmp_path / "workflow.xml").write_text(workflow("<fs/>")["workflow.xml"])
    (tmp_path / "rayflow.toml").write_text(f'[mounts]\n"{LAKE}" = "laptop"\n')
    run = gateway.cli_json("submit", ".", "--wait", cwd=tmp_path)
    assert run["mounts"] == {LAKE: str(gateway.lake)}
    for command in (["submit", "."], ["deploy", "."], ["rerun", run["id"]]):
        said = gateway.cli(*command, "--mount", f"{LAKE}=laptop", cwd=tmp_path, status=2).stderr
        assert "cannot move it" in said
    assert "keeps the mounts" in gateway.cli("resume", run["id"], "--mount", "hdfs://=lake", status=2).stderr
    assert gateway.cli_json("resume", run["id"], "--mount", f"{LAKE}={gateway.lake}")["id"] == run["id"]
    gateway.cli("rerun", "--same-code", run["id"], "--mount", f"hdfs://={tmp_path}")
    assert gateway.ended(run["id"])["mounts"] == {LAKE: str(gateway.lake), "hdfs://": str(tmp_path)}
