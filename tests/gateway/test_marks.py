"""Secrets' references and triggered values, on real workers."""

from tests.support.attempts import child, script
from tests.support.gateway import unique, workflow
from tests.support.workflows import configuration

FLOW = """
    import rayflow as rf

    @rf.workflow
    def flow(day: str = "today", shell: str = ""):
        rf.job("etl", params={"dir": f"/data/{day}", "program": shell or "sh"})
"""


def test_a_python_workflow_passes_a_day_and_no_program_down_to_an_app_that_has_a_secret(gateway):
    name, passed = unique("db"), configuration({"p": "${program}", "d": "${dir}", "pw": "${db_password}"})
    gateway.http.put(f"/api/v1/secrets/{name}", json={"value": "sesame-opens"}).raise_for_status()
    checks = script(
        'test "$1 $(printf %s "$2" | wc -c)" = "/data/monday 12"', "${d}", "${pw}", program="${p}"
    )
    files = {
        "flow.py": FLOW,
        "etl/job.properties": f"db_password=${{secret('{name}')}}",
        "etl/workflow.xml": workflow(child("load", passed))["workflow.xml"],
        "etl/load/workflow.xml": workflow(checks)["workflow.xml"],
    }
    app = gateway.deployed(files, target="flow.py:flow")
    with gateway.client(gateway.new_token("trigger", app)) as client:
        fine, chosen = (
            client.post(f"/api/v1/apps/{app}/runs", json={"params": params}).json()["id"]
            for params in ({"day": "monday"}, {"day": "monday", "shell": "bash"})
        )
    assert gateway.ended(fine)["status"] == "SUCCEEDED", gateway.run(fine)
    assert "trigger-only token" in gateway.ended(chosen)["error"]
    [etl] = gateway.http.get("/api/v1/runs", params={"parent_id": fine}).json()
    assert gateway.run(etl["id"])["params"]["db_password"] == f"${{secret('{name}')}}"
